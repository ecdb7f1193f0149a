#pragma once

#include <functional>
#include <string>

#include "config/config.h"
#include "ssh/login.h"

namespace brine::ssh {

/// What to do on each host.
struct Errand {
  std::string shell_command{};  // in place of a function
  std::string function{};
  List arguments{};
  HostKeys host_keys = HostKeys::known_only;
  bool deploys_key = false;
  bool random_folder = false;
};

struct Return {
  std::string id;
  Value value;
  int retcode = 0;
  std::string outputter{};
};

/// Visits the hosts of these roster entries, `ssh_max_procs` at a time. `take` gets each return as it comes, one at a
/// time; a host that could not be reached has one too. SIGPIPE must be ignored.
void visit_all(const config::Config& config, const Dict& entries, const Errand& errand,
               const std::function<void(const Return&)>& take);

}  // namespace brine::ssh
