#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "base/value.h"

namespace brine::modules {

struct CronJob {
  Strings schedule;  // five fields, or one such as "@daily"
  std::string command;
  std::string comment{};
  std::string identifier{};
  bool commented = false;

  bool operator==(const CronJob&) const = default;
};

/// A crontab as Salt keeps it: lines written by hand, then a marker, then the variables and jobs that it manages.
/// An edit touches only the lines of its job or variable.
class Crontab {
 public:
  /// A job and its lines, the comment above it included.
  struct Entry {
    CronJob job;
    std::size_t first_line;
    std::size_t end_line;
  };

  explicit Crontab(std::string_view text);
  /// Every line gets an end, or crontab(1) would refuse it.
  std::string text() const;

  /// The lines above the marker.
  Strings by_hand() const;
  std::vector<Entry> entries() const;
  /// The first value of each.
  Dict variables() const;

  /// A job is known by its identifier or, where it has none, by its command.
  std::optional<Entry> find(const std::string& identifier, const std::string& command) const;
  void add(const CronJob& job);
  void remove(const Entry& entry) { splice(entry.first_line, entry.end_line, {}); }
  void add_variable(const std::string& name, const std::string& value);

  // These return whether anything changed.
  bool replace(const Entry& entry, const CronJob& job);
  bool replace_variable(const std::string& name, const std::string& value);
  bool remove_variable(const std::string& name);

 private:
  /// Of the line after the marker; without a marker, the end.
  std::size_t first_managed_line() const;
  void require_marker();
  void splice(std::size_t first, std::size_t end, const Strings& lines);

  Strings lines_;  // a carriage return stays part of its line, as it does for cron
};

}  // namespace brine::modules
