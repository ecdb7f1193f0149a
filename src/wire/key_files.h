#pragma once

#include <string>
#include <string_view>

#include "wire/rsa.h"

namespace brine::wire {

struct KeyPair {
  PrivateKey key;
  std::string public_pem;  // as stored, because peers compare keys as text

  /// Reads `folder`/`name`.pem and .pub, and makes whichever is missing.
  static KeyPair load_or_create(const std::string& folder, const std::string& name, int bits,
                                const std::string& passphrase = "");
};

}  // namespace brine::wire
