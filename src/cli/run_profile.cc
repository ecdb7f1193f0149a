#include "cli/run_profile.h"

#include <fcntl.h>

#include <cmath>
#include <map>

#include "base/text.h"
#include "formats/json.h"
#include "os/process.h"
#include "os/timeline.h"
#include "output/page.h"

namespace brine::cli {
namespace {

using os::TimedWork;
using os::Work;

const char* name_of(Work kind) {
  constexpr const char* names[] = {"stage", "state", "template", "command", "request", "python"};
  return names[static_cast<int>(kind)];
}

std::string part_of(const TimedWork& work) {
  if (work.kind == Work::stage) return work.label.name;
  return work.kind == Work::python ? "the tree's Python" : fmt::format("{}s", name_of(work.kind));
}

std::int64_t microseconds(double seconds) { return std::llround(seconds * 1e6); }

/// A "complete event" of Chrome's trace format. Each parallel state gets a lane of its own.
Dict trace_event(const TimedWork& work) {
  Dict event{{"name", to_valid_utf8(work.label.name)},
             {"cat", name_of(work.kind)},
             {"ph", "X"},
             {"ts", microseconds(work.start)},
             {"dur", microseconds(work.start + work.seconds) - microseconds(work.start)},
             {"pid", os::process_id()},
             {"tid", work.process}};
  if (!work.label.detail.empty()) event.set("args", Dict{{"detail", to_valid_utf8(work.label.detail)}});
  return event;
}

/// Adds up the time of the work that has the same cells.
class Totals {
 public:
  void add(const Strings& cells, double seconds) {
    Total& total = totals_[cells];
    ++total.count;
    total.seconds += seconds;
  }

  void write(output::Page& page, Strings headings, const Dict& settings) const {
    if (totals_.empty()) return;
    std::vector<output::DurationRow> rows;
    for (const auto& [cells, total] : totals_) {
      rows.push_back({cells, total.seconds * 1000});
      rows.back().cells.push_back(std::to_string(total.count));
    }
    headings.emplace_back("times");
    page.line(0, output::Color::none, "");
    output::write_durations(page, headings, std::move(rows), settings);
  }

 private:
  struct Total {
    int count = 0;
    double seconds = 0;
  };

  std::map<Strings, Total> totals_;
};

struct Nesting {
  const TimedWork* within = nullptr;
  double own_seconds = 0;  // without the work that it encloses
};

std::vector<Nesting> nesting_of(const std::vector<TimedWork>& timeline) {
  std::vector<Nesting> nesting(timeline.size());
  std::map<int, std::vector<std::size_t>> open_by_process;
  for (std::size_t index = 0; index < timeline.size(); ++index) {
    const TimedWork& work = timeline[index];
    std::vector<std::size_t>& open = open_by_process[work.process];
    while (!open.empty() && timeline[open.back()].start + timeline[open.back()].seconds <= work.start) open.pop_back();
    nesting[index].own_seconds = work.seconds;
    if (!open.empty()) {
      nesting[index].within = &timeline[open.back()];
      nesting[open.back()].own_seconds -= work.seconds;
    }
    open.push_back(index);
  }
  return nesting;
}

/// A long path differs from its neighbours at its end.
std::string end_of(std::string_view path) {
  constexpr std::size_t longest = 47;
  if (path.size() <= longest) return std::string(path);
  return "..." + std::string(path.substr(std::min(path.find('/', path.size() - longest), path.rfind('/') + 1)));
}

}  // namespace

RunProfile::RunProfile(CommandLine& line) {
  line.option("--trace", "FILE", trace_path_, "Write where the time went, in Chrome's trace format");
}

void RunProfile::start(const Printer& printer) {
  if (!trace_path_.empty()) {
    trace_ = os::Descriptor(open(trace_path_.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600));
    if (!trace_) os::throw_errno("write", trace_path_);
  }
  if (trace_ || printer.options().outputter == "profile") os::start_timeline();
}

void RunProfile::write_trace() const {
  if (!trace_) return;
  List events;
  for (const TimedWork& work : os::read_timeline()) events.emplace_back(trace_event(work));
  const Value trace = Dict{{"traceEvents", std::move(events)}, {"displayTimeUnit", "ms"}};
  os::write_all(trace_.get(), formats::write_json(trace, {.compact = true}) + "\n", trace_path_);
}

void RunProfile::print_tables(const Printer& printer) const {
  const output::Options& options = printer.options();
  if (options.outputter != "profile") return;
  const std::vector<TimedWork> timeline = os::read_timeline();
  const std::vector<Nesting> nesting = nesting_of(timeline);
  std::map<Work, Totals> by_kind;
  Totals parts;
  for (std::size_t index = 0; index < timeline.size(); ++index) {
    const auto& [within, own_seconds] = nesting[index];
    const TimedWork& work = timeline[index];
    parts.add({part_of(work)}, own_seconds);
    if (work.kind == Work::template_file) by_kind[work.kind].add({end_of(work.label.name)}, work.seconds);
    if (work.kind == Work::request) by_kind[work.kind].add({work.label.name, work.label.detail}, work.seconds);
    if (work.kind == Work::command)
      by_kind[work.kind].add({work.label.name, within != nullptr ? end_of(within->label.name) : ""}, work.seconds);
  }
  output::Page page(options.color);
  by_kind[Work::template_file].write(page, {"template"}, options.table);
  by_kind[Work::command].write(page, {"command", "run by"}, options.table);
  by_kind[Work::request].write(page, {"request", "to"}, options.table);
  parts.write(page, {"part of the run"}, options.table);
  printer.print_text(page.take());
}

}  // namespace brine::cli
