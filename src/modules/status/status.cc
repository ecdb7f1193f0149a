#include <algorithm>

#include "base/data.h"
#include "base/log.h"
#include "base/text.h"
#include "function/registry.h"
#include "modules/shared/mount_table.h"
#include "modules/shared/resource.h"
#include "modules/shared/tool.h"
#include "modules/status/procfs.h"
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

Value procs(Context&, const NoArgs&) {
  Dict processes;
  for (const Process& process : Process::all())
    processes.set(std::to_string(process.pid), Dict{{"user", process.user}, {"cmd", process.shown()}});
  return processes;
}

Value cpustats(Context&, const NoArgs&) {
  Dict facts;
  for (const Strings& row : read_table("/proc/stat")) {
    const std::string& name = row.front();
    List numbers;
    for (const std::string& word : Strings(row.begin() + 1, row.end()))
      numbers.emplace_back(parse_int(word).value_or(0));
    if (name == "cpu") {
      facts.set(name, named_numbers(row, 1, "user nice system idle iowait irq softirq steal"));
    } else if (name == "intr" || name == "softirq") {
      facts.set(name, Dict{{"total", numbers.at(0)},
                           {name == "intr" ? "irqs" : "softirqs", List(numbers.begin() + 1, numbers.end())}});
    } else {
      facts.set(name, numbers.at(0));
    }
  }
  return facts;
}

Value diskstats(Context&, const NoArgs&) { return disk_counters(); }

struct DiskArgs {
  Strings chosen;
};

Value diskusage(Context&, const DiskArgs& args) {
  Strings paths;
  for (const std::string& choice : args.chosen.empty() ? Strings{"*"} : args.chosen) {
    if (choice.starts_with('/')) paths.push_back(choice);
    for (const MountEntry& mount : MountTable::active().entries()) {
      if (glob_match(choice, mount.type)) paths.push_back(mount.point);
    }
  }
  Dict usage;
  for (const std::string& path : paths) {
    if (!os::exists(path)) continue;
    const Space space = space_at(path);
    usage.set(path, Dict{{"available", space.available}, {"total", space.total}});
  }
  return usage;
}

/// Each protocol has a row of names, and then one of numbers.
Value netstats(Context&, const NoArgs&) {
  const std::vector<Strings> rows = read_table("/proc/net/netstat");
  Dict facts;
  for (std::size_t row = 0; row + 1 < rows.size(); row += 2) {
    const Strings names(rows[row].begin() + 1, rows[row].end());
    facts.set(rstrip(rows[row].front(), ":"), named_numbers(rows[row + 1], 1, join(names, " ")));
  }
  return facts;
}

Value netdev(Context&, const NoArgs&) {
  Dict interfaces = interface_counters();
  for (auto& [name, counters] : interfaces) counters.edit_dict().set("iface", name);
  return interfaces;
}

Value sessions(Context&, const NoArgs&) {
  const Strings columns = split_words("user tty from login idle jcpu pcpu");
  // Whether -f shows or hides where a session is from depends on how the distribution built w, so the heading decides.
  const Strings lines = split_lines(to_valid_utf8(ask_output(tool({require_program("w", "procps")}))));
  List found;
  for (std::size_t line = 2; line < lines.size(); ++line) {
    const Strings words = split_words(lines[line]);
    auto word = words.begin();
    Dict session;
    for (const std::string& column : columns) {
      if (word != words.end() && (column != "from" || contains(lines[1], "FROM"))) session.set(column, *word++);
    }
    session.erase("from");
    session.set("what", join(Strings(word, words.end()), " "));
    found.emplace_back(session);
  }
  return found;
}

Value all_status(Context& context, const NoArgs&) {
  Dict facts;
  for (const std::string& name :
       split_words("cpuinfo cpustats diskstats diskusage loadavg meminfo netdev netstats uptime vmstats w"))
    facts.set(name, context.call("status." + name));
  return facts;
}

/// A setting such as `status.cpustats.custom: [cpu, ctxt]` picks from that function's answer.
Value custom(Context& context, const NoArgs&) {
  const Value choices = context.call("config.dot_vals", {{"status"}});
  Dict picked;
  for (const auto& [setting, keys] : choices.as_dict()) {
    const std::string function = setting.str().substr(0, setting.str().rfind('.'));
    if (function == "status.custom") continue;
    const Value facts = context.call(function);
    for (const std::string& key : to_strings(keys)) {
      if (facts[key].is_none()) log::warning("{} does not return '{}'", function, key);
      picked.set(key, facts[key].is_none() ? "UNKNOWN" : facts[key]);
    }
  }
  return picked;
}

struct TimeArgs {
  std::string format = "%A, %d. %B %Y %I:%M%p";
};

Value local_time(Context&, const TimeArgs& args) { return os::format_time(os::unix_time(), args.format); }

}  // namespace

void declare_status(Module& module) {
  module.function("status.procs", &procs, "Return the user and the command of each process.");
  module.function("status.cpustats", &cpustats, "Return /proc/stat.");
  module.function("status.diskstats", &diskstats, "Return /proc/diskstats.");
  module.function("status.diskusage", &diskusage, "Return the size and the free space of file systems.")
      .rest("args", &DiskArgs::chosen, "Paths, or globs for types of file system; all without any.")
      .example("salt '*' status.diskusage / 'ext?'");
  module.function("status.netstats", &netstats, "Return /proc/net/netstat.");
  module.function("status.netdev", &netdev, "Return the traffic of each interface.");
  module.function("status.w", &sessions, "List who is logged in, and what they run.");
  module.function("status.all_status", &all_status, "Return most of this module's answers at once.");
  module.function("status.custom", &custom, "Return the items that `status.FUNCTION.custom` settings list.");
  module.function("status.time", &local_time, "Return the local time.")
      .optional("format", &TimeArgs::format, "As for strftime.");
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
