// The parts of base/text.h that need to know Unicode.

#include <unicase.h>
#include <unistr.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <new>

#include "base/text.h"

namespace brine {
namespace {

const std::uint8_t* units(std::string_view text) { return reinterpret_cast<const std::uint8_t*>(text.data()); }

std::string change_case(std::string_view text, decltype(&u8_tolower) convert, char from_first, char to_first) {
  if (is_ascii(text)) {
    std::string result(text);
    for (char& letter : result) {
      if (letter >= from_first && letter < from_first + 26) letter = static_cast<char>(letter - from_first + to_first);
    }
    return result;
  }
  std::size_t length = 0;
  std::uint8_t* converted = convert(units(text), text.size(), nullptr, nullptr, nullptr, &length);
  if (!converted) throw std::bad_alloc();
  std::string result(converted, converted + length);
  std::free(converted);
  return result;
}

}  // namespace

std::string to_lower(std::string_view text) { return change_case(text, &u8_tolower, 'A', 'a'); }
std::string to_upper(std::string_view text) { return change_case(text, &u8_toupper, 'a', 'A'); }

bool is_ascii(std::string_view bytes) {
  std::uint64_t all = 0;
  for (std::uint64_t eight = 0; bytes.size() >= sizeof eight; bytes.remove_prefix(sizeof eight)) {
    std::memcpy(&eight, bytes.data(), sizeof eight);
    all |= eight;
  }
  for (const unsigned char byte : bytes) all |= byte;
  return (all & 0x8080808080808080U) == 0;
}

bool is_utf8(std::string_view bytes) { return is_ascii(bytes) || u8_check(units(bytes), bytes.size()) == nullptr; }

std::string to_valid_utf8(std::string_view bytes) {
  if (is_utf8(bytes)) return std::string(bytes);
  std::string text;
  for (std::size_t offset = 0; offset < bytes.size();) append_character(text, next_character(bytes, offset));
  return text;
}

std::size_t count_characters(std::string_view text) {
  return std::count_if(text.begin(), text.end(), [](char byte) { return (byte & 0xc0) != 0x80; });
}

char32_t next_character(std::string_view text, std::size_t& offset) {
  if (static_cast<unsigned char>(text[offset]) < 0x80) return static_cast<char32_t>(text[offset++]);
  ucs4_t character = 0;
  offset += u8_mbtouc(&character, units(text) + offset, text.size() - offset);
  return character;
}

void append_character(std::string& text, char32_t character) {
  std::uint8_t encoded[6];
  const int length = u8_uctomb(encoded, character, sizeof encoded);
  if (length > 0) {
    text.append(reinterpret_cast<const char*>(encoded), length);
  } else {
    text += "\ufffd";
  }
}

std::optional<std::size_t> find_typographic_quote(std::string_view text) {
  const std::size_t first = std::min({text.find("‘"), text.find("’"), text.find("“"), text.find("”")});
  if (first == std::string_view::npos) return std::nullopt;
  return first;
}

}  // namespace brine
