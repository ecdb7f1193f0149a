#include <csignal>
#include <cstdlib>

#include "api/server.h"
#include "base/log.h"
#include "base/log_file.h"
#include "cli/daemon_flags.h"
#include "os/daemon.h"
#include "os/events.h"
#include "os/process.h"

namespace brine::cli {
namespace {

int serve(const config::Config& config) {
  const auto manager = os::ServiceManager::take_from_environment();
  os::set_env("SUDO_USER", std::nullopt);  // whoever started the daemon does not ask for what it does
  const os::Signals signals{SIGTERM, SIGINT, SIGHUP, SIGPIPE};
  api::Server server(config);
  const PidFile pid_file(config);
  manager.notify("READY=1");
  log::info("salt-api is ready");
  for (int number = 0; number != SIGTERM && number != SIGINT; number = signals.take().value_or(0)) {
    if (number == SIGHUP) log::reopen_file();
    server.run(signals.descriptor());
  }
  manager.notify("STOPPING=1");
  pid_file.remove();
  std::_Exit(EXIT_SUCCESS);  // jobs go on without it, and a long one must not keep it alive
}

int salt_api(const Strings& arguments) {
  CommandLine line("salt-api", "[options]", "Serve Salt's REST interface, beside a master.",
                   "  salt-api -l info\n  salt-api -c /etc/salt -d");
  DaemonFlags flags(line);
  if (!line.parse(arguments).empty()) line.fail("salt-api takes only options");
  const config::Config config = flags.load_for_api();
  return flags.run([&] { return serve(config); });
}

}  // namespace
}  // namespace brine::cli

int main(int argc, char** argv) { return brine::cli::run_command(argc, argv, &brine::cli::salt_api); }
