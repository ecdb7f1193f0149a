#include "modules/x509/keys.h"

#include <openssl/decoder.h>
#include <openssl/pem.h>
#include <openssl/x509.h>

#include <algorithm>

#include "base/digest.h"
#include "base/regex.h"
#include "base/text.h"
#include "modules/shared/resource.h"
#include "modules/x509/libcrypto.h"
#include "os/files.h"

namespace brine::modules::pki {
namespace {

BRINE_FROM_OPENSSL(EVP_PKEY_free);
BRINE_FROM_OPENSSL(EVP_PKEY_get_base_id);
BRINE_FROM_OPENSSL(EVP_PKEY_get_bits);
BRINE_FROM_OPENSSL(EVP_aes_256_cbc);
BRINE_FROM_OPENSSL(OSSL_DECODER_CTX_free);
BRINE_FROM_OPENSSL(OSSL_DECODER_CTX_new_for_pkey);
BRINE_FROM_OPENSSL(OSSL_DECODER_CTX_set_pem_password_cb);
BRINE_FROM_OPENSSL(OSSL_DECODER_from_data);
BRINE_FROM_OPENSSL(d2i_PUBKEY);
BRINE_FROM_OPENSSL(i2d_PKCS8PrivateKey_bio);
BRINE_FROM_OPENSSL(i2d_PUBKEY);

constexpr std::size_t pem_line_length = 64;
constexpr std::int64_t default_rsa_bits = 2048;
constexpr std::int64_t largest_rsa_bits = 16384;
constexpr std::int64_t default_ec_bits = 256;

std::optional<std::string> from_hex(std::string_view text) {
  if (text.size() % 2 != 0 || text.find_first_not_of("0123456789abcdefABCDEF") != std::string_view::npos)
    return std::nullopt;
  std::string bytes;
  for (; !text.empty(); text.remove_prefix(2)) bytes += static_cast<char>(parse_int(text.substr(0, 2), 16).value());
  return bytes;
}

const char* message_for(KeyError::Cause cause) {
  if (cause == KeyError::Cause::needs_passphrase) return "Private key is encrypted. Please provide a password.";
  if (cause == KeyError::Cause::wrong_passphrase) return "Bad decrypt - is the password correct?";
  return "Could not load a private key, neither as PEM nor as DER";
}

/// OpenSSL asks only for a key that is encrypted, and would otherwise ask on the terminal.
struct PassphraseRequest {
  const Passphrase& passphrase;
  bool was_made = false;

  static int answer(char* buffer, int capacity, int /*for_writing*/, void* opaque) {
    auto& request = *static_cast<PassphraseRequest*>(opaque);
    request.was_made = true;
    if (!request.passphrase || request.passphrase->size() > static_cast<std::size_t>(capacity)) return -1;
    return static_cast<int>(request.passphrase->copy(buffer, capacity));
  }
};

}  // namespace

std::string PemBlock::text() const {
  std::string text = fmt::format("-----BEGIN {}-----\n{}", label, headers);
  const std::string body = base64_encode(der);
  for (std::size_t at = 0; at < body.size(); at += pem_line_length) text += body.substr(at, pem_line_length) + "\n";
  return text + fmt::format("-----END {}-----\n", label);
}

std::vector<PemBlock> pem_blocks(std::string_view text) {
  static const Regex block(
      R"(-----BEGIN ([A-Z0-9 ]+)-----\s*)"
      R"((?:Proc-Type: 4,ENCRYPTED\s*DEK-Info: (DES[A-Z3-]+,[0-9A-F]{16}|[A-Z0-9-]+,[0-9A-F]{32}))?)"
      R"(([A-Za-z0-9+/=\s]+)-----END \1-----)");
  const std::string plain = to_valid_utf8(replace_all(text, "\\n", "\n"));
  std::vector<PemBlock> blocks;
  for (const RegexMatch& match : block.find_all(plain)) {
    const std::string headers =
        match[2].empty() ? "" : fmt::format("Proc-Type: 4,ENCRYPTED\nDEK-Info: {}\n\n", match[2]);
    if (auto der = base64_decode(match[3])) blocks.push_back({std::string(match[1]), std::move(*der), headers});
  }
  return blocks;
}

std::string inline_material(const Value& given, std::string_view what) {
  if (!given.is_string() && !given.is_bytes()) throw Error("The {} is missing, or is not text", what);
  const std::string& text = given.as_string();
  if (given.is_bytes() || contains(text, "-----BEGIN")) return text;
  if (auto bytes = from_hex(text)) return std::move(*bytes);
  if (auto bytes = base64_decode(text.starts_with("b64:") ? text.substr(4) : text); bytes && !text.starts_with('/')) {
    return std::move(*bytes);
  }
  throw Error("The {} is neither an existing file nor PEM, base64 or hexadecimal text", what);
}

std::string material_of(const Value& given, std::string_view what) {
  const std::string text = given.is_string() ? given.as_string() : "";
  if (text.empty() || contains(text, "-----BEGIN") || contains(text, "\n")) return inline_material(given, what);
  if (os::is_file(text)) return os::read_file(text);
  if (text.starts_with('/')) throw Unavailable("The {} {} does not exist", what, text);
  return inline_material(given, what);
}

std::string pretty_hex(std::string_view bytes) {
  Strings pairs;
  for (const char byte : bytes) pairs.push_back(fmt::format("{:02X}", static_cast<unsigned char>(byte)));
  return join(pairs, ":");
}

KeyError::KeyError(Cause why) : Error("{}", message_for(why)), cause(why) {}

Key::Key(evp_pkey_st* handle) : handle_(handle, EVP_PKEY_free) {}

std::optional<std::int64_t> Key::check_size(const std::string& algorithm, std::optional<std::int64_t> bits) {
  if (algorithm == "rsa") {
    if (!bits || (*bits >= default_rsa_bits && *bits <= largest_rsa_bits)) return bits.value_or(default_rsa_bits);
    throw Error("RSA key size must be from {} to {} bits.", default_rsa_bits, largest_rsa_bits);
  }
  if (algorithm == "ec") {
    if (!bits || bits == 256 || bits == 384 || bits == 521) return bits.value_or(default_ec_bits);
    throw Error("EC key size must be either 256, 384, 521 bits.");
  }
  if (algorithm != "ed25519" && algorithm != "ed448") {
    throw Error("Invalid algorithm specified for generating private key: {}. Valid: rsa, ec, ed25519, ed448",
                algorithm);
  }
  if (bits) throw Error("keysize is an invalid parameter for {}", algorithm);
  return std::nullopt;
}

Key Key::generate(const std::string& algorithm, std::optional<std::int64_t> bits) {
  const std::int64_t size = check_size(algorithm, bits).value_or(0);
  const auto make = BRINE_IMPORT(openssl(), EVP_PKEY_Q_keygen);
  const std::string kind = to_upper(algorithm);
  Key key(algorithm == "ec" ? make(nullptr, nullptr, kind.c_str(), fmt::format("P-{}", size).c_str())
                            : make(nullptr, nullptr, kind.c_str(), static_cast<std::size_t>(size)));
  check(key.handle() != nullptr, "generate a key");
  return key;
}

Key Key::read_private(const std::string& material, const Passphrase& passphrase) {
  // The file may hold certificates or parameters too.
  const std::vector<PemBlock> blocks = pem_blocks(material);
  const auto block =
      std::ranges::find_if(blocks, [](const PemBlock& each) { return each.label.ends_with("PRIVATE KEY"); });
  if (material.empty() || (!blocks.empty() && block == blocks.end())) throw KeyError(KeyError::Cause::not_a_key);
  const std::string encoded = blocks.empty() ? material : block->text();

  EVP_PKEY* handle = nullptr;
  const Owned<OSSL_DECODER_CTX> decoder(OSSL_DECODER_CTX_new_for_pkey(&handle, blocks.empty() ? "DER" : "PEM", nullptr,
                                                                      nullptr, EVP_PKEY_KEYPAIR, nullptr, nullptr),
                                        OSSL_DECODER_CTX_free);
  PassphraseRequest request{passphrase};
  OSSL_DECODER_CTX_set_pem_password_cb(decoder.get(), &PassphraseRequest::answer, &request);
  const unsigned char* data = bytes_of(encoded);
  std::size_t size = encoded.size();
  OSSL_DECODER_from_data(decoder.get(), &data, &size);
  ERR_clear_error();
  if (handle == nullptr) {
    using enum KeyError::Cause;
    throw KeyError(!request.was_made ? not_a_key : passphrase ? wrong_passphrase : needs_passphrase);
  }
  Key key(handle);
  key.was_encrypted_ = request.was_made;
  return key;
}

std::optional<Key> Key::read_public(const std::string& der) {
  Owned<EVP_PKEY> handle = from_der(d2i_PUBKEY, EVP_PKEY_free, der);
  return handle ? std::optional(Key(handle.release())) : std::nullopt;
}

PemBlock Key::private_block(const Passphrase& passphrase) const {
  if (passphrase && passphrase->empty()) throw Error("A passphrase cannot be empty");
  return {passphrase ? "ENCRYPTED PRIVATE KEY" : "PRIVATE KEY", written_by([&](BIO* sink) {
            check(i2d_PKCS8PrivateKey_bio(sink, handle(), passphrase ? EVP_aes_256_cbc() : nullptr,
                                          passphrase ? passphrase->data() : nullptr,
                                          passphrase ? static_cast<int>(passphrase->size()) : 0, nullptr, nullptr) == 1,
                  "encode the key");
          })};
}

std::string Key::public_der() const { return to_der<EVP_PKEY>(i2d_PUBKEY, handle()); }

std::string Key::algorithm() const {
  switch (EVP_PKEY_get_base_id(handle())) {
    case EVP_PKEY_RSA:
      return "rsa";
    case EVP_PKEY_EC:
      return "ec";
    case EVP_PKEY_ED25519:
      return "ed25519";
    case EVP_PKEY_ED448:
      return "ed448";
    default:
      return "other";
  }
}

std::optional<std::int64_t> Key::bits() const {
  if (algorithm().starts_with("ed")) return std::nullopt;
  return EVP_PKEY_get_bits(handle());
}

}  // namespace brine::modules::pki
