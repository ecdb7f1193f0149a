#include "api/service.h"

#include "api/downloads.h"
#include "api/lowstate.h"
#include "base/log.h"
#include "base/regex.h"
#include "base/text.h"
#include "os/clock.h"
#include "os/write.h"

namespace brine::api {
namespace {

constexpr std::string_view rest_of_path = "{path}";
/// The thread that serves all connections reads no more of a body than this.
constexpr std::size_t max_previewed_body_size = 16 << 10;

/// What stands for the pattern's {...}; nothing when the path does not fit.
std::optional<std::string> fit(const Strings& pattern, const Strings& segments) {
  const bool takes_rest = !pattern.empty() && pattern.back() == rest_of_path;
  if (takes_rest ? segments.size() < pattern.size() : segments.size() != pattern.size()) return std::nullopt;
  for (std::size_t index = 0; index < pattern.size(); ++index) {
    if (pattern[index].starts_with('{'))
      return join({segments.begin() + static_cast<std::ptrdiff_t>(index), segments.end()}, "/");
    if (pattern[index] != segments[index]) return std::nullopt;
  }
  return "";
}

template <class Class>
bool is(const std::exception& error) {
  return dynamic_cast<const Class*>(&error) != nullptr;
}

/// What has gone wrong inside is told only to somebody who has logged in.
Response failure_response(const std::exception& error, bool is_logged_in) {
  if (const auto* refusal = dynamic_cast<const Refusal*>(&error))
    return refusal_response(refusal->status, error.what());
  if (is<client::NotLoggedIn>(error) || is<client::NotAllowed>(error)) return refusal_response(401, error.what());
  if (is<client::BadRequest>(error) || is<client::TargetRefused>(error)) return refusal_response(400, error.what());
  if (is<client::TooManyFailures>(error)) return refusal_response(429, error.what());
  if (is<client::Busy>(error)) return refusal_response(503, error.what());
  if (is<client::TimedOut>(error)) return refusal_response(504, error.what());
  log::error("A request failed: {}", error.what());
  if (is<client::MasterUnreachable>(error)) return refusal_response(503, "The master is not available");
  return refusal_response(500, is_logged_in ? error.what() : "An unexpected error occurred; see the log of salt-api");
}

/// A browser adds its cookie to what any page asks for, so the cookie counts only for this site's own pages.
bool is_from_trusted_page(const Site& site, const Request& request) {
  const std::string origin = request.header("Origin");
  if (contains(site.cors_origins, origin)) return true;
  if (const std::string from = request.header("Sec-Fetch-Site"); !from.empty())
    return from == "same-origin" || from == "none";
  return origin.empty() || split(origin, "://", 1).back() == request.header("Host");
}

Response preflight_response() {
  return {.headers = {{"Access-Control-Allow-Methods", "GET, POST"},
                      {"Access-Control-Allow-Headers", "Content-Type, X-Auth-Token, X-Requested-With, Cache-Control"},
                      {"Access-Control-Max-Age", "1400"}}};
}

void spare_unchanged_file(const Request& request, Response& response) {
  const std::pair<std::string, std::string> held{"ETag", request.header("If-None-Match")};
  if (std::ranges::find(response.headers, held) == response.headers.end()) return;
  response.status = 304;
  response.body.clear();
}

}  // namespace

Service::Service(config::Config config, Site site, EventFeed& feed)
    : config_(std::move(config)), site_(std::move(site)), feed_(feed) {
  counters_.start_time = os::unix_time();
  for (const Route& route : routes()) {
    const Strings written = path_segments(route.path);
    const std::string first = written.empty() ? "" : written.front();
    if (!site_.has_sessions && contains(Strings{"login", "logout", "minions", "jobs"}, first)) continue;
    const Strings* moved = first == "hook"     ? &site_.hook_path
                           : first == "app"    ? &site_.app_path
                           : first == "static" ? &site_.static_path
                                               : nullptr;
    Strings pattern = site_.prefix;
    if (moved != nullptr) pattern.insert(pattern.end(), moved->begin(), moved->end());
    pattern.insert(pattern.end(), written.begin() + (moved != nullptr ? 1 : 0), written.end());
    const bool is_opened =
        (first == "hook" && !site_.hooks_need_login) || (first == "stats" && !site_.stats_need_login);
    mounted_.push_back({&route, std::move(pattern), is_opened ? Route::Needs::nothing : route.needs});
  }
}

Service::Found Service::find(const Request& request) const {
  const Strings segments = path_segments(request.path);
  const std::string method = request.method == "HEAD" ? "GET" : request.method;
  bool has_other_method = false;
  for (const Mounted& mounted : mounted_) {
    auto parameter = fit(mounted.pattern, segments);
    if (parameter && mounted.route->method == method) return {&mounted, std::move(*parameter)};
    has_other_method = has_other_method || parameter;
  }
  throw has_other_method ? Refusal(405, "This route does not take that method")
                         : Refusal(404, "There is no such route");
}

bool Service::may_bring_password(const Request& request) const {
  try {
    const Mounted& mounted = *find(request).mounted;
    if (mounted.needs != Route::Needs::password) return false;
    if (mounted.route->path != "/run" || request.body.size() > max_previewed_body_size) return true;
    return !std::ranges::all_of(read_commands(request),
                                [](const Dict& command) { return command.get("token").truthy(); });
  } catch (const Error&) {
    return false;
  }
}

void Service::check_peer(const Request& request) const {
  if (!site_.allowed_addresses.empty() && !contains(site_.allowed_addresses, request.address))
    throw Refusal(403, "This address is not in authorized_ips");
  if (site_.tls && !site_.tls->allowed_names.empty() &&
      (request.certificate_name.empty() || !contains(site_.tls->allowed_names, request.certificate_name))) {
    throw Refusal(403, "The client's certificate is not in ssl_allowed_cn");
  }
}

std::string Service::token_of(const Request& request, const Found& found) const {
  const std::string_view path = found.mounted->route->path;
  if (path.ends_with("{token}")) return found.parameter;
  if (path == "/events" && !request.query.empty())
    throw Refusal(400, "/events takes no query, in which a token would reach logs. Use X-Auth-Token or the cookie");
  if (std::string token = request.header(token_header); !token.empty()) return token;
  return is_from_trusted_page(site_, request) ? request.cookie(token_cookie) : "";
}

Response Service::dispatch(Visit& visit) {
  const Request& request = visit.request;
  check_peer(request);
  if (request.method == "OPTIONS") return preflight_response();
  // A web front end has addresses of its own, which a browser asks for by wanting HTML.
  const bool is_for_app = !site_.app_file.empty() && request.method == "GET" && asks_for_html(request);
  std::optional<Found> found;
  try {
    found = find(request);
  } catch (const Refusal&) {
    if (!is_for_app) throw;
  }
  if (is_for_app && (!found || found->mounted->route->gives_data)) return file_response(site_.app_file);

  if (found->mounted->needs == Route::Needs::token) {
    const std::string token = token_of(request, *found);
    if (token.empty()) throw Refusal(401, "Please log in");
    visit.login = visit.master.emplace(config_).show_token(token);
  }
  const Route& route = *found->mounted->route;
  if (route.gives_data) visit.format = negotiate_format(request);
  visit.parameter = std::move(found->parameter);
  return route.answer(visit);
}

/// As in Salt, rest_cherrypy answers any page unless `cors_origin` is set, and rest_tornado none.
void Service::add_cors_headers(const Request& request, Response& response) const {
  const std::string origin = request.header("Origin");
  const Strings& listed = site_.cors_origins;
  response.headers.emplace_back("Vary", "Origin, Accept");
  if (listed.empty() ? site_.is_tornado : !contains(listed, origin) && !contains(listed, "*")) return;
  response.headers.insert(response.headers.end(), {{"Access-Control-Allow-Origin", origin.empty() ? "*" : origin},
                                                   {"Access-Control-Allow-Credentials", "true"},
                                                   {"Access-Control-Expose-Headers", std::string(token_header)}});
}

/// In the common log format, without the query, and without anything in the path that could be a token.
void Service::log_access(const Visit& visit, const Response& response) {
  if (site_.access_log.empty() && !log::enabled(log::Level::debug)) return;
  static const Regex token("[0-9a-f]{40,}");
  const Request& request = visit.request;
  const std::string line =
      fmt::format("{} - {} [{}] \"{} {} HTTP/1.1\" {} {}", request.address,
                  visit.login.user.empty() ? "-" : os::url_quote(visit.login.user, "@"),
                  os::format_time(os::unix_time(), "%d/%b/%Y:%H:%M:%S %z"), os::url_quote(request.method),
                  token.replace(os::url_quote(request.path, "/%*"), "TOKEN"), response.status, response.body.size());
  log::debug("{}", line);
  if (site_.access_log.empty()) return;
  try {
    const std::lock_guard lock(log_mutex_);
    os::append_in_place(site_.access_log, line + "\n");
  } catch (const Error& error) {
    log::warning("{}", error.message());
  }
}

Response Service::respond(const Request& request) {
  ++counters_.requests;
  ++counters_.current_requests;
  Visit visit{config_, site_, feed_, counters_, request};
  Response response;
  try {
    response = dispatch(visit);
    spare_unchanged_file(request, response);
  } catch (const std::exception& error) {
    ++counters_.refusals;
    response = failure_response(error, !visit.login.user.empty());
  }
  add_cors_headers(request, response);
  response.headers.emplace_back("X-Content-Type-Options", "nosniff");
  log_access(visit, response);
  --counters_.current_requests;
  return response;
}

}  // namespace brine::api
