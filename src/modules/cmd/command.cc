#include "modules/cmd/command.h"

#include <algorithm>

#include "base/data.h"
#include "base/error.h"
#include "base/log.h"
#include "base/text.h"
#include "formats/yaml.h"
#include "modules/shared/ownership.h"
#include "modules/shared/source.h"
#include "modules/shared/tool.h"
#include "os/accounts.h"
#include "os/encoding.h"
#include "os/files.h"
#include "os/path.h"
#include "os/timeline.h"
#include "os/write.h"

namespace brine::modules {
namespace {

using Variables = std::vector<std::pair<std::string, std::string>>;

constexpr const char* locale_variables[] = {
    "LC_CTYPE", "LC_NUMERIC", "LC_TIME",      "LC_COLLATE",     "LC_MONETARY",       "LC_MESSAGES", "LC_PAPER",
    "LC_NAME",  "LC_ADDRESS", "LC_TELEPHONE", "LC_MEASUREMENT", "LC_IDENTIFICATION", "LANGUAGE"};
constexpr const char* login_path = "/usr/local/bin:/usr/bin:/bin:/usr/local/sbin:/usr/sbin:/sbin";
constexpr double login_seconds = 60;

void add_variables(Variables& variables, const Value& env) {
  if (env.is_sequence()) {
    for (const Value& item : env.as_list()) add_variables(variables, item);
  } else if (env.is_dict()) {
    for (const auto& [name, value] : env.as_dict())
      variables.emplace_back(name.str(), value.is_none() ? "" : value.str());
  } else if (env.truthy()) {
    throw Error("Invalidly-formatted 'env' parameter. See documentation.");
  }
}

Variables given_variables(const Value& env) {
  Variables variables;
  add_variables(variables, env.is_string() ? formats::parse_yaml(env.as_string()) : env);
  return variables;
}

std::string shell_of(const CommandOptions& options) {
  const std::string shell = options.shell.empty() ? os::get_env("SHELL").value_or("") : options.shell;
  if (shell.empty()) return "/bin/sh";
  if (!os::which(shell)) throw Error("The shell {} is not available", shell);
  return shell;
}

/// What the user's profile sets, which is how tools installed in a home are found.
Variables login_variables(const os::User& user, const std::string& shell) {
  Variables variables{
      {"HOME", user.home}, {"USER", user.name}, {"LOGNAME", user.name}, {"SHELL", shell}, {"PATH", login_path}};
  const os::CommandResult login = os::run({.argv = {shell, "-l", "-c", "printf '\\0'; env -0"},
                                           .env = variables,
                                           .clean_env = true,
                                           .cwd = "/",
                                           .user = user.name,
                                           .timeout_seconds = login_seconds});
  const Strings entries = split(login.out, std::string_view("\0", 1));
  for (std::size_t i = 1; i < entries.size(); ++i) {  // the first is whatever the profile printed
    const Strings parts = split(entries[i], "=", 1);
    if (parts.size() == 2 && parts[0] != "PWD") variables.emplace_back(parts[0], parts[1]);
  }
  return variables;
}

Variables variables_for(const CommandOptions& options, const std::optional<os::User>& user) {
  Variables variables = user ? login_variables(*user, shell_of(options)) : Variables{};
  if (options.reset_system_locale) {
    for (const char* name : locale_variables) variables.emplace_back(name, "C");
  }
  for (auto& variable : given_variables(options.env)) variables.push_back(std::move(variable));
  if (!options.prepend_path.empty()) {
    std::string path = os::get_env("PATH").value_or(login_path);
    for (const auto& [name, value] : variables) {
      if (name == "PATH") path = value;
    }
    variables.emplace_back("PATH", options.prepend_path + ":" + path);
  }
  return variables;
}

std::optional<os::User> other_user(const Context& context, const CommandOptions& options) {
  const std::string& name = options.runas.empty() ? context.default_runas : options.runas;
  if (name.empty()) return std::nullopt;
  auto user = os::find_user(name);
  if (!user) throw Error("User '{}' is not available", name);
  return user;
}

std::string folder_for(const CommandOptions& options, const std::optional<os::User>& user) {
  if (options.cwd.empty()) {
    const std::string home = user ? user->home : expand_home("~");
    return os::is_directory(home) ? home : "/";
  }
  if (!os::is_absolute(options.cwd) || !os::is_directory(options.cwd)) {
    throw Error("Specified cwd '{}' either not absolute or does not exist", options.cwd);
  }
  return options.cwd;
}

Strings words_of(const Context& context, const Value& command, const CommandOptions& options) {
  if (command.is_sequence()) return to_strings(command);
  if (!options.python_shell.value_or(!context.nested)) return shell_split(command.str());
  return {shell_of(options), "-c", command.str()};
}

std::string clean_output(std::string output, const CommandOptions& options) {
  if (!options.output_encoding.empty()) output = os::transcode(output, options.output_encoding, "utf-8");
  return to_valid_utf8(options.rstrip ? rstrip(output) : output);
}

bool counts_as_success(const CommandReport& report, const CommandOptions& options) {
  const auto holds_any = [](const std::string& output, const Strings& texts) {
    return std::any_of(texts.begin(), texts.end(), [&](const std::string& text) { return contains(output, text); });
  };
  return contains(options.success_retcodes, std::to_string(report.retcode)) ||
         holds_any(report.out, options.success_stdout) || holds_any(report.err, options.success_stderr);
}

/// All that the log may say of a command: its arguments, and the variables set before it, may hold secrets.
std::string program_of(const Value& command) {
  const Strings words = command.is_sequence() ? to_strings(command) : split_words(command.str());
  return words.empty() ? "" : words.front().substr(0, words.front().find('='));
}

void log_outcome(const Value& command, const CommandReport& report, const CommandOptions& options) {
  log::Level level = log::parse_level(options.output_loglevel);
  if (level == log::Level::quiet || options.no_log) return;
  if (report.retcode != 0 && !options.ignore_retcode) {
    log::error("Command '{}' {}", program_of(command),
               report.timed_out ? "timed out" : fmt::format("failed with return code: {}", report.retcode));
    level = std::max(level, log::Level::error);
  }
  // The output of a command that timed out is a message that quotes it.
  if (!log::enabled(level) || report.timed_out || options.hide_output) return;
  if (!report.out.empty()) log::write(level, "stdout: " + report.out);
  if (!report.err.empty()) log::write(level, "stderr: " + report.err);
}

/// Any word of a command line may be a secret, unless it is the name of a program.
os::CommandResult run_timed(const os::Command& process, const Value& command, const CommandOptions& options) {
  const os::Timed timed(os::Work::command, [&] {
    const bool is_hidden = options.no_log || options.hide_output || options.output_loglevel == "quiet";
    const auto program = is_hidden ? std::nullopt : os::which(program_of(command));
    return os::WorkLabel{program ? os::base_name(*program) : is_hidden ? "(hidden)" : "(shell)"};
  });
  return os::run(process);
}

CommandReport execute(Context& context, const Value& command, const CommandOptions& options) {
  const os::Command process = prepare_command(context, command, options);
  context.machine_may_have_changed();
  os::CommandResult result = run_timed(process, command, options);

  CommandReport report{result.pid, result.status, result.timed_out, clean_output(std::move(result.out), options),
                       clean_output(std::move(result.err), options)};
  if (report.timed_out) {
    report.retcode = 1;
    report.out = fmt::format("{} : Timed out after {:g} seconds", command, *options.timeout);
  } else if (counts_as_success(report, options)) {
    report.retcode = 0;
  }
  log_outcome(command, report, options);
  if (report.retcode != 0 && !options.ignore_retcode) report_failure(context, report.retcode);
  if (options.hide_output) report.out = report.err = "";
  return report;
}

}  // namespace

Dict CommandReport::to_dict() const { return {{"pid", pid}, {"retcode", retcode}, {"stdout", out}, {"stderr", err}}; }

void check_command_options(const CommandOptions& options) {
  given_variables(options.env);
  parse_mode(options.umask);
  log::parse_level(options.output_loglevel);
}

os::Command prepare_command(const Context& context, const Value& command, const CommandOptions& options) {
  const auto user = other_user(context, options);
  os::Command process{.argv = words_of(context, command, options),
                      .env = variables_for(options, user),
                      .clean_env = options.clean_env,
                      .cwd = folder_for(options, user),
                      .user = user ? user->name : "",
                      .group = options.group,
                      .umask = parse_mode(options.umask),
                      .input = options.input,
                      .merge_stderr = options.redirect_stderr.value_or(false),
                      .background = options.background};
  if (options.timeout.value_or(0) > 0) process.timeout_seconds = options.timeout;
  if (process.input && !options.stdin_raw_newlines) process.input = replace_all(*process.input, "\\n", "\n");
  return process;
}

CommandReport run_command(Context& context, const Value& command, const CommandOptions& options) {
  check_command_options(options);
  if (options.template_name.empty()) return execute(context, command, options);
  CommandOptions rendered = options;
  rendered.cwd = render_text(context, options.template_name, options.cwd, {});
  return execute(context, render_text(context, options.template_name, command.str(), {}), rendered);
}

CommandReport run_code(Context& context, const std::string& code, const std::string& interpreter,
                       const std::string& file_name, const Value& args, const CommandOptions& options) {
  check_command_options(options);
  const os::WriteAccess scratch(os::WriteAccess::allowed);
  const os::TemporaryDirectory folder(os::is_directory(options.cwd) ? options.cwd : "");
  const std::string path = os::join_path(folder.path(), file_name);
  os::Attributes attributes{.mode = 0700};
  if (const auto user = other_user(context, options)) attributes.uid = user->uid;
  os::write_file(path, code, attributes);
  os::set_attributes(folder.path(), attributes);

  Strings words;
  if (!interpreter.empty()) words.push_back(shell_quote(interpreter));
  words.push_back(shell_quote(path));
  for (const std::string& arg : to_strings(args)) words.push_back(args.is_sequence() ? shell_quote(arg) : arg);
  return execute(context, join(words, " "), options);
}

CommandReport run_script(Context& context, const ScriptOptions& options) {
  const SourceFile source{.url = options.source, .saltenv = options.saltenv, .skip_verify = true};
  const auto local = find_source(context, source);
  if (!local) {
    throw Error("Unable to cache script {} from saltenv '{}'", without_credentials(options.source),
                options.saltenv.empty() ? context.saltenv() : options.saltenv);
  }
  const std::string code = options.template_name.empty()
                               ? os::read_file(*local)
                               : render_source(context, options.template_name, source, *local,
                                               template_variables(options.defaults, options.variables));
  return run_code(context, code, "", os::base_name(*local), options.args, options);
}

}  // namespace brine::modules
