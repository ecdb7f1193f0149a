// The one file that includes CLI11, which is slow to compile.

#include "cli/command_line.h"

#include <unistd.h>

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <algorithm>

#include "base/data.h"
#include "base/error.h"
#include "base/log.h"
#include "base/text.h"
#include "base/version.h"
#include "cli/saltfile.h"
#include "os/descriptor.h"

namespace brine::cli {
namespace {

class UsageFormatter : public CLI::Formatter {
 public:
  explicit UsageFormatter(std::string usage) : usage_(std::move(usage)) { column_width(34); }

  std::string make_usage(const CLI::App*, std::string program) const override {
    return fmt::format("\nUsage: {} {}\n", program, usage_);
  }

 private:
  std::string usage_;
};

bool looks_like_flag(const std::string& word) { return word.size() > 1 && word[0] == '-' && !parse_float(word); }

}  // namespace

struct CommandLine::Parser {
  CLI::App app;
  std::string section = "Options";
  std::optional<std::string> saltfile;  // nothing for a command that reads none

  CLI::Option* add_option(const std::string& names, const std::string& placeholder, const std::string& help,
                          const std::function<void(const std::string&)>& take) {
    const auto take_each = [take](const CLI::results_t& values) {
      std::for_each(values.begin(), values.end(), take);
      return true;
    };
    return app.add_option(names, take_each, help)->type_name(placeholder)->take_all()->group(section);
  }

  Strings long_flags() const {
    Strings names;
    for (const CLI::Option* option : app.get_options()) {
      for (const std::string& name : option->get_lnames()) names.push_back("--" + name);
    }
    return names;
  }

  /// Salt takes any start of a long flag that fits only one.
  std::string completed(const std::string& word) const {
    const std::string start = word.substr(0, word.find('='));
    if (!start.starts_with("--")) return word;
    Strings fitting = long_flags();
    std::erase_if(fitting, [&](const std::string& name) { return !name.starts_with(start); });
    return fitting.size() == 1 ? fitting.front() + word.substr(start.size()) : word;
  }

  /// Gives the flags that the command line has left out the values that the Saltfile has for them.
  void apply_saltfile() {
    Strings words;
    for (const auto& [key, value] : read_saltfile(app.get_name(), saltfile.value_or(""))) {
      const std::string flag = flag_for_saltfile_key(key.str());
      const CLI::Option* option = app.get_option_no_throw(flag);
      if (option == nullptr) {
        log::warning("{}: {} has no option '{}'; it has no effect", to_string(key.pos()), app.get_name(), key);
      } else if (option->count() == 0 && option->get_expected_min() == 0) {
        if (value.truthy()) words.push_back(flag);
      } else if (option->count() == 0) {
        for (const std::string& item : to_strings(value)) words.insert(words.end(), {flag, item});
      }
    }
    std::reverse(words.begin(), words.end());
    if (!words.empty()) app.parse(words);
  }
};

CommandLine::CommandLine(const std::string& program, const std::string& usage, const std::string& about,
                         const std::string& examples)
    : parser_(std::make_unique<Parser>()) {
  CLI::App& app = parser_->app;
  app.name(program)->description(about)->allow_extras()->formatter(std::make_shared<UsageFormatter>(usage));
  if (!examples.empty()) app.footer(examples);
  const std::string salt_version = fmt::format("{}.{}", salt_major_version, salt_minor_version);
  // Scripts read the second word of `salt --version`.
  app.set_version_flag(
      "--version,--versions-report",
      program.starts_with("salt")
          ? fmt::format("{} {} (Brine {}, commit {})", program, salt_version, brine_version(), brine_commit())
          : fmt::format("brine {} (commit {}, follows Salt {})", brine_version(), brine_commit(), salt_version),
      "Print the version and exit");
  if (program.starts_with("salt"))
    option("--saltfile", "FILE", parser_->saltfile.emplace(), "Take options from this file instead of ./Saltfile");
}

CommandLine::~CommandLine() = default;

void CommandLine::section(const std::string& heading) { parser_->section = heading; }

void CommandLine::flag(const std::string& names, bool& given, const std::string& help) {
  flag(
      names, [&given] { given = true; }, help);
}

void CommandLine::flag(const std::string& names, const std::function<void()>& given, const std::string& help) {
  parser_->app.add_flag_callback(names, given, help)->group(parser_->section);
}

void CommandLine::option(const std::string& names, const std::string& placeholder, std::string& value,
                         const std::string& help) {
  parser_->add_option(names, placeholder, help, [&value](const std::string& text) { value = text; });
}

void CommandLine::option(const std::string& names, const std::string& placeholder, std::optional<double>& value,
                         const std::string& help) {
  parser_->add_option(names, placeholder, help, [this, names, &value](const std::string& text) {
    value = parse_float(text);
    if (!value) fail(fmt::format("{} takes a number, not '{}'", split(names, ",").back(), text));
  });
}

void CommandLine::option(const std::string& names, const std::string& placeholder, Strings& values,
                         const std::string& help) {
  parser_->add_option(names, placeholder, help, [&values](const std::string& text) { values.push_back(text); });
}

Strings CommandLine::parse(const Strings& arguments) {
  const auto end_of_flags = std::find(arguments.begin(), arguments.end(), "--");
  Strings reversed(std::make_reverse_iterator(end_of_flags), arguments.rend());
  for (std::string& word : reversed) word = parser_->completed(word);
  Strings words;
  try {
    parser_->app.parse(reversed);
    words = parser_->app.remaining();
    if (parser_->saltfile) parser_->apply_saltfile();
  } catch (const CLI::CallForHelp&) {
    os::write_all(STDOUT_FILENO, parser_->app.help(), "standard output");
    throw Exit{};
  } catch (const CLI::CallForVersion& version) {
    os::write_all(STDOUT_FILENO, fmt::format("{}\n", version.what()), "standard output");
    throw Exit{};
  } catch (const CLI::ParseError& error) {
    fail(error.what());
  }
  if (const auto unknown = std::find_if(words.begin(), words.end(), looks_like_flag); unknown != words.end()) {
    const std::string name = split(*unknown, "=").front();
    fail(Error("no such option: {}", name).suggest(name, parser_->long_flags()).message());
  }
  if (end_of_flags != arguments.end()) words.insert(words.end(), end_of_flags + 1, arguments.end());
  return words;
}

void CommandLine::fail(const std::string& problem) const {
  throw Exit{usage_status, fmt::format("{0}: error: {1}\nTry '{0} --help'.", parser_->app.get_name(), problem)};
}

int run_command(int argc, char** argv, int (*command)(const Strings& arguments)) {
  Exit exit;
  try {
    return command(Strings(argv + 1, argv + argc));
  } catch (const Exit& wanted) {
    exit = wanted;
  } catch (const std::exception& error) {
    exit = {1, describe(error)};
  }
  if (!exit.message.empty()) std::fprintf(stderr, "%s\n", exit.message.c_str());
  return exit.status;
}

}  // namespace brine::cli
