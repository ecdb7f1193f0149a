#include "logins/logins.h"

#include "base/data.h"
#include "base/digest.h"
#include "base/error.h"
#include "base/text.h"
#include "formats/msgpack.h"
#include "logins/sources.h"
#include "os/path.h"
#include "os/process.h"

namespace brine::logins {
namespace {

constexpr std::size_t max_name_size = 256;
constexpr std::size_t max_password_size = 16384;

/// A name goes into logs, jobs and events. LDAP passes over spaces around it, which a blacklist would not.
bool is_plausible_name(const std::string& name) {
  for (const unsigned char byte : name) {
    if (byte < ' ' || byte == 0x7f) return false;
  }
  return !name.empty() && name.size() <= max_name_size && is_utf8(name) && strip(name) == name;
}

/// LDAP takes an empty password for an anonymous bind, which succeeds, and C ends one at a NUL.
bool is_plausible_password(const std::string& password) {
  return !password.empty() && password.size() <= max_password_size && password.find('\0') == std::string::npos;
}

std::optional<Account> check_shared_secret(const config::Config& config, const Credentials& credentials) {
  if (!config.flag("sharedsecret")) throw Error("The setting sharedsecret is empty");
  return same_secret(credentials.password, config.text("sharedsecret")) ? std::optional(Account()) : std::nullopt;
}

std::optional<Account> check_in_another_process(const config::Config& config, const Credentials& credentials) {
  constexpr auto dialect = formats::MsgpackDialect::typed;
  const Dict question{{"settings", config.all()},
                      {"source", credentials.source},
                      {"user", credentials.user},
                      {"password", Value::bytes(credentials.password)}};
  const std::string program = os::join_path(os::dir_name(os::executable_path()), "salt-run");
  const os::CommandResult result = os::run({.argv = {program, std::string(handed_login_flag)},
                                            .input = formats::write_msgpack(question, dialect),
                                            .timeout_seconds = config.number("login_timeout")});
  if (result.timed_out) throw Error("It did not answer within the login_timeout of {} s", config.get("login_timeout"));
  if (result.status != 0) throw Error("Its check ended with status {}: {}", result.status, strip(result.err));
  const Value answer = formats::parse_msgpack(result.out, dialect);
  if (answer["accepted"] != true) return std::nullopt;
  return Account{to_strings(answer["groups"]), answer["rules"].as_list()};
}

}  // namespace

bool is_source(std::string_view name) { return contains(Strings{"file", "ldap", "pam", "rest", "sharedsecret"}, name); }

bool same_secret(std::string_view left, std::string_view right) {
  const std::string key = random_bytes(32);
  return hmac("sha256", key, left) == hmac("sha256", key, right);
}

std::optional<Account> check(const config::Config& config, const Credentials& credentials) {
  if (!is_source(credentials.source)) throw Error("Brine does not have it");
  if (!is_plausible_name(credentials.user) || !is_plausible_password(credentials.password)) return std::nullopt;
  return credentials.source == "sharedsecret" ? check_shared_secret(config, credentials)
                                              : check_in_another_process(config, credentials);
}

}  // namespace brine::logins
