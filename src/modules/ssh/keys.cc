#include "modules/ssh/keys.h"

#include "base/digest.h"
#include "base/error.h"
#include "base/text.h"
#include "os/files.h"
#include "os/path.h"

namespace brine::modules {
namespace {

/// Takes from `text` what comes before the first of `ends` outside quotes, and that character. It goes by bytes, as
/// sshd does: a key counts whatever its options and comment are encoded in.
std::string take_field(std::string_view& text, std::string_view ends) {
  std::size_t size = 0;
  for (bool quoted = false; size < text.size() && (quoted || ends.find(text[size]) == std::string_view::npos); ++size) {
    if (text.substr(size).starts_with("\\\"")) {
      ++size;
    } else if (text[size] == '"') {
      quoted = !quoted;
    }
  }
  std::string field(text.substr(0, size));
  text = lstrip(text.substr(size), ends);
  return field;
}

bool is_key_type(std::string_view word) {
  return word.starts_with("ssh-") || word.starts_with("ecdsa-") || word.starts_with("sk-") ||
         word.starts_with("rsa-sha2-") || word.starts_with("webauthn-sk-");
}

bool holds(const std::string& line, const std::string& key) {
  const auto parsed = AuthorizedKey::parse(line);
  return parsed && parsed->key == key;
}

}  // namespace

std::optional<AuthorizedKey> AuthorizedKey::parse(std::string_view line) {
  line = strip(line);
  if (line.starts_with('#')) return std::nullopt;
  AuthorizedKey parsed{.type = take_field(line, ascii_whitespace)};
  if (!is_key_type(parsed.type)) {
    for (std::string_view options = parsed.type; !options.empty();) parsed.options.push_back(take_field(options, ","));
    parsed.type = take_field(line, ascii_whitespace);
  }
  parsed.key = take_field(line, ascii_whitespace);
  parsed.comment = line;
  if (!is_key_type(parsed.type) || parsed.key.empty()) return std::nullopt;
  return parsed;
}

std::string AuthorizedKey::line() const {
  return std::string(strip(fmt::format("{} {} {} {}", join(options, ","), type, key, comment)));
}

std::string put_authorized_key(Strings& lines, const AuthorizedKey& key) {
  if (!base64_decode(key.key)) throw Error("Invalid public ssh key, most likely has spaces or invalid syntax");
  std::string verdict = "add";
  for (std::string& line : lines) {
    if (!holds(line, key.key)) continue;
    if (AuthorizedKey::parse(line) != key) {
      line = key.line();
      verdict = "update";
    } else if (verdict == "add") {
      verdict = "exists";
    }
  }
  if (verdict == "add") lines.push_back(key.line());
  return verdict;
}

bool drop_authorized_key(Strings& lines, const std::string& key) {
  return std::erase_if(lines, [&](const std::string& line) { return holds(line, key); }) > 0;
}

std::string full_key_type(const std::string& type) {
  const Dict short_types{{"rsa", "ssh-rsa"},
                         {"dss", "ssh-dss"},
                         {"dsa", "ssh-dss"},
                         {"ed25519", "ssh-ed25519"},
                         {"ecdsa", "ecdsa-sha2-nistp256"}};
  return short_types.contains(type) ? short_types.get(type).str() : type;
}

std::string fingerprint_of(const std::string& key, const std::string& algorithm) {
  const std::string digits =
      hex_digest(algorithm.empty() ? "sha256" : to_lower(algorithm), base64_decode(key).value_or(""));
  Strings pairs;
  for (std::size_t i = 0; i < digits.size(); i += 2) pairs.push_back(digits.substr(i, 2));
  return join(pairs, ":");
}

KeyFile::KeyFile(std::string user, const std::string& config)
    : user_name_(std::move(user)), user_(os::find_user(user_name_)) {
  const std::string home = user_ ? user_->home : "";
  Strings pieces = split(config, "%%");
  for (std::string& piece : pieces) piece = replace_all(replace_all(piece, "%u", user_name_), "%h", home);
  path_ = os::join_path(home, join(pieces, "%"));
  if (!user_name_.empty() && !user_) return;
  if (!os::is_absolute(path_)) throw Error("If not specifying a \"user\", specify an absolute \"config\".");
  refuse_foreign_target();
  // Reading a pipe would never end.
  if (os::is_file(path_)) text = TextLines::read(path_);
}

void KeyFile::refuse_foreign_target() const {
  if (!user_ || user_->uid == 0) return;
  for (std::string part = os::normalize_path(path_); part != "/"; part = os::dir_name(part)) {
    const auto link = os::link_status(part);
    if (!link || !link->is_symlink() || link->uid == 0) continue;
    const auto target = os::status(part);
    if (!target || target->uid != user_->uid)
      throw Error("Refusing to follow {}: it leads to what {} does not own", part, user_name_);
  }
}

void KeyFile::save(unsigned mode) const {
  if (!user_name_.empty() && !user_) throw Error("User '{}' does not exist", user_name_);
  refuse_foreign_target();
  if (os::exists(path_) && !os::is_file(path_)) throw Error("{} is not a regular file", path_);
  const std::string folder = os::dir_name(path_);
  const bool is_in_home = user_ && os::is_within(user_->home, path_);
  if (is_in_home && !os::is_directory(user_->home))
    throw Error("The home of {}, {}, does not exist", user_name_, user_->home);
  os::make_directories(folder,
                       is_in_home ? os::Attributes{0700, user_->uid, user_->gid} : os::Attributes{.mode = 0755});
  os::Attributes attributes;
  if (!os::exists(path_))
    attributes = user_ ? os::Attributes{mode, user_->uid, user_->gid} : os::Attributes{.mode = mode};
  os::write_file(os::real_path(path_), text.text(), attributes);
}

}  // namespace brine::modules
