#include "modules/file/content.h"

#include <sys/stat.h>

#include <utility>

#include "base/error.h"
#include "base/text.h"
#include "modules/cmd/command.h"
#include "modules/shared/diff.h"
#include "modules/shared/links.h"
#include "modules/shared/source.h"
#include "modules/shared/text_encoding.h"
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

/// No link that was put on the way since the plan was made is followed.
os::Place place_of(const WantedFile& wanted) { return os::Place::without_links(wanted.path); }

void write_content(const os::Place& place, const Content& content, const os::Attributes& attributes) {
  if (content.text) return os::write_file(place, *content.text, attributes);
  os::copy_file(content.locate(), place, attributes);
}

void check_content(Context& context, const FileArgs& args, const Content& content, os::Attributes attributes) {
  if (!is_set(args.check_cmd)) return;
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

Plan plan_creation(Context& context, const FileArgs& args, WantedFile wanted, const std::string& shown_path,
                   std::string would) {
  Step step{.forecast = Dict{{"newfile", shown_path}}};
  if (!wanted.content) {
    step.changes.set("new", fmt::format("file {} created", shown_path));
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
    if (const std::string parent = os::dir_name(wanted.path); !os::is_directory(parent)) {
      if (!args.makedirs) throw Error("Parent directory not present");
      Ownership folders = wanted.ownership;
      folders.mode = args.dir_mode.is_none() ? searchable(folders.mode) : parse_mode(args.dir_mode);
      os::make_directories_without_links(parent, folders.resolve(context));
    }
    write_content(place_of(wanted), content, attributes);
    report_new_permissions(context, wanted, outcome);
  };
  return Plan::of(std::move(would), std::move(did), std::move(step));
}

void replace_content(Context& context, const FileArgs& args, const WantedFile& wanted) {
  const os::Attributes attributes = wanted.ownership.resolve(context);
  check_content(context, args, *wanted.content, attributes);
  const os::Place place = place_of(wanted);
  if (keeps_backups(context, args)) back_up_on_minion(context, place);
  write_content(place, *wanted.content, attributes);
}

bool is_equivalent(const WantedFile& wanted) {
  if (!wanted.equivalent) return false;
  const Content& content = *wanted.content;
  return wanted.equivalent(os::read_file(wanted.path), content.text ? *content.text : os::read_file(content.locate()));
}

/// The path to write to: real, but for a link that is not to be followed.
std::string destination_of(const FileArgs& args, const std::string& path) {
  if (!args.real_name.empty()) return args.real_name;
  return args.follow_symlinks ? follow_link(path) : with_real_folder(path);
}

std::string would_change(const FileArgs& args) {
  return fmt::format("The file {} is set to be changed{}", args.name, dry_run_note);
}

}  // namespace

Plan plan_file(Context& context, const FileArgs& args, WantedFile wanted) {
  const std::string named = std::exchange(wanted.path, destination_of(args, wanted.path));
  const auto own = os::link_status(wanted.path);
  const bool is_link = own && own->is_symlink();
  const auto status = is_link ? os::status(wanted.path) : own;
  if (status && status->is_directory()) throw Error("Specified target {} is a directory", args.name);
  if (named.ends_with('/')) throw Error("Specified target {} ends with a slash, and so names a directory", args.name);
  if (!status) return plan_creation(context, args, std::move(wanted), named, would_change(args));
  if (wanted.content && !status->is_file() && !is_link)
    throw Error("Specified target {} is not a regular file", args.name);

  Dict changes = wanted.ownership.differences(context, is_link && !wanted.content ? *own : *status);
  const bool differs = wanted.content && status->is_file() && !holds(wanted.path, *wanted.content);
  const bool is_quiet = differs && changes.empty() && is_equivalent(wanted);
  if (differs) {
    changes.set("diff", diff_of(context, args, start_of(wanted.path), *wanted.content));
  } else if (is_link && wanted.content) {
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
  Plan plan = Plan::of(
      std::move(would), std::move(did),
      {.changes = std::move(changes), .apply = [&context, &args, wanted = std::move(wanted), rewrite](Outcome&) {
         if (rewrite) return replace_content(context, args, wanted);
         wanted.ownership.apply(context, place_of(wanted));
       }});
  plan.skips_requisites = is_quiet;
  return plan;
}

bool provide_parent(Context& context, const std::string& path, bool makedirs, const Ownership& ownership) {
  const std::string parent = os::dir_name(path);
  if (makedirs) os::make_directories(parent, ownership.resolve(context));
  return os::is_directory(parent);
}

std::string encoded(std::string_view text, const FileArgs& args) {
  return TextEncoding("", is_set(args.encoding) ? args.encoding : "").encode(text, args.encoding_errors);
}

bool keeps_backups(const Context& context, const FileArgs& args) {
  return contains(Strings{"minion", "both"}, args.backup.empty() ? context.config().text("backup_mode") : args.backup);
}

std::string backup_folder_of(const Context& context, const std::string& path) {
  return context.config().text("cachedir") + "/file_backup" + os::dir_name(os::normalize_path(path));
}

void back_up_on_minion(const Context& context, const os::Place& place) {
  const std::string& path = place.path();
  const auto status = place.status();
  if (!status || !status->is_file()) return;
  const std::string folder = backup_folder_of(context, path);
  os::make_directories(folder, {.mode = 0700});
  const std::string stamp = os::format_time(os::unix_time(), "%a_%b_%d_%H:%M:%S_%f_%Y");
  os::duplicate_file(place, fmt::format("{}/{}_{}", folder, os::base_name(path), stamp),
                     {status->mode, status->uid, status->gid});
}

}  // namespace brine::modules
