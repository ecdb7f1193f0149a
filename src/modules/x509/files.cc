#include "modules/x509/files.h"

#include <sys/stat.h>

#include "base/regex.h"
#include "modules/shared/links.h"
#include "modules/x509/profile.h"
#include "os/write.h"

namespace brine::modules::pki {

void check_encoding(const std::string& encoding, bool also_pkcs12) {
  if (encoding == "pem" || encoding == "der" || (also_pkcs12 && encoding == "pkcs12")) return;
  throw Error("Brine does not support the encoding '{}' here. Valid: der, pem{}", encoding,
              also_pkcs12 ? ", pkcs12" : "");
}

std::string encoded(const PemBlock& block, const std::string& encoding) {
  check_encoding(encoding);
  return encoding == "pem" ? block.text() : block.der;
}

std::vector<Certificate> appended_certificates(const EncodingArgs& args) {
  if (args.encoding == "der" && !args.append_certs.empty()) throw Error("Cannot encode a certificate chain in DER");
  std::vector<Certificate> chain;
  for (const Value& source : args.append_certs)
    chain.push_back(read_certificate(material_of(source, "certificate to append")));
  return chain;
}

std::string encoded(const Certificate& certificate, const EncodingArgs& args, const Dict& options) {
  check_encoding(args.encoding, true);
  std::vector<Certificate> chain = appended_certificates(args);
  if (args.encoding == "der") return certificate.der;
  if (args.encoding == "pem") {
    std::string text = certificate.pem();
    for (const Certificate& appended : chain) text += "\n" + appended.pem();
    return text;
  }
  const bool signs_itself = options.contains("signing_private_key") && !options.contains("signing_cert");
  if (!signs_itself && !options.contains("private_key")) {
    throw Error("Creating a PKCS12-encoded certificate without embedded private key is unsupported");
  }
  chain.insert(chain.begin(), certificate);
  return write_pkcs12({chain, args.pkcs12_friendlyname},
                      private_key_in(options, signs_itself ? "signing_private_key" : "private_key"),
                      args.pkcs12_passphrase, args.pkcs12_encryption_compat);
}

PemBlock pem_entry(const Value& source, const std::string& label) {
  const Regex pattern(label.empty() ? ".*" : label);
  for (const PemBlock& block : pem_blocks(material_of(source, "PEM text"))) {
    if (pattern.full_match(block.label)) return block;
  }
  // Salt shows the text, which may be a key.
  if (label.empty()) throw Error("PEM text not valid");
  throw Error("PEM does not contain a single entry of type {}", label);
}

unsigned private_mode_for(const std::string& path) {
  const auto status = os::status(path);
  return status ? status->mode & ~unsigned{S_IRWXO} : S_IRUSR | S_IWUSR;
}

void save(const std::string& path, const std::string& content, bool is_secret, unsigned new_mode) {
  os::Attributes attributes;
  if (is_secret) {
    attributes.mode = private_mode_for(path);
  } else if (!os::exists(path)) {
    attributes.mode = new_mode;
  }
  os::write_file(followed_place(path), content, attributes);
}

}  // namespace brine::modules::pki
