#pragma once

#include "function/declaration.h"
#include "modules/x509/files.h"

/// The arguments that the functions and the states of x509 share.
namespace brine::modules::pki {

struct SigningArgs : EncodingArgs {
  std::string ca_server;
  std::string signing_policy;
  Value private_key;
  Dict options;

  /// `options` and the key, normalized.
  Dict all_options() const;
};

struct KeyArgs {
  std::string algo = "rsa";
  std::optional<std::int64_t> keysize;
  std::optional<std::int64_t> bits;
  Passphrase passphrase;

  std::optional<std::int64_t> size() const { return bits ? bits : keysize; }
};

/// One for each option that means nothing.
Strings warnings_about(const Dict& options);

inline constexpr std::string_view request_options_doc =
    "private_key_passphrase, digest, subject or its fields (CN, O and the like), and extensions such as "
    "subjectAltName.";

template <class A>
Declaration<A> with_encoding(Declaration<A> declaration) {
  return declaration.optional("encoding", &EncodingArgs::encoding, "pem, der or pkcs12.")
      .optional("append_certs", &A::append_certs, "Certificates to put after it, such as those of its chain.")
      .optional("pkcs12_passphrase", &A::pkcs12_passphrase, "Encrypts PKCS #12.")
      .optional("pkcs12_encryption_compat", &A::pkcs12_encryption_compat,
                "With the weak ciphers that old readers need.")
      .optional("pkcs12_friendlyname", &A::pkcs12_friendlyname, "Its name within PKCS #12.");
}

template <class A>
Declaration<A> with_signing(Declaration<A> declaration) {
  return with_encoding(
             declaration
                 .optional("ca_server", &A::ca_server,
                           "The minion that signs. The master's `peer` must allow asking it.")
                 .optional("signing_policy", &A::signing_policy, "An entry of the signer's x509_signing_policies."))
      .unsupported({"managed_private_key", "issuingDistributionPoint"})
      .keywords("kwargs", &A::options,
                "signing_private_key, signing_cert, private_key, public_key, csr and their passphrases; days_valid, "
                "not_before, "
                "not_after, serial_number, digest, copypath; subject or its fields (CN, O and the like); and "
                "extensions such as "
                "subjectAltName, basicConstraints and keyUsage.");
}

template <class A>
Declaration<A> with_key(Declaration<A> declaration) {
  return declaration.optional("algo", &A::algo, "rsa, ec, ed25519 or ed448.")
      .optional("keysize", &A::keysize, "Its bits. Default: 2048 for rsa, 256 for ec.")
      .optional("passphrase", &A::passphrase, "Encrypts it.")
      .optional("encoding", &EncodingArgs::encoding, "pem or der.");
}

template <class A>
Declaration<A> with_older_key_options(Declaration<A> declaration) {
  return declaration.optional("bits", &A::bits, "The older name of `keysize`.")
      .inert({"cipher", "verbose", "text"}, "Salt no longer uses it either.")
      .inert({"pkcs12_encryption_compat"}, "It matters only with PKCS #12.");
}

}  // namespace brine::modules::pki
