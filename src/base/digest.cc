#include "base/digest.h"

#include <openssl/evp.h>
#include <openssl/hmac.h>
#include <sha2.h>
#include <sys/random.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <map>
#include <mutex>

#include "base/error.h"
#include "base/openssl.h"
#include "base/text.h"

namespace brine {
namespace {

BRINE_FROM_OPENSSL(EVP_DigestFinal_ex);
BRINE_FROM_OPENSSL(EVP_DigestInit_ex);
BRINE_FROM_OPENSSL(EVP_DigestUpdate);
BRINE_FROM_OPENSSL(EVP_EncodeBlock);
BRINE_FROM_OPENSSL(EVP_MD_CTX_free);
BRINE_FROM_OPENSSL(EVP_MD_CTX_new);
BRINE_FROM_OPENSSL(EVP_MD_fetch);
BRINE_FROM_OPENSSL(HMAC);

constexpr auto base64_values = [] {
  constexpr std::string_view alphabet = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  std::array<int, 256> values{};
  values.fill(-1);
  for (int value = 0; const unsigned char letter : alphabet) values[letter] = value++;
  return values;
}();

const unsigned char* octets(std::string_view data) { return reinterpret_cast<const unsigned char*>(data.data()); }
unsigned char* octets(std::string& data) { return reinterpret_cast<unsigned char*>(data.data()); }

/// OpenSSL's own look-up by name costs more than hashing a small file.
const EVP_MD* find_algorithm(std::string_view name) {
  static std::mutex mutex;
  static auto* const fetched = new std::map<std::string, const EVP_MD*, std::less<>>;
  const std::lock_guard lock(mutex);
  if (const auto known = fetched->find(name); known != fetched->end()) return known->second;
  const EVP_MD* algorithm = EVP_MD_fetch(nullptr, replace_all(name, "_", "-").c_str(), nullptr);
  if (!algorithm) throw Error("'{}' is not a known hash type", name);
  return fetched->emplace(name, algorithm).first->second;
}

EVP_MD_CTX* as_context(void* context) { return static_cast<EVP_MD_CTX*>(context); }

}  // namespace

Digest::Digest(std::string_view algorithm)
    : context_(EVP_MD_CTX_new(), [](void* context) { EVP_MD_CTX_free(as_context(context)); }) {
  if (!EVP_DigestInit_ex(as_context(context_.get()), find_algorithm(algorithm), nullptr)) {
    throw Error("OpenSSL cannot compute {} here", algorithm);
  }
}

void Digest::update(std::string_view data) { EVP_DigestUpdate(as_context(context_.get()), data.data(), data.size()); }

std::string Digest::finish() {
  std::string hash(EVP_MAX_MD_SIZE, '\0');
  unsigned size = 0;
  if (!EVP_DigestFinal_ex(as_context(context_.get()), octets(hash), &size)) throw Error("OpenSSL failed to hash");
  hash.resize(size);
  return hash;
}

std::string hex_digest(std::string_view algorithm, std::string_view data) {
  // The grains need one such hash. OpenSSL is quicker over long data, but takes milliseconds to load and set itself up.
  if (constexpr std::size_t longest_short_data = 1024; algorithm == "sha256" && data.size() <= longest_short_data) {
    std::array<char, SHA256_DIGEST_STRING_LENGTH> hex{};
    return SHA256Data(octets(data), data.size(), hex.data());
  }
  Digest digest(algorithm);
  digest.update(data);
  return to_hex(digest.finish());
}

std::string hmac(std::string_view algorithm, std::string_view key, std::string_view data) {
  std::string code(EVP_MAX_MD_SIZE, '\0');
  unsigned size = 0;
  if (!HMAC(find_algorithm(algorithm), key.empty() ? "" : key.data(), static_cast<int>(key.size()), octets(data),
            data.size(), octets(code), &size)) {
    throw Error("OpenSSL cannot compute an HMAC with {} here", algorithm);
  }
  code.resize(size);
  return code;
}

std::string to_hex(std::string_view data) {
  constexpr std::string_view digits = "0123456789abcdef";
  std::string text;
  text.reserve(data.size() * 2);
  for (const unsigned char byte : data) text += {digits[byte >> 4], digits[byte & 15]};
  return text;
}

std::string base64_encode(std::string_view data) {
  std::string text((data.size() + 2) / 3 * 4 + 1, '\0');
  text.resize(EVP_EncodeBlock(octets(text), octets(data), static_cast<int>(data.size())));
  return text;
}

std::optional<std::string> base64_decode(std::string_view text) {
  const std::string compact = join(split_words(text), "");
  const std::string_view unpadded = rstrip(compact, "=");
  const std::size_t padding = compact.size() - unpadded.size();
  if (compact.size() % 4 != 0 || padding > 2 || contains(unpadded, "=")) return std::nullopt;
  // Not by OpenSSL, which checking an SSH key would otherwise have to load.
  std::string data;
  data.reserve(unpadded.size() / 4 * 3 + 2);
  unsigned bits = 0;
  int bit_count = 0;
  for (const unsigned char letter : unpadded) {
    if (base64_values[letter] < 0) return std::nullopt;
    bits = bits << 6U | static_cast<unsigned>(base64_values[letter]);
    bit_count += 6;
    if (bit_count >= 8) data += static_cast<char>(bits >> (bit_count -= 8));
  }
  return data;
}

std::string random_bytes(std::size_t count) {
  std::string bytes(count, '\0');
  for (std::size_t filled = 0; filled < count;) {
    const ssize_t got = getrandom(bytes.data() + filled, count - filled, 0);
    if (got < 0 && errno != EINTR) throw Error("the kernel gives no random bytes");
    filled += std::max<ssize_t>(got, 0);
  }
  return bytes;
}

}  // namespace brine
