#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "function/context.h"
#include "function/declaration.h"
#include "os/process.h"
#include "os/write.h"

namespace brine::modules {

/// As whom git runs, and how it signs in.
struct GitAccess {
  std::string user;
  Strings identity;
  std::string https_user;
  std::string https_pass;
  std::string output_encoding;
  std::string saltenv;
  Value git_options;
};

/// Options that are written as one line, or as a list.
Strings option_words(const Value& options);

/// Runs git in one folder. It never prompts, and a password stays off its command line.
class GitRepository {
 public:
  GitRepository(Context& context, const GitAccess& access, std::string folder)
      : context_(context), access_(access), folder_(std::move(folder)) {}

  /// The trimmed output of a command that only reads; nothing when it fails.
  std::optional<std::string> ask(const Strings& words) const;
  /// The same, but only status 1, which git gives for "not found", is no error.
  std::optional<std::string> look_up(const Strings& words) const;
  /// The same, but any failure throws, unless its status is `harmless_status`.
  std::string read(const Strings& words, int harmless_status = 0) const;
  std::string change(const Strings& words) const;
  /// With what git says on standard error, where some commands report.
  std::string change_with_remarks(const Strings& words) const;

  bool exists() const;
  /// Empty when there is no such commit.
  std::string commit_of(const std::string& revision) const;
  /// Empty when no branch is checked out.
  std::string branch() const;

 private:
  os::Command command(const Strings& words) const;
  std::string output_of(const Strings& words, const os::CommandResult& result) const;
  std::string ssh_command(const std::string& user) const;
  std::string private_copy(const std::string& key, const std::string& user) const;

  Context& context_;
  const GitAccess& access_;
  std::string folder_;
  // Made on first use.
  mutable std::string ssh_command_;
  mutable std::vector<std::shared_ptr<os::TemporaryDirectory>> key_folders_;
};

/// Makes room for a repository. A link goes itself; what it leads to stays.
void empty_target(const std::string& folder);

template <class A>
Declaration<A>& declare_git_access(Declaration<A>& declaration) {
  return declaration.optional("user", &A::user, "The user who runs git.")
      .optional("identity", &A::identity, "Private ssh keys, on the minion or under salt://.")
      .optional("https_user", &A::https_user, "The user name for an https address.")
      .optional("https_pass", &A::https_pass, "Its password.")
      .optional("output_encoding", &A::output_encoding, "The encoding of git's output, when it is not UTF-8.")
      .inert({"password"}, "Only Windows uses it.")
      .inert({"ignore_retcode"}, "It changes only the log.");
}

}  // namespace brine::modules
