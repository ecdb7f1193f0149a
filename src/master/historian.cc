#include "master/historian.h"

#include <future>

#include "base/error.h"
#include "base/log.h"
#include "changes/run.h"
#include "os/clock.h"
#include "store/standings.h"

namespace brine::master {
namespace {

/// Allows for the other masters' clocks, and for the time that their notices take.
constexpr std::int64_t overlap_seconds = 600;
/// Keeps a transaction short.
constexpr std::size_t page_bytes = 1 << 20;

}  // namespace

Historian::Historian(const config::Config& config, Recorder& recorder)
    : config_(config),
      lifetime_(std::max<std::int64_t>(config.integer("keep_history_seconds"), 0)),
      recorder_(recorder) {
  recorder_.write(&changes::make_tables);
}

Historian::~Historian() {
  is_stopping_ = true;
  // The write at hand may be about to submit one more.
  recorder_.flush();
  recorder_.flush();
}

void Historian::write(store::Store& store, const changes::Record& record, std::int64_t time) {
  record.write(store, jobs_, time);
}

void Historian::take_stored(store::Store& store, const store::ReturnKey& key, std::size_t& bytes) {
  const Job* job = jobs_.find(store, key.jid);
  if (job == nullptr || !changes::runs_states(job->function)) return;
  const auto packed = store.packed_return(key.jid, key.minion);
  if (!packed) return;
  bytes += packed->size();
  JobReturn returned;
  try {
    returned = JobReturn::from_load(store::unpack(*packed));
  } catch (const Error& error) {
    return log::warning("The history lacks job {} of '{}': {}", key.jid, key.minion, error.message());
  }
  returned.jid = key.jid;
  returned.minion = key.minion;
  write(store, changes::Record(returned), key.time);
}

void Historian::read_return(const std::string& jid, const std::string& minion) {
  const auto take = [this, jid, minion](store::Store& store) {
    std::size_t bytes = 0;
    if (const auto time = store::HistoryTables(store).time_of_return(jid, minion))
      take_stored(store, {*time, jid, minion}, bytes);
  };
  const auto done = [this](const std::string& failure) {
    if (!failure.empty()) progress_ = Progress::behind;
  };
  if (!recorder_.submit({take, 0, done})) progress_ = Progress::behind;
}

void Historian::catch_up() {
  if (progress_.exchange(Progress::catching_up) != Progress::catching_up) read_page({}, store_time());
}

/// Without `after`, it starts where the last catching up ended.
void Historian::read_page(std::optional<store::ReturnKey> after, std::int64_t until) {
  const auto last = std::make_shared<std::optional<store::ReturnKey>>();
  const auto read = [this, after = std::move(after), until, last](store::Store& store) {
    store::HistoryTables tables(store);
    const std::int64_t oldest = lifetime_ > 0 ? store_time() - lifetime_ : 0;
    std::size_t bytes = 0;
    const store::ReturnKey start = after ? *after : store::ReturnKey{std::max(tables.complete_until(), oldest)};
    for (const store::ReturnKey& key : tables.returns_after(start, until)) {
      take_stored(store, key, bytes);
      *last = key;
      if (bytes >= page_bytes) break;
    }
  };
  const auto go_on = [this, until, last](const std::string& failure) {
    if (failure.empty() && *last) return read_page(*last, until);
    // Something else may have been missed meanwhile.
    Progress expected = Progress::catching_up;
    progress_.compare_exchange_strong(expected, failure.empty() ? Progress::caught_up : Progress::behind);
  };
  if (is_stopping_ || !recorder_.submit({read, 0, go_on})) progress_ = Progress::behind;
}

void Historian::maintain() {
  if (progress_ == Progress::behind) catch_up();
  recorder_.submit({[this](store::Store& store) {
    if (has_caught_up()) store::HistoryTables(store).set_complete_until(store_time() - overlap_seconds);
    if (lifetime_ > 0) store::StandingsTable(store).expire(store_time() - lifetime_);
  }});
  if (lifetime_ > 0) expire();
}

void Historian::expire() {
  const auto is_more_left = std::make_shared<bool>(false);
  const auto remove_some = [this, is_more_left](store::Store& store) {
    *is_more_left = store::HistoryTables(store).expire(store_time() - lifetime_);
  };
  const auto go_on = [this, is_more_left](const std::string& failure) {
    if (failure.empty() && *is_more_left) expire();
  };
  if (!is_stopping_) recorder_.submit({remove_some, 0, go_on});
}

void Historian::read(const Recorder::Work& work) {
  constexpr double patience_seconds = 5;
  const double deadline = os::monotonic_time() + patience_seconds;
  do {
    recorder_.flush();
  } while (is_catching_up() && os::monotonic_time() < deadline);
  const std::lock_guard lock(reader_mutex_);
  if (!reader_) reader_ = store::Store::open(config_);
  work(*reader_);
}

std::map<std::string, std::string> Historian::verdicts() {
  const auto read = [this](store::Store& store) {
    auto fresh = store::StandingsTable(store).verdicts();
    const std::lock_guard lock(verdicts_mutex_);
    verdicts_ = std::move(fresh);
  };
  const auto tried = std::make_shared<std::promise<void>>();
  const std::future<void> outcome = tried->get_future();
  if (recorder_.submit({read, 0, [tried](const std::string&) { tried->set_value(); }}))
    outcome.wait_for(std::chrono::seconds(1));
  const std::lock_guard lock(verdicts_mutex_);
  return verdicts_;
}

}  // namespace brine::master
