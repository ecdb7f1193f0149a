#include "cli/common_flags.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/data.h"
#include "base/error.h"
#include "base/log.h"
#include "base/text.h"
#include "function/job.h"
#include "os/accounts.h"
#include "os/descriptor.h"
#include "os/files.h"
#include "os/path.h"
#include "os/process.h"
#include "os/write.h"

namespace brine::cli {
namespace {

std::string first_given(const std::string& flag, const std::string& setting) { return flag.empty() ? setting : flag; }

void check_choice(std::string_view flag, const std::string& value, const Strings& choices) {
  if (contains(choices, value)) return;
  throw Exit{usage_status, fmt::format("Brine does not support {}={}; it has {}", flag, value, join(choices, ", "))};
}

}  // namespace

ConfigFlags::ConfigFlags(CommandLine& line, bool takes_dash_l) {
  line.section("Configuration and logging");
  line.option("-c,--config-dir", "FOLDER", folder_, "Read the configuration from here instead of /etc/salt");
  line.option(takes_dash_l ? "-l,--log-level" : "--log-level", "LEVEL", log_level_,
              "Log on standard error: debug, info, warning, error or quiet");
  line.option("--log-file", "FILE", log_file_, "Log to this file");
  line.option("--log-file-level", "LEVEL", log_file_level_, "What to log there");
}

std::string ConfigFlags::folder() const { return first_given(folder_, config::default_folder()); }

void ConfigFlags::log_to(const std::string& file, const config::Config& config) const {
  if (contains(file, "/")) os::make_directories(os::dir_name(file));
  const std::string file_level = first_given(log_file_level_, config.text("log_level_logfile"));
  log::set_file(file, log::parse_level(first_given(file_level, config.text("log_level"))));
}

void ConfigFlags::share_log_of_daemon(const config::Config& config) const {
  const std::string file = config.text("log_file");
  if (!log_file_.empty() || file.empty() || contains(file, "://")) return;
  // Root must not leave a daemon that runs as another user with a log that it cannot open.
  const auto owner = config.text("user") == "root" ? std::nullopt : os::find_user(config.text("user"));
  if (owner && owner->uid != os::current_uid()) return;
  try {
    log_to(file, config);
  } catch (const Error& error) {
    log::debug("{}", error.message());
  }
}

config::Config ConfigFlags::load(config::Role role, const Dict& overrides, bool daemon) const {
  if (!folder_.empty() && !os::is_directory(folder_))
    throw Error("The configuration folder {} does not exist", folder_);
  if (!log_level_.empty()) log::set_console_level(log::parse_level(log_level_));
  Dict settings = overrides;
  settings.set("__cli", program_invocation_short_name);  // formulas read it
  config::Config config = config::Config::load(role, folder(), settings);
  start_logging(config, daemon);
  // Commands that only talk to the master leave its settings for the master to report.
  if (daemon || role == config::Role::minion) config.warn_about_unsupported(daemon);
  return config;
}

void ConfigFlags::start_logging(const config::Config& config, bool daemon) const {
  const std::string level = first_given(log_level_, config.text("log_level"));
  log::set_console_level(log::parse_level(level));
  const std::string file = first_given(log_file_, daemon ? config.text("log_file") : "");
  if (contains(file, "://")) {
    log::warning("Brine does not support logging to {}; standard error is the only log", file);
  } else if (!file.empty()) {
    log_to(file, config);
  }
}

ArgumentFlags::ArgumentFlags(CommandLine& line) {
  line.section("Arguments");
  line.option("--no-parse", "NAME,...", unparsed_, "Keywords whose values stay text");
}

List ArgumentFlags::job_arguments(const Strings& words) const {
  return parse_job_arguments(words, comma_list(unparsed_));
}

Printer::Printer(CommandLine& line) {
  line.section("Output");
  line.option("--out,--output", "NAME", options_.outputter, "nested, highstate, json, yaml, txt, table, raw or quiet");
  line.option("--out-indent,--output-indent", "N", indent_, "Indent JSON and YAML by N; -1 for one line");
  line.option("--out-file,--output-file", "FILE", file_, "Write the output to a file");
  line.flag("--out-file-append,--output-file-append", append_, "Add to that file instead of replacing it");
  line.flag("--no-color,--no-colour", no_color_, "Never colour the output");
  line.flag("--force-color,--force-colour", force_color_, "Colour it even when it is not a terminal");
  line.option("--state-output,--state_output", "STYLE", state_output_, "full, terse, mixed or changes");
  line.option("--state-verbose,--state_verbose", "BOOL", state_verbose_, "False leaves out the unchanged states");
}

void Printer::configure(const config::Config& config) {
  if (const std::string usual = config.text("output"); options_.outputter.empty() && !usual.empty()) {
    if (contains(output::outputter_names(), usual)) {
      options_.outputter = usual;
    } else {
      log::warning("Brine does not have the outputter '{}' that the setting 'output' names", usual);
    }
  }
  if (!options_.outputter.empty()) check_choice("--out", options_.outputter, output::outputter_names());
  for (const auto& [name, value] : config.all().as_dict()) {
    constexpr std::string_view prefix = "out.table.";
    if (name.is_string() && name.as_string().starts_with(prefix))
      options_.table.set(name.as_string().substr(prefix.size()), value);
  }
  options_.state_output = to_lower(first_given(state_output_, config.text("state_output")));
  check_choice("--state-output", replace_all(options_.state_output, "_id", ""), {"full", "terse", "mixed", "changes"});
  options_.state_verbose = state_verbose_.empty()
                               ? config.flag("state_verbose")
                               : !contains(Strings{"false", "no", "off", "0"}, to_lower(state_verbose_));
  if (const std::string indent = first_given(indent_, config.text("output_indent"));
      !indent.empty() && indent != "pretty") {
    constexpr int widest = 100;
    const auto number = parse_int(indent);
    if (!number || *number > widest)
      throw Exit{usage_status, fmt::format("--out-indent takes a number up to {}, not '{}'", widest, indent)};
    options_.indent = *number < 0 ? -1 : static_cast<int>(*number);
  }
  if (!file_.empty()) {
    descriptor_ = open(file_.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC | (append_ ? O_APPEND : O_TRUNC), 0666);
    if (descriptor_ < 0) os::throw_errno("write", file_);
  }
  options_.color =
      force_color_ || (!no_color_ && config.flag("color") && isatty(descriptor_) && !os::get_env("NO_COLOR"));
}

void Printer::print(const Value& data, std::string_view preferred, bool failed) const {
  output::write(data, options_, preferred, failed, [this](std::string_view piece) { print_text(piece); });
}

void Printer::print_text(std::string_view text) const {
  os::write_all(descriptor_, text, file_.empty() ? "standard output" : file_);
}

}  // namespace brine::cli
