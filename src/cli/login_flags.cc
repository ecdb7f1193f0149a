#include "cli/login_flags.h"

#include <unistd.h>

#include <array>
#include <cstdio>

#include "base/log.h"
#include "base/text.h"
#include "os/accounts.h"
#include "os/files.h"
#include "os/process.h"
#include "os/write.h"

namespace brine::cli {
namespace {

std::string token_path(const config::Config& config) {
  std::string path = config.text("token_file");
  if (!path.starts_with("~/")) return path;
  if (const auto home = os::get_env("HOME")) return *home + path.substr(1);
  const auto self = os::find_user(os::current_uid());
  return (self ? self->home : "") + path.substr(1);
}

/// As in Salt, root and the master's own user need no token, and are not held to one.
bool has_token(const config::Config& config) {
  if (os::current_uid() == 0 || !os::is_file(token_path(config))) return false;
  const auto socket = os::status(client::control_socket_path(config));
  return !socket || socket->uid != os::current_uid();
}

/// One's own account, unless another is typed.
std::string ask_for_user() {
  std::fputs("username: ", stderr);
  std::array<char, 512> typed{};
  if (std::fgets(typed.data(), typed.size(), stdin) == nullptr) throw Exit{1, "\nNobody answered; use --username."};
  if (const std::string_view name = strip(typed.data()); !name.empty()) return std::string(name);
  const auto self = os::find_user(os::current_uid());
  return self ? self->name : "";
}

std::string ask_for_password() {
  const char* typed = getpass("password: ");
  if (typed == nullptr) os::throw_errno("read", "the password");
  return typed;
}

}  // namespace

LoginFlags::LoginFlags(CommandLine& line) : line_(line) {
  line.section("Logging in");
  line.option("-a,--auth,--eauth,--external-auth", "SOURCE", source_, "Log in with this source of `external_auth`");
  line.option("--username", "NAME", user_, "As this user; it is asked for without it");
  line.option("--password", "TEXT", password_, "Other users can see it here; it is asked for without it");
  line.flag("-T,--make-token", keeps_token_, "Keep a token in ~/salt_token, for the commands that follow");
}

bool LoginFlags::is_wanted(const config::Config& config) const {
  if (source_.empty() && (keeps_token_ || !user_.empty() || !password_.empty()))
    line_.fail("-T, --username and --password need -a with a source, such as pam");
  return !source_.empty() || has_token(config);
}

void LoginFlags::log_in_with_password(const config::Config& config, client::Client& master) const {
  client::LoginRequest request{.source = source_, .user = user_.empty() ? ask_for_user() : user_};
  request.password = password_.empty() ? ask_for_password() : password_;
  request.wants_token = keeps_token_;
  const client::LoggedIn login = master.log_in(request);
  if (keeps_token_) os::write_file(token_path(config), login.token, {.mode = 0600});
}

bool LoginFlags::log_in(const config::Config& config, client::Client& master) const {
  if (!is_wanted(config)) return false;
  if (!source_.empty()) {
    log_in_with_password(config, master);
    return true;
  }
  try {
    master.show_token(std::string(strip(os::read_file(token_path(config)))));
    return true;
  } catch (const client::NotLoggedIn&) {
    log::warning("The token in {} has expired, or was revoked. Make another with -T and -a", token_path(config));
    master = client::Client(config);
    return false;
  }
}

}  // namespace brine::cli
