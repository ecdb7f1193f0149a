#pragma once

#include "modules/x509/certificate.h"

/// From Salt's arguments, such as CN, subjectAltName and signing_cert, to a certificate. They travel as a dict, because
/// that is how a signing policy overrides them and how they reach a CA.
namespace brine::modules::pki {

inline constexpr int default_days_valid = 365;

/// Without those that are None, and under x509_v2's names where the older module had others.
Dict normalized(const Dict& options);
/// Those that mean nothing for a certificate or a request.
Strings unknown_options(const Dict& options);
/// `options` under a signing policy, which has the last word.
Dict with_policy(Dict options, const Dict& policy);

Passphrase passphrase_in(const Dict& options, std::string_view name);
/// Of the key that `name` gives, with the passphrase that `name`_passphrase gives.
Key private_key_in(const Dict& options, const std::string& name);
std::string digest_in(const Dict& options);

struct Draft {
  Certificate certificate;
  std::string issuer_key;  // public, as DER
};

/// All of a certificate but its signature. From the one that it would replace, it takes the spelling of the subject and
/// the key's identifier, by which the certificates of a CA refer to it.
Draft draft_certificate(const Dict& options, const Certificate* previous = nullptr);
Certificate draft_request(const Dict& options, const Certificate* previous = nullptr);
/// Signs with the `signing_private_key`, and leaves a copy in the `copypath`.
Certificate issue(const Dict& options, const Certificate* previous = nullptr);

/// The `changes` of the states, for the subject, the key, the digest and the extensions.
Dict differences_from(const Certificate& current, const Certificate& draft, const Dict& options);

/// A name as RFC 4514 writes it, the most specific field first.
std::string text_of(const Name& name);
/// x509_v2's names for the fields of a subject, in its order, each with OpenSSL's.
Dict subject_fields();
/// The extensions that can be asked for.
Strings extension_names();

/// One extension, from any of the forms that Salt takes, in OpenSSL's syntax.
std::string extension_definition(const std::string& name, const Value& given);

}  // namespace brine::modules::pki
