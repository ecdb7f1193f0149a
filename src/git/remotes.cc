#include "git/remotes.h"

#include <algorithm>

#include "base/data.h"
#include "base/digest.h"
#include "base/error.h"
#include "base/regex.h"
#include "base/text.h"
#include "config/as_written.h"
#include "os/path.h"

namespace brine::git {
namespace {

constexpr std::string_view common_options =
    "base root mountpoint fallback ssl_verify refspecs ref_types disable_saltenv_mapping proxy depth name all_saltenvs "
    "update_interval user password insecure_auth pubkey privkey passphrase";
constexpr std::size_t key_length = 20;

std::string percent_decoded(std::string_view text) {
  std::string plain;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const bool is_escape = text[at] == '%' && at + 2 < text.size();
    const auto byte = is_escape ? parse_int(text.substr(at + 1, 2), 16) : std::nullopt;
    plain += byte ? static_cast<char>(*byte) : text[at];
    if (byte) at += 2;
  }
  return plain;
}

/// Where the login of an address ends. A password may hold a slash, which then follows a colon and no port.
std::size_t end_of_login(const std::string& address, std::size_t start) {
  static const Regex name_and_password(R"([^:@\[]*:[^@]*[^@0-9][^@]*)");
  const std::size_t slash = address.find('/', start);
  const bool is_cut_short = name_and_password.full_match(address.substr(start, slash - start)).has_value();
  return address.rfind('@', is_cut_short ? std::string::npos : slash);
}

/// Takes what stands before the host out of an address. Over HTTP even a name alone may be a token.
Source source_at(const std::string& written) {
  Source source{.url = written};
  const std::size_t scheme_end = written.find("://");
  if (scheme_end == std::string::npos) return source;
  const std::size_t start = scheme_end + 3;
  const std::size_t at = end_of_login(written, start);
  if (at == std::string::npos || at < start) return source;
  const Strings login = split(written.substr(start, at - start), ":", 1);
  const bool is_http = written.starts_with("http");
  source.url = written.substr(0, start) + (is_http ? "" : login.front() + "@") + written.substr(at + 1);
  if (is_http) source.user = percent_decoded(login.front());
  if (login.size() == 2) source.password = percent_decoded(login.back());
  return source;
}

std::string text_of(const Value& value) {
  if (value.is_none()) return "";
  return value.is_number() ? config::as_written(value) : value.str();
}

Strings names_in(const Value& value) {
  if (value.is_string()) return comma_list(value);
  Strings names;
  for (const Value& item : to_list(value)) names.push_back(text_of(item));
  return names;
}

/// Salt writes options as a list of dicts with one entry each.
Dict gathered(const Value& written, const std::string& owner) {
  Dict options;
  for (const Value& item : to_list(written)) {
    if (!item.is_dict()) throw Error("The options of {} must be a list of 'name: value'", owner);
    for (const auto& [name, value] : item.as_dict()) options.set(text_of(name), value);
  }
  return options;
}

void add_mappings(Remote& remote, const Value& written, const std::string& owner) {
  for (const auto& [saltenv, items] : gathered(written, owner)) {
    Remote::Mapping& mapping = remote.saltenvs[saltenv.str()];
    for (const auto& [name, value] : gathered(items, owner)) {
      if (name == "ref") {
        mapping.ref = text_of(value);
      } else if (name == "root" || name == "mountpoint") {
        (name == "root" ? mapping.root : mapping.mountpoint) = plain_folder(text_of(value));
      } else {
        throw Error("An environment of {} takes ref, root and mountpoint, not '{}'", owner, name);
      }
    }
  }
}

/// The options of one remote, over the settings whose names start with `prefix`.
class RemoteReader {
 public:
  RemoteReader(const config::Config& config, std::string_view prefix, const Value& item, bool has_logins)
      : settings_(config.all()), prefix_(prefix), has_logins_(has_logins) {
    const bool has_options = item.is_dict() && item.as_dict().size() == 1;
    const Value& id = has_options ? item.as_dict().begin()->key : item;
    if (!id.is_string() || strip(id.as_string()).empty())
      throw Error("A remote of {} must be an address, alone or with a list of options indented under it", prefix);
    std::string address(strip(id.as_string()));
    if (const std::size_t gap = address.find_first_of(" \t"); is_pillar() && gap != std::string::npos) {
      remote_.branch = address.substr(0, gap);
      address = std::string(strip(address.substr(gap)));
    }
    remote_.source = source_at(address);
    owner_ = fmt::format("the {} remote {}", prefix, remote_.source.url);
    if (has_options) own_ = gathered(item.as_dict().begin()->value, owner_);
  }

  Remote read() {
    refuse_unknown_options();
    read_source();
    remote_.name = text("name");
    remote_.base = text("base");
    remote_.fallback = text("fallback");
    remote_.all_saltenvs = text("all_saltenvs");
    remote_.root = plain_folder(text("root"));
    remote_.mountpoint = plain_folder(text("mountpoint"));
    remote_.maps_every_ref = !flag("disable_saltenv_mapping");
    remote_.update_interval = parse_float(text("update_interval")).value_or(0);
    if (!(remote_.update_interval > 0)) throw Error("The update_interval of {} must be a positive number", owner_);
    for (const std::string& type : comma_list(get("ref_types"))) {
      remote_.ref_types.push_back(to_lower(type));
      if (!contains({"branch", "tag", "sha"}, remote_.ref_types.back()))
        throw Error("The ref_types of {} may be branch, tag and sha, not '{}'", owner_, type);
    }
    is_pillar() ? read_pillar_options() : read_environments();
    return remote_;
  }

 private:
  bool is_pillar() const { return prefix_ == "git_pillar"; }

  const Value& get(std::string_view name) const {
    const Value* own = own_.find(name);
    return own != nullptr ? *own : settings_[fmt::format("{}_{}", prefix_, name)];
  }

  std::string text(std::string_view name) const { return text_of(get(name)); }
  std::string login(std::string_view name) const { return has_logins_ ? text(name) : text_of(own_.get(name)); }

  bool flag(std::string_view name) const {
    const Value& value = get(name);
    if (!value.is_bool() && !value.is_int()) throw Error("The {} of {} must be True or False", name, owner_);
    return value.truthy();
  }

  void refuse_unknown_options() const {
    const Strings known = split_words(
        fmt::format("{} {}", common_options, is_pillar() ? "env" : "saltenv saltenv_whitelist saltenv_blacklist"));
    for (const std::string& name : own_.key_names()) {
      if (!contains(known, name)) throw Error("'{}' is not an option of {}", name, owner_).suggest(name, known);
    }
  }

  void read_source() {
    Source& source = remote_.source;
    if (source.url.starts_with("http") && source.user.empty()) {
      source.user = login("user");
      source.password = login("password");
      if (source.url.starts_with("http://") && !source.password.empty() && !flag("insecure_auth"))
        throw Error("The password of {} would be sent in the clear. Use https, or set insecure_auth", owner_);
    } else if (source.url.starts_with("http") && source.password.empty()) {
      source.password = text_of(own_.get("password"));
    }
    if (contains(source.user + source.password, "\n")) throw Error("The login of {} holds a line break", owner_);
    source.private_key = login("privkey");
    source.passphrase = login("passphrase");
    source.proxy = text("proxy");
    source.verifies_certificate = flag("ssl_verify");
    source.refspecs = comma_list(get("refspecs"));
    if (source.refspecs.empty()) throw Error("The refspecs of {} are empty", owner_);
    source.key = hex_digest("sha256", source.url + "\n" + join(source.refspecs, "\n")).substr(0, key_length);
  }

  void read_pillar_options() {
    if (remote_.branch.empty()) remote_.branch = text("branch");
    if (remote_.branch.empty()) throw Error("No branch is named for {}", owner_);
    remote_.pillarenv = text("env");
  }

  void read_environments() {
    remote_.allowed = names_in(get("saltenv_whitelist"));
    remote_.denied = names_in(get("saltenv_blacklist"));
    add_mappings(remote_, settings_["gitfs_saltenv"], "gitfs_saltenv");
    // As in Salt, only a remote's own map can give `base` another ref.
    if (remote_.saltenvs.contains("base")) remote_.saltenvs["base"].ref.reset();
    add_mappings(remote_, own_.get("saltenv"), owner_);
    if (remote_.saltenvs.contains("base")) remote_.base = remote_.saltenvs["base"].ref.value_or(remote_.base);
  }

  const Value& settings_;
  std::string_view prefix_;
  bool has_logins_;
  std::string owner_;
  Dict own_;
  Remote remote_;
};

bool is_listed(const std::string& name, const std::string& pattern) {
  if (name == pattern || glob_match(pattern, name)) return true;
  if (pattern.find_first_of("\\.^$*+?{[(|") == std::string::npos) return false;
  try {
    return Regex(pattern).full_match(name).has_value();
  } catch (const Error&) {
    return false;  // a glob need not be a regular expression
  }
}

Fetching fetching_of(const config::Config& config) {
  const Value& program = config.all()["__cli"];
  if (config.get("__role") == "minion" || program == "salt-ssh") return Fetching::always;
  return program == "salt-run" ? Fetching::what_is_missing : Fetching::never;
}

}  // namespace

bool passes_lists(const std::string& name, const Strings& allowed, const Strings& denied) {
  const auto lists_it = [&](const std::string& pattern) { return is_listed(name, pattern); };
  return std::ranges::none_of(denied, lists_it) && (allowed.empty() || std::ranges::any_of(allowed, lists_it));
}

std::string plain_folder(const std::string& written) {
  constexpr std::string_view scheme = "salt://";
  Strings parts = split(written.substr(written.starts_with(scheme) ? scheme.size() : 0), "/");
  std::erase_if(parts, [](const std::string& part) { return part.empty() || part == "."; });
  if (contains(parts, "..")) throw Error("The root or mountpoint '{}' must not hold '..'", written);
  return join(parts, "/");
}

bool Remote::is_called(const std::string& word) const {
  return (!name.empty() && word == name) || source_at(word).url == source.url;
}

bool Remote::exposes(const std::string& saltenv) const { return passes_lists(saltenv, allowed, denied); }

Strings Remote::environments(const Strings& refs) const {
  Strings names;
  Strings mapped_refs;
  for (const auto& [saltenv, mapping] : saltenvs) {
    if (!mapping.ref) continue;
    names.push_back(saltenv);
    mapped_refs.push_back(*mapping.ref);
  }
  for (const std::string& ref : refs) {
    if (ref == base) {
      names.emplace_back("base");
    } else if (maps_every_ref && !contains(mapped_refs, ref)) {
      names.push_back(ref);
    }
  }
  std::erase_if(names, [&](const std::string& saltenv) { return !exposes(saltenv); });
  return names;
}

std::optional<std::string> Remote::ref_of(const std::string& saltenv) const {
  if (!exposes(saltenv)) return std::nullopt;
  if (!all_saltenvs.empty()) return all_saltenvs;
  if (saltenv == "base") return base;
  if (const auto own = saltenvs.find(saltenv); own != saltenvs.end() && own->second.ref) return own->second.ref;
  return maps_every_ref ? std::optional(saltenv) : std::nullopt;
}

const std::string& Remote::root_of(const std::string& saltenv) const {
  const auto own = saltenvs.find(saltenv);
  return own != saltenvs.end() && own->second.root ? *own->second.root : root;
}

const std::string& Remote::mountpoint_of(const std::string& saltenv) const {
  const auto own = saltenvs.find(saltenv);
  return own != saltenvs.end() && own->second.mountpoint ? *own->second.mountpoint : mountpoint;
}

std::vector<Remote> pillar_remotes(const config::Config& config, const Value& items, bool has_logins) {
  std::vector<Remote> remotes;
  for (const Value& item : to_list(items))
    remotes.push_back(RemoteReader(config, "git_pillar", item, has_logins).read());
  return remotes;
}

bool serves_states(const config::Config& config) {
  const Strings backends = to_strings(config.get("fileserver_backend"));
  return contains(backends, "gitfs") || contains(backends, "git");
}

bool is_used(const config::Config& config) {
  const auto is_git = [](const Value& item) { return item["git"].truthy(); };
  return serves_states(config) || std::ranges::any_of(config.get("ext_pillar").as_list(), is_git);
}

std::string cache_folder(const config::Config& config) { return os::join_path(config.text("cachedir"), "git"); }

Settings::Settings(const config::Config& config)
    : folder(cache_folder(config)), timeout(config.number("git_timeout")), fetching(fetching_of(config)) {
  if (!(timeout > 0)) throw Error("git_timeout must be a positive number");
  for (const Value& item : serves_states(config) ? config.get("gitfs_remotes").as_list() : List())
    remotes.push_back(RemoteReader(config, "gitfs", item, true).read());
  for (const Value& item : config.get("ext_pillar").as_list()) {
    for (Remote& remote : pillar_remotes(config, item["git"])) remotes.push_back(std::move(remote));
  }
}

}  // namespace brine::git
