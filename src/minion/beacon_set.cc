#include "minion/beacon_set.h"

#include <algorithm>
#include <csignal>
#include <set>

#include "base/log.h"
#include "base/log_file.h"
#include "base/text.h"
#include "formats/msgpack.h"
#include "modules/state/run_context.h"
#include "os/clock.h"
#include "os/events.h"
#include "python/folders.h"

namespace brine::minion {
namespace {

constexpr std::size_t max_waiting_events = 10'000;
constexpr std::size_t max_waiting_bytes = std::size_t{4} << 20;
// A master refuses all the events of a request for one that is over its limits.
constexpr std::size_t max_tag_size = 1000;
constexpr std::size_t max_event_size = 1'000'000;
constexpr double shortest_interval_seconds = 0.05;

/// Notices a state run however short it is, which looking at its lock now and then would not.
class StateRuns {
 public:
  explicit StateRuns(const config::Config& config) : config_(config), watch_({config.text("cachedir")}) {}

  int descriptor() const { return watch_.descriptor(); }
  bool is_under_way() const { return modules::running_state_run(config_).has_value(); }

  /// Since the last call.
  bool has_one_begun() const {
    const auto names = watch_.take();
    return !names || contains(*names, modules::run_description_name);
  }

  void await_end() const {
    constexpr double pause_seconds = 0.03;
    while (has_one_begun() || is_under_way()) os::sleep_seconds(pause_seconds);
  }

 private:
  const config::Config config_;
  const os::FolderWatch watch_;
};

std::string usable_tag(std::string_view text) {
  std::string tag = to_valid_utf8(to_valid_utf8(text).substr(0, max_tag_size));
  std::ranges::replace_if(
      tag, [](unsigned char character) { return character < ' '; }, '?');
  return tag;
}

/// In a beacon's own process.
class BeaconLoop {
 public:
  BeaconLoop(Context& context, const DaemonClient& daemon, const beacons::Definition& definition)
      : context_(context),
        daemon_(daemon),
        definition_(definition),
        interval_(std::max(definition.interval > 0 ? definition.interval : context.config().number("loop_interval"),
                           shortest_interval_seconds)) {
    daemon_.share_data(context_);  // a signal may have come before it could be caught
    beacon_ = beacons::make_beacon(context_, definition_);
    if (definition.pauses_for_states) runs_.emplace(context.config());
  }

  /// True once a `run_once` beacon has run; false when the code has changed.
  bool run() {
    if (runs_) runs_->await_end();
    // Those that follow something begin to now, and not after their first interval.
    if (beacon_->follows()) look();
    for (double due = os::monotonic_time() + interval_;;) {
      const std::vector<bool> ready = os::wait_readable(
          {signals_.descriptor(), beacon_->descriptor(), runs_ ? runs_->descriptor() : -1}, due - os::monotonic_time());
      if (ready[0] && !refresh()) return false;
      if (sat_out_state_run()) continue;
      const bool is_due = os::monotonic_time() >= due;
      if (!ready[1] && !is_due) continue;
      look();
      if (!is_due) continue;
      report();
      if (definition_.runs_once && failure_.empty()) return true;
      due = std::max(due + interval_, os::monotonic_time());
    }
  }

 private:
  Dict code() const {
    const config::Config& config = context_.config();
    return python::module_texts(python::code_folders(config, "beacons", python::reads_roots(config)));
  }

  /// False when the process must start anew.
  bool refresh() {
    while (signals_.take()) log::reopen_file();
    daemon_.share_data(context_);
    return Value(code()) == code_ || !python::may_supply(code(), definition_.module);
  }

  bool sat_out_state_run() {
    if (!runs_ || !runs_->has_one_begun()) return false;
    attempt([&] { beacon_->pause(context_); });
    runs_->await_end();
    while (beacon_->descriptor() >= 0 && os::wait_readable({beacon_->descriptor()}, 0)[0] &&
           attempt([&] { beacon_->look(context_); })) {
    }
    return true;
  }

  /// A failure is logged once, however often it repeats.
  bool attempt(const std::function<void()>& work) {
    try {
      work();
      failure_.clear();
    } catch (const std::exception& error) {
      const std::string failure = describe(error);
      if (std::exchange(failure_, failure) != failure)
        log::error("The beacon '{}' failed: {}", definition_.name, failure);
    }
    return failure_.empty();
  }

  void look() {
    context_.machine_may_have_changed();
    attempt([&] {
      const List found = beacon_->look(context_);
      // What a descriptor told of may be the work of a run that began a moment ago.
      if (beacon_->descriptor() >= 0 && sat_out_state_run()) return;
      for (const Value& data : found) keep(data.as_dict());
    });
  }

  void keep(Dict data) {
    const std::string id = context_.minion_id();
    const std::string tag = usable_tag(
        fmt::format("salt/beacon/{}/{}/{}", id, definition_.name, data.contains("tag") ? data.get("tag").str() : ""));
    data.erase("tag");
    if (!data.contains("id")) data.set("id", id);
    const Value event = Dict{{"tag", tag}, {"data", std::move(data)}, {"beacon_name", definition_.module}};
    std::string packed = formats::write_msgpack(event, formats::MsgpackDialect::typed);
    const std::size_t size = packed.size();
    if (size > max_event_size || waiting_.size() >= max_waiting_events || waiting_bytes_ + size > max_waiting_bytes) {
      ++dropped_;
    } else if (!definition_.options.get("coalesce").truthy() || seen_.insert(std::move(packed)).second) {
      waiting_.push_back(event);
      waiting_bytes_ += size;
    }
  }

  void report() {
    if (dropped_ > 0) {
      log::warning("The beacon '{}' drops {} events, which are too large or too many for one interval",
                   definition_.name, std::exchange(dropped_, 0));
    }
    seen_.clear();
    waiting_bytes_ = 0;
    if (!waiting_.empty()) daemon_.report_beacon_events(std::exchange(waiting_, {}));
  }

  Context& context_;
  const DaemonClient& daemon_;
  const beacons::Definition& definition_;
  const double interval_;
  const os::Signals signals_{SIGHUP};
  const Value code_ = code();
  std::unique_ptr<beacons::Beacon> beacon_;
  std::optional<StateRuns> runs_;
  std::string failure_;
  List waiting_;
  std::size_t waiting_bytes_ = 0;
  std::set<std::string> seen_;  // of `waiting_`, under `coalesce`
  std::size_t dropped_ = 0;
};

bool run_beacon(const JobSetting& setting, const beacons::Definition& definition) {
  try {
    return work_with_context(
        setting, [&](Context& context, DaemonClient& daemon) { return BeaconLoop(context, daemon, definition).run(); });
  } catch (const Error& error) {
    log::error("The beacon '{}' is not running: {}", definition.name, error.report());
    return false;
  }
}

}  // namespace

BeaconSet::BeaconSet(std::function<JobSetting()> leave_daemon)
    : workers_([this, leave_daemon = std::move(leave_daemon)](const std::string& name) {
        const JobSetting setting = leave_daemon();
        std::signal(SIGHUP, [](int) {});  // until the loop catches it
        return run_beacon(setting, {name, entries_.get(name)});
      }) {}

void BeaconSet::load(const Dict& entries) {
  const Dict old = std::exchange(entries_, {});
  for (const auto& [name, entry] : entries.get("enabled") != false ? entries : Dict()) {
    if (name != "enabled") entries_.set(name.str(), entry);
  }
  for (const auto& [name, entry] : old) {
    if (entries_.get(name.str()) != entry) workers_.stop(name.str());
  }
  refresh();
  for (const auto& [name, entry] : entries_) {
    if (old.contains(name.str()) && old.get(name.str()) == entry) continue;
    try {
      if (beacons::Definition(name.str(), entry).is_enabled) workers_.start(name.str());
    } catch (const Error& error) {
      log::error("The beacon '{}' is not running: {}", name, error.message());
    }
  }
}

void BeaconSet::refresh() {
  workers_.signal(SIGHUP);
  workers_.end_pauses();
}

}  // namespace brine::minion
