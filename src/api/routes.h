#pragma once

#include <atomic>
#include <optional>
#include <span>
#include <string>

#include "api/event_feed.h"
#include "api/http.h"
#include "api/site.h"
#include "client/client.h"

namespace brine::api {

/// What /stats counts.
struct Counters {
  double start_time = 0;
  std::atomic<std::int64_t> requests = 0;
  std::atomic<std::int64_t> current_requests = 0;
  std::atomic<std::int64_t> refusals = 0;
};

/// One request on its way through a route.
struct Visit {
  const config::Config& config;
  const Site& site;
  EventFeed& feed;
  const Counters& counters;
  const Request& request;
  std::string parameter{};  // what stands for the {...} of the route's path
  Format format = Format::json;
  /// For a route that needs a token: the connection that has shown it.
  std::optional<client::Client> master{};
  client::LoggedIn login{};
};

struct Route {
  enum class Needs {
    nothing,
    token,     // which is checked before the route sees the request
    password,  // or a token, in the body; the route logs in itself
  };

  std::string_view method;
  std::string_view path;  // as in docs/openapi.yaml. {path} is all that follows; any other {...} is one segment
  Needs needs;
  Response (*answer)(Visit& visit);
  bool gives_data = true;  // as JSON or YAML
};

std::span<const Route> routes();

inline constexpr std::string_view token_header = "X-Auth-Token";
inline constexpr std::string_view token_cookie = "session_id";

}  // namespace brine::api
