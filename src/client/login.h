#pragma once

#include <string>

#include "base/error.h"
#include "base/value.h"

namespace brine::client {

/// The password or the token is not good.
class NotLoggedIn : public Error {
 public:
  using Error::Error;
};

/// The master knows who asks, and that they may not.
class NotAllowed : public Error {
 public:
  using Error::Error;
};

/// Nobody could be given what was asked for.
class BadRequest : public Error {
 public:
  using Error::Error;
};

/// Too many others wait for the same. It may work later.
class Busy : public Error {
 public:
  using Error::Error;
};

/// Logins of this kind have failed so often that the password was not looked at.
class TooManyFailures : public Error {
 public:
  using Error::Error;
};

struct LoginRequest {
  std::string source;  // Salt's `eauth`
  std::string user;
  std::string password;
  bool wants_token = false;
  Value token_seconds{};  // counts only under `token_expire_user_override`
  std::string origin{};   // the address that salt-api had it from
};

struct LoggedIn {
  std::string token;  // empty unless one was wanted or shown
  std::string user;
  std::string source;
  List rules;
  Strings groups;
  // The token's lifetime, in seconds since 1970.
  double start = 0;
  double expire = 0;

  static LoggedIn from_reply(const Value& reply);
  Value to_reply() const;
};

}  // namespace brine::client
