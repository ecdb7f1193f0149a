// Brine's own commands, which Salt does not have.

#include "base/error.h"
#include "base/text.h"
#include "cli/changes_commands.h"
#include "cli/command_line.h"
#include "cli/demo.h"
#include "cli/inspect_commands.h"
#include "cli/reference.h"
#include "cli/store_command.h"

namespace brine::cli {
namespace {

struct Subcommand {
  std::string_view name;
  int (*run)(const Strings& arguments);
  std::string_view summary;
};

constexpr Subcommand subcommands[] = {
    {"explain", &run_explain, "Say where a pillar value or a state comes from, or why a target matches"},
    {"check", &run_check, "Compile the trees for every minion, and report what would break"},
    {"diff", &run_diff, "Show what a change to the trees changes on which minions"},
    {"fleet", &run_fleet, "Export the minions' grains, for those three commands to use anywhere"},
    {"drift", &run_drift, "Say which minions differ from their highstate, and how"},
    {"history", &run_history, "List what state runs changed, and who started them"},
    {"demo", &run_demo, "Show a master and three minions at work, in a scratch folder"},
    {"store", &run_store, "Carry a master's data and keys into PostgreSQL"},
    {"defaults", &print_defaults, "Print a configuration file with every setting at its default"},
    {"functions", &list_functions, "List the execution functions"},
    {"reference", &write_reference, "Write the reference pages of functions, states and settings"},
};

int brine_command(const Strings& arguments) {
  std::string listing = "Commands:\n";
  Strings names;
  for (const Subcommand& subcommand : subcommands) {
    if (!arguments.empty() && arguments.front() == subcommand.name)
      return subcommand.run({arguments.begin() + 1, arguments.end()});
    listing += fmt::format("  {:12}{}\n", subcommand.name, subcommand.summary);
    names.emplace_back(subcommand.name);
  }
  CommandLine line("brine", "<command> [arguments]", "Brine is SaltStack in C++. These are its commands beyond Salt's.",
                   listing + "\nEach has its own --help.");
  // What follows an unknown command is that command's, so only the first word is read.
  const Strings words = line.parse(arguments.empty() ? Strings{"--help"} : Strings{arguments.front()});
  const std::string written = join(words, " ");
  line.fail(Error("'{}' is not a command", written).suggest(written, names).message());
}

}  // namespace
}  // namespace brine::cli

int main(int argc, char** argv) { return brine::cli::run_command(argc, argv, &brine::cli::brine_command); }
