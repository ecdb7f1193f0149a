#include "cli/daemon_flags.h"

#include "base/error.h"
#include "base/log.h"
#include "modules/config/sdb.h"
#include "os/accounts.h"
#include "os/daemon.h"
#include "os/files.h"
#include "os/path.h"
#include "os/process.h"
#include "os/write.h"

namespace brine::cli {
namespace {

std::string pid_text() { return std::to_string(os::process_id()) + "\n"; }

/// A daemon that is not root cannot make its own folders and pid file under /etc, /var and /run.
void hand_over_folders(const config::Config& config) {
  const auto user = os::find_user(config.text("user"));
  if (!user || os::current_uid() != 0) return;
  for (const auto setting : std::initializer_list<config::SettingName>{"pki_dir", "cachedir", "sock_dir"}) {
    const std::string folder = config.text(setting);
    os::make_directories(os::dir_name(folder));
    os::make_directories(folder, {setting.text() == "pki_dir" ? 0700U : 0755U, user->uid, user->gid});
  }
  if (const std::string path = config.text("pidfile"); !os::link_status(path)) {
    os::make_directories(os::dir_name(path));
    os::write_file(path, "", {0644, user->uid, user->gid});
  }
}

}  // namespace

DaemonFlags::DaemonFlags(CommandLine& line) : config_(line) {
  line.section("Daemon");
  line.flag("-d,--daemon", detaches_, "Go into the background");
  line.option("-u,--user", "NAME", user_, "Run as this user");
  line.option("--pid-file", "PATH", pid_file_, "Write the process id here, in place of the `pidfile` setting");
}

config::Config DaemonFlags::load_for_api() const {
  const auto master = config::Config::load(config::Role::master, config_.folder());
  return load(config::Role::master, {{"log_file", master.get("api_logfile")}, {"pidfile", master.get("api_pidfile")}});
}

config::Config DaemonFlags::load(config::Role role, Dict overrides) const {
  if (!user_.empty()) overrides.set("user", user_);
  if (!pid_file_.empty()) overrides.set("pidfile", os::real_path(pid_file_));
  config::Config config = modules::with_sdb_values(config_.load(role, overrides, true));
  if (const auto self = os::find_user(os::current_uid());
      config.flag("user") && (!self || self->name != config.text("user"))) {
    hand_over_folders(config);
    os::become_user(config.text("user"));
  }
  return config;
}

int DaemonFlags::run(const std::function<int()>& daemon) const {
  if (detaches_) os::detach();
  try {
    return daemon();
  } catch (const std::exception& error) {
    log::error("{}", describe(error));
    return 1;
  }
}

PidFile::PidFile(const config::Config& config) : path_(config.text("pidfile")) {
  try {
    os::make_directories(os::dir_name(path_));
    os::exists(path_) ? os::overwrite_in_place(path_, pid_text()) : os::write_file(path_, pid_text(), {.mode = 0644});
  } catch (const Error& error) {
    log::warning("{}", error.message());
  }
}

void PidFile::remove() const {
  try {
    if (os::read_file_if_exists(path_) != pid_text()) return;
    os::overwrite_in_place(path_, "");  // which is all that a daemon may do whose user does not own the folder
    os::remove_file(path_);
  } catch (const Error& error) {
    log::debug("{}", error.message());
  }
}

}  // namespace brine::cli
