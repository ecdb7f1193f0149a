#pragma once

#include <utility>

#include "modules/x509/keys.h"

/// Certificates and signing requests as plain data, and OpenSSL's part in reading and signing them.
namespace brine::modules::pki {

inline constexpr std::int64_t seconds_per_day = 86400;

struct Name {
  /// By OpenSSL's short names, such as CN and emailAddress, the most general first.
  using Fields = std::vector<std::pair<std::string, std::string>>;

  Fields fields{};
  std::string der{};
  unsigned long hash = 0;  // as `openssl x509 -hash` prints it

  static Name of(const Fields& fields);
  /// Empty when it has no such field.
  std::string get(std::string_view field) const;
};

struct Extension {
  std::string name{};  // OpenSSL's short name, or the numbers of one that it does not know
  bool critical = false;
  std::string der{};
  std::string text{};  // as OpenSSL prints it
};

/// A signing request has no issuer, serial number or dates. A draft has no `der` and no signature.
struct Certificate {
  std::string der{};
  long version = 3;
  std::string serial{};  // the bytes of the number
  Name subject{};
  Name issuer{};
  std::int64_t not_before = 0;
  std::int64_t not_after = 0;
  std::string public_key{};  // DER
  std::vector<Extension> extensions{};
  std::string signature_algorithm{};
  std::string digest{};  // such as sha256; empty where the key's kind has no choice

  const Extension* find(std::string_view extension) const;
  std::string pem() const { return PemBlock{"CERTIFICATE", der}.text(); }
};

/// Those of PEM or DER, in their order. None when it holds none.
std::vector<Certificate> certificates_in(const std::string& material);
/// The first. Throws when there is none.
Certificate read_certificate(const std::string& material);
std::optional<Certificate> request_in(const std::string& material);
/// Throws when there is none, or its signature is not that of its own key.
Certificate read_request(const std::string& material);
/// The public key of a public or private key, a certificate or a request, as DER.
std::string public_key_in(const std::string& material, const Passphrase& passphrase = {});

bool is_signed_by(const Certificate& certificate, const std::string& public_key);
Certificate sign_certificate(const Certificate& draft, const Key& key, const std::string& digest);
PemBlock sign_request(const Certificate& draft, const Key& key, const std::string& digest);
/// Throws for a digest that OpenSSL lacks.
void check_digest(const std::string& digest);

/// `definition` is in the syntax of OpenSSL's x509v3_config. It may refer to the key of `subject`, and to `issuer`.
Extension make_extension(const std::string& name, const std::string& definition, const Certificate& subject,
                         const Certificate& issuer);

/// OpenSSL's short name for an object that is given by any name or by its numbers, which stay when it has none.
std::string short_name_of(const std::string& object);
std::string decimal_of(const std::string& serial);
std::string random_serial();

struct Pkcs12 {
  std::vector<Certificate> certificates{};  // the key's own, then its chain
  std::string friendly_name{};
};

std::string write_pkcs12(const Pkcs12& bundle, const Key& key, const Passphrase& passphrase, bool for_old_readers);
/// Nothing when it is something else. Throws KeyError for the wrong passphrase.
std::optional<Pkcs12> read_pkcs12(const std::string& material, const Passphrase& passphrase);

}  // namespace brine::modules::pki
