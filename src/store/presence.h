#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "store/store.h"

namespace brine::store {

/// Which minions use the private channel, and to which master each is connected. `master` is the name that a master has
/// for as long as its process lives. It refers to the store, and is as cheap to make.
class PresenceTables {
 public:
  explicit PresenceTables(Store& store) : database_(store.database()) {}

  void create();
  void copy_to(Store& other);

  Strings channel_minions();
  /// False when it was one already.
  bool add_channel_minion(const std::string& minion, std::int64_t time);
  void remove_channel_minion(const std::string& minion);
  /// When its last connection ended.
  std::optional<std::int64_t> last_seen(const std::string& minion);

  void add_connection(const std::string& minion, const std::string& master);
  void remove_connection(const std::string& minion, const std::string& master, std::int64_t last_seen);
  /// Those of the sorted `minions` that are connected to another master than this.
  Strings connected_elsewhere(const Strings& minions, const std::string& master);

  /// Shows that a master lives. False when it was not listed, so that none of its connections may be either.
  bool beat(const std::string& master, std::int64_t time);
  /// How often each master has done that.
  std::map<std::string, std::int64_t> beats();
  /// Its minions were last seen at its last beat.
  void retire(const std::string& master);

 private:
  Database& database_;
};

}  // namespace brine::store
