#include <algorithm>
#include <ctime>
#include <set>
#include <utility>

#include "base/regex.h"
#include "base/text.h"
#include "function/plan.h"
#include "function/registry.h"
#include "modules/shared/links.h"
#include "modules/shared/ownership.h"
#include "os/clock.h"
#include "os/path.h"

/// States that remove what is old, large or empty. No link that is put on the way after the plan is followed.
namespace brine::modules {
namespace {

constexpr std::int64_t seconds_a_day = 86400;
constexpr std::int64_t nanoseconds = 1'000'000'000;

struct TidyArgs {
  std::string name;
  double age = 0;
  Strings matches{".*"};
  bool removes_folders = false;
  std::string size = "0";
  Strings exclude;
  bool full_path_match = false;
  bool follows_links = false;
  std::string time_comparison = "atime";
  std::string logical_operator = "OR";
  std::string only;
  bool removes_links = true;
  bool recurse = false;
  bool ignores_errors = false;
  std::optional<double> older_than;
  Dict retain;
  std::string name_format;
};

using A = TidyArgs;

/// K and KiB are 1024 bytes, and KB is 1000.
double bytes_of(const std::string& size) {
  static const Regex form(R"((\d+(?:\.\d+)?) *(?:([kmgtpe])(i?b)?|b)?)", {.ignore_case = true});
  const auto match = form.full_match(size);
  if (!match) throw Error("'{}' is not a size, such as 512, 10M or 1GB", size);
  double bytes = parse_float((*match)[1]).value_or(0);
  const std::size_t power = (*match)[2].empty() ? 0 : std::string_view("kmgtpe").find(to_lower((*match)[2])) + 1;
  for (std::size_t i = 0; i < power; ++i) bytes *= to_lower((*match)[3]) == "b" ? 1000 : 1024;
  return bytes;
}

std::int64_t local_day(std::time_t time) {
  std::tm parts{};
  localtime_r(&time, &parts);
  return (time + parts.tm_gmtoff) / seconds_a_day;
}

std::string one_of(const std::string& given, const Strings& choices, std::string_view argument) {
  std::string word = to_lower(given);
  if (!contains(choices, word)) throw Error("{} cannot be '{}'", argument, given);
  return word;
}

/// Something to remove, as it is shown and where it really lies.
struct Doomed {
  std::string shown;
  std::string real;
};

Strings shown_names(const std::vector<Doomed>& doomed) {
  Strings names;
  for (const Doomed& entry : doomed) names.push_back(entry.shown);
  return names;
}

class Tidier {
 public:
  explicit Tidier(const A& args)
      : args_(args),
        size_(bytes_of(args.size)),
        time_(one_of(args.time_comparison, {"atime", "mtime", "ctime"}, "time_comparison")),
        only_(one_of(args.only, {"", "age", "size"}, "age_size_only")),
        needs_both_(one_of(args.logical_operator, {"and", "or"}, "age_size_logical_operator") == "and"),
        matches_(args.matches.begin(), args.matches.end()),
        exclude_(args.exclude.begin(), args.exclude.end()) {
    // Everything has at least no age and no size, so the one that is not given must not decide.
    if (only_.empty() && (args.age > 0) != (size_ > 0)) only_ = args.age > 0 ? "age" : "size";
  }

  /// Children come before their folders. Returns whether something in the folder is excluded, which spares the folder.
  bool visit(const std::string& shown, const std::string& real) {
    if (!visited_.insert(real).second) return false;
    bool holds_excluded = false;
    std::vector<Doomed> files;
    std::vector<Doomed> folders;
    os::Place::without_links(real).for_each_child([&](const os::Place& child) {
      const std::string name = os::base_name(child.path());
      const Doomed entry{os::join_path(shown, name), os::join_path(real, name)};
      const os::FileStatus own = child.status().value_or(os::FileStatus{});
      const bool is_entered =
          own.is_directory() || (own.is_symlink() && args_.follows_links && os::is_directory(entry.real));
      const bool is_spared = is_entered && visit(entry.shown, own.is_symlink() ? follow_link(entry.real) : entry.real);
      const std::string& subject = args_.full_path_match ? entry.shown : name;
      if (is_spared || matches(exclude_, subject)) {
        holds_excluded = true;
      } else if (const auto status = child.status(); status && matches(matches_, subject) && is_due(*status)) {
        (status->is_directory() ? folders : files).push_back(entry);
      }
    });
    doomed.insert(doomed.end(), files.begin(), files.end());
    doomed.insert(doomed.end(), folders.begin(), folders.end());
    return holds_excluded;
  }

  std::vector<Doomed> doomed;

 private:
  static bool matches(const std::vector<Regex>& patterns, const std::string& name) {
    const std::string text = to_valid_utf8(name);
    return std::any_of(patterns.begin(), patterns.end(),
                       [&](const Regex& pattern) { return pattern.match(text).has_value(); });
  }

  bool is_due(const os::FileStatus& status) const {
    if ((status.is_directory() && !args_.removes_folders) || (status.is_symlink() && !args_.removes_links))
      return false;
    const std::int64_t stamp = time_ == "atime"   ? status.accessed_ns
                               : time_ == "mtime" ? status.modified_ns
                                                  : status.changed_ns;
    const bool is_old = args_.age <= 0 || static_cast<double>(today_ - local_day(stamp / nanoseconds)) >= args_.age;
    const bool is_large = static_cast<double>(status.is_file() ? status.size : 0) >= size_;
    if (!only_.empty()) return only_ == "age" ? is_old : is_large;
    return needs_both_ ? is_old && is_large : is_old || is_large;
  }

  const A& args_;
  double size_;
  std::string time_;
  std::string only_;
  bool needs_both_;
  std::vector<Regex> matches_;
  std::vector<Regex> exclude_;
  std::int64_t today_ = local_day(static_cast<std::time_t>(os::unix_time()));
  std::set<std::string> visited_;
};

void remove_all(const std::vector<Doomed>& doomed) {
  for (const Doomed& entry : doomed) {
    if (os::link_status(entry.real)) os::remove_tree(os::Place::without_links(entry.real));
  }
}

Plan tidied(Context&, const A& args) {
  const std::string folder = absolute_name(args.name);
  if (!os::is_directory(folder)) throw Error("{} does not exist or is not a directory.", folder);
  Tidier tidier(args);
  tidier.visit(folder, follow_link(os::normalize_path(folder)));
  if (tidier.doomed.empty()) return Plan::nothing(fmt::format("Nothing to remove from directory {}", folder));
  return Plan::of(fmt::format("{} is set for tidy", folder),
                  fmt::format("Removed {} files or directories from directory {}", tidier.doomed.size(), folder),
                  {.changes = {{"removed", shown_names(tidier.doomed)}},
                   .apply = [doomed = tidier.doomed](Outcome&) { remove_all(doomed); }});
}

/// Adds the folders that can go, children first. Returns whether `folder` is among them.
bool find_empty(const A& args, const Doomed& folder, std::vector<Doomed>& found) {
  const os::Place place = os::Place::without_links(folder.real);
  bool is_empty = true;
  place.for_each_child([&](const os::Place& child) {
    const std::string name = os::base_name(child.path());
    const bool may_go =
        (args.recurse || args.ignores_errors) && child.status().value_or(os::FileStatus{}).is_directory();
    if (!may_go || !find_empty(args, {os::join_path(folder.shown, name), os::join_path(folder.real, name)}, found))
      is_empty = false;
  });
  const double age = os::unix_time() - static_cast<double>(place.status().value().modified_ns) / nanoseconds;
  if (!is_empty || (args.older_than && age < *args.older_than * seconds_a_day)) return false;
  found.push_back(folder);
  return true;
}

Plan pruned(Context&, const A& args) {
  const std::string folder = absolute_name(args.name);
  const std::string real = with_real_folder(os::normalize_path(folder));
  if (!os::is_directory(real)) return Plan::nothing(fmt::format("Directory {} is not present", folder));
  std::vector<Doomed> empty;
  const bool all_go = find_empty(args, {folder, real}, empty);
  const bool fails = !all_go && !args.ignores_errors && !args.older_than;
  const std::string failure = fmt::format("Failed to remove directory {}: it is not empty", folder);
  if (empty.empty() && fails) throw Error("{}", failure);
  if (empty.empty()) return Plan::nothing(fmt::format("Nothing to remove from directory {}", folder));
  const bool recurses = args.recurse || args.ignores_errors;
  const Dict changes{{"deleted", recurses ? Value(sorted(shown_names(empty))) : Value(folder)}};
  return Plan::of(fmt::format("Directory {} is set for removal", folder),
                  (recurses ? "Recursively removed empty directories under " : "Removed directory ") + folder,
                  {.forecast = changes, .apply = [empty, changes, fails, failure](Outcome& outcome) {
                     for (const Doomed& entry : empty) os::remove_directory(os::Place::without_links(entry.real));
                     outcome.changes = changes;
                     if (fails) outcome.fail(failure);
                   }});
}

struct Backup {
  std::string name;
  std::tm time;
  std::int64_t order;  // in nanoseconds
};

std::optional<Backup> dated_backup(const A& args, const std::string& folder, const std::string& name) {
  Backup backup{name, {}, 0};
  if (args.name_format.empty()) {
    backup.order = os::link_status(os::join_path(folder, name)).value().modified_ns;
    const std::time_t seconds = backup.order / nanoseconds;
    localtime_r(&seconds, &backup.time);
    return backup;
  }
  backup.time.tm_mday = 1;
  const char* rest = strptime(name.c_str(), os::c_string(args.name_format), &backup.time);
  if (rest == nullptr || *rest != '\0') return std::nullopt;
  backup.order = timegm(&backup.time) * nanoseconds;
  return backup;
}

/// The first backup of each of the latest periods that `rule` names. `backups` are in order of time.
Strings kept_by(const std::string& rule, const Value& amount, const std::vector<Backup>& backups) {
  const Dict periods{{"first_of_year", "%Y"},    {"first_of_month", "%Y%m"},    {"first_of_week", "%G%V"},
                     {"first_of_day", "%Y%m%d"}, {"first_of_hour", "%Y%m%d%H"}, {"most_recent", ""}};
  if (!periods.contains(rule)) throw Error("'{}' is no rule of `retain`", rule).suggest(rule, periods.key_names());
  const auto count = amount == Value("all") ? static_cast<std::int64_t>(backups.size()) : parse_int(amount.str());
  if (!count || *count < 0) throw Error("{} must be a number or 'all', not {}", rule, amount);
  Strings firsts;
  std::string last_period;
  for (const Backup& backup : backups) {
    std::tm time = backup.time;
    const std::string period = rule == "most_recent" ? backup.name
                                                     : os::format_time(static_cast<double>(timegm(&time)),
                                                                       periods.get(rule).str(), os::Zone::utc);
    if (std::exchange(last_period, period) != period) firsts.push_back(backup.name);
  }
  // Salt keeps one more week than it is asked for.
  const auto kept = std::min(firsts.size(), static_cast<std::size_t>(*count) + (rule == "first_of_week" ? 1 : 0));
  return {firsts.end() - static_cast<std::ptrdiff_t>(kept), firsts.end()};
}

Strings descending(const Strings& names) {
  const std::set<std::string> unique(names.begin(), names.end());
  return {unique.rbegin(), unique.rend()};
}

Plan retention_schedule(Context&, const A& args) {
  const std::string folder = follow_link(os::normalize_path(absolute_name(args.name)));
  if (!os::is_directory(folder)) throw Error("Name provided to file.retention must be a directory");
  if (args.retain.empty()) throw Error("`retain` has no rule, so every backup would be removed");
  std::vector<Backup> backups;
  Strings ignored{".", ".."};
  for (const std::string& name : os::list_directory(folder)) {
    if (auto backup = dated_backup(args, folder, name)) {
      backups.push_back(std::move(*backup));
    } else {
      ignored.push_back(name);
    }
  }
  std::stable_sort(backups.begin(), backups.end(),
                   [](const Backup& left, const Backup& right) { return left.order < right.order; });
  Strings kept;
  for (const auto& [rule, amount] : args.retain) {
    for (std::string& name : kept_by(rule.str(), amount, backups)) kept.push_back(std::move(name));
  }
  std::vector<Doomed> doomed;
  for (const Backup& backup : backups) {
    if (!contains(kept, backup.name)) doomed.push_back({backup.name, os::join_path(folder, backup.name)});
  }
  Plan plan{fmt::format("{} backups would have been removed from {}.\n", doomed.size(), args.name),
            fmt::format("{} backups were removed from {}.\n", doomed.size(), args.name)};
  if (doomed.empty()) return plan;
  plan.steps.push_back({.changes = {{"retained", descending(kept)},
                                    {"deleted", descending(shown_names(doomed))},
                                    {"ignored", descending(ignored)}},
                        .apply = [doomed](Outcome&) { remove_all(doomed); }});
  return plan;
}

}  // namespace

void declare_file_tidying(Module& module) {
  const std::string_view folder_doc = "The folder.";
  module.state("file.tidied", &tidied, "Remove old or large files from a folder.")
      .required("name", &A::name, folder_doc)
      .optional("age", &A::age, "Remove what is at least so many days old.")
      .optional("matches", &A::matches, "Regular expressions, one of which a name must start with.")
      .optional("rmdirs", &A::removes_folders, "Remove folders too, with all that they hold.")
      .optional("size", &A::size, "Remove what is at least this large, in bytes or as 10M.")
      .optional("exclude", &A::exclude, "Regular expressions for names that stay.")
      .optional("full_path_match", &A::full_path_match, "Match whole paths, not names.")
      .optional("followlinks", &A::follows_links, "Enter links to folders.")
      .optional("time_comparison", &A::time_comparison, "The time that gives the age: atime, mtime or ctime.")
      .optional("age_size_logical_operator", &A::logical_operator, "OR, or AND for what is both old and large.")
      .optional("age_size_only", &A::only, "age or size: heed only that.")
      .optional("rmlinks", &A::removes_links, "Remove links too.")
      .warns_of_unknown()
      .example("/var/tmp/builds:\n  file.tidied:\n    - age: 30\n    - time_comparison: mtime");
  module.state("file.pruned", &pruned, "Remove a folder that is empty.")
      .required("name", &A::name, folder_doc)
      .optional("recurse", &A::recurse, "First remove the empty folders under it.")
      .optional("ignore_errors", &A::ignores_errors, "The same, and succeed though some are not empty.")
      .optional("older_than", &A::older_than, "Only folders that have not changed for so many days.")
      .example("/srv/uploads:\n  file.pruned:\n    - ignore_errors: True");
  module.state("file.retention_schedule", &retention_schedule, "Thin out a folder of backups.")
      .required("name", &A::name, folder_doc)
      .required("retain", &A::retain,
                "How many to keep, or all, for most_recent and first_of_hour, _day, _week, _month and _year.")
      .optional("strptime_format", &A::name_format, "Take the time from names of this form, and leave other files.")
      .unsupported({"timezone"})
      .example(
          "/var/backups/db:\n  file.retention_schedule:\n    - retain:\n        most_recent: 5\n        "
          "first_of_month: all");
}

}  // namespace brine::modules
