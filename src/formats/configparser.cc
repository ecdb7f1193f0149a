#include "formats/configparser.h"

#include "base/error.h"
#include "base/text.h"

namespace brine::formats {
namespace {

std::string section_text(const Value& name, const Value& entries) {
  if (!entries.is_dict()) throw Error("The section '{}' must be a dictionary, not a {}", name, entries.type_name());
  if (contains(name.str(), "\n")) throw Error("The name of a section may not hold a line break");
  Dict folded;
  for (const auto& [key, value] : entries.as_dict()) {
    if (value.is_none()) throw Error("'{}' in the section '{}' has no value", key, name);
    if (contains(key.str(), "\n")) throw Error("A key of the section '{}' holds a line break", name);
    folded.set(to_lower(key.str()), value);
  }
  std::string text = fmt::format("[{}]\n", name);
  for (const auto& [key, value] : folded) text += fmt::format("{} = {}\n", key, replace_all(value.str(), "\n", "\n\t"));
  return text + "\n";
}

}  // namespace

Value parse_configparser(std::string_view text) {
  Dict sections;
  std::string section;
  std::string key;
  std::size_t key_indent = 0;
  std::string gap;  // the line breaks before a value's next line
  int number = 0;
  for (const std::string& line : split_lines(text)) {
    ++number;
    const std::string_view content = strip(line);
    if (content.starts_with('#') || content.starts_with(';')) continue;
    gap += '\n';
    if (content.empty()) continue;
    const std::size_t indent = line.size() - lstrip(line).size();
    const std::size_t separator = content.find_first_of("=:");
    if (!key.empty() && indent > key_indent) {
      Value& value = sections.at(section).edit_dict().at(key);
      value = value.str() + gap + std::string(content);
    } else if (content.starts_with('[') && contains(content, "]")) {
      section = content.substr(1, content.rfind(']') - 1);
      if (!sections.contains(section)) sections.set(section, Dict{});
      key.clear();
    } else if (sections.empty() || separator == std::string_view::npos || separator == 0) {
      throw Error("Line {} is neither a section nor a key and a value in one", number);
    } else {
      key = to_lower(rstrip(content.substr(0, separator)));
      key_indent = indent;
      sections.at(section).edit_dict().set(key, lstrip(content.substr(separator + 1)));
    }
    gap.clear();
  }
  return sections;
}

std::string write_configparser(const Value& sections) {
  if (!sections.is_dict()) throw Error("configparser can only serialize dictionaries, not a {}", sections.type_name());
  std::string text = sections["DEFAULT"].truthy() ? section_text("DEFAULT", sections["DEFAULT"]) : "";
  for (const auto& [name, entries] : sections.as_dict()) {
    if (name != Value("DEFAULT")) text += section_text(name, entries);
  }
  return text;
}

}  // namespace brine::formats
