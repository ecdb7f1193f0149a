#include "master/ports/git_runs.h"

#include <algorithm>

#include "base/error.h"
#include "base/log.h"
#include "git/updates.h"
#include "git/view.h"
#include "master/core.h"
#include "os/clock.h"

namespace brine::master {
namespace {

/// A job that never returns holds its commits for this long after its last request.
constexpr double hold_seconds = 6 * 3600;
constexpr std::size_t max_runs_of_a_view = 100'000;
constexpr std::size_t max_run_name = 64;

void require_current(const git::View& view, const Value& commits) {
  for (const git::Remote& remote : view.settings().remotes) {
    const Value& seen = commits[remote.source.url];
    for (const auto& [ref, id] : seen.is_dict() ? seen.as_dict() : Dict()) {
      const auto commit = view.snapshot(remote).find(ref.str(), {"branch", "tag", "sha"});
      if (commit && id == commit->id) continue;
      throw Error("This job began with commit {} of {}, which the master no longer holds. Run it again", id,
                  remote.label());
    }
  }
}

}  // namespace

GitRuns::GitRuns(const config::Config& config) : config_(config) {
  if (!git::is_used(config)) return;
  settings_ = std::make_shared<const git::Settings>(config);
  latest_ = git::Reading(config).view();
}

GitRuns::~GitRuns() = default;

void GitRuns::keep_fetching() {
  try {
    git::remove_unnamed_mirrors(git::Settings(config_));
  } catch (const Error& error) {
    log::warning("Could not tidy the git cache: {}", error.message());
  }
  if (settings_) updater_ = std::make_unique<git::Updater>(settings_, [this] { let_go(); });
}

std::shared_ptr<const git::View> GitRuns::latest() {
  const std::lock_guard lock(latest_mutex_);
  if (std::string stamp = git::cache_stamp(settings_->folder); stamp != stamp_) {
    latest_ = git::View::latest(settings_);
    stamp_ = std::move(stamp);
  }
  return latest_;
}

std::shared_ptr<const git::View> GitRuns::held(const std::string& id) {
  const std::lock_guard lock(holds_mutex_);
  const auto found = holds_.find(id);
  return found == holds_.end() ? nullptr : found->second.view;
}

void GitRuns::hold(const std::shared_ptr<const git::View>& view, const std::string& run) {
  const std::lock_guard lock(holds_mutex_);
  Hold& hold = holds_[view->id()];
  if (!hold.view) hold.view = view;
  hold.used_at = os::monotonic_time();
  hold.is_crowded |= hold.runs.size() >= max_runs_of_a_view;
  if (!hold.is_crowded) hold.runs.insert(run.substr(0, max_run_name));
}

void GitRuns::let_go() {
  latest();
  std::vector<Hold> ended;  // freed once the lock is
  const std::lock_guard lock(holds_mutex_);
  for (auto entry = holds_.begin(); entry != holds_.end();) {
    Hold& hold = entry->second;
    const bool has_ended =
        (hold.runs.empty() && !hold.is_crowded) || os::monotonic_time() > hold.used_at + hold_seconds;
    if (has_ended) ended.push_back(std::move(hold));
    entry = has_ended ? holds_.erase(entry) : std::next(entry);
  }
}

Value GitRuns::answer(const Value& load, const Answerer& answerer) {
  if (!settings_) return answerer(nullptr);
  if (!load["git_run"].is_string()) return answerer(std::make_shared<git::Reading>(latest()));

  const Value& wanted = load["git_view"];
  auto view = wanted.is_string() ? held(wanted.as_string()) : nullptr;
  if (!view) view = latest();
  const bool is_lost = wanted.is_string() && wanted != view->id();
  if (is_lost && !load["git_commits"].is_dict()) return Dict{{"git_view", wanted}, {"lost", true}};
  try {
    if (is_lost) require_current(*view, load["git_commits"]);
  } catch (const Error& error) {
    return Dict{{"git_view", wanted}, {"error", error.message()}};
  }

  hold(view, load["git_run"].as_string());
  const auto reading = std::make_shared<git::Reading>(view);
  try {
    Value answer = answerer(reading);
    return Dict{{"git_view", view->id()}, {"answer", std::move(answer)}, {"commits", reading->commits()}};
  } catch (const git::NeverFetched& error) {
    warn_sparingly(error.message());
    return Dict{{"git_view", view->id()}, {"error", error.message() + "; see the master's log"}};
  }
}

void GitRuns::end_run(Value& load) {
  if (!load["git_run"].is_string()) return;
  const std::lock_guard lock(holds_mutex_);
  for (auto& entry : holds_) entry.second.runs.erase(load["git_run"].as_string());
  load.edit_dict().erase("git_run");
}

}  // namespace brine::master
