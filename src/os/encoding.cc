#include "os/encoding.h"

#include <iconv.h>

#include <array>
#include <cerrno>
#include <cstdint>
#include <memory>

#include "base/error.h"
#include "base/text.h"

namespace brine::os {
namespace {

/// Python ignores the punctuation in a name. iconv knows some names only without it, and others only with hyphens.
Strings spellings_of(std::string_view name) {
  const std::string hyphenated = replace_all(name, "_", "-");
  return {replace_all(hyphenated, "-", ""), hyphenated};
}

class Converter {
 public:
  Converter(std::string_view from, std::string_view to) {
    for (const std::string& source : spellings_of(from)) {
      for (const std::string& target : spellings_of(to)) {
        const iconv_t opened = iconv_open(target.c_str(), source.c_str());
        if (opened == reinterpret_cast<iconv_t>(-1)) continue;
        handle_.reset(opened);
        return;
      }
    }
    throw Error("Cannot convert text from {} to {}", from, to);
  }

  /// Returns how many bytes of `text` it could convert.
  std::size_t take(std::string_view text) {
    char* input = const_cast<char*>(text.data());
    std::size_t input_left = text.size();
    while (input_left > 0 && convert(&input, &input_left) == E2BIG) continue;
    return text.size() - input_left;
  }

  /// An encoding that shifts between character sets ends in its first.
  std::string finish() {
    convert(nullptr, nullptr);
    return std::move(result_);
  }

 private:
  /// Returns the error that ended it, or 0.
  int convert(char** input, std::size_t* input_left) {
    std::array<char, 1 << 14> buffer{};
    char* output = buffer.data();
    std::size_t room = buffer.size();
    const bool failed = iconv(handle_.get(), input, input_left, &output, &room) == static_cast<std::size_t>(-1);
    const int error = failed ? errno : 0;
    result_.append(buffer.data(), output);
    return error;
  }

  std::unique_ptr<void, int (*)(iconv_t)> handle_{nullptr, iconv_close};
  std::string result_;
};

std::string stand_in_for(std::uint32_t character, std::string_view errors) {
  if (errors == "ignore") return "";
  if (errors == "replace") return "?";
  if (errors == "xmlcharrefreplace") return fmt::format("&#{};", character);
  if (errors != "backslashreplace") throw Error("The error handler '{}' is not supported", errors);
  if (character <= 0xff) return fmt::format("\\x{:02x}", character);
  return character <= 0xffff ? fmt::format("\\u{:04x}", character) : fmt::format("\\U{:08x}", character);
}

}  // namespace

std::string transcode(std::string_view text, std::string_view from, std::string_view to, std::string_view errors) {
  Converter converter(from, to);
  std::size_t offset = converter.take(text);
  while (offset < text.size()) {
    if (errors == "strict") throw Error("Cannot convert byte {} of the text from {} to {}", offset, from, to);
    converter.take(stand_in_for(next_character(text, offset), errors));
    offset += converter.take(text.substr(offset));
  }
  return converter.finish();
}

}  // namespace brine::os
