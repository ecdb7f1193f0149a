#include "base/data.h"
#include "base/text.h"
#include "formats/json.h"
#include "function/plan.h"
#include "function/registry.h"
#include "modules/cmd/command.h"
#include "os/files.h"

namespace brine::modules {
namespace {

struct CommandStateArgs : ScriptOptions {
  std::string name;
  Value stateful = false;
  bool ignore_timeout = false;
  std::string watching_function;
};

using Runner = CommandReport (*)(Context&, const CommandStateArgs&, const std::string& command);

/// What a stateful command said about itself, and the rest of its output.
struct Statement {
  Dict fields;
  std::string other_output;
};

Statement read_statement(const std::string& output) {
  if (lstrip(output).starts_with('{')) {
    try {
      return {formats::parse_json(output).as_dict(), ""};
    } catch (const Error&) {
      // Then it may still end with a line of pairs.
    }
  }
  const std::size_t last_break = output.rfind('\n');
  const bool one_line = last_break == std::string::npos;
  Statement statement{{}, one_line ? "" : output.substr(0, last_break)};
  for (const std::string& word : shell_split(one_line ? output : output.substr(last_break + 1))) {
    const Strings pair = split(word, "=", 1);
    if (pair.size() != 2)
      throw Error("Failed parsing script output! Stdout must be JSON or a line of name=value pairs.");
    statement.fields.set(pair[0], pair[1]);
  }
  return statement;
}

bool says_yes(const Value& changed) {
  const std::string word = to_lower(changed.str());
  if (contains(Strings{"true", "yes", "1"}, word)) return true;
  if (contains(Strings{"false", "no", "0", "none"}, word)) return false;
  throw Error("Failed parsing boolean value: {}", changed);
}

void believe_command(const CommandReport& report, Outcome& outcome) {
  if (report.out.empty()) {
    if (report.retcode == 0) outcome.changes.clear();
    outcome.comment = report.err;
    return;
  }
  try {
    Statement statement = read_statement(report.out);
    const Value comment = statement.fields.get("comment");
    outcome.comment = comment.is_none() ? "" : comment.str();
    statement.fields.erase("comment");
    if (!says_yes(statement.fields.get("changed"))) return outcome.changes.clear();
    statement.fields.update(outcome.changes);
    statement.fields.set("stdout", statement.other_output);
    outcome.changes = std::move(statement.fields);
  } catch (const Error& error) {
    outcome.result = false;
    outcome.comment = error.message();
  }
}

std::string test_name_of(const Value& stateful) {
  for (const Value& item : to_list(stateful)) {
    if (item["test_name"].truthy()) return item["test_name"].str();
  }
  return "";
}

void run_and_report(Context& context, const CommandStateArgs& args, Runner runner, const std::string& command,
                    Outcome& outcome) {
  if (!args.cwd.empty() && !os::is_directory(args.cwd)) {
    throw Error("Desired working directory \"{}\" is not available", args.cwd);
  }
  CommandStateArgs with_shell = args;
  with_shell.python_shell = args.python_shell.value_or(true);
  const CommandReport report = runner(context, with_shell, command);
  outcome.changes = report.to_dict();
  if (report.timed_out && args.ignore_timeout) {
    outcome.changes.set("retcode", 0);
    return;
  }
  if (report.retcode != 0) outcome.result = false;
  if (args.stateful.truthy()) believe_command(report, outcome);
}

Plan plan_command(Context& context, const CommandStateArgs& args, Runner runner, char quote) {
  check_command_options(args);
  const std::string subject = fmt::format("Command {0}{1}{0}", quote, args.name);
  Plan plan =
      Plan::of(subject + " would have been executed", subject + " run",
               {.forecast = Dict{{"cmd", args.name}}, .apply = [&context, &args, runner, subject](Outcome& outcome) {
                  outcome.comment = subject + " run";
                  run_and_report(context, args, runner, args.name, outcome);
                }});
  if (const std::string test_name = test_name_of(args.stateful); !test_name.empty()) {
    plan.rehearse = [&context, &args, runner, test_name](Outcome& outcome) {
      outcome.result = true;
      run_and_report(context, args, runner, test_name, outcome);
      if (outcome.result == true && !outcome.changes.empty()) outcome.result.reset();
    };
  }
  return plan;
}

CommandReport run_line(Context& context, const CommandStateArgs& args, const std::string& command) {
  return run_command(context, command, args);
}

/// The name of a script state is its source, unless one is given, followed by its arguments.
CommandReport run_named_script(Context& context, const CommandStateArgs& args, const std::string& command) {
  ScriptOptions options = args;
  const Strings parts = split(strip(command), " ", 1);
  if (options.source.empty()) options.source = parts.front();
  if (!options.args.truthy() && parts.size() == 2) options.args = parts.back();
  return run_script(context, options);
}

Plan run(Context& context, const CommandStateArgs& args) { return plan_command(context, args, &run_line, '"'); }

Plan script(Context& context, const CommandStateArgs& args) {
  Plan plan = plan_command(context, args, &run_named_script, '\'');
  plan.steps.front().forecast = Dict{};
  return plan;
}

Plan wait(Context&, const CommandStateArgs& args) {
  check_command_options(args);
  return Plan::nothing("");
}

Plan mod_watch(Context& context, const CommandStateArgs& args) {
  return args.watching_function.ends_with("script") ? script(context, args) : run(context, args);
}

}  // namespace

void declare_cmd_states(Module& module) {
  using A = CommandStateArgs;
  const auto state = [&](std::string_view name, auto body, std::string_view doc, std::string_view example) {
    auto declaration = module.state(name, body, doc);
    declaration.required("name", &A::name, "The command line; for a script, its source and arguments.");
    return declare_command_options(declaration)
        .optional("stateful", &A::stateful, "The command reports its changes, as JSON or a last line of name=value.")
        .optional("ignore_timeout", &A::ignore_timeout, "Count a timeout as success.")
        .optional("no_log", &A::no_log, "Keep the command and its output out of the log, as out of the result.")
        .unsupported({"root"})
        .example(example);
  };
  const auto with_script = [](Declaration<A> declaration) {
    return declaration.optional("source", &A::source, "A salt://, http(s):// or local script.")
        .optional("args", &A::args, "The script's arguments, as a line or a list.")
        .optional("defaults", &A::defaults, "Default variables of the template.")
        .optional("context", &A::variables, "Variables of the template.");
  };
  state("cmd.run", &run, "Run a command.",
        "make install:\n  cmd.run:\n    - cwd: /opt/src\n    - creates: /opt/bin/app");
  state("cmd.wait", &wait, "Run a command when a watched state changes.",
        "newaliases:\n  cmd.wait:\n    - watch:\n      - file: /etc/aliases");
  module.state_alias("cmd.watch", "cmd.wait");
  with_script(
      state("cmd.script", &script, "Fetch a script and run it.", "salt://setup.sh:\n  cmd.script:\n    - args: -v"));
  with_script(state("cmd.wait_script", &wait, "Run a script when a watched state changes.",
                    "salt://reindex.sh:\n  cmd.wait_script:\n    - watch:\n      - pkg: search"));
  with_script(state("cmd.mod_watch", &mod_watch, "Run the command or script after a watched change.",
                    "newaliases:\n  cmd.wait:\n    - watch:\n      - file: /etc/aliases"))
      .optional("sfun", &A::watching_function, "The function of the watching state.");
}

}  // namespace brine::modules
