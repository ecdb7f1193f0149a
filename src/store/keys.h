#pragma once

#include <array>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "base/value.h"
#include "config/config.h"
#include "store/store.h"

namespace brine::store {

/// A denied key is one that was offered for an id that has another; it stands beside that one.
enum class KeyState { accepted, pending, rejected, denied };
inline constexpr std::array key_states{KeyState::accepted, KeyState::pending, KeyState::rejected, KeyState::denied};

/// Salt's name for the state, and for its folder: minions, minions_pre, minions_rejected or minions_denied.
std::string_view folder_name(KeyState state);

/// The public keys of minions. Ids must be valid ones. Threads may share one.
class Keys {
 public:
  struct Current {
    KeyState state;
    std::string pem;
  };

  /// PostgreSQL when `store_postgres` is set, else Salt's folders in the `pki_dir`.
  static std::unique_ptr<Keys> open(const config::Config& config);
  static std::unique_ptr<Keys> in_folder(const std::string& folder);
  /// Each change is announced as {"kind": "key", "id": ...}.
  static std::unique_ptr<Keys> in_store(Store store);
  virtual ~Keys() = default;

  /// Sorted.
  virtual Strings list(KeyState state) = 0;
  virtual std::optional<std::string> find(KeyState state, const std::string& id) = 0;
  /// False, and no change, when the id has a key in that state already.
  virtual bool add(KeyState state, const std::string& id, const std::string& pem) = 0;
  virtual void remove(KeyState state, const std::string& id) = 0;
  /// Replaces any key that the id has in the state `to`.
  virtual void move(const std::string& id, KeyState from, KeyState to) = 0;

  /// The key that counts. Where an id has several, rejected wins over pending, and that over accepted.
  std::optional<Current> current(const std::string& id);
};

}  // namespace brine::store
