#include "modules/http/query.h"

#include "base/data.h"
#include "base/digest.h"
#include "base/regex.h"
#include "base/text.h"
#include "formats/json.h"
#include "formats/yaml.h"
#include "modules/shared/proxy.h"
#include "modules/shared/source.h"
#include "modules/shared/text_file.h"
#include "os/encoding.h"
#include "os/files.h"
#include "render/render.h"

namespace brine::modules {
namespace {

constexpr int first_non_success = 300;
constexpr int timeout_status = 599;  // Salt's client makes it up
constexpr double default_connect_seconds = 20;
constexpr double default_total_seconds = 3600;
constexpr double default_max_body = 100.0 * 1024 * 1024 * 1024;

Value setting(const config::Config& config, std::string_view name, const Value& fallback) {
  return config.all()[name].is_none() ? fallback : config.all()[name];
}

std::string bytes_of(const Value& value) { return value.is_bytes() ? value.as_string() : value.str(); }

/// From a dict or a list of pairs. A list as a value repeats its name.
std::string form_encode(const Value& fields) {
  const auto quote = [](const Value& part) { return replace_all(os::url_quote(bytes_of(part), " "), " ", "+"); };
  Strings pairs;
  const auto add = [&](const Value& name, const Value& value) {
    for (const Value& item : value.is_sequence() ? value.as_list() : List{value}) {
      pairs.push_back(quote(name) + "=" + quote(item));
    }
  };
  if (fields.is_dict()) {
    for (const auto& [name, value] : fields.as_dict()) add(name, value);
    return join(pairs, "&");
  }
  for (const Value& pair : fields.as_list()) {
    if (pair.as_list().size() != 2) throw Error("Expected a name and a value, not {} items", pair.as_list().size());
    add(pair.as_list()[0], pair.as_list()[1]);
  }
  return join(pairs, "&");
}

std::string address_of(const QueryArgs& args) {
  const std::string& url = args.test ? args.test_url : args.url;
  if (const std::string lower = to_lower(url); !lower.starts_with("http://") && !lower.starts_with("https://")) {
    throw Error("Unsupported url scheme: {}", without_credentials(url));
  }
  if (!args.params.truthy()) return url;
  const std::string base = split(url, "#").front();
  return base + (contains(base, "?") ? "&" : "?") +
         (args.params.is_string() ? args.params.str() : form_encode(args.params));
}

Value read_template(Context& context, const QueryArgs& args, const std::string& path, bool render,
                    const std::string& pipeline) {
  if (!render) return Value::text_or_bytes(os::read_file(path));
  return render::render_pipeline(
      context, {.saltenv = context.saltenv(), .local_path = path, .variables = args.template_dict}, pipeline);
}

os::HttpHeaders headers_of(Context& context, const QueryArgs& args) {
  Dict named = args.header_dict;
  Strings lines = args.header_list;
  if (!args.header_file.empty()) {
    const Value content = read_template(context, args, args.header_file, args.header_render, args.header_renderer);
    if (content.is_dict()) {
      named = content.as_dict();
    } else {
      lines = TextLines::parse(content.str()).lines;
    }
  }
  for (const std::string& line : lines) {
    if (const Strings parts = split(line, ":", 1); parts.size() == 2) named.set(strip(parts[0]), strip(parts[1]));
  }
  if (!args.agent.empty()) named.set("User-Agent", args.agent);
  os::HttpHeaders headers;
  for (const auto& [name, value] : named) headers.emplace_back(name.str(), bytes_of(value));
  return headers;
}

void set_body(Context& context, const QueryArgs& args, os::HttpRequest& request) {
  const Value data = args.data_file.empty()
                         ? args.data
                         : read_template(context, args, args.data_file, args.data_render, args.data_renderer);
  if (!data.is_none()) request.body = data.is_dict() || data.is_sequence() ? form_encode(data) : bytes_of(data);
  if (!args.formdata) return;
  if (args.formdata_fieldname.empty()) throw Error("formdata_fieldname is required when formdata=True");
  const auto quoted = [](const std::string& name) {
    return '"' + replace_all(replace_all(replace_all(name, "\"", "%22"), "\r", "%0D"), "\n", "%0A") + '"';
  };
  const std::string boundary = to_hex(random_bytes(16));
  request.headers.emplace_back("Content-Type", "multipart/form-data; boundary=" + boundary);
  request.body = fmt::format("--{0}\r\nContent-Disposition: form-data; name={1}{2}\r\n\r\n{3}\r\n--{0}--\r\n", boundary,
                             quoted(args.formdata_fieldname),
                             args.formdata_filename.empty() ? "" : "; filename=" + quoted(args.formdata_filename),
                             request.body.value_or(""));
}

void set_security(const config::Config& config, const QueryArgs& args, os::HttpRequest& request) {
  request.user = args.username;
  request.password = args.password;
  if (!args.auth.empty()) {
    if (args.auth.size() != 2) throw Error("`auth` is a list of a user name and a password");
    request.user = args.auth[0];
    request.password = args.auth[1];
  }
  const Value verify = args.verify_ssl.is_none() ? setting(config, "verify_ssl", true) : args.verify_ssl;
  request.verify_certificate = verify.truthy();
  request.ca_file = args.ca_bundle.empty() ? setting(config, "ca_bundle", "").str() : args.ca_bundle;
  if (verify.is_string() && os::is_file(verify.str())) request.ca_file = verify.str();
  if (!args.cert.empty()) request.client_certificate = args.cert[0];
  if (args.cert.size() > 1) request.client_key = args.cert[1];
}

os::HttpRequest request_of(Context& context, const config::Config& config, const QueryArgs& args) {
  os::HttpRequest request{
      .url = address_of(args),
      .method = to_upper(args.method),
      .headers = headers_of(context, args),
      .connect_seconds = setting(config, "http_connect_timeout", default_connect_seconds).as_float(),
      .total_seconds = setting(config, "http_request_timeout", default_total_seconds).as_float()};
  request.proxy = proxy_for(config, request.url);
  // Of Salt's clients, the default one alone pays no heed to $http_proxy.
  if (!request.proxy && (args.backend.empty() || args.backend == "tornado")) request.proxy.emplace();
  set_body(context, args, request);
  set_security(config, args, request);
  return request;
}

Value body_of(const os::HttpResponse& response, const QueryArgs& args) {
  static const Regex charset(R"(^text/.*;\s*charset="?([\w.:-]+))", {.ignore_case = true});
  const std::string type = response.header("Content-Type");
  if (const auto named = charset.search(type); named && to_lower((*named)[1]) != "utf-8") {
    return os::transcode(response.body, to_lower((*named)[1]), "utf-8");
  }
  return args.decode_body ? Value::text_or_bytes(response.body) : Value::bytes(response.body);
}

/// As Salt spells their names: Content-Type. A repeated one has its values between commas.
Dict headers_by_name(const os::HttpResponse& response) {
  Dict headers;
  for (const auto& [name, value] : response.headers) {
    Strings words = split(to_lower(name), "-");
    for (std::string& word : words) word.replace(0, 1, to_upper(word.substr(0, 1)));
    const std::string spelled = join(words, "-");
    headers.set(spelled, to_valid_utf8(headers.contains(spelled) ? headers.get(spelled).str() + "," + value : value));
  }
  return headers;
}

std::string format_of(const os::HttpResponse& response, const QueryArgs& args) {
  if (args.decode_type != "auto") return args.decode_type;
  const std::string type = response.header("Content-Type");
  if (type.empty()) return "json";
  for (const char* format : {"xml", "json", "yaml"}) {
    if (contains(type, format)) return format;
  }
  return "plain";
}

void decode_into(Dict& result, const std::string& format, const Value& body) {
  if (format == "json") {
    result.set("dict", formats::parse_json(body.as_string()));
  } else if (format == "yaml") {
    result.set("dict", formats::parse_yaml(body.as_string()));
  } else if (format == "plain") {
    result.set("text", body);
  } else if (format == "xml") {
    throw Error("Brine does not support decoding XML; use decode_type=plain");
  } else {
    result.set("error", "Invalid decode_type specified. Valid decode types are: ('json', 'xml', 'yaml', 'plain')");
  }
}

Dict result_of(const os::HttpResponse& response, const QueryArgs& args) {
  const Value body = body_of(response, args);
  if (args.raise_error && response.status >= first_non_success) {
    return {
        {"status", response.status},
        {"error", fmt::format("HTTP {}: {}", response.status, response.reason.empty() ? "Unknown" : response.reason)},
        {"body", body}};
  }
  Dict result = args.test ? Dict{{"test", true}} : Dict{};
  result.set("body", body);
  if (!args.text_out.empty()) rewrite_file(args.text_out, body.as_string());
  if (args.with_status) result.set("status", response.status);
  if (args.with_headers) result.set("headers", headers_by_name(response));
  if (args.decode) decode_into(result, format_of(response, args), body);
  if (args.decode && !args.decode_out.empty()) rewrite_file(args.decode_out, body.as_string());
  if (args.with_text) result.set("text", body);
  return result;
}

}  // namespace

Dict http_query(Context& context, const QueryArgs& args) {
  if (args.test && args.test_url.empty()) return {};
  const config::Config config = args.opts.empty() ? context.config() : context.config().with(args.opts);
  os::HttpRequest request = request_of(context, config, args);
  std::string body;
  request.consume = [&body,
                     limit = setting(config, "http_max_body", default_max_body).as_float()](std::string_view piece) {
    if (static_cast<double>(body.size() + piece.size()) > limit) {
      throw os::HttpFailure(os::HttpFailure::Cause::other, "The answer is larger than http_max_body");
    }
    body += piece;
  };
  try {
    os::HttpResponse response = os::send_request(request);
    response.body = std::move(body);
    return result_of(response, args);
  } catch (const os::HttpFailure& failure) {
    Dict result = args.with_status ? Dict{{"status", 0}} : Dict{};
    if (failure.cause == os::HttpFailure::Cause::timed_out) result.set("status", timeout_status);
    result.set("error", failure.message());
    return result;
  }
}

}  // namespace brine::modules
