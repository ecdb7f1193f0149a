#pragma once

#include <string>

#include "config/config.h"

namespace brine::ssh {

struct Roster {
  Dict entries;  // by id, each a dict of options
  Dict groups;   // lists of ids, which a glob also picks by their name
};

/// Of the kind, and from the file, that the settings name.
Roster load_roster(const config::Config& config);

/// An Ansible inventory: INI, YAML, or a program that prints JSON.
Roster read_ansible_inventory(const std::string& path);

/// The entries that a target picks. `type` is glob, pcre, list or nodegroup.
Dict pick(const Roster& roster, const Value& target, const std::string& type, const config::Config& config);

}  // namespace brine::ssh
