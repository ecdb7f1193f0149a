#include "base/text.h"

#include <algorithm>
#include <cmath>

#include "base/data.h"
#include "base/digest.h"
#include "base/regex.h"
#include "jinja/big_integer.h"
#include "jinja/builtins.h"
#include "jinja/characters.h"
#include "jinja/limits.h"
#include "jinja/objects.h"
#include "jinja/operators.h"
#include "jinja/print.h"
#include "os/clock.h"
#include "os/path.h"
#include "render/filters/library.h"

namespace brine::render {
namespace {

using jinja::Call;
using jinja::string_of;

Regex regex_of(const Value& pattern, const Value& ignore_case, const Value& multiline) {
  return Regex(string_of(pattern), {.ignore_case = ignore_case.truthy(), .multiline = multiline.truthy()});
}

/// The groups of the first match, or the whole match when there are no groups.
template <bool Anchored>
Value regex_groups(Call& call) {
  const auto [text, pattern, ignore_case, multiline] =
      call.bind({"txt", "rgx", {"ignorecase", false}, {"multiline", false}});
  const Regex regex = regex_of(pattern, ignore_case, multiline);
  const auto match = Anchored ? regex.match(string_of(text)) : regex.search(string_of(text));
  if (!match) return {};
  List groups;
  for (std::size_t i = regex.group_count() == 0 ? 0 : 1; i <= regex.group_count(); ++i) {
    groups.push_back(match->groups[i] ? Value(*match->groups[i]) : Value());
  }
  return Value::tuple(std::move(groups));
}

Value regex_replace(Call& call) {
  const auto [text, pattern, replacement, ignore_case, multiline] =
      call.bind({"txt", "rgx", "val", {"ignorecase", false}, {"multiline", false}});
  const Regex regex = regex_of(pattern, ignore_case, multiline);
  const std::string& subject = string_of(text);
  std::string result;
  std::size_t done = 0;
  for (const RegexMatch& match : regex.find_all(subject)) {
    result.append(subject, done, match.start - done).append(regex.expand(match, string_of(replacement)));
    jinja::check_text_size(result.size());
    done = match.end;
  }
  return result.append(subject, done);
}

Value to_bool(Call& call) {
  const Value value = call.only();
  if (value.is_string()) return contains(Strings{"yes", "1", "true"}, to_lower(value.as_string()));
  if (value.is_int()) return value.as_int() > 0;
  return !value.is_float() && !value.is_tuple() && value.truthy();
}

Value to_number(const Value& value) {
  if (jinja::is_big(value)) return value;
  if (!value.is_string()) return value.is_float() ? jinja::truncate_to_int(value.as_float()) : jinja::int_of(value);
  if (const auto integer = jinja::python_int(value.as_string())) return *integer;
  const auto real = jinja::python_float(value.as_string());
  return real ? Value(*real) : value;
}

Value to_bytes(Call& call) {
  const auto [text, encoding, errors] = call.bind({"s", {"encoding", {}}, {"errors", "strict"}});
  if (text.is_bytes()) return text;
  call.args = {{string_of(text), encoding.is_none() ? "utf-8" : encoding, errors}};
  return jinja::string_methods().find("encode")(call);
}

Value is_hexadecimal(Call& call) {
  static const Regex hexadecimal(R"(\s*[-+]?(0[xX]_?)?[\da-fA-F]+(_[\da-fA-F]+)*\s*)");
  const Value value = call.only();
  return value.is_string() && hexadecimal.full_match(value.as_string());
}

Value size_in_bytes(Call& call) {
  constexpr std::string_view prefixes = "bkmgtpezy";
  static const Regex size(R"(\s*([\d.]+)\s*(|b|[kmgtpezy](?:i?b)?)\s*)");
  const auto [value, usual_unit, metric] = call.bind({"size", {"default_unit", "B"}, {"handle_metric", false}});
  const std::string text = to_lower(jinja::to_text(value));
  const auto match = size.full_match(text);
  const auto number = match ? jinja::python_float((*match)[1]) : std::nullopt;
  if (!number) return 0;
  const std::string unit = (*match)[2].empty() ? to_lower(string_of(usual_unit)) : std::string((*match)[2]);
  const std::size_t power = prefixes.find(unit[0]);
  if (power == std::string_view::npos) return 0;
  return jinja::truncate_to_int(*number * std::pow(unit.size() == 2 && metric.truthy() ? 1000 : 1024, power));
}

Value has_white_space(Call& call) {
  const std::u32string characters = jinja::to_characters(string_of(call.only()));
  return std::any_of(characters.begin(), characters.end(), jinja::is_space);
}

Value to_snake_case(Call& call) {
  const std::u32string name = jinja::to_characters(string_of(call.only()));
  std::u32string result;
  for (std::size_t i = 0; i < name.size(); ++i) {
    if (i > 0 && jinja::is_upper(name[i]) && (jinja::is_lower(name[i - 1]) || jinja::is_lower(name[i + 1])))
      result += '_';
    result += name[i];
  }
  return to_lower(jinja::from_characters(result));
}

Value to_camel_case(Call& call) {
  const auto [name, upper_first] = call.bind({"snake_input", {"uppercamel", false}});
  Strings words = split(string_of(name), "_");
  std::transform(words.begin() + (upper_first.truthy() ? 0 : 1), words.end(),
                 words.begin() + (upper_first.truthy() ? 0 : 1), jinja::capitalize);
  return join(words, "");
}

/// Each entry is a name, a shell pattern or a regular expression.
bool is_listed(const std::string& name, const Value& entries) {
  for (const std::string& entry : to_strings(entries)) {
    if (name == entry || glob_match(entry, name)) return true;
    try {
      if (Regex(entry).full_match(name)) return true;
    } catch (const Error&) {
      continue;  // a shell pattern such as "*x" is no regular expression
    }
  }
  return false;
}

Value check_lists(Call& call) {
  const auto [value, allowed, denied] = call.bind({"value", {"whitelist", {}}, {"blacklist", {}}});
  const std::string name = jinja::to_text(value);
  return !(denied.truthy() && is_listed(name, denied)) && (!allowed.truthy() || is_listed(name, allowed));
}

Value join_paths(Call& call) {
  call.take_keyword("use_posixpath");
  std::string path = os::normalize_path(string_of(call.shift()));
  for (const Value& part : call.rest()) path = os::join_path(path, lstrip(os::normalize_path(string_of(part)), "/"));
  return os::normalize_path(path);
}

Value format_date(Call& call) {
  constexpr double latest = 253402300799;  // the end of the year 9999
  const auto [date, format] = call.bind({{"date", {}}, {"format", "%Y-%m-%d"}});
  const bool is_now = date.is_none() || date == "now";
  const Value time = is_now ? Value(os::unix_time()) : date.is_string() ? to_number(date) : date;
  if (!jinja::is_numeric(time) || !(std::abs(time.as_float()) <= latest)) {
    throw Error("{}() takes None or seconds since 1970, not {}", call.name, date.repr());
  }
  return os::format_time(time.as_float(), string_of(format));
}

Value date_filter(Call& call) {
  const bool is_now =
      call.args.positional.empty() || call.args.positional[0].is_none() || call.args.positional[0] == "now";
  return is_now ? ask_machine(call, format_date) : format_date(call);
}

/// The filter has the algorithm's name.
Value digest(Call& call) { return hex_digest(call.name, string_of(call.only())); }

Value compute_hmac(Call& call) {
  const auto [text, secret] = call.bind({"string", "shared_secret"});
  return to_hex(hmac("sha256", string_of(secret), string_of(text)));
}

Value verify_hmac(Call& call) {
  const auto [text, secret, challenge] = call.bind({"string", "shared_secret", "challenge_hmac"});
  return base64_encode(hmac("sha256", string_of(secret), string_of(text))) == string_of(challenge);
}

Value from_base64(Call& call) {
  auto data = base64_decode(string_of(call.only()));
  if (!data) throw Error("base64_decode() was given text that is not base64");
  return Value::text_or_bytes(std::move(*data));
}

/// A version 5 UUID in Salt's name space.
Value name_uuid(Call& call) {
  constexpr std::string_view name_space = "\x91\x63\x3E\xBF\x1C\x86\x5E\x33\x93\x5A\x28\x06\x1F\x4B\x48\x0E";
  Digest hash("sha1");
  hash.update(name_space);
  hash.update(string_of(call.only()));
  std::string bytes = hash.finish().substr(0, name_space.size());
  bytes[6] = static_cast<char>((bytes[6] & 0x0F) | 0x50);
  bytes[8] = static_cast<char>((bytes[8] & 0x3F) | 0x80);
  std::string text = to_hex(bytes);
  for (const std::size_t dash : {20, 16, 12, 8}) text.insert(dash, "-");
  return text;
}

/// The rows of a table that the mysql client drew, by the value of one column.
Value parse_table(Call& call) {
  const auto [lines, key] = call.bind({"data", "key"});
  Strings headers;
  Dict rows;
  for (const Value& line : jinja::items_of(lines)) {
    if (!line.truthy() || string_of(line).starts_with('+')) continue;
    const Strings cells = split(line.as_string(), "|");
    if (headers.empty()) {
      headers = cells;
      continue;
    }
    Dict row;
    for (std::size_t i = 1; i + 1 < std::min(headers.size(), cells.size()); ++i)
      row.set(strip(headers[i]), to_number(strip(cells[i])));
    if (!row.contains(string_of(key))) throw Error("the table has no column '{}'", key);
    rows.set(row.get(key.as_string()), row);
  }
  return rows;
}

}  // namespace

Value matches_regex(Call& call) { return !regex_groups<true>(call).is_none(); }

void add_text_filters(jinja::NativeTable& filters) {
  constexpr jinja::Native number = [](Call& call) { return to_number(call.only()); };
  filters.add({
      {"base64_decode", from_base64},
      {"base64_encode", [](Call& call) -> Value { return base64_encode(string_of(call.only())); }},
      {"check_whitelist_blacklist", check_lists},
      {"contains_whitespace", has_white_space},
      {"date_format", date_filter},
      {"hmac", verify_hmac},
      {"hmac_compute", compute_hmac},
      {"human_to_bytes", size_in_bytes},
      {"is_hex", is_hexadecimal},
      {"md5", digest},
      {"mysql_to_dict", parse_table},
      {"path_join", join_paths},
      {"quote", [](Call& call) -> Value { return shell_quote(jinja::to_text(call.only())); }},
      {"regex_escape", [](Call& call) -> Value { return Regex::escape(string_of(call.only())); }},
      {"regex_match", regex_groups<true>},
      {"regex_replace", regex_replace},
      {"regex_search", regex_groups<false>},
      {"sha1", digest},
      {"sha256", digest},
      {"sha512", digest},
      {"skip", [](Call&) -> Value { return ""; }},
      {"str_to_num", number},
      {"strftime", date_filter},
      {"to_bool", to_bool},
      {"to_bytes", to_bytes},
      {"to_camelcase", to_camel_case},
      {"to_num", number},
      {"to_snake_case", to_snake_case},
      {"uuid", name_uuid},
  });
}

}  // namespace brine::render
