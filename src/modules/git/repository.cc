#include "modules/git/repository.h"

#include "base/data.h"
#include "base/error.h"
#include "base/log.h"
#include "base/text.h"
#include "modules/accounts/accounts.h"
#include "modules/shared/source.h"
#include "modules/shared/tool.h"
#include "os/encoding.h"
#include "os/files.h"
#include "os/path.h"

namespace brine::modules {
namespace {

/// The values reach it through the environment, so they are never parsed by its shell.
constexpr const char* credential_helper =
    R"(credential.helper=!f() { printf 'username=%s\npassword=%s\n' "$BRINE_GIT_USER" "$BRINE_GIT_PASSWORD"; }; f)";

}  // namespace

Strings option_words(const Value& options) {
  return options.is_string() ? shell_split(options.as_string()) : to_strings(options);
}

/// ssh(1) ignores a key that others can read. The folder stays this process's, so the user cannot put links in it.
std::string GitRepository::private_copy(const std::string& key, const std::string& user) const {
  const os::WriteAccess scratch(os::WriteAccess::allowed);
  const std::string& folder = key_folders_.emplace_back(std::make_shared<os::TemporaryDirectory>())->path();
  std::string copy = os::join_path(folder, "identity");
  os::Attributes attributes{.mode = 0600};
  if (!user.empty()) attributes.uid = existing_user(user).uid;
  os::copy_file(key, copy, attributes);
  os::set_attributes(folder, {.mode = 0711});
  return copy;
}

std::string GitRepository::ssh_command(const std::string& user) const {
  std::string keys;
  for (const std::string& key : access_.identity) {
    const SourceFile source{.url = key, .saltenv = access_.saltenv};
    if (const auto path = find_source(context_, source)) {
      keys += " -i " + shell_quote(source.is_salt() ? private_copy(*path, user) : *path);
    } else {
      log::warning("The identity {} does not exist", key);
    }
  }
  if (keys.empty()) throw Error("The following identity file(s) were not found: {}", join(access_.identity, ", "));
  return "ssh -o BatchMode=yes -o IdentitiesOnly=yes" + keys;
}

std::string GitRepository::output_of(const Strings& words, const os::CommandResult& result) const {
  if (result.status != 0) throw Error("git {} failed: {}", words.front(), without_credentials(complaint_of(result)));
  const std::string& encoding = access_.output_encoding;
  return to_valid_utf8(rstrip(encoding.empty() ? result.out : os::transcode(result.out, encoding, "utf-8")));
}

os::Command GitRepository::command(const Strings& words) const {
  os::Command git = tool({"git"});
  git.env.insert(git.env.end(), {{"GIT_TERMINAL_PROMPT", "0"}, {"GIT_OPTIONAL_LOCKS", "0"}});
  if (!folder_.empty()) extend(git.argv, {"-C", folder_});
  git.user = access_.user.empty() ? context_.default_runas : access_.user;
  if (!git.user.empty()) git.env.emplace_back("HOME", existing_user(git.user).home);
  if (!access_.identity.empty()) {
    if (ssh_command_.empty()) ssh_command_ = ssh_command(git.user);
    git.env.emplace_back("GIT_SSH_COMMAND", ssh_command_);
  }
  if (!access_.https_user.empty()) {
    git.env.insert(git.env.end(), {{"BRINE_GIT_USER", access_.https_user}, {"BRINE_GIT_PASSWORD", access_.https_pass}});
    extend(git.argv, {"-c", "credential.helper=", "-c", credential_helper});
  }
  extend(git.argv, option_words(access_.git_options));
  extend(git.argv, words);
  return git;
}

std::optional<std::string> GitRepository::ask(const Strings& words) const {
  const os::CommandResult result = os::run(command(words));
  if (result.status != 0) return std::nullopt;
  return output_of(words, result);
}

std::optional<std::string> GitRepository::look_up(const Strings& words) const {
  const os::CommandResult result = os::run(command(words));
  if (result.status == 1) return std::nullopt;
  return output_of(words, result);
}

std::string GitRepository::read(const Strings& words, int harmless_status) const {
  os::CommandResult result = os::run(command(words));
  if (result.status == harmless_status) result.status = 0;
  return output_of(words, result);
}

std::string GitRepository::change_with_remarks(const Strings& words) const {
  os::Command git = command(words);
  git.merge_stderr = true;
  return without_credentials(output_of(words, attempt_change(context_, git)));
}

std::string GitRepository::change(const Strings& words) const {
  return output_of(words, attempt_change(context_, command(words)));
}

bool GitRepository::exists() const {
  return os::exists(folder_ + "/.git") || (os::is_file(folder_ + "/HEAD") && os::is_directory(folder_ + "/objects"));
}

std::string GitRepository::commit_of(const std::string& revision) const {
  return ask({"rev-parse", "--verify", "--quiet", operand(revision, "revision") + "^{commit}"}).value_or("");
}

std::string GitRepository::branch() const { return ask({"symbolic-ref", "--quiet", "--short", "HEAD"}).value_or(""); }

void empty_target(const std::string& folder) {
  const std::string path = os::normalize_path(folder);
  if (const auto status = os::link_status(path); status && status->is_symlink()) {
    os::remove_file(path);
    return;
  }
  for (const std::string& name : os::list_directory(path)) os::remove_tree(os::join_path(path, name));
}

}  // namespace brine::modules
