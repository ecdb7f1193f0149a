#pragma once

#include <string>
#include <string_view>

namespace brine::os {

/// Converts between encodings that have Python's names ("utf-16", "latin-1"). `errors` is "strict", which throws,
/// "ignore" or "replace".
std::string transcode(std::string_view text, std::string_view from, std::string_view to,
                      std::string_view errors = "strict");

}  // namespace brine::os
