#include "master/control/login_desk.h"

#include <algorithm>
#include <chrono>

#include "base/chance.h"
#include "base/data.h"
#include "base/digest.h"
#include "base/log.h"
#include "base/text.h"
#include "client/client.h"
#include "os/clock.h"
#include "store/tokens.h"

namespace brine::master {
namespace {

/// Every refusal takes this long and a little more, so that its time does not tell whether the user exists.
constexpr double refusal_seconds = 1;
/// After so many failures, attempts take turns, however many connections they come on.
constexpr int free_failures = 5;
constexpr double turn_seconds = 1;
constexpr double max_turn_wait_seconds = 20;
constexpr double failure_memory_seconds = 300;
constexpr std::size_t max_remembered_guessers = 10'000;

constexpr int max_checks_of_a_source = 16;
constexpr int max_waiting_for_a_source = 48;

constexpr std::size_t token_bytes = 20;
constexpr double max_token_seconds = 100 * 365 * 86400.0;
constexpr std::size_t max_shown_name_size = 80;

std::string shown(const std::string& name) { return Value::text_or_bytes(name.substr(0, max_shown_name_size)).repr(); }

/// Under `sharedsecret` all names have one password, so a new name is no new start.
std::string guesser_of(const logins::Credentials& credentials, const std::string& origin) {
  const std::string user = credentials.source == "sharedsecret" ? "" : to_lower(to_valid_utf8(credentials.user));
  return hex_digest("sha256", join({origin, credentials.source, user}, "\n"));
}

bool may_choose_lifetime(const Value& setting, const Login& login) {
  return setting == true || contains(to_strings(setting[login.source]), login.user);
}

double lifetime_of(const config::Config& settings, const Login& login, const Value& wanted) {
  if (wanted.is_none() || !may_choose_lifetime(settings.get("token_expire_user_override"), login))
    return std::min(settings.number("token_expire"), max_token_seconds);
  const double seconds = parse_float(wanted.str()).value_or(0);
  if (!(seconds > 0 && seconds <= max_token_seconds))
    throw client::BadRequest("token_expire must be a number of seconds above 0, and of at most 100 years");
  return seconds;
}

}  // namespace

void LoginDesk::await_turn(const std::string& guesser) {
  double wait = 0;
  {
    const std::lock_guard lock(mutex_);
    const double now = os::monotonic_time();
    const auto found = failures_.find(guesser);
    if (found == failures_.end() || found->second.count < free_failures) return;
    wait = std::max(found->second.next_turn - now, 0.0);
    if (wait > max_turn_wait_seconds) throw client::TooManyFailures("Too many logins have failed; try again later");
    found->second.next_turn = now + wait + turn_seconds;
  }
  os::sleep_seconds(wait);
}

void LoginDesk::note_outcome(const std::string& guesser, bool succeeded) {
  const std::lock_guard lock(mutex_);
  if (succeeded) {
    failures_.erase(guesser);
    return;
  }
  const double now = os::monotonic_time();
  std::erase_if(failures_, [&](const auto& entry) { return now - entry.second.latest > failure_memory_seconds; });
  if (failures_.size() >= max_remembered_guessers && !failures_.contains(guesser))
    failures_.erase(std::ranges::min_element(failures_, {}, [](const auto& entry) { return entry.second.count; }));
  Failures& failures = failures_[guesser];
  ++failures.count;
  failures.latest = now;
}

/// Each source has places of its own, so one that hangs leaves the others alone.
std::optional<logins::Account> LoginDesk::ask_source(const config::Config& settings,
                                                     const logins::Credentials& credentials) {
  std::unique_lock lock(mutex_);
  Crowd& crowd = crowds_[credentials.source];
  const auto has_place = [&] { return crowd.checking < max_checks_of_a_source; };
  if (crowd.waiting < max_waiting_for_a_source) {
    ++crowd.waiting;
    check_ended_.wait_for(lock, std::chrono::duration<double>(settings.number("login_timeout")), has_place);
    --crowd.waiting;
  }
  if (!has_place()) throw client::Busy("Too many logins wait for '{}'; try again later", credentials.source);
  ++crowd.checking;
  lock.unlock();

  std::optional<logins::Account> account;
  try {
    account = logins::check(settings, credentials);
  } catch (const std::exception& error) {
    warn_sparingly(fmt::format("The source of logins '{}' failed. {}", credentials.source, error.what()));
  }
  lock.lock();
  --crowd.checking;
  check_ended_.notify_all();
  return account;
}

Login LoginDesk::check(const logins::Credentials& credentials, const std::string& origin) {
  const config::Config settings = core_.permissions();
  const std::string guesser = guesser_of(credentials, origin);
  await_turn(guesser);
  const double start = os::monotonic_time();

  const bool is_enabled = settings.get("external_auth").as_dict().contains(credentials.source);
  const auto account = is_enabled ? ask_source(settings, credentials) : std::nullopt;
  Login login{credentials.source, credentials.user, account.value_or(logins::Account())};
  const bool succeeded = account && rules_for_login(settings, login);
  note_outcome(guesser, succeeded);
  const std::string who = fmt::format("{} by {} from {}", shown(login.user), shown(login.source), origin);
  if (succeeded) {
    log::info("Logged in: {}", who);
    return login;
  }

  ++core_.metrics.refused_commands;
  warn_sparingly(fmt::format("Authentication failure of {}{}", who,
                             !is_enabled ? ": external_auth lacks that source"
                             : account   ? ": external_auth names neither the user nor a group of theirs"
                                         : ""));
  os::sleep_seconds(std::max(start + refusal_seconds * (1 + random_share() / 4) - os::monotonic_time(), 0.0));
  throw client::NotLoggedIn("Authentication failure of type \"eauth\" occurred for user {}", shown(login.user));
}

void LoginDesk::make_table() {
  if (has_table_) return;
  core_.recorder.write(&store::make_token_table);
  has_table_ = true;
}

std::string LoginDesk::issue_token(Login& login, const Value& wanted_seconds) {
  login.start = os::unix_time();
  login.expire = login.start + lifetime_of(core_.permissions(), login, wanted_seconds);
  std::string token = to_hex(random_bytes(token_bytes));
  const Dict holder{{"eauth", login.source},        {"name", login.user},   {"groups", login.account.groups},
                    {"rules", login.account.rules}, {"start", login.start}, {"expire", login.expire}};
  make_table();
  core_.recorder.write([&](store::Store& store) {
    store::expire_tokens(store, store_time());
    store::add_token(store, token, holder, static_cast<std::int64_t>(login.expire) + 1);
  });
  return token;
}

std::optional<Login> LoginDesk::find_token(const std::string& token) {
  const config::Config settings = core_.permissions();
  if (token.size() != 2 * token_bytes || !settings.flag("external_auth")) return std::nullopt;
  make_table();
  std::optional<Value> found;
  core_.recorder.read([&](store::Store& store) { found = store::find_token(store, token); });
  if (!found) return std::nullopt;
  const Value& holder = *found;
  Login login{holder["eauth"].str(),
              holder["name"].str(),
              {to_strings(holder["groups"]), holder["rules"].as_list()},
              holder["start"].as_float(),
              holder["expire"].as_float()};
  if (os::unix_time() >= login.expire || !rules_for_login(settings, login)) return std::nullopt;
  return login;
}

void LoginDesk::revoke_token(const std::string& token) {
  core_.recorder.write([&](store::Store& store) { store::remove_token(store, token); });
}

}  // namespace brine::master
