#include "modules/file/content.h"

#include <sys/stat.h>

#include "base/error.h"
#include "base/text.h"
#include "modules/cmd/command.h"
#include "modules/shared/diff.h"
#include "os/accounts.h"
#include "os/clock.h"
#include "os/path.h"

namespace brine::modules {
namespace {

constexpr std::string_view dry_run_note =
    "\nNote: No changes made, actual changes may\nbe different due to other states.";
constexpr unsigned private_mode = 0600;

bool holds(const std::string& path, const Content& content) {
  if (!content.text) return os::same_content(path, content.locate());
  return os::read_range(path, 0, content.text->size() + 1) == *content.text;
}

/// Enough of a file to describe a change to it.
std::string start_of(const std::string& path) { return os::read_range(path, 0, max_diff_bytes + 1); }
std::string start_of(const Content& content) { return content.text ? *content.text : start_of(content.locate()); }

std::string diff_of(const Context& context, const FileArgs& args, const std::string& before, const Content& content) {
  if (context.config().flag("obfuscate_templates")) return "<Obfuscated Template>";
  return args.show_changes ? describe_change(before, start_of(content)) : "<show_changes=False>";
}

void write_content(const std::string& path, const Content& content, const os::Attributes& attributes) {
  if (content.text) return os::write_file(path, *content.text, attributes);
  os::copy_file(content.locate(), path, attributes);
}

void check_content(Context& context, const FileArgs& args, const Content& content, os::Attributes attributes) {
  if (args.check_cmd.empty()) return;
  // With `tmp_dir` the file lies in that very folder, since a checker may look for what the file includes beside it.
  const os::TemporaryDirectory scratch(args.tmp_dir);
  const bool beside = !args.tmp_dir.empty();
  const std::string path = scratch.path() + (beside ? "." : "/") + "new" + args.tmp_ext;
  attributes.mode = attributes.mode.value_or(private_mode);
  write_content(path, content, attributes);
  os::set_attributes(scratch.path(), {.mode = 0711});
  CommandOptions options;
  options.python_shell = true;
  options.ignore_retcode = true;
  const CommandReport report = run_command(context, args.check_cmd + " " + shell_quote(path), options);
  os::remove_file(path);
  if (report.retcode == 0) return;
  Strings lines{"check_cmd execution failed", report.out, report.err};
  std::erase(lines, "");
  throw Error("{}", join(lines, "\n"));
}

/// A folder's mode that lets in whoever may use a file of this mode.
std::optional<unsigned> searchable(std::optional<unsigned> file_mode) {
  if (!file_mode) return std::nullopt;
  unsigned mode = *file_mode & ACCESSPERMS;
  for (const unsigned shift : {0U, 3U, 6U}) {
    if ((mode >> shift & S_IRWXO) != 0) mode |= S_IXOTH << shift;
  }
  return mode;
}

/// Salt makes a new file private and its own, and reports whatever it then has to change.
void report_new_permissions(Context& context, const WantedFile& wanted, Outcome& outcome) {
  Ownership reported = wanted.ownership;
  if (wanted.content && wanted.content->locate) reported.mode = os::status(wanted.path)->mode;
  const os::FileStatus start{.mode = private_mode, .uid = os::current_uid(), .gid = os::current_gid()};
  outcome.changes.update(reported.differences(context, start));
}

Plan plan_creation(Context& context, const FileArgs& args, WantedFile wanted, std::string would) {
  Step step{.forecast = Dict{{"newfile", wanted.path}}};
  if (!wanted.content) {
    step.changes.set("new", fmt::format("file {} created", wanted.path));
  } else if (args.new_file_diff) {
    step.changes.set("diff", diff_of(context, args, "", *wanted.content));
    step.forecast = step.changes;
  } else {
    step.changes.set("diff", "New file");
  }
  std::string did = wanted.content ? fmt::format("File {} updated", args.name) : "Empty file";
  step.apply = [&context, &args, wanted = std::move(wanted)](Outcome& outcome) {
    const os::Attributes attributes = wanted.ownership.resolve(context);
    const Content content = wanted.content.value_or(Content{.text = ""});
    if (!content.text) content.locate();  // before any folder is made for a download that fails
    check_content(context, args, content, attributes);
    Ownership folders = wanted.ownership;
    folders.mode = args.dir_mode.is_none() ? searchable(folders.mode) : parse_mode(args.dir_mode);
    if (!provide_parent(context, wanted.path, args.makedirs, folders)) throw Error("Parent directory not present");
    write_content(wanted.path, content, attributes);
    report_new_permissions(context, wanted, outcome);
  };
  return Plan::of(std::move(would), std::move(did), std::move(step));
}

std::string backup_mode_of(const Context& context, const FileArgs& args) {
  return args.backup.empty() ? context.config().text("backup_mode") : args.backup;
}

void replace_content(Context& context, const FileArgs& args, const WantedFile& wanted) {
  const os::Attributes attributes = wanted.ownership.resolve(context);
  check_content(context, args, *wanted.content, attributes);
  if (contains(Strings{"minion", "both"}, backup_mode_of(context, args))) back_up_on_minion(context, wanted.path);
  write_content(wanted.path, *wanted.content, attributes);
}

bool needs_content(const WantedFile& wanted) {
  if (!wanted.content || holds(wanted.path, *wanted.content)) return false;
  if (!wanted.equivalent) return true;
  const Content& content = *wanted.content;
  return !wanted.equivalent(os::read_file(wanted.path), content.text ? *content.text : os::read_file(content.locate()));
}

std::string would_change(const FileArgs& args) {
  return fmt::format("The file {} is set to be changed{}", args.name, dry_run_note);
}

}  // namespace

Plan plan_file(Context& context, const FileArgs& args, WantedFile wanted) {
  auto status = os::link_status(wanted.path);
  const bool is_link = status && status->is_symlink();
  if (is_link) {
    if (args.follow_symlinks) wanted.path = os::real_path(wanted.path);
    status = os::status(wanted.path);
  }
  if (!status) return plan_creation(context, args, std::move(wanted), would_change(args));
  if (status->is_directory()) throw Error("Specified target {} is a directory", args.name);
  if (wanted.content && !status->is_file()) throw Error("Specified target {} is not a regular file", args.name);

  const bool keeps_link = is_link && !args.follow_symlinks && !wanted.content;
  Dict changes = wanted.ownership.differences(context, keeps_link ? *os::link_status(wanted.path) : *status);
  if (needs_content(wanted)) {
    changes.set("diff", diff_of(context, args, start_of(wanted.path), *wanted.content));
  } else if (is_link && !args.follow_symlinks && wanted.content) {
    changes.set("diff", "Replace symbolic link with regular file");
  }
  if (changes.empty()) {
    if (!wanted.content) {
      return {fmt::format("File {} not updated", args.name),
              fmt::format("File {} exists with proper permissions. No changes made.", args.name)};
    }
    return {fmt::format("The file {} is in the correct state", args.name),
            fmt::format("File {} is in the correct state", args.name)};
  }
  const bool rewrite = changes.contains("diff");
  std::string did = wanted.content ? fmt::format("File {} updated", args.name) : "";
  std::string would = would_change(args);
  if (!wanted.content && changes.contains("mode")) {
    would = fmt::format("File {} will be updated with permissions {} from its current state of {}", args.name,
                        changes.get("mode"), mode_text(status->mode));
  }
  return Plan::of(
      std::move(would), std::move(did),
      {.changes = std::move(changes), .apply = [&context, &args, wanted = std::move(wanted), rewrite](Outcome&) {
         if (rewrite) return replace_content(context, args, wanted);
         wanted.ownership.apply(context, wanted.path);
       }});
}

bool provide_parent(Context& context, const std::string& path, bool makedirs, const Ownership& ownership) {
  const std::string parent = os::dir_name(path);
  if (makedirs) os::make_directories(parent, ownership.resolve(context));
  return os::is_directory(parent);
}

std::string backup_folder_of(const Context& context, const std::string& path) {
  return context.config().text("cachedir") + "/file_backup" + os::dir_name(os::normalize_path(path));
}

void back_up_on_minion(const Context& context, const std::string& path) {
  const auto status = os::status(path);
  if (!status) return;
  const std::string folder = backup_folder_of(context, path);
  os::make_directories(folder, {.mode = 0700});
  const std::string stamp = os::format_time(os::unix_time(), "%a_%b_%d_%H:%M:%S_%f_%Y");
  os::copy_file(path, fmt::format("{}/{}_{}", folder, os::base_name(path), stamp),
                {status->mode, status->uid, status->gid});
}

}  // namespace brine::modules
