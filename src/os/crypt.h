#pragma once

#include <optional>
#include <string>

namespace brine::os {

/// The password, hashed as crypt(3) does by `setting`, which may be a whole earlier hash. Nothing for a way of hashing
/// that is not known, or an entry that is locked.
std::optional<std::string> crypt_password(const std::string& password, const std::string& setting);

}  // namespace brine::os
