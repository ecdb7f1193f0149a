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
  std::string rev = "HEAD";
  std::string url;
  std::string options;
  Value value;
  Value values;
  std::string value_regex;
  bool global = false;
  bool all = false;
  bool abbreviate = false;
  bool bare = true;
  bool force = false;
  std::string shared;
  std::string template_folder;
  std::string git_folder;
};

using A = GitArgs;

GitRepository repository_of(Context& context, const A& args) { return {context, args, args.folder}; }

Strings with_options(Strings words, const A& args) {
  extend(words, shell_split(args.options));
  return words;
}

Value current_branch(Context& context, const A& args) {
  return repository_of(context, args).read({"rev-parse", "--abbrev-ref", "HEAD"});
}
Value describe_revision(Context& context, const A& args) {
  return repository_of(context, args).read({"describe", "--always", operand(args.rev, "revision")});
}
Value pull(Context& context, const A& args) {
  return repository_of(context, args).change(with_options({"pull"}, args));
}
Value fetch(Context& context, const A& args) {
  return repository_of(context, args).change(with_options({"fetch"}, args));
}
Value version(Context& context, const A& args) {
  return replace_all(repository_of(context, args).read({"version"}), "git version ", "");
}

Value revision(Context& context, const A& args) {
  return repository_of(context, args)
      .read({"rev-parse", args.abbreviate ? "--short" : "--verify", operand(args.rev, "revision")});
}

Value checkout(Context& context, const A& args) {
  Strings words = with_options({"checkout"}, args);
  words.push_back(operand(args.rev, "revision"));
  return repository_of(context, args).change(words);
}

Value clone(Context& context, const A& args) {
  Strings words = with_options({"clone"}, args);
  extend(words, {"--", args.url, os::join_path(args.folder, args.name)});
  GitRepository(context, args, "").change(words);
  return true;
}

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

Plan config_set(Context& context, const A& args) {
  if (args.value.is_none() == args.values.is_none()) throw Error("Only one of 'value' and 'multivar' is permitted");
  const Strings wanted = args.value.is_none() ? comma_list(args.values) : Strings{args.value.str()};
  const Strings current = config_values(context, args);
  const std::string subject = fmt::format("{}'{}'", args.global ? "Global key " : "", args.name);
  const std::string shown = args.value.is_none() ? Value(wanted).repr() : fmt::format("'{}'", wanted.front());
  if (current == wanted) return Plan::nothing(fmt::format("{} is already set to {}", subject, shown));
  const char* verb = current.empty() ? "added as" : "set to";
  return Plan::of(
      fmt::format("{} would be {} {}", subject, verb, shown), fmt::format("{} was {} {}", subject, verb, shown),
      {.changes = {{args.name, Dict{{"old", current.empty() ? Value() : Value(current)}, {"new", wanted}}}},
       .apply = [repository = repository_of(context, args), &args, wanted](Outcome&) {
         const char* action = "--replace-all";
         for (const std::string& value : wanted)
           repository.change(config_command(args, {std::exchange(action, "--add"), "--", args.name, value}));
       }});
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
  const auto inside = [&](std::string_view name, auto body, std::string_view doc) {
    return module.function(name, body, doc).required("cwd", &A::folder, "The repository.");
  };
  const std::string_view rev_doc = "The revision.";
  const std::string_view options_doc = "More of git's options, as one line.";
  with_access(inside("git.current_branch", &current_branch, "Return the branch that is checked out."),
              "salt '*' git.current_branch /srv/shop");
  with_access(inside("git.describe", &describe_revision, "Name a revision by its nearest tag.")
                  .optional("rev", &A::rev, rev_doc),
              "salt '*' git.describe /srv/shop");
  with_access(inside("git.revision", &revision, "Return the commit of a revision.")
                  .optional("rev", &A::rev, rev_doc)
                  .optional("short", &A::abbreviate, "Abbreviate it."),
              "salt '*' git.revision /srv/shop");
  with_access(inside("git.pull", &pull, "Run git pull.").optional("opts", &A::options, options_doc),
              "salt '*' git.pull /srv/shop opts=--ff-only");
  with_access(inside("git.fetch", &fetch, "Run git fetch."), "salt '*' git.fetch /srv/shop")
      .optional("opts", &A::options, options_doc);
  with_access(inside("git.checkout", &checkout, "Run git checkout.").optional("rev", &A::rev, rev_doc),
              "salt '*' git.checkout /srv/shop main")
      .optional("opts", &A::options, options_doc);
  with_access(inside("git.clone", &clone, "Clone a repository.")
                  .required("url", &A::url, "Its address.")
                  .optional("name", &A::name, "A folder within `cwd` to clone into.")
                  .optional("opts", &A::options, options_doc),
              "salt '*' git.clone /srv/shop https://git.example.com/shop.git");
  with_access(
      with_scope(
          module.function("git.config_get", &config_get, "Return a setting.").required("key", &A::name, "Its key."),
          "cwd"),
      "salt '*' git.config_get user.name global=True")
      .optional("all", &A::all, "Return a list of all its values.");
  module.function("git.version", &version, "Return git's version.").example("salt '*' git.version");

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
