#include <algorithm>

#include "base/data.h"
#include "base/regex.h"
#include "function/registry.h"
#include "modules/file/managed.h"
#include "modules/shared/links.h"
#include "modules/shared/packaged_tool.h"
#include "modules/shared/plan_once.h"
#include "modules/undo/hooks.h"
#include "os/path.h"

namespace brine::modules {
namespace {

struct PatchArgs : SourceArgs, TemplateArgs {
  std::string name;
  Value options;
  std::string reject_file;
  std::optional<std::int64_t> strip;
  std::string saltenv;
  std::string patch_file;
  bool dry_run = false;
};

using A = PatchArgs;

Strings options_of(const A& args) {
  return args.options.is_string() ? shell_split(args.options.str()) : to_strings(args.options);
}

bool has_option(const Strings& options, std::string_view pattern) {
  return std::any_of(options.begin(), options.end(),
                     [form = Regex(pattern)](const std::string& option) { return form.match(option).has_value(); });
}

/// For a file, or for the files of a folder that the patch names.
os::Command patch_command(const std::string& target, const Strings& options) {
  Strings argv{"patch"};
  extend(argv, options);
  if (!has_option(options, "-r|--reject-file")) argv.emplace_back("--reject-file=-");
  if (os::is_directory(target) && !has_option(options, "-p|--strip")) argv.emplace_back("--strip=0");
  extend(argv, os::is_directory(target) ? Strings{"-d", target} : Strings{target});
  return tool_from("patch", argv);
}

/// One patch for one target. The text goes to the standard input, so a rendered one is in no file.
struct Patch {
  std::string target;
  std::string text;
  Strings options;

  os::Command command(const Strings& more) const {
    Strings all = options;
    extend(all, more);
    os::Command result = patch_command(target, all);
    result.input = text;
    return result;
  }

  bool is_applied() const {
    Patch undoing = *this;
    if (std::erase(undoing.options, "-R") + std::erase(undoing.options, "--reverse") == 0)
      undoing.options.emplace_back("-R");
    return os::run(undoing.command({"--force", "--dry-run"})).status == 0;
  }
};

Strings checked_options(const A& args) {
  Strings options = options_of(args);
  Strings refused = options;
  std::erase_if(refused, [](const std::string& option) {
    return !has_option({option}, "-[Nroid]|--(forward|reject-file|output|input|directory|dry-run)");
  });
  if (!refused.empty()) throw Error("The following CLI options are not allowed: {}", join(refused, ", "));
  if (args.strip && !has_option(options, "-p|--strip")) options.push_back(fmt::format("-p{}", *args.strip));
  return options;
}

std::string text_of_patch(Context& context, const A& args) {
  if (!args.source.truthy()) throw Error("A source is required");
  SourceFile source = choose_source(context, args);
  source.saltenv = args.saltenv;
  const std::string path = fetch_source(context, source);
  if (!is_set(args.template_name)) return os::read_file(path);
  return render_source(context, args.template_name, source, path, template_variables(args.defaults, args.variables));
}

/// Fails in both modes. Only a real run saves the rejects, for which the patched text goes to a scratch file.
Plan plan_failure(Context& context, const A& args, const Patch& patch, const os::CommandResult& trial) {
  const std::string reason = fmt::format(
      "Patch would not apply cleanly, no changes made. Results of dry-run are below.{}\n\n{}",
      args.reject_file.empty() ? " Run state again using the reject_file option to save rejects to a persistent file."
                               : "",
      to_valid_utf8(rstrip(trial.out + trial.err)));
  Plan plan = Plan::of(
      reason, reason, {.apply = [&context, &args, patch, reason](Outcome& outcome) {
        outcome.fail(reason);
        if (args.reject_file.empty()) return;
        const os::TemporaryDirectory scratch;
        const std::string rejects = scratch.path() + "/rejects";
        attempt_change(context, patch.command({"--forward", "-r", rejects, "-o", scratch.path() + "/patched"}));
        if (os::exists(rejects)) os::copy_file(rejects, followed_place(args.reject_file));
      }});
  plan.rehearse = [reason](Outcome& outcome) { outcome.fail(reason); };
  return plan;
}

/// Those that a dry run of `patch` has named, and their backups. None when it has a name in quotes.
Strings files_to_patch(const Patch& patch, const os::CommandResult& trial) {
  constexpr std::string_view mark = "checking file ";
  Strings paths;
  for (const std::string& line : split_lines(trial.out)) {
    if (!line.starts_with(mark)) continue;
    const std::string name = line.substr(mark.size());
    if (os::is_directory(patch.target) && name.find_first_of("'\" ") != std::string::npos) return {};
    const std::string path = os::is_directory(patch.target) ? os::join_path(patch.target, name) : patch.target;
    extend(paths, {path, path + ".orig"});
  }
  return paths;
}

Plan plan_patch(Context& context, const A& args, const Patch& patch) {
  const os::CommandResult trial = os::run(patch.command({"--forward", "--dry-run"}));
  if (trial.status > 1 && !strip(trial.err).empty()) throw Error("{}", complaint_of(trial));
  if (trial.status != 0)
    return patch.is_applied() ? Plan::nothing("Patch was already applied") : plan_failure(context, args, patch, trial);
  return Plan::of("The patch would be applied", "Patch successfully applied",
                  {.forecast = as_run_all(trial),
                   .apply = [&context, patch, files = files_to_patch(patch, trial)](Outcome& outcome) {
                     os::CommandResult result;
                     const auto run = [&] { result = attempt_change(context, patch.command({"--forward"})); };
                     files.empty() ? run() : undo::changing_files(os::Change::replace, files, run);
                     outcome.changes = as_run_all(result);
                     if (result.status != 0) outcome.fail("Failed to apply patch");
                   }});
}

Plan patch_state(Context& context, const A& args) {
  const std::string path = expand_home(args.name);
  if (!os::is_absolute(path)) throw Error("{} is not an absolute path", args.name);
  if (!args.reject_file.empty() &&
      !(os::is_absolute(args.reject_file) && os::is_directory(os::dir_name(args.reject_file))))
    throw Error("reject_file must be an absolute path in a directory that exists, which '{}' is not", args.reject_file);
  const Strings options = checked_options(args);
  // Some patches would fit a second time.
  return plan_once(context, {.would = "The patch would be applied"}, [&] {
    if (!os::exists(path)) throw Unavailable("{} does not exist", path);
    return plan_patch(context, args, {follow_link(path), text_of_patch(context, args), options});
  });
}

Value patch_function(Context& context, const A& args) {
  Strings options = options_of(args);
  extend(options, {"--forward", "-i", absolute_name(args.patch_file)});
  if (args.dry_run) options.emplace_back("--dry-run");
  const os::Command command = patch_command(follow_link(absolute_name(args.name)), options);
  const os::CommandResult result = args.dry_run ? os::run(command) : attempt_change(context, command);
  if (result.status != 0) report_failure(context);
  return as_run_all(result);
}

}  // namespace

void declare_file_patch(Module& module) {
  const std::string_view target_doc = "The file, or the folder of the files that the patch names.";
  const std::string_view options_doc = "More options of patch(1).";
  auto state = module.state("file.patch", &patch_state, "Apply a patch, unless it has been applied.");
  state.required("name", &A::name, target_doc)
      .optional("source", &A::source, "The patch: a salt://, http(s):// or local file.")
      .optional("source_hash", &A::source_hash, "Its digest, or the address of a checksum file.")
      .optional("source_hash_name", &A::source_hash_name, "The entry to use in that checksum file.")
      .optional("skip_verify", &A::skip_verify, "Accept a download without a digest.");
  declare_template_options(state)
      .optional("options", &A::options, options_doc)
      .optional("reject_file", &A::reject_file, "Where to save the hunks that do not fit.")
      .optional("strip", &A::strip, "How many leading folders to drop from the names in the patch.")
      .optional("saltenv", &A::saltenv, "The environment of a salt:// source.")
      .inert({"hash", "dry_run_first"}, "Salt no longer uses it either.")
      .warns_of_unknown()
      .example("/opt/app:\n  file.patch:\n    - source: salt://app/fix.diff\n    - strip: 1");
  module.function("file.patch", &patch_function, "Run patch(1).")
      .required("originalfile", &A::name, target_doc)
      .required("patchfile", &A::patch_file, "The path of the patch.")
      .optional("options", &A::options, options_doc)
      .optional("dry_run", &A::dry_run, "Change nothing.")
      .example("salt '*' file.patch /opt/app/run.py /tmp/fix.diff");
}

}  // namespace brine::modules
