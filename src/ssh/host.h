#pragma once

#include <optional>
#include <string>

#include "config/config.h"

namespace brine::ssh {

/// One machine of the roster, with every default filled in.
struct Host {
  /// `entry` is laid over `roster_defaults`, and that over the `ssh_*` settings. Throws for an option that is
  /// malformed.
  static Host from(const std::string& id, const Dict& entry, const config::Config& config);

  std::string id;
  std::string address;
  // What is empty is left to ssh's own configuration.
  std::string user;
  std::string port;
  std::string key_file;
  std::string ssh_config_file;

  std::string password;
  std::string key_passphrase;
  bool identities_only = false;
  bool tty = false;
  double timeout = 0;
  Strings ssh_options;
  Strings port_forwards;

  std::string sudo_user;  // empty: no sudo
  std::string thin_dir;   // empty: the usual folder
  bool wipe = false;
  std::string pre_hook;
  std::string pre_flight;
  Strings pre_flight_arguments;
  std::string path;  // $PATH in it stands for the one that the login has
  std::optional<unsigned> umask;
  Dict minion_settings;
};

/// The key that hosts without a `priv` are offered, once it exists.
std::string default_key_file(const config::Config& config);

/// `path` with this user's home in place of a leading "~/".
std::string expand_home(const std::string& path);

}  // namespace brine::ssh
