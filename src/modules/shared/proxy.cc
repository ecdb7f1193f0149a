#include "modules/shared/proxy.h"

#include "base/data.h"
#include "base/log.h"
#include "base/text.h"

namespace brine::modules {
namespace {

std::string host_of(const std::string& url) {
  const std::string address = split(split(split(url, "/").at(2), "@").back(), "?").front();
  return to_lower(address.starts_with('[') ? split(address.substr(1), "]").front() : split(address, ":").front());
}

}  // namespace

std::optional<os::Proxy> proxy_for(const config::Config& config, const std::string& url) {
  const std::string host = config.text("proxy_host");
  if (host.empty()) return std::nullopt;
  for (const std::string& exempt : comma_list(config.get("no_proxy"))) {
    if (to_lower(exempt) == host_of(url)) return std::nullopt;
  }
  if (!config.get("proxy_port").truthy()) {
    log::warning("proxy_host has no effect without proxy_port");
    return std::nullopt;
  }
  const bool is_bare_ipv6 = split(host, ":").size() > 2 && !contains(host, "[");
  return os::Proxy{fmt::format("{}:{}", is_bare_ipv6 ? "[" + host + "]" : host, config.text("proxy_port")),
                   config.text("proxy_username"), config.text("proxy_password")};
}

}  // namespace brine::modules
