#include "modules/git/repository.h"

#include "base/error.h"
#include "base/text.h"
#include "modules/accounts/accounts.h"
#include "modules/shared/source.h"
#include "modules/shared/tool.h"
#include "os/files.h"

namespace brine::modules {
namespace {

/// The values reach it through the environment, so they are never parsed by its shell.
constexpr const char* credential_helper =
    R"(credential.helper=!f() { printf 'username=%s\npassword=%s\n' "$BRINE_GIT_USER" "$BRINE_GIT_PASSWORD"; }; f)";

std::string checked_output(const Strings& words, const os::CommandResult& result) {
  if (result.status != 0) throw Error("git {} failed: {}", words.front(), without_credentials(complaint_of(result)));
  return to_valid_utf8(strip(result.out));
}

}  // namespace

os::Command GitRepository::command(const Strings& words) const {
  os::Command git = tool({"git"});
  git.env.insert(git.env.end(), {{"GIT_TERMINAL_PROMPT", "0"}, {"GIT_OPTIONAL_LOCKS", "0"}});
  if (!folder_.empty()) extend(git.argv, {"-C", folder_});
  git.user = access_.user.empty() ? context_.default_runas : access_.user;
  if (!git.user.empty()) git.env.emplace_back("HOME", existing_user(git.user).home);
  if (!access_.identity.empty()) {
    std::string ssh = "ssh -o BatchMode=yes -o IdentitiesOnly=yes";
    for (const std::string& key : access_.identity) ssh += " -i " + shell_quote(fetch_source(context_, {.url = key}));
    git.env.emplace_back("GIT_SSH_COMMAND", ssh);
  }
  if (!access_.https_user.empty()) {
    git.env.insert(git.env.end(), {{"BRINE_GIT_USER", access_.https_user}, {"BRINE_GIT_PASSWORD", access_.https_pass}});
    extend(git.argv, {"-c", "credential.helper=", "-c", credential_helper});
  }
  extend(git.argv, words);
  return git;
}

std::optional<std::string> GitRepository::ask(const Strings& words) const {
  const os::CommandResult result = os::run(command(words));
  if (result.status != 0) return std::nullopt;
  return checked_output(words, result);
}

std::string GitRepository::read(const Strings& words) const { return checked_output(words, os::run(command(words))); }
std::string GitRepository::change(const Strings& words) const {
  return checked_output(words, attempt_change(context_, command(words)));
}

bool GitRepository::exists() const {
  return os::exists(folder_ + "/.git") || (os::is_file(folder_ + "/HEAD") && os::is_directory(folder_ + "/objects"));
}

std::string GitRepository::commit_of(const std::string& revision) const {
  return ask({"rev-parse", "--verify", "--quiet", operand(revision, "revision") + "^{commit}"}).value_or("");
}

std::string GitRepository::branch() const { return ask({"symbolic-ref", "--quiet", "--short", "HEAD"}).value_or(""); }

}  // namespace brine::modules
