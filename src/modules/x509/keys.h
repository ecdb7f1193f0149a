#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "base/value.h"

struct evp_pkey_st;

/// Keys, and the forms in which they and certificates are written.
namespace brine::modules::pki {

struct PemBlock {
  std::string label;  // such as CERTIFICATE
  std::string der;
  std::string headers{};  // the lines that say how an older kind of key is encrypted

  std::string text() const;
};

/// Also from text whose line ends were lost, or written as \n, on the way through a pillar or the mine.
std::vector<PemBlock> pem_blocks(std::string_view text);

/// The bytes of PEM text, base64, hexadecimal, or bytes. `what` names it in an error, which never shows it.
std::string inline_material(const Value& given, std::string_view what);
/// The same, or else the content of the file that it names. A file that is missing is Unavailable, since an earlier
/// state may be about to make it.
std::string material_of(const Value& given, std::string_view what);

/// "0A:1B" for bytes.
std::string pretty_hex(std::string_view bytes);

class KeyError : public Error {
 public:
  enum class Cause { not_a_key, needs_passphrase, wrong_passphrase };

  explicit KeyError(Cause why);

  Cause cause;
};

using Passphrase = std::optional<std::string>;

class Key {
 public:
  /// `algorithm` is rsa, ec, ed25519 or ed448.
  static Key generate(const std::string& algorithm, std::optional<std::int64_t> bits);
  /// Throws what generate() would. Gives the size that the key would have, if its kind has sizes.
  static std::optional<std::int64_t> check_size(const std::string& algorithm, std::optional<std::int64_t> bits);
  /// From PEM or DER. Throws KeyError.
  static Key read_private(const std::string& material, const Passphrase& passphrase);
  static std::optional<Key> read_public(const std::string& der);

  /// PKCS #8.
  PemBlock private_block(const Passphrase& passphrase = {}) const;
  std::string public_der() const;
  std::string algorithm() const;
  std::optional<std::int64_t> bits() const;
  bool was_encrypted() const { return was_encrypted_; }
  evp_pkey_st* handle() const { return handle_.get(); }

 private:
  explicit Key(evp_pkey_st* handle);

  std::shared_ptr<evp_pkey_st> handle_;
  bool was_encrypted_ = false;
};

}  // namespace brine::modules::pki
