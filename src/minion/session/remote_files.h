#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>

#include "config/config.h"
#include "function/sources.h"
#include "minion/session/pinned_link.h"

namespace brine::minion {

/// The master's files, through copies in the `cachedir`. It asks about each file and each listing once, until a job
/// changes something or waits, so it is good for one job.
class RemoteFiles : public FileSource {
 public:
  /// With `fetches_many`, the master has Brine's `_fetch_files`.
  RemoteFiles(const config::Config& config, MasterLink& master, bool fetches_many);

  Strings environments() override;
  std::optional<std::string> fetch(const std::string& saltenv, const std::string& path) override;
  std::optional<unsigned> mode(const std::string& saltenv, const std::string& path) override;
  Strings list_files(const std::string& saltenv, const std::string& prefix) override;
  Strings list_directories(const std::string& saltenv, const std::string& prefix) override;
  Strings list_empty_directories(const std::string& saltenv, const std::string& prefix) override;
  Dict list_symlinks(const std::string& saltenv, const std::string& prefix) override;
  void expect(const std::string& saltenv, const Strings& paths) override;
  void expect_in_each(const Strings& saltenvs, const std::string& path) override;
  void forget() override;
  Dict master_settings() override;
  Dict fields_of_return() override { return master_.fields_of_return(); }

  /// For the job's pillar, which then comes from the same commits as its files.
  MasterLink& link() { return master_; }

 private:
  struct Known {
    std::string hash{};  // empty: there is no such file
    std::optional<unsigned> mode{};
    bool is_cached = false;
  };

  std::string copy_path(const std::string& saltenv, const std::string& path) const;
  std::string held_hash(const std::string& copy) const;
  void make_room(const std::string& copy) const;
  Known& look_up(const std::string& saltenv, const std::string& path);
  void take_entry(const std::string& saltenv, const std::string& path, const Value& entry, const Value& held);
  void look_up_many(const std::string& saltenv, const Strings& paths);
  void download(const std::string& saltenv, const std::string& path, Known& known);
  const Value& remembered(std::string_view command, Dict fields);
  Strings listing(std::string_view command, const std::string& saltenv, const std::string& prefix);

  PinnedLink master_;
  const bool fetches_many_;
  const std::string folder_;
  std::string hash_type_;
  std::map<std::pair<std::string, std::string>, Known> files_;  // by environment and path
  /// The copies of an environment such as "base/next" lie among those of "base". These are the first parts of such.
  std::set<std::string> shared_folders_;
  std::map<std::string, Value> answers_;
};

}  // namespace brine::minion
