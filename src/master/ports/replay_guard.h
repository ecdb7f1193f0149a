#pragma once

#include <deque>
#include <mutex>
#include <optional>
#include <string>
#include <unordered_map>

#include "base/value.h"

namespace brine::master {

/// Remembers recent requests that have an effect, so that a repeat is answered without having it again.
class ReplayGuard {
 public:
  struct Earlier {
    bool finished = false;
    Value result{};
  };

  /// Nothing for a request that is new, which then counts as under way.
  std::optional<Earlier> begin(const std::string& key);
  void finish(const std::string& key, const Value& result);
  /// The request had no effect, so a repeat may try again.
  void forget(const std::string& key);

 private:
  std::mutex mutex_;
  std::unordered_map<std::string, Earlier> requests_;
  std::deque<std::string> order_;
};

}  // namespace brine::master
