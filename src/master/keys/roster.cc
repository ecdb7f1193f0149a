#include "master/keys/roster.h"

#include <algorithm>

#include "base/data.h"
#include "base/error.h"
#include "base/log.h"
#include "os/clock.h"
#include "store/standings.h"
#include "wire/names.h"

namespace brine::master {
namespace {

using store::KeyState;

/// A larger pillar is read from the store when a target needs it.
constexpr std::size_t max_pillar_in_memory = 8 << 10;

}  // namespace

Roster::Roster(const config::Config& config, store::Keys& keys, Recorder& recorder, OnRevoked on_revoked)
    : config_(config),
      session_seconds_(config.number("publish_session")),
      keys_(keys),
      recorder_(recorder),
      on_revoked_(std::move(on_revoked)) {}

std::optional<store::Keys::Current> Roster::refresh_key(const std::string& id) {
  if (!wire::is_valid_id(id)) return std::nullopt;
  const std::lock_guard reading(keys_mutex_);
  auto current = keys_.current(id);
  const bool accepted = current && current->state == KeyState::accepted;
  bool revoked = false;
  bool had_session = false;
  {
    const std::lock_guard lock(mutex_);
    unread_.erase(id);
    const auto member = members_.find(id);
    revoked = member != members_.end() && !(accepted && wire::same_key(member->second.pem, current->pem));
    had_session = revoked && member->second.peer != nullptr;
    if (revoked) members_.erase(member);
    if (accepted) members_.try_emplace(id, Member{current->pem});
    if (current && !accepted) {
      unaccepted_.insert(id);
    } else {
      unaccepted_.erase(id);
    }
  }
  if (revoked) revoke(id, had_session);
  return current;
}

void Roster::refresh_key_or_defer(const std::string& id) {
  try {
    refresh_key(id);
  } catch (const Error& error) {
    const std::lock_guard lock(mutex_);
    if (unread_.insert(id).second) log::warning("The key of '{}' stays as it was for now: {}", id, error.message());
  }
}

void Roster::retry_unread_keys() {
  std::set<std::string> ids;
  {
    const std::lock_guard lock(mutex_);
    ids = unread_;
  }
  for (const std::string& id : ids) refresh_key_or_defer(id);
}

void Roster::revoke(const std::string& id, bool had_session) {
  log::info("The key of '{}' is no longer accepted", id);
  on_revoked_(id, had_session);
  forget_stored(id);
}

void Roster::forget_stored(const std::string& id) {
  if (config_.flag("preserve_minion_cache")) return;
  recorder_.submit({[id](store::Store& store) {
    store.remove_minion(id);
    store.remove_mine(id);
    store::StandingsTable(store).remove(id);
  }});
}

void Roster::refresh_all() {
  std::set<std::string> ids;
  {
    const std::lock_guard lock(mutex_);
    ids = unaccepted_;
    for (const auto& [id, member] : members_) ids.insert(id);
  }
  for (const KeyState state : {KeyState::accepted, KeyState::pending, KeyState::rejected}) {
    for (std::string& id : keys_.list(state)) ids.insert(std::move(id));
  }
  for (const std::string& id : ids) refresh_key_or_defer(id);
  recorder_.read([&](store::Store& store) {
    store.each_minion([&](const store::MinionData& stored) {
      if (!keep(stored) && !ids.contains(stored.id) && !refresh_key(stored.id)) forget_stored(stored.id);
    });
  });
}

bool Roster::is_accepted(const std::string& id) const {
  const std::lock_guard lock(mutex_);
  return members_.contains(id);
}

bool Roster::has_accepted(const std::string& id, const std::string& pem) const {
  const std::lock_guard lock(mutex_);
  const auto member = members_.find(id);
  return member != members_.end() && wire::same_key(member->second.pem, pem);
}

Strings Roster::accepted() const {
  const std::lock_guard lock(mutex_);
  Strings ids;
  for (const auto& [id, member] : members_) ids.push_back(id);
  return ids;
}

std::size_t Roster::unaccepted_count() const {
  const std::lock_guard lock(mutex_);
  return unaccepted_.size();
}

std::size_t Roster::accepted_count() const {
  const std::lock_guard lock(mutex_);
  return members_.size();
}

std::size_t Roster::session_count() const {
  const std::lock_guard lock(mutex_);
  return std::count_if(members_.begin(), members_.end(),
                       [](const auto& entry) { return entry.second.peer != nullptr; });
}

std::shared_ptr<wire::Peer> Roster::admit(const std::string& id, const std::string& pem, const wire::PublicKey& key) {
  const std::lock_guard lock(mutex_);
  const auto member = members_.find(id);
  if (member == members_.end() || !wire::same_key(member->second.pem, pem)) return nullptr;
  std::shared_ptr<wire::Peer>& peer = member->second.peer;
  if (!peer || os::monotonic_time() - peer->created > session_seconds_) peer = std::make_shared<wire::Peer>(id, key);
  return peer;
}

std::shared_ptr<wire::Peer> Roster::find_peer(const std::string& id) const {
  const std::lock_guard lock(mutex_);
  const auto member = members_.find(id);
  if (member == members_.end() || !member->second.peer) return nullptr;
  return os::monotonic_time() - member->second.peer->created > session_seconds_ ? nullptr : member->second.peer;
}

void Roster::note_heard(const std::string& id) {
  const std::lock_guard lock(mutex_);
  if (const auto member = members_.find(id); member != members_.end()) member->second.heard = os::monotonic_time();
}

std::optional<double> Roster::last_heard(const std::string& id) const {
  const std::lock_guard lock(mutex_);
  const auto member = members_.find(id);
  if (member == members_.end() || member->second.heard == 0) return std::nullopt;
  return os::monotonic_time() - member->second.heard;
}

/// False when it changes nothing.
bool Roster::keep(const store::MinionData& stored) {
  const std::hash<std::string> hash;
  const std::size_t digest = hash(stored.grains) * 31 + hash(stored.pillar);
  {
    const std::lock_guard lock(mutex_);
    const auto member = members_.find(stored.id);
    if (member == members_.end() || (member->second.data && member->second.data->digest == digest)) return false;
  }
  auto data = std::make_shared<const Data>(Data{
      formats::PackedDict(stored.grains), stored.pillar.size() <= max_pillar_in_memory ? stored.pillar : "", digest});
  const std::lock_guard lock(mutex_);
  if (const auto member = members_.find(stored.id); member != members_.end()) {
    member->second.data = std::move(data);
    member->second.gave_data = true;
  }
  return true;
}

void Roster::remember(const std::string& id, const Value& grains, const Value& pillar) {
  if (!config_.flag("minion_data_cache")) return;
  store::MinionData stored{id, store::pack(grains), store::pack(pillar)};
  if (!keep(stored)) return;
  const std::size_t bytes = stored.grains.size() + stored.pillar.size();
  const auto write = [&recorder = recorder_, stored = std::move(stored)](store::Store& store) {
    store.put_minion(stored);
    recorder.announce(store, "minion", {{"id", stored.id}});
  };
  // What could not be stored is not known either, so that the next pillar tries again.
  const auto done = [this, id](const std::string& failure) {
    if (failure.empty()) return;
    const std::lock_guard lock(mutex_);
    if (const auto member = members_.find(id); member != members_.end()) member->second.data = nullptr;
  };
  if (!recorder_.submit({write, bytes, done})) done("the store is busy");
}

std::shared_ptr<const Roster::Data> Roster::data_of(const std::string& id) const {
  const std::lock_guard lock(mutex_);
  const auto member = members_.find(id);
  return member != members_.end() ? member->second.data : nullptr;
}

Value Roster::pillar_of(const std::string& id, const Data& data) const {
  if (!data.pillar.empty()) return store::unpack(data.pillar);
  Value pillar = Dict();
  recorder_.read([&](store::Store& store) {
    if (const auto stored = store.minion(id)) pillar = store::unpack(stored->pillar);
  });
  return pillar;
}

void Roster::remember_grains(const std::string& id, const Value& grains) {
  const auto data = data_of(id);
  if (!data || data->grains.whole() == grains) return;
  if (data->pillar.empty()) recorder_.flush();
  remember(id, grains, pillar_of(id, *data));
}

bool Roster::lacks_data(const std::string& id) const { return config_.flag("minion_data_cache") && !data_of(id); }

bool Roster::never_gave_data(const std::string& id) const {
  const std::lock_guard lock(mutex_);
  const auto member = members_.find(id);
  return config_.flag("minion_data_cache") && member != members_.end() && !member->second.gave_data;
}

Strings Roster::addresses_of(const std::string& id) const {
  const auto data = data_of(id);
  const Value grains = data ? data->grains.part({"ipv4", "ipv6"}) : Value();
  Strings addresses = to_strings(grains["ipv4"]);
  for (std::string& address : to_strings(grains["ipv6"])) addresses.push_back(std::move(address));
  return addresses;
}

void Roster::refresh_data(const std::string& id) {
  std::optional<store::MinionData> stored;
  recorder_.read([&](store::Store& store) { stored = store.minion(id); });
  if (stored) {
    keep(*stored);
    return;
  }
  const std::lock_guard lock(mutex_);
  if (const auto member = members_.find(id); member != members_.end()) member->second.data = nullptr;
}

bool Roster::matches(const match::Target& target, const std::string& id, const Data* data) const {
  static const Value nothing = Dict();
  const Value pillar = data != nullptr && target.reads_pillar() ? pillar_of(id, *data) : nothing;
  if (data == nullptr || !target.reads_grains()) return target.matches({id, nothing, pillar});
  const auto& names = target.grain_names();
  return target.matches({id, names ? data->grains.part(*names) : data->grains.whole(), pillar});
}

bool Roster::matches(const match::Target& target, const std::string& id) const {
  const auto data = data_of(id);
  return (data || !(target.reads_grains() || target.reads_pillar())) && matches(target, id, data.get());
}

Strings Roster::match(const match::Target& target, bool greedy) const {
  if (auto ids = target.named_ids()) {
    ids->erase(std::unique(ids->begin(), ids->end()), ids->end());
    std::erase_if(*ids, [this](const std::string& id) { return !is_accepted(id); });
    return std::move(*ids);
  }
  if (target.reads_pillar()) recorder_.flush();
  std::vector<std::pair<std::string, std::shared_ptr<const Data>>> candidates;
  {
    const std::lock_guard lock(mutex_);
    candidates.reserve(members_.size());
    for (const auto& [id, member] : members_) candidates.emplace_back(id, member.data);
  }
  const bool needs_data = target.reads_grains() || target.reads_pillar();
  Strings matched;
  for (auto& [id, data] : candidates) {
    if (needs_data && !data ? greedy && target.may_match(id) : matches(target, id, data.get()))
      matched.push_back(std::move(id));
  }
  return matched;
}

}  // namespace brine::master
