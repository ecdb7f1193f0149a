#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace brine::wire {

/// A symmetric key, with which Salt seals messages: AES-192-CBC, then HMAC-SHA256. Threads may share one.
class Cipher {
 public:
  static Cipher generate();
  /// Throws unless `key_string` is the base64 of 56 bytes.
  explicit Cipher(std::string key_string);

  const std::string& key_string() const { return key_string_; }

  /// `nonce` is that of the request which this answers, if any.
  std::string seal(std::string_view packed, std::string_view nonce = "") const;
  /// Nothing, whether the authentication code, the padding, the marker or the nonce is wrong.
  std::optional<std::string> open(std::string_view sealed, std::string_view nonce = "") const;

 private:
  std::string key_string_;
  std::string aes_key_;
  std::string hmac_key_;
};

std::string make_nonce();

}  // namespace brine::wire
