#include <algorithm>

#include "base/regex.h"
#include "formats/configparser.h"
#include "function/registry.h"
#include "modules/shared/packaged_tool.h"
#include "modules/shared/plan_once.h"
#include "os/files.h"
#include "os/path.h"

namespace brine::modules {
namespace {

struct SupervisorArgs {
  std::string name;
  std::optional<bool> restart;
  bool update = false;
  std::string user;
  std::string file;
  std::string bin_env;
  std::string expected_state;
  std::string watching_function;

  /// A process, or with a colon at its end a group.
  std::string target() const { return name.ends_with(":*") ? name.substr(0, name.size() - 1) : name; }
  std::string group() const { return split(name, ":").front(); }
};

using A = SupervisorArgs;

os::Command supervisorctl(const A& args, const Strings& words) {
  Strings argv{args.bin_env.empty() ? "supervisorctl" : args.bin_env};
  if (os::is_directory(args.bin_env)) argv.front() = os::join_path(args.bin_env, "bin/supervisorctl");
  if (!args.file.empty()) extend(argv, {"-c", args.file});
  for (const std::string& word : words) {
    if (!word.empty()) argv.push_back(operand(word, "name"));
  }
  os::Command command = tool_from("supervisor", argv);
  command.user = args.user;
  command.merge_stderr = true;
  return command;
}

Dict parse_status(const std::string& listing) {
  static const Regex row(R"(^(\S+) +(STOPPED|STARTING|RUNNING|BACKOFF|STOPPING|EXITED|FATAL|UNKNOWN)\b *(.*?) *$)",
                         {.multiline = true});
  Dict processes;
  for (const RegexMatch& match : row.find_all(listing))
    processes.set(match[1], Dict{{"state", match[2]}, {"reason", match[3]}});
  return processes;
}

/// supervisorctl's status also fails when a process is stopped, so only its words tell that the daemon is down.
const Dict& all_processes(Context& context, const A& args) {
  struct Daemons {
    Dict processes;
  };
  const os::Command command = supervisorctl(args, {"status"});
  const std::string key = args.user + " " + join(command.argv, " ");
  Dict& known = remembered<Daemons>(context).processes;
  if (!known.contains(key)) {
    const std::string said = to_valid_utf8(os::run(command).out);
    const Dict processes = parse_status(said);
    if (processes.empty() && !strip(said).empty())
      throw Unavailable("supervisord does not answer, so start it: {}", strip(said));
    known.set(key, processes);
  }
  return known.get(key).as_dict();
}

struct Matches {
  Strings running;
  Strings stopped;

  bool empty() const { return running.empty() && stopped.empty(); }
};

Matches matches_of(Context& context, const A& args) {
  const std::string target = args.target();
  Matches matches;
  for (const auto& [process, facts] : all_processes(context, args)) {
    const std::string name = process.str();
    // A group of one process of its own name is listed without the group.
    const bool in_group = target.ends_with(':') && (name.starts_with(target) || name == args.group());
    if (name != target && !in_group && target != "all") continue;
    (contains(Strings{"RUNNING", "STARTING"}, facts["state"].str()) ? matches.running : matches.stopped)
        .push_back(name);
  }
  return matches;
}

/// Returns what it said. That the work was already done is no error.
std::string control(Context& context, const A& args, const Strings& words) {
  static const Regex harmless("already started|not running|already active");
  const os::CommandResult result = attempt_change(context, supervisorctl(args, words));
  const Strings lines = split_lines(result.out);
  const bool has_error = std::any_of(lines.begin(), lines.end(), [](const std::string& line) {
    return contains(line, "ERROR") && !harmless.search(line);
  });
  if (has_error || (result.status != 0 && !harmless.search(result.out))) throw Error("{}", complaint_of(result));
  return result.out;
}

void bring_up(Context& context, const A& args, bool restarts, Outcome& outcome) {
  const std::string target = args.target();
  const std::string subject = (target.ends_with(':') ? "group: " : "service: ") + target;
  Strings done;
  const bool is_new = matches_of(context, args).empty();
  bool is_fresh = false;
  if (args.update) {
    const std::string said = control(context, args, {"update"});
    is_fresh = contains("\n" + said, "\n" + args.group() + ": ");
    if (is_fresh) done.emplace_back("Updating supervisor");
  } else if (is_new) {
    control(context, args, {"reread"});
    control(context, args, {"add", args.group()});
    is_fresh = true;
    done.push_back("Adding service: " + target);
  }
  if (const Matches before = matches_of(context, args); restarts && !is_fresh && !before.running.empty()) {
    control(context, args, {"restart", target});
    done.push_back("Restarting " + subject);
  } else if (before.empty() || !before.stopped.empty()) {
    control(context, args, {"start", target});
    done.push_back(is_new ? "Starting: " + target : "Starting " + subject);
  }
  outcome.comment = done.empty() ? "Not starting already running " + subject : done.back();
  if (!done.empty()) outcome.changes.set(target, join(done, " "));
  // A program that does its work and ends has not failed.
  for (const std::string& name : matches_of(context, args).stopped) {
    if (const Value& facts = all_processes(context, args).get(name); facts["state"] != Value("EXITED"))
      throw Error("{} is {}: {}", name, facts["state"], facts["reason"]);
  }
}

/// The step looks at the result by itself, since a restart never comes to rest.
Plan plan_running(Context& context, const A& args, bool restarts) {
  const std::string target = operand(args.target(), "name");
  const bool is_group = target.ends_with(':');
  const std::string title = is_group ? fmt::format("Group '{}'", target) : "Service " + target;
  const std::string all = is_group ? fmt::format("All services in group '{}'", target) : title;
  return plan_once(context, {.would = title + " will be added and started"}, [&] {
    const Matches matches = matches_of(context, args);
    Plan plan{fmt::format("{} {} already running", all, is_group ? "are" : "is"),
              fmt::format("Not starting already running {}: {}", is_group ? "group" : "service", target)};
    if (matches.empty()) {
      plan.would = title + " will be added and started";
    } else if (!matches.stopped.empty()) {
      plan.would = matches.running.empty() ? all + " will be started"
                                           : "The following services will be started: " + join(matches.stopped, " ");
    } else if (restarts) {
      plan.would = all + " will be restarted";
    } else if (args.update && !contains(os::run(supervisorctl(args, {"reread"})).out, "No config updates")) {
      plan.would = "Supervisor will be updated";
    } else {
      return plan;
    }
    plan.steps.push_back(
        {.apply = [&context, &args, restarts](Outcome& outcome) { bring_up(context, args, restarts, outcome); }});
    return plan;
  });
}

Plan running(Context& context, const A& args) { return plan_running(context, args, args.restart.value_or(false)); }

Plan dead(Context& context, const A& args) {
  const std::string comment = "Stopping service: " + args.name;
  const Change stop{
      fmt::format("Service {} is set to be stopped", args.name), comment, {{args.name, comment}}, [&context, &args] {
        control(context, args, {"stop", args.target()});
      }};
  return plan_with_tool(context, stop, [&context, &args, stop] {
    const Matches matches = matches_of(context, args);
    if (!matches.running.empty()) return plan_of(stop);
    return Plan::nothing(fmt::format("Service {} {}", args.name, matches.empty() ? "doesn't exist" : "is not running"));
  });
}

Plan mod_watch(Context& context, const A& args) {
  return args.watching_function == "dead" ? dead(context, args)
                                          : plan_running(context, args, args.restart.value_or(true));
}

std::string in_salts_words(const os::CommandResult& result) {
  const std::string said = to_valid_utf8(rstrip(result.out));
  return result.status != 0 && !contains(said, "ERROR") ? "ERROR: " + said : said;
}

Value said_by(Context& context, const A& args, const Strings& words) {
  return in_salts_words(attempt_change(context, supervisorctl(args, words)));
}

std::string target_or_all(const A& args) { return args.name.empty() ? "all" : args.target(); }

Value start(Context& context, const A& args) { return said_by(context, args, {"start", target_or_all(args)}); }
Value stop(Context& context, const A& args) { return said_by(context, args, {"stop", target_or_all(args)}); }
Value restart(Context& context, const A& args) { return said_by(context, args, {"restart", target_or_all(args)}); }
Value add(Context& context, const A& args) { return said_by(context, args, {"add", args.group()}); }
Value remove_group(Context& context, const A& args) { return said_by(context, args, {"remove", args.group()}); }
Value reread(Context& context, const A& args) { return said_by(context, args, {"reread"}); }
Value update(Context& context, const A& args) { return said_by(context, args, {"update", args.group()}); }
Value custom(Context& context, const A& args) { return said_by(context, args, {args.name}); }
Value status_raw(Context&, const A& args) {
  return in_salts_words(os::run(supervisorctl(args, {"status", args.name})));
}

Value status(Context& context, const A& args) {
  if (args.name.empty()) return all_processes(context, args);
  return parse_status(to_valid_utf8(os::run(supervisorctl(args, {"status", args.name})).out));
}

Value status_bool(Context& context, const A& args) {
  const Value state = status(context, args)[args.name]["state"];
  return args.expected_state.empty() ? !state.is_none() : state == Value(args.expected_state);
}

Value options(Context&, const A& args) {
  std::string path = args.file;
  if (path.empty())
    path =
        os::exists("/etc/supervisor/supervisord.conf") ? "/etc/supervisor/supervisord.conf" : "/etc/supervisord.conf";
  Value section = formats::parse_configparser(os::read_file(path))["program:" + args.name];
  if (section.is_none()) throw Error("Process '{}' not found", args.name);
  for (auto& [key, value] : section.edit_dict()) {
    const std::string text(strip(split(value.str(), ";").front()));
    const auto number = parse_int(text);
    value = number                                               ? Value(*number)
            : contains(Strings{"true", "false"}, to_lower(text)) ? Value(to_lower(text) == "true")
                                                                 : Value(text);
  }
  return section;
}

constexpr std::string_view name_doc = "A process, or GROUP: for all those of a group.";
constexpr std::string_view file_doc = "supervisord's configuration file.";

Declaration<A> with_daemon(Declaration<A> declaration) {
  return declaration.optional("user", &A::user, "The account that runs supervisorctl.")
      .optional("conf_file", &A::file, file_doc)
      .optional("bin_env", &A::bin_env, "supervisorctl, or a virtualenv that has it.");
}

Declaration<A> starting(Declaration<A> declaration) {
  return with_daemon(declaration.required("name", &A::name, name_doc)
                         .optional("restart", &A::restart, "Restart it if it runs; after a watched change, by default.")
                         .optional("update", &A::update, "First have supervisord take up its changed configuration."))
      .example("worker:\n  supervisord.running:\n    - watch:\n      - file: /etc/worker.conf");
}

}  // namespace

void declare_supervisord(Module& module) {
  starting(module.state("supervisord.running", &running, "Have a process of supervisord running.")).warns_of_unknown();
  starting(module.state("supervisord.mod_watch", &mod_watch, "Restart it after a watched change."))
      .optional("sfun", &A::watching_function, "The function of the watching state.");
  with_daemon(module.state("supervisord.dead", &dead, "Have a process of supervisord stopped.")
                  .required("name", &A::name, name_doc))
      .warns_of_unknown()
      .example("worker:\n  supervisord.dead");
  const auto of_any = [&](std::string_view name, auto body, std::string_view doc, std::string_view example) {
    with_daemon(module.function(name, body, doc).optional("name", &A::name, "A process or a group; all by default."))
        .example(example);
  };
  const auto of_group = [&](std::string_view name, auto body, std::string_view doc, std::string_view example) {
    with_daemon(module.function(name, body, doc).required("name", &A::name, "The group.")).example(example);
  };
  of_any("supervisord.start", &start, "Start processes.", "salt '*' supervisord.start worker");
  of_any("supervisord.stop", &stop, "Stop processes.", "salt '*' supervisord.stop worker");
  of_any("supervisord.restart", &restart, "Restart processes.", "salt '*' supervisord.restart worker");
  of_any("supervisord.status", &status, "Return the state of processes.", "salt '*' supervisord.status");
  of_any("supervisord.status_raw", &status_raw, "Return it as supervisorctl prints it.",
         "salt '*' supervisord.status_raw");
  of_group("supervisord.add", &add, "Take up a group of the configuration.", "salt '*' supervisord.add worker");
  of_group("supervisord.remove", &remove_group, "Let go of a group.", "salt '*' supervisord.remove worker");
  with_daemon(module.function("supervisord.reread", &reread, "Read the configuration again."))
      .example("salt '*' supervisord.reread");
  with_daemon(module.function("supervisord.update", &update, "Read it again, and act on what changed."))
      .optional("name", &A::name, "Only for this group.")
      .example("salt '*' supervisord.update");
  with_daemon(module.function("supervisord.custom", &custom, "Run any command of supervisorctl.")
                  .required("command", &A::name, "The command."))
      .example("salt '*' supervisord.custom 'pid worker'");
  with_daemon(module.function("supervisord.status_bool", &status_bool, "Return whether a process exists.")
                  .required("name", &A::name, "The process.")
                  .optional("expected_state", &A::expected_state, "The state that it must have, such as RUNNING."))
      .example("salt '*' supervisord.status_bool worker RUNNING");
  module.function("supervisord.options", &options, "Return a program's section of the configuration.")
      .required("name", &A::name, "The program.")
      .optional("conf_file", &A::file, file_doc)
      .example("salt '*' supervisord.options worker");
}

}  // namespace brine::modules
