// The functions of `ps` that are about processes.

#include <algorithm>
#include <cerrno>
#include <csignal>

#include "base/regex.h"
#include "base/text.h"
#include "function/registry.h"
#include "modules/shared/resource.h"
#include "modules/shared/tool.h"
#include "modules/status/procfs.h"
#include "os/clock.h"
#include "os/files.h"
#include "os/write.h"

namespace brine::modules {
namespace {

struct ProcessArgs {
  std::int64_t pid = 0;
  std::int64_t signal = SIGTERM;
  std::string pattern;
  std::string user;
  bool full = false;
  bool is_regex = false;
  Strings attributes;
  std::int64_t count = 5;
  double interval = 3;
};

using A = ProcessArgs;

double start_of(const Process& process) { return static_cast<double>(boot_time()) + process.seconds_after_boot; }

Value top(Context&, const A& args) {
  const std::vector<Process> before = Process::all();
  os::sleep_seconds(args.interval);
  std::vector<std::pair<double, Process>> busy;
  for (const Process& earlier : before) {
    if (auto now = Process::find(earlier.pid)) busy.emplace_back(now->cpu_seconds() - earlier.cpu_seconds(), *now);
  }
  std::ranges::stable_sort(busy, std::greater(), &std::pair<double, Process>::first);
  List busiest;
  for (const auto& [seconds, process] : busy) {
    if (std::ssize(busiest) >= args.count) break;
    busiest.emplace_back(Dict{{"cmd", process.command.empty() ? Value(process.name) : Value(process.command)},
                              {"user", process.user},
                              {"status", process.status},
                              {"pid", process.pid},
                              {"create_time", start_of(process)},
                              {"cpu", process.cpu_times},
                              {"mem", process.memory()}});
  }
  return busiest;
}

Value pid_list(Context&, const NoArgs&) {
  List pids;
  for (const Process& process : Process::all()) pids.emplace_back(process.pid);
  return pids;
}

/// Salt sends psutil's named tuples as lists.
List values_of(const Dict& fields) {
  List values;
  for (const auto& entry : fields) values.push_back(entry.value);
  return values;
}

Value link_of(const Process& process, std::string_view name) {
  const std::string link = fmt::format("/proc/{}/{}", process.pid, name);
  return os::exists(link) ? Value(to_valid_utf8(os::read_link(link))) : Value();
}

Value process_info(Context&, const A& args) {
  const auto process = Process::find(args.pid);
  if (!process) throw Error("process PID not found (pid={})", args.pid);
  const Dict facts{{"pid", process->pid},
                   {"ppid", process->parent},
                   {"name", process->name},
                   {"cmdline", process->command},
                   {"exe", link_of(*process, "exe")},
                   {"cwd", link_of(*process, "cwd")},
                   {"username", process->user},
                   {"status", process->status},
                   {"nice", process->nice},
                   {"num_threads", process->threads},
                   {"create_time", start_of(*process)},
                   {"cpu_times", values_of(process->cpu_times)},
                   {"memory_info", values_of(process->memory())}};
  if (args.attributes.empty()) return facts;
  Dict chosen;
  for (const std::string& name : args.attributes) {
    if (!facts.contains(name))
      throw Error("Brine does not report '{}' of a process; it has {}", name, join(facts.key_names(), ", "));
    chosen.set(name, facts.get(name));
  }
  return chosen;
}

/// False when there is no such process.
bool send_signal(Context& context, std::int64_t pid, std::int64_t signal) {
  // To kill(2), other numbers mean whole groups, or everything.
  if (pid <= 0 || pid > INT32_MAX) throw Error("{} is not the id of a process", pid);
  os::require_write_access("a process");
  context.machine_may_have_changed();
  if (kill(static_cast<pid_t>(pid), static_cast<int>(signal)) == 0) return true;
  if (errno != ESRCH) os::throw_errno("signal", fmt::format("process {}", pid));
  return false;
}

Value kill_pid(Context& context, const A& args) { return send_signal(context, args.pid, args.signal); }

/// Never this process, whose own command may hold the pattern.
List matching(const A& args) {
  const Regex pattern(args.is_regex ? args.pattern : Regex::escape(args.pattern));
  List pids;
  for (const Process& process : Process::all()) {
    if (process.pid == os::process_id() || (!args.user.empty() && process.user != args.user)) continue;
    const std::string text = args.full ? join(process.command, " ") : process.name;
    if (pattern.search(text)) pids.emplace_back(process.pid);
  }
  return pids;
}

Value pgrep(Context&, const A& args) {
  const List pids = matching(args);
  return pids.empty() ? Value() : Value(pids);
}

Value pkill(Context& context, const A& args) {
  if (args.pattern.empty() && args.user.empty()) throw Error("An empty pattern would signal every process");
  List pids = matching(args);
  std::erase_if(pids, [&](const Value& pid) { return !send_signal(context, pid.as_int(), args.signal); });
  return pids.empty() ? Value() : Value(Dict{{"killed", pids}});
}

Value with_status(Context&, const A& args) {
  if (args.pattern.empty()) throw Error("Filter is required for ps.status");
  List found;
  for (const Process& process : Process::all()) {
    if (process.status == args.pattern) found.emplace_back(Dict{{"pid", process.pid}, {"name", process.name}});
  }
  return found;
}

Strings lines_matching(const Strings& argv, std::string_view package, const std::string& expression) {
  require_program(argv.front(), package);
  const Regex pattern(expression);
  Strings lines = split_lines(to_valid_utf8(ask_output(tool(argv))));
  std::erase_if(lines, [&](const std::string& line) { return !pattern.search(line) || contains(line, "ps.psaux"); });
  return lines;
}

Value psaux(Context&, const A& args) {
  const Strings lines = lines_matching({"ps", "auxww"}, "procps", args.pattern);
  return List{args.pattern, lines, fmt::format("{} occurrence(s).", lines.size())};
}

Value netstat(Context&, const A& args) {
  return List{args.pattern, lines_matching({"netstat", "-nap"}, "net-tools", Regex::escape(args.pattern))};
}

Value ss(Context&, const A& args) {
  return List{args.pattern, lines_matching({"ss", "-neap"}, "iproute2", Regex::escape(args.pattern))};
}

Value lsof(Context&, const A& args) {
  const std::string files = ask({require_program("lsof", "lsof"), "-c", operand(args.pattern, "name")}).out;
  return List{args.pattern, to_valid_utf8(rstrip(files))};
}

}  // namespace

void declare_ps_processes(Module& module) {
  constexpr std::string_view pid_doc = "The process.";
  constexpr std::string_view pattern_doc = "Part of the name.";
  constexpr std::string_view user_doc = "Only this user's.";
  constexpr std::string_view full_doc = "Look at the whole command line.";
  constexpr std::string_view signal_doc = "The signal's number.";
  module.function("ps.top", &top, "List the processes that use the processors most.")
      .optional("num_processes", &A::count, "How many.")
      .optional("interval", &A::interval, "Seconds to watch them for.")
      .example("salt '*' ps.top 10 1");
  module.function("ps.get_pid_list", &pid_list, "List the ids of all processes.");
  module.function("ps.proc_info", &process_info, "Describe a process.")
      .required("pid", &A::pid, pid_doc)
      .optional("attrs", &A::attributes, "Only these facts.");
  module.function("ps.kill_pid", &kill_pid, "Signal a process; False when there is none.")
      .required("pid", &A::pid, pid_doc)
      .optional("signal", &A::signal, signal_doc);
  module.function("ps.pkill", &pkill, "Signal the processes that match.")
      .required("pattern", &A::pattern, pattern_doc)
      .optional("user", &A::user, user_doc)
      .optional("signal", &A::signal, signal_doc)
      .optional("full", &A::full, full_doc);
  module.function("ps.pgrep", &pgrep, "List the processes that match; None when there are none.")
      .required("pattern", &A::pattern, pattern_doc)
      .optional("user", &A::user, user_doc)
      .optional("full", &A::full, full_doc)
      .optional("pattern_is_regex", &A::is_regex, "The pattern is a regular expression.")
      .example("salt '*' ps.pgrep nginx");
  module.function("ps.status", &with_status, "List the processes that are in one state.")
      .required("status", &A::pattern, "Such as running, sleeping or zombie.");
  module.function("ps.psaux", &psaux, "Return the lines of `ps aux` that match.")
      .required("name", &A::pattern, "A regular expression.");
  module.function("ps.netstat", &netstat, "Return the lines of `netstat` that hold a name.")
      .required("name", &A::pattern, "The name.");
  module.function("ps.ss", &ss, "Return the lines of `ss` that hold a name.")
      .required("name", &A::pattern, "The name.");
  module.function("ps.lsof", &lsof, "Return the files that a program has open.")
      .required("name", &A::pattern, "The start of its name.");
}

}  // namespace brine::modules
