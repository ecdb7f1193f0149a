#include <optional>

#include "base/log.h"
#include "cli/daemon_flags.h"
#include "config/identity.h"
#include "minion/daemon.h"
#include "minion/session/session.h"
#include "os/daemon.h"

namespace brine::cli {
namespace {

/// Salt's status for a key that the master rejects.
constexpr int rejected_status = 77;

int serve(const config::Config& config) {
  const auto manager = os::ServiceManager::take_from_environment();
  std::optional<PidFile> pid_file;
  try {
    minion::run_daemon(config, [&] {
      pid_file.emplace(config);
      manager.notify("READY=1");
    });
  } catch (const minion::KeyNotAccepted& error) {
    log::error("{}", error.message());
    return rejected_status;
  }
  return 0;
}

int salt_minion(const Strings& arguments) {
  CommandLine line("salt-minion", "[options]", "Take jobs from a master, and run them on this machine.",
                   "  salt-minion -l info\n  salt-minion -c /etc/salt -d");
  DaemonFlags flags(line);
  if (!line.parse(arguments).empty()) line.fail("salt-minion takes only options");
  const config::Config config = flags.load(config::Role::minion);
  config::remember_minion_id(config);
  return flags.run([&] { return serve(config); });
}

}  // namespace
}  // namespace brine::cli

int main(int argc, char** argv) { return brine::cli::run_command(argc, argv, &brine::cli::salt_minion); }
