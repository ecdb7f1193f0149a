#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

namespace brine {

/// A hash that is fed in pieces. The algorithm has Salt's name for it: md5, sha1, sha224, sha256, sha384, sha512...
class Digest {
 public:
  explicit Digest(std::string_view algorithm);

  void update(std::string_view data);
  /// The raw hash. Call it once.
  std::string finish();

 private:
  std::shared_ptr<void> context_;
};

std::string hex_digest(std::string_view algorithm, std::string_view data);
/// The raw authentication code.
std::string hmac(std::string_view algorithm, std::string_view key, std::string_view data);

std::string to_hex(std::string_view data);
/// One line, without an end.
std::string base64_encode(std::string_view data);
/// White space is skipped. Nothing when `text` is not base64.
std::optional<std::string> base64_decode(std::string_view text);

/// From the kernel's generator, fit for keys.
std::string random_bytes(std::size_t count);

}  // namespace brine
