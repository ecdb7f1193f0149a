#include "jinja/format.h"

#include "base/text.h"
#include "jinja/big_integer.h"
#include "jinja/characters.h"
#include "jinja/format_spec.h"
#include "jinja/limits.h"
#include "jinja/objects.h"
#include "jinja/operators.h"
#include "jinja/print.h"

namespace brine::jinja {
namespace {

constexpr std::size_t none = std::string_view::npos;

bool is_one_of(char c, std::string_view characters) { return characters.find(c) != none; }

/// Python's str(), repr() or ascii(), by the letter that asks for it.
std::string converted(char conversion, const Value& value) {
  if (conversion == 's') return to_text(value);
  if (conversion == 'r') return to_repr(value);
  if (conversion != 'a') throw Error("unknown conversion '!{}'", conversion);
  std::string text;
  for (const std::uint32_t code : to_characters(to_repr(value))) {
    text += code < 0x80      ? std::string(1, static_cast<char>(code))
            : code < 0x100   ? fmt::format("\\x{:02x}", code)
            : code < 0x10000 ? fmt::format("\\u{:04x}", code)
                             : fmt::format("\\U{:08x}", code);
  }
  return text;
}

class PercentFormatter {
 public:
  PercentFormatter(const Value& pattern, const Value& operand)
      : rest_(pattern.as_string()),
        escapes_(pattern.is_markup()),
        operand_(operand),
        values_(operand.is_tuple() ? operand.as_list() : List{operand}) {}

  std::string run() {
    std::string text;
    for (std::size_t percent = 0; (percent = rest_.find('%')) != none;) {
      text += rest_.substr(0, percent);
      rest_.remove_prefix(percent + 1);
      text += accept('%') ? "%" : field();
      check_text_size(text.size());
    }
    const bool may_go_unused = operand_.is_dict() || operand_.is_list() || is_undefined(operand_);
    if (used_ < values_.size() && !may_go_unused) throw Error("not all arguments converted during string formatting");
    return text.append(rest_);
  }

 private:
  bool accept(char c) {
    if (!rest_.starts_with(c)) return false;
    rest_.remove_prefix(1);
    return true;
  }

  const Value& next_value() {
    if (used_ == values_.size()) throw Error("not enough arguments for format string");
    return values_[used_++];
  }

  const Value* keyed_value() {
    if (!accept('(')) return nullptr;
    const std::size_t end = rest_.find(')');
    if (end == none) throw Error("incomplete format key");
    const std::string_view key = rest_.substr(0, end);
    rest_.remove_prefix(end + 1);
    used_ = values_.size();
    const Value* value = dict_of(operand_).find(key);
    if (!value) throw Error("the format needs the key '{}'", key).suggest(key, operand_.as_dict().key_names());
    return value;
  }

  std::int64_t number() {
    if (!accept('*')) return take_number(rest_).value_or(0);
    const std::int64_t given = int_of(next_value());
    check_text_size(given < 0 ? 0 - static_cast<std::uint64_t>(given) : given);
    return given;
  }

  std::string field() {
    const Value* keyed = keyed_value();
    const std::string_view flags = rest_.substr(0, rest_.find_first_not_of("-+ #0"));
    rest_.remove_prefix(flags.size());
    FormatSpec spec{.alternate = contains(flags, "#"), .width = number()};
    spec.align = contains(flags, "-") || spec.width < 0 ? '<' : '>';
    spec.width = std::abs(spec.width);
    spec.sign = contains(flags, "+") ? '+' : contains(flags, " ") ? ' ' : '-';
    if (accept('.')) spec.precision = std::max<std::int64_t>(number(), 0);
    accept('h') || accept('l') || accept('L');
    if (rest_.empty()) throw Error("incomplete format");
    spec.type = rest_[0];
    if (!is_one_of(spec.type, "sracdiuoxXeEfFgG")) {
      throw Error("unsupported format character '{}'", rest_.substr(0, offset_of_character(rest_, 1)));
    }
    rest_.remove_prefix(1);
    if (contains(flags, "0") && spec.align == '>' && !is_one_of(spec.type, "srac")) {
      spec.fill = "0";
      spec.align = '=';
    }
    return apply(spec, keyed ? *keyed : next_value());
  }

  std::string apply(const FormatSpec& spec, const Value& value) const {
    if (is_unknown(value)) return value.str();
    if (is_one_of(spec.type, "sra") || (spec.type == 'c' && value.is_string() && length(value) == 1)) {
      const std::string text = converted(spec.type == 'c' ? 's' : spec.type, value);
      return spec.apply_to_text(escapes_ && !value.is_markup() ? to_escaped(text) : text);
    }
    if (is_one_of(spec.type, "eEfFgG")) return spec.apply_to_float(number_of(value));
    const bool truncates = value.is_float() && is_one_of(spec.type, "diu");
    return spec.apply_to_int(truncates       ? Value(truncate_to_int(value.as_float()))
                             : is_big(value) ? value
                                             : Value(int_of(value)));
  }

  std::string_view rest_;
  bool escapes_;
  const Value& operand_;
  List values_;
  std::size_t used_ = 0;
};

std::string formatted(const Value& value, std::string_view written) {
  if (written.empty() || is_unknown(value)) return to_text(value);
  require_defined(value);
  const FormatSpec spec = FormatSpec::parse(written);
  if (value.is_string() && (!spec.type || spec.type == 's') && !spec.sign && !spec.alternate && !spec.grouping) {
    return spec.apply_to_text(value.as_string());
  }
  if ((value.is_float() || is_whole(value)) &&
      (is_one_of(spec.type, "eEfFgG%") || (value.is_float() && (!spec.type || spec.type == 'n')))) {
    return spec.apply_to_float(number_of(value));
  }
  if (is_whole(value) && spec.type != 's' && !spec.precision) {
    return spec.apply_to_int(value);
  }
  throw Error("the format '{}' does not apply to a value of type '{}'", written, value.type_name());
}

class BraceFormatter {
 public:
  BraceFormatter(const Args& args, bool escapes) : args_(args), escapes_(escapes) {}

  std::string expand(std::string_view pattern) {
    const Nesting nesting;
    std::string text;
    for (std::size_t at = 0; at < pattern.size(); ++at) {
      const char c = pattern[at];
      if (c != '{' && c != '}') {
        text += c;
      } else if (pattern.substr(at + 1).starts_with(c)) {
        text += pattern[++at];
      } else {
        const std::size_t end = closing_brace(pattern, at);
        text += field(pattern.substr(at + 1, end - at - 1));
        check_text_size(text.size());
        at = end;
      }
    }
    return text;
  }

 private:
  static std::size_t closing_brace(std::string_view pattern, std::size_t start) {
    int depth = 0;
    for (std::size_t at = start; at < pattern.size() && pattern[start] == '{'; ++at) {
      depth += pattern[at] == '{' ? 1 : pattern[at] == '}' ? -1 : 0;
      if (depth == 0) return at;
    }
    throw Error("single '{}' in a format string; write it twice to print it", pattern[start]);
  }

  static std::string_view take_until(std::string_view& text, std::string_view stops) {
    const std::string_view taken = text.substr(0, text.find_first_of(stops));
    text.remove_prefix(taken.size());
    return taken;
  }

  Value argument(std::string_view name) {
    const std::optional<std::int64_t> index = name.empty() ? next_index_++ : parse_int(name);
    if (!index) {
      if (const Value* value = args_.keywords.find(name)) return *value;
      throw Error("the format needs the argument '{}'", name).suggest(name, args_.keywords.key_names());
    }
    if (static_cast<std::size_t>(*index) >= args_.positional.size()) {
      throw Error("the format needs argument {}, but has only {}", *index + 1, args_.positional.size());
    }
    return args_.positional[*index];
  }

  /// Follows one ".name" or "[key]".
  static Value descend(const Value& owner, std::string_view& rest) {
    const bool is_item = rest[0] == '[';
    rest.remove_prefix(1);
    const std::string_view key = take_until(rest, is_item ? "]" : ".[!:");
    if (is_item && rest.empty()) throw Error("missing ']' in a format string");
    if (is_item) rest.remove_prefix(1);
    const auto index = parse_int(key);
    const auto found = is_item ? find_item(owner, index ? Value(*index) : Value(key)) : find_attribute(owner, key);
    if (!found) throw Error("'{} object' has no attribute '{}'", owner.type_name(), key);
    return *found;
  }

  std::string field(std::string_view rest) {
    Value value = argument(take_until(rest, ".[!:"));
    while (rest.starts_with('.') || rest.starts_with('[')) value = descend(value, rest);
    if (rest.starts_with('!') && rest.size() > 1) {
      value = converted(rest[1], value);
      rest.remove_prefix(2);
    }
    if (!rest.empty() && rest[0] != ':') throw Error("expected ':' in a format string, not '{}'", rest);
    const std::string text = formatted(value, rest.empty() ? "" : expand(rest.substr(1)));
    return escapes_ && !value.is_markup() ? to_escaped(text) : text;
  }

  const Args& args_;
  bool escapes_;
  std::int64_t next_index_ = 0;
};

}  // namespace

Value percent_format(const Value& pattern, const Value& operand) {
  return text_like(pattern, PercentFormatter(pattern, operand).run());
}

Value brace_format(const Value& pattern, const Args& args) {
  return text_like(pattern, BraceFormatter(args, pattern.is_markup()).expand(pattern.as_string()));
}

}  // namespace brine::jinja
