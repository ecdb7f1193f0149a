#pragma once

#include <optional>
#include <string>

#include "function/context.h"
#include "function/declaration.h"
#include "os/process.h"

/// Running the commands and scripts that users write.
namespace brine::modules {

struct CommandOptions {
  std::string cwd;
  std::optional<std::string> input;
  std::string runas;
  std::string group;
  std::string shell;
  std::optional<bool> python_shell;
  Value env;
  bool clean_env = false;
  std::string template_name;
  bool rstrip = true;
  Value umask;
  std::string output_encoding;
  std::string output_loglevel = "debug";
  bool hide_output = false;
  bool no_log = false;
  std::optional<double> timeout;
  bool reset_system_locale = true;
  bool ignore_retcode = false;
  std::string saltenv;
  std::optional<bool> redirect_stderr;
  bool background = false;
  std::string prepend_path;
  Strings success_retcodes;
  Strings success_stdout;
  Strings success_stderr;
  bool stdin_raw_newlines = false;
};

struct ScriptOptions : CommandOptions {
  std::string source;
  Value args;
  Dict defaults;
  Dict variables;
};

struct CommandReport {
  int pid = 0;
  int retcode = 0;
  bool timed_out = false;
  std::string out;
  std::string err;

  /// What cmd.run_all returns.
  Dict to_dict() const;
};

/// Throws for options that could not work on any machine.
void check_command_options(const CommandOptions& options);
/// What run_command() would start: as its user, with their login environment.
os::Command prepare_command(const Context& context, const Value& command, const CommandOptions& options);
/// `command` is a line or a list of words. A line goes to a shell if `python_shell` says so or a person is the caller.
CommandReport run_command(Context& context, const Value& command, const CommandOptions& options);
CommandReport run_script(Context& context, const ScriptOptions& options);
/// Runs `code` from a private file: as a program of its own or, given one, through an interpreter.
CommandReport run_code(Context& context, const std::string& code, const std::string& interpreter,
                       const std::string& file_name, const Value& args, const CommandOptions& options);

/// The arguments that every function and state of `cmd` takes, in Salt's order.
template <class A>
Declaration<A>& declare_command_options(Declaration<A>& declaration) {
  return declaration.optional("cwd", &A::cwd, "The folder to run in; the user's home by default.")
      .optional("stdin", &A::input, "Text for the standard input.")
      .optional("runas", &A::runas, "The user to run as, with their login environment.")
      .optional("group", &A::group, "The group to run as.")
      .optional("shell", &A::shell, "The shell; $SHELL or /bin/sh by default.")
      .optional("python_shell", &A::python_shell, "Run through the shell. Templates must ask for it.")
      .optional("env", &A::env, "Environment variables, as a dict or a list of dicts.")
      .optional("clean_env", &A::clean_env, "Give the command only the variables of `env`.")
      .optional("template", &A::template_name, "Render the command or script first; only jinja.")
      .optional("rstrip", &A::rstrip, "Drop white space from the end of the output.")
      .optional("umask", &A::umask, "The umask, in octal.")
      .optional("output_encoding", &A::output_encoding, "The encoding of the output, when it is not UTF-8.")
      .optional("output_loglevel", &A::output_loglevel, "The level at which output is logged; quiet logs nothing.")
      .optional("hide_output", &A::hide_output, "Leave the output out of the result and the log.")
      .optional("timeout", &A::timeout, "Seconds after which the command and all that it started are killed.")
      .optional("reset_system_locale", &A::reset_system_locale, "Run in the C locale.")
      .optional("ignore_retcode", &A::ignore_retcode, "Do not log a failure as an error.")
      .optional("saltenv", &A::saltenv, "The environment of salt:// files.")
      .optional("redirect_stderr", &A::redirect_stderr, "Put standard error into standard output.")
      .optional("bg", &A::background, "Start the command and do not wait for it.")
      .optional("prepend_path", &A::prepend_path, "Folders to put before $PATH.")
      .optional("success_retcodes", &A::success_retcodes, "Exit statuses that count as 0.")
      .optional("success_stdout", &A::success_stdout, "Texts that mean success when standard output holds one.")
      .optional("success_stderr", &A::success_stderr, "Texts that mean success when standard error holds one.")
      .optional("stdin_raw_newlines", &A::stdin_raw_newlines, "Leave a written \\n in `stdin` as it is.")
      .inert({"password", "encoded_cmd", "windows_codepage"}, "Only Windows uses it.")
      .inert({"use_vt", "log_callback"}, "It changes only how output reaches the log.")
      .warns_of_unknown();
}

}  // namespace brine::modules
