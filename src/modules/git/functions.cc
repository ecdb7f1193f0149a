// git's own commands, as functions.

#include <algorithm>

#include "base/data.h"
#include "base/regex.h"
#include "base/text.h"
#include "function/registry.h"
#include "modules/git/repository.h"
#include "modules/shared/tool.h"
#include "os/accounts.h"
#include "os/files.h"
#include "os/path.h"

namespace brine::modules {
namespace {

struct CommandArgs : GitAccess {
  std::string folder;
  Value options;
  std::string name;  // what the command is about: a file, a branch, a tag
  std::string rev;
  std::string other_rev;
  std::string base;
  std::string message;
  std::string remote;
  std::string url;
  std::string push_url;
  std::string template_folder;
  std::string git_folder;
  std::string format;
  std::optional<std::string> prefix;
  Value shared;
  Value items;  // paths or refs
  bool force = false;
  bool stale = false;
  bool all = false;
  bool bare = false;
  bool abbreviate = false;
  bool cached = false;
  bool no_index = false;
  bool heads = false;
  bool tags = false;
  bool of_remotes = false;
  bool redact = true;
  bool is_ancestor = false;
  bool octopus = false;
  bool independent = false;
};

using A = CommandArgs;

/// A relative path starts at the home of the user who runs git.
std::string from_home(const A& args, const std::string& path) {
  if (path.empty() || os::is_absolute(path)) return path;
  const auto user = args.user.empty() ? os::find_user(os::current_uid()) : os::find_user(args.user);
  return os::join_path(user ? user->home : "/", path);
}

GitRepository repository_of(Context& context, const A& args) { return {context, args, from_home(args, args.folder)}; }
GitRepository no_repository(Context& context, const A& args) { return {context, args, ""}; }
std::string or_else(const std::string& given, const char* fallback) { return given.empty() ? fallback : given; }
std::string flag_if(bool is_wanted, const std::string& flag) { return is_wanted ? flag : ""; }
std::string setting(const std::string& flag, const std::string& value) {
  return flag_if(!value.empty(), flag + "=" + value);
}

/// `words`, the caller's options, `operands` and then `paths`. What is empty is left out.
Strings command(Strings words, const A& args, const Strings& operands = {}, const Strings& paths = {}) {
  std::erase(words, "");
  extend(words, option_words(args.options));
  for (const std::string& word : operands) {
    if (!word.empty()) words.push_back(operand(word, "name"));
  }
  if (!paths.empty() && !paths.front().empty()) {
    words.emplace_back("--");
    extend(words, paths);
  }
  return words;
}

Value read(Context& context, const A& args, const Strings& words) { return repository_of(context, args).read(words); }
Value change(Context& context, const A& args, const Strings& words) {
  return repository_of(context, args).change(words);
}

Value version(Context& context, const A& args) {
  const std::string text = replace_all(no_repository(context, args).read({"version"}), "git version ", "");
  if (!args.all) return text;
  List parts;
  for (const std::string& part : split(text, "."))
    parts.push_back(parse_int(part) ? Value(*parse_int(part)) : Value(part));
  return parts;
}

Value current_branch(Context& context, const A& args) {
  return read(context, args, {"rev-parse", "--abbrev-ref", "HEAD"});
}
Value rev_parse(Context& context, const A& args) {
  return read(context, args, command({"rev-parse"}, args, {args.rev}));
}

Value describe_revision(Context& context, const A& args) {
  return read(context, args, command({"describe", "--always"}, args, {or_else(args.rev, "HEAD")}));
}

Value revision(Context& context, const A& args) {
  return read(context, args,
              command({"rev-parse", args.abbreviate ? "--short" : "--verify"}, args, {or_else(args.rev, "HEAD")}));
}

Value refs_under(Context& context, const A& args, const std::string& folder) {
  return split_lines(repository_of(context, args).read({"for-each-ref", "--format=%(refname:short)", folder}));
}

Value branches(Context& context, const A& args) {
  return refs_under(context, args, args.of_remotes ? "refs/remotes/" : "refs/heads/");
}
Value tags(Context& context, const A& args) { return refs_under(context, args, "refs/tags/"); }

Value status(Context& context, const A& args) {
  const Dict names{{"M", "modified"}, {"A", "new"}, {"D", "deleted"}, {"??", "untracked"}};
  // With the branch first, trimming the output cannot take the space that an entry starts with.
  const Strings entries =
      split(repository_of(context, args).read({"status", "-z", "--porcelain", "--branch"}), std::string_view("\0", 1));
  Dict files;
  for (std::size_t at = 1; at < entries.size() && entries[at].size() > 3; ++at) {
    const std::string code(strip(entries[at].substr(0, 2)));
    const std::string kind = names.contains(code) ? names.get(code).str() : code;
    if (!files.contains(kind)) files.set(kind, List());
    files.at(kind).edit_list().emplace_back(entries[at].substr(3));
    if (code.find_first_of("RC") != std::string::npos) ++at;  // the former name follows
  }
  return files;
}

Value diff(Context& context, const A& args) {
  if (args.no_index && args.cached) throw Error("The 'no_index' and 'cached' options cannot be used together");
  const Strings words = command({"diff", flag_if(args.no_index, "--no-index"), flag_if(args.cached, "--cached")}, args,
                                {args.rev, args.other_rev}, comma_list(args.items));
  // Outside the index, status 1 says that the files differ.
  return repository_of(context, args).read(words, args.no_index ? 1 : 0);
}

Value merge_base(Context& context, const A& args) {
  const GitRepository repository = repository_of(context, args);
  Strings operands{args.base};
  extend(operands, comma_list(args.items));
  const Strings words = command({"merge-base", flag_if(args.all, "--all"), flag_if(args.octopus, "--octopus"),
                                 flag_if(args.is_ancestor, "--is-ancestor"), flag_if(args.independent, "--independent"),
                                 flag_if(!args.base.empty(), "--fork-point")},
                                args, operands);
  if (args.is_ancestor) return repository.look_up(words).has_value();
  const Strings commits = split_lines(repository.read(words));
  return args.all ? Value(commits) : Value(commits.at(0));
}

Value merge_tree(Context& context, const A& args) {
  const GitRepository repository = repository_of(context, args);
  const std::string base =
      args.base.empty() ? repository.read(command({"merge-base"}, args, {args.rev, args.other_rev})) : args.base;
  return repository.read(command({"merge-tree"}, args, {base, args.rev, args.other_rev}));
}

Value remotes(Context& context, const A& args) {
  const Regex entry(R"((\S+)\t(.*) \((fetch|push)\).*)");
  const Regex credentials("^(https?://).*@");
  Dict found;
  for (const std::string& line : split_lines(repository_of(context, args).read({"remote", "--verbose"}))) {
    const auto match = entry.full_match(line);
    if (!match) continue;
    if (!found.contains((*match)[1])) found.set((*match)[1], Dict());
    const std::string url((*match)[2]);
    found.at((*match)[1])
        .edit_dict()
        .set((*match)[3], args.redact ? credentials.replace(url, R"(\1<redacted>@)") : url);
  }
  return found;
}

Value remote_get(Context& context, const A& args) {
  const std::string name = or_else(args.remote, "origin");
  const Value found = remotes(context, args)[name];
  if (found.is_none()) throw Error("Remote '{}' not present in git checkout located at {}", name, args.folder);
  return found;
}

Value remote_set(Context& context, const A& args) {
  const GitRepository repository = repository_of(context, args);
  const std::string name = or_else(args.remote, "origin");
  const Value before = remotes(context, args)[name];
  repository.change(command({"remote", before.is_none() ? "add" : "set-url"}, args, {name, args.url}));
  if (!args.push_url.empty()) {
    repository.change(command({"remote", "set-url", "--push"}, args, {name, args.push_url}));
  } else if (before["push"] != before["fetch"]) {
    repository.change({"config", "--unset-all", "remote." + name + ".pushurl"});
  }
  return remote_get(context, args);
}

Value ls_remote(Context& context, const A& args) {
  const Strings words = command({"ls-remote", flag_if(args.heads, "--heads"), flag_if(args.tags, "--tags")}, args,
                                {or_else(args.remote, "origin"), args.rev});
  Dict commits;
  for (const std::string& line : split_lines(repository_of(context, args).read(words))) {
    if (const Strings parts = split(line, "\t", 1); parts.size() == 2) commits.set(parts[1], parts[0]);
  }
  return commits;
}

Value fetch(Context& context, const A& args) {
  Strings operands{args.remote};
  extend(operands, comma_list(args.items));
  const Regex update(R"([\s*+t]*(?:([0-9a-f]+)\.\.+([0-9a-f]+)|\[(new tag|new branch|tag update)\])\s+(.+?)\s*->)");
  const Dict kinds{{"new tag", "new tags"}, {"new branch", "new branches"}, {"tag update", "updated tags"}};
  Dict news;
  const Strings words = command({"fetch", flag_if(args.force, "--force")}, args, operands);
  for (const std::string& line : split_lines(repository_of(context, args).change_with_remarks(words))) {
    const auto match = update.match(line);
    if (!match) continue;
    const bool is_moved = (*match)[3].empty();
    const std::string kind = is_moved ? "updated branches" : kinds.get((*match)[3]).str();
    if (!news.contains(kind)) news.set(kind, is_moved ? Value(Dict()) : Value(List()));
    if (is_moved) {
      news.at(kind).edit_dict().set((*match)[4], Dict{{"old", (*match)[1]}, {"new", (*match)[2]}});
    } else {
      news.at(kind).edit_list().emplace_back((*match)[4]);
    }
  }
  return news;
}

Value clone(Context& context, const A& args) {
  const std::string target = os::join_path(from_home(args, args.folder), args.name);
  no_repository(context, args).change(command({"clone"}, args, {}, {operand(args.url, "address"), target}));
  return true;
}

Value init(Context& context, const A& args) {
  // YAML has read permissions such as 0660 as the number 660.
  const std::string shared =
      args.shared.is_none() ? "" : (args.shared.is_int() ? "0" : "") + to_lower(args.shared.str());
  return no_repository(context, args)
      .change(command({"init", flag_if(args.bare, "--bare"), setting("--template", args.template_folder),
                       setting("--separate-git-dir", args.git_folder), setting("--shared", shared)},
                      args, {from_home(args, args.folder)}));
}

Value archive(Context& context, const A& args) {
  const std::string prefix = args.prefix.value_or(os::base_name(rstrip(args.folder, "/")) + "/");
  change(context, args,
         command({"archive", setting("--prefix", prefix), setting("--format", args.format),
                  "--output=" + from_home(args, args.name)},
                 args, {or_else(args.rev, "HEAD")}));
  return true;
}

Value branch(Context& context, const A& args) {
  change(context, args, command({"branch"}, args, {args.name}));
  return true;
}

Value tag(Context& context, const A& args) {
  const Strings options = option_words(args.options);
  const bool deletes = contains(options, "-d") || contains(options, "--delete");
  return repository_of(context, args)
      .change_with_remarks(
          command({"tag", setting("--message", args.message)}, args, {args.name, deletes ? "" : args.rev}));
}

Value checkout(Context& context, const A& args) {
  return repository_of(context, args)
      .change_with_remarks(command({"checkout", flag_if(args.force, "--force")}, args, {args.rev}));
}

Value rebase(Context& context, const A& args) {
  const Strings words = command({"rebase"}, args, shell_split(or_else(args.rev, "master")));
  if (contains(words, "-i") || contains(words, "--interactive")) throw Error("Interactive rebases are not supported");
  return change(context, args, words);
}

Value commit(Context& context, const A& args) {
  return change(context, args, command({"commit", "--message=" + args.message}, args, {}, {args.name}));
}

Value discard(Context& context, const A& args) {
  return change(context, args, {"checkout", "--", or_else(args.name, ".")});
}
Value add(Context& context, const A& args) {
  return change(context, args, command({"add", "--verbose"}, args, {}, {args.name}));
}
Value remove(Context& context, const A& args) { return change(context, args, command({"rm"}, args, {}, {args.name})); }
Value pull(Context& context, const A& args) { return change(context, args, command({"pull"}, args)); }
Value push(Context& context, const A& args) {
  return change(context, args, command({"push"}, args, {args.remote, args.rev}));
}
Value merge(Context& context, const A& args) { return change(context, args, command({"merge"}, args, {args.rev})); }
Value reset(Context& context, const A& args) { return change(context, args, command({"reset"}, args)); }
Value stash(Context& context, const A& args) {
  return change(context, args, command({"stash", or_else(args.name, "save")}, args));
}
Value submodule(Context& context, const A& args) {
  return change(context, args, command({"submodule", args.name}, args));
}

Value symbolic_ref(Context& context, const A& args) {
  const Strings words = command({"symbolic-ref"}, args, {args.name, args.rev});
  return words.size() == 2 ? read(context, args, words) : change(context, args, words);
}

Value is_worktree(Context& context, const A& args) {
  const GitRepository repository = repository_of(context, args);
  return repository.ask({"rev-parse", "--git-dir"}).value_or("").find("/worktrees/") != std::string::npos;
}

Value worktrees(Context& context, const A& args) {
  if (args.all && args.stale) throw Error("'all' and 'stale' cannot both be set to True");
  const GitRepository repository = repository_of(context, args);
  Dict found;
  for (const std::string& paragraph : split(repository.read({"worktree", "list", "--porcelain"}), "\n\n")) {
    Dict fields;
    for (const std::string& line : split_lines(paragraph))
      fields.set(split(line, " ", 1).front(), split(line, " ", 1).back());
    const bool is_stale = !os::is_directory(fields.get("worktree").str());
    if (!fields.contains("HEAD") || (!args.all && is_stale != args.stale)) continue;
    const bool is_detached = fields.contains("detached");
    Dict tree{{"stale", is_stale},
              {"HEAD", fields.get("HEAD")},
              {"detached", is_detached},
              {"branch", is_detached ? Value() : Value(split(fields.get("branch").str(), "/", 2).back())}};
    const Strings names =
        is_detached ? split_lines(repository.read({"tag", "--points-at", fields.get("HEAD").str()})) : Strings();
    if (!names.empty()) tree.set("tags", names);
    found.set(fields.get("worktree"), tree);
  }
  return found;
}

constexpr std::string_view rev_doc = "The revision.";
constexpr std::string_view head_doc = "The revision; HEAD by default.";
constexpr std::string_view remote_doc = "The remote; origin by default.";

using Body = Value (*)(Context&, const A&);

Declaration<A> inside(Module& module, std::string_view name, Body body, std::string_view doc) {
  return module.function(name, body, doc).required("cwd", &A::folder, "The repository.");
}

Declaration<A> with_access(Declaration<A> declaration) {
  return declare_git_access(declaration).optional("saltenv", &A::saltenv, "The environment of a salt:// identity.");
}

Declaration<A> with_git_options(Declaration<A> declaration) {
  return with_access(declaration.optional("git_opts", &A::git_options, "Options that go before the command."));
}

Declaration<A> with_options(Declaration<A> declaration) {
  return with_git_options(
      declaration.optional("opts", &A::options, "More of the command's options, as one line or a list."));
}

void declare_readers(Module& module) {
  module.function("git.version", &version, "Return git's version.")
      .optional("versioninfo", &A::all, "As a list of its parts.");
  with_access(inside(module, "git.current_branch", &current_branch, "Return the branch that is checked out."))
      .example("salt '*' git.current_branch /srv/shop");
  with_access(inside(module, "git.describe", &describe_revision, "Name a revision by its nearest tag.")
                  .optional("rev", &A::rev, head_doc));
  with_access(inside(module, "git.revision", &revision, "Return the commit of a revision.")
                  .optional("rev", &A::rev, head_doc)
                  .optional("short", &A::abbreviate, "Abbreviate it."));
  with_options(inside(module, "git.rev_parse", &rev_parse, "Run git rev-parse.").optional("rev", &A::rev, rev_doc));
  with_access(inside(module, "git.list_branches", &branches, "List the branches.")
                  .optional("remote", &A::of_remotes, "Those of the remotes."));
  with_access(inside(module, "git.list_tags", &tags, "List the tags."));
  with_access(inside(module, "git.status", &status, "Return the files that are new, modified, deleted or untracked."));
  with_options(inside(module, "git.diff", &diff, "Run git diff.")
                   .optional("item1", &A::rev, "The revision to compare.")
                   .optional("item2", &A::other_rev, "The one to compare it with."))
      .optional("no_index", &A::no_index, "Compare two files of `paths`.")
      .optional("cached", &A::cached, "Compare what is staged.")
      .optional("paths", &A::items, "Only these.");
  with_options(inside(module, "git.merge_base", &merge_base, "Return the common ancestor of revisions.")
                   .optional("refs", &A::items, "The revisions.")
                   .optional("octopus", &A::octopus, "For a merge of them all at once.")
                   .optional("is_ancestor", &A::is_ancestor, "Say whether the first is an ancestor of the second.")
                   .optional("independent", &A::independent, "Those that no other leads to.")
                   .optional("fork_point", &A::base, "Where the revision forked from this one."))
      .optional("all", &A::all, "List every answer.");
  with_access(inside(module, "git.merge_tree", &merge_tree, "Show a merge without making it.")
                  .required("ref1", &A::rev, "One revision.")
                  .required("ref2", &A::other_rev, "The other.")
                  .optional("base", &A::base, "Their common ancestor."));
  with_access(inside(module, "git.is_worktree", &is_worktree, "Say whether a folder is a linked working tree."));
  with_access(inside(module, "git.list_worktrees", &worktrees, "Return the working trees.")
                  .optional("stale", &A::stale, "Those whose folder is gone instead."))
      .optional("all", &A::all, "Both kinds.");
}

void declare_remote_commands(Module& module) {
  constexpr std::string_view redact_doc = "Hide the credentials in addresses.";
  with_options(inside(module, "git.clone", &clone, "Clone a repository.")
                   .required("url", &A::url, "Its address.")
                   .optional("name", &A::name, "A folder within `cwd` to clone into."))
      .example("salt '*' git.clone /srv/shop https://git.example.com/shop.git");
  with_options(inside(module, "git.fetch", &fetch, "Run git fetch, and return what is new.")
                   .optional("remote", &A::remote, "The remote.")
                   .optional("force", &A::force, "Also take what does not follow from the local refs.")
                   .optional("refspecs", &A::items, "What to fetch."));
  with_options(inside(module, "git.pull", &pull, "Run git pull."))
      .example("salt '*' git.pull /srv/shop opts=--ff-only");
  with_options(inside(module, "git.push", &push, "Run git push.")
                   .optional("remote", &A::remote, "The remote.")
                   .optional("ref", &A::rev, "What to push."));
  with_options(module.function("git.ls_remote", &ls_remote, "Return the commit of each ref of a remote.")
                   .optional("cwd", &A::folder, "A repository, when the remote is not an address.")
                   .optional("remote", &A::remote, remote_doc)
                   .optional("ref", &A::rev, "Only the refs that match this."));
  with_access(module.function("git.remote_refs", &ls_remote, "Return the commit of each ref at an address.")
                  .required("url", &A::remote, "The address.")
                  .optional("heads", &A::heads, "Only branches.")
                  .optional("tags", &A::tags, "Only tags."))
      .optional("filter", &A::rev, "Only the refs that match this.");
  with_access(inside(module, "git.remotes", &remotes, "Return the addresses of each remote."))
      .optional("redact_auth", &A::redact, redact_doc);
  with_access(inside(module, "git.remote_get", &remote_get, "Return the addresses of a remote.")
                  .optional("remote", &A::remote, remote_doc))
      .optional("redact_auth", &A::redact, redact_doc);
  inside(module, "git.remote_set", &remote_set, "Add a remote, or change its addresses.")
      .required("url", &A::url, "Its address.")
      .optional("remote", &A::remote, remote_doc)
      .optional("user", &A::user, "The user who runs git.")
      .inert({"password"}, "Only Windows uses it.")
      .unsupported({"https_user", "https_pass"})
      .optional("push_url", &A::push_url, "Another address to push to.")
      .unsupported({"push_https_user", "push_https_pass"})
      .inert({"ignore_retcode"}, "It changes only the log.");
}

void declare_writers(Module& module) {
  with_options(inside(module, "git.init", &init, "Create a repository.")
                   .optional("bare", &A::bare, "Make it bare.")
                   .optional("template", &A::template_folder, "As git init's --template.")
                   .optional("separate_git_dir", &A::git_folder, "As git init's --separate-git-dir.")
                   .optional("shared", &A::shared, "As git init's --shared."));
  with_options(inside(module, "git.add", &add, "Run git add.").required("filename", &A::name, "The file."));
  with_options(inside(module, "git.rm", &remove, "Run git rm.").required("filename", &A::name, "The file."));
  with_options(
      inside(module, "git.commit", &commit, "Run git commit.").required("message", &A::message, "The message."))
      .optional("filename", &A::name, "Only this file.");
  with_options(inside(module, "git.branch", &branch, "Run git branch.").optional("name", &A::name, "The branch."));
  with_options(inside(module, "git.tag", &tag, "Run git tag.")
                   .required("name", &A::name, "The tag.")
                   .optional("ref", &A::rev, head_doc)
                   .optional("message", &A::message, "Makes it an annotated one."));
  with_options(inside(module, "git.checkout", &checkout, "Run git checkout.")
                   .optional("rev", &A::rev, rev_doc)
                   .optional("force", &A::force, "Discard local changes."))
      .example("salt '*' git.checkout /srv/shop main");
  with_access(inside(module, "git.discard_local_changes", &discard, "Undo the changes that are not staged.")
                  .optional("path", &A::name, "Only under this path."));
  with_options(inside(module, "git.merge", &merge, "Run git merge.").optional("rev", &A::rev, rev_doc));
  with_options(inside(module, "git.rebase", &rebase, "Run git rebase.")
                   .optional("rev", &A::rev, "The revision; master by default."));
  with_options(inside(module, "git.reset", &reset, "Run git reset."));
  with_options(inside(module, "git.stash", &stash, "Run git stash.")
                   .optional("action", &A::name, "Its command; save by default."));
  with_options(
      inside(module, "git.submodule", &submodule, "Run git submodule.").required("command", &A::name, "Its command."));
  with_options(inside(module, "git.symbolic_ref", &symbolic_ref, "Read or set a symbolic ref.")
                   .required("ref", &A::name, "The ref.")
                   .optional("value", &A::rev, "What it is to point to."));
  with_git_options(
      inside(module, "git.archive", &archive, "Export a revision as an archive.")
          .required("output", &A::name, "The file to write.")
          .optional("rev", &A::rev, head_doc)
          .optional("prefix", &A::prefix, "What each name starts with; the repository's folder by default."))
      .optional("format", &A::format, "The format, when the file's name does not say it.");
}

}  // namespace

void declare_git_functions(Module& module) {
  declare_readers(module);
  declare_remote_commands(module);
  declare_writers(module);
}

}  // namespace brine::modules
