#include "formats/yaml_cursor.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdint>

#include "base/text.h"
#include "formats/yaml_spaces.h"

namespace brine::formats {
namespace {

using CharacterSet = std::array<bool, 256>;

/// With the null character, which stands for the end of the text.
constexpr CharacterSet set_of(std::string_view characters) {
  CharacterSet set{true};
  for (const unsigned char character : characters) set[character] = true;
  return set;
}

bool is_in(const CharacterSet& set, char character) { return set[static_cast<unsigned char>(character)]; }

constexpr CharacterSet indicators = set_of("-?:,[]{}#&*!|>'\"%@` \t\n");
constexpr CharacterSet block_stops = set_of(" \t\n:");
constexpr CharacterSet flow_stops = set_of(" \t\n:,[]{}?");
constexpr CharacterSet quoted_stops = set_of("\n'\"\\");

/// Written without branches, so that the compiler tests many bytes at once.
unsigned char is_rare_byte(unsigned char byte) {
  return static_cast<unsigned char>(static_cast<int>(byte < ' ' || byte > '~') & static_cast<int>(byte != '\n'));
}

bool has_rare_bytes(std::string_view text) {
  constexpr std::size_t stride = 64;
  unsigned char found = 0;
  for (; text.size() >= stride; text.remove_prefix(stride)) {
    const char* bytes = text.data();
    for (std::size_t index = 0; index < stride; ++index) found |= is_rare_byte(bytes[index]);
  }
  for (const char byte : text) found |= is_rare_byte(byte);
  return found != 0;
}

bool is_ordinary(char32_t character) {
  if (character < 0xA0) return character == '\t' || is_rare_byte(character) == 0;
  const bool breaks_line = character == 0x2028 || character == 0x2029;
  return !breaks_line && character != 0xFFFE && character != 0xFFFF && !looks_like_space(character);
}

}  // namespace

YamlCursor::YamlCursor(std::string_view text) : text_(text) {
  if (!has_rare_bytes(text)) return;
  if (!is_utf8(text)) throw UncommonYaml();
  for (std::size_t offset = 0; offset < text.size();) {
    if (is_rare_byte(text[offset]) == 0) {
      ++offset;
    } else if (!is_ordinary(next_character(text, offset))) {
      throw UncommonYaml();
    }
  }
}

bool YamlCursor::at_document_marker() const {
  return at_ == line_start_ && (peek() == '-' || peek() == '.') && peek(1) == peek() && peek(2) == peek() &&
         is_blank(peek(3));
}

void YamlCursor::skip_to_line_break() { at_ = std::min(text_.find('\n', at_), text_.size()); }

void YamlCursor::skip_comments_and_breaks() {
  for (skip_spaces(); peek() == '\n' || peek() == '#'; skip_spaces()) {
    if (peek() == '\n') {
      start_line();
    } else if (at_ == line_start_ || text_[at_ - 1] == ' ') {
      skip_to_line_break();
    } else {
      throw UncommonYaml();
    }
  }
}

void YamlCursor::skip_layout() {
  skip_comments_and_breaks();
  if (peek() == '\t' || at_document_marker()) throw UncommonYaml();
}

void YamlCursor::finish_line() {
  const std::size_t start = at_;
  skip_layout();
  if (is_on_line_of(start) && !at_end()) throw UncommonYaml();
}

void YamlCursor::skip_heading() {
  skip_comments_and_breaks();
  if (peek() != '-' || !at_document_marker()) return skip_layout();
  at_ += 3;
  finish_line();
  if (at_end()) throw UncommonYaml();
}

/// Within a scalar that goes on over several lines. Returns how many line breaks there were.
std::size_t YamlCursor::skip_breaks() {
  std::size_t breaks = 0;
  for (skip_spaces(); peek() == '\n'; skip_spaces()) {
    start_line();
    ++breaks;
  }
  if (peek() == '\t' || at_document_marker()) throw UncommonYaml();
  return breaks;
}

void YamlCursor::append_fold(std::size_t breaks) {
  if (breaks == 1) built_ += ' ';
  built_.append(breaks - 1, '\n');
}

std::string_view YamlCursor::plain(bool in_flow) {
  const bool may_start_word = peek() == '-' || (!in_flow && (peek() == ':' || peek() == '?'));
  if (is_in(indicators, peek()) && (!may_start_word || is_blank(peek(1)))) throw UncommonYaml();
  return plain_words(in_flow);
}

std::string_view YamlCursor::plain_words(bool in_flow) {
  const CharacterSet& stops = in_flow ? flow_stops : block_stops;
  const std::size_t start = at_;
  std::size_t end = at_;
  while (true) {
    const std::size_t word = at_;
    while (!is_in(stops, peek())) ++at_;
    if (at_ > word) end = at_;
    if (peek() == ' ' && peek(1) != '#') {
      ++at_;
    } else if (peek() == ':' && !is_blank(peek(1))) {
      if (in_flow && peek(1) != ':' && is_in(flow_stops, peek(1))) throw UncommonYaml();
      end = ++at_;
    } else {
      break;
    }
  }
  at_ = end;
  return text_.substr(start, end - start);
}

std::string_view YamlCursor::continue_plain(std::string_view first_line, int indent) {
  for (bool is_first = true;; is_first = false) {
    const std::size_t end = at_;
    const std::size_t last_line_start = line_start_;
    const std::size_t breaks = skip_breaks();
    if (breaks == 0 || at_end() || column() <= indent || peek() == '#') {
      at_ = end;
      line_start_ = last_line_start;
      return is_first ? first_line : built_;
    }
    if (is_first) built_ = first_line;
    append_fold(breaks);
    built_ += plain_words(false);
  }
}

void YamlCursor::append_escape() {
  constexpr std::string_view letters = "ntr\"\\/ ";
  constexpr std::string_view meanings = "\n\t\r\"\\/ ";
  const char letter = peek(1);
  if (const std::size_t known = letters.find(letter); known != std::string_view::npos) {
    built_ += meanings[known];
    at_ += 2;
    return;
  }
  if (letter != 'x' && letter != 'u') throw UncommonYaml();
  const std::size_t length = letter == 'x' ? 2 : 4;
  const std::string_view digits = text_.substr(at_ + 2, length);
  std::uint32_t code = 0;
  const char* end = std::from_chars(digits.data(), digits.data() + digits.size(), code, 16).ptr;
  const bool is_surrogate = code >= 0xD800 && code <= 0xDFFF;
  if (static_cast<std::size_t>(end - digits.data()) != length || is_surrogate) throw UncommonYaml();
  append_character(built_, code);
  at_ += 2 + length;
}

std::string_view YamlCursor::quoted() {
  const char quote = peek();
  const std::size_t start = ++at_;
  built_.clear();
  while (true) {
    const std::size_t stretch_start = at_;
    while (!is_in(quoted_stops, peek())) ++at_;
    const std::string_view stretch = text_.substr(stretch_start, at_ - stretch_start);
    const bool is_doubled = quote == '\'' && peek() == quote && peek(1) == quote;
    if (at_end()) throw UncommonYaml();
    if (peek() == quote && !is_doubled) {
      ++at_;
      return stretch_start == start ? stretch : built_ += stretch;
    }
    built_ += peek() == '\n' ? rstrip(stretch, " \t") : stretch;
    if (peek() == '\n') {
      append_fold(skip_breaks());
    } else if (peek() == '\\' && quote == '"') {
      append_escape();
    } else {
      built_ += peek();
      at_ += is_doubled ? 2 : 1;
    }
  }
}

/// From the start of a line of a block scalar, past up to `indent` spaces on each. Returns how many were empty.
std::size_t YamlCursor::skip_empty_lines(int indent) {
  for (std::size_t lines = 0;; ++lines) {
    while (column() < indent && peek() == ' ') ++at_;
    if (column() < indent && peek() == '\t') throw UncommonYaml();
    if (peek() != '\n') return lines;
    start_line();
  }
}

std::string_view YamlCursor::block_scalar(int indent) {
  const bool folds = peek() == '>';
  ++at_;
  const char chomping = peek() == '-' || peek() == '+' ? text_[at_++] : ' ';
  skip_spaces();
  if (peek() == '#') skip_to_line_break();
  if (peek() != '\n') throw UncommonYaml();
  start_line();

  // The first line that holds anything sets the indentation, unless an empty one before it is longer.
  int own_indent = std::max(indent + 1, 1);
  std::size_t empty_lines = 0;
  for (;; ++empty_lines) {
    skip_spaces();
    own_indent = std::max(own_indent, column());
    if (peek() != '\n') break;
    start_line();
  }
  if (peek() == '\t') throw UncommonYaml();

  built_.clear();
  bool owes_break = false;
  bool was_indented = false;
  while (column() == own_indent && !at_end()) {
    const bool is_indented = is_blank(peek());
    if (owes_break && folds && !was_indented && !is_indented) {
      append_fold(empty_lines + 1);
    } else {
      built_.append(empty_lines + (owes_break ? 1 : 0), '\n');
    }
    was_indented = is_indented;
    const std::size_t start = at_;
    skip_to_line_break();
    built_ += text_.substr(start, at_ - start);
    owes_break = !at_end();
    if (owes_break) start_line();
    empty_lines = skip_empty_lines(own_indent);
  }
  if (owes_break && chomping != '-') built_ += '\n';
  if (chomping == '+') built_.append(empty_lines, '\n');
  return built_;
}

}  // namespace brine::formats
