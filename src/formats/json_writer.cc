#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "base/data.h"
#include "base/error.h"
#include "base/object.h"
#include "base/text.h"
#include "formats/json.h"
#include "formats/limits.h"

namespace brine::formats {
namespace {

constexpr std::size_t piece_size = 48 << 10;  // a pipe takes 64 KiB without waiting

constexpr auto ordinary_bytes = [] {
  std::array<bool, 256> table{};
  for (char c = ' '; c <= '~'; ++c) table.at(c) = c != '"' && c != '\\';
  return table;
}();

/// A text that grows by very small pieces, for which std::string does too much work each time.
class GrowingText {
 public:
  std::size_t size() const { return size_; }
  std::string_view view() const { return {room_.data(), size_}; }
  void clear() { size_ = 0; }

  void operator+=(char character) { *extend(1) = character; }
  void operator+=(std::string_view text) { std::copy(text.begin(), text.end(), extend(text.size())); }
  void append(std::size_t count, char character) { std::fill_n(extend(count), count, character); }

  std::string take() {
    room_.resize(size_);
    return std::move(room_);
  }

 private:
  char* extend(std::size_t count) {
    if (count > room_.size() - size_) make_room(count);
    return room_.data() + std::exchange(size_, size_ + count);
  }

  /// Out of line, which leaves extend() small enough not to be.
  [[gnu::noinline]] void make_room(std::size_t count) {
    constexpr std::size_t usual_size = 120;
    // Room is filled with zeros, and so takes memory, unlike the string's spare capacity.
    constexpr std::size_t most_spare = 16 << 10;
    room_.resize(size_ + count + std::clamp(size_, usual_size, most_spare));
  }

  std::string room_;
  std::size_t size_ = 0;
};

/// RapidJSON's writers cannot give Python's separators, floats or escapes, which end up in managed files.
class Writer {
 public:
  using Sink = std::function<void(std::string_view)>;

  explicit Writer(const JsonStyle& style, const Sink* sink = nullptr) : style_(style), sink_(sink) {}

  /// With a sink, returns only what that has not been given.
  std::string document(const Value& value) {
    node(value, 0);
    return text_.take();
  }

 private:
  void node(const Value& value, int depth) {
    check_written(handed_over_ + text_.size(), depth);
    if (sink_ && text_.size() >= piece_size) {
      (*sink_)(text_.view());
      handed_over_ += text_.size();
      text_.clear();
    }
    if (value.is_string() || value.is_bytes()) {
      string(value.as_string());
    } else if (value.is_sequence()) {
      array(value.as_list(), depth);
    } else if (value.is_dict()) {
      object(value.as_dict(), depth);
    } else if (value.is_object()) {
      node(value.as_object().to_data(), depth);
    } else {
      text_ += scalar(value);
    }
  }

  static std::string scalar(const Value& value) {
    if (value.is_int()) return value.str();
    if (value.is_none()) return "null";
    if (value.is_bool()) return value.as_bool() ? "true" : "false";
    if (!value.is_float()) throw Error(value.pos(), "a {} cannot be a key in JSON", value.type_name());
    if (std::isnan(value.as_float())) return "NaN";
    if (std::isinf(value.as_float())) return value.as_float() > 0 ? "Infinity" : "-Infinity";
    return value.str();
  }

  void string(std::string_view text) {
    const auto is_ordinary = [](unsigned char byte) { return ordinary_bytes[byte]; };
    text_ += '"';
    while (true) {
      std::size_t end = std::find_if_not(text.begin(), text.end(), is_ordinary) - text.begin();
      text_ += text.substr(0, end);
      if (end == text.size()) break;
      special(next_character(text, end));
      text.remove_prefix(end);
    }
    text_ += '"';
  }

  void special(char32_t character) {
    constexpr std::u32string_view escaped = U"\"\\\b\f\n\r\t";
    constexpr std::string_view letters = "\"\\bfnrt";
    const auto code = static_cast<unsigned>(character);
    if (const std::size_t index = escaped.find(character); index != std::u32string_view::npos) {
      text_ += '\\';
      text_ += letters[index];
    } else if (character >= ' ' && !style_.ensure_ascii) {
      std::string encoded;
      append_character(encoded, character);
      text_ += encoded;
    } else if (code <= 0xFFFF) {
      text_ += fmt::format("\\u{:04x}", code);
    } else {
      text_ += fmt::format("\\u{:04x}\\u{:04x}", 0xD800 + ((code - 0x10000) >> 10U), 0xDC00 + (code & 0x3FFU));
    }
  }

  void new_line(int depth) {
    if (!style_.indent) return;
    const std::size_t width = static_cast<std::size_t>(std::max(*style_.indent, 0)) * static_cast<std::size_t>(depth);
    check_written(text_.size() + width, depth);
    text_ += '\n';
    text_.append(width, ' ');
  }

  void start_item(bool& first, int depth) {
    if (!std::exchange(first, false)) {
      text_ += ',';
      if (!style_.compact && !style_.indent) text_ += ' ';
    }
    new_line(depth + 1);
  }

  void array(const List& items, int depth) {
    text_ += '[';
    bool first = true;
    for (const Value& item : items) {
      start_item(first, depth);
      node(item, depth + 1);
    }
    if (!first) new_line(depth);
    text_ += ']';
  }

  void object(const Dict& entries, int depth) {
    text_ += '{';
    bool first = true;
    const auto write = [&](const Dict::Entry& entry) {
      start_item(first, depth);
      if (entry.key.is_string() || entry.key.is_bytes()) {
        string(entry.key.as_string());
      } else {
        string(scalar(entry.key));
      }
      text_ += ':';
      if (!style_.compact) text_ += ' ';
      node(entry.value, depth + 1);
    };
    if (style_.sort_keys) {
      for (const Dict::Entry* entry : sorted_entries(entries)) write(*entry);
    } else {
      for (const Dict::Entry& entry : entries) write(entry);
    }
    if (!first) new_line(depth);
    text_ += '}';
  }

  const JsonStyle& style_;
  const Sink* sink_;
  std::size_t handed_over_ = 0;
  GrowingText text_;
};

}  // namespace

std::string write_json(const Value& value, const JsonStyle& style) { return Writer(style).document(value); }

void write_json(const Value& value, const JsonStyle& style, const std::function<void(std::string_view)>& take) {
  take(Writer(style, &take).document(value));
}

}  // namespace brine::formats
