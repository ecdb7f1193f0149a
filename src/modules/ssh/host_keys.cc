#include "modules/ssh/host_keys.h"

#include <optional>

#include "base/digest.h"
#include "base/text.h"

namespace brine::modules {
namespace {

/// The names of a line that are not `host`, in whatever letter case.
Strings other_names(const std::string& hosts, const std::string& host) {
  const Strings parts = split(hosts, "|");
  if (parts.size() == 4 && hashed_host(host, base64_decode(parts[2]).value_or("")) == hosts) return {};
  Strings names = split(hosts, ",");
  std::erase_if(names, [&](const std::string& name) { return to_lower(name) == to_lower(host); });
  return names;
}

std::optional<HostKey> key_for(const std::string& host, const std::string& line) {
  const Strings words = split_words(line);
  if (words.size() < 3 || words[0].starts_with('#') || other_names(words[0], host) == split(words[0], ","))
    return std::nullopt;
  return HostKey{words[0], words[1], words[2]};
}

}  // namespace

/// ssh looks a host up in lower case.
std::string hashed_host(const std::string& host, const std::string& salt) {
  return fmt::format("|1|{}|{}", base64_encode(salt), base64_encode(hmac("sha1", salt, to_lower(host))));
}

HostKeys host_keys_in(const Strings& lines, const std::string& host) {
  HostKeys keys;
  for (const std::string& line : lines) {
    if (auto key = key_for(host, line)) keys.push_back(std::move(*key));
  }
  return keys;
}

HostKeys remove_host_keys(Strings& lines, const std::string& host, const std::function<bool(const HostKey&)>& picks) {
  HostKeys removed;
  Strings kept;
  for (const std::string& line : lines) {
    const auto key = key_for(host, line);
    if (!key || !picks(*key)) {
      kept.push_back(line);
      continue;
    }
    removed.push_back(*key);
    if (const Strings others = other_names(key->hosts, host); !others.empty())
      kept.push_back(join(others, ",") + std::string(lstrip(line).substr(key->hosts.size())));
  }
  lines = std::move(kept);
  return removed;
}

}  // namespace brine::modules
