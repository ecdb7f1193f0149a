#include "modules/postgres/password.h"

#include <openssl/evp.h>
#include <uninorm.h>

#include <cstdlib>

#include "base/digest.h"
#include "base/error.h"
#include "base/openssl.h"
#include "base/regex.h"
#include "base/text.h"

namespace brine::modules::postgres {
namespace {

BRINE_FROM_OPENSSL(EVP_sha256);
BRINE_FROM_OPENSSL(PKCS5_PBKDF2_HMAC);

constexpr int usual_iterations = 4096;
constexpr std::size_t salt_size = 16;
constexpr int key_size = 32;

/// SASLprep (RFC 4013), which a client applies before it logs in. Like libpq, it leaves alone what SASLprep prohibits.
std::string prepared(const std::string& password) {
  if (is_ascii(password) || !is_utf8(password)) return password;
  static const Regex space("[\u00A0\u1680\u2000-\u200B\u202F\u205F\u3000]");
  static const Regex nothing("[\u00AD\u034F\u1806\u180B-\u180D\u200C\u200D\u2060\uFE00-\uFE0F\uFEFF]");
  // Controls, private use, and what Unicode 3.2 did not have, of which emoji are the likely case.
  static const Regex prohibited(R"([\p{C}\p{Zl}\p{Zp})"
                                "\uFFFC\uFFFD\U0001F000-\U0001FFFF]");
  const std::string mapped = nothing.replace(space.replace(password, " "), "");
  if (mapped.empty() || prohibited.search(mapped)) return password;
  std::size_t size = 0;
  std::uint8_t* normal =
      u8_normalize(UNINORM_NFKC, reinterpret_cast<const std::uint8_t*>(mapped.data()), mapped.size(), nullptr, &size);
  if (!normal) return password;
  std::string result(normal, normal + size);
  std::free(normal);
  return result;
}

std::string scram_form(const std::string& password, const std::string& salt, int iterations) {
  const std::string text = prepared(password);
  std::string salted(key_size, '\0');
  if (!PKCS5_PBKDF2_HMAC(text.data(), static_cast<int>(text.size()),
                         reinterpret_cast<const unsigned char*>(salt.data()), static_cast<int>(salt.size()), iterations,
                         EVP_sha256(), key_size, reinterpret_cast<unsigned char*>(salted.data()))) {
    throw Error("OpenSSL cannot hash a password here");
  }
  Digest stored_key("sha256");
  stored_key.update(hmac("sha256", salted, "Client Key"));
  return fmt::format("SCRAM-SHA-256${}:{}${}:{}", iterations, base64_encode(salt), base64_encode(stored_key.finish()),
                     base64_encode(hmac("sha256", salted, "Server Key")));
}

std::optional<RegexMatch> scram_parts(std::string_view text) {
  static const Regex form(R"(SCRAM-SHA-256\$([1-9]\d{0,6}):([\w+/=]+)\$[\w+/=]+:[\w+/=]+)");
  return form.full_match(text);
}

}  // namespace

Hashing hashing_of(std::string_view text) {
  if (text.size() == 35 && text.starts_with("md5") && text.find_first_not_of("0123456789abcdef", 3) == text.npos) {
    return Hashing::md5;
  }
  return text.starts_with("SCRAM-SHA-256$") && scram_parts(text) ? Hashing::scram : Hashing::none;
}

std::string stored_form(const std::string& role, const std::string& password, Hashing hashing) {
  if (hashing_of(password) != Hashing::none) return password;
  if (hashing == Hashing::md5) return "md5" + hex_digest("md5", password + role);
  return scram_form(password, random_bytes(salt_size), usual_iterations);
}

bool is_password(const std::string& role, const std::string& password, const std::string& stored) {
  if (hashing_of(password) != Hashing::none) return password == stored;
  if (hashing_of(stored) != Hashing::scram) return stored == stored_form(role, password, Hashing::md5);
  const RegexMatch parts = scram_parts(stored).value();
  const auto salt = base64_decode(parts[2]);
  return salt && stored == scram_form(password, *salt, static_cast<int>(parse_int(parts[1]).value()));
}

}  // namespace brine::modules::postgres
