#pragma once

#include <string>
#include <string_view>

namespace brine::os {

/// Converts between encodings that have Python's names ("utf-16", "latin-1"). `errors` says what becomes of a character
/// of UTF-8 text that `to` lacks: "strict", which throws, "ignore", "replace", "xmlcharrefreplace" or
/// "backslashreplace".
std::string transcode(std::string_view text, std::string_view from, std::string_view to,
                      std::string_view errors = "strict");

}  // namespace brine::os
