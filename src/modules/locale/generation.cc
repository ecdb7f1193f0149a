#include "modules/locale/generation.h"

#include "base/text.h"

namespace brine::modules {
namespace {

std::string canonical(std::string_view name) { return replace_all(to_lower(name.substr(0, name.find(' '))), "-", ""); }

}  // namespace

bool same_locale(std::string_view left, std::string_view right) { return canonical(left) == canonical(right); }

std::string list_for_generation(Strings& lines, const std::string& name, const std::string& charset) {
  std::string* commented = nullptr;  // the last one, since a heading may give examples
  for (std::string& line : lines) {
    const Strings words = split_words(lstrip(line, "# \t"));
    if (words.size() != 2 || !same_locale(words[0], name)) continue;
    if (!lstrip(line).starts_with('#')) return words[1];
    commented = &line;
  }
  if (commented == nullptr) {
    lines.push_back(name + " " + charset);
    return charset;
  }
  *commented = std::string(lstrip(*commented, "# \t"));
  return split_words(*commented).back();
}

}  // namespace brine::modules
