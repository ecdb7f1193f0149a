#include "cli/inspect_commands.h"

#include <unistd.h>

#include "base/text.h"
#include "cli/inspect_flags.h"
#include "formats/json.h"
#include "formats/yaml.h"
#include "inspect/check.h"
#include "inspect/diff.h"
#include "inspect/explain.h"
#include "inspect/text_report.h"
#include "os/files.h"
#include "os/path.h"
#include "os/process.h"
#include "os/write.h"
#include "runners/runners.h"

namespace brine::cli {
namespace {

constexpr int diff_trouble_status = 2;
constexpr int diff_undecided_status = 3;

constexpr const char* revision_help = "With --remote: read that remote at this branch, tag or commit";

constexpr const char* explain_examples = R"(Examples:
  brine explain pillar web1 nginx:port
  brine explain state web1 nginx --graph requisites.svg
  brine explain state web1
  brine explain target 'web* and G@os:Debian' web1

Exit status: 0, or 1 when there is no such key, state or match.)";

constexpr const char* check_examples = R"(Examples:
  brine check
  brine check --settings
  brine check --fleet fleet.yaml --file-root salt --pillar-root pillar --out=sarif
  brine check --remote states --revision HEAD --checkout .

Exit status: 0, or 1 when there are errors.)";

constexpr const char* diff_examples =
    R"(OLD and NEW are folders that hold salt/ and pillar/, or git revisions of the current folder.
With --remote, they are revisions of that git remote of the master's.

Examples:
  brine diff /srv ~/work
  brine diff main HEAD --fleet fleet.yaml --html review.html
  brine diff --remote states main topic/new-ports

Exit status: 0 when nothing changes, 1 when something does, 2 for trouble, 3 when the trees differ and
a change may hide in what could not be compared.)";

config::Config settings_here(InspectFlags& flags) {
  const config::Config settings = flags.load_settings();
  for (const Strings* roots : {&flags.file_roots, &flags.pillar_roots}) {
    for (const std::string& root : *roots) {
      if (!os::is_directory(root)) throw Error("The folder {} does not exist", root);
    }
  }
  return flags.with_roots(settings, os::current_directory());
}

/// The git remotes; with --remote, that one at `revision`.
std::shared_ptr<const git::View> remotes_at(InspectFlags& flags, const config::Config& settings,
                                            const std::string& revision) {
  if (flags.remote.empty() != revision.empty()) throw Exit{usage_status, "--remote and --revision go together"};
  const auto view = flags.load_remotes(settings);
  return revision.empty() ? view : view->with(flags.proposal(*view, revision));
}

void draw_graph(const std::string& dot, const std::string& path) {
  if (path.ends_with(".dot")) return os::write_file(path, dot);
  if (!os::which("dot"))
    throw Error("--graph needs Graphviz's `dot`. Install graphviz, or name a .dot file to get the source");
  const os::CommandResult drawn = os::run({.argv = {"dot", "-Tsvg"}, .input = dot});
  if (drawn.status != 0) throw Error("dot could not draw the graph: {}", strip(drawn.err));
  os::write_file(path, drawn.out);
}

void run_or_throw(const Strings& argv, const std::string& failure) {
  const os::CommandResult result = os::run({.argv = argv});
  if (result.status != 0) throw Error("{}: {}", failure, strip(result.err));
}

/// One side of a diff: a folder as it is, a git revision unpacked into a folder of its own, or a revision of a remote.
class Version {
 public:
  Version(const std::string& name, const git::Proposal& proposal, const config::Config& settings,
          const git::View& remotes)
      : name_(name), git_tree_(proposal.commit.tree), trees_(settings, remotes.with(proposal)) {}

  Version(const std::string& name, const InspectFlags& flags, const config::Config& settings,
          std::shared_ptr<const git::View> remotes)
      : name_(name),
        folder_(os::is_directory(name) ? os::real_path(name) : unpack(name)),
        trees_(flags.with_roots(settings, folder_), std::move(remotes)) {
    for (const Strings* roots : {&flags.file_roots, &flags.pillar_roots}) {
      for (const std::string& root : *roots) {
        if (os::is_absolute(root))
          throw Error("{} would be the same on both sides: name a folder inside OLD and NEW", root);
        has_trees_ |= os::is_directory(os::join_path(folder_, root));
      }
    }
    if (!has_trees_) throw Error("{} has neither {}/ nor {}/", name, flags.file_roots[0], flags.pillar_roots[0]);
  }

  inspect::DiffSide side() { return {name_, folder_, trees_, git_tree_}; }

 private:
  std::string unpack(const std::string& revision) {
    const std::string scratch = scratch_.emplace().path();
    const std::string archive = os::join_path(scratch, "tree.tar");
    const std::string folder = os::join_path(scratch, "tree");
    run_or_throw({"git", "archive", "--output", archive, "--end-of-options", revision},
                 fmt::format("'{}' is neither a folder nor a git revision", revision));
    os::make_directories(folder);
    run_or_throw({"tar", "--extract", "--file", archive, "--directory", folder}, "Could not unpack " + revision);
    return folder;
  }

  std::optional<os::TemporaryDirectory> scratch_;
  std::string name_;
  std::string folder_;
  std::string git_tree_;
  inspect::Trees trees_;
  bool has_trees_ = false;
};

int compare_versions(const Strings& arguments) {
  CommandLine line("brine diff", "[options] OLD NEW", "Show what a change to the trees changes on which minions.",
                   diff_examples);
  bool unmask = false;
  std::string mask = "all";
  inspect::Masking masking;
  std::string page;
  line.option("--mask", "WHICH", mask, "The pillar strings to hide: all, secrets or none");
  line.option("--secret", "KEY", masking.secret_keys, "A pillar key, or a glob, that is secret too; may be repeated");
  line.flag("--unmask", unmask, "The same as --mask=none");
  line.option("--html", "FILE", page, "Also write a self-contained page for a reviewer");
  InspectFlags flags(line, {"json"});
  const Strings words = line.parse(arguments);
  if (words.size() != 2) line.fail("name two folders or two git revisions");
  if (!contains({"all", "secrets", "none"}, mask))
    line.fail(fmt::format("--mask takes all, secrets or none, not '{}'", mask));
  using Level = inspect::Masking::Level;
  masking.level = unmask || mask == "none" ? Level::none : mask == "secrets" ? Level::secrets : Level::all;
  if (flags.remote.empty() && flags.file_roots.empty()) flags.file_roots = {"salt"};
  if (flags.remote.empty() && flags.pillar_roots.empty()) flags.pillar_roots = {"pillar"};
  const config::Config settings = flags.remote.empty() ? flags.load_settings() : settings_here(flags);
  const auto remotes = flags.load_remotes(settings);
  const auto version = [&](const std::string& name) {
    return flags.remote.empty() ? Version(name, flags, settings, remotes)
                                : Version(name, flags.proposal(*remotes, name), settings, *remotes);
  };
  Version before = version(words[0]);
  Version after = version(words[1]);
  const Value report =
      inspect::diff(before.side(), after.side(), flags.load_fleet(settings), masking, flags.progress());
  flags.print(report, inspect::diff_text);
  if (!page.empty())
    os::write_file(page, inspect::diff_page(report),
                   {.mode = masking.level != Level::all ? std::optional(0600U) : std::nullopt});
  if (report["errors"].truthy()) return diff_trouble_status;
  return report["undecided"].truthy() ? diff_undecided_status : static_cast<int>(report["changed"].truthy());
}

Value check_trees(InspectFlags& flags, const std::string& revision) {
  const config::Config settings = settings_here(flags);
  if (settings.role() == config::Role::master) settings.warn_about_unsupported(false);
  inspect::Findings refused;
  for (const Error& error : flags.unenforced) refused.push_back({&inspect::rules::setting, error});
  inspect::Trees trees(settings, remotes_at(flags, settings, revision));
  return inspect::check(trees, flags.load_fleet(settings), runners::runner_catalog(), refused, flags.progress());
}

}  // namespace

int run_explain(const Strings& arguments) {
  CommandLine line("brine explain", "[options] pillar MINION [KEY] | state MINION [ID] | target EXPRESSION [MINION]",
                   "Say where a pillar value or a state comes from, or why a target matches.", explain_examples);
  std::string graph;
  std::string type = "compound";
  line.option("--graph", "FILE", graph, "With state: draw the requisites as SVG, or write a .dot file");
  line.option("--type", "TYPE", type, "With target: glob, grain, pillar, pcre, list... instead of compound");
  std::string revision;
  line.option("--revision", "REV", revision, revision_help);
  InspectFlags flags(line, {"json"});
  Strings words = line.parse(arguments);
  if (words.size() < 2 || words.size() > 3 || !contains(Strings{"pillar", "state", "target"}, words[0])) {
    line.fail("expected pillar MINION [KEY], state MINION [ID] or target EXPRESSION [MINION]");
  }
  if (!graph.empty() && words[0] != "state") line.fail("--graph goes with `explain state`");
  words.resize(3);
  const config::Config settings = settings_here(flags);
  inspect::Trees trees(settings, remotes_at(flags, settings, revision));
  const inspect::Fleet fleet = flags.load_fleet(settings);
  Value report;
  const auto name_commits = [&] {
    if (Dict commits = trees.reading->commits(); !commits.empty()) report.edit_dict().set("git_commits", commits);
  };
  if (words[0] == "pillar") {
    report = inspect::explain_pillar(trees, inspect::find_minion(fleet, words[1]), words[2]);
    name_commits();
    flags.print(report, inspect::pillar_text);
  } else if (words[0] == "state") {
    inspect::Compilation compilation(trees, inspect::find_minion(fleet, words[1]), inspect::Trace::Detail::reasons);
    compilation.compile_states();
    report = inspect::explain_state(compilation, words[2]);
    name_commits();
    flags.print(report, inspect::state_text);
    if (!graph.empty() && report["found"].truthy())
      draw_graph(inspect::requisite_graph(compilation.graph, words[2]), graph);
  } else {
    report = inspect::explain_target(trees, fleet, words[2].empty() ? nullptr : &inspect::find_minion(fleet, words[2]),
                                     words[1], type);
    flags.print(report, inspect::target_text);
  }
  return report["found"].truthy() ? 0 : 1;
}

int run_check(const Strings& arguments) {
  CommandLine line("brine check", "[options]", "Compile the trees for every minion, and report what would break.",
                   check_examples);
  bool strict = false;
  bool only_settings = false;
  line.flag("--settings", only_settings, "Check the daemons' configuration instead, without starting them");
  line.flag("--strict", strict, "Fail on warnings too");
  std::string revision;
  line.option("--revision", "REV", revision, revision_help);
  InspectFlags flags(line, {"json", "sarif"});
  if (const Strings words = line.parse(arguments); !words.empty())
    line.fail(fmt::format("unexpected argument '{}'", words[0]));
  flags.check_format();
  const Value report = only_settings ? inspect::check_settings(flags.config_folder(), runners::runner_catalog())
                                     : check_trees(flags, revision);
  flags.print(flags.format == "sarif" ? inspect::to_sarif(report) : report, inspect::check_text);
  return report["errors"].truthy() || (strict && report["warnings"].truthy()) ? 1 : 0;
}

int run_diff(const Strings& arguments) {
  try {
    return compare_versions(arguments);
  } catch (const Exit& exit) {
    throw Exit{exit.status == 0 ? 0 : diff_trouble_status, exit.message};
  } catch (const std::exception& error) {
    throw Exit{diff_trouble_status, describe(error)};
  }
}

int run_fleet(const Strings& arguments) {
  CommandLine line("brine fleet", "export [options] [FILE]", "Write the grains of this master's minions, for --fleet.",
                   "Example:\n  brine fleet export > fleet.yaml");
  std::string format;
  line.option("--out,--output", "FORM", format, "yaml or json");
  ConfigFlags config_flags(line);
  const Strings words = line.parse(arguments);
  if (words.empty() || words.size() > 2 || words[0] != "export") line.fail("expected export [FILE]");
  if (format.empty()) format = words.back().ends_with(".json") ? "json" : "yaml";
  if (format != "yaml" && format != "json") line.fail(fmt::format("--out takes yaml or json, not '{}'", format));
  Dict grains;
  std::vector<Error> unenforced;
  for (const inspect::Minion& minion :
       fleet_of_master(load_for_inspection(config_flags, config::Role::master, unenforced)))
    grains.set(minion.id, minion.grains);
  const std::string text = format == "json" ? formats::write_json(grains, {.indent = 2, .sort_keys = true}) + "\n"
                                            : formats::write_yaml(grains);
  if (words.size() == 2) {
    os::write_file(words[1], text);
  } else {
    os::write_all(STDOUT_FILENO, text, "standard output");
  }
  return 0;
}

}  // namespace brine::cli
