#pragma once

#include <functional>
#include <optional>
#include <string>

#include "base/error.h"
#include "base/value.h"
#include "client/login.h"
#include "config/config.h"
#include "logins/logins.h"
#include "messages/job.h"

/// Who may run what: `publisher_acl`, `external_auth` and the blacklist for users; `peer`, `peer_run` and `mine_get`
/// for minions.
namespace brine::master {

using NotAuthorized = client::NotAllowed;

/// Somebody whose password a source of `external_auth` has accepted.
struct Login {
  std::string source;
  std::string user;
  logins::Account account{};
  // The lifetime of their token, if they have one.
  double start = 0;
  double expire = 0;
};

/// Whether `pattern` matches all of `name`, as a glob or, if it is a valid one, as a regular expression.
bool names(const std::string& pattern, std::string_view name);

/// One function of a job.
struct Call {
  std::string function;
  List arguments;
};

/// One call, or those of a compound job.
std::vector<Call> calls_of(const Value& function, const Value& arguments);

/// The rules that a setting gives to a user, whom a key names().
List rules_for_user(const Value& setting, const std::string& user);
/// The rules that a setting gives to a minion, whose id a key matches as a regular expression from its start.
List rules_for_minion(const Value& setting, const std::string& id);

/// The rules of the user's name and groups, and of '*' unless another key names the user. Nothing when `external_auth`
/// does not let them in at all.
std::optional<List> rules_for_login(const config::Config& settings, const Login& login);

/// Turns a compound target into sorted ids.
using Resolver = std::function<Strings(const std::string& target)>;

/// The one check of a job for minions, whoever asks and by whatever way: the blacklist, then the rules, if there are
/// any.
bool may_publish(const config::Config& settings, const Job& job, const std::optional<List>& rules,
                 const Strings& minions, const Resolver& resolve);
/// The same for a runner_job(), which only rules that start with '@' allow: `@runner`, `@wheel` or `@MODULE`, each
/// alone or with a list of functions.
bool may_run_on_master(const config::Config& settings, const Job& job, const List& rules);

/// Whether the rules let each of `minions` run each call. A rule is a regular expression for functions, or maps a
/// compound target to such; a function may map to patterns for its `args` and `kwargs`.
bool permits(const List& rules, const std::vector<Call>& calls, const Strings& minions, const Resolver& resolve);
/// Whether a rule that is a plain regular expression matches the function.
bool permits_function(const List& rules, const std::string& function);

bool is_blacklisted(const Value& blacklist, const std::string& user, const std::vector<Call>& calls);

/// Other users can reach the master only when the settings give them some way in.
unsigned control_socket_mode(const config::Config& config);

/// Throws for a setting of these whose shape is wrong, so that a mistake never passes for a rule.
void check_access_settings(const config::Config& config);

}  // namespace brine::master
