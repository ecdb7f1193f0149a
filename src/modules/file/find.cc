#include <sys/stat.h>

#include <algorithm>

#include "base/data.h"
#include "base/log.h"
#include "base/regex.h"
#include "base/text.h"
#include "function/registry.h"
#include "modules/file/file_pattern.h"
#include "modules/shared/links.h"
#include "modules/shared/ownership.h"
#include "modules/shared/tool.h"
#include "modules/shared/tree.h"
#include "os/clock.h"
#include "os/path.h"

namespace brine::modules {
namespace {

struct FindArgs {
  std::string path;
  Strings actions;
  std::string name;
  std::string name_in_any_case;
  std::string regex;
  std::string regex_in_any_case;
  std::string type;
  Value owner;
  Value group;
  std::string size;
  std::string mtime;
  std::string grep;
  std::int64_t min_depth = 0;
  std::optional<std::int64_t> max_depth;
  Value print;
  std::string delete_types;
  std::string command;
};

using Test = std::function<bool(const std::string& path, const os::FileStatus& status)>;

std::string letter_of(const os::FileStatus& status) {
  if (status.is_file()) return "f";
  if (status.is_directory()) return "d";
  if (status.is_symlink()) return "l";
  if (S_ISBLK(status.raw_mode)) return "b";
  if (S_ISCHR(status.raw_mode)) return "c";
  return S_ISFIFO(status.raw_mode) ? "p" : "s";
}

/// Adds up a text such as "1w3d". `units` gives the worth of each letter, and of none.
double quantity_of(const std::string& text, const Dict& units) {
  static const Regex term(R"((\d+(?:\.\d+)?)\s*([a-z]?))");
  const std::string lower = to_lower(text);
  const std::vector<RegexMatch> terms = term.find_all(lower);
  double total = 0;
  for (const RegexMatch& match : terms) {
    if (!units.contains(match[2])) throw Error("'{}' has an unknown unit", text);
    total += *parse_float(match[1]) * units.get(match[2]).as_float();
  }
  if (terms.empty()) throw Error("'{}' is not a quantity", text);
  return total;
}

Test size_test(const std::string& text) {
  const double unit_step = 1024;
  const double limit = quantity_of(text, {{"", 1},
                                          {"b", 1},
                                          {"k", unit_step},
                                          {"m", unit_step * unit_step},
                                          {"g", unit_step * unit_step * unit_step},
                                          {"t", unit_step * unit_step * unit_step * unit_step}});
  return [limit, sign = text.front()](const std::string&, const os::FileStatus& status) {
    const auto size = static_cast<double>(status.size);
    return sign == '+' ? size >= limit : sign == '-' ? size <= limit : size == limit;
  };
}

Test age_test(const std::string& text) {
  constexpr int day = 86400;
  const double moment =
      os::unix_time() - quantity_of(text, {{"", day}, {"w", 7 * day}, {"d", day}, {"h", 3600}, {"m", 60}, {"s", 1}});
  return [moment, newer = text.front() == '-'](const std::string&, const os::FileStatus& status) {
    return (static_cast<double>(status.modified_ns) / 1e9 >= moment) == newer;
  };
}

Test name_test(const std::string& glob, bool any_case) {
  return [glob, any_case](const std::string& path, const os::FileStatus&) {
    return any_case ? glob_match(to_lower(glob), to_lower(os::base_name(path))) : glob_match(glob, os::base_name(path));
  };
}

Test regex_test(const std::string& pattern, bool any_case) {
  return [regex = FilePattern(pattern, {.ignore_case = any_case})](const std::string& path, const os::FileStatus&) {
    return regex.starts(os::base_name(path));
  };
}

Test account_test(Context& context, const Value& accounts, bool is_user) {
  return [&context, names = comma_list(accounts), is_user](const std::string&, const os::FileStatus& status) {
    return std::any_of(names.begin(), names.end(), [&](const std::string& name) {
      return is_user ? uid_of(context, name) == status.uid : gid_of(context, name) == status.gid;
    });
  };
}

std::vector<Test> tests_of(Context& context, const FindArgs& args) {
  std::vector<Test> tests;
  if (!args.name.empty()) tests.push_back(name_test(args.name, false));
  if (!args.name_in_any_case.empty()) tests.push_back(name_test(args.name_in_any_case, true));
  if (!args.regex.empty()) tests.push_back(regex_test(args.regex, false));
  if (!args.regex_in_any_case.empty()) tests.push_back(regex_test(args.regex_in_any_case, true));
  if (!args.owner.is_none()) tests.push_back(account_test(context, args.owner, true));
  if (!args.group.is_none()) tests.push_back(account_test(context, args.group, false));
  if (!args.size.empty()) tests.push_back(size_test(args.size));
  if (!args.mtime.empty()) tests.push_back(age_test(args.mtime));
  if (!args.type.empty()) {
    tests.emplace_back([&args](const std::string& path, const os::FileStatus& status) {
      return contains(args.type, letter_of(status)) ||
             (contains(args.type, "l") && os::link_status(path)->is_symlink());
    });
  }
  if (!args.grep.empty()) {
    tests.emplace_back(
        [regex = FilePattern(args.grep, {.multiline = true})](const std::string& path, const os::FileStatus& status) {
          return status.is_file() && regex.is_in(os::read_file(path));
        });
  }
  return tests;
}

Value field_of(const std::string& field, const std::string& path, const os::FileStatus& status) {
  if (field == "path") return path;
  if (field == "name") return os::base_name(path);
  if (field == "size") return status.size;
  if (field == "type") return letter_of(status);
  if (field == "mode") return *parse_int(mode_text(status.mode));
  if (field == "mtime") return status.modified_ns / 1'000'000'000;
  if (field == "user") return user_name_of(status.uid);
  if (field == "group") return group_name_of(status.gid);
  if (field == "md5") return status.is_file() ? os::hash_file(path, "md5") : "";
  throw Error("file.find cannot print '{}'", field);
}

/// The path stays one word, whatever it holds.
Value run_for(Context& context, const std::string& command, const std::string& path) {
  Strings argv = shell_split(command);
  for (std::string& word : argv) word = replace_all(word, "{}", path);
  const os::CommandResult result = attempt_change(context, {.argv = argv});
  if (result.status != 0) log::error("{} failed: {}", join(argv, " "), complaint_of(result));
  return fmt::format("{}:\n{}\n", replace_all(command, "{}", path), to_valid_utf8(result.out));
}

struct Found {
  std::string path;
  std::string real_path;  // of a link itself
  os::FileStatus status;  // of its target
};

/// Parents come first.
std::vector<Found> search(Context& context, const FindArgs& args, bool will_delete) {
  const std::vector<Test> tests = tests_of(context, args);
  std::vector<Found> found;
  const auto consider = [&](const std::string& path, std::string real_path, const os::FileStatus& own, int level) {
    const os::FileStatus status = own.is_symlink() && os::exists(path) ? *os::status(path) : own;
    const auto passes = [&](const Test& test) { return test(path, status); };
    if (level >= args.min_depth && std::all_of(tests.begin(), tests.end(), passes)) {
      found.push_back({path, std::move(real_path), status});
    }
    return !args.max_depth || level < *args.max_depth;
  };
  for (const std::string& root : os::glob_paths(expand_home(args.path))) {
    if (!consider(root, with_real_folder(root), *os::link_status(root), 0) || !os::is_directory(root)) continue;
    const Tree tree(root, will_delete ? follow_link(root) : os::real_path(root));
    tree.walk([&](const std::string& path, const os::FileStatus& status, int depth) {
      return consider(path, os::join_path(tree.real_root(), tree.relative(path)), status, depth + 1);
    });
  }
  return found;
}

Value find(Context& context, const FindArgs& args) {
  for (const std::string& action : args.actions) {
    if (action != "print" && action != "delete") throw Error("file.find has no action '{}'", action);
  }
  const std::string deleted_types =
      args.delete_types.empty() && contains(args.actions, "delete") ? "f" : args.delete_types;
  const Strings fields = args.print.truthy() ? comma_list(args.print) : Strings{"path"};
  List rows;
  Strings doomed;
  for (const auto& [path, real_path, status] : search(context, args, !deleted_types.empty())) {
    if (!deleted_types.empty() && deleted_types != "a" && !contains(deleted_types, letter_of(status))) continue;
    if (!deleted_types.empty()) doomed.push_back(real_path);
    if (!args.command.empty()) {
      rows.push_back(run_for(context, args.command, path));
      continue;
    }
    List row;
    for (const std::string& field : fields) row.push_back(field_of(field, path, status));
    rows.push_back(row.size() == 1 ? row.front() : Value(row));
  }
  for (const std::string& path : outermost(doomed)) os::remove_tree(os::Place::without_links(path));
  std::stable_sort(rows.begin(), rows.end(),
                   [](const Value& left, const Value& right) { return compare(left, right) < 0; });
  return rows;
}

}  // namespace

void declare_file_find(Module& module) {
  using A = FindArgs;
  module.function("file.find", &find, "List the paths under a folder that pass all the given tests.")
      .required("path", &A::path, "The folder, or a glob.")
      .rest("args", &A::actions, "`delete` removes the files that are found.")
      .optional("name", &A::name, "A glob for the name.")
      .optional("iname", &A::name_in_any_case, "The same, in any letter case.")
      .optional("regex", &A::regex, "A regular expression for the name.")
      .optional("iregex", &A::regex_in_any_case, "The same, in any letter case.")
      .optional("type", &A::type, "Any of the letters b, c, d, f, l, p and s.")
      .optional("owner", &A::owner, "Users, joined by commas.")
      .optional("group", &A::group, "Groups, joined by commas.")
      .optional("size", &A::size, "Such as +10m for at least, or -1k for at most.")
      .optional("mtime", &A::mtime, "Such as +1w3d for older, or -2h for newer.")
      .optional("grep", &A::grep, "A regular expression for the content.")
      .optional("mindepth", &A::min_depth, "The first level to list.")
      .optional("maxdepth", &A::max_depth, "The last level to list.")
      .optional("print", &A::print, "What to return: path, name, size, type, mode, mtime, user, group, md5.")
      .optional("delete", &A::delete_types, "Remove what is found, if it is of these types; `a` for all.")
      .optional("exec", &A::command, "A command to run for each, with {} for the path; returns its output.")
      .example("salt '*' file.find /var/log name='*.gz' mtime=+30d");
}

}  // namespace brine::modules
