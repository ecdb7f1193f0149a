#include <unictype.h>

#include <algorithm>

#include "base/digest.h"
#include "base/text.h"
#include "jinja/builtins.h"
#include "jinja/characters.h"
#include "jinja/format.h"
#include "jinja/limits.h"
#include "jinja/objects.h"
#include "jinja/operators.h"
#include "jinja/print.h"

namespace brine::jinja {
namespace {

constexpr std::size_t none = std::string_view::npos;

/// Markup escapes any plain text that is put into it.
std::string insertion(const Value& self, const Value& text) {
  string_of(text);
  return self.is_markup() ? to_escaped(text) : text.as_string();
}

Value list_like(const Value& self, const std::vector<std::string_view>& pieces) {
  List items;
  for (const std::string_view piece : pieces) items.push_back(text_like(self, std::string(piece)));
  return items;
}

template <std::string (*Change)(std::string_view)>
Value changed(Call& call) {
  const Value self = call.only();
  return text_like(self, Change(self.as_string()));
}

std::string title_case(std::string_view text) {
  const std::u32string characters = to_characters(text);
  const auto is_cased = [](char32_t c) { return is_upper(c) || is_lower(c); };
  std::string result;
  for (auto start = characters.begin(); start != characters.end();) {
    const auto end = is_cased(*start) ? std::find_if_not(start, characters.end(), is_cased) : start + 1;
    result += capitalize(from_characters({start, end}));
    start = end;
  }
  return result;
}

std::string swap_case(std::string_view text) {
  std::string result;
  for (const char32_t c : to_characters(text)) {
    const std::string one = from_characters({&c, 1});
    result += is_upper(c) ? to_lower(one) : to_upper(one);
  }
  return result;
}

std::string fold_case(std::string_view text) { return to_lower(to_upper(text)); }

template <bool Start, bool End>
Value strip_ends(Call& call) {
  const auto [self, characters] = call.bind({"self", {"chars", {}}});
  std::string_view text = self.as_string();
  if (characters.is_none()) {
    if (Start) text = trim_start(text);
    return text_like(self, std::string(End ? trim_end(text) : text));
  }
  if (self.is_bytes() || is_ascii(string_of(characters))) {
    if (Start) text = lstrip(text, string_of(characters));
    return text_like(self, std::string(End ? rstrip(text, string_of(characters)) : text));
  }
  std::u32string row = to_characters(text);
  const std::u32string unwanted = to_characters(characters.as_string());
  if (Start) row.erase(0, row.find_first_not_of(unwanted));
  if (End) row.erase(row.find_last_not_of(unwanted) + 1);
  return text_like(self, from_characters(row));
}

struct Gap {
  std::size_t start;
  std::size_t end;
};

/// The runs of white space in `text`, from the left.
std::vector<Gap> space_gaps(std::string_view text) {
  std::vector<Gap> gaps;
  for (std::size_t start = 0, end = 0; start < text.size(); start = end) {
    if (!is_space(next_character(text, end))) continue;
    if (gaps.empty() || gaps.back().end != start) gaps.push_back({start, end});
    gaps.back().end = end;
    check_list_size(gaps.size());
  }
  return gaps;
}

/// Where `separator` stands in `text`, from the left; which of overlapping places count depends on the direction.
std::vector<Gap> separator_gaps(std::string_view text, std::string_view separator, bool from_right) {
  if (separator.empty()) throw Error("the separator is empty");
  std::vector<Gap> gaps;
  for (std::size_t at = from_right ? text.rfind(separator) : text.find(separator); at != none;) {
    gaps.push_back({at, at + separator.size()});
    check_list_size(gaps.size());
    at = from_right ? text.substr(0, at).rfind(separator) : text.find(separator, gaps.back().end);
  }
  if (from_right) std::reverse(gaps.begin(), gaps.end());
  return gaps;
}

template <bool FromRight>
Value split_text(Call& call) {
  const auto [self, separator, most] = call.bind({"self", {"sep", {}}, {"maxsplit", -1}});
  const bool by_space = separator.is_none();
  std::string_view text = self.as_string();
  if (by_space) text = FromRight ? trim_end(text) : trim_start(text);
  std::vector<Gap> gaps = by_space ? space_gaps(text) : separator_gaps(text, string_of(separator), FromRight);
  if (const auto limit = static_cast<std::size_t>(int_of(most)); gaps.size() > limit) {
    gaps.erase(FromRight ? gaps.begin() : gaps.begin() + limit, FromRight ? gaps.end() - limit : gaps.end());
  }
  std::vector<std::string_view> pieces;
  std::size_t start = 0;
  for (const Gap& gap : gaps) pieces.push_back(text.substr(0, gap.start).substr(std::exchange(start, gap.end)));
  pieces.push_back(text.substr(start));
  if (by_space) std::erase(pieces, "");
  return list_like(self, pieces);
}

Value split_into_lines(Call& call) {
  const auto [self, keep_ends] = call.bind({"self", {"keepends", false}});
  const Strings lines = python_lines(self.as_string(), keep_ends.truthy());
  return list_like(self, {lines.begin(), lines.end()});
}

template <bool FromRight>
Value partition(Call& call) {
  const auto [self, separator] = call.bind({"self", "sep"});
  const std::string_view text = self.as_string();
  const std::string_view middle = string_of(separator);
  if (middle.empty()) throw Error("the separator is empty");
  const std::size_t at = FromRight ? text.rfind(middle) : text.find(middle);
  const Value parts = at != none  ? list_like(self, {text.substr(0, at), middle, text.substr(at + middle.size())})
                      : FromRight ? list_like(self, {"", "", text})
                                  : list_like(self, {text, "", ""});
  return Value::tuple(parts.as_list());
}

Value join_items(Call& call) {
  const auto [self, items] = call.bind({"self", "iterable"});
  std::string text;
  std::string_view separator;
  for (const Value& item : items_of(items)) {
    if (is_unknown(item)) return item;
    text.append(std::exchange(separator, self.as_string()))
        .append(self.is_markup() ? to_escaped(item) : string_of(item));
    check_text_size(text.size());
  }
  return text_like(self, std::move(text));
}

Value replace_text(Call& call) {
  const auto [self, from, to, count] = call.bind({"self", "old", "new", {"count", -1}});
  return text_like(self, replace(self.as_string(), string_of(from), insertion(self, to), int_of(count)));
}

/// The part of a string that the `start` and `end` arguments of a search choose.
struct Window {
  Value sought;
  Value part;
  std::int64_t start = 0;
  bool exists = true;  // false when it starts past its end, where not even "" is found

  explicit Window(Call& call) {
    const auto [self, what, from, to] = call.bind({"self", "sub", {"start", {}}, {"end", {}}});
    sought = what;
    part = self;
    if (from.is_none() && to.is_none()) return;
    part = *slice(self, from, to, {});
    start = from.is_none() ? 0 : from.as_int();
    if (start < 0) start = std::max<std::int64_t>(start + static_cast<std::int64_t>(length(self)), 0);
    exists = start <= static_cast<std::int64_t>(length(*slice(self, {}, to, {})));
  }
};

template <bool AtEnd>
Value has_affix(Call& call) {
  const Window window(call);
  const std::string_view text = window.part.as_string();
  for (const Value& affix : window.sought.is_tuple() ? window.sought.as_list() : List{window.sought}) {
    if (AtEnd ? text.ends_with(string_of(affix)) : text.starts_with(string_of(affix))) return window.exists;
  }
  return false;
}

template <bool FromRight, bool MustFind>
Value find_text(Call& call) {
  const Window window(call);
  const std::string_view text = window.part.as_string();
  const std::size_t at = FromRight ? text.rfind(string_of(window.sought)) : text.find(string_of(window.sought));
  if (at != none && window.exists) {
    return window.start + static_cast<std::int64_t>(window.part.is_bytes() ? at : count_characters(text.substr(0, at)));
  }
  if (MustFind) throw Error("substring not found: {}", window.sought.repr());
  return -1;
}

Value count_text(Call& call) {
  const Window window(call);
  if (string_of(window.sought).empty()) return window.exists ? length(window.part) + 1 : 0;
  return separator_gaps(window.part.as_string(), window.sought.as_string(), false).size();
}

template <bool AtEnd>
Value remove_affix(Call& call) {
  const auto [self, affix] = call.bind({"self", "affix"});
  const std::string& text = self.as_string();
  if (!(AtEnd ? text.ends_with(string_of(affix)) : text.starts_with(string_of(affix)))) return self;
  return text_like(self, text.substr(AtEnd ? 0 : affix.as_string().size(), text.size() - affix.as_string().size()));
}

std::int64_t margin(const Value& text, const Value& width) {
  return std::max<std::int64_t>(int_of(width), 0) - static_cast<std::int64_t>(length(text));
}

template <char Align>
Value justify(Call& call) {
  const auto [self, width, fill] = call.bind({"self", "width", {"fillchar", " "}});
  if (count_characters(string_of(fill)) != 1) throw Error("the fill must be exactly one character");
  if (Align == '^') return text_like(self, center(self.as_string(), int_of(width), fill.as_string()));
  const std::string padding = repeat(fill.as_string(), margin(self, width));
  return text_like(self, Align == '<' ? self.as_string() + padding : padding + self.as_string());
}

Value fill_with_zeros(Call& call) {
  const auto [self, width] = call.bind({"self", "width"});
  std::string text = self.as_string();
  text.insert(text.starts_with('-') || text.starts_with('+') ? 1 : 0, repeat("0", margin(self, width)));
  return text_like(self, std::move(text));
}

Value expand_tabs(Call& call) {
  const auto [self, size] = call.bind({"self", {"tabsize", 8}});
  std::string text;
  std::int64_t column = 0;
  for (const char32_t c : to_characters(self.as_string())) {
    const std::int64_t advance = c != '\t' ? 1 : int_of(size) > 0 ? size.as_int() - column % size.as_int() : 0;
    text += c == '\t' ? repeat(" ", advance) : from_characters({&c, 1});
    check_text_size(text.size());
    column = c == '\n' || c == '\r' ? 0 : column + advance;
  }
  return text_like(self, std::move(text));
}

template <bool (*Holds)(char32_t), bool WhenEmpty = false>
Value all_characters(Call& call) {
  const std::u32string characters = to_characters(call.only().as_string());
  return characters.empty() ? WhenEmpty : std::all_of(characters.begin(), characters.end(), Holds);
}

bool is_alphanumeric(char32_t c) { return c != '_' && is_word_character(c); }
bool is_digit(char32_t c) { return uc_digit_value(c) >= 0; }
bool is_numeral(char32_t c) { return uc_numeric_value(c).denominator != 0; }
bool is_ascii_character(char32_t c) { return c < 0x80; }
bool is_printable(char32_t c) {
  return c == ' ' || !uc_is_general_category_withtable(c, UC_CATEGORY_MASK_C | UC_CATEGORY_MASK_Z);
}

template <bool Upper>
Value has_only_case(Call& call) {
  const std::u32string characters = to_characters(call.only().as_string());
  return std::any_of(characters.begin(), characters.end(), Upper ? is_upper : is_lower) &&
         std::none_of(characters.begin(), characters.end(), Upper ? is_lower : is_upper);
}

Value is_title(Call& call) {
  const std::string text = call.only().as_string();
  return text == title_case(text) && text != to_lower(text);
}

Value is_identifier(Call& call) {
  const std::u32string characters = to_characters(call.only().as_string());
  return !characters.empty() && !is_numeral(characters[0]) &&
         std::all_of(characters.begin(), characters.end(), is_word_character);
}

/// The first character that an encoding lacks; 0 for UTF-8, which has them all.
char32_t encoding_bound(const Value& encoding) {
  const std::string name = replace_all(replace_all(to_lower(string_of(encoding)), "-", ""), "_", "");
  if (name == "utf8") return 0;
  if (name == "ascii" || name == "usascii") return 0x80;
  if (name == "latin1" || name == "iso88591") return 0x100;
  throw Error("the encoding '{}' is not supported; UTF-8, ASCII and Latin-1 are", encoding);
}

Value encode(Call& call) {
  const auto [self, encoding, errors] = call.bind({"self", {"encoding", "utf-8"}, {"errors", "strict"}});
  const char32_t bound = encoding_bound(encoding);
  if (bound == 0) return Value::bytes(self.as_string());
  std::string bytes;
  for (const char32_t c : to_characters(self.as_string())) {
    if (c >= bound && errors != "ignore" && errors != "replace")
      throw Error("{} cannot encode {}", encoding, self.repr());
    if (c < bound || errors == "replace") bytes += c < bound ? static_cast<char>(c) : '?';
  }
  return Value::bytes(std::move(bytes));
}

Value decode(Call& call) {
  const auto [self, encoding, errors] = call.bind({"self", {"encoding", "utf-8"}, {"errors", "strict"}});
  const char32_t bound = encoding_bound(encoding);
  const std::string& bytes = self.as_string();
  if (bound == 0 ? is_utf8(bytes) : is_ascii(bytes)) return bytes;
  std::string text = bound == 0 ? to_valid_utf8(bytes) : "";
  for (const unsigned char byte : bound == 0 ? "" : bytes) append_character(text, byte < bound ? byte : U'\uFFFD');
  if (bound > 0xFF || errors == "replace") return text;
  if (errors != "ignore") throw Error("these bytes are not valid {}", encoding);
  return replace_all(text, "\uFFFD", "");
}

Value make_translation(Call& call) {
  const auto [self, from, to, dropped] = call.bind({"self", "x", {"y", {}}, {"z", ""}});
  Dict table;
  if (to.is_none()) {
    for (const auto& [key, value] : dict_of(from)) {
      if (key.is_string() && length(key) != 1) throw Error("a key of maketrans() must be one character");
      table.set(key.is_string() ? Value(to_characters(key.as_string())[0]) : key, value);
    }
    return table;
  }
  const std::u32string keys = to_characters(string_of(from));
  const std::u32string values = to_characters(string_of(to));
  if (keys.size() != values.size()) throw Error("the first two arguments of maketrans() must be equally long");
  for (std::size_t i = 0; i < keys.size(); ++i) table.set(keys[i], values[i]);
  for (const char32_t c : to_characters(string_of(dropped))) table.set(c, {});
  return table;
}

Value translate(Call& call) {
  const auto [self, table] = call.bind({"self", "table"});
  std::string text;
  for (const char32_t c : to_characters(self.as_string())) {
    const Value to = find_item(table, c).value_or(c);
    if (!to.is_none()) text += to.is_int() ? percent_format("%c", to).as_string() : string_of(to);
    check_text_size(text.size());
  }
  return text_like(self, std::move(text));
}

Value format(Call& call) {
  const Value self = call.shift();
  return brace_format(self, call.args);
}

Value format_map(Call& call) {
  const auto [self, mapping] = call.bind({"self", "mapping"});
  return brace_format(self, {.keywords = dict_of(mapping)});
}

}  // namespace

const NativeTable& string_methods() {
  static const NativeTable methods{
      {"capitalize", changed<capitalize>},
      {"casefold", changed<fold_case>},
      {"center", justify<'^'>},
      {"count", count_text},
      {"decode", decode},
      {"encode", encode},
      {"endswith", has_affix<true>},
      {"expandtabs", expand_tabs},
      {"find", find_text<false, false>},
      {"format", format},
      {"format_map", format_map},
      {"hex", [](Call& call) -> Value { return to_hex(call.only().as_string()); }},
      {"index", find_text<false, true>},
      {"isalnum", all_characters<is_alphanumeric>},
      {"isalpha", all_characters<is_letter>},
      {"isascii", all_characters<is_ascii_character, true>},
      {"isdecimal", all_characters<is_decimal>},
      {"isdigit", all_characters<is_digit>},
      {"isidentifier", is_identifier},
      {"islower", has_only_case<false>},
      {"isnumeric", all_characters<is_numeral>},
      {"isprintable", all_characters<is_printable, true>},
      {"isspace", all_characters<is_space>},
      {"istitle", is_title},
      {"isupper", has_only_case<true>},
      {"join", join_items},
      {"ljust", justify<'<'>},
      {"lower", changed<to_lower>},
      {"lstrip", strip_ends<true, false>},
      {"maketrans", make_translation},
      {"partition", partition<false>},
      {"removeprefix", remove_affix<false>},
      {"removesuffix", remove_affix<true>},
      {"replace", replace_text},
      {"rfind", find_text<true, false>},
      {"rindex", find_text<true, true>},
      {"rjust", justify<'>'>},
      {"rpartition", partition<true>},
      {"rsplit", split_text<true>},
      {"rstrip", strip_ends<false, true>},
      {"split", split_text<false>},
      {"splitlines", split_into_lines},
      {"startswith", has_affix<false>},
      {"strip", strip_ends<true, true>},
      {"swapcase", changed<swap_case>},
      {"title", changed<title_case>},
      {"translate", translate},
      {"upper", changed<to_upper>},
      {"zfill", fill_with_zeros},
  };
  return methods;
}

}  // namespace brine::jinja
