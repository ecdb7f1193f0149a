#include "inspect/background.h"

#include "base/data.h"
#include "function/job.h"
#include "modules/mine/source.h"
#include "modules/schedule/timetable.h"

namespace brine::inspect {
namespace {

void check_job(CallChecker& calls, const Value& name, const Value& job, NameKind kind) {
  try {
    const modules::Timetable parsed(job.as_dict());
  } catch (const Error& error) {
    const Error problem(name.pos(), "the scheduled job '{}' would never run: {}", name, error.message());
    return calls.compilation().report(rules::schedule, problem,
                                      holds_unknown(job) || calls.compilation().pillar_trace.has_gaps);
  }
  Args args = to_args(to_list(job["args"]));
  if (job["kwargs"].is_dict()) args.keywords.update(job["kwargs"].as_dict());
  if (kind == NameKind::runner) {
    calls.runner(job["function"], args, name.pos());
  } else {
    calls.function(job["function"], args, name.pos());
  }
}

}  // namespace

void check_schedule(CallChecker& calls, const Value& schedule, NameKind kind, const Dict& named_times) {
  if (!schedule.is_dict()) {
    const Error problem(schedule.pos(), "'schedule' must map each job's name to its definition");
    if (schedule.truthy()) calls.compilation().report(rules::schedule, problem, holds_unknown(schedule));
    return;
  }
  for (const auto& [name, job] : schedule.as_dict()) {
    if (modules::is_schedule_option(name.str())) continue;
    check_job(calls, name, job.is_dict() ? Value(modules::spelled_out(job.as_dict(), named_times)) : job, kind);
  }
}

void check_mine_functions(CallChecker& calls, const Value& functions) {
  if (!functions.is_dict()) {
    const Error slip(functions.pos(), "'mine_functions' must map each function to its arguments, so this is ignored");
    if (functions.truthy()) calls.compilation().report(rules::passed_over, slip, holds_unknown(functions));
    return;
  }
  for (const auto& [name, written] : functions.as_dict()) {
    if (written.is_string() && holds_unknown(written)) continue;
    const auto source = modules::MineSource::configured(name, written);
    calls.function(source.function, source.args, name.pos());
  }
}

}  // namespace brine::inspect
