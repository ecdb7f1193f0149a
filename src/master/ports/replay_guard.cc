#include "master/ports/replay_guard.h"

#include "store/store.h"

namespace brine::master {
namespace {

constexpr std::size_t max_requests = 32'768;
/// A repeat of a request with a larger result is answered with None.
constexpr std::size_t max_result_size = 512;

}  // namespace

std::optional<ReplayGuard::Earlier> ReplayGuard::begin(const std::string& key) {
  const std::lock_guard lock(mutex_);
  if (const auto [entry, is_new] = requests_.try_emplace(key); !is_new) return entry->second;
  order_.push_back(key);
  if (order_.size() > max_requests) {
    requests_.erase(order_.front());
    order_.pop_front();
  }
  return std::nullopt;
}

void ReplayGuard::finish(const std::string& key, const Value& result) {
  const bool is_small = store::pack(result).size() <= max_result_size;
  const std::lock_guard lock(mutex_);
  if (const auto entry = requests_.find(key); entry != requests_.end())
    entry->second = {true, is_small ? result : Value()};
}

void ReplayGuard::forget(const std::string& key) {
  const std::lock_guard lock(mutex_);
  requests_.erase(key);
}

}  // namespace brine::master
