#include <malloc.h>

#include <csignal>
#include <cstdlib>
#include <thread>

#include "base/error.h"
#include "base/log.h"
#include "base/log_file.h"
#include "cli/daemon_flags.h"
#include "master/master.h"
#include "modules/config/sdb.h"
#include "os/daemon.h"
#include "os/events.h"
#include "os/process.h"

namespace brine::cli {
namespace {

void reload(master::Master& master, const config::Config& running) {
  log::reopen_file();
  try {
    master.reload(modules::with_sdb_values(config::Config::load(config::Role::master, running.text("config_dir"))));
    log::info("The settings are reloaded");
  } catch (const std::exception& error) {
    log::error("The settings are not reloaded, and the old ones stay in force: {}", describe(error));
  }
}

int serve(const config::Config& config) {
  // Each arena keeps what it has freed for itself, and glibc would make eight for a processor.
  mallopt(M_ARENA_MAX, static_cast<int>(std::thread::hardware_concurrency()));
  const auto manager = os::ServiceManager::take_from_environment();
  const os::Signals signals{SIGTERM, SIGINT, SIGHUP, SIGPIPE};
  master::Master master(config);
  const PidFile pid_file(config);
  manager.notify("READY=1");
  log::info("The master is ready");
  for (int number = 0; number != SIGTERM && number != SIGINT; number = signals.take().value_or(0)) {
    if (number == SIGHUP) reload(master, config);
    master.run(signals.descriptor());
  }
  manager.notify("STOPPING=1");
  master.wind_down();
  pid_file.remove();
  std::_Exit(EXIT_SUCCESS);  // all is stored, and a template or a reaction that hangs must not keep the master alive
}

int salt_master(const Strings& arguments) {
  CommandLine line("salt-master", "[options]", "Serve files and pillar to minions, and carry jobs to them.",
                   "  salt-master -l info\n  salt-master -c /etc/salt -d");
  DaemonFlags flags(line);
  if (!line.parse(arguments).empty()) line.fail("salt-master takes only options");
  const config::Config config = flags.load(config::Role::master);
  return flags.run([&] { return serve(config); });
}

}  // namespace
}  // namespace brine::cli

int main(int argc, char** argv) { return brine::cli::run_command(argc, argv, &brine::cli::salt_master); }
