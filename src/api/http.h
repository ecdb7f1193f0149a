#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "base/error.h"
#include "base/value.h"
#include "os/http.h"

/// Requests and answers as the routes see them, apart from any connection.
namespace brine::api {

class Subscription;

struct Request {
  std::string method{};
  std::string path{};  // still percent-encoded
  std::string query{};
  os::HttpHeaders headers{};
  std::string body{};
  std::string address{};           // the client's
  std::string certificate_name{};  // the common name of its certificate, if it showed a good one

  /// The first of that name, in any letter case; empty when there is none.
  std::string header(std::string_view name) const;
  std::string cookie(std::string_view name) const;
};

/// How events follow an answer's header.
enum class StreamStyle {
  server_sent,
  websocket,       // rest_cherrypy's: each message is "data: " and JSON
  bare_websocket,  // rest_tornado's: JSON alone
};

struct Response {
  int status = 200;
  os::HttpHeaders headers{};
  std::string body{};
  std::shared_ptr<Subscription> events{};  // in place of the body
  StreamStyle style = StreamStyle::server_sent;
};

/// Ends a request with this status. The client reads the message.
class Refusal : public Error {
 public:
  Refusal(int http_status, std::string_view message) : Error("{}", message), status(http_status) {}

  int status;
};

Response refusal_response(int status, std::string_view message);

/// The decoded parts of a path, without empty ones. Refuses what is not UTF-8, or holds a control character.
Strings path_segments(std::string_view path);
/// A name that is given several times has a list. Empty values are left out, as in Salt.
Dict parse_form(std::string_view text);

/// Whether the body is a form, in which every value is text.
bool is_form(const Request& request);
/// By its Content-Type; None for an empty one. Plain text is JSON if it can be read as that.
Value parse_body(const Request& request);

enum class Format { json, yaml };
/// What the Accept header prefers. Refuses one that allows neither.
Format negotiate_format(const Request& request);
/// Whether it names HTML, as a browser's does.
bool asks_for_html(const Request& request);
Response data_response(const Value& data, Format format);

}  // namespace brine::api
