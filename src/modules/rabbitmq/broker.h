#pragma once

#include <string>

#include "function/context.h"

/// Driving RabbitMQ, through rabbitmqctl and rabbitmq-plugins. All of it throws Unavailable when they are missing or
/// the broker is down.
namespace brine::modules::rabbitmq {

struct BrokerArgs {
  std::string runas;
  std::string name;  // of a user, a policy or a plugin
  std::string vhost = "/";
  std::optional<std::string> password;
  Value tags;
  std::string pattern;
  Value definition;
  std::int64_t priority = 0;
  std::string apply_to;
};

/// The output of a command that changes something. `operands` may start with "-".
std::string control(Context& context, const BrokerArgs& args, Strings command, const Strings& operands = {});

/// The user `name`, with its `tags` as a list and its `password_hash`; None when there is none.
Value find_user(Context& context, const BrokerArgs& args);
bool has_vhost(Context& context, const BrokerArgs& args);
/// `{vhost: {configure, write, read}}` of the user `name`.
Dict permissions_of(Context& context, const BrokerArgs& args);
/// `{name: {pattern, apply_to, definition, priority}}` of `vhost`, all as text.
Dict policies_of(Context& context, const BrokerArgs& args);
bool is_enabled(Context& context, const BrokerArgs& args);

/// Throws for a password that rabbitmqctl would alter on reading it.
void check_password(const BrokerArgs& args);
/// Whether `password` is the user's, by its salted hash.
bool has_password(const BrokerArgs& args, const Value& user);
/// A policy's `definition`, which is given as a dict or as JSON.
Value definition_of(const BrokerArgs& args);
Strings tags_of(const BrokerArgs& args);

// Each returns what the tool said.
std::string add_user(Context& context, const BrokerArgs& args);
/// Clears it when there is no `password`.
std::string set_password(Context& context, const BrokerArgs& args);
std::string set_tags(Context& context, const BrokerArgs& args);
std::string set_policy(Context& context, const BrokerArgs& args);
/// `verb` is "enable" or "disable".
std::string switch_plugin(Context& context, const BrokerArgs& args, const std::string& verb);

inline constexpr std::string_view runas_doc = "The account that runs RabbitMQ's tools.";

}  // namespace brine::modules::rabbitmq
