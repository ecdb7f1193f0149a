#pragma once

#include <string_view>

namespace brine::config {

enum class Type {
  flag,
  integer,
  number,
  text,
  path,  // text that lies under root_dir
  list,
  map,
  any,  // checked by the code that reads it
};

struct Setting {
  std::string_view name;
  Type type;
  std::string_view fallback;  // the default, as YAML; None is allowed as a value only where it is the default
  std::string_view doc;
};

}  // namespace brine::config
