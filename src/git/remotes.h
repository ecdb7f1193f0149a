#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "config/config.h"

/// States and pillar from git. The `git` program fetches; files are served from what it has unpacked.
namespace brine::git {

/// A repository, and how to reach it.
struct Source {
  std::string url{};  // without a password, so it may be shown
  std::string key{};  // names its folder in the cache
  Strings refspecs{};
  std::string user{};
  std::string password{};
  std::string private_key{};
  std::string passphrase{};
  std::string proxy{};
  bool verifies_certificate = true;

  bool operator==(const Source&) const = default;
};

/// An item of `gitfs_remotes`, or of the external pillar `git`, over the settings that all have in common.
struct Remote {
  /// What `saltenv` says of one environment.
  struct Mapping {
    std::optional<std::string> ref;
    std::optional<std::string> root;
    std::optional<std::string> mountpoint;

    bool operator==(const Mapping&) const = default;
  };

  Source source;
  std::string name;    // may be empty
  std::string branch;  // only a pillar's remote has one
  std::string pillarenv;
  std::string base;
  std::string fallback;
  std::string all_saltenvs;
  std::string root;
  std::string mountpoint;
  Strings ref_types;
  Strings allowed;
  Strings denied;
  bool maps_every_ref = true;
  double update_interval = 0;
  std::map<std::string, Mapping> saltenvs;

  bool operator==(const Remote&) const = default;

  bool is_pillar() const { return !branch.empty(); }
  /// As it is written in the settings.
  std::string id() const { return is_pillar() ? branch + " " + source.url : source.url; }
  const std::string& label() const { return name.empty() ? source.url : name; }
  /// Whether a person may mean it by `word`: its name or its address.
  bool is_called(const std::string& word) const;

  // The environments of states.
  bool exposes(const std::string& saltenv) const;
  /// Those that it gives when it has these branches and tags.
  Strings environments(const Strings& refs) const;
  /// Nothing when no ref may stand for the environment.
  std::optional<std::string> ref_of(const std::string& saltenv) const;
  const std::string& root_of(const std::string& saltenv) const;
  const std::string& mountpoint_of(const std::string& saltenv) const;
};

/// When a process fetches of its own accord, before it reads.
enum class Fetching { never, what_is_missing, always };

/// All that a configuration says of git.
struct Settings {
  /// Throws for a malformed remote, and never quotes a line of the configuration, which may hold a password.
  explicit Settings(const config::Config& config);

  bool operator==(const Settings&) const = default;

  std::string folder;
  double timeout = 0;
  Fetching fetching = Fetching::never;
  std::vector<Remote> remotes;
};

bool serves_states(const config::Config& config);
/// Whether there is any remote, of states or of pillar.
bool is_used(const config::Config& config);
std::string cache_folder(const config::Config& config);

/// The remotes of one `git` item of `ext_pillar`. Without `has_logins`, the settings lend them no credentials.
std::vector<Remote> pillar_remotes(const config::Config& config, const Value& items, bool has_logins = true);

/// Salt's lists of names, each item a name, a glob or a regular expression. An empty `allowed` allows all.
bool passes_lists(const std::string& name, const Strings& allowed, const Strings& denied);
/// A folder under salt://, with no slash at either end.
std::string plain_folder(const std::string& written);

}  // namespace brine::git
