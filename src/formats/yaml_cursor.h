#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace brine::formats {

/// Thrown where a document leaves what read_common_yaml() knows. It need not be invalid.
struct UncommonYaml {};

/// Moves through a document's layout and scalars. The text of a scalar lasts until the next one is read.
class YamlCursor {
 public:
  /// Throws for a text with a character that YAML refuses, takes for a line break, or that only looks like a space.
  explicit YamlCursor(std::string_view text);

  std::size_t offset() const { return at_; }
  int column() const { return static_cast<int>(at_ - line_start_); }
  bool at_end() const { return at_ == text_.size(); }
  /// A null character past the end.
  char peek(std::size_t ahead = 0) const { return at_ + ahead < text_.size() ? text_[at_ + ahead] : '\0'; }
  /// Whether `indicator` stands here as a word of its own, as the dash of an item does.
  bool at_indicator(char indicator) const { return peek() == indicator && is_blank(peek(1)); }
  bool at_quote() const { return peek() == '\'' || peek() == '"'; }
  /// Whether the cursor has stayed on one line since it was at `earlier`.
  bool is_on_line_of(std::size_t earlier) const { return line_start_ <= earlier; }

  void step() { ++at_; }
  void skip_spaces() {
    while (peek() == ' ') ++at_;
  }
  /// Past spaces, comments and line breaks.
  void skip_layout();
  /// The same, where the rest of the line must be empty or a comment.
  void finish_line();
  /// Past the layout at the start of a document, and its "---".
  void skip_heading();

  /// What stands on this line of an unquoted scalar. The cursor is left at its end.
  std::string_view plain(bool in_flow);
  /// `first_line`, which plain() has just given, with the following lines that are indented more than `indent`.
  std::string_view continue_plain(std::string_view first_line, int indent);
  std::string_view quoted();
  /// A scalar that starts with | or >, within a collection at `indent`.
  std::string_view block_scalar(int indent);

 private:
  static bool is_blank(char character) { return static_cast<unsigned char>(character) <= ' '; }

  void start_line() { line_start_ = ++at_; }
  bool at_document_marker() const;
  void skip_to_line_break();
  void skip_comments_and_breaks();
  std::size_t skip_breaks();
  std::size_t skip_empty_lines(int indent);
  std::string_view plain_words(bool in_flow);
  void append_fold(std::size_t breaks);
  void append_escape();

  std::string_view text_;
  std::size_t at_ = 0;
  std::size_t line_start_ = 0;
  std::string built_;  // a scalar that is no stretch of the text
};

}  // namespace brine::formats
