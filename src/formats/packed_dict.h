#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/value.h"

namespace brine::formats {

/// A dict that stays in the typed dialect of msgpack, where it takes a third of the memory, and from which a few
/// entries can be read without the others.
class PackedDict {
 public:
  /// Throws unless `packed` is a dict.
  explicit PackedDict(std::string packed);

  Value whole() const;
  /// The entries under these keys, and all whose keys are not text.
  Value part(const Strings& keys) const;

 private:
  /// Of a key and its value.
  struct Place {
    std::uint32_t key_hash;
    std::uint32_t start;
    std::uint32_t size;
  };

  std::string packed_;
  std::vector<Place> places_;  // by `key_hash`
};

}  // namespace brine::formats
