#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/error.h"

/// Requests through libcurl, which is loaded for the first of them.
namespace brine::os {

using HttpHeaders = std::vector<std::pair<std::string, std::string>>;

struct Proxy {
  std::string address{};  // HOST:PORT
  std::string user{};
  std::string password{};
};

struct HttpRequest {
  std::string url{};
  std::string method = "GET";
  HttpHeaders headers{};
  std::optional<std::string> body{};
  std::string body_file{};            // is sent in pieces, in place of `body`
  std::optional<std::string> user{};  // for basic authentication
  std::string password{};

  bool verify_certificate = true;
  std::string ca_file{};  // empty: the system's authorities
  std::string client_certificate{};
  std::string client_key{};  // empty: it is in the certificate's file

  std::optional<Proxy> proxy{};  // nothing: as the environment says; an empty address: none
  std::string unix_socket{};     // reached in place of the host that `url` names

  // Limits in seconds, where 0 is none.
  double connect_seconds = 20;
  double total_seconds = 0;
  std::int64_t stalled_seconds = 0;

  /// A status of 400 or more throws, and its body is not read.
  bool fail_on_error = false;
  /// Is handed the body in pieces, which the response then lacks.
  std::function<void(std::string_view)> consume{};
};

/// The last answer, after any redirections.
struct HttpResponse {
  int status = 0;
  std::string reason{};
  HttpHeaders headers{};
  std::string body{};

  /// The last header of that name, in any letter case; empty when there is none.
  std::string header(std::string_view name) const;
};

/// No whole answer came. The message lacks the address, which may hold a password.
class HttpFailure : public Error {
 public:
  enum class Cause { unreachable, timed_out, other };

  HttpFailure(Cause why, std::string_view reason) : Error("{}", reason), cause(why) {}

  Cause cause;
};

HttpResponse send_request(const HttpRequest& request);

/// Percent-encodes all but letters, digits, "_.-~" and the characters of `safe`.
std::string url_quote(std::string_view text, std::string_view safe = "");

}  // namespace brine::os
