#pragma once

#include <string>
#include <string_view>

namespace brine {

/// What `master_finger` holds: the hash of the lines between BEGIN and END, as pairs joined by ':'.
std::string fingerprint(std::string_view pem, std::string_view hash_type);

}  // namespace brine
