#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <string>

#include "base/replaceable.h"
#include "config/config.h"
#include "master/ports/git_runs.h"
#include "os/files.h"
#include "render/file_sources.h"

namespace brine::master {

/// Answers the protocol's questions about the state tree. Each method takes a request's load. Threads may share one.
class FileServer {
 public:
  explicit FileServer(const config::Config& config);

  Value environments(const Value& load);
  Value list_files(const Value& load);
  Value list_directories(const Value& load);
  Value list_empty_directories(const Value& load);
  Value list_symlinks(const Value& load);
  Value hash(const Value& load);
  Value find(const Value& load);
  Value hash_and_stat(const Value& load);
  Value serve(const Value& load);
  Value master_settings(const Value& load);

  /// Brine's own command, which spares a minion two or three round trips for each file. `files` maps paths to the
  /// hashes of the minion's copies. Each file that exists is answered with {hsum, mode}, and with its `data` if that
  /// differs and the answer has room. With `in_each`, which is a path, `files` maps environments instead.
  Value fetch_files(const Value& load);

  /// Takes the `file_roots` and `nodegroups` of these settings, from the next request on.
  void replace_roots(const config::Config& config);

  GitRuns& git() { return git_; }

 private:
  struct File {
    std::string relative;
    std::string path;
    os::FileStatus status;
  };
  struct Roots {
    explicit Roots(const config::Config& config) : backends(config), nodegroups(config.get("nodegroups")) {}

    render::Backends backends;
    Value nodegroups;
  };
  struct KnownHash {
    os::FileStatus status;
    std::string digits;
  };

  /// Answers from the tree as the asker is to see it.
  Value from_tree(const Value& load, const std::function<Value(FileSource& files)>& answer);
  std::optional<File> locate(FileSource& files, const std::string& saltenv, std::string relative) const;
  std::optional<File> locate(FileSource& files, const Value& load) const;
  Value describe_files(FileSource& files, const Value& load);
  Value describe_settings(FileSource& files, const Value& load) const;
  std::string hash_of(const File& file);
  Value describe_hash(const File& file);

  const config::Config config_;
  const std::string hash_type_;
  const bool has_git_;
  Replaceable<const Roots> roots_;
  GitRuns git_;
  std::mutex mutex_;
  std::map<std::string, KnownHash> hashes_;
};

}  // namespace brine::master
