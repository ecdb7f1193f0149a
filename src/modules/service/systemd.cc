#include "base/error.h"
#include "base/text.h"
#include "modules/service/manager.h"
#include "modules/service/unit_states.h"
#include "modules/shared/tool.h"
#include "os/files.h"
#include "os/path.h"

namespace brine::modules {
namespace {

constexpr std::string_view service_suffix = ".service";

class Systemd : public ServiceManager {
 public:
  using ServiceManager::ServiceManager;

  Strings all() override { return units_in_state(""); }
  bool tracks_processes() const override { return true; }

  bool is_available(const std::string& name) override {
    if (systemd_is_running() && state_of(name)["LoadState"] != Value("not-found")) return true;
    // A unit outlives its file until it is stopped.
    if (is_running(name) || is_in_transition(name)) return true;
    // A unit file that was written a moment ago is not loaded yet.
    const std::string state = file_state_of(name);
    return !state.empty() && state != "not-found";
  }

  bool is_running(const std::string& name) override {
    return has_activity(name, {"active", "reloading", "refreshing"});
  }

  bool is_in_transition(const std::string& name) override {
    return has_activity(name, {"activating", "deactivating", "maintenance"});
  }

  Boot boot_setting(const std::string& name) override {
    std::string state = file_state_of(name);
    if (state == "alias") state = file_state_of(real_name_of(name));
    if (state == "enabled") return Boot::enabled;
    return contains(Strings{"static", "generated", "transient", "indirect", "alias"}, state) ? Boot::fixed
                                                                                             : Boot::disabled;
  }

  void act(const std::string& action, const std::string& name, bool wait) override {
    reload_changed_unit(name);
    const std::string verb = action == "full-restart" ? "restart" : action;
    Strings argv{"systemctl", verb, unit_of(name)};
    if (!wait) argv.push_back("--no-block");
    make_change(context_, tool(argv));
  }

  void set_enabled(const std::string& name, bool enabled) override {
    make_change(context_, tool({"systemctl", enabled ? "enable" : "disable", real_name_of(name)}));
  }

 private:
  bool has_activity(const std::string& name, const Strings& states) {
    return systemd_is_running() && contains(states, state_of(name)["ActiveState"].str());
  }

  Value state_of(const std::string& name) { return state_of_unit(context_, unit_of(name)); }
  std::string file_state_of(const std::string& name) { return file_state_of_unit(context_, unit_of(name)); }

  /// systemctl refuses to enable a unit by an alias, such as sshd on Debian.
  std::string real_name_of(const std::string& name) {
    const Value id = systemd_is_running() ? state_of(name)["Id"] : Value();
    return id.truthy() ? id.str() : unit_of(name);
  }

  void reload_changed_unit(const std::string& name) {
    if (!systemd_is_running()) return;
    const Value state = state_of(name);
    if (state["NeedDaemonReload"] == Value("yes") || state["LoadState"] != Value("loaded")) {
      make_change(context_, tool({"systemctl", "daemon-reload"}));
    }
  }
};

}  // namespace

std::unique_ptr<ServiceManager> make_systemd(Context& context) { return std::make_unique<Systemd>(context); }

bool is_masked(const std::string& name, bool runtime) {
  if (!os::which("systemctl")) throw Error("Service masking not available on this minion");
  const std::string link = os::join_path(runtime ? "/run/systemd/system" : "/etc/systemd/system", unit_of(name));
  return os::link_status(link) && os::real_path(link) == "/dev/null";
}

void set_masked(Context& context, const std::string& name, bool masked, bool runtime) {
  if (is_masked(name, runtime) == masked) return;
  Strings argv{"systemctl", masked ? "mask" : "unmask", unit_of(name)};
  if (runtime) argv.push_back("--runtime");
  make_change(context, tool(argv));
}

Dict unit_properties(const std::string& name) {
  return parse_unit_properties(ask_output(tool({"systemctl", "show", unit_of(name)})));
}

Strings units_in_state(const std::string& state) {
  Strings names;
  for (const std::string& line :
       split_lines(ask_output(tool({"systemctl", "list-unit-files", "--no-legend", "--full"})))) {
    Strings words = split_words(line);
    if (words.size() < 2 || (!state.empty() && words[1] != state)) continue;
    if (words[0].ends_with(service_suffix)) words[0].resize(words[0].size() - service_suffix.size());
    names.push_back(words[0]);
  }
  return sorted(names);
}

}  // namespace brine::modules
