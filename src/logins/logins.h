#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/value.h"
#include "config/config.h"

/// The sources of `external_auth`. They say whether a password is right, and know nothing of permissions.
namespace brine::logins {

struct Credentials {
  std::string source;
  std::string user;
  std::string password;
};

/// What a source knows of somebody whose password is right.
struct Account {
  Strings groups{};
  List rules{};  // only `rest` gives any
};

bool is_source(std::string_view name);

/// Nothing for a wrong name or password. Throws when the source cannot tell, or not within `login_timeout`. A source
/// that loads a library or may wait runs in a `salt-run` of its own, so the caller may have threads and stays small.
std::optional<Account> check(const config::Config& config, const Credentials& credentials);

/// The only argument of that `salt-run`.
inline constexpr std::string_view handed_login_flag = "--check-login";
/// In that process: answers the question on its standard input.
void answer_handed_login();

}  // namespace brine::logins
