#include "modules/schedule/scheduler.h"

#include <algorithm>

#include "base/chance.h"
#include "base/data.h"
#include "base/error.h"
#include "base/log.h"
#include "base/text.h"
#include "function/job.h"
#include "messages/fields.h"
#include "os/clock.h"

namespace brine::modules {
namespace {

/// An entry keeps its pace when only these differ.
Value without_switches(Value definition) {
  for (const char* key : {"enabled", "run_explicit", "skip_explicit"}) definition.edit_dict().erase(key);
  return definition;
}

/// Salt notes in it when the job ran.
Value stamped(Value metadata) {
  if (!metadata.is_dict()) return metadata;
  const double now = os::unix_time();
  metadata.edit_dict().update({{"_TOS", os::format_time(now, "%z")},
                               {"_TS", os::format_time(now, "%a %b %e %T %Y")},
                               {"_TT", os::format_time(now, "%Y %B %d %a %H %m", os::Zone::utc)}});
  return metadata;
}

}  // namespace

void Scheduler::Entry::plan(std::optional<double> time) {
  planned = time;
  delay = timetable.splay(random_share());
}

std::optional<double> Scheduler::Entry::next_time() const {
  if (!planned) return extra;
  return std::min(*planned + delay, extra.value_or(*planned + delay));
}

std::string_view Scheduler::Entry::pass(double now) {
  const double due = next_time().value();
  const bool is_regular = planned && *planned + delay <= now;
  const bool is_struck = timetable.skips_run_at(due) || (is_regular && timetable.skips_run_at(*planned));
  const bool is_extra = extra && *extra <= now;
  const bool is_missed = !is_extra && timetable.is_missed(due, now);
  if (is_regular) plan(timetable.run_after(now));
  if (is_missed) return "missed";
  if (is_extra) extra = timetable.extra_run_after(now);
  if (const auto makeup = timetable.makeup_for(now)) extra = std::min(*makeup, extra.value_or(*makeup));
  return is_struck ? "skip_explicit" : timetable.reason_to_skip(now);
}

void Scheduler::Entry::note_skip(double now, std::string_view reason) {
  history.update({{"_skipped", true}, {"_skipped_time", now}, {"_skip_reason", reason}});
}

/// Without this, nothing would run until a clock that was set back had caught up.
void Scheduler::follow_clock(double now) {
  const double step = std::exchange(last_now_, now) - now;
  if (step <= 0) return;
  for (auto& [name, entry] : entries_) entry.planned = entry.timetable.run_after_setback(entry.planned, step, now);
}

void Scheduler::load(const Dict& schedule, double now, const Dict& named_times) {
  follow_clock(now);
  std::map<std::string, Entry> old = std::exchange(entries_, {});
  enabled_ = schedule.get("enabled") != false;
  skip_function_ = schedule.get("skip_function");
  for (const auto& [key, written] : schedule) {
    const std::string name = key.str();
    if (is_schedule_option(name)) continue;
    try {
      Dict definition = spelled_out(written.as_dict(), named_times);
      for (const char* shared : {"splay", "skip_during_range"}) {
        if (!definition.contains(shared) && schedule.contains(shared)) definition.set(shared, schedule.get(shared));
      }
      const auto known = old.find(name);
      if (known != old.end() && known->second.definition == definition) {
        entries_.insert(old.extract(known));
        continue;
      }
      Entry entry{definition, Timetable(definition)};
      entry.plan(entry.timetable.first_run(now));
      entry.extra = entry.timetable.extra_run_after(now);
      if (known != old.end()) entry.history = known->second.history;
      if (known != old.end() && without_switches(known->second.definition) == without_switches(definition)) {
        entry.planned = known->second.planned;
        entry.delay = known->second.delay;
      }
      entries_.emplace(name, std::move(entry));
    } catch (const Error& error) {
      log::error("The scheduled job '{}' is left out: {}", name, error.message());
    }
  }
}

std::vector<Job> Scheduler::take_due(double now, const std::vector<Job>& running) {
  follow_clock(now);
  std::vector<Job> due;
  for (auto& [name, entry] : entries_) {
    if (const auto time = entry.next_time(); !time || *time > now) continue;
    std::string_view reason = entry.pass(now);
    Job job = job_of(name).value();
    if (skip_function_.truthy() && (reason.ends_with("_range") || reason == "skip_explicit")) {
      job.function = skip_function_;
      reason = "";
    }
    if (!enabled_ || entry.definition["enabled"] == false) reason = "disabled";
    if (reason == "missed") log::warning("The scheduled job '{}' is skipped, because its time is long past", name);
    if (!reason.empty()) entry.note_skip(now, reason);
    if (!reason.empty() || !admits(name, now, running)) continue;
    entry.history = {{"_last_run", now}};
    if (!entry.definition["dry_run"].truthy()) due.push_back(std::move(job));
  }
  return due;
}

bool Scheduler::admits(const std::string& name, double now, const std::vector<Job>& running) {
  Entry& entry = entries_.at(name);
  // As in Salt, 0 does not keep a job from ever running.
  const std::int64_t limit = std::max<std::int64_t>(parse_int(entry.definition["maxrunning"].str()).value_or(1), 1);
  if (std::ranges::count(running, name, &Job::schedule) < limit) return true;
  log::info("The scheduled job '{}' is skipped, because it is still running", name);
  entry.note_skip(now, "maxrunning");
  return false;
}

std::optional<double> Scheduler::next_time() const {
  std::optional<double> earliest;
  for (const auto& [name, time] : next_times())
    earliest = std::min(earliest.value_or(time.as_float()), time.as_float());
  return earliest;
}

Dict Scheduler::next_times() const {
  Dict times;
  for (const auto& [name, entry] : entries_) {
    if (const auto time = entry.next_time()) times.set(name, *time);
  }
  return times;
}

Dict Scheduler::histories() const {
  Dict all;
  for (const auto& [name, entry] : entries_) all.set(name, entry.history);
  return all;
}

std::optional<Job> Scheduler::job_of(const std::string& name) const {
  const auto entry = entries_.find(name);
  if (entry == entries_.end()) return std::nullopt;
  const Value& definition = entry->second.definition;
  const Dict keywords = definition["kwargs"].truthy() ? definition["kwargs"].as_dict() : Dict();
  Dict for_returners;
  set_given(for_returners, {{"ret_config", definition["return_config"]}, {"ret_kwargs", definition["return_kwargs"]}});
  return Job{.function = definition["function"],
             .arguments = to_job_arguments({to_list(definition["args"]), keywords}),
             .metadata = stamped(definition["metadata"]),
             .returner = join(to_strings(definition["returner"]), ","),
             .schedule = name,
             .wants_return = definition["return_job"] != false,
             .other = std::move(for_returners)};
}

}  // namespace brine::modules
