#include "modules/service/manager.h"

#include "base/data.h"
#include "base/error.h"
#include "base/text.h"
#include "modules/shared/tool.h"
#include "os/accounts.h"
#include "os/files.h"

namespace brine::modules {

std::unique_ptr<ServiceManager> service_manager(Context& context, const std::string& name) {
  if (!name.empty() && contains(operand(name, "service name"), "/"))
    throw Error("The service name '{}' may not hold '/'", name);
  if (systemd_is_running()) return make_systemd(context);
  if (services_are_offline() && !os::is_file("/etc/init.d/" + name)) return make_systemd(context);
  return make_sysv(context);
}

bool service_is_running(ServiceManager& manager, const std::string& name, const std::string& signature) {
  if (signature.empty() || manager.tracks_processes()) return manager.is_running(name);
  Strings pids = split_words(ask({"pgrep", "-f", "--", signature}).out);
  std::erase(pids, std::to_string(os::process_id()));
  return !pids.empty();
}

bool systemd_is_running() { return os::is_directory("/run/systemd/system"); }

bool services_are_offline() {
  return !systemd_is_running() && os::which("systemctl") && os::read_file_if_exists("/proc/1/comm") != "init\n";
}

Strings outside_own_unit(const Context& context, Strings argv) {
  const Value& setting = context.config().get("systemd.scope");
  if (!systemd_is_running() || os::current_uid() != 0 || setting == Value(false) || !os::which("systemd-run"))
    return argv;
  argv.insert(argv.begin(), {"systemd-run", "--scope", "--quiet", "--"});
  return argv;
}

}  // namespace brine::modules
