#include "match/target.h"
#include "runners/declarations.h"
#include "runners/runner_state.h"

namespace brine::runners {
namespace {

struct MatchArgs {
  std::string expression;
  std::string minion;
};

Value compound_matches(Context& context, const MatchArgs& args) {
  const auto target =
      match::Target::parse(args.expression, "compound", {.nodegroups = context.config().get("nodegroups")});
  // Minions ask this. A pattern over pillar would let one read another's secrets, one letter at a time.
  if (target.reads_pillar()) throw Error("Brine does not support matching pillar here");
  const Value grains = context.call("cache.grains", {{List{args.minion}, "list"}})[args.minion];
  return Dict{
      {"res", !grains.is_none() && target.matches({args.minion, grains, Value()}) ? Value(args.minion) : Value(false)}};
}

}  // namespace

void declare_match_runners(Module& module) {
  module
      .function("match.compound_matches", &compound_matches,
                "Return a minion's id under `res` if it matches a target, else False.")
      .required("expr", &MatchArgs::expression, "A compound target that does not read pillar.")
      .required("minion_id", &MatchArgs::minion, "The minion.")
      .example("salt-run match.compound_matches 'G@role:web and web*' web1");
}

}  // namespace brine::runners
