#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "base/error.h"
#include "function/context.h"
#include "function/plan.h"

/// Find it, compare it, make it so: the states of whatever a program or a server manages, such as a role or a volume.
/// The functions given here run again after the state has returned, so they may refer to its arguments and Context,
/// and must hold copies of anything else.
namespace brine::modules {

/// The program or the server is not there. The message says what to install or start.
class Unavailable : public Error {
 public:
  using Error::Error;
};

/// The path of `program`, looked up anew each time because an earlier state may have installed it. Throws Unavailable,
/// which names `package`.
std::string require_program(std::string_view program, std::string_view package);

/// One change, in Salt's words for it.
struct Change {
  std::string would{};
  std::string did{};
  Dict changes{};
  std::function<void()> make{};
};

Plan plan_of(Change change);

struct Resource {
  /// Its properties, or nothing when it does not exist. It reads a listing that is `remembered`, so that many states
  /// share one question.
  std::function<std::optional<Dict>()> find{};
  /// The properties that are asked for. One that is None is not compared.
  Dict wanted{};
  /// The comment when there is nothing to do.
  std::string as_wanted{};
  Change create{};
  /// Is given `{property: {old, new}}` for those that differ. Not needed where nothing is `wanted`.
  std::function<Change(const Dict& differences)> update{};
};

/// `{property: {old, new}}` for each of `wanted` that is not None and that `found` has otherwise.
Dict differences(const Dict& found, const Dict& wanted);

Plan plan_present(Context& context, Resource resource);
Plan plan_absent(Context& context, std::function<bool()> exists, std::string already_absent, Change remove);

/// For a state of another shape: `plan`, confirmed by planning again. Where planning throws Unavailable, a dry run
/// reports the comment and the changes of `presumed`, since an earlier state may yet supply what is missing, and a real
/// run fails.
Plan plan_with_tool(Context& context, const Change& presumed, std::function<Plan()> plan);

}  // namespace brine::modules
