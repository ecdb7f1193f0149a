#include "modules/schedule/scheduler.h"

#include <algorithm>

#include "base/chance.h"
#include "base/data.h"
#include "base/error.h"
#include "base/log.h"
#include "base/text.h"
#include "function/job.h"

namespace brine::modules {

void Scheduler::Entry::plan(std::optional<double> time) {
  planned = time;
  delay = timetable.splay(random_share());
}

void Scheduler::load(const Dict& schedule, double now) {
  std::map<std::string, Entry> old = std::exchange(entries_, {});
  enabled_ = schedule.get("enabled") != false;
  for (const auto& [key, written] : schedule) {
    const std::string name = key.str();
    if (is_schedule_option(name)) continue;
    try {
      Dict definition = written.as_dict();
      for (const char* shared : {"splay", "skip_during_range"}) {
        if (!definition.contains(shared) && schedule.contains(shared)) definition.set(shared, schedule.get(shared));
      }
      if (const auto known = old.find(name); known != old.end() && known->second.definition == definition) {
        entries_.insert(old.extract(known));
        continue;
      }
      Entry entry{definition, Timetable(definition)};
      entry.plan(entry.timetable.first_run(now));
      entries_.emplace(name, std::move(entry));
    } catch (const Error& error) {
      log::error("The scheduled job '{}' is left out: {}", name, error.message());
    }
  }
}

std::vector<Job> Scheduler::take_due(double now, const std::vector<Job>& running) {
  std::vector<Job> due;
  for (auto& [name, entry] : entries_) {
    if (!entry.planned || *entry.planned + entry.delay > now) continue;
    entry.plan(entry.timetable.run_after(now));
    if (!enabled_ || entry.definition["enabled"] == false || !entry.timetable.allows(now)) continue;
    const Value& limit = entry.definition["maxrunning"];
    const auto copies =
        std::count_if(running.begin(), running.end(), [&name = name](const Job& job) { return job.schedule == name; });
    if (copies < (limit.is_int() ? limit.as_int() : 1)) {
      due.push_back(job_of(name).value());
    } else {
      log::info("The scheduled job '{}' is skipped, because it is still running", name);
    }
  }
  return due;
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
    if (entry.planned) times.set(name, *entry.planned + entry.delay);
  }
  return times;
}

std::optional<Job> Scheduler::job_of(const std::string& name) const {
  const auto entry = entries_.find(name);
  if (entry == entries_.end()) return std::nullopt;
  const Value& definition = entry->second.definition;
  const Dict keywords = definition["kwargs"].truthy() ? definition["kwargs"].as_dict() : Dict();
  return Job{.function = definition["function"],
             .arguments = to_job_arguments({to_list(definition["args"]), keywords}),
             .metadata = definition["metadata"],
             .returner = join(to_strings(definition["returner"]), ","),
             .schedule = name,
             .wants_return = definition["return_job"] != false};
}

}  // namespace brine::modules
