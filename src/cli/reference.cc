#include "cli/reference.h"

#include <unistd.h>

#include <algorithm>
#include <map>

#include "base/text.h"
#include "cli/command_line.h"
#include "config/settings.h"
#include "function/documentation.h"
#include "function/salt_names.h"
#include "modules/catalog.h"
#include "os/path.h"
#include "os/write.h"
#include "runners/runners.h"

namespace brine::cli {
namespace {

constexpr std::string_view generated_note =
    "<!-- Made by `./dev docs` from the declarations in src/. Do not edit. -->\n\n";

/// An index by module, then a section for each signature. They come sorted by name.
std::string signatures_page(std::string_view heading, const std::vector<const Signature*>& signatures) {
  std::string index;
  std::string sections;
  std::string module;
  for (const Signature* signature : signatures) {
    const Strings parts = split(signature->name, ".", 1);
    index += parts[0] == module ? ", " : fmt::format("{}| `{}` | ", module.empty() ? "" : " |\n", parts[0]);
    index += fmt::format("[{}](#{}{})", parts[1], parts[0], to_lower(parts[1]));
    module = parts[0];
    sections += "\n" + markdown_documentation(*signature);
  }
  return fmt::format("{}{}\n\n| Module | Functions |\n|---|---|\n{} |\n{}", generated_note, heading, index, sections);
}

std::vector<const Signature*> functions_of(const Registry& registry) {
  std::vector<const Signature*> signatures;
  for (const std::string& name : registry.function_names())
    signatures.push_back(&registry.find_function(name)->signature);
  return signatures;
}

std::vector<const Signature*> states_of(const Registry& registry) {
  std::vector<const Signature*> signatures;
  for (const std::string& name : registry.state_names()) signatures.push_back(&registry.find_state(name)->signature);
  return signatures;
}

std::string settings_section(std::string_view heading, std::span<const config::Setting> settings) {
  std::string text = fmt::format("\n## {}\n\n| Setting | Default | Meaning |\n|---|---|---|\n", heading);
  for (const config::Setting& setting : settings) {
    const std::string fallback =
        setting.fallback == "null" ? "" : fmt::format("`{}`", replace_all(setting.fallback, "|", "\\|"));
    text += fmt::format("| `{}` | {} | {} |\n", setting.name, fallback, replace_all(setting.doc, "|", "\\|"));
  }
  return text;
}

std::string settings_page() {
  return fmt::format(
      "{}# Settings\n\nThe master reads `/etc/salt/master` and `master.d/*.conf`, and the minion `/etc/salt/minion` "
      "and "
      "`minion.d/*.conf`.\nA Salt setting that is not listed here gets a warning; if it restricts access, Brine "
      "refuses "
      "to start.\n{}{}{}",
      generated_note, settings_section("Master", config::master_settings()),
      settings_section("Minion", config::minion_settings()), settings_section("Both", config::tree_settings()));
}

/// A row for each module that Brine has in part, and then the names of those that it lacks whole.
std::string missing_section(std::string_view heading, NameKind kind, const Strings& known) {
  struct Gap {
    Strings missing;
    bool has_some = false;
    bool is_in_3008 = false;
  };
  std::map<std::string, Gap> gaps;
  for (const SaltName& salts : salt_names(kind)) {
    const Strings parts = split(salts.name, ".", 1);
    Gap& gap = gaps[parts[0]];
    gap.is_in_3008 = gap.is_in_3008 || !salts.only_in_3006;
    if (std::ranges::binary_search(known, salts.name)) {
      gap.has_some = true;
    } else {
      gap.missing.push_back(parts[1] + (salts.only_in_3006 ? "†" : ""));
    }
  }
  std::string rows;
  Strings whole;
  Strings complete;
  for (const auto& [module, gap] : gaps) {
    if (gap.missing.empty()) {
      complete.push_back(module);
    } else if (gap.has_some) {
      rows += fmt::format("| `{}` | {} |\n", module, join(gap.missing, ", "));
    } else {
      whole.push_back(module + (gap.is_in_3008 ? "" : "†"));
    }
  }
  return fmt::format("\n## {}\n\nComplete: {}.\n\n| Module | Brine lacks |\n|---|---|\n{}\nMissing whole: {}.\n",
                     heading, join(complete, ", "), rows, join(whole, ", "));
}

std::string missing_page() {
  return fmt::format(
      "{}# What Salt has and Brine lacks\n\nCompared with Salt 3008.2 on Linux. † marks what only 3006.0 has; most of "
      "that "
      "moved to extensions.\nTo find which of these a tree uses, run `brine check`.\n{}{}{}",
      generated_note, missing_section("States", NameKind::state, modules::catalog().state_names()),
      missing_section("Execution functions", NameKind::function, modules::catalog().function_names()),
      missing_section("Runners and wheel functions", NameKind::runner, runners::runner_catalog().function_names()));
}

}  // namespace

int write_reference(const Strings& arguments) {
  CommandLine line("brine reference", "<folder>", "Write the reference pages, as Markdown.", "");
  const Strings words = line.parse(arguments);
  if (words.size() != 1) line.fail("name the folder to write them in");
  const std::pair<std::string_view, std::string> pages[] = {
      {"functions.md",
       signatures_page("# Execution functions\n\nRun them with `salt` or `salt-call`, or call them from a template.",
                       functions_of(modules::catalog()))},
      {"states.md",
       signatures_page("# States\n\nEach also takes the [requisites and options of every state](../states.md).",
                       states_of(modules::catalog()))},
      {"runners.md", signatures_page("# Runners\n\nRun them on the master with `salt-run`.",
                                     functions_of(runners::runner_catalog()))},
      {"settings.md", settings_page()},
      {"missing.md", missing_page()}};
  os::make_directories(words[0]);
  for (const auto& [name, text] : pages) os::write_file(os::join_path(words[0], name), text);
  return 0;
}

int list_functions(const Strings& arguments) {
  CommandLine line("brine functions", "[options]", "List the execution functions, one on a line.", "");
  bool runners = false;
  line.flag("--runners", runners, "List the functions of salt-run instead");
  if (!line.parse(arguments).empty()) line.fail("it takes no arguments");
  const Registry& registry = runners ? runners::runner_catalog() : modules::catalog();
  os::write_all(STDOUT_FILENO, join(registry.function_names(), "\n") + "\n", "standard output");
  return 0;
}

int print_defaults(const Strings& arguments) {
  CommandLine line("brine defaults", "master|minion", "Print a configuration file with every setting commented out.",
                   "");
  const Strings words = line.parse(arguments);
  if (words != Strings{"master"} && words != Strings{"minion"}) line.fail("name master or minion");
  std::string text = fmt::format(
      "# The settings of Brine's {0}, each at its default. Files in {0}.d that end in .conf are read after this one.\n",
      words[0]);
  for (const auto table :
       {words[0] == "master" ? config::master_settings() : config::minion_settings(), config::tree_settings()}) {
    for (const config::Setting& setting : table) {
      text += fmt::format("\n# {}\n#{}: {}\n", setting.doc, setting.name, setting.fallback);
    }
  }
  os::write_all(STDOUT_FILENO, text, "standard output");
  return 0;
}

}  // namespace brine::cli
