#include "modules/schedule/timetable.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <ctime>

#include "base/data.h"
#include "base/error.h"
#include "base/regex.h"
#include "base/text.h"

namespace brine::modules {
namespace {

constexpr int minute = 60;
constexpr int hour = 60 * minute;
constexpr int day = 24 * hour;
/// As in cron, a clock that goes back by more than this was wrong, and is not just drifting or changing its season.
constexpr int longest_setback = 3 * hour;
constexpr int longest_lateness = 5 * minute;
constexpr std::string_view weekday_names = "sun mon tue wed thu fri sat";
constexpr std::string_view month_names = "- jan feb mar apr may jun jul aug sep oct nov dec";
constexpr std::string_view entry_keys =
    "function args kwargs name enabled seconds minutes hours days when cron once once_fmt splay range "
    "skip_during_range after until maxrunning return_job run_on_start jid_include metadata saved "
    "returner return_config return_kwargs run_after_skip_range run_explicit skip_explicit dry_run";

/// A Salt minion keeps notes of its own in an entry, and they end up in its `_schedule.conf`.
bool is_salts_note(const std::string& key) { return key == "run" || key.starts_with('_'); }

std::tm local_fields(double time) {
  const auto whole = static_cast<std::time_t>(time);
  std::tm fields{};
  localtime_r(&whole, &fields);
  return fields;
}

/// Also brings fields that have overflowed back into range.
double time_of(std::tm& fields) {
  fields.tm_isdst = -1;
  return static_cast<double>(std::mktime(&fields));
}

std::optional<int> number_or_name(std::string_view text, std::string_view names) {
  const Strings listed = split_words(names);
  const auto named = std::find(listed.begin(), listed.end(), to_lower(text));
  if (named != listed.end()) return static_cast<int>(named - listed.begin());
  constexpr std::size_t max_digits = 4;
  return text.size() <= max_digits ? parse_int(text) : std::nullopt;
}

std::bitset<64> parse_cron_field(const std::string& text, int low, int high, std::string_view names = "") {
  std::bitset<64> values;
  for (const std::string& part : split(text, ",")) {
    const Strings stepped = split(part, "/", 1);
    const Strings ends = split(stepped[0], "-", 1);
    const bool is_any = stepped[0] == "*";
    const auto first = is_any ? low : number_or_name(ends.front(), names);
    auto last = is_any || (stepped.size() == 2 && ends.size() == 1) ? high : number_or_name(ends.back(), names);
    if (names == weekday_names && first > 0 && last == 0) last = high;  // Sunday also ends the week
    const auto step = stepped.size() == 2 ? number_or_name(stepped[1], "") : 1;
    if (!first || !last || !step || *first < low || *last > high || *first > *last || *step < 1) {
      throw Error("'{}' is not a cron field from {} to {}", text, low, high);
    }
    for (int value = *first; value <= *last; value += *step) values.set(value);
  }
  return values;
}

std::optional<double> parse_with(const std::string& text, const char* format) {
  std::tm fields{};
  const char* end = strptime(text.c_str(), format, &fields);
  if (end == nullptr || *end != '\0') return std::nullopt;
  const int written_day = fields.tm_mday;  // 0 when the format has none
  const double time = time_of(fields);
  return written_day == 0 || written_day == fields.tm_mday ? std::optional(time) : std::nullopt;
}

std::optional<double> parse_date(const std::string& text) {
  for (const char* format :
       {"%Y-%m-%dT%T", "%Y-%m-%d %T", "%Y-%m-%d %R", "%Y-%m-%d", "%m/%d/%Y %I:%M%p", "%m/%d/%Y %R", "%m/%d/%Y"}) {
    if (const auto time = parse_with(text, format)) return time;
  }
  return std::nullopt;
}

[[noreturn]] void throw_bad_time(const Value& text) {
  throw Error("{} is not a time such as '5:00pm', 'Monday 17:00' or '2030-01-31 17:00'; quote it in YAML", text.repr());
}

/// A date, or a time of day on the day of `now`.
double moment_of(const Value& text, double now) {
  if (const auto date = parse_date(text.str())) return *date;
  const auto clock = Recurrence::parse_clock(text.str());
  if (!clock) throw_bad_time(text);
  std::tm midnight = local_fields(now);
  midnight.tm_hour = midnight.tm_min = midnight.tm_sec = 0;
  return clock->next_after(time_of(midnight) - 1).value();
}

double interval_of(const Dict& entry) {
  double seconds = 0;
  for (const auto& [name, unit] : {std::pair{"seconds", 1}, {"minutes", minute}, {"hours", hour}, {"days", day}}) {
    const auto amount = entry.get(name).is_none() ? 0 : parse_float(entry.get(name).str());
    if (!amount || !(*amount >= 0)) throw Error("'{}' must be a number that is not negative", name);
    seconds += *amount * unit;
  }
  return seconds;
}

std::optional<TimeRange> range_of(const Value& written) {
  return written.is_none() ? std::nullopt : std::optional(TimeRange{written["start"], written["end"]});
}

/// Of `run_explicit` or `skip_explicit`.
std::vector<double> listed_times(const Value& items) {
  std::vector<double> times;
  for (const Value& item : to_list(items)) {
    const Value& text = item.is_dict() ? item["time"] : item;
    const auto time =
        item["time_fmt"].truthy() ? parse_local_time(text.str(), item["time_fmt"].str()) : parse_date(text.str());
    if (!time) throw_bad_time(text);
    times.push_back(*time);
  }
  std::ranges::sort(times);
  return times;
}

}  // namespace

std::optional<double> parse_local_time(const std::string& text, const std::string& format) {
  return parse_with(text, format.c_str());
}

Dict named_times(const Value& pillar, const Value& grains) {
  Dict names;
  for (const Value* data : {&grains, &pillar}) {
    if ((*data)["whens"].is_dict()) names.update((*data)["whens"].as_dict());
  }
  return names;
}

Dict spelled_out(Dict entry, const Dict& named_times) {
  for (const char* alias : {"func", "fun"}) {
    if (!entry.contains("function") && entry.contains(alias)) entry.set("function", entry.get(alias));
    entry.erase(alias);
  }
  if (!entry.contains("when")) return entry;
  List times = to_list(entry.get("when"));
  for (Value& time : times) {
    if (const Value* named = named_times.find(time.str())) time = *named;
  }
  entry.set("when", std::move(times));
  return entry;
}

bool is_schedule_option(std::string_view name) {
  return name == "enabled" || name == "splay" || name == "skip_during_range" || name == "skip_function";
}

Recurrence Recurrence::parse_cron(std::string_view line) {
  const Dict shorthands{{"@hourly", "0 * * * *"},  {"@daily", "0 0 * * *"},   {"@midnight", "0 0 * * *"},
                        {"@weekly", "0 0 * * 0"},  {"@monthly", "0 0 1 * *"}, {"@yearly", "0 0 1 1 *"},
                        {"@annually", "0 0 1 1 *"}};
  const Strings fields = split_words(shorthands.contains(line) ? shorthands.get(line).as_string() : line);
  if (fields.size() != 5) throw Error("'{}' is not a cron line of five fields", line);
  Recurrence recurrence;
  recurrence.minutes_ = parse_cron_field(fields[0], 0, 59);
  recurrence.hours_ = parse_cron_field(fields[1], 0, 23);
  recurrence.days_ = parse_cron_field(fields[2], 1, 31);
  recurrence.months_ = parse_cron_field(fields[3], 1, 12, month_names);
  recurrence.weekdays_ = parse_cron_field(fields[4], 0, 7, weekday_names);
  if (recurrence.weekdays_[7]) recurrence.weekdays_.set(0);
  recurrence.either_day_ = fields[2] != "*" && fields[4] != "*";
  return recurrence;
}

std::optional<Recurrence> Recurrence::parse_clock(std::string_view text) {
  static const Regex pattern(R"((?:([a-z]{3})[a-z]*,? +)?(\d\d?)(?::([0-5]\d))?(?::([0-5]\d))? *([ap]m)?)");
  const std::string lowered = to_lower(strip(text));
  const auto match = pattern.full_match(lowered);
  if (!match || ((*match)[3].empty() && (*match)[5].empty())) return std::nullopt;
  const auto number = [&](std::size_t group) { return static_cast<int>(parse_int((*match)[group]).value_or(0)); };
  const std::string_view half = (*match)[5];
  if (number(2) > (half.empty() ? 23 : 12)) return std::nullopt;

  Recurrence recurrence;
  recurrence.hours_.set(half.empty() ? number(2) : number(2) % 12 + (half == "pm" ? 12 : 0));
  recurrence.minutes_.set(number(3));
  recurrence.second_ = number(4);
  if ((*match)[1].empty()) return recurrence;
  const auto weekday = number_or_name((*match)[1], weekday_names);
  if (!weekday) return std::nullopt;
  recurrence.weekdays_.reset().set(*weekday);
  return recurrence;
}

bool Recurrence::falls_on(const std::tm& date) const {
  const bool by_date = days_[date.tm_mday];
  const bool by_weekday = weekdays_[date.tm_wday];
  return months_[date.tm_mon + 1] && (either_day_ ? by_date || by_weekday : by_date && by_weekday);
}

/// It goes by the minutes that pass, and so finds both of those that bear one name when summer time ends.
std::optional<double> Recurrence::next_within_an_hour(double time) const {
  const double start = std::floor(time / minute) * minute;
  for (int passed = minute; passed <= hour; passed += minute) {
    const std::tm fields = local_fields(start + passed);
    if (minutes_[fields.tm_min] && falls_on(fields)) return start + passed;
  }
  return std::nullopt;
}

std::optional<double> Recurrence::next_after(double time) const {
  // One that names its hours runs once in the hour that comes twice. One of every hour must not pause for it.
  if (const auto soon = hours_.count() == day / hour ? next_within_an_hour(time) : std::nullopt) return soon;
  constexpr int days_between_leap_days = 8 * 366;
  std::tm date = local_fields(time);
  for (int count = 0; count < days_between_leap_days; ++count, ++date.tm_mday) {
    date.tm_hour = 12;  // no change of the clocks moves noon to another day
    time_of(date);
    if (!falls_on(date)) continue;
    for (int minutes = 0; minutes < day / minute; ++minutes) {
      if (!hours_[minutes / 60] || !minutes_[minutes % 60]) continue;
      std::tm candidate = date;
      candidate.tm_hour = minutes / 60;
      candidate.tm_min = minutes % 60;
      candidate.tm_sec = second_;
      if (const double moment = time_of(candidate); moment > time) return moment;
    }
  }
  return std::nullopt;
}

Timetable::Timetable(const Dict& entry)
    : interval_(interval_of(entry)),
      range_(range_of(entry.get("range"))),
      inverts_range_(entry.get("range")["invert"].truthy()),
      skipped_range_(range_of(entry.get("skip_during_range"))),
      makes_up_(entry.get("run_after_skip_range").truthy()),
      skipped_runs_(listed_times(entry.get("skip_explicit"))),
      extra_runs_(listed_times(entry.get("run_explicit"))),
      after_(entry.get("after")),
      until_(entry.get("until")) {
  const Strings known = split_words(entry_keys);
  for (const auto& [key, value] : entry) {
    if (!contains(known, key.str()) && !is_salts_note(key.str()) && value.truthy())
      throw Error("'{}' is not supported in a schedule", key).suggest(key.str(), known);
  }
  if (!entry.get("function").is_string()) throw Error("it names no function");
  if (entry.get("kwargs").truthy() && !entry.get("kwargs").is_dict()) throw Error("'kwargs' must be a dictionary");
  if ((interval_ > 0) + entry.contains("when") + entry.contains("cron") + entry.contains("once") > 1) {
    throw Error("it may have only one of an interval, 'when', 'cron' and 'once'");
  }
  runs_on_start_ = entry.contains("run_on_start") ? entry.get("run_on_start").truthy() : interval_ > 0;
  keeps_appointments_ = entry.contains("when") || entry.contains("once");

  if (entry.contains("cron")) recurrences_.push_back(Recurrence::parse_cron(entry.get("cron").str()));
  for (const std::string& text : to_strings(entry.get("when"))) {
    if (const auto clock = Recurrence::parse_clock(text)) {
      recurrences_.push_back(*clock);
    } else {
      moments_.push_back(moment_of(text, 0));
    }
  }
  if (const Value& once = entry.get("once"); !once.is_none()) {
    const auto time = entry.contains("once_fmt") ? parse_with(once.str(), entry.get("once_fmt").str().c_str())
                                                 : parse_date(once.str());
    if (!time) throw_bad_time(once);
    moments_.push_back(*time);
  }
  if (const Value& splay = entry.get("splay"); splay.truthy()) {
    splay_start_ = splay.is_dict() ? splay["start"].as_float() : 0;
    splay_end_ = (splay.is_dict() ? splay["end"] : splay).as_float();
    // A run before its time would be due again at once.
    if (splay_start_ < 0 || splay_end_ < 0) throw Error("'splay' must not be negative");
  }
  allows(0);  // so that a bad time is reported now
}

std::optional<double> Timetable::first_run(double now) const { return runs_on_start_ ? now : run_after(now); }

std::optional<double> Timetable::run_after(double time) const {
  std::optional<double> next;
  const auto consider = [&](std::optional<double> candidate) {
    if (candidate > time && (!next || candidate < next)) next = candidate;
  };
  consider(time + interval_);
  for (const Recurrence& recurrence : recurrences_) consider(recurrence.next_after(time));
  for (const double moment : moments_) consider(moment);
  return next;
}

std::optional<double> Timetable::run_after_setback(std::optional<double> planned, double step, double now) const {
  if (interval_ > 0 && planned) return *planned - step;
  return step > longest_setback ? run_after(now) : planned;
}

bool Timetable::is_missed(double due, double now) const {
  if (!keeps_appointments_ || now - due <= longest_lateness) return false;
  const auto recent = run_after(now - longest_lateness);
  return !recent || *recent > now;
}

bool TimeRange::holds(double time) const {
  const double from = moment_of(start, time);
  const double to = moment_of(end, time);
  if (from > to && parse_date(start.str()) && parse_date(end.str()))
    throw Error("the range from {} to {} ends before it starts", start.repr(), end.repr());
  return from <= to ? time >= from && time <= to : time >= from || time <= to;
}

double TimeRange::end_after(double time) const {
  const double today = moment_of(end, time);
  return (today >= time ? today : moment_of(end, time + day)) + 1;
}

std::string_view Timetable::reason_to_skip(double time) const {
  // Every time is read, whichever decides, so that a bad one shows at once.
  std::string_view reason;
  if (range_ && range_->holds(time) == inverts_range_) reason = inverts_range_ ? "in_skip_range" : "not_in_range";
  if (skipped_range_ && skipped_range_->holds(time)) reason = "in_skip_range";
  if (!until_.is_none() && time >= moment_of(until_, time)) reason = "until_passed";
  if (!after_.is_none() && time <= moment_of(after_, time)) reason = "after_not_passed";
  return reason;
}

bool Timetable::skips_run_at(double time) const {
  return std::ranges::find(skipped_runs_, std::floor(time)) != skipped_runs_.end();
}

std::optional<double> Timetable::extra_run_after(double time) const {
  const auto next = std::ranges::upper_bound(extra_runs_, time);
  return next == extra_runs_.end() ? std::nullopt : std::optional(*next);
}

std::optional<double> Timetable::makeup_for(double time) const {
  if (!makes_up_ || !skipped_range_ || !skipped_range_->holds(time)) return std::nullopt;
  return skipped_range_->end_after(time);
}

}  // namespace brine::modules
