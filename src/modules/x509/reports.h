#pragma once

#include "modules/x509/certificate.h"

/// Certificates and requests in the words of Salt's three modules.
namespace brine::modules::pki {

Dict certificate_report(const Certificate& certificate);
Dict request_report(const Certificate& request);
/// Those of the x509 module that came before x509_v2.
Dict older_certificate_report(const Certificate& certificate);
Dict older_request_report(const Certificate& request);
/// That of `tls.cert_info`.
Dict tls_report(const Certificate& certificate, const std::string& digest = "sha256");

/// The host names and addresses of its subjectAltName.
Strings alternative_names(const Certificate& certificate);
std::string public_pem(const std::string& der);

}  // namespace brine::modules::pki
