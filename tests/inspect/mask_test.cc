#include "inspect/mask.h"

#include <gtest/gtest.h>

namespace brine::inspect {
namespace {

TEST(Mask, HidesPillarStringsInEveryUsualForm) {
  Mask mask;
  mask.add(Dict{{"key", "BEGIN\n  c2VjcmV0\nEND"}, {"list", List{"pä\"ss'", "on", "", 8080}}});
  const std::pair<std::string, std::string> examples[] = {
      {"    c2VjcmV0", "    ********"},   {R"(x = "p\u00e4\"ss'")", R"(x = "********")"},
      {"x: 'pä\"ss'''", "x: '********'"}, {"options on", "options ********"},
      {"key: 8080", "key: 8080"},
  };
  for (const auto& [text, masked] : examples) EXPECT_EQ(mask.apply(text), masked);
}

}  // namespace
}  // namespace brine::inspect
