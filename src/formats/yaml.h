#pragma once

#include <string>
#include <string_view>

#include "base/value.h"

namespace brine::formats {

/// Reads one document with Salt's typing; an empty one is None. Every value and key gets its position through
/// `origin`, and so does an Error.
Value parse_yaml(std::string_view text, const SourceMap& origin = {});

/// decode_text(), register_source() and parse_yaml() on the bytes of the file `name`.
Value parse_yaml_file(std::string bytes, const std::string& name);

struct YamlStyle {
  enum class Flow { never, always, leaves };  // Python's default_flow_style: False, True and None

  Flow flow = Flow::never;
  bool sort_keys = true;
  bool allow_unicode = true;
  int indent = 2;
  int width = 80;
};

/// Ends with a newline.
std::string write_yaml(const Value& value, const YamlStyle& style = {});

}  // namespace brine::formats
