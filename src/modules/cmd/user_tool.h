#pragma once

#include <string>

#include "function/context.h"
#include "os/process.h"

/// Running a language's package manager, which a user may have installed, or configured, in their home.
namespace brine::modules {

struct Session {
  std::string user{};  // empty: the state's `runas`, else the minion's account
  std::string cwd{};   // empty: their home
  Value env{};         // a dict, or a list of dicts
};

/// `argv` with the login environment of the session's user. Throws Unavailable when the user, the folder or the program
/// is missing; `package` is what to install for the last.
os::Command user_tool(const Context& context, const Session& session, const Strings& argv, std::string_view package);

/// What tells one session from another, for ask_once().
Value identity_of(const Context& context, const Session& session);

/// Whether a web address in `text` carries a password or a token, which must then stay off the command line.
bool holds_credentials(const std::string& text);

}  // namespace brine::modules
