#pragma once

#include <string>

#include "modules/shared/source.h"

/// OpenPGP signatures of a source, or of the file that lists its digest. gpg checks them.
namespace brine::modules {

struct SignatureArgs {
  // Each an address, or True for a signature inside the file.
  Value signature;
  Value hash_signature;
  Strings signed_by_any;
  Strings signed_by_all;
  std::string keyring;
  std::string gnupg_home;
  std::string backend = "gpg";
};

/// `source`, with the digest that its signed checksum file gives in the place of that file's address.
SourceFile with_signed_digest(Context& context, SourceFile source, const SignatureArgs& args);
/// Throws unless the copy of `source` at `path` has the signatures that `args` asks for, if any.
void check_signature(Context& context, const SourceFile& source, const std::string& path, const SignatureArgs& args);

template <class D>
D& declare_signers(D& declaration) {
  return declaration
      .optional("source_hash_sig", &SignatureArgs::hash_signature,
                "The address of a signature of the checksum file; True when that file holds it.")
      .optional("signed_by_any", &SignatureArgs::signed_by_any, "Fingerprints of keys, one of which must have signed.")
      .optional("signed_by_all", &SignatureArgs::signed_by_all, "Those of keys that must all have signed.")
      .optional("keyring", &SignatureArgs::keyring, "The keyring, in place of gpg's usual one.")
      .optional("gnupghome", &SignatureArgs::gnupg_home, "gpg's home folder.");
}

inline constexpr std::string_view signature_doc =
    "The address of a signature of the source; True when the source holds it.";
inline constexpr std::string_view signature_backend_doc = "Only gpg.";

}  // namespace brine::modules
