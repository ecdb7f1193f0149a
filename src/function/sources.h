#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "base/value.h"

namespace brine {

namespace git {
class Reading;
}

/// Where salt:// files come from: local roots, or a master. Paths are relative to the roots.
class FileSource {
 public:
  virtual ~FileSource() = default;

  virtual Strings environments() = 0;
  /// A file on this machine with the current content, to be read and not changed. Nothing when there is no such file.
  virtual std::optional<std::string> fetch(const std::string& saltenv, const std::string& path) = 0;
  /// The permission bits that the file has in the roots.
  virtual std::optional<unsigned> mode(const std::string& saltenv, const std::string& path) = 0;

  // Sorted. `prefix` is a plain prefix of the path.
  virtual Strings list_files(const std::string& saltenv, const std::string& prefix) = 0;
  virtual Strings list_directories(const std::string& saltenv, const std::string& prefix) = 0;
  virtual Strings list_empty_directories(const std::string& saltenv, const std::string& prefix) = 0;
  /// Path to link target.
  virtual Dict list_symlinks(const std::string& saltenv, const std::string& prefix) = 0;

  /// Announces that these will probably be fetched, so that a remote source can ask for them together.
  virtual void expect(const std::string& /*saltenv*/, const Strings& /*paths*/) {}
  /// The same for one path in each of several environments.
  virtual void expect_in_each(const Strings& /*saltenvs*/, const std::string& /*path*/) {}
  /// Drops what a remote source has been told, so that it asks again.
  virtual void forget() {}
  /// The settings with which a master overrules a minion's when states are compiled (`_master_opts`).
  virtual Dict master_settings() { return {}; }
  /// What a person calls the file that fetch() gave as `local_path`; empty where that path will do.
  virtual std::string name_of(const std::string& /*saltenv*/, const std::string& /*path*/,
                              const std::string& /*local_path*/) {
    return "";
  }
  /// What a job's return says of where its files and its pillar came from.
  virtual Dict fields_of_return() { return {}; }
};

/// A salt://path?saltenv=name address.
struct SaltUrl {
  std::string saltenv;
  std::string path;

  /// Nothing for any other scheme.
  static std::optional<SaltUrl> parse(std::string_view url, std::string_view default_saltenv);
};

struct PillarRequest {
  std::string id{};
  Value grains{};
  std::string saltenv{};    // empty: none was chosen
  std::string pillarenv{};  // empty: all environments
  Value overrides{};        // a dict to lay on top, or None
  bool bypass_cache = false;
  Value external{};  // an item for `ext_pillar` that the minion asks for, or None
  /// The commits at which to read git remotes; null for the latest.
  std::shared_ptr<git::Reading> reading{};
};

/// Where pillar comes from: local roots, or a master.
class PillarSource {
 public:
  virtual ~PillarSource() = default;

  /// A dict of the caller's own. Whatever failed to render is listed under its `_errors` key.
  virtual Value compile(const PillarRequest& request) = 0;
};

/// A minion's authenticated channel to its master.
class MasterLink {
 public:
  virtual ~MasterLink() = default;

  /// Sends one command of the wire protocol, such as "_mine_get", and returns the answer.
  virtual Value request(std::string_view command, Dict fields) = 0;
};

}  // namespace brine
