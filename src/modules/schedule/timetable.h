#pragma once

#include <bitset>
#include <optional>
#include <string_view>
#include <vector>

#include "base/value.h"

namespace brine::modules {

/// Whether a key of the `schedule` setting is an option for all entries, rather than an entry.
bool is_schedule_option(std::string_view name);

/// A time of day on some days, in local time: a cron line, "5:00pm" or "Monday 17:00".
class Recurrence {
 public:
  static Recurrence parse_cron(std::string_view line);
  /// Nothing unless `text` is a time of day, perhaps after the name of a weekday.
  static std::optional<Recurrence> parse_clock(std::string_view text);

  /// Nothing when it never happens, as on 30 February.
  std::optional<double> next_after(double time) const;

 private:
  using Field = std::bitset<64>;

  int second_ = 0;
  Field minutes_;
  Field hours_;
  Field days_ = Field().set();
  Field months_ = Field().set();
  Field weekdays_ = Field().set();
  bool either_day_ = false;  // cron's rule when both the day of the month and the weekday are given
};

/// When one entry of a schedule runs. Times are seconds since 1970.
class Timetable {
 public:
  /// Throws for an entry that is malformed, or that uses an option that Brine lacks.
  explicit Timetable(const Dict& entry);

  // Nothing when it will not run again.
  std::optional<double> first_run(double now) const;
  std::optional<double> run_after(double time) const;
  /// By `range`, `skip_during_range`, `after` and `until`.
  bool allows(double time) const;
  /// The delay of one run, for a `share` from 0 to 1.
  double splay(double share) const { return splay_start_ + share * (splay_end_ - splay_start_); }

 private:
  struct Range {
    Value start;
    Value end;
    bool invert;

    bool allows(double time) const;
  };

  void add_range(const Value& range, bool invert);

  double interval_ = 0;
  bool runs_on_start_ = false;
  std::vector<Recurrence> recurrences_;
  std::vector<double> moments_;
  std::vector<Range> ranges_;
  Value after_;
  Value until_;
  double splay_start_ = 0;
  double splay_end_ = 0;
};

}  // namespace brine::modules
