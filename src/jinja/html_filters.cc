#include <algorithm>
#include <cctype>

#include "base/regex.h"
#include "base/text.h"
#include "formats/json.h"
#include "jinja/builtins.h"
#include "jinja/characters.h"
#include "jinja/limits.h"
#include "jinja/objects.h"
#include "jinja/operators.h"
#include "jinja/print.h"

namespace brine::jinja {
namespace {

Value markup_if_escaping(Call& call, std::string text) {
  return call.runtime.autoescape() ? Value::markup(std::move(text)) : Value(std::move(text));
}

/// The character of "&name;" or "&#number;": any number, and the names that are in common use.
std::optional<char32_t> entity_character(std::string_view name) {
  static constexpr std::pair<std::string_view, char32_t> named[] = {
      {"amp", U'&'},       {"lt", U'<'},    {"gt", U'>'},     {"quot", U'"'},  {"apos", U'\''},
      {"nbsp", U'\u00a0'}, {"copy", U'©'},  {"reg", U'®'},    {"trade", U'™'}, {"euro", U'€'},
      {"mdash", U'—'},     {"ndash", U'–'}, {"hellip", U'…'}, {"laquo", U'«'}, {"raquo", U'»'},
      {"lsquo", U'‘'},     {"rsquo", U'’'}, {"ldquo", U'“'},  {"rdquo", U'”'}};
  for (const auto& [known, character] : named) {
    if (known == name) return character;
  }
  if (!name.starts_with('#')) return std::nullopt;
  const bool is_hex = name.starts_with("#x") || name.starts_with("#X");
  const auto code = parse_int(name.substr(is_hex ? 2 : 1), is_hex ? 16 : 10);
  return code && *code > 0 && *code <= 0x10FFFF ? std::optional<char32_t>(*code) : std::nullopt;
}

Value strip_tags(Call& call) {
  static const Regex comment("<!--.*?-->", {.dot_all = true});
  static const Regex tag("<[^>]*>");
  static const Regex entity(R"(&(#?\w+);)");
  const std::string text = join(split_words(tag.replace(comment.replace(to_text(call.only()), ""), "")), " ");
  std::string result;
  std::size_t done = 0;
  for (const RegexMatch& match : entity.find_all(text)) {
    const auto character = entity_character(match[1]);
    if (!character) continue;
    result.append(text, done, match.start - done);
    append_character(result, *character);
    done = match.end;
  }
  return result.append(text, done);
}

std::string url_quote(const Value& value, bool in_query) {
  std::string quoted;
  for (const unsigned char c : value.is_bytes() ? value.as_string() : to_text(value)) {
    const bool is_safe =
        (c < 0x80 && std::isalnum(c)) || c == '_' || c == '.' || c == '-' || c == '~' || (c == '/' && !in_query);
    quoted += is_safe ? std::string(1, static_cast<char>(c)) : c == ' ' && in_query ? "+" : fmt::format("%{:02X}", c);
  }
  check_text_size(quoted.size());
  return quoted;
}

Value url_encode(Call& call) {
  const Value value = call.only();
  if (value.is_string() || !is_iterable(value)) return url_quote(value, false);
  std::string query;
  for (const Value& item : items_of(value)) {
    const List pair = value.is_dict() ? List{item, *find_item(value, item)} : items_of(item);
    if (pair.size() != 2) throw Error("urlencode() needs pairs, not {}", to_repr(item));
    query += fmt::format("{}{}={}", query.empty() ? "" : "&", url_quote(pair[0], true), url_quote(pair[1], true));
    check_text_size(query.size());
  }
  return query;
}

Value xml_attributes(Call& call) {
  const auto [attributes, leading_space] = call.bind({"d", {"autospace", true}});
  std::string text;
  for (const auto& [key, value] : dict_of(attributes)) {
    if (value.is_none() || is_undefined(value)) continue;
    if (string_of(key).find_first_of(" \t\n\r\f\v/>=") != std::string::npos)
      throw Error("{} is not an attribute name", key.repr());
    if (!text.empty() || leading_space.truthy()) text += ' ';
    text += fmt::format("{}=\"{}\"", to_escaped(key), to_escaped(value));
  }
  return markup_if_escaping(call, std::move(text));
}

/// Turns the addresses in escaped text into links.
struct Linker {
  std::string attributes;
  std::optional<std::size_t> longest_label;
  Strings extra_schemes;

  std::string label(const std::string& address) const {
    if (!longest_label || count_characters(address) <= *longest_label) return address;
    return address.substr(0, offset_of_character(address, *longest_label)) + "...";
  }

  std::string link(const std::string& word) const {
    static const Regex web(
        R"(((https?://|www\.)([\w%-]+\.)*([a-z]{2,63}|xn--[\w%]{2,59})|([\w%-]{2,63}\.)+(com|net|int|edu|gov|org|info|mil))"
        R"(|https?://(\d{1,3}(\.\d{1,3}){3}|\[[\da-f:]+\]))(:\d{1,5})?([/?#]\S*)?)",
        {.ignore_case = true});
    static const Regex mail(R"((?:mailto:|(?!www\.|@|.*:))(\S+@\w[\w.-]*\.\w+))");
    if (web.full_match(word)) {
      const bool has_scheme = word.starts_with("http://") || word.starts_with("https://");
      return fmt::format("<a href=\"{}{}\"{}>{}</a>", has_scheme ? "" : "https://", word, attributes, label(word));
    }
    if (const auto match = mail.full_match(word)) return fmt::format("<a href=\"mailto:{0}\">{0}</a>", (*match)[1]);
    for (const std::string& scheme : extra_schemes) {
      if (word != scheme && word.starts_with(scheme))
        return fmt::format("<a href=\"{0}\"{1}>{0}</a>", word, attributes);
    }
    return word;
  }

  std::string link_all(const std::string& text) const {
    static const Regex word(R"(((?:[(<]|&lt;)*+)(\S+?)((?:[)>.,]|&gt;)*)(?!\S))");
    std::string result;
    std::size_t done = 0;
    for (const RegexMatch& match : word.find_all(text)) {
      std::string address(match[2]);
      std::string_view tail = match[3];
      // A bracket that the address itself opened is part of it.
      while (contains(tail, ")") &&
             std::count(address.begin(), address.end(), '(') > std::count(address.begin(), address.end(), ')')) {
        address += tail.substr(0, tail.find(')') + 1);
        tail.remove_prefix(tail.find(')') + 1);
      }
      result.append(text, done, match.start - done).append(match[1]).append(link(address)).append(tail);
      check_text_size(result.size());
      done = match.end;
    }
    return result.append(text, done);
  }
};

Value urlize(Call& call) {
  const auto [value, longest, nofollow, target, rel, schemes] = call.bind(
      {"value", {"trim_url_limit", {}}, {"nofollow", false}, {"target", {}}, {"rel", {}}, {"extra_schemes", {}}});
  Strings relations = rel.truthy() ? split_words(string_of(rel)) : Strings();
  if (!contains(relations, "noopener")) relations.emplace_back("noopener");
  if (nofollow.truthy() && !contains(relations, "nofollow")) relations.emplace_back("nofollow");
  Linker linker{fmt::format(" rel=\"{}\"", to_escaped(join(sorted(relations), " ")))};
  if (target.truthy()) linker.attributes += fmt::format(" target=\"{}\"", to_escaped(target));
  if (!longest.is_none()) linker.longest_label = int_of(longest);
  for (const Value& scheme : schemes.is_none() ? List() : items_of(schemes))
    linker.extra_schemes.push_back(string_of(scheme));
  return markup_if_escaping(call, linker.link_all(to_escaped(value)));
}

Value to_json(Call& call) {
  const auto [value, indent] = call.bind({"value", {"indent", {}}});
  return Value::markup(html_safe_json(value, {.indent = json_indent(indent), .sort_keys = true, .ensure_ascii = true}));
}

}  // namespace

std::optional<int> json_indent(const Value& indent) {
  constexpr std::int64_t widest = 1000;
  if (indent.is_none()) return std::nullopt;
  return std::clamp<std::int64_t>(indent.is_string() ? static_cast<std::int64_t>(length(indent)) : int_of(indent), 0,
                                  widest);
}

std::string html_safe_json(const Value& value, const formats::JsonStyle& style) {
  check_data_size(value);
  std::string text = formats::write_json(value, style);
  for (const char c : {'<', '>', '&', '\''}) {
    if (text.find(c) != std::string::npos) text = replace(text, {&c, 1}, fmt::format("\\u{:04x}", static_cast<int>(c)));
  }
  return text;
}

void add_html_filters(NativeTable& filters) {
  constexpr Native escape = [](Call& call) { return Value::markup(to_escaped(call.only())); };
  filters.add({
      {"e", escape},
      {"escape", escape},
      {"forceescape", [](Call& call) { return Value::markup(to_escaped(to_text(call.only()))); }},
      {"safe", [](Call& call) { return Value::markup(to_text(call.only())); }},
      {"striptags", strip_tags},
      {"tojson", to_json},
      {"urlencode", url_encode},
      {"urlize", urlize},
      {"xmlattr", xml_attributes},
  });
}

}  // namespace brine::jinja
