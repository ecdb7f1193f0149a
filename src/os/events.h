#pragma once

#include <initializer_list>
#include <optional>
#include <string>
#include <vector>

#include "os/descriptor.h"

/// Things that a daemon waits for, each as a descriptor that becomes readable.
namespace brine::os {

/// Whether each descriptor is readable or closed. Waits until one is, a signal arrives or `seconds` have passed.
std::vector<bool> wait_readable(const std::vector<int>& descriptors, std::optional<double> seconds);

/// The same, but it also ends when one of `writers` can be written to.
std::vector<bool> wait_ready(const std::vector<int>& readers, const std::vector<int>& writers,
                             std::optional<double> seconds);

/// A timeout as poll() takes it: rounded up, never negative, and -1 for none.
int poll_milliseconds(std::optional<double> seconds);

/// Lets one thread wake another.
class Wakeup {
 public:
  Wakeup();

  int descriptor() const { return counter_.get(); }
  void ring() const;
  void clear() const;

 private:
  Descriptor counter_;
};

/// Catches signals while it lives; one at a time in a process. No signal is blocked, so children start as usual.
class Signals {
 public:
  explicit Signals(std::initializer_list<int> numbers);
  Signals(const Signals&) = delete;
  Signals& operator=(const Signals&) = delete;
  ~Signals();

  int descriptor() const { return reader_.get(); }
  /// The oldest signal that has not been taken.
  std::optional<int> take() const;
  /// Gives the signals their default action again, as a forked child wants.
  void restore() const;

 private:
  std::vector<int> numbers_;
  Descriptor reader_;
  Descriptor writer_;
};

/// Reports files that are written, moved or removed in some folders.
class FolderWatch {
 public:
  explicit FolderWatch(const std::vector<std::string>& folders);

  int descriptor() const { return queue_.get(); }
  /// The names that changed since the last call. Nothing when the kernel lost count, so that any may have.
  std::optional<std::vector<std::string>> take() const;

 private:
  Descriptor queue_;
};

}  // namespace brine::os
