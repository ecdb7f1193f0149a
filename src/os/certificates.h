#pragma once

#include <string>

namespace brine::os {

/// The file of the authorities that this machine trusts: $SSL_CERT_FILE, or where its distribution keeps them. The
/// libraries that the packages bring know no such place themselves. Empty when there is none.
std::string certificate_store();

}  // namespace brine::os
