#include "output/page.h"

#include <algorithm>

#include "base/text.h"

namespace brine::output {

void Page::line(int indent, Color color, std::string_view text) {
  constexpr std::string_view codes[] = {"", "0;31", "0;1;31", "0;32", "0;33", "0;1;33", "0;34", "0;35", "0;36"};
  const bool paint = colored_ && color != Color::none;
  while (true) {
    const std::size_t end = text.find('\n');
    text_.append(indent, ' ');
    if (paint) text_.append("\033[").append(codes[static_cast<int>(color)]).append("m");
    const auto start = std::ssize(text_);
    text_.append(text.substr(0, end));
    std::replace(text_.begin() + start, text_.end(), '\033', '?');
    text_.append(paint ? "\033[0;0m\n" : "\n");
    if (end == std::string_view::npos) return;
    text.remove_prefix(end + 1);
  }
}

void Page::append(const Page& other, int indent) {
  if (indent == 0) {
    text_ += other.text_;
    return;
  }
  for (const std::string& line : split_lines(other.text_, true)) text_.append(indent, ' ').append(line);
}

}  // namespace brine::output
