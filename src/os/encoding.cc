#include "os/encoding.h"

#include <iconv.h>

#include <memory>

#include "base/error.h"
#include "base/text.h"

namespace brine::os {
namespace {

/// iconv knows Python's names once their punctuation is gone.
std::string iconv_name(std::string_view name) { return replace_all(replace_all(name, "-", ""), "_", ""); }

std::string iconv_suffix(std::string_view errors) {
  if (errors == "strict") return "";
  if (errors == "ignore") return "//IGNORE";
  if (errors == "replace") return "//TRANSLIT";
  throw Error("The error handler '{}' is not supported; use strict, ignore or replace", errors);
}

}  // namespace

std::string transcode(std::string_view text, std::string_view from, std::string_view to, std::string_view errors) {
  const iconv_t opened = iconv_open((iconv_name(to) + iconv_suffix(errors)).c_str(), iconv_name(from).c_str());
  if (opened == reinterpret_cast<iconv_t>(-1)) throw Error("Cannot convert text from {} to {}", from, to);
  const std::unique_ptr<void, int (*)(iconv_t)> converter(opened, iconv_close);
  constexpr std::size_t widest_character = 4;
  std::string result((text.size() + 1) * widest_character, '\0');
  char* input = const_cast<char*>(text.data());
  std::size_t input_left = text.size();
  char* output = result.data();
  std::size_t output_left = result.size();
  iconv(converter.get(), &input, &input_left, &output, &output_left);
  if (input_left != 0)
    throw Error("Cannot convert byte {} of the text from {} to {}", text.size() - input_left, from, to);
  result.resize(result.size() - output_left);
  return result;
}

}  // namespace brine::os
