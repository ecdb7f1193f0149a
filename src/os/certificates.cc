#include "os/certificates.h"

#include "os/files.h"
#include "os/process.h"

namespace brine::os {

std::string certificate_store() {
  if (const auto chosen = get_env("SSL_CERT_FILE"); chosen && !chosen->empty()) return *chosen;
  for (const char* path : {"/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem",  // RedHat
                           "/etc/ssl/ca-bundle.pem",                             // SUSE
                           "/etc/ssl/certs/ca-certificates.crt"}) {              // Debian, Ubuntu and Arch
    if (exists(path)) return path;
  }
  return "";
}

}  // namespace brine::os
