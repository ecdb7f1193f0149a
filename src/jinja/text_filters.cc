#include <algorithm>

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

/// A string as it is, so that markup stays markup, and anything else as its text.
Value as_text(const Value& value) { return value.is_string() ? value : Value(to_text(value)); }

/// Calls a method of str on the text of the value.
Value call_method(Call& call, std::string_view method) {
  if (call.args.positional.empty()) call.shift();
  call.args.positional[0] = as_text(call.args.positional[0]);
  return string_methods().find(method)(call);
}

Value fallback(Call& call) {
  const auto [value, other, when_false] = call.bind({"value", {"default_value", ""}, {"boolean", false}});
  return is_undefined(value) || (when_false.truthy() && !value.truthy()) ? other : value;
}

Value centered(Call& call) {
  const auto [value, width] = call.bind({"value", {"width", 80}});
  return text_like(as_text(value), center(to_text(value), int_of(width)));
}

Value title(Call& call) {
  const std::string text = to_text(call.only());
  std::string result;
  std::size_t word = 0;
  const auto end_word = [&](std::size_t end) {
    const std::string_view whole = std::string_view(text).substr(word, end - word);
    const std::size_t second = offset_of_character(whole, 1);
    result += to_upper(whole.substr(0, second)) + to_lower(whole.substr(second));
  };
  for (std::size_t start = 0, end = 0; start < text.size(); start = end) {
    const char32_t c = next_character(text, end);
    if (!is_space(c) && !contains("-({[<", text.substr(start, end - start))) continue;
    end_word(start);
    result.append(text, start, end - start);
    word = end;
  }
  end_word(text.size());
  return result;
}

Value replaced(Call& call) {
  const auto [value, from, to, count] = call.bind({"s", "old", "new", {"count", {}}});
  const std::int64_t most = count.is_none() ? -1 : int_of(count);
  if (call.runtime.autoescape() && (value.is_markup() || from.is_markup() || to.is_markup())) {
    return Value::markup(replace(to_escaped(value), to_text(from), to_escaped(to), most));
  }
  return replace(to_text(value), to_text(from), to_text(to), most);
}

Value format(Call& call) {
  const Value pattern = as_text(call.shift());
  if (call.args.keywords.empty()) return percent_format(pattern, Value::tuple(call.args.positional));
  if (!call.args.positional.empty()) throw Error("format() takes positional or keyword arguments, not both");
  return percent_format(pattern, call.args.keywords);
}

Value indent(Call& call) {
  const auto [value, width, first, blank] = call.bind({"s", {"width", 4}, {"first", false}, {"blank", false}});
  const std::string margin = width.is_string() ? width.as_string() : repeat(" ", int_of(width));
  std::string text = first.truthy() ? margin : "";
  const Strings lines = python_lines(string_of(value) + "\n");
  for (const std::string& line : lines) {
    if (&line != &lines.front()) text += blank.truthy() || !line.empty() ? "\n" + margin : "\n";
    text += line;
    check_text_size(text.size());
  }
  return text_like(value, std::move(text));
}

Value truncate(Call& call) {
  constexpr std::int64_t usual_leeway = 5;
  const auto [value, size, cut_words, end, leeway] =
      call.bind({"s", {"length", 255}, {"killwords", false}, {"end", "..."}, {"leeway", {}}});
  const std::int64_t spare = leeway.is_none() ? usual_leeway : int_of(leeway);
  const auto end_size = static_cast<std::int64_t>(count_characters(string_of(end)));
  if (int_of(size) < end_size || spare < 0)
    throw Error("truncate() needs a length of at least {}, and no negative leeway", end_size);
  if (static_cast<std::int64_t>(length(value)) - spare <= size.as_int()) return value;
  std::string kept = string_of(value).substr(0, offset_of_character(value.as_string(), size.as_int() - end_size));
  if (!cut_words.truthy()) kept = kept.substr(0, kept.rfind(' '));
  return calculate(Operator::add, text_like(value, kept), end);
}

Value count_words(Call& call) {
  std::size_t words = 0;
  bool in_word = false;
  for (const char32_t c : to_characters(to_text(call.only()))) {
    const bool was_in_word = std::exchange(in_word, is_word_character(c));
    if (in_word && !was_in_word) ++words;
  }
  return words;
}

/// Fills lines as Python's textwrap does.
struct Wrapper {
  std::size_t width;
  bool breaks_words;
  bool breaks_at_hyphens;

  /// Whether a line may end before `text[at]`, inside a run of characters that are not spaces.
  static bool is_hyphen_break(std::u32string_view text, std::size_t at) {
    const auto letter = [&](std::size_t i) {
      return i < text.size() && is_word_character(text[i]) && !is_decimal(text[i]);
    };
    const auto hyphen = [&](std::size_t i) { return i < text.size() && text[i] == '-'; };
    if (hyphen(at - 1) && letter(at - 2) && (letter(at - 3) || (hyphen(at - 3) && letter(at - 4)))) {
      return letter(at) && (letter(at + 1) || (hyphen(at + 1) && letter(at + 2)));
    }
    // A dash of two or more hyphens between words stands alone.
    if (hyphen(at - 1) == hyphen(at)) return false;
    const std::size_t before = text.find_last_not_of('-', at - 1);
    const std::size_t after = text.find_first_not_of('-', at);
    return before < text.size() && after < text.size() && after - before > 2 && is_word_character(text[after]) &&
           (is_word_character(text[before]) || std::u32string_view(U"!\"'&.,?").find(text[before]) != text.npos);
  }

  std::vector<std::u32string_view> chunks(std::u32string_view text) const {
    const auto is_blank = [](char32_t c) { return c == ' ' || c == '\t'; };
    std::vector<std::u32string_view> pieces;
    for (std::size_t start = 0, at = 1; at <= text.size(); ++at) {
      if (at < text.size() && is_blank(text[at]) == is_blank(text[at - 1]) &&
          !(breaks_at_hyphens && is_hyphen_break(text, at))) {
        continue;
      }
      pieces.push_back(text.substr(start, at - start));
      start = at;
    }
    return pieces;
  }

  /// How much of a word that is longer than any line goes on a line with `room` left.
  std::size_t share_of_long_word(std::u32string_view word, std::size_t room) const {
    if (!breaks_words) return room == width ? word.size() : 0;
    const std::size_t hyphen = word.substr(0, room).rfind('-');
    return breaks_at_hyphens && hyphen != word.npos && word.find_first_not_of('-') < hyphen ? hyphen + 1 : room;
  }

  Strings wrap(std::string_view paragraph) const {
    const std::u32string text = to_characters(paragraph);
    std::vector<std::u32string_view> pieces = chunks(text);
    const auto is_blank = [](std::u32string_view piece) { return std::all_of(piece.begin(), piece.end(), is_space); };
    Strings lines;
    for (auto next = pieces.begin(); next != pieces.end();) {
      if (!lines.empty() && is_blank(*next)) ++next;
      std::u32string line;
      std::u32string_view last;
      while (next != pieces.end() && line.size() + next->size() <= width) line += last = *next++;
      if (next != pieces.end() && next->size() > width && (breaks_words || line.empty())) {
        line += last = next->substr(0, share_of_long_word(*next, width - line.size()));
        next->remove_prefix(last.size());
        if (next->empty()) ++next;
      }
      if (is_blank(last)) line.resize(line.size() - last.size());
      if (!line.empty()) lines.push_back(from_characters(line));
      check_list_size(lines.size());
    }
    return lines;
  }
};

Value wrap_words(Call& call) {
  const auto [value, width, breaks_words, separator, breaks_at_hyphens] =
      call.bind({"s", {"width", 79}, {"break_long_words", true}, {"wrapstring", {}}, {"break_on_hyphens", true}});
  if (int_of(width) < 1) throw Error("wordwrap() needs a width of at least 1");
  const Wrapper wrapper{static_cast<std::size_t>(width.as_int()), breaks_words.truthy(), breaks_at_hyphens.truthy()};
  Strings lines;
  for (const std::string& paragraph : python_lines(string_of(value))) {
    const Strings wrapped = wrapper.wrap(paragraph);
    lines.insert(lines.end(), wrapped.begin(), wrapped.end());
    if (wrapped.empty()) lines.emplace_back();
  }
  const std::string newline = separator.is_none() ? "\n" : string_of(separator);
  check_text_size(saturating_product(lines.size(), newline.size()));
  return join(lines, newline);
}

Value own_attribute(Call& call) {
  const auto [owner, name] = call.bind({"obj", "name"});
  const std::optional<Value> attribute = find_own_attribute(owner, to_text(name));
  return attribute ? *attribute : call.runtime.missing(owner, name);
}

}  // namespace

void add_text_filters(NativeTable& filters) {
  constexpr Native same_method = [](Call& call) { return call_method(call, call.name); };
  filters.add({
      {"attr", own_attribute},
      {"capitalize", same_method},
      {"center", centered},
      {"d", fallback},
      {"default", fallback},
      {"format", format},
      {"indent", indent},
      {"lower", same_method},
      {"pprint", [](Call& call) -> Value { return pretty_print(call.only()); }},
      {"replace", replaced},
      {"string", [](Call& call) { return as_text(call.only()); }},
      {"title", title},
      {"trim", [](Call& call) { return call_method(call, "strip"); }},
      {"truncate", truncate},
      {"upper", same_method},
      {"wordcount", count_words},
      {"wordwrap", wrap_words},
  });
}

}  // namespace brine::jinja
