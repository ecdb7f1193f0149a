#include "function/salt_names.h"

#include <gtest/gtest.h>

namespace brine {
namespace {

TEST(SaltNames, TellASlipFromWhatBrineLacks) {
  const Strings known = {"pkg.installed", "file.managed"};
  const std::pair<std::string, std::string> examples[] = {
      {"pip.installed", "Salt has it, but Brine does not"},
      {"pip.instaled", "Brine does not have Salt's module 'pip'"},
      {"docker_container.running", "Salt 3006 has it, but Brine does not"},
      {"pkg.purgd", "Salt has 'pkg.purged', but Brine does not"},
      {"pkg.instaled", "did you mean 'pkg.installed'?"},
      {"fiel.managed", "did you mean 'file.managed'?"},
      {"nothing.alike", ""},
  };
  for (const auto& [name, hint] : examples) EXPECT_EQ(hint_for_missing(NameKind::state, name, known), hint);
  EXPECT_EQ(hint_for_missing(NameKind::function, "pip.install", {"pkg.install"}), "Salt has it, but Brine does not");
  EXPECT_EQ(hint_for_missing(NameKind::runner, "fileserver.update", Strings()), "Salt has it, but Brine does not");
}

}  // namespace
}  // namespace brine
