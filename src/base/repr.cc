// The printed forms of a Value, as Python writes them.

#include <unictype.h>

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "base/object.h"
#include "base/text.h"
#include "base/value.h"

namespace brine {
namespace {

/// Shared containers can describe far more text than they take memory.
constexpr std::size_t longest_repr = std::size_t{256} << 20;

bool is_printable(char32_t character) {
  if (character < 0x80) return character >= ' ' && character != 0x7f;
  return !uc_is_general_category_withtable(character, UC_CATEGORY_MASK_C | UC_CATEGORY_MASK_Z);
}

class ReprWriter {
 public:
  std::string finish(const Value& value) {
    write(value);
    return std::move(out_);
  }

 private:
  void write(const Value& value) {
    switch (value.kind()) {
      case Value::Kind::string:
      case Value::Kind::bytes:
        return write_quoted(value);
      case Value::Kind::list:
        return write_container(value, '[', ']');
      case Value::Kind::tuple:
        return write_container(value, '(', ')');
      case Value::Kind::dict:
        return write_container(value, '{', '}');
      case Value::Kind::object:
        out_ += value.as_object().repr();
        return;
      default:
        out_ += value.str();
    }
  }

  void write_quoted(const Value& value) {
    const std::string& text = value.as_string();
    const char quote = contains(text, "'") && !contains(text, "\"") ? '"' : '\'';
    if (value.is_markup()) out_ += "Markup(";
    if (value.is_bytes()) out_ += 'b';
    out_ += quote;
    for (std::size_t offset = 0; offset < text.size();) {
      const char32_t character =
          value.is_bytes() ? static_cast<unsigned char>(text[offset++]) : next_character(text, offset);
      write_character(character, quote, value.is_bytes());
    }
    out_ += quote;
    if (value.is_markup()) out_ += ')';
  }

  void write_character(char32_t character, char quote, bool ascii_only) {
    const auto code = static_cast<unsigned>(character);
    if (character == '\\' || character == static_cast<char32_t>(quote)) {
      out_ += {'\\', static_cast<char>(character)};
    } else if (is_printable(character) && (code < 0x80 || !ascii_only)) {
      append_character(out_, character);
    } else if (character == '\n' || character == '\r' || character == '\t') {
      out_ += character == '\n' ? "\\n" : character == '\r' ? "\\r" : "\\t";
    } else if (code <= 0xff) {
      out_ += fmt::format("\\x{:02x}", code);
    } else {
      out_ += code <= 0xffff ? fmt::format("\\u{:04x}", code) : fmt::format("\\U{:08x}", code);
    }
  }

  void write_container(const Value& container, char open, char close) {
    if (open_.size() > max_value_depth) throw Error("data is nested more than {} deep", max_value_depth);
    if (out_.size() > longest_repr) throw Error("this data is too large to print");
    out_ += open;
    if (std::any_of(open_.begin(), open_.end(), [&](const Value* outer) { return outer->same_as(container); })) {
      out_ += "...";
    } else {
      open_.push_back(&container);
      write_items(container);
      open_.pop_back();
    }
    out_ += close;
  }

  void write_items(const Value& container) {
    std::string_view separator;
    if (container.is_dict()) {
      for (const auto& [key, value] : container.as_dict()) {
        out_ += std::exchange(separator, ", ");
        write(key);
        out_ += ": ";
        write(value);
      }
      return;
    }
    for (const Value& item : container.as_list()) {
      out_ += std::exchange(separator, ", ");
      write(item);
    }
    if (container.is_tuple() && container.as_list().size() == 1) out_ += ',';
  }

  std::string out_;
  std::vector<const Value*> open_;
};

}  // namespace

std::string float_repr(double number) {
  if (std::isnan(number)) return "nan";
  // fmt picks the same digits as Python and the same point at which to change to an exponent, but drops ".0".
  std::string text = fmt::format("{}", number);
  if (std::isfinite(number) && text.find_first_of(".e") == std::string::npos) text += ".0";
  return text;
}

std::string Value::str() const {
  switch (kind_) {
    case Kind::none:
      return "None";
    case Kind::boolean:
      return payload_.integer ? "True" : "False";
    case Kind::integer:
      return std::to_string(payload_.integer);
    case Kind::real:
      return float_repr(payload_.real);
    case Kind::string:
      return as_string();
    case Kind::object:
      return as_object().str();
    default:
      return repr();
  }
}

std::string Value::repr() const { return ReprWriter().finish(*this); }

}  // namespace brine

fmt::appender fmt::formatter<brine::Value>::format(const brine::Value& value, fmt::format_context& context) {
  // Not format_to(): clang cannot link it against the fmt library that GCC built.
  fmt::appender out = context.out();
  for (const char c : value.str()) *out++ = c;
  return out;
}
