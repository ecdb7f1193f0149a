#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string>

#include "formats/packed_dict.h"
#include "master/recorder.h"
#include "match/target.h"
#include "store/keys.h"
#include "wire/master_side.h"

namespace brine::master {

/// The accepted minions, in memory: their sessions, their grains and pillar for targeting, and when each was last
/// heard. Threads may share it.
class Roster {
 public:
  /// Called when a key that was accepted no longer is. `had_session`: in Salt's protocol, since this master started.
  using OnRevoked = std::function<void(const std::string& id, bool had_session)>;

  Roster(const config::Config& config, store::Keys& keys, Recorder& recorder, OnRevoked on_revoked);

  /// Reads one id's keys again, and acts on any change.
  std::optional<store::Keys::Current> refresh_key(const std::string& id);
  /// The same, but a key that cannot be read is logged, and left for retry_unread_keys().
  void refresh_key_or_defer(const std::string& id);
  void retry_unread_keys();
  /// Reads every key and all minion data again.
  void refresh_all();

  bool is_accepted(const std::string& id) const;
  bool has_accepted(const std::string& id, const std::string& pem) const;
  /// Sorted.
  Strings accepted() const;
  /// How many ids are pending or rejected.
  std::size_t unaccepted_count() const;
  std::size_t accepted_count() const;
  std::size_t session_count() const;

  /// The session of an id whose accepted key is `pem`; null when it no longer is. A later sign-in gets the same one.
  std::shared_ptr<wire::Peer> admit(const std::string& id, const std::string& pem, const wire::PublicKey& key);
  std::shared_ptr<wire::Peer> find_peer(const std::string& id) const;
  void note_heard(const std::string& id);
  /// Seconds ago; nothing when it has not been heard since this master started.
  std::optional<double> last_heard(const std::string& id) const;

  /// Keeps what a minion's pillar was compiled from, and the result. It never waits for the disk.
  void remember(const std::string& id, const Value& grains, const Value& pillar);
  /// The same for new grains alone, of a minion whose data is known. It may wait for the disk.
  void remember_grains(const std::string& id, const Value& grains);
  /// Whether there should be a copy of its grains and pillar, and is none.
  bool lacks_data(const std::string& id) const;
  /// The same, unless the copy was there and has gone, as when an operator clears it.
  bool never_gave_data(const std::string& id) const;
  /// Those of its grains `ipv4` and `ipv6`.
  Strings addresses_of(const std::string& id) const;
  /// Reads one minion's data from the store again.
  void refresh_data(const std::string& id);

  /// Who is expected to match, sorted. As in Salt, `greedy` counts in those whose grains and pillar are needed and
  /// not known, since they decide for themselves.
  Strings match(const match::Target& target, bool greedy) const;
  bool matches(const match::Target& target, const std::string& id) const;

 private:
  struct Data {
    formats::PackedDict grains;
    std::string pillar;  // packed; empty when it is only in the store
    std::size_t digest;
  };
  struct Member {
    std::string pem;
    std::shared_ptr<wire::Peer> peer{};
    std::shared_ptr<const Data> data{};
    double heard = 0;
    bool gave_data = false;
  };

  void revoke(const std::string& id, bool had_session);
  std::shared_ptr<const Data> data_of(const std::string& id) const;
  Value pillar_of(const std::string& id, const Data& data) const;
  void forget_stored(const std::string& id);
  bool keep(const store::MinionData& stored);
  bool matches(const match::Target& target, const std::string& id, const Data* data) const;

  const config::Config config_;
  const double session_seconds_;
  store::Keys& keys_;
  Recorder& recorder_;
  const OnRevoked on_revoked_;

  std::mutex keys_mutex_;  // held from reading a key until its effect, so that an old reading never wins
  mutable std::mutex mutex_;
  std::map<std::string, Member> members_;
  std::set<std::string> unaccepted_;
  std::set<std::string> unread_;
};

}  // namespace brine::master
