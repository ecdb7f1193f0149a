#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <string>

#include "config/config.h"

namespace brine::git {
class Reading;
class Updater;
class View;
struct Settings;
}  // namespace brine::git

namespace brine::master {

/// Keeps each job of a Brine minion to the commits that it began with. Threads may share one.
///
/// The job's requests for files and pillar carry `git_run`, a name of its own choosing. The answer is then wrapped as
/// {git_view, answer or error, commits}, and later requests carry that `git_view`. A master that does not hold the
/// view, as after a restart, says {git_view, lost: True}; the minion asks again with the commits that it has seen, as
/// `git_commits`, and goes on if they are still current. The job's return ends the hold.
class GitRuns {
 public:
  using Answerer = std::function<Value(const std::shared_ptr<git::Reading>& reading)>;

  /// Throws for a malformed remote.
  explicit GitRuns(const config::Config& config);
  ~GitRuns();

  /// From now on the remotes are fetched in the background.
  void keep_fetching();
  /// Where the settings name no remote, `answerer` gets a null pointer and nothing is wrapped.
  Value answer(const Value& load, const Answerer& answerer);
  /// Takes `git_run` out of a return. It never waits for the disk.
  void end_run(Value& load);

 private:
  struct Hold {
    std::shared_ptr<const git::View> view;
    std::set<std::string> runs;
    bool is_crowded = false;  // it has runs that `runs` had no room for
    double used_at = 0;
  };

  std::shared_ptr<const git::View> latest();
  std::shared_ptr<const git::View> held(const std::string& id);
  void hold(const std::shared_ptr<const git::View>& view, const std::string& run);
  void let_go();

  const config::Config config_;
  std::shared_ptr<const git::Settings> settings_;

  std::mutex latest_mutex_;
  std::shared_ptr<const git::View> latest_;
  std::string stamp_;

  std::mutex holds_mutex_;
  std::map<std::string, Hold> holds_;  // by the id of the view

  std::unique_ptr<git::Updater> updater_;
};

}  // namespace brine::master
