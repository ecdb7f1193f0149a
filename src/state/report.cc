#include "state/report.h"

#include <cmath>

#include "base/data.h"
#include "base/mask.h"
#include "os/clock.h"

namespace brine::state {
namespace {

Value result_value(const Outcome& outcome) { return outcome.result ? Value(*outcome.result) : Value(); }

}  // namespace

Value report_entry(const LowState& state, const Result& result, std::int64_t run_number, bool parallel) {
  // Every entry shares these keys.
  static const List keys = {"name",        "changes",    "result",   "comment", "__sls__",
                            "__run_num__", "start_time", "duration", "__id__"};
  const Outcome& outcome = result.outcome;
  const bool hidden = state.arguments.get("no_log").truthy();
  const Value values[] = {state.name,
                          hidden ? masked(outcome.changes) : Value(outcome.changes),
                          result_value(outcome),
                          hidden ? masked(outcome.comment) : Value(outcome.comment),
                          state.sls.empty() ? Value() : Value(state.sls),
                          run_number,
                          os::format_time(result.started, "%H:%M:%S.%f"),
                          std::round(result.duration_ms * 1000) / 1000,
                          state.id};
  Dict entry;
  entry.reserve(keys.size());
  for (std::size_t field = 0; field < keys.size(); ++field) entry.set(keys[field], values[field]);
  if (!outcome.warnings.empty()) entry.set("warnings", outcome.warnings);
  if (!result.ran) entry.set("__state_ran__", false);
  if (result.skipped_by_guard) entry.set("skip_watch", true);
  if (result.skips_requisites) entry.set("skip_req", true);
  if (parallel) entry.set("__parallel__", true);
  return entry;
}

Value pack(const Result& result) {
  const Outcome& outcome = result.outcome;
  return Dict{{"result", result_value(outcome)},    {"comment", outcome.comment},
              {"changes", outcome.changes},         {"warnings", outcome.warnings},
              {"started", result.started},          {"duration", result.duration_ms},
              {"guarded", result.skipped_by_guard}, {"skip_req", result.skips_requisites}};
}

Result unpack(const Value& packed) {
  Outcome outcome{std::nullopt, packed["comment"].as_string(), packed["changes"].as_dict(),
                  to_strings(packed["warnings"])};
  if (!packed["result"].is_none()) outcome.result = packed["result"].as_bool();
  return {.outcome = std::move(outcome),
          .started = packed["started"].as_float(),
          .duration_ms = packed["duration"].as_float(),
          .skipped_by_guard = packed["guarded"].as_bool(),
          .skips_requisites = packed["skip_req"].truthy()};
}

}  // namespace brine::state
