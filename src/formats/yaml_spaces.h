#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

/// Text from a web page or a word processor has characters that look like a space and that YAML takes for a letter.
namespace brine::formats {

bool looks_like_space(char32_t character);

/// One of them, where YAML needs a space.
struct FalseSpace {
  std::size_t offset;
  std::string character;
  std::string problem;
};

/// In the unquoted scalar from `start` to `end` of `document`. One that is inside a value is that value's text.
std::optional<FalseSpace> false_space_in_scalar(std::string_view document, std::size_t start, std::size_t end);

/// On the lines from `start` to `end`, which YAML could not read.
std::optional<FalseSpace> false_space_in_lines(std::string_view document, std::size_t start, std::size_t end);

}  // namespace brine::formats
