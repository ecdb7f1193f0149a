#pragma once

#include <string>
#include <string_view>

#include "base/value.h"

namespace brine::inspect {

/// Hides the strings of a pillar in any text: as they are, line by line, and quoted for JSON, YAML, a shell or base64.
class Mask {
 public:
  void add(const Value& pillar);
  /// Only what lies under a key that sounds secret or whose path matches one of `globs`, and what looks like a secret.
  void add_secrets(const Value& pillar, const Strings& globs, const std::string& path = "");
  std::string apply(std::string_view text) const;

 private:
  void add_with_numbers(const Value& secret);
  void add_string(const std::string& secret);

  Strings secrets_;
};

}  // namespace brine::inspect
