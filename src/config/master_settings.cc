#include "config/settings.h"

namespace brine::config {

std::span<const Setting> master_settings() {
  static constexpr Setting settings[] = {
      {"id", Type::text, "null", "The master's name; the host name and `_master` without it."},
      {"interface", Type::text, "0.0.0.0", "The address to listen on."},
      {"publish_port", Type::integer, "4505", "The port on which jobs are published."},
      {"ret_port", Type::integer, "4506", "The port for sign-ins, files, pillar and returns."},
      {"pki_dir", Type::path, "/etc/salt/pki/master", "The master's keys, and those of its minions."},
      {"cachedir", Type::path, "/var/cache/salt/master", "The store of jobs and minion data."},
      {"sock_dir", Type::path, "/var/run/salt/master", "The sockets for commands on this machine."},
      {"pidfile", Type::path, "/var/run/salt-master.pid", "Where the daemon writes its process id."},
      {"log_file", Type::path, "/var/log/salt/master", "The daemon's log."},
  };
  return settings;
}

}  // namespace brine::config
