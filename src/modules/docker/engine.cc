#include "modules/docker/engine.h"

#include <algorithm>

#include "base/data.h"
#include "base/regex.h"
#include "base/text.h"
#include "formats/json.h"
#include "modules/shared/source.h"
#include "modules/shared/tool.h"
#include "os/write.h"

namespace brine::modules::docker {
namespace {

constexpr int first_error_status = 400;
constexpr int not_found = 404;
constexpr std::size_t short_id_length = 12;
/// Of the API's version 1.N. Later ones move or drop fields that containers are compared by.
constexpr std::int64_t preferred_version = 43;

struct Session {
  std::string version;
  Value info;
};

std::int64_t minor_of(const Value& version) { return parse_int(split(version.str(), ".").back()).value_or(0); }

Value parse_answer(const std::string& body) { return strip(body).empty() ? Value() : formats::parse_json(body); }

std::string reason_in(const std::string& body) {
  const Value message = body.starts_with('{') ? formats::parse_json(body)["message"] : Value();
  return message.is_none() ? to_valid_utf8(strip(body)) : message.str();
}

std::string query_text(const Dict& query) {
  Strings pairs;
  for (const auto& [name, value] : query) {
    if (value.is_none()) continue;
    pairs.push_back(
        fmt::format("{}={}", name, os::url_quote(value.is_string() ? value.str() : formats::write_json(value))));
  }
  return pairs.empty() ? "" : "?" + join(pairs, "&");
}

std::string path_of(std::string_view kind, const std::string& name, std::string_view action, bool allows_slashes) {
  const Strings parts = split(name, "/");
  const bool leaves_its_place = contains(parts, "") || contains(parts, ".") || contains(parts, "..");
  if (leaves_its_place || (!allows_slashes && parts.size() > 1)) throw Error("'{}' is not a name for Docker", name);
  return fmt::format("/{}/{}{}{}", kind, os::url_quote(name, "/:@"), action.empty() ? "" : "/", action);
}

}  // namespace

Engine::Engine(Context& context, std::int64_t patience) : context_(context), patience_(patience) {}

std::string Engine::address() const {
  if (const Value url = context_.call("config.option", {{"docker.url"}}); url.truthy()) return url.str();
  const std::string host = os::get_env("DOCKER_HOST").value_or("");
  return host.empty() ? "unix:///var/run/docker.sock" : host;
}

std::string Engine::send(os::HttpRequest request, const std::string& target) const {
  const std::string where = address();
  const Strings parts = split(where, "://", 1);
  if (parts.size() == 2 && (parts[0] == "unix" || parts[0] == "http+unix")) {
    request.unix_socket = "/" + std::string(lstrip(parts[1], "/"));
    request.url = "http://docker" + target;
  } else if (parts.size() == 1 || parts[0] == "tcp" || parts[0] == "http" || parts[0] == "https") {
    request.url = fmt::format("{}://{}{}", parts[0] == "https" ? "https" : "http", rstrip(parts.back(), "/"), target);
    request.proxy.emplace();
  } else {
    throw Error("Brine does not support reaching Docker by {}://", parts[0]);
  }
  request.stalled_seconds = patience_;
  try {
    os::HttpResponse response = os::send_request(request);
    if (response.status >= first_error_status) throw Refusal(response.status, reason_in(response.body));
    return std::move(response.body);
  } catch (const os::HttpFailure& failure) {
    if (failure.cause != os::HttpFailure::Cause::unreachable)
      throw Error("Docker did not answer: {}", failure.message());
    throw Unavailable("Docker does not answer at {}: install it (docker.io or docker-ce), and start its service",
                      where);
  }
}

std::string Engine::call(os::HttpRequest request, const std::string& path, const Dict& query) const {
  if (context_.cache<Session>().version.empty()) {
    Value version = context_.call("config.option", {{"docker.version"}});
    if (!version.truthy() || version == Value("auto")) {
      const Value offered = parse_answer(send({}, "/version"));
      const std::int64_t wanted = std::max(preferred_version, minor_of(offered["MinAPIVersion"]));
      version = fmt::format("1.{}", std::min(wanted, minor_of(offered["ApiVersion"])));
    }
    context_.cache<Session>().version = version.is_float() ? fmt::format("{:.2f}", version.as_float()) : version.str();
  }
  if (request.method != "GET") {
    os::require_write_access("Docker");
    context_.machine_may_have_changed();
  }
  return send(std::move(request), "/v" + context_.cache<Session>().version + path + query_text(query));
}

std::string Engine::get_bytes(const std::string& path, const Dict& query) const { return call({}, path, query); }
Value Engine::get(const std::string& path, const Dict& query) const { return parse_answer(get_bytes(path, query)); }

std::optional<Value> Engine::find(const std::string& path) const {
  try {
    return get(path);
  } catch (const Refusal& refusal) {
    if (refusal.status != not_found) throw;
    return std::nullopt;
  }
}

const Value& Engine::info() const {
  if (remembered<Session>(context_).info.is_none()) remembered<Session>(context_).info = get("/info");
  return remembered<Session>(context_).info;
}

Value Engine::post(const std::string& path, const Dict& query, const Value& body) const {
  os::HttpRequest request{.method = "POST", .headers = {{"Content-Type", "application/json"}}};
  if (!body.is_none()) request.body = formats::write_json(body);
  return parse_answer(call(std::move(request), path, query));
}

Value Engine::remove(const std::string& path, const Dict& query) const {
  return parse_answer(call({.method = "DELETE"}, path, query));
}

List Engine::follow(const std::string& path, const Dict& query, os::HttpRequest request) const {
  request.method = "POST";
  request.headers.emplace_back("Content-Type", "application/x-tar");
  List events;
  for (const std::string& line : split_lines(call(std::move(request), path, query))) {
    const Value event = parse_answer(line);
    if (event["errorDetail"].truthy()) throw Error("{}", event["errorDetail"]["message"]);
    if (event.is_dict()) events.push_back(event);
  }
  return events;
}

os::Command Engine::client(const Strings& arguments) const {
  os::Command command = tool({require_program("docker", "docker.io or docker-ce-cli")});
  extend(command.argv, arguments);
  const std::string where = replace_all(replace_all(address(), "http+unix://", "unix://"), "http://", "tcp://");
  command.env.emplace_back(
      "DOCKER_HOST", where.starts_with("unix://") ? "unix:///" + std::string(lstrip(where.substr(5), "/")) : where);
  return command;
}

std::string container_path(const std::string& name, std::string_view action) {
  return path_of("containers", std::string(lstrip(name, "/")), action, false);
}
std::string image_path(const std::string& name, std::string_view action) {
  return path_of("images", name, action, true);
}
std::string network_path(const std::string& name, std::string_view action) {
  return path_of("networks", name, action, false);
}
std::string volume_path(const std::string& name) { return path_of("volumes", name, "", false); }

Value filters_of(const Dict& filters) {
  Dict listed;
  for (const auto& [name, value] : filters) {
    listed.set(name, value.is_bool() ? Strings{to_lower(value.str())} : comma_list(value));
  }
  return listed.empty() ? Value() : Value(listed);
}

bool is_meant(const Value& found, const std::string& name) {
  return lstrip(found["Name"].str(), "/") == lstrip(name, "/") || name.size() >= short_id_length;
}

Dict pairs_of(const Value& given, std::string_view delimiter, bool values_are_optional) {
  Dict pairs;
  for (const Value& item : to_list(given.is_string() ? Value(comma_list(given)) : given)) {
    if (item.is_dict()) {
      pairs.update(item.as_dict());
      continue;
    }
    const Strings parts = split(item.str(), delimiter, 1);
    if (parts.size() == 1 && !values_are_optional) throw Error("'{}' is not a key{}value pair", item, delimiter);
    pairs.set(strip(parts[0]), parts.size() == 1 ? Value() : Value(strip(parts[1])));
  }
  return pairs;
}

Dict text_pairs_of(const Value& given, std::string_view delimiter, bool values_are_optional) {
  Dict texts;
  for (const auto& [key, value] : pairs_of(given, delimiter, values_are_optional)) {
    texts.set(key.str(), value.is_none() ? "" : value.str());
  }
  return texts;
}

Value without_secrets(const Value& value) {
  constexpr std::string_view words = "pass|pwd|secret|token|key|credential|auth";
  static const Regex secret(words, {.ignore_case = true});
  static const Regex assignment(fmt::format("((?:{})[^=,]*=).*", words), {.ignore_case = true, .dot_all = true});
  Value shown = value;
  if (value.is_list()) {
    for (Value& item : shown.edit_list()) item = without_secrets(item);
  } else if (value.is_dict()) {
    for (auto& [key, item] : shown.edit_dict()) {
      item = item.is_string() && secret.search(key.str()) ? "<redacted>" : without_secrets(item);
    }
  } else if (value.is_string()) {
    shown = assignment.replace(without_credentials(value.str()), R"(\1<redacted>)");
  }
  return shown;
}

bool is_same(const Value& first, const Value& second) {
  return first == second || (!first.truthy() && !second.truthy());
}
Value old_and_new(const Value& before, const Value& after) { return Dict{{"old", before}, {"new", after}}; }
Dict entries_of(const Value& dict_or_none) { return dict_or_none.is_none() ? Dict() : dict_or_none.as_dict(); }

}  // namespace brine::modules::docker
