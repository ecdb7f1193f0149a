#pragma once

#include <string>
#include <vector>

#include "base/value.h"

namespace brine::modules {

struct CronJob {
  Strings schedule;  // five fields, or one such as "@daily"
  std::string command;
  std::string comment;
  std::string identifier;
  bool commented = false;

  bool operator==(const CronJob&) const = default;
};

/// A crontab as Salt keeps it: lines written by hand, then a marker, then the variables and jobs that it manages.
struct Crontab {
  Strings by_hand;
  Dict variables;
  std::vector<CronJob> jobs;

  static Crontab parse(std::string_view text);
  std::string text() const;
  /// A job is known by its identifier or, where it has none, by its command. Null when there is no such job.
  CronJob* find(const std::string& identifier, const std::string& command);
};

}  // namespace brine::modules
