#pragma once

#include <functional>
#include <string>
#include <vector>

#include "base/value.h"

/// The lines of known_hosts.
namespace brine::modules {

struct HostKey {
  std::string hosts;
  std::string type;
  std::string key;
};

using HostKeys = std::vector<HostKey>;

/// What stands for `host` in a file whose names are hashed.
std::string hashed_host(const std::string& host, const std::string& salt);
/// The keys that the lines give for `host`, by its name or the hash of it.
HostKeys host_keys_in(const Strings& lines, const std::string& host);
/// Takes `host` out of the lines that `picks` chooses, and returns those. Other names on such a line keep their key.
HostKeys remove_host_keys(Strings& lines, const std::string& host, const std::function<bool(const HostKey&)>& picks);

}  // namespace brine::modules
