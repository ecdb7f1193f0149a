#include <algorithm>

#include "base/text.h"
#include "function/plan.h"
#include "function/registry.h"
#include "modules/git/repository.h"
#include "modules/shared/source.h"
#include "modules/shared/tool.h"
#include "os/files.h"
#include "os/path.h"
#include "os/write.h"

namespace brine::modules {
namespace {

struct CheckoutArgs : GitAccess {
  std::string url;
  std::string target;
  std::string rev = "HEAD";
  std::string branch;
  bool update_head = true;
  bool force_checkout = false;
  bool force_clone = false;
  bool force_fetch = false;
  Value force_reset = false;
  bool submodules = false;
  std::string remote = "origin";
  bool fetch_tags = true;
  bool sync_tags = false;
  bool fetch_remote = true;
  bool bare = false;
  bool mirror = false;
  std::string branches = "*";
  std::string tags = "*";
  std::optional<std::int64_t> depth;
};

using A = CheckoutArgs;

/// What `rev` means at the remote.
struct Goal {
  std::string commit;  // may be abbreviated when `rev` is a commit
  std::string branch;  // empty for a tag or a commit
  bool is_tag = false;
};

std::string abbreviated(const std::string& commit) { return commit.substr(0, 7); }

void check_arguments(const A& args) {
  if (!os::is_absolute(args.target)) throw Error("'target' path must be absolute");
  operand(args.url, "repository");
  operand(args.rev, "revision");
  operand(args.remote, "remote");
  if (!args.branch.empty()) operand(args.branch, "branch");
  // Any other text, such as 'false' in quotes, would count as true and discard somebody's work.
  if (args.force_reset.is_string() && args.force_reset != Value("remote-changes"))
    throw Error("'force_reset' must be one of True, False, or 'remote-changes'");
  if ((args.bare || args.mirror) && args.rev != "HEAD")
    throw Error("'rev' is not compatible with the 'mirror' and 'bare' arguments");
}

Goal goal_of(Context& context, const A& args) {
  const std::string listing =
      GitRepository(context, args, "")
          .read({"ls-remote", "--symref", args.url, args.rev, fmt::format("refs/tags/{}^{{}}", args.rev)});
  Dict commits;
  std::string default_branch;
  for (const std::string& line : split_lines(listing)) {
    const Strings words = split_words(line);
    if (words.size() == 2) commits.set(words[1], words[0]);
    if (words.size() == 3 && words[2] == "HEAD") default_branch = split(words[1], "/", 2).back();
  }
  if (args.rev == "HEAD") return {commits.contains("HEAD") ? commits.get("HEAD").str() : "", default_branch};
  if (const Value* commit = commits.find("refs/heads/" + args.rev)) return {commit->str(), args.rev};
  for (const char* peeled : {"^{}", ""}) {
    if (const Value* commit = commits.find("refs/tags/" + args.rev + peeled)) return {commit->str(), "", true};
  }
  if (strip(to_lower(args.rev), "0123456789abcdef").empty()) return {to_lower(args.rev), ""};
  throw Error("No revision matching '{}' exists in the remote repository", args.rev);
}

void require_room(const A& args) {
  if (os::list_directory(args.target).empty() || args.force_clone) return;
  throw Error(
      "Target '{}' exists, is non-empty and is not a git repository. Set the 'force_clone' option to True to remove "
      "this directory's contents and proceed with cloning the remote repository",
      args.target);
}

void clone(Context& context, const A& args, const std::string& reference) {
  if (args.force_clone && !os::list_directory(args.target).empty()) empty_target(args.target);
  Strings words{"clone", args.mirror ? "--mirror" : args.bare ? "--bare" : "--origin=" + args.remote};
  if (!reference.empty()) extend(words, {"--branch", reference});
  if (args.depth) words.push_back(fmt::format("--depth={}", *args.depth));
  extend(words, {"--", args.url, args.target});
  GitRepository(context, args, "").change(words);
}

/// Brings one working copy to its goal.
class Update {
 public:
  Update(Context& context, const A& args, bool detach)
      : context_(context),
        args_(args),
        repository_(context, args, args.target),
        goal_(goal_of(context, args)),
        detach_(detach) {}

  Plan plan() const { return repository_.exists() ? plan_update() : plan_clone(); }

 private:
  std::string url() const { return without_credentials(args_.url); }
  std::string upstream() const { return args_.remote + "/" + goal_.branch; }
  bool resets() const { return args_.force_reset.truthy(); }
  static Dict revisions(const std::string& before, const std::string& after) {
    return {{"old", before.empty() ? Value() : Value(before)}, {"new", after.empty() ? Value() : Value(after)}};
  }

  Plan plan_clone() const {
    require_room(args_);
    const Dict changes{{"new", fmt::format("{} => {}", url(), args_.target)}};
    return Plan::of(fmt::format("Repository {} would be cloned to {}", url(), args_.target),
                    fmt::format("{} cloned to {}", url(), args_.target),
                    {.changes = changes, .apply = [*this](Outcome& outcome) {
                       clone(context_, args_, goal_.is_tag && args_.depth ? args_.rev : goal_.branch);
                       if (goal_.commit.empty()) return;  // the repository is empty
                       if (detach_ || !args_.branch.empty()) switch_branch();
                       if (goal_.branch.empty() && !detach_) {
                         repository_.change({"reset", "--hard", goal_.commit});
                         if (repository_.ask({"rev-parse", "@{upstream}"}))
                           repository_.change({"branch", "--unset-upstream"});
                         outcome.comment += ". Tracking branch was unset.";
                       }
                       update_submodules();
                       outcome.changes.set("revision", revisions("", repository_.commit_of("HEAD")));
                     }});
  }

  Plan plan_update() const {
    const std::string current =
        repository_.read({"rev-parse", "--git-dir"}).empty() ? "" : repository_.commit_of("HEAD");
    const bool is_dirty = !repository_.read({"status", "--porcelain", "--untracked-files=no"}).empty();
    const bool moves = args_.update_head && !current.starts_with(goal_.commit);
    const bool switches = !args_.branch.empty() && args_.branch != repository_.branch();
    const bool discards = is_dirty && resets() && (moves || args_.force_reset != Value("remote-changes"));
    const bool repoints = repository_.ask({"config", fmt::format("remote.{}.url", args_.remote)}) != args_.url;
    if (!moves && !switches && !discards && !repoints)
      return Plan::nothing(fmt::format("Repository {} is up-to-date", args_.target));
    if (is_dirty && !resets() && (moves || (switches && !args_.force_checkout))) {
      throw Error(
          "Repository would be updated from {} to {}, but there are uncommitted changes. Set 'force_reset' to True to "
          "force "
          "this update and discard these changes.",
          abbreviated(current), abbreviated(goal_.commit));
    }
    Step step{.forecast = Dict{}, .apply = [*this, current, discards, repoints, switches](Outcome& outcome) {
                Strings done;
                if (repoints) point_remote(outcome, done);
                fetch(done);
                if (discards) discard(outcome, current, done);
                if (switches) outcome.changes.set("local branch", revisions(repository_.branch(), args_.branch));
                if (switches || detach_) switch_branch();
                move_head(done);
                update_submodules();
                if (const std::string now = repository_.commit_of("HEAD"); now != current)
                  outcome.changes.set("revision", revisions(current, now));
                outcome.comment = join(done, " ");
              }};
    if (moves) step.forecast->set("revision", revisions(current, goal_.commit));
    return Plan::of(moves ? fmt::format("Remote '{}' would be fetched. Repository would be updated from {} to {}.",
                                        args_.remote, abbreviated(current), abbreviated(goal_.commit))
                          : fmt::format("Repository {} would be updated", args_.target),
                    "", std::move(step));
  }

  void point_remote(Outcome& outcome, Strings& done) const {
    const auto old = repository_.ask({"config", fmt::format("remote.{}.url", args_.remote)});
    repository_.change({"remote", old ? "set-url" : "add", args_.remote, args_.url});
    outcome.changes.set("remotes/" + args_.remote, revisions(without_credentials(old.value_or("")), url()));
    done.push_back(fmt::format("Remote '{}' set to {}.", args_.remote, url()));
  }

  void fetch(Strings& done) const {
    if (goal_.commit.empty() || !repository_.commit_of(goal_.commit).empty()) return;
    if (!args_.fetch_remote)
      throw Error("The revision {} is not in {}, and 'fetch_remote' is False", args_.rev, args_.target);
    Strings words{"fetch", args_.remote,
                  fmt::format("+refs/heads/{0}:refs/remotes/{1}/{0}",
                              args_.depth && !goal_.branch.empty() ? goal_.branch : args_.branches, args_.remote)};
    // With the plus, a tag that the remote has moved does not stop every later update.
    if (args_.fetch_tags || goal_.is_tag)
      words.push_back(fmt::format("+refs/tags/{0}:refs/tags/{0}", args_.fetch_tags ? args_.tags : args_.rev));
    if (args_.sync_tags) words.push_back("--prune");
    if (args_.force_fetch) words.push_back("--force");
    repository_.change(words);
    done.push_back(fmt::format("{} was fetched, resulting in updated refs.", url()));
  }

  void discard(Outcome& outcome, const std::string& current, Strings& done) const {
    repository_.change({"reset", "--hard"});
    if (current.starts_with(goal_.commit)) outcome.changes.set("forced update", true);
    done.emplace_back("Uncommitted changes were discarded.");
  }

  void switch_branch() const {
    Strings words{"checkout"};
    if (args_.force_checkout) words.push_back("--force");
    if (detach_) {
      extend(words, {"--detach", goal_.commit});
    } else if (repository_.commit_of("refs/heads/" + args_.branch).empty()) {
      extend(words, {"-b", args_.branch, goal_.commit});
    } else {
      extend(words, {args_.branch, "--"});
    }
    repository_.change(words);
  }

  void move_head(Strings& done) const {
    if (!args_.update_head || repository_.commit_of("HEAD").starts_with(goal_.commit)) return;
    const std::string destination =
        fmt::format("{} ({})", goal_.branch.empty() ? args_.rev : upstream(), abbreviated(goal_.commit));
    if (repository_.commit_of("HEAD").empty() ||
        repository_.ask({"merge-base", "--is-ancestor", "HEAD", goal_.commit})) {
      repository_.change({"merge", "--ff-only", goal_.commit});
      done.push_back(fmt::format("Repository was fast-forwarded to {}.", destination));
      return;
    }
    if (!resets()) {
      throw Error(
          "Repository would be updated to {}, but this is not a fast-forward merge. Set 'force_reset' to True to force "
          "this update.",
          destination);
    }
    repository_.change({"reset", "--hard", goal_.commit});
    done.push_back(fmt::format("Repository was hard-reset to {}.", destination));
  }

  void update_submodules() const {
    if (args_.submodules) repository_.change({"submodule", "update", "--init", "--recursive"});
  }

  Context& context_;
  const A& args_;
  GitRepository repository_;
  Goal goal_;
  bool detach_;
};

/// The lines of `git ls-remote` or `git show-ref` for the references that a copy without a working tree follows.
Strings followed_references(const A& args, const std::string& listing) {
  Strings lines = split_lines(replace_all(listing, "\t", " "));
  std::erase_if(lines, [&](const std::string& line) {
    return !args.mirror && !contains(line, " refs/heads/") && !contains(line, " refs/tags/");
  });
  return sorted(lines);
}

/// A mirror loses what the remote has lost; a bare clone keeps it.
Plan plan_bare(Context& context, const A& args) {
  const GitRepository repository(context, args, args.target);
  const std::string url = without_credentials(args.url);
  const Strings offered =
      followed_references(args, GitRepository(context, args, "").read({"ls-remote", "--refs", args.url}));
  if (!repository.exists()) {
    require_room(args);
    return Plan::of(fmt::format("Repository {} would be cloned to {}", url, args.target),
                    fmt::format("{} cloned to {} as {}", url, args.target, args.mirror ? "mirror" : "bare repository"),
                    {.changes = {{"new", fmt::format("{} => {}", url, args.target)}},
                     .apply = [&context, &args](Outcome&) { clone(context, args, ""); }});
  }
  if (repository.read({"rev-parse", "--is-bare-repository"}) != "true")
    throw Error("{} has a working tree, so it cannot be kept as a bare repository", args.target);
  const Strings present = followed_references(args, repository.look_up({"show-ref"}).value_or(""));
  if (args.mirror ? present == offered : std::includes(present.begin(), present.end(), offered.begin(), offered.end()))
    return Plan::nothing(fmt::format("Repository {} is up-to-date", args.target));
  return Plan::of(fmt::format("Bare repository at {} would be fetched from {}", args.target, url),
                  fmt::format("Bare repository at {} was fetched from {}", args.target, url),
                  {.changes = {{"fetched", url}}, .apply = [repository, &args](Outcome&) {
                     const std::string heads = fmt::format("{}refs/heads/*:refs/heads/*", args.force_fetch ? "+" : "");
                     repository.change(args.mirror ? Strings{"fetch", "--prune", args.url, "+refs/*:refs/*"}
                                                   : Strings{"fetch", args.url, heads, "+refs/tags/*:refs/tags/*"});
                   }});
}

template <bool detach>
Plan follow(Context& context, const A& args) {
  check_arguments(args);
  if (args.bare || args.mirror) return plan_bare(context, args);
  return Update(context, args, detach).plan();
}

Plan cloned(Context& context, const A& args) {
  check_arguments(args);
  const GitRepository repository(context, args, args.target);
  const std::string url = without_credentials(args.url);
  if (!repository.exists()) {
    require_room(args);
    const std::string place = args.target + (args.branch.empty() ? "" : fmt::format(" with branch '{}'", args.branch));
    return Plan::of(fmt::format("{} would be cloned to {}", url, place), fmt::format("{} cloned to {}", url, place),
                    {.changes = {{"new", fmt::format("{} => {}", url, args.target)}},
                     .apply = [&context, &args](Outcome&) { clone(context, args, args.branch); }});
  }
  const std::string current = repository.branch();
  if (args.branch.empty() || args.branch == current)
    return Plan::nothing(fmt::format("Repository already exists at {}", args.target));
  return Plan::of(
      fmt::format("Branch would be changed to '{}'", args.branch), fmt::format("Branch changed to '{}'", args.branch),
      {.changes = {{"branch", Dict{{"old", current}, {"new", args.branch}}}}, .apply = [repository, &args](Outcome&) {
         repository.change({"checkout", args.branch, "--"});
       }});
}

}  // namespace

void declare_git_checkouts(Module& module) {
  const auto state = [&](std::string_view name, auto body, std::string_view doc, std::string_view example) {
    auto declaration = module.state(name, body, doc);
    declaration.required("name", &A::url, "The address of the repository.")
        .required("target", &A::target, "The folder of the working copy.");
    return declare_git_access(declaration).example(example);
  };
  const auto following = [](Declaration<A> declaration) {
    return declaration.optional("rev", &A::rev, "A branch, a tag or a commit.")
        .optional("remote", &A::remote, "The name of the remote.")
        .optional("force_clone", &A::force_clone, "Empty a target that is no repository.")
        .optional("force_checkout", &A::force_checkout, "Switch branches even when that loses edits.")
        .optional("submodules", &A::submodules, "Update submodules too.");
  };
  following(state("git.latest", &follow<false>, "Clone a repository, and keep it at a revision.",
                  "https://git.example.com/shop.git:\n  git.latest:\n    - target: /srv/shop\n    - rev: main"))
      .optional("branch", &A::branch, "The local branch to check out.")
      .optional("update_head", &A::update_head, "Move the working copy to the revision.")
      .optional("force_reset", &A::force_reset,
                "Discard edits and commits in the way; `remote-changes` only when there is an update.")
      .optional("force_fetch", &A::force_fetch, "Let the branches of a bare repository move backwards.")
      .optional("fetch_tags", &A::fetch_tags, "Fetch all tags.")
      .optional("depth", &A::depth, "Clone only so many commits.")
      .optional("bare", &A::bare, "Keep a repository without a working copy.")
      .optional("mirror", &A::mirror, "The same, with exactly the remote's references.")
      .optional("sync_tags", &A::sync_tags, "When fetching, delete the tags that the remote does not have.")
      .optional("refspec_branch", &A::branches, "A glob for the branches to fetch.")
      .optional("refspec_tag", &A::tags, "A glob for the tags to fetch.");
  following(state("git.detached", &follow<true>, "Check out one revision, on no branch.",
                  "https://git.example.com/shop.git:\n  git.detached:\n    - target: /srv/shop\n    - rev: v1.4"))
      .optional("hard_reset", &A::force_reset, "Discard edits.")
      .optional("fetch_remote", &A::fetch_remote, "Fetch when the revision is missing.");
  state("git.cloned", &cloned, "Clone a repository once.",
        "https://git.example.com/shop.git:\n  git.cloned:\n    - target: /srv/shop")
      .optional("branch", &A::branch, "The branch to check out.");
}

}  // namespace brine::modules
