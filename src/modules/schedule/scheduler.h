#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/value.h"
#include "messages/job.h"
#include "modules/schedule/timetable.h"

namespace brine::modules {

/// Says which entries of a schedule are due. Times are seconds since 1970.
class Scheduler {
 public:
  /// An entry that has not changed keeps its next time; a malformed one is logged and left out.
  void load(const Dict& schedule, double now);

  /// The jobs to start now, without their ids.
  std::vector<Job> take_due(double now, const std::vector<Job>& running);
  std::optional<double> next_time() const;
  /// Name to time.
  Dict next_times() const;
  std::optional<Job> job_of(const std::string& name) const;

 private:
  struct Entry {
    Value definition;
    Timetable timetable;
    std::optional<double> planned{};
    double delay = 0;  // its splay

    void plan(std::optional<double> time);
  };

  std::map<std::string, Entry> entries_;
  bool enabled_ = true;
};

}  // namespace brine::modules
