#include "config/as_written.h"

#include "base/source.h"
#include "base/text.h"

namespace brine::config {
namespace {

/// The first word of the value at `pos`. An anchor may come before it, and then comments and line breaks too.
std::string first_word(Pos pos) {
  int line = 0;
  for (auto location = locate(pos); location && location->line > line; location = locate(pos)) {
    line = location->line;
    std::size_t offset = 0;
    for (int column = 1; column < location->column; ++column) next_character(location->line_text, offset);
    for (const std::string& word : split_words(location->line_text.substr(offset))) {
      if (word.starts_with('#')) break;
      if (!word.starts_with('&')) return word;
    }
    pos.offset += location->line_text.size() - offset + 1;
  }
  return "";
}

}  // namespace

std::string as_written(const Value& scalar) {
  std::string word = first_word(scalar.pos());
  word = word.substr(0, word.find_first_of(",}]"));
  if (word.ends_with(':')) word.pop_back();  // it is a key
  // An alias, a tag, quotes or an address stand for the value, and are not its spelling.
  const bool is_plain = word.find_first_of("*!'\"#/") == std::string::npos;
  return is_plain && !word.empty() ? word : scalar.str();
}

}  // namespace brine::config
