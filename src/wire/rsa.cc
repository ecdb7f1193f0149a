#include "wire/rsa.h"

// The EVP functions offer X9.31 padding only over a hash, and Salt uses it without one.
#define OPENSSL_SUPPRESS_DEPRECATED
#include <openssl/decoder.h>
#include <openssl/encoder.h>
#include <openssl/err.h>
#include <openssl/evp.h>
#include <openssl/rsa.h>

#include "base/digest.h"
#include "base/error.h"
#include "base/openssl.h"

namespace brine::wire {
namespace {

BRINE_FROM_OPENSSL(CRYPTO_clear_free);
BRINE_FROM_OPENSSL(ERR_clear_error);
BRINE_FROM_OPENSSL(EVP_PKEY_CTX_free);
BRINE_FROM_OPENSSL(EVP_PKEY_CTX_new);
BRINE_FROM_OPENSSL(EVP_PKEY_CTX_set_rsa_oaep_md);
BRINE_FROM_OPENSSL(EVP_PKEY_CTX_set_rsa_padding);
BRINE_FROM_OPENSSL(EVP_PKEY_CTX_set_signature_md);
BRINE_FROM_OPENSSL(EVP_PKEY_decrypt);
BRINE_FROM_OPENSSL(EVP_PKEY_decrypt_init);
BRINE_FROM_OPENSSL(EVP_PKEY_encrypt);
BRINE_FROM_OPENSSL(EVP_PKEY_encrypt_init);
BRINE_FROM_OPENSSL(EVP_PKEY_eq);
BRINE_FROM_OPENSSL(EVP_PKEY_free);
BRINE_FROM_OPENSSL(EVP_PKEY_get_base_id);
BRINE_FROM_OPENSSL(EVP_PKEY_get1_RSA);
BRINE_FROM_OPENSSL(EVP_PKEY_get_bits);
BRINE_FROM_OPENSSL(EVP_PKEY_get_size);
BRINE_FROM_OPENSSL(EVP_PKEY_sign);
BRINE_FROM_OPENSSL(EVP_PKEY_sign_init);
BRINE_FROM_OPENSSL(EVP_PKEY_verify);
BRINE_FROM_OPENSSL(EVP_PKEY_verify_init);
BRINE_FROM_OPENSSL(EVP_sha1);
BRINE_FROM_OPENSSL(EVP_sha224);
BRINE_FROM_OPENSSL(OSSL_DECODER_CTX_free);
BRINE_FROM_OPENSSL(OSSL_DECODER_CTX_new_for_pkey);
BRINE_FROM_OPENSSL(OSSL_DECODER_CTX_set_passphrase);
BRINE_FROM_OPENSSL(OSSL_DECODER_from_data);
BRINE_FROM_OPENSSL(OSSL_ENCODER_CTX_free);
BRINE_FROM_OPENSSL(OSSL_ENCODER_CTX_new_for_pkey);
BRINE_FROM_OPENSSL(OSSL_ENCODER_to_data);
BRINE_FROM_OPENSSL(RSA_free);
BRINE_FROM_OPENSSL(RSA_private_encrypt);
BRINE_FROM_OPENSSL(RSA_public_decrypt);

using Bytes = const unsigned char*;
using Transform = int (*)(EVP_PKEY_CTX*, unsigned char*, std::size_t*, Bytes, std::size_t);

Bytes bytes_of(std::string_view text) { return reinterpret_cast<Bytes>(text.data()); }
const EVP_MD* method_of(Hash hash) { return hash == Hash::sha1 ? EVP_sha1() : EVP_sha224(); }

std::string digest_of(std::string_view message, Hash hash) {
  Digest digest(hash == Hash::sha1 ? "sha1" : "sha224");
  digest.update(message);
  return digest.finish();
}

/// One use of a key, with its padding.
class Operation {
 public:
  Operation(EVP_PKEY* key, int (*start)(EVP_PKEY_CTX*), int padding, std::optional<Hash> hash = {})
      : context_(EVP_PKEY_CTX_new(key, nullptr), EVP_PKEY_CTX_free), size_(EVP_PKEY_get_size(key)) {
    bool ready = context_ && start(get()) > 0 && EVP_PKEY_CTX_set_rsa_padding(get(), padding) > 0;
    if (ready && hash) {
      const auto choose =
          padding == RSA_PKCS1_OAEP_PADDING ? EVP_PKEY_CTX_set_rsa_oaep_md : EVP_PKEY_CTX_set_signature_md;
      ready = choose(get(), method_of(*hash)) > 0;
    }
    if (!ready) throw Error("OpenSSL refuses this RSA operation; see the system's cryptographic policy");
  }
  Operation(const Operation&) = delete;
  Operation& operator=(const Operation&) = delete;
  ~Operation() { ERR_clear_error(); }

  EVP_PKEY_CTX* get() const { return context_.get(); }

  std::optional<std::string> attempt(Transform transform, std::string_view input) const {
    std::string output(size_, '\0');
    std::size_t size = output.size();
    if (transform(get(), reinterpret_cast<unsigned char*>(output.data()), &size, bytes_of(input), input.size()) <= 0) {
      return std::nullopt;
    }
    output.resize(size);
    return output;
  }

  std::string run(Transform transform, std::string_view input) const {
    auto output = attempt(transform, input);
    if (!output) throw Error("An RSA operation failed on {} bytes", input.size());
    return std::move(*output);
  }

 private:
  std::unique_ptr<EVP_PKEY_CTX, void (*)(EVP_PKEY_CTX*)> context_;
  std::size_t size_;
};

std::optional<std::string> run_x931(EVP_PKEY* key, int (*transform)(int, Bytes, unsigned char*, RSA*, int),
                                    std::string_view input) {
  const std::unique_ptr<RSA, void (*)(RSA*)> rsa(EVP_PKEY_get1_RSA(key), RSA_free);
  std::string output(EVP_PKEY_get_size(key), '\0');
  if (!rsa || input.size() > output.size()) return std::nullopt;
  const int size = transform(static_cast<int>(input.size()), bytes_of(input),
                             reinterpret_cast<unsigned char*>(output.data()), rsa.get(), RSA_X931_PADDING);
  ERR_clear_error();
  if (size < 0) return std::nullopt;
  output.resize(size);
  return output;
}

/// Reads RSA keys. Setting one up costs far more than using it.
class Decoder {
 public:
  explicit Decoder(int selection)
      : context_(OSSL_DECODER_CTX_new_for_pkey(&key_, "PEM", nullptr, "RSA", selection, nullptr, nullptr),
                 OSSL_DECODER_CTX_free) {}

  std::shared_ptr<EVP_PKEY> read(std::string_view pem, const std::string& passphrase) {
    Bytes data = bytes_of(pem);
    std::size_t size = pem.size();
    OSSL_DECODER_CTX_set_passphrase(context_.get(), bytes_of(passphrase), passphrase.size());
    OSSL_DECODER_from_data(context_.get(), &data, &size);
    ERR_clear_error();
    return {std::exchange(key_, nullptr), EVP_PKEY_free};
  }

 private:
  EVP_PKEY* key_ = nullptr;
  std::unique_ptr<OSSL_DECODER_CTX, void (*)(OSSL_DECODER_CTX*)> context_;
};

std::string encode(const EVP_PKEY* key, int selection, const char* structure) {
  const std::unique_ptr<OSSL_ENCODER_CTX, void (*)(OSSL_ENCODER_CTX*)> context(
      OSSL_ENCODER_CTX_new_for_pkey(key, selection, "PEM", structure, nullptr), OSSL_ENCODER_CTX_free);
  unsigned char* data = nullptr;
  std::size_t size = 0;
  if (OSSL_ENCODER_to_data(context.get(), &data, &size) != 1) throw Error("Cannot write an RSA key as PEM");
  std::string pem(reinterpret_cast<char*>(data), size);
  CRYPTO_clear_free(data, size, OPENSSL_FILE, OPENSSL_LINE);
  return pem;
}

std::optional<Hash> parse_name(std::string_view name, std::string (*name_of)(Hash)) {
  for (const Hash hash : {Hash::sha1, Hash::sha224}) {
    if (name == name_of(hash)) return hash;
  }
  return std::nullopt;
}

}  // namespace

std::string encryption_name(Hash hash) { return hash == Hash::sha1 ? "OAEP-SHA1" : "OAEP-SHA224"; }
std::string signing_name(Hash hash) { return hash == Hash::sha1 ? "PKCS1v15-SHA1" : "PKCS1v15-SHA224"; }
std::optional<Hash> parse_encryption_name(std::string_view name) { return parse_name(name, &encryption_name); }
std::optional<Hash> parse_signing_name(std::string_view name) { return parse_name(name, &signing_name); }

PublicKey PublicKey::parse(std::string_view pem) {
  thread_local Decoder decoder(EVP_PKEY_PUBLIC_KEY);
  PublicKey key;
  key.key_ = decoder.read(pem, "");
  if (!key.key_) throw Error("This is not an RSA public key in PEM form");
  return key;
}

std::optional<PublicKey> PublicKey::adopt(EVP_PKEY* key) {
  PublicKey adopted;
  adopted.key_.reset(key, EVP_PKEY_free);
  if (key == nullptr || EVP_PKEY_get_base_id(key) != EVP_PKEY_RSA) return std::nullopt;
  return adopted;
}

bool PublicKey::operator==(const PublicKey& other) const { return EVP_PKEY_eq(handle(), other.handle()) == 1; }

int PublicKey::bits() const { return EVP_PKEY_get_bits(key_.get()); }

std::string PublicKey::pem() const { return encode(key_.get(), EVP_PKEY_PUBLIC_KEY, "SubjectPublicKeyInfo"); }

std::string PublicKey::encrypt(std::string_view message, Hash hash) const {
  return Operation(key_.get(), EVP_PKEY_encrypt_init, RSA_PKCS1_OAEP_PADDING, hash).run(EVP_PKEY_encrypt, message);
}

bool PublicKey::verify(std::string_view message, std::string_view signature, Hash hash) const {
  const Operation operation(key_.get(), EVP_PKEY_verify_init, RSA_PKCS1_PADDING, hash);
  const std::string digest = digest_of(message, hash);
  return EVP_PKEY_verify(operation.get(), bytes_of(signature), signature.size(), bytes_of(digest), digest.size()) == 1;
}

std::optional<std::string> PublicKey::recover(std::string_view sealed) const {
  return run_x931(key_.get(), RSA_public_decrypt, sealed);
}

PrivateKey PrivateKey::parse(std::string_view pem, const std::string& passphrase) {
  PrivateKey key;
  key.key_ = Decoder(EVP_PKEY_KEYPAIR).read(pem, passphrase);
  if (!key.key_) throw Error("This is not an RSA private key in PEM form, or its passphrase is wrong");
  return key;
}

PrivateKey PrivateKey::generate(int bits) {
  if (bits < min_key_bits || bits > max_key_bits) {
    throw Error("A key must have from {} to {} bits, not {}", min_key_bits, max_key_bits, bits);
  }
  PrivateKey key;
  const auto generate_key = BRINE_IMPORT(openssl(), EVP_PKEY_Q_keygen);
  key.key_.reset(generate_key(nullptr, nullptr, "RSA", static_cast<std::size_t>(bits)), EVP_PKEY_free);
  if (!key.key_) throw Error("Cannot generate an RSA key of {} bits", bits);
  return key;
}

std::string PrivateKey::private_pem() const { return encode(key_.get(), EVP_PKEY_KEYPAIR, "type-specific"); }

std::optional<std::string> PrivateKey::decrypt(std::string_view ciphertext, Hash hash) const {
  return Operation(key_.get(), EVP_PKEY_decrypt_init, RSA_PKCS1_OAEP_PADDING, hash)
      .attempt(EVP_PKEY_decrypt, ciphertext);
}

std::string PrivateKey::sign(std::string_view message, Hash hash) const {
  return Operation(key_.get(), EVP_PKEY_sign_init, RSA_PKCS1_PADDING, hash)
      .run(EVP_PKEY_sign, digest_of(message, hash));
}

std::string PrivateKey::seal(std::string_view message) const {
  auto sealed = run_x931(key_.get(), RSA_private_encrypt, message);
  if (!sealed) throw Error("An RSA operation failed on {} bytes", message.size());
  return std::move(*sealed);
}

}  // namespace brine::wire
