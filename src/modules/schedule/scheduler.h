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
  void load(const Dict& schedule, double now, const Dict& named_times = {});

  /// The jobs to start now, without their ids.
  std::vector<Job> take_due(double now, const std::vector<Job>& running);
  std::optional<double> next_time() const;
  /// Name to time.
  Dict next_times() const;
  /// Name to `_last_run`, and to `_skipped_time` and `_skip_reason` if the last run was skipped.
  Dict histories() const;
  std::optional<Job> job_of(const std::string& name) const;
  /// Whether `maxrunning` allows another run of that entry, which must exist. If not, it is noted as skipped.
  bool admits(const std::string& name, double now, const std::vector<Job>& running);

 private:
  struct Entry {
    Value definition;
    Timetable timetable;
    std::optional<double> planned{};
    double delay = 0;               // its splay
    std::optional<double> extra{};  // a run that was asked for by its time, or that makes up for a skipped one
    Dict history{};

    void plan(std::optional<double> time);
    std::optional<double> next_time() const;
    /// Moves on from the run that is due, and says why it must be skipped, if it must.
    std::string_view pass(double now);
    void note_skip(double now, std::string_view reason);
  };

  void follow_clock(double now);

  std::map<std::string, Entry> entries_;
  bool enabled_ = true;
  Value skip_function_;
  double last_now_ = 0;
};

}  // namespace brine::modules
