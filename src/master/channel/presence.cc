#include "master/channel/presence.h"

#include <algorithm>
#include <utility>

#include "os/clock.h"
#include "store/presence.h"

namespace brine::master {
namespace {

using store::PresenceTables;

constexpr double shared_beat_seconds = 5;
/// A master that is alone beats only so that its next start knows when the minions were last seen.
constexpr double lone_beat_seconds = 60;
constexpr double dead_master_seconds = 30;

}  // namespace

Presence::Presence(Recorder& recorder) : recorder_(recorder) {
  recorder_.write([this](store::Store& store) {
    PresenceTables tables(store);
    tables.create();
    if (recorder_.is_shared()) return;
    for (const auto& [master, beats] : tables.beats()) tables.retire(master);
  });
  read_anew();
}

void Presence::read_anew() {
  Strings ids;
  recorder_.read([&](store::Store& store) { ids = PresenceTables(store).channel_minions(); });
  const std::lock_guard lock(mutex_);
  std::erase_if(is_here_, [](const auto& entry) { return !entry.second; });
  for (std::string& id : ids) is_here_.try_emplace(std::move(id), false);
  is_out_of_step_ = true;
}

void Presence::write(std::function<void(store::Store&)> change) {
  const auto done = [this](const std::string& failure) {
    if (!failure.empty()) is_out_of_step_ = true;
  };
  if (!recorder_.submit({std::move(change), 0, done})) is_out_of_step_ = true;
}

void Presence::add_connection(store::Store& store, const std::string& id) const {
  PresenceTables tables(store);
  if (tables.add_channel_minion(id, store_time())) recorder_.announce(store, "channel", {{"id", id}, {"uses", true}});
  tables.add_connection(id, recorder_.origin());
}

void Presence::note_connected(const std::string& id) {
  {
    const std::lock_guard lock(mutex_);
    if (std::exchange(is_here_[id], true)) return;
    if (count_here_++ == 0) next_beat_ = 0;
  }
  write([this, id](store::Store& store) { add_connection(store, id); });
}

void Presence::note_gone(const std::string& id, double silent_seconds) {
  {
    const std::lock_guard lock(mutex_);
    const auto found = is_here_.find(id);
    if (found != is_here_.end() && std::exchange(found->second, false)) --count_here_;
  }
  write([this, id, seen = store_time() - static_cast<std::int64_t>(silent_seconds)](store::Store& store) {
    PresenceTables(store).remove_connection(id, recorder_.origin(), seen);
  });
}

void Presence::note_salt_protocol(const std::string& id) {
  if (uses_channel(id) && !is_here(id)) forget(id);
}

void Presence::forget(const std::string& id) {
  {
    const std::lock_guard lock(mutex_);
    const auto found = is_here_.extract(id);
    if (!found) return;
    if (found.mapped()) --count_here_;
  }
  write([this, id](store::Store& store) {
    PresenceTables(store).remove_channel_minion(id);
    recorder_.announce(store, "channel", {{"id", id}, {"uses", false}});
  });
}

void Presence::learn(const std::string& id, bool uses_channel) {
  const std::lock_guard lock(mutex_);
  const auto entry = is_here_.try_emplace(id, false).first;
  if (uses_channel) return;
  entry->second ? void(is_out_of_step_ = true) : void(is_here_.erase(entry));
}

bool Presence::uses_channel(const std::string& id) const {
  const std::lock_guard lock(mutex_);
  return is_here_.contains(id);
}

bool Presence::is_here(const std::string& id) const {
  const std::lock_guard lock(mutex_);
  const auto found = is_here_.find(id);
  return found != is_here_.end() && found->second;
}

std::size_t Presence::count_on_channel() const {
  const std::lock_guard lock(mutex_);
  return is_here_.size();
}

std::size_t Presence::count_here() const {
  const std::lock_guard lock(mutex_);
  return count_here_;
}

Strings Presence::absent_among(store::Store& store, const Strings& minions) const {
  Strings absent;
  {
    const std::lock_guard lock(mutex_);
    for (const std::string& id : minions) {
      if (const auto found = is_here_.find(id); found != is_here_.end() && !found->second) absent.push_back(id);
    }
  }
  if (absent.empty() || !recorder_.is_shared()) return absent;
  const Strings elsewhere = PresenceTables(store).connected_elsewhere(absent, recorder_.origin());
  std::erase_if(absent, [&](const auto& id) { return std::binary_search(elsewhere.begin(), elsewhere.end(), id); });
  return absent;
}

std::optional<double> Presence::seconds_since_seen(const std::string& id) const {
  if (!uses_channel(id)) return std::nullopt;
  std::optional<double> seconds = 0;
  recorder_.read([&](store::Store& store) {
    if (absent_among(store, {id}).empty()) return;
    const auto seen = PresenceTables(store).last_seen(id);
    seconds = seen ? std::optional<double>(std::max<std::int64_t>(store_time() - *seen, 1)) : std::nullopt;
  });
  return seconds;
}

void Presence::keep_alive() {
  {
    const std::lock_guard lock(mutex_);
    const double now = os::monotonic_time();
    if (now < next_beat_ || (recorder_.is_shared() ? is_here_.empty() : count_here_ == 0)) return;
    next_beat_ = now + (recorder_.is_shared() ? shared_beat_seconds : lone_beat_seconds);
  }
  write([this](store::Store& store) { beat(store); });
}

void Presence::beat(store::Store& store) {
  PresenceTables tables(store);
  const std::string& own = recorder_.origin();
  const bool was_listed = tables.beat(own, store_time());
  if (is_out_of_step_.exchange(false) || !was_listed) {
    Strings here;
    {
      const std::lock_guard lock(mutex_);
      for (const auto& [id, is_here] : is_here_) {
        if (is_here) here.push_back(id);
      }
    }
    tables.retire(own);
    tables.beat(own, store_time());
    for (const std::string& id : here) add_connection(store, id);
  }

  const double now = os::monotonic_time();
  const std::map<std::string, Sighting> earlier = std::exchange(other_masters_, {});
  for (const auto& [master, beats] : tables.beats()) {
    const auto last = earlier.find(master);
    const Sighting sighting =
        last != earlier.end() && last->second.beats == beats ? last->second : Sighting{beats, now};
    if (master == own) continue;
    now - sighting.since > dead_master_seconds ? tables.retire(master) : void(other_masters_[master] = sighting);
  }
}

void Presence::retire() {
  if (count_here() == 0) return;
  write([this](store::Store& store) {
    PresenceTables tables(store);
    tables.beat(recorder_.origin(), store_time());
    tables.retire(recorder_.origin());
  });
}

}  // namespace brine::master
