#include "base/text.h"
#include "function/registry.h"
#include "modules/cmd/command.h"
#include "os/files.h"
#include "os/process.h"

namespace brine::modules {
namespace {

struct RunArgs : CommandOptions {
  Value command;
  bool raise_err = false;
};

struct CodeArgs : CommandOptions {
  std::string language;
  std::string code;
  Value args;
};

struct ProgramArgs {
  std::string name;
};

struct ProgramsArgs {
  Strings names;
};

Value run(Context& context, const RunArgs& args) {
  CommandOptions options = args;
  options.redirect_stderr = args.redirect_stderr.value_or(true);
  const CommandReport report = run_command(context, args.command, options);
  if (args.raise_err && report.retcode != 0) throw Error("{}", report.out);
  return report.out;
}

Value shell(Context& context, const RunArgs& args) {
  RunArgs with_shell = args;
  with_shell.python_shell = args.python_shell.value_or(true);
  return run(context, with_shell);
}

Value run_stdout(Context& context, const RunArgs& args) { return run_command(context, args.command, args).out; }
Value run_stderr(Context& context, const RunArgs& args) { return run_command(context, args.command, args).err; }
Value run_all(Context& context, const RunArgs& args) { return run_command(context, args.command, args).to_dict(); }
Value retcode(Context& context, const RunArgs& args) { return run_command(context, args.command, args).retcode; }

Value run_bg(Context& context, const RunArgs& args) {
  CommandOptions options = args;
  options.background = true;
  return Dict{{"pid", run_command(context, args.command, options).pid}};
}

Value script(Context& context, const ScriptOptions& args) { return run_script(context, args).to_dict(); }

Value script_retcode(Context& context, const ScriptOptions& args) {
  ScriptOptions options = args;
  if (options.template_name.empty()) options.template_name = "jinja";
  return run_script(context, options).retcode;
}

Value exec_code_all(Context& context, const CodeArgs& args) {
  return run_code(context, args.code, args.language, "code", args.args, args).to_dict();
}

Value exec_code(Context& context, const CodeArgs& args) { return exec_code_all(context, args)["stdout"]; }

Value which_bin(Context&, const ProgramsArgs& args) {
  for (const std::string& name : args.names) {
    if (const auto path = os::which(name)) return *path;
  }
  return {};
}

Value which(Context& context, const ProgramArgs& args) { return which_bin(context, {{args.name}}); }
Value has_exec(Context&, const ProgramArgs& args) { return os::which(args.name).has_value(); }

Value shells(Context&, const NoArgs&) {
  Strings paths = split_lines(os::read_file_if_exists("/etc/shells").value_or(""));
  std::erase_if(paths, [](const std::string& line) { return !line.starts_with('/'); });
  return paths;
}

}  // namespace

void declare_cmd_functions(Module& module) {
  const auto command = [&](std::string_view name, auto body, std::string_view doc, std::string_view example) {
    auto declaration = module.function(name, body, doc);
    declaration.required("cmd", &RunArgs::command, "A command line, or a list of words.").example(example);
    return declare_command_options(declaration);
  };
  const std::string_view raise_doc = "Fail with an error when the command fails.";
  command("cmd.run", &run, "Run a command and return its output and errors.", "salt '*' cmd.run 'uptime'")
      .optional("raise_err", &RunArgs::raise_err, raise_doc);
  command("cmd.shell", &shell, "Like cmd.run, but through a shell from templates too.",
          "salt '*' cmd.shell 'ls | wc -l'")
      .optional("raise_err", &RunArgs::raise_err, raise_doc);
  command("cmd.run_stdout", &run_stdout, "Run a command and return its standard output.",
          "salt '*' cmd.run_stdout date");
  command("cmd.run_stderr", &run_stderr, "Run a command and return its standard error.",
          "salt '*' cmd.run_stderr 'nginx -t'");
  command("cmd.run_all", &run_all, "Run a command and return pid, retcode, stdout and stderr.",
          "salt '*' cmd.run_all 'df -h'");
  command("cmd.retcode", &retcode, "Run a command and return its exit status.", "salt '*' cmd.retcode 'test -d /srv'");
  command("cmd.run_bg", &run_bg, "Start a command and return its pid.", "salt '*' cmd.run_bg 'updatedb'");

  const auto scripted = [&](std::string_view name, auto body, std::string_view doc, std::string_view example) {
    auto declaration = module.function(name, body, doc);
    declaration.required("source", &ScriptOptions::source, "A salt://, http(s):// or local script.")
        .optional("args", &ScriptOptions::args, "Its arguments, as a line or a list.");
    declare_command_options(declaration)
        .optional("defaults", &ScriptOptions::defaults, "Default variables of the template.")
        .optional("context", &ScriptOptions::variables, "Variables of the template.")
        .example(example);
  };
  scripted("cmd.script", &script, "Fetch a script and run it.", "salt '*' cmd.script salt://setup.sh args='-v'");
  scripted("cmd.script_retcode", &script_retcode, "Render and run a script; return its exit status.",
           "salt '*' cmd.script_retcode salt://check.sh");

  const auto interpreted = [&](std::string_view name, auto body, std::string_view doc, std::string_view example) {
    auto declaration = module.function(name, body, doc);
    declaration.required("lang", &CodeArgs::language, "The interpreter.")
        .required("code", &CodeArgs::code, "The program.");
    declare_command_options(declaration).optional("args", &CodeArgs::args, "Its arguments.").example(example);
  };
  interpreted("cmd.exec_code", &exec_code, "Run code in any language and return its output.",
              "salt '*' cmd.exec_code perl 'print 1'");
  interpreted("cmd.exec_code_all", &exec_code_all, "Like cmd.exec_code, with the result of cmd.run_all.",
              "salt '*' cmd.exec_code_all perl 'print 1'");

  module.function("cmd.which", &which, "Return the path of a program, or None.")
      .required("cmd", &ProgramArgs::name, "The program.")
      .example("salt '*' cmd.which git");
  module.function("cmd.which_bin", &which_bin, "Return the path of the first program that exists.")
      .required("cmds", &ProgramsArgs::names, "The programs.")
      .example("salt '*' cmd.which_bin '[dnf, yum]'");
  module.function("cmd.has_exec", &has_exec, "Return whether a program exists.")
      .required("cmd", &ProgramArgs::name, "The program.")
      .example("salt '*' cmd.has_exec git");
  module.function("cmd.shells", &shells, "List the shells of /etc/shells.").example("salt '*' cmd.shells");
}

}  // namespace brine::modules
