#include "master/event_returners.h"

#include <algorithm>
#include <cmath>
#include <future>

#include "base/data.h"
#include "base/log.h"
#include "base/text.h"
#include "modules/local_trees.h"
#include "modules/returners/backlog.h"
#include "modules/returners/returners.h"
#include "os/clock.h"
#include "python/attachment.h"

namespace brine::master {
namespace {

using Call = returners::Backlog::Call;

constexpr std::size_t most_in_one_file = 1000;
constexpr std::size_t most_bytes_in_one_file = std::size_t{4} << 20;
constexpr double longest_pause_seconds = 120;
constexpr std::chrono::seconds patience_at_end{2};

/// What a job cache is told of an event.
void add_job_calls(const std::string& tag, Dict data, const std::string& master_id, std::vector<Call>& calls) {
  const Strings parts = split(tag, "/");
  if (parts.size() < 4 || parts[0] != "salt" || (parts[1] != "job" && parts[1] != "run")) return;
  // A minion writes its return, and must not choose with it where the master connects to.
  for (const char* key : {"ret_config", "ret_kwargs"}) data.erase(key);
  if (parts[3] == "new") calls.push_back({"save_load", {parts[2], data}});
  if (parts[3] != "ret") return;
  if (parts[1] == "run") {
    data = {{"id", master_id},
            {"jid", parts[2]},
            {"fun", data.get("fun")},
            {"success", data.get("success")},
            {"return", data}};
  } else if (data.contains("schedule") || data.contains("tgt") || data.contains("arg")) {
    calls.push_back({"save_load", {parts[2], data}});  // nobody published it
  }
  calls.push_back({"returner", {data}});
}

}  // namespace

class EventReturners::Feed {
 public:
  Feed(config::Config config, EventBus& events, const std::string& returner, bool takes_events, bool takes_jobs)
      : config_(std::move(config)),
        events_(events),
        backlog_(config_, returner),
        takes_events_(takes_events),
        takes_jobs_(takes_jobs) {
    Strings patterns = takes_events ? allowed_ : Strings();
    if (takes_events && patterns.empty()) patterns = {"*"};
    if (takes_jobs) patterns.insert(patterns.end(), {"salt/job/*", "salt/run/*"});
    // Each of several masters gives its own events, so that none is there twice.
    events.listen_only(mailbox_, patterns, EventBus::Scope::this_master);
    thread_ = std::async(std::launch::async, [this] { run(); });
  }

  ~Feed() {
    stop();
    thread_.wait();
    events_.forget(mailbox_);
  }

  void stop() { stop_.ring(); }

  void finish_by(std::chrono::steady_clock::time_point deadline) {
    thread_.wait_until(deadline);
    attempt([this] { store_all(); });
  }

 private:
  /// Events that have been taken from the mailbox, and are not on disk yet.
  struct Batch {
    List events;
    std::vector<Call> calls;
    std::size_t bytes = 0;
    double since = 0;

    std::size_t size() const { return events.size() + calls.size(); }
  };

  static bool attempt(const std::function<void()>& work) {
    try {
      work();
      return true;
    } catch (const std::exception& error) {
      log::error("Events for a returner: {}", describe(error));
      return false;
    }
  }

  bool is_wanted(const std::string& tag) const {
    const auto matches = [&](const std::string& pattern) { return glob_match(pattern, tag); };
    return takes_events_ && (allowed_.empty() || std::ranges::any_of(allowed_, matches)) &&
           std::ranges::none_of(denied_, matches);
  }

  /// With the lock held.
  void collect() {
    while (const SharedEvent event = mailbox_.take()) {
      const Value data = store::unpack(event->packed);
      const std::size_t before = batch_.size();
      if (before == 0) batch_.since = os::monotonic_time();
      if (is_wanted(event->tag)) batch_.events.emplace_back(Dict{{"tag", event->tag}, {"data", data}});
      if (takes_jobs_) add_job_calls(event->tag, data.as_dict(), config_.text("id"), batch_.calls);
      if (batch_.size() > before) batch_.bytes += event->packed.size();
      if (batch_.size() >= most_in_one_file || batch_.bytes >= most_bytes_in_one_file) return store();
    }
  }

  /// With the lock held.
  void store() {
    Batch batch = std::exchange(batch_, {});
    if (!batch.events.empty()) batch.calls.push_back({"event_return", {std::move(batch.events)}});
    if (batch.calls.empty()) return;
    backlog_.add(batch.calls);
    has_backlog_ = true;
  }

  void store_all() {
    const std::lock_guard lock(mutex_);
    while (os::wait_readable({mailbox_.descriptor()}, 0)[0]) collect();
    store();
  }

  /// Takes in new events, and says when the returner should next be called.
  std::optional<double> take_events() {
    const std::lock_guard lock(mutex_);
    collect();
    const double patience = config_.number("event_return_queue_max_seconds");
    std::optional<double> due;
    if (has_backlog_ || !batch_.calls.empty() ||
        std::ssize(batch_.events) >= std::max<std::int64_t>(config_.integer("event_return_queue"), 1)) {
      due = not_before_;
    } else if (batch_.size() > 0 && patience > 0) {
      due = batch_.since + patience;
    }
    if (due && *due <= os::monotonic_time()) store();
    return due;
  }

  void deliver() {
    bool is_done = false;
    has_backlog_ = false;
    attempt([&] {
      modules::LocalTrees trees(config_);
      Context context(modules::as_local_minion(config_), trees.services());
      // The master's own settings say where things go; compiling a pillar for each batch would be slow.
      context.set_pillar(Dict());
      context.set_grains(grains_.is_none() ? grains_ = context.grains() : grains_);
      const python::Attachment own_code(context, {.is_isolated = true});
      is_done = backlog_.deliver(context);
    });
    if (is_done) {
      failures_ = 0;
      return;
    }
    has_backlog_ = true;
    not_before_ = os::monotonic_time() + std::min(std::exp2(failures_++), longest_pause_seconds);
  }

  void run() {
    while (true) {
      std::optional<double> due;
      attempt([&] { due = take_events(); });
      const double now = os::monotonic_time();
      if (due && *due <= now && has_backlog_) deliver();
      if (os::wait_readable({stop_.descriptor(), mailbox_.descriptor()}, due ? std::optional(*due - now) : due)[0])
        break;
    }
    if (attempt([this] { store_all(); }) && has_backlog_ && failures_ == 0) deliver();
  }

  const config::Config config_;
  EventBus& events_;
  const returners::Backlog backlog_;
  const bool takes_events_;
  const bool takes_jobs_;
  const Strings allowed_ = to_strings(config_.get("event_return_whitelist"));
  const Strings denied_ = to_strings(config_.get("event_return_blacklist"));
  Mailbox mailbox_;
  os::Wakeup stop_;

  std::mutex mutex_;
  Batch batch_;
  std::atomic<bool> has_backlog_ = true;  // an earlier master may have left one

  // The thread's alone.
  Value grains_;
  int failures_ = 0;
  double not_before_ = 0;

  std::future<void> thread_;
};

EventReturners::EventReturners(const config::Config& config, EventBus& events) {
  const Strings for_events = returners::names_in({config.get("event_return")});
  Strings for_jobs = returners::names_in({config.get("master_job_cache"), config.get("ext_job_cache")});
  std::erase(for_jobs, "local_cache");  // the master's own store, which always has the jobs
  for (const std::string& name : returners::names_in({for_events, for_jobs})) {
    const auto has = [&](std::string_view function) {
      const bool found = returners::may_have(config, name, function);
      if (!found) log::warning("The returner '{0}' is left out: '{0}.{1}' is not available", name, function);
      return found;
    };
    const bool takes_events = contains(for_events, name) && has("event_return");
    const bool takes_jobs = contains(for_jobs, name) && has("save_load");
    if (takes_events || takes_jobs) feeds_.emplace_back(config, events, name, takes_events, takes_jobs);
  }
}

EventReturners::~EventReturners() = default;

void EventReturners::wind_down() {
  for (Feed& feed : feeds_) feed.stop();
  const auto deadline = std::chrono::steady_clock::now() + patience_at_end;
  for (Feed& feed : feeds_) feed.finish_by(deadline);
}

}  // namespace brine::master
