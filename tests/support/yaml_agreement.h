#pragma once

#include <string>
#include <string_view>

#include "base/error.h"
#include "formats/yaml_readers.h"

namespace brine::formats {

/// A value with the offset of each of its parts.
inline std::string with_positions(const Value& value) {
  std::string text = fmt::format("@{}:{}", value.pos().file, value.pos().offset);
  if (value.is_dict()) {
    for (const auto& [key, member] : value.as_dict()) text += " " + with_positions(key) + ": " + with_positions(member);
    return "{" + text + "}";
  }
  if (!value.is_list()) return value.repr() + text;
  for (const Value& item : value.as_list()) text += " " + with_positions(item);
  return "[" + text + "]";
}

struct YamlAgreement {
  bool is_common = false;
  std::string difference{};  // empty when the readers agree, or the common one gave up
};

inline YamlAgreement compare_yaml_readers(std::string_view text) {
  SourceMap origin;
  origin.add(0, {.file = 1, .offset = 0}, true);
  const auto common = read_common_yaml(text, origin);
  if (!common) return {};
  std::string expected;
  try {
    expected = with_positions(read_any_yaml(text, origin));
  } catch (const Error& error) {
    expected = error.message();
  }
  const std::string found = with_positions(*common);
  return {true, found == expected ? "" : fmt::format("libyaml: {}\ncommon:  {}", expected, found)};
}

}  // namespace brine::formats
