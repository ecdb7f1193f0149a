// The settings of git, and empty repositories.

#include <utility>

#include "base/data.h"
#include "base/text.h"
#include "function/plan.h"
#include "function/registry.h"
#include "modules/git/repository.h"
#include "modules/shared/tool.h"
#include "os/files.h"
#include "os/path.h"

namespace brine::modules {
namespace {

struct GitArgs : GitAccess {
  std::string folder;
  std::string name;
  Value value;
  Value values;
  std::string value_regex;
  bool global = false;
  bool all = false;
  bool add = false;
  bool bare = true;
  bool force = false;
  std::string shared;
  std::string template_folder;
  std::string git_folder;
};

using A = GitArgs;

GitRepository repository_of(Context& context, const A& args) { return {context, args, args.folder}; }

Strings config_command(const A& args, const Strings& words) {
  if (!args.global && args.folder.empty())
    throw Error("Non-global config options require the 'repo' argument to be set");
  Strings command{"config", args.global ? "--global" : "--local"};
  extend(command, words);
  return command;
}

Strings config_values(Context& context, const A& args) {
  return split_lines(
      repository_of(context, args).ask(config_command(args, {"--get-all", "--", args.name})).value_or(""));
}

Value config_get(Context& context, const A& args) {
  const Strings values = config_values(context, args);
  return args.all ? Value(values) : values.empty() ? Value() : Value(values.back());
}

Value settings_matching(Context& context, const A& args) {
  Strings query = config_command(args, {"--get-regexp", "--", args.name});
  if (!args.value_regex.empty()) query.push_back(args.value_regex);
  Dict found;
  for (const std::string& line : split_lines(repository_of(context, args).look_up(query).value_or(""))) {
    const Strings parts = split(line, " ", 1);
    if (!found.contains(parts.front())) found.set(parts.front(), List());
    found.at(parts.front()).edit_list().emplace_back(parts.size() == 2 ? parts.back() : "");
  }
  return found;
}

Strings wanted_values(const A& args) {
  if (args.value.is_none() == args.values.is_none()) throw Error("Only one of 'value' and 'multivar' is permitted");
  return args.value.is_none() ? comma_list(args.values) : Strings{args.value.str()};
}

Value set_now(Context& context, const A& args) {
  const char* action = args.add ? "--add" : "--replace-all";
  for (const std::string& value : wanted_values(args))
    repository_of(context, args).change(config_command(args, {std::exchange(action, "--add"), "--", args.name, value}));
  return config_values(context, args);
}

Value unset_now(Context& context, const A& args) {
  if (config_values(context, args).empty()) throw Error("Key '{}' does not exist", args.name);
  Strings words = config_command(args, {args.all ? "--unset-all" : "--unset", "--", args.name});
  if (!args.value_regex.empty()) words.push_back(args.value_regex);
  repository_of(context, args).change(words);
  return true;
}

Plan config_set(Context& context, const A& args) {
  const Strings wanted = wanted_values(args);
  const Strings current = config_values(context, args);
  const std::string subject = fmt::format("{}'{}'", args.global ? "Global key " : "", args.name);
  const std::string shown = args.value.is_none() ? Value(wanted).repr() : fmt::format("'{}'", wanted.front());
  if (current == wanted) return Plan::nothing(fmt::format("{} is already set to {}", subject, shown));
  const char* verb = current.empty() ? "added as" : "set to";
  return Plan::of(fmt::format("{} would be {} {}", subject, verb, shown),
                  fmt::format("{} was {} {}", subject, verb, shown),
                  {.changes = {{args.name, Dict{{"old", current.empty() ? Value() : Value(current)}, {"new", wanted}}}},
                   .apply = [&context, &args](Outcome&) { set_now(context, args); }});
}

Plan config_unset(Context& context, const A& args) {
  const GitRepository repository = repository_of(context, args);
  const Strings filter = args.value_regex.empty() ? Strings{} : Strings{args.value_regex};
  Strings query = config_command(args, {"--get-regexp", "--", fmt::format("^{}$", strip(args.name, "^$"))});
  extend(query, filter);
  // A repository that cannot be read must not pass for one without the key; one that is yet to be made may.
  const auto listing = !args.global && os::exists(args.folder) ? repository.look_up(query) : repository.ask(query);
  Dict found;
  for (const std::string& line : split_lines(listing.value_or(""))) {
    const Strings parts = split(line, " ", 1);
    if (found.contains(parts.front()) && !args.all)
      throw Error("{} has several values (set 'all' to True to force removal)", parts.front());
    if (!found.contains(parts.front())) found.set(parts.front(), Dict{{"unset", List{}}});
    found.at(parts.front()).edit_dict().at("unset").edit_list().emplace_back(parts.back());
  }
  if (found.empty()) return Plan::nothing("No matching keys are set");
  return Plan::of(fmt::format("{} key(s) would have value(s) unset", found.size()), "Value(s) successfully unset",
                  {.changes = found, .apply = [repository, &args, filter, keys = found.key_names()](Outcome&) {
                     for (const std::string& key : keys) {
                       Strings words = config_command(args, {"--unset-all", "--", key});
                       extend(words, filter);
                       repository.change(words);
                     }
                   }});
}

Plan present(Context& context, const A& args) {
  if (!os::is_absolute(args.folder)) throw Error("{} is not an absolute path", args.folder);
  if (repository_of(context, args).exists()) return Plan::nothing("");
  if (args.bare && !args.git_folder.empty()) throw Error("A bare repository cannot have a 'separate_git_dir'");
  const bool is_occupied = !os::list_directory(args.folder).empty();
  if (is_occupied && !args.force) {
    throw Error(
        "Target '{}' exists, is non-empty, and is not a git repository. Set the 'force' option to True to remove "
        "this directory's contents and proceed with initializing a repository",
        args.folder);
  }
  Dict changes{{"new", args.folder}};
  if (is_occupied) changes.set("forced init", true);
  const char* kind = args.bare ? "bare " : "";
  return Plan::of(fmt::format("New {}repository would be created{}", kind,
                              is_occupied ? fmt::format(", in place of the contents of {}", args.folder) : ""),
                  fmt::format("Initialized {}repository in {}", kind, args.folder),
                  {.changes = changes, .apply = [&context, &args, is_occupied](Outcome&) {
                     if (is_occupied) empty_target(args.folder);
                     Strings words{"init", args.folder};
                     if (args.bare) words.push_back("--bare");
                     if (!args.shared.empty()) words.push_back("--shared=" + to_lower(args.shared));
                     if (!args.template_folder.empty()) words.push_back("--template=" + args.template_folder);
                     if (!args.git_folder.empty()) words.push_back("--separate-git-dir=" + args.git_folder);
                     GitRepository(context, args, "").change(words);
                   }});
}

Declaration<A> with_access(Declaration<A> declaration, std::string_view example) {
  return declare_git_access(declaration).example(example);
}

Declaration<A> with_scope(Declaration<A> declaration, std::string_view folder_name) {
  return declaration.optional(folder_name, &A::folder, "The repository.")
      .optional("global", &A::global, "The user's own settings instead.");
}

}  // namespace

void declare_git(Module& module) {
  const auto by_key = [&](std::string_view name, auto body, std::string_view doc) {
    return module.function(name, body, doc).required("key", &A::name, "The key.");
  };
  with_access(with_scope(by_key("git.config_get", &config_get, "Return a setting."), "cwd"),
              "salt '*' git.config_get user.name global=True")
      .optional("all", &A::all, "Return a list of all its values.");
  with_access(with_scope(by_key("git.config_get_regexp", &settings_matching, "Return the settings whose keys match.")
                             .optional("value_regex", &A::value_regex, "Only the values that match this."),
                         "cwd"),
              "salt '*' git.config_get_regexp '^alias' global=True");
  module.function_alias("git.config_get_regex", "git.config_get_regexp");
  with_access(with_scope(by_key("git.config_set", &set_now, "Give a setting its value, and list its values.")
                             .optional("value", &A::value, "The value.")
                             .optional("multivar", &A::values, "Several values."),
                         "cwd"),
              "salt '*' git.config_set user.name Deploy global=True")
      .optional("add", &A::add, "Keep the values that it has.");
  with_access(with_scope(by_key("git.config_unset", &unset_now, "Remove a setting.")
                             .optional("value_regex", &A::value_regex, "Only the values that match this."),
                         "cwd"),
              "salt '*' git.config_unset http.proxy global=True")
      .optional("all", &A::all, "Allow removing several values.");

  with_access(with_scope(module.state("git.config_set", &config_set, "Give a setting its value.")
                             .required("name", &A::name, "Its key."),
                         "repo"),
              "user.name:\n  git.config_set:\n    - value: Deploy\n    - global: True")
      .optional("value", &A::value, "The value.")
      .optional("multivar", &A::values, "Several values.");
  with_access(with_scope(module.state("git.config_unset", &config_unset, "Remove settings.")
                             .required("name", &A::name, "A regular expression for their keys."),
                         "repo"),
              "http.proxy:\n  git.config_unset:\n    - global: True")
      .optional("value_regex", &A::value_regex, "Only the values that match this.")
      .optional("all", &A::all, "Allow removing several values of one key.");
  with_access(
      module.state("git.present", &present, "Create an empty repository.").required("name", &A::folder, "Its folder."),
      "/srv/git/shop.git:\n  git.present")
      .optional("bare", &A::bare, "Make it bare.")
      .optional("shared", &A::shared, "As git init's --shared.")
      .optional("force", &A::force, "Empty a folder that is no repository.")
      .optional("template", &A::template_folder, "As git init's --template.")
      .optional("separate_git_dir", &A::git_folder, "As git init's --separate-git-dir.");
}

}  // namespace brine::modules
