#include <cstddef>
#include <cstdint>

#include "base/error.h"
#include "base/text.h"
#include "match/target.h"

namespace brine::match {
namespace {

/// The input is tried as every type of target. From its second line on, it also defines the node group "g".
void try_input(std::string_view input) {
  const Strings lines = split(input, "\n", 1);
  const Value grains =
      Dict{{"os", "Debian"}, {"ipv4", List{"10.0.0.1"}}, {"a", Dict{{"b", List{1, Dict{{"c", true}}}}}}};
  const Subject subject{"web1", grains, grains};
  const TargetOptions options{.nodegroups = Dict{{"g", lines.back()}, {"ids", List{"web1", "db1"}}}};
  for (const char* type :
       {"glob", "pcre", "list", "grain", "grain_pcre", "pillar_exact", "ipcidr", "compound", "nodegroup"}) {
    try {
      const Target target = Target::parse(lines.front(), type, options);
      target.matches(subject);
      target.explain(subject);
      target.compound_words();
    } catch (const Error& error) {
      error.report();
    }
  }
}

}  // namespace
}  // namespace brine::match

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  brine::match::try_input({reinterpret_cast<const char*>(data), size});
  return 0;
}
