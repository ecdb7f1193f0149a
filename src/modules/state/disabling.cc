// Keeping states off a machine, as during maintenance. The list is a grain, so that it outlives the daemon.

#include "base/data.h"
#include "base/text.h"
#include "function/registry.h"
#include "modules/grains/edit.h"
#include "state/call.h"

namespace brine::modules {
namespace {

struct DisableArgs {
  Value names;
};

Strings disabled(Context& context) { return to_strings(context.grains()[state::disabled_states_grain]); }

Value list_disabled(Context& context, const NoArgs&) { return disabled(context); }

template <bool disable>
Value set_disabled(Context& context, const DisableArgs& args) {
  Strings names = disabled(context);
  Strings messages;
  for (const std::string& name : comma_list(args.names)) {
    const bool already = contains(names, name) == disable;
    messages.push_back(
        fmt::format("Info: {} state {}{}.", name, already ? "already " : "", disable ? "disabled" : "enabled"));
    if (!disable) std::erase(names, name);
    if (disable && !already) names.push_back(name);
  }
  if (names != disabled(context)) store_grains(context, {{state::disabled_states_grain, names}});
  return Dict{{"res", true}, {"msg", join(messages, "\n")}};
}

}  // namespace

void declare_state_disabling(Module& module) {
  constexpr std::string_view names_doc = "`highstate`, SLS names or state functions, separated by commas.";
  module.function("state.disable", &set_disabled<true>, "Keep states from running on this machine.")
      .required("states", &DisableArgs::names, names_doc)
      .example("salt db1 state.disable highstate");
  module.function("state.enable", &set_disabled<false>, "Let disabled states run again.")
      .required("states", &DisableArgs::names, names_doc);
  module.function("state.list_disabled", &list_disabled, "List what is disabled.").self_contained();
}

}  // namespace brine::modules
