#include "function/sources.h"

#include "base/text.h"

namespace brine {

std::optional<SaltUrl> SaltUrl::parse(std::string_view url, std::string_view default_saltenv) {
  constexpr std::string_view scheme = "salt://";
  if (!url.starts_with(scheme)) return std::nullopt;
  url.remove_prefix(scheme.size());
  std::string saltenv(default_saltenv);
  if (url.starts_with('|')) return SaltUrl{saltenv, std::string(url.substr(1))};  // makes a '?' part of the name
  for (const std::string_view query : {"?saltenv=", "?env="}) {
    if (const std::size_t found = url.find(query); found != std::string_view::npos) {
      saltenv = url.substr(found + query.size());
      url = url.substr(0, found);
    }
  }
  return SaltUrl{saltenv, std::string(lstrip(url, "/"))};
}

}  // namespace brine
