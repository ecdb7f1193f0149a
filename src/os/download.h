#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "os/http.h"

namespace brine::os {

struct Download {
  std::string url{};  // http, https or ftp
  bool verify_certificate = true;
  std::optional<Proxy> proxy{};  // nothing: as the environment says
  std::string etag{};            // of a copy that is already here
};

struct DownloadResult {
  bool modified = true;  // false when the copy with that `etag` is current
  std::string etag;
};

/// Hands over the body in pieces. Throws the reason for a failure, an HTTP error among them, without the address.
DownloadResult download(const Download& request, const std::function<void(std::string_view)>& consume);

}  // namespace brine::os
