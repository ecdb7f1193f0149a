#include "api/http.h"

#include <strings.h>

#include <algorithm>
#include <cctype>

#include "base/data.h"
#include "base/text.h"
#include "formats/json.h"
#include "formats/yaml.h"

namespace brine::api {
namespace {

constexpr std::string_view json_type = "application/json";
constexpr std::string_view yaml_type = "application/x-yaml";

/// A '%' that two digits do not follow stands for itself.
std::string percent_decoded(std::string_view text) {
  const auto is_digit_at = [&](std::size_t at) {
    return at < text.size() && std::isxdigit(static_cast<unsigned char>(text[at])) != 0;
  };
  std::string decoded;
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (text[at] == '%' && is_digit_at(at + 1) && is_digit_at(at + 2)) {
      decoded += static_cast<char>(parse_int(text.substr(at + 1, 2), 16).value());
      at += 2;
    } else {
      decoded += text[at];
    }
  }
  if (!is_utf8(decoded)) throw Refusal(400, "The request holds text that is not UTF-8");
  return decoded;
}

/// "text/html" of "Text/HTML; charset=utf-8".
std::string media_type(std::string_view header) { return to_lower(strip(to_valid_utf8(split(header, ";").front()))); }

double quality_of(const std::string& range) {
  for (const std::string& parameter : split(range, ";")) {
    if (const std::string_view text = strip(parameter); text.starts_with("q="))
      return parse_float(text.substr(2)).value_or(0);
  }
  return 1;
}

/// A parser's own message quotes the text, which may hold a password.
Value parse_document(const std::string& body, Format format) {
  try {
    const std::string text = decode_text(body, "the body");
    return format == Format::json ? formats::parse_json(text) : formats::parse_yaml(text);
  } catch (const Error&) {
    throw Refusal(400, format == Format::json ? "Invalid JSON document" : "Invalid YAML document");
  }
}

}  // namespace

std::string Request::header(std::string_view name) const {
  for (const auto& [given, value] : headers) {
    if (given.size() == name.size() && ::strncasecmp(given.data(), name.data(), name.size()) == 0) return value;
  }
  return "";
}

std::string Request::cookie(std::string_view name) const {
  for (const std::string& pair : split(header("Cookie"), ";")) {
    const Strings parts = split(strip(pair), "=", 1);
    if (parts.size() == 2 && parts[0] == name) return std::string(strip(parts[1], "\""));
  }
  return "";
}

Response refusal_response(int status, std::string_view message) {
  Response response = data_response(Dict{{"status", status}, {"return", to_valid_utf8(message)}}, Format::json);
  response.status = status;
  return response;
}

Strings path_segments(std::string_view path) {
  Strings segments;
  for (const std::string& written : split(path, "/")) {
    std::string segment = percent_decoded(written);
    if (std::ranges::any_of(segment, [](unsigned char byte) { return byte < ' '; }))
      throw Refusal(400, "The path holds a control character");
    if (!segment.empty()) segments.push_back(std::move(segment));
  }
  return segments;
}

Dict parse_form(std::string_view text) {
  Dict fields;
  for (const std::string& pair : split(replace_all(text, "+", " "), "&")) {
    const Strings parts = split(pair, "=", 1);
    if (parts.size() < 2 || parts[1].empty()) continue;
    const std::string name = percent_decoded(parts[0]);
    std::string value = percent_decoded(parts[1]);
    if (Value* earlier = fields.find(name)) {
      if (!earlier->is_list()) *earlier = List{*earlier};
      earlier->edit_list().emplace_back(std::move(value));
    } else {
      fields.set(name, std::move(value));
    }
  }
  return fields;
}

bool is_form(const Request& request) {
  return media_type(request.header("Content-Type")) == "application/x-www-form-urlencoded";
}

Value parse_body(const Request& request) {
  if (request.body.empty()) return {};
  if (!is_utf8(request.body)) throw Refusal(400, "The body is not UTF-8");
  if (is_form(request)) return parse_form(request.body);
  const std::string type = media_type(request.header("Content-Type"));
  if (type == json_type) return parse_document(request.body, Format::json);
  if (type == yaml_type || type == "application/yaml" || type == "text/yaml")
    return parse_document(request.body, Format::yaml);
  if (type != "text/plain" && !type.empty())
    throw Refusal(406, "Content type not supported: send a form, JSON or YAML");
  try {
    return parse_document(request.body, Format::json);
  } catch (const Refusal&) {
    return request.body;
  }
}

Format negotiate_format(const Request& request) {
  const std::string accepted = request.header("Accept");
  if (strip(accepted).empty()) return Format::json;
  std::optional<Format> best;
  std::pair<double, bool> best_rank{0, true};  // its quality, and whether it is named outright
  for (const std::string& range : split(accepted, ",")) {
    const std::string type = media_type(range);
    const bool is_yaml = type == yaml_type || type == "application/yaml";
    if (!is_yaml && type != json_type && type != "application/*" && type != "*/*") continue;
    if (const std::pair rank{quality_of(range), !type.ends_with('*')}; rank > best_rank) {
      best_rank = rank;
      best = is_yaml ? Format::yaml : Format::json;
    }
  }
  if (!best) throw Refusal(406, fmt::format("The answer can be {} or {}", json_type, yaml_type));
  return *best;
}

bool asks_for_html(const Request& request) {
  return std::ranges::any_of(split(request.header("Accept"), ","), [](const std::string& range) {
    return media_type(range) == "text/html" && quality_of(range) > 0;
  });
}

Response data_response(const Value& data, Format format) {
  const bool is_json = format == Format::json;
  return {.headers = {{"Content-Type", std::string(is_json ? json_type : yaml_type)}, {"Cache-Control", "no-store"}},
          .body = is_json ? formats::write_json(data, {.ensure_ascii = true}) : formats::write_yaml(data)};
}

}  // namespace brine::api
