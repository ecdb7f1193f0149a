#pragma once

#include <optional>
#include <string>

#include "function/context.h"
#include "function/declaration.h"
#include "os/process.h"

namespace brine::modules {

/// As whom git runs, and how it signs in.
struct GitAccess {
  std::string user;
  Strings identity;
  std::string https_user;
  std::string https_pass;
};

/// Runs git in one folder. It never prompts, and a password stays off its command line.
class GitRepository {
 public:
  GitRepository(Context& context, const GitAccess& access, std::string folder)
      : context_(context), access_(access), folder_(std::move(folder)) {}

  /// The trimmed output of a command that only reads; nothing when it fails.
  std::optional<std::string> ask(const Strings& words) const;
  /// The same, but it throws.
  std::string read(const Strings& words) const;
  std::string change(const Strings& words) const;

  bool exists() const;
  /// Empty when there is no such commit.
  std::string commit_of(const std::string& revision) const;
  /// Empty when no branch is checked out.
  std::string branch() const;

 private:
  os::Command command(const Strings& words) const;

  Context& context_;
  const GitAccess& access_;
  std::string folder_;
};

template <class A>
Declaration<A>& declare_git_access(Declaration<A>& declaration) {
  return declaration.optional("user", &A::user, "The user who runs git.")
      .optional("identity", &A::identity, "Private ssh keys on the minion.")
      .optional("https_user", &A::https_user, "The user name for an https address.")
      .optional("https_pass", &A::https_pass, "Its password.")
      .inert({"password"}, "Only Windows uses it.")
      .inert({"output_encoding", "ignore_retcode"}, "It changes only the log.");
}

}  // namespace brine::modules
