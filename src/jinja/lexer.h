#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "base/value.h"
#include "jinja/template.h"

namespace brine::jinja {

struct Token {
  enum class Kind : std::uint8_t { text, print_start, print_end, tag_start, tag_end, name, literal, symbol, end };

  Kind kind = Kind::end;
  std::uint32_t offset = 0;
  std::string_view written;
  Value value{};  // of text and of a literal
};

/// Applies whitespace control, drops comments and turns `raw` blocks into text. The last token is of kind `end`.
std::vector<Token> tokenize(const Source& source, const Syntax& syntax);

}  // namespace brine::jinja
