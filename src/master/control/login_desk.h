#pragma once

#include <atomic>
#include <condition_variable>
#include <map>
#include <mutex>
#include <optional>
#include <string>

#include "logins/logins.h"
#include "master/access.h"
#include "master/core.h"

namespace brine::master {

/// Checks passwords and keeps tokens. Threads may share it, and each waits only for its own login.
class LoginDesk {
 public:
  explicit LoginDesk(Core& core) : core_(core) {}

  /// Throws client::NotLoggedIn, never at once and alike for every cause, or client::Busy. Failures are counted for
  /// each user and `origin`, so that a stranger's guesses do not slow that user down.
  Login check(const logins::Credentials& credentials, const std::string& origin);

  /// Gives `login` its lifetime: `wanted_seconds` if the user may choose, else `token_expire`.
  std::string issue_token(Login& login, const Value& wanted_seconds);
  /// Nothing for a token that is unknown or has expired, or whose holder `external_auth` no longer names.
  std::optional<Login> find_token(const std::string& token);
  void revoke_token(const std::string& token);

 private:
  struct Failures {
    int count = 0;
    double latest = 0;
    double next_turn = 0;
  };
  struct Crowd {
    int checking = 0;
    int waiting = 0;
  };

  void await_turn(const std::string& guesser);
  void note_outcome(const std::string& guesser, bool succeeded);
  std::optional<logins::Account> ask_source(const config::Config& settings, const logins::Credentials& credentials);
  void make_table();

  Core& core_;
  std::atomic<bool> has_table_ = false;
  std::mutex mutex_;
  std::condition_variable check_ended_;
  std::map<std::string, Failures> failures_;
  std::map<std::string, Crowd> crowds_;  // by source
};

}  // namespace brine::master
