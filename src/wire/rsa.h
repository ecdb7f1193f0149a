#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

struct evp_pkey_st;

namespace brine::wire {

enum class Hash { sha1, sha224 };

/// The hashes that a peer has chosen for OAEP and for signatures.
struct Algorithms {
  Hash encryption = Hash::sha1;
  Hash signing = Hash::sha1;
};

// Salt's names: OAEP-SHA1, PKCS1v15-SHA224 and so on.
std::string encryption_name(Hash hash);
std::string signing_name(Hash hash);
std::optional<Hash> parse_encryption_name(std::string_view name);
std::optional<Hash> parse_signing_name(std::string_view name);

inline constexpr int min_key_bits = 2048;
inline constexpr int max_key_bits = 16384;

/// Copies are cheap, and threads may share one.
class PublicKey {
 public:
  /// Throws unless `pem` is an RSA public key.
  static PublicKey parse(std::string_view pem);

  /// Takes over the caller's reference. Nothing unless it is an RSA key.
  static std::optional<PublicKey> adopt(evp_pkey_st* key);

  evp_pkey_st* handle() const { return key_.get(); }
  bool operator==(const PublicKey& other) const;
  int bits() const;
  std::string pem() const;
  std::string encrypt(std::string_view message, Hash hash) const;
  bool verify(std::string_view message, std::string_view signature, Hash hash) const;
  /// The message under an ANSI X9.31 seal; nothing when this key's owner did not make it.
  std::optional<std::string> recover(std::string_view sealed) const;

 protected:
  std::shared_ptr<evp_pkey_st> key_;
};

class PrivateKey : public PublicKey {
 public:
  static PrivateKey parse(std::string_view pem, const std::string& passphrase = "");
  static PrivateKey generate(int bits);

  std::string private_pem() const;
  /// Nothing for every kind of failure alike.
  std::optional<std::string> decrypt(std::string_view ciphertext, Hash hash) const;
  std::string sign(std::string_view message, Hash hash) const;
  /// The private operation on `message` itself, with X9.31 padding. It is deterministic.
  std::string seal(std::string_view message) const;
};

}  // namespace brine::wire
