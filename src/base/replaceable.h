#pragma once

#include <memory>
#include <mutex>

namespace brine {

/// An object that one thread may replace while others use it. Whoever has got the old one keeps it until they are done.
template <class T>
class Replaceable {
 public:
  explicit Replaceable(std::shared_ptr<T> first) : current_(std::move(first)) {}

  std::shared_ptr<T> get() const {
    const std::lock_guard lock(mutex_);
    return current_;
  }

  void replace(std::shared_ptr<T> next) {
    const std::lock_guard lock(mutex_);
    current_.swap(next);
  }

 private:
  mutable std::mutex mutex_;
  std::shared_ptr<T> current_;
};

}  // namespace brine
