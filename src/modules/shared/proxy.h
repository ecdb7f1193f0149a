#pragma once

#include <optional>
#include <string>

#include "config/config.h"
#include "os/http.h"

namespace brine::modules {

/// The proxy that `proxy_host` and the settings beside it give for `url`, if any.
std::optional<os::Proxy> proxy_for(const config::Config& config, const std::string& url);

}  // namespace brine::modules
