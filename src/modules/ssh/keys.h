#pragma once

#include <optional>
#include <string>

#include "modules/shared/text_file.h"
#include "os/accounts.h"

namespace brine::modules {

/// One line of authorized_keys.
struct AuthorizedKey {
  Strings options{};
  std::string type{};
  std::string key{};
  std::string comment{};

  /// Nothing for a comment, or a line that holds no key.
  static std::optional<AuthorizedKey> parse(std::string_view line);
  std::string line() const;
  bool operator==(const AuthorizedKey&) const = default;
};

/// Returns "add", "update" or "exists". Every line of the key is changed, or one of them would evade its options.
std::string put_authorized_key(Strings& lines, const AuthorizedKey& key);
/// Returns whether the key was there.
bool drop_authorized_key(Strings& lines, const std::string& key);

/// "ssh-ed25519" for "ed25519", and the like; any other type as it is.
std::string full_key_type(const std::string& type);
/// The hash of a base64 key, as pairs of hexadecimal digits joined by colons.
std::string fingerprint_of(const std::string& key, const std::string& algorithm);

/// A file of ssh that belongs to one user, or to the system. The user controls the folders on its way, so no link
/// among them is followed to something that is not theirs.
class KeyFile {
 public:
  /// `config` is absolute, or relative to the home; %u and %h stand for the user and the home. A user who does not
  /// exist yet has an empty file that cannot be saved.
  KeyFile(std::string user, const std::string& config);

  const std::string& path() const { return path_; }
  /// `mode` is for a new file.
  void save(unsigned mode) const;

  TextLines text;

 private:
  void refuse_foreign_target() const;

  std::string user_name_;
  std::optional<os::User> user_;
  std::string path_;
};

}  // namespace brine::modules
