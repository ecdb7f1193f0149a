#include "base/digest.h"
#include "base/error.h"
#include "base/text.h"
#include "logins/sources.h"
#include "os/crypt.h"
#include "os/files.h"

namespace brine::logins {
namespace {

constexpr std::string_view apache_md5_prefix = "$apr1$";

std::string raw_digest(std::string_view algorithm, std::string_view data) {
  Digest digest(algorithm);
  digest.update(data);
  return digest.finish();
}

/// The default scheme of htpasswd. It is MD5-crypt with another prefix mixed in, which libcrypt does not offer.
std::string apache_md5(const std::string& password, const std::string& salt) {
  constexpr int rounds = 1000;
  std::string sum = raw_digest("md5", password + salt + password);
  std::string start = fmt::format("{}{}{}", password, apache_md5_prefix, salt);
  for (std::size_t index = 0; index < password.size(); ++index) start += sum[index % sum.size()];
  for (std::size_t bits = password.size(); bits != 0; bits >>= 1U) start += (bits & 1U) != 0 ? '\0' : password[0];
  sum = raw_digest("md5", start);
  for (int round = 0; round < rounds; ++round) {
    const bool is_odd = round % 2 != 0;
    sum = raw_digest("md5", (is_odd ? password : sum) + (round % 3 != 0 ? salt : "") +
                                (round % 7 != 0 ? password : "") + (is_odd ? sum : password));
  }

  constexpr std::string_view alphabet = "./0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";
  const std::vector<std::vector<int>> byte_groups{{0, 6, 12}, {1, 7, 13}, {2, 8, 14}, {3, 9, 15}, {4, 10, 5}, {11}};
  std::string hash = fmt::format("{}{}$", apache_md5_prefix, salt);
  for (const std::vector<int>& group : byte_groups) {
    unsigned bits = 0;
    for (const int index : group) bits = bits << 8U | static_cast<unsigned char>(sum[index]);
    for (std::size_t letter = 0; letter <= group.size(); ++letter, bits >>= 6U) hash += alphabet[bits % 64];
  }
  return hash;
}

/// The password, hashed in the way of `stored`. Nothing for a way that is not known, or an entry that is locked.
std::optional<std::string> htpasswd_hash(const std::string& password, const std::string& stored) {
  if (stored.starts_with("{SHA}")) return "{SHA}" + base64_encode(raw_digest("sha1", password));
  if (stored.starts_with(apache_md5_prefix)) return apache_md5(password, split(stored, "$").at(2));
  return os::crypt_password(password, stored);
}

/// The settings of `external_auth:file`, whose names start with '^'.
class PasswordFile {
 public:
  explicit PasswordFile(Value options) : options_(std::move(options)) {}

  bool accepts(const Credentials& given) const {
    const std::string type = to_lower(option("filetype", "text"));
    if (type == "text") return accepts_as_text(given);
    if (type == "htpasswd") return accepts_as_htpasswd(given);
    if (type == "htdigest") return accepts_as_htdigest(given);
    throw Error("'^filetype' must be text, htpasswd or htdigest, not '{}'", type);
  }

 private:
  /// One without a `fallback` is required.
  std::string option(const std::string& name, const char* fallback = nullptr) const {
    const Value& value = options_["^" + name];
    if (value.is_none() && fallback == nullptr) throw Error("external_auth:file needs a '^{}'", name);
    return value.is_none() ? fallback : value.str();
  }

  std::size_t field_index(const std::string& name, const char* fallback) const {
    const std::int64_t number = parse_int(option(name, fallback)).value_or(0);
    if (number < 1) throw Error("'^{}' must be a number from 1", name);
    return static_cast<std::size_t>(number - 1);
  }

  /// The lines, as their fields.
  std::vector<Strings> entries(const std::string& separator) const {
    if (separator.empty()) throw Error("'^field_separator' cannot be empty");
    const std::string path = option("filename");
    std::vector<Strings> found;
    for (const std::string& line : split_lines(decode_text(os::read_file(path), path))) {
      if (const std::string_view text = strip(line); !text.starts_with('#')) found.push_back(split(text, separator));
    }
    return found;
  }

  bool accepts_as_text(const Credentials& given) const {
    const std::size_t user = field_index("username_field", "1");
    const std::size_t password = field_index("password_field", "2");
    const std::string hash = option("hashtype", "plaintext");
    for (const Strings& fields : entries(option("field_separator", ":"))) {
      if (fields.size() <= std::max(user, password) || fields[user] != given.user) continue;
      return same_secret(fields[password], hash == "plaintext" ? given.password : hex_digest(hash, given.password));
    }
    return false;
  }

  bool accepts_as_htpasswd(const Credentials& given) const {
    for (const Strings& fields : entries(":")) {
      if (fields.size() < 2 || fields[0] != given.user) continue;
      const auto hash = htpasswd_hash(given.password, fields[1]);
      return hash && same_secret(*hash, fields[1]);
    }
    return false;
  }

  bool accepts_as_htdigest(const Credentials& given) const {
    const std::string realm = option("realm");
    for (const Strings& fields : entries(":")) {
      if (fields.size() < 3 || fields[0] != given.user || fields[1] != realm) continue;
      return same_secret(fields[2], hex_digest("md5", join({given.user, realm, given.password}, ":")));
    }
    return false;
  }

  Value options_;
};

}  // namespace

std::optional<Account> check_file(const config::Config& config, const Credentials& credentials) {
  const PasswordFile file(config.get("external_auth")["file"]);
  return file.accepts(credentials) ? std::optional(Account()) : std::nullopt;
}

}  // namespace brine::logins
