// The control socket's commands for those who log in, and for salt-api.

#include "base/data.h"
#include "base/text.h"
#include "master/control/control_commands.h"

namespace brine::master {
namespace {

constexpr std::size_t max_hook_path_size = 1000;

client::LoggedIn described(const Login& login, const config::Config& settings, std::string token) {
  return {std::move(token),     login.user,  login.source, rules_for_login(settings, login).value_or(List()),
          login.account.groups, login.start, login.expire};
}

}  // namespace

/// From now on the connection has that user's rights, and has none if this fails.
Value ControlCommands::log_in(const Value& request) {
  // salt-api names the address of its client. Another caller could make up a new one for each guess.
  const bool names_origin = is_administrator() && request["origin"].truthy();
  const std::string origin = names_origin ? request["origin"].str() : "the local user " + account_;
  give_up_rights();
  Login login =
      desk_.check({request["eauth"].str(), request["username"].str(), request["password"].as_string()}, origin);
  if (request["wants_token"].truthy()) token_ = desk_.issue_token(login, request["token_expire"]);
  login_ = std::move(login);
  return described(*login_, core_.permissions(), token_).to_reply();
}

/// The same with a token.
Value ControlCommands::show_token(const Value& request) {
  give_up_rights();
  token_ = request["token"].str();
  confirm_token();
  return described(*login_, core_.permissions(), token_).to_reply();
}

Value ControlCommands::log_out(const Value& /*request*/) {
  if (!token_.empty()) desk_.revoke_token(token_);
  give_up_rights();
  return {};
}

void ControlCommands::give_up_rights() {
  assumed_ = {account_, List()};
  login_.reset();
  token_.clear();
}

void ControlCommands::confirm_token() {
  login_ = desk_.find_token(token_);
  if (login_) return;
  ++core_.metrics.refused_commands;
  throw client::NotLoggedIn("Authentication failure of type \"token\" occurred: it is unknown, or has expired");
}

/// Those of the tokens that no longer count, whose event streams salt-api then ends.
Value ControlCommands::lapsed_tokens(const Value& request) {
  Strings tokens = to_strings(request["tokens"]);
  std::erase_if(tokens, [&](const std::string& token) { return desk_.find_token(token).has_value(); });
  return tokens;
}

/// Whoever has logged in may fire these events, and no others.
Value ControlCommands::fire_hook(const Value& request) {
  const std::string& path = request["path"].as_string();
  if (path.size() > max_hook_path_size || !is_utf8(path) ||
      path.find_first_of(std::string_view("\n\r\0", 3)) != std::string::npos) {
    throw client::BadRequest("The path of a hook must be one line of at most {} bytes", max_hook_path_size);
  }
  Dict data = request["data"].as_dict();
  if (login_) data.set("user", login_->user);
  core_.events.fire(path.empty() ? "salt/netapi/hook" : "salt/netapi/hook/" + path, std::move(data));
  return true;
}

}  // namespace brine::master
