#pragma once

#include "modules/x509/certificate.h"

/// How keys and certificates are put into files.
namespace brine::modules::pki {

struct EncodingArgs {
  std::string encoding = "pem";
  List append_certs;
  Passphrase pkcs12_passphrase;
  bool pkcs12_encryption_compat = false;
  std::string pkcs12_friendlyname;
};

/// Throws unless it is pem or der, or pkcs12 where that is `also_pkcs12`.
void check_encoding(const std::string& encoding, bool also_pkcs12 = false);
std::string encoded(const PemBlock& block, const std::string& encoding);
std::vector<Certificate> appended_certificates(const EncodingArgs& args);
/// With those that are appended. PKCS #12 takes the private key from `options`.
std::string encoded(const Certificate& certificate, const EncodingArgs& args, const Dict& options);

/// The first block whose label matches the pattern `label`, of a file or of text.
PemBlock pem_entry(const Value& source, const std::string& label = "");

/// The mode for a file that is about to hold a private key: the one that it has, without any rights of others.
unsigned private_mode_for(const std::string& path);
/// In one step, and never through another user's link. A new file is private unless `new_mode` says otherwise.
void save(const std::string& path, const std::string& content, bool is_secret, unsigned new_mode = 0600);

}  // namespace brine::modules::pki
