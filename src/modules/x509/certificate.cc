#include "modules/x509/certificate.h"

#include <openssl/pkcs12.h>
#include <openssl/x509v3.h>

#include <algorithm>
#include <ctime>

#include "base/digest.h"
#include "base/text.h"
#include "modules/x509/libcrypto.h"
#include "os/descriptor.h"

namespace brine::modules::pki {
namespace {

BRINE_FROM_OPENSSL(ASN1_OBJECT_free);
BRINE_FROM_OPENSSL(ASN1_STRING_free);
BRINE_FROM_OPENSSL(ASN1_STRING_get0_data);
BRINE_FROM_OPENSSL(ASN1_STRING_length);
BRINE_FROM_OPENSSL(ASN1_STRING_print_ex);
BRINE_FROM_OPENSSL(ASN1_STRING_set);
BRINE_FROM_OPENSSL(ASN1_STRING_type_new);
BRINE_FROM_OPENSSL(ASN1_TIME_set);
BRINE_FROM_OPENSSL(ASN1_TIME_to_tm);
BRINE_FROM_OPENSSL(BN_bin2bn);
BRINE_FROM_OPENSSL(BN_bn2dec);
BRINE_FROM_OPENSSL(BN_free);
BRINE_FROM_OPENSSL(CRYPTO_free);
BRINE_FROM_OPENSSL(EVP_PKEY_free);
BRINE_FROM_OPENSSL(EVP_get_digestbyname);
BRINE_FROM_OPENSSL(NCONF_free);
BRINE_FROM_OPENSSL(NCONF_new);
BRINE_FROM_OPENSSL(OBJ_find_sigid_algs);
BRINE_FROM_OPENSSL(OBJ_nid2ln);
BRINE_FROM_OPENSSL(OBJ_nid2sn);
BRINE_FROM_OPENSSL(OBJ_obj2nid);
BRINE_FROM_OPENSSL(OBJ_obj2txt);
BRINE_FROM_OPENSSL(OBJ_txt2obj);
BRINE_FROM_OPENSSL(OPENSSL_sk_new_null);
BRINE_FROM_OPENSSL(OPENSSL_sk_num);
BRINE_FROM_OPENSSL(OPENSSL_sk_pop_free);
BRINE_FROM_OPENSSL(OPENSSL_sk_push);
BRINE_FROM_OPENSSL(OPENSSL_sk_value);
BRINE_FROM_OPENSSL(PKCS12_create);
BRINE_FROM_OPENSSL(PKCS12_free);
BRINE_FROM_OPENSSL(PKCS12_parse);
BRINE_FROM_OPENSSL(PKCS12_set_mac);
BRINE_FROM_OPENSSL(X509V3_EXT_nconf);
BRINE_FROM_OPENSSL(X509V3_EXT_print);
BRINE_FROM_OPENSSL(X509V3_set_ctx);
BRINE_FROM_OPENSSL(X509V3_set_nconf);
BRINE_FROM_OPENSSL(X509_EXTENSION_create_by_OBJ);
BRINE_FROM_OPENSSL(X509_EXTENSION_free);
BRINE_FROM_OPENSSL(X509_EXTENSION_get_critical);
BRINE_FROM_OPENSSL(X509_EXTENSION_get_data);
BRINE_FROM_OPENSSL(X509_EXTENSION_get_object);
BRINE_FROM_OPENSSL(X509_NAME_ENTRY_get_data);
BRINE_FROM_OPENSSL(X509_NAME_ENTRY_get_object);
BRINE_FROM_OPENSSL(X509_NAME_add_entry_by_txt);
BRINE_FROM_OPENSSL(X509_NAME_entry_count);
BRINE_FROM_OPENSSL(X509_NAME_free);
BRINE_FROM_OPENSSL(X509_NAME_get_entry);
BRINE_FROM_OPENSSL(X509_NAME_hash_ex);
BRINE_FROM_OPENSSL(X509_NAME_new);
BRINE_FROM_OPENSSL(X509_REQ_add_extensions);
BRINE_FROM_OPENSSL(X509_REQ_free);
BRINE_FROM_OPENSSL(X509_REQ_get_X509_PUBKEY);
BRINE_FROM_OPENSSL(X509_REQ_get_extensions);
BRINE_FROM_OPENSSL(X509_REQ_get_signature_nid);
BRINE_FROM_OPENSSL(X509_REQ_get_subject_name);
BRINE_FROM_OPENSSL(X509_REQ_get_version);
BRINE_FROM_OPENSSL(X509_REQ_new);
BRINE_FROM_OPENSSL(X509_REQ_set_pubkey);
BRINE_FROM_OPENSSL(X509_REQ_set_subject_name);
BRINE_FROM_OPENSSL(X509_REQ_sign);
BRINE_FROM_OPENSSL(X509_REQ_verify);
BRINE_FROM_OPENSSL(X509_add_ext);
BRINE_FROM_OPENSSL(X509_alias_get0);
BRINE_FROM_OPENSSL(X509_free);
BRINE_FROM_OPENSSL(X509_get0_extensions);
BRINE_FROM_OPENSSL(X509_get0_notAfter);
BRINE_FROM_OPENSSL(X509_get0_notBefore);
BRINE_FROM_OPENSSL(X509_get0_serialNumber);
BRINE_FROM_OPENSSL(X509_get_X509_PUBKEY);
BRINE_FROM_OPENSSL(X509_get_issuer_name);
BRINE_FROM_OPENSSL(X509_get_serialNumber);
BRINE_FROM_OPENSSL(X509_get_signature_nid);
BRINE_FROM_OPENSSL(X509_get_subject_name);
BRINE_FROM_OPENSSL(X509_get_version);
BRINE_FROM_OPENSSL(X509_getm_notAfter);
BRINE_FROM_OPENSSL(X509_getm_notBefore);
BRINE_FROM_OPENSSL(X509_new);
BRINE_FROM_OPENSSL(X509_set_issuer_name);
BRINE_FROM_OPENSSL(X509_set_pubkey);
BRINE_FROM_OPENSSL(X509_set_subject_name);
BRINE_FROM_OPENSSL(X509_set_version);
BRINE_FROM_OPENSSL(X509_sign);
BRINE_FROM_OPENSSL(X509_verify);
BRINE_FROM_OPENSSL(d2i_PKCS12);
BRINE_FROM_OPENSSL(d2i_X509);
BRINE_FROM_OPENSSL(d2i_X509_NAME);
BRINE_FROM_OPENSSL(d2i_X509_REQ);
BRINE_FROM_OPENSSL(i2d_PKCS12);
BRINE_FROM_OPENSSL(i2d_X509);
BRINE_FROM_OPENSSL(i2d_X509_NAME);
BRINE_FROM_OPENSSL(i2d_X509_PUBKEY);
BRINE_FROM_OPENSSL(i2d_X509_REQ);

using Extensions = STACK_OF(X509_EXTENSION);

constexpr std::size_t serial_bytes = 20;
constexpr int pkcs12_rounds = 50000;

void free_extensions(Extensions* extensions) { sk_X509_EXTENSION_pop_free(extensions, X509_EXTENSION_free); }
void free_certificates(STACK_OF(X509) * certificates) { sk_X509_pop_free(certificates, X509_free); }

std::string text_of(const ASN1_STRING* text) {
  return {reinterpret_cast<const char*>(ASN1_STRING_get0_data(text)),
          static_cast<std::size_t>(ASN1_STRING_length(text))};
}

std::string name_of(const ASN1_OBJECT* object) {
  if (const int known = OBJ_obj2nid(object); known != NID_undef) return OBJ_nid2sn(known);
  char numbers[128] = {};
  OBJ_obj2txt(numbers, sizeof numbers, object, 1);
  return numbers;
}

std::int64_t seconds_of(const ASN1_TIME* time) {
  std::tm parts{};
  check(ASN1_TIME_to_tm(time, &parts) == 1, "read a date");
  return timegm(&parts);
}

Name described(const X509_NAME* name) {
  Name result{.der = to_der<X509_NAME>(i2d_X509_NAME, name),
              .hash = X509_NAME_hash_ex(name, nullptr, nullptr, nullptr)};
  for (int at = 0; at < X509_NAME_entry_count(name); ++at) {
    const X509_NAME_ENTRY* entry = X509_NAME_get_entry(name, at);
    result.fields.emplace_back(name_of(X509_NAME_ENTRY_get_object(entry)), written_by([&](BIO* sink) {
                                 ASN1_STRING_print_ex(sink, X509_NAME_ENTRY_get_data(entry), ASN1_STRFLGS_UTF8_CONVERT);
                               }));
  }
  return result;
}

Extension described(X509_EXTENSION* extension) {
  const std::string text = written_by([&](BIO* sink) { X509V3_EXT_print(sink, extension, X509V3_EXT_DEFAULT, 0); });
  ERR_clear_error();
  return {name_of(X509_EXTENSION_get_object(extension)), X509_EXTENSION_get_critical(extension) != 0,
          text_of(X509_EXTENSION_get_data(extension)), to_valid_utf8(text)};
}

void describe_shared(Certificate& result, const X509_PUBKEY* key, const Extensions* extensions, int signature) {
  result.public_key = to_der<X509_PUBKEY>(i2d_X509_PUBKEY, key);
  for (int at = 0; at < sk_X509_EXTENSION_num(extensions); ++at)
    result.extensions.push_back(described(sk_X509_EXTENSION_value(extensions, at)));
  result.signature_algorithm = OBJ_nid2ln(signature);
  int digest = NID_undef;
  OBJ_find_sigid_algs(signature, &digest, nullptr);
  if (digest != NID_undef) result.digest = replace_all(to_lower(OBJ_nid2sn(digest)), "-", "_");
}

Certificate described(const X509* certificate) {
  Certificate result{.der = to_der<X509>(i2d_X509, certificate),
                     .version = X509_get_version(certificate) + 1,
                     .serial = text_of(X509_get0_serialNumber(certificate)),
                     .subject = described(X509_get_subject_name(certificate)),
                     .issuer = described(X509_get_issuer_name(certificate)),
                     .not_before = seconds_of(X509_get0_notBefore(certificate)),
                     .not_after = seconds_of(X509_get0_notAfter(certificate))};
  describe_shared(result, X509_get_X509_PUBKEY(certificate), X509_get0_extensions(certificate),
                  X509_get_signature_nid(certificate));
  return result;
}

Owned<X509> decoded(const std::string& der) { return from_der(d2i_X509, X509_free, der); }
Owned<X509_NAME> built(const Name& name) {
  return from_der(d2i_X509_NAME, X509_NAME_free, name.der.empty() ? Name::of({}).der : name.der);
}

Owned<X509_EXTENSION> built(const Extension& extension) {
  const Owned<ASN1_OBJECT> object(OBJ_txt2obj(extension.name.c_str(), 0), ASN1_OBJECT_free);
  const Owned<ASN1_STRING> value(ASN1_STRING_type_new(V_ASN1_OCTET_STRING), ASN1_STRING_free);
  check(object && ASN1_STRING_set(value.get(), extension.der.data(), static_cast<int>(extension.der.size())) == 1,
        "add an extension");
  return {X509_EXTENSION_create_by_OBJ(nullptr, object.get(), extension.critical ? 1 : 0, value.get()),
          X509_EXTENSION_free};
}

Key public_key_of(const std::string& der) {
  if (auto key = Key::read_public(der)) return *key;
  throw Error("The public key is of a kind that OpenSSL does not know");
}

Owned<X509> built(const Certificate& draft) {
  Owned<X509> certificate(X509_new(), X509_free);
  X509* made = certificate.get();
  check(X509_set_version(made, X509_VERSION_3) == 1 &&
            ASN1_STRING_set(X509_get_serialNumber(made), draft.serial.data(), static_cast<int>(draft.serial.size())) ==
                1 &&
            X509_set_subject_name(made, built(draft.subject).get()) == 1 &&
            X509_set_issuer_name(made, built(draft.issuer).get()) == 1 &&
            ASN1_TIME_set(X509_getm_notBefore(made), draft.not_before) != nullptr &&
            ASN1_TIME_set(X509_getm_notAfter(made), draft.not_after) != nullptr &&
            X509_set_pubkey(made, public_key_of(draft.public_key).handle()) == 1,
        "build the certificate");
  for (const Extension& extension : draft.extensions)
    check(X509_add_ext(made, built(extension).get(), -1) == 1, "add an extension");
  return certificate;
}

const EVP_MD* digest_named(const std::string& name) {
  const EVP_MD* digest = EVP_get_digestbyname(os::c_string(replace_all(name, "_", "-")));
  if (digest == nullptr || !to_lower(name).starts_with("sha")) throw Error("Invalid value '{}' for digest", name);
  return digest;
}

const EVP_MD* digest_for(const Key& key, const std::string& name) { return key.bits() ? digest_named(name) : nullptr; }

/// The DER of each block with this label, or `material` itself when it is not PEM.
Strings encodings_in(const std::string& material, std::string_view label) {
  if (!contains(material, "-----BEGIN")) return {material};
  Strings encodings;
  for (const PemBlock& block : pem_blocks(material)) {
    if (block.label.ends_with(label)) encodings.push_back(block.der);
  }
  return encodings;
}

}  // namespace

Name Name::of(const Fields& fields) {
  const Owned<X509_NAME> name(X509_NAME_new(), X509_NAME_free);
  for (const auto& [field, value] : fields) {
    check(X509_NAME_add_entry_by_txt(name.get(), os::c_string(field), MBSTRING_UTF8, bytes_of(value),
                                     static_cast<int>(value.size()), -1, 0) == 1,
          fmt::format("use '{}' as the {} of a name", value, field));
  }
  return described(name.get());
}

std::string Name::get(std::string_view field) const {
  const auto found = std::ranges::find(fields, field, &Fields::value_type::first);
  return found == fields.end() ? "" : found->second;
}

const Extension* Certificate::find(std::string_view extension) const {
  const auto found = std::ranges::find(extensions, extension, &Extension::name);
  return found == extensions.end() ? nullptr : &*found;
}

std::vector<Certificate> certificates_in(const std::string& material) {
  std::vector<Certificate> certificates;
  for (const std::string& der : encodings_in(material, "CERTIFICATE")) {
    if (const Owned<X509> certificate = decoded(der)) certificates.push_back(described(certificate.get()));
  }
  return certificates;
}

Certificate read_certificate(const std::string& material) {
  const std::vector<Certificate> certificates = certificates_in(material);
  if (certificates.empty()) throw Error("Could not load a certificate, neither as PEM nor as DER");
  return certificates.front();
}

std::optional<Certificate> request_in(const std::string& material) {
  for (const std::string& der : encodings_in(material, "CERTIFICATE REQUEST")) {
    const Owned<X509_REQ> request = from_der(d2i_X509_REQ, X509_REQ_free, der);
    if (!request) continue;
    Certificate result{.der = der,
                       .version = X509_REQ_get_version(request.get()) + 1,
                       .subject = described(X509_REQ_get_subject_name(request.get()))};
    const Owned<Extensions> extensions(X509_REQ_get_extensions(request.get()), &free_extensions);
    describe_shared(result, X509_REQ_get_X509_PUBKEY(request.get()), extensions.get(),
                    X509_REQ_get_signature_nid(request.get()));
    return result;
  }
  return std::nullopt;
}

Certificate read_request(const std::string& material) {
  const std::optional<Certificate> request = request_in(material);
  if (!request) throw Error("Could not load a certificate signing request, neither as PEM nor as DER");
  check(X509_REQ_verify(from_der(d2i_X509_REQ, X509_REQ_free, request->der).get(),
                        public_key_of(request->public_key).handle()) == 1,
        "verify the signing request");
  return *request;
}

std::string public_key_in(const std::string& material, const Passphrase& passphrase) {
  for (const std::string& der : encodings_in(material, "PUBLIC KEY")) {
    if (const auto key = Key::read_public(der)) return key->public_der();
  }
  if (const auto certificates = certificates_in(material); !certificates.empty())
    return certificates.front().public_key;
  if (const auto request = request_in(material)) return request->public_key;
  try {
    return Key::read_private(material, passphrase).public_der();
  } catch (const KeyError& error) {
    if (error.cause != KeyError::Cause::not_a_key) throw;
    throw Error("Could not load key as certificate, public key, private key or CSR");
  }
}

bool is_signed_by(const Certificate& certificate, const std::string& public_key) {
  const bool holds = X509_verify(decoded(certificate.der).get(), public_key_of(public_key).handle()) == 1;
  ERR_clear_error();
  return holds;
}

void check_digest(const std::string& digest) { digest_named(digest); }

Certificate sign_certificate(const Certificate& draft, const Key& key, const std::string& digest) {
  const Owned<X509> certificate = built(draft);
  check(X509_sign(certificate.get(), key.handle(), digest_for(key, digest)) > 0, "sign the certificate");
  return described(certificate.get());
}

PemBlock sign_request(const Certificate& draft, const Key& key, const std::string& digest) {
  const Owned<X509_REQ> request(X509_REQ_new(), X509_REQ_free);
  const Owned<X509> holder = built(draft);
  check(X509_REQ_set_subject_name(request.get(), X509_get_subject_name(holder.get())) == 1 &&
            X509_REQ_set_pubkey(request.get(), key.handle()) == 1 &&
            (draft.extensions.empty() ||
             X509_REQ_add_extensions(request.get(), X509_get0_extensions(holder.get())) == 1) &&
            X509_REQ_sign(request.get(), key.handle(), digest_for(key, digest)) > 0,
        "sign the request");
  return {"CERTIFICATE REQUEST", to_der<X509_REQ>(i2d_X509_REQ, request.get())};
}

Extension make_extension(const std::string& name, const std::string& definition, const Certificate& subject,
                         const Certificate& issuer) {
  const Owned<X509> own = built(subject);
  const Owned<X509> signer = built(issuer);
  const Owned<CONF> no_sections(NCONF_new(nullptr), NCONF_free);  // without any, OpenSSL refuses some extensions
  X509V3_CTX context{};
  X509V3_set_ctx(&context, signer.get(), own.get(), nullptr, nullptr, 0);
  X509V3_set_nconf(&context, no_sections.get());
  const Owned<X509_EXTENSION> extension(
      X509V3_EXT_nconf(no_sections.get(), &context, name.c_str(), os::c_string(definition)), X509_EXTENSION_free);
  check(extension != nullptr, fmt::format("use '{}' as {}", definition, name));
  return described(extension.get());
}

std::string short_name_of(const std::string& object) {
  const Owned<ASN1_OBJECT> known(OBJ_txt2obj(os::c_string(object), 0), ASN1_OBJECT_free);
  ERR_clear_error();
  return known ? name_of(known.get()) : object;
}

std::string decimal_of(const std::string& serial) {
  const Owned<BIGNUM> number(BN_bin2bn(bytes_of(serial), static_cast<int>(serial.size()), nullptr), BN_free);
  const Owned<char> digits(BN_bn2dec(number.get()), [](char* text) { OPENSSL_free(text); });
  return digits.get();
}

std::string random_serial() {
  std::string serial = random_bytes(serial_bytes);
  serial[0] = static_cast<char>((serial[0] & 0x3f) | 0x40);  // positive, and always of the same length
  return serial;
}

std::string write_pkcs12(const Pkcs12& bundle, const Key& key, const Passphrase& passphrase, bool for_old_readers) {
  const Owned<STACK_OF(X509)> chain(sk_X509_new_null(), &free_certificates);
  for (std::size_t at = 1; at < bundle.certificates.size(); ++at)
    sk_X509_push(chain.get(), decoded(bundle.certificates[at].der).release());
  constexpr int no_cipher = -1;
  const int cipher = !passphrase       ? no_cipher
                     : for_old_readers ? NID_pbe_WithSHA1And3_Key_TripleDES_CBC
                                       : NID_aes_256_cbc;
  const char* secret = passphrase ? os::c_string(*passphrase) : nullptr;
  const Owned<PKCS12> made(
      PKCS12_create(secret, bundle.friendly_name.empty() ? nullptr : bundle.friendly_name.c_str(), key.handle(),
                    decoded(bundle.certificates.at(0).der).get(), chain.get(), cipher, cipher, pkcs12_rounds, -1, 0),
      PKCS12_free);
  check(made && PKCS12_set_mac(made.get(), secret, -1, nullptr, 0, PKCS12_DEFAULT_ITER,
                               digest_named(for_old_readers ? "sha1" : "sha256")) == 1,
        "write PKCS #12");
  return to_der<PKCS12>(i2d_PKCS12, made.get());
}

std::optional<Pkcs12> read_pkcs12(const std::string& material, const Passphrase& passphrase) {
  const Owned<PKCS12> file = from_der(d2i_PKCS12, PKCS12_free, material);
  if (!file) return std::nullopt;
  EVP_PKEY* key = nullptr;
  X509* first = nullptr;
  STACK_OF(X509)* others = nullptr;
  const bool opened =
      PKCS12_parse(file.get(), passphrase ? os::c_string(*passphrase) : nullptr, &key, &first, &others) == 1;
  EVP_PKEY_free(key);
  const Owned<X509> certificate(first, X509_free);
  const Owned<STACK_OF(X509)> chain(others, &free_certificates);
  ERR_clear_error();
  if (!opened) throw KeyError(KeyError::Cause::wrong_passphrase);
  if (!certificate) return std::nullopt;
  Pkcs12 bundle{.certificates = {described(first)}};
  for (int at = 0; at < sk_X509_num(others); ++at) bundle.certificates.push_back(described(sk_X509_value(others, at)));
  int length = 0;
  if (const unsigned char* alias = X509_alias_get0(first, &length)) bundle.friendly_name.assign(alias, alias + length);
  return bundle;
}

}  // namespace brine::modules::pki
