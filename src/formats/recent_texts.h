#pragma once

#include <array>
#include <string_view>

#include "base/value.h"

namespace brine::formats {

/// A state file says the same few words again and again, so they are made only once.
class RecentTexts {
 public:
  const Value& share(std::string_view text) {
    const std::size_t mark =
        text.empty() ? 0 : text.size() * 31 + text.front() * 7 + text[text.size() / 2] * 3 + text.back();
    Value& known = texts_[mark % texts_.size()];
    if (!known.is_string() || known.as_string() != text) known = text;
    return known;
  }

 private:
  std::array<Value, 128> texts_;
};

}  // namespace brine::formats
