#include "wire/cipher.h"

#include <openssl/crypto.h>
#include <openssl/evp.h>

#include <memory>

#include "base/digest.h"
#include "base/error.h"
#include "base/openssl.h"

namespace brine::wire {
namespace {

BRINE_FROM_OPENSSL(CRYPTO_memcmp);
BRINE_FROM_OPENSSL(EVP_CIPHER_CTX_free);
BRINE_FROM_OPENSSL(EVP_CIPHER_CTX_new);
BRINE_FROM_OPENSSL(EVP_CIPHER_fetch);
BRINE_FROM_OPENSSL(EVP_CipherFinal_ex);
BRINE_FROM_OPENSSL(EVP_CipherInit_ex);
BRINE_FROM_OPENSSL(EVP_CipherUpdate);

constexpr std::size_t aes_key_size = 24;
constexpr std::size_t hmac_size = 32;
constexpr std::size_t block_size = 16;
constexpr std::size_t nonce_bytes = 16;
constexpr std::string_view marker = "pickle::";  // only a marker: nothing is pickled

enum class Direction { decrypt, encrypt };

const unsigned char* bytes_of(std::string_view text) { return reinterpret_cast<const unsigned char*>(text.data()); }

/// Appends to `output`. False for bad padding.
bool run_aes(Direction direction, std::string_view key, std::string_view iv,
             std::initializer_list<std::string_view> pieces, std::string& output) {
  static const EVP_CIPHER* const aes = EVP_CIPHER_fetch(nullptr, "AES-192-CBC", nullptr);
  const std::unique_ptr<EVP_CIPHER_CTX, void (*)(EVP_CIPHER_CTX*)> context(EVP_CIPHER_CTX_new(), EVP_CIPHER_CTX_free);
  if (EVP_CipherInit_ex(context.get(), aes, nullptr, bytes_of(key), bytes_of(iv), direction == Direction::encrypt) !=
      1) {
    throw Error("OpenSSL does not provide AES-192-CBC");
  }
  std::size_t used = output.size();
  std::size_t room = used + block_size + hmac_size;
  for (const std::string_view piece : pieces) room += piece.size();
  if (room > INT_MAX) throw Error("A message of {} bytes is too long to seal", room);
  output.resize(room);
  auto* start = reinterpret_cast<unsigned char*>(output.data());
  int written = 0;
  for (const std::string_view piece : pieces) {
    if (EVP_CipherUpdate(context.get(), start + used, &written, bytes_of(piece), static_cast<int>(piece.size())) != 1) {
      return false;
    }
    used += written;
  }
  if (EVP_CipherFinal_ex(context.get(), start + used, &written) != 1) return false;
  output.resize(used + written);
  return true;
}

}  // namespace

Cipher Cipher::generate() { return Cipher(base64_encode(random_bytes(aes_key_size + hmac_size))); }

Cipher::Cipher(std::string key_string) : key_string_(std::move(key_string)) {
  const auto key = base64_decode(key_string_);
  if (!key || key->size() != aes_key_size + hmac_size) throw Error("The peer sent a malformed symmetric key");
  aes_key_ = key->substr(0, aes_key_size);
  hmac_key_ = key->substr(aes_key_size);
}

std::string Cipher::seal(std::string_view packed, std::string_view nonce) const {
  const std::string iv = random_bytes(block_size);
  std::string sealed = iv;
  if (!run_aes(Direction::encrypt, aes_key_, iv, {marker, nonce, packed}, sealed)) throw Error("Cannot seal a message");
  sealed += hmac("sha256", hmac_key_, sealed);
  return sealed;
}

std::optional<std::string> Cipher::open(std::string_view sealed, std::string_view nonce) const {
  if (sealed.size() < 2 * block_size + hmac_size) return std::nullopt;
  const std::string_view covered = sealed.substr(0, sealed.size() - hmac_size);
  const std::string expected = hmac("sha256", hmac_key_, covered);
  if (CRYPTO_memcmp(expected.data(), sealed.data() + covered.size(), hmac_size) != 0) return std::nullopt;

  std::string plain;
  if (!run_aes(Direction::decrypt, aes_key_, covered.substr(0, block_size), {covered.substr(block_size)}, plain) ||
      !plain.starts_with(marker) || plain.compare(marker.size(), nonce.size(), nonce) != 0) {
    return std::nullopt;
  }
  plain.erase(0, marker.size() + nonce.size());
  return plain;
}

std::string make_nonce() { return to_hex(random_bytes(nonce_bytes)); }

}  // namespace brine::wire
