#pragma once

#include <bitset>
#include <ctime>
#include <optional>
#include <string_view>
#include <vector>

#include "base/value.h"

namespace brine::modules {

/// Whether a key of the `schedule` setting is an option for all entries, rather than an entry.
bool is_schedule_option(std::string_view name);

/// The `whens` of the pillar over those of the grains: names that `when` may use for times.
Dict named_times(const Value& pillar, const Value& grains);
/// An entry with those names replaced, and with `function` where it has Salt's `func` or `fun`.
Dict spelled_out(Dict entry, const Dict& named_times);
/// `format` is strptime()'s.
std::optional<double> parse_local_time(const std::string& text, const std::string& format);
inline constexpr const char* usual_time_format = "%Y-%m-%dT%H:%M:%S";

/// From one date or time of day to another. It may span midnight.
struct TimeRange {
  Value start;
  Value end;

  /// Throws for a time that cannot be read.
  bool holds(double time) const;
  /// The first moment after a `time` that it holds.
  double end_after(double time) const;
};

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

  bool falls_on(const std::tm& date) const;
  std::optional<double> next_within_an_hour(double time) const;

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
  /// What becomes of a `planned` run when the clock has been set back by `step` seconds, to `now`.
  std::optional<double> run_after_setback(std::optional<double> planned, double step, double now) const;
  /// Whether a run of `when` or `once` was `due` so long ago that it is no longer wanted, as after a suspension.
  bool is_missed(double due, double now) const;
  /// By `range`, `skip_during_range`, `after` and `until`.
  bool allows(double time) const { return reason_to_skip(time).empty(); }
  /// In Salt's words; empty when there is none.
  std::string_view reason_to_skip(double time) const;
  /// By `skip_explicit`.
  bool skips_run_at(double time) const;
  /// The first of `run_explicit` after `time`.
  std::optional<double> extra_run_after(double time) const;
  /// Under `run_after_skip_range`, when to make up for a run that is skipped at `time`.
  std::optional<double> makeup_for(double time) const;
  /// The delay of one run, for a `share` from 0 to 1.
  double splay(double share) const { return splay_start_ + share * (splay_end_ - splay_start_); }

 private:
  double interval_ = 0;
  bool runs_on_start_ = false;
  bool keeps_appointments_ = false;  // by `when` or `once`
  std::vector<Recurrence> recurrences_;
  std::vector<double> moments_;
  std::optional<TimeRange> range_;
  bool inverts_range_ = false;
  std::optional<TimeRange> skipped_range_;
  bool makes_up_ = false;
  std::vector<double> skipped_runs_;
  std::vector<double> extra_runs_;
  Value after_;
  Value until_;
  double splay_start_ = 0;
  double splay_end_ = 0;
};

}  // namespace brine::modules
