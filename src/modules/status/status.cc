#include "base/text.h"
#include "function/registry.h"
#include "modules/shared/tool.h"
#include "os/clock.h"
#include "os/files.h"

namespace brine::modules {
namespace {

struct PidArgs {
  std::string signature;
};

double number_in(const Strings& words, std::size_t index) { return parse_float(words.at(index)).value_or(0); }

Value uptime(Context&, const NoArgs&) {
  constexpr std::int64_t minute = 60;
  constexpr std::int64_t hour = 60 * minute;
  constexpr std::int64_t day = 24 * hour;
  const auto seconds = static_cast<std::int64_t>(number_in(split_words(os::read_file("/proc/uptime")), 0));
  const double booted = os::unix_time() - static_cast<double>(seconds);
  Dict facts{{"seconds", seconds},
             {"since_iso", os::format_time(booted, "%Y-%m-%dT%H:%M:%S.%f", os::Zone::utc)},
             {"since_t", static_cast<std::int64_t>(booted)},
             {"days", seconds / day},
             {"time", fmt::format("{}:{}", seconds % day / hour, seconds % hour / minute)}};
  if (os::which("who")) facts.set("users", split_lines(ask({"who", "-s"}).out).size());
  return facts;
}

Value loadavg(Context&, const NoArgs&) {
  const Strings words = split_words(os::read_file("/proc/loadavg"));
  return Dict{{"1-min", number_in(words, 0)}, {"5-min", number_in(words, 1)}, {"15-min", number_in(words, 2)}};
}

Value meminfo(Context&, const NoArgs&) {
  Dict facts;
  for (const std::string& line : split_lines(os::read_file("/proc/meminfo"))) {
    const Strings words = split_words(line);
    Dict& entry = facts.set(rstrip(words.at(0), ":"), Dict{{"value", words.at(1)}}).edit_dict();
    if (words.size() > 2) entry.set("unit", words[2]);
  }
  return facts;
}

Value cpuinfo(Context&, const NoArgs&) {
  Dict facts;
  for (const std::string& line : split_lines(os::read_file("/proc/cpuinfo"))) {
    const Strings parts = split(line, ":", 1);
    if (parts.size() == 2)
      facts.set(strip(parts[0]), strip(parts[0]) == "flags" ? Value(split_words(parts[1])) : Value(strip(parts[1])));
  }
  return facts;
}

Value vmstats(Context&, const NoArgs&) {
  Dict facts;
  for (const std::string& line : split_lines(os::read_file("/proc/vmstat"))) {
    const Strings words = split_words(line);
    facts.set(words.at(0), parse_int(words.at(1)).value_or(0));
  }
  return facts;
}

Value nproc(Context& context, const NoArgs&) { return context.grains()["num_cpus"]; }
Value version(Context&, const NoArgs&) { return strip(os::read_file("/proc/version")); }

Value pid(Context&, const PidArgs& args) {
  Strings pids = split_words(ask({"pgrep", "-f", "--", args.signature}).out);
  std::erase(pids, std::to_string(os::process_id()));
  return join(pids, "\n");
}

}  // namespace

void declare_status(Module& module) {
  module.function("status.uptime", &uptime, "Return how long the machine has been up.")
      .example("salt '*' status.uptime");
  module.function("status.loadavg", &loadavg, "Return the load averages.").example("salt '*' status.loadavg");
  module.function("status.meminfo", &meminfo, "Return /proc/meminfo.").example("salt '*' status.meminfo");
  module.function("status.cpuinfo", &cpuinfo, "Return /proc/cpuinfo for the last processor.")
      .example("salt '*' status.cpuinfo");
  module.function("status.vmstats", &vmstats, "Return /proc/vmstat.").example("salt '*' status.vmstats");
  module.function("status.nproc", &nproc, "Return the number of processors.").example("salt '*' status.nproc");
  module.function("status.version", &version, "Return the kernel's version line.").example("salt '*' status.version");
  module.function("status.pid", &pid, "Return the processes whose command line matches, one a line.")
      .required("sig", &PidArgs::signature, "A regular expression.")
      .example("salt '*' status.pid nginx");
}

}  // namespace brine::modules
