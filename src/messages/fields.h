#pragma once

#include <string>
#include <string_view>

#include "base/value.h"

namespace brine {

/// Takes a message's fields one by one, and keeps those that nobody asked for.
class FieldReader {
 public:
  explicit FieldReader(const Value& message) : rest_(message.as_dict()) {}

  /// None when it is missing.
  Value take(std::string_view name) {
    Value value = rest_.get(name);
    rest_.erase(name);
    return value;
  }

  std::string take_text(std::string_view name, std::string fallback = "") {
    const Value value = take(name);
    return value.truthy() ? value.str() : std::move(fallback);
  }

  Dict take_rest() { return std::move(rest_); }

 private:
  Dict rest_;
};

/// Adds the optional fields of a message: those that are neither None nor empty text.
inline void set_given(Dict& message, std::initializer_list<Dict::Entry> fields) {
  for (const auto& [name, value] : fields) {
    if (value.is_string() ? value.truthy() : !value.is_none()) message.set(name, value);
  }
}

}  // namespace brine
