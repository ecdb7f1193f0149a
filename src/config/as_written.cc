#include "config/as_written.h"

#include "base/source.h"
#include "base/text.h"

namespace brine::config {

std::string as_written(const Value& scalar) {
  const auto location = locate(scalar.pos());
  if (!location) return scalar.str();
  std::size_t offset = 0;
  for (int column = 1; column < location->column; ++column) next_character(location->line_text, offset);
  const Strings words = split_words(location->line_text.substr(offset));
  const std::size_t place = !words.empty() && words.front().starts_with('&') ? 1 : 0;  // after an anchor
  if (place >= words.size()) return scalar.str();
  std::string word = words[place].substr(0, words[place].find_first_of(",}]"));
  if (word.ends_with(':')) word.pop_back();  // it is a key
  // An alias, a tag, quotes or an address stand for the value, and are not its spelling.
  const bool is_plain = word.find_first_of("*!'\"#/") == std::string::npos;
  return is_plain && !word.empty() ? word : scalar.str();
}

}  // namespace brine::config
