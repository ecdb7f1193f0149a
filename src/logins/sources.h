#pragma once

#include "logins/logins.h"

/// Each is like check(), but works in this process and may wait for ever. The name and the password are not empty, and
/// hold no NUL.
namespace brine::logins {

std::optional<Account> check_pam(const config::Config& config, const Credentials& credentials);
std::optional<Account> check_ldap(const config::Config& config, const Credentials& credentials);
std::optional<Account> check_file(const config::Config& config, const Credentials& credentials);
std::optional<Account> check_rest(const config::Config& config, const Credentials& credentials);

/// Its time tells nothing about where the two differ.
bool same_secret(std::string_view left, std::string_view right);

}  // namespace brine::logins
