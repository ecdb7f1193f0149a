// The process that checks one login, with the source that is too small for a file of its own.

#include <fcntl.h>
#include <unistd.h>

#include "base/error.h"
#include "formats/json.h"
#include "formats/msgpack.h"
#include "logins/sources.h"
#include "os/descriptor.h"
#include "os/http.h"

namespace brine::logins {
namespace {

constexpr std::size_t max_rest_answer_size = 1 << 20;

std::optional<Account> check_here(const config::Config& config, const Credentials& credentials) {
  if (credentials.source == "pam") return check_pam(config, credentials);
  if (credentials.source == "ldap") return check_ldap(config, credentials);
  if (credentials.source == "file") return check_file(config, credentials);
  if (credentials.source == "rest") return check_rest(config, credentials);
  throw Error("There is no source of logins '{}'", credentials.source);
}

}  // namespace

std::optional<Account> check_rest(const config::Config& config, const Credentials& credentials) {
  const Value& url = config.get("external_auth")["rest"]["^url"];
  if (!url.is_string()) throw Error("external_auth:rest needs a '^url'");
  std::string body;
  const auto collect = [&](std::string_view piece) {
    if (body.append(piece).size() > max_rest_answer_size) throw Error("Its answer is too large");
  };
  const os::HttpResponse response =
      os::send_request({.url = url.as_string(),
                        .method = "POST",
                        .headers = {{"Content-Type", "application/x-www-form-urlencoded"}},
                        .body = fmt::format("username={}&password={}", os::url_quote(credentials.user),
                                            os::url_quote(credentials.password)),
                        .consume = collect});
  if (response.status >= 500) throw Error("It answered with status {}", response.status);
  if (response.status != 200) return std::nullopt;
  // A page that a refusal was redirected to has the status 200 too.
  try {
    const Value answer = formats::parse_json(body);
    if (answer.is_bool() && !answer.truthy()) return std::nullopt;
    return Account{.rules = answer.is_list() ? answer.as_list() : List()};
  } catch (const Error&) {
    throw Error("Its answer is not JSON");
  }
}

void answer_handed_login() {
  constexpr auto dialect = formats::MsgpackDialect::typed;
  const Value question = formats::parse_msgpack(os::read_all(STDIN_FILENO, "standard input"), dialect);
  // What a PAM module prints must not become part of the answer.
  const os::Descriptor output(::fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1));
  if (!output || ::dup2(STDERR_FILENO, STDOUT_FILENO) < 0) os::throw_errno("redirect", "standard output");

  const auto account = check_here(config::Config::from(config::Role::master, question["settings"].as_dict()),
                                  {question["source"].str(), question["user"].str(), question["password"].as_string()});
  Dict answer{{"accepted", account.has_value()}};
  if (account) answer.update({{"groups", account->groups}, {"rules", account->rules}});
  os::write_all(output.get(), formats::write_msgpack(answer, dialect), "standard output");
}

}  // namespace brine::logins
