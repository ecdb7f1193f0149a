#include "modules/shared/resource.h"

#include <utility>

#include "modules/shared/confirm.h"
#include "os/process.h"

namespace brine::modules {

std::string require_program(std::string_view program, std::string_view package) {
  if (std::optional<std::string> path = os::which(program)) return std::move(*path);
  throw Unavailable("'{}' was not found: install {}", program, package);
}

Plan plan_of(Change change) {
  return Plan::of(
      std::move(change.would), std::move(change.did),
      {.changes = std::move(change.changes), .apply = [make = std::move(change.make)](Outcome&) { make(); }});
}

Dict differences(const Dict& found, const Dict& wanted) {
  Dict differing;
  for (const auto& [property, value] : wanted) {
    const Value& now = found.get(property.str());
    if (!value.is_none() && now != value) differing.set(property, Dict{{"old", now}, {"new", value}});
  }
  return differing;
}

Plan plan_present(Context& context, Resource resource) {
  const Change presumed = resource.create;
  return plan_with_tool(context, presumed, [resource = std::move(resource)] {
    const std::optional<Dict> found = resource.find();
    if (!found) return plan_of(resource.create);
    const Dict differing = differences(*found, resource.wanted);
    return differing.empty() ? Plan::nothing(resource.as_wanted) : plan_of(resource.update(differing));
  });
}

Plan plan_absent(Context& context, std::function<bool()> exists, std::string already_absent, Change remove) {
  return plan_with_tool(context, remove,
                        [exists = std::move(exists), already_absent = std::move(already_absent), remove] {
                          return exists() ? plan_of(remove) : Plan::nothing(already_absent);
                        });
}

Plan plan_with_tool(Context& context, const Change& presumed, std::function<Plan()> plan) {
  try {
    Plan first = plan();
    return confirm(context, std::move(first), std::move(plan));
  } catch (const Unavailable& missing) {
    Plan later = Plan::of(presumed.would, {},
                          {.forecast = presumed.changes,
                           .apply = [reason = missing.message()](Outcome& outcome) { outcome.fail(reason); }});
    later.rehearse = [reason = missing.message()](Outcome& outcome) {
      outcome.warnings.push_back(reason + ". Unless an earlier state sees to that, this one will fail.");
    };
    return later;
  }
}

}  // namespace brine::modules
