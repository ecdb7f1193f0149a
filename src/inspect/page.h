#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/value.h"

namespace brine::inspect {

/// Text for a terminal, line by line. Control characters in what users wrote are shown, not obeyed.
class Page {
 public:
  enum class Ink { plain, bold, faint, red, green, yellow, cyan };

  struct Piece {
    Piece(std::string words, Ink colour = Ink::plain) : text(std::move(words)), ink(colour) {}
    Piece(const char* words) : text(words) {}

    std::string text;
    Ink ink = Ink::plain;
  };
  using Line = std::vector<Piece>;

  explicit Page(bool color) : color_(color) {}

  void line(const Line& pieces = {}, std::size_t indent = 0);
  /// One empty line, unless there is one already.
  void gap();
  void heading(const std::string& text);
  /// Pads each piece to the width of its column.
  void table(const std::vector<Line>& rows, std::size_t indent);
  /// A finding as a compiler prints one.
  void problem(const Value& finding);

  /// "file:line".
  static Piece place(const Value& at);
  /// Python's repr(), cut short when it is long.
  static std::string brief(const Value& value);

  std::string take() { return std::move(text_); }

 private:
  bool color_;
  std::string text_;
};

}  // namespace brine::inspect
