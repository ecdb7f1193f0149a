#include "os/crypt.h"

#include <crypt.h>

#include <memory>

#include "base/shared_library.h"
#include "os/descriptor.h"

namespace brine::os {

std::optional<std::string> crypt_password(const std::string& password, const std::string& setting) {
  static const SharedLibrary library(BRINE_LIBCRYPT);
  const auto work = std::make_unique<crypt_data>();
  const char* hash = BRINE_IMPORT(library, crypt_r)(c_string(password), setting.c_str(), work.get());
  if (hash == nullptr || *hash == '*') return std::nullopt;
  return hash;
}

}  // namespace brine::os
