#include "modules/ssh/keys.h"

#include "base/digest.h"
#include "base/error.h"
#include "base/regex.h"
#include "base/text.h"
#include "os/files.h"
#include "os/path.h"

namespace brine::modules {

std::optional<AuthorizedKey> AuthorizedKey::parse(std::string_view line) {
  static const Regex form(R"re((?:((?:"(?:\\.|[^"\\])*"|[^\s"])+)\s+)??((?:sk-|ssh-|ecdsa-)\S+)\s+(\S+)\s*(.*))re");
  static const Regex option(R"re((?:"(?:\\.|[^"\\])*"|[^,"])+)re");
  line = strip(line);
  const auto match = line.starts_with('#') ? std::nullopt : form.full_match(line);
  if (!match) return std::nullopt;
  AuthorizedKey parsed{{}, std::string((*match)[2]), std::string((*match)[3]), std::string((*match)[4])};
  for (const RegexMatch& found : option.find_all((*match)[1])) parsed.options.emplace_back(found[0]);
  return parsed;
}

std::string AuthorizedKey::line() const {
  return std::string(strip(fmt::format("{} {} {} {}", join(options, ","), type, key, comment)));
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
  text = TextLines::read(path_);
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
