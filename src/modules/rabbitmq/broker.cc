// How RabbitMQ is read and changed, and the execution functions that do no more than that.

#include "modules/rabbitmq/broker.h"

#include "base/data.h"
#include "base/digest.h"
#include "base/text.h"
#include "formats/json.h"
#include "function/registry.h"
#include "modules/shared/ask_once.h"
#include "modules/shared/resource.h"
#include "os/accounts.h"
#include "os/files.h"

namespace brine::modules {
namespace rabbitmq {
namespace {

constexpr int node_unreachable = 69;

os::Command broker_tool(const std::string& program, const std::string& user, const Strings& arguments) {
  os::Command command = tool({require_program(program, "rabbitmq-server")});
  extend(command.argv, arguments);
  command.env = {{"LC_ALL", "C.UTF-8"}};  // Elixir reads names as Latin-1 otherwise
  command.user = user;
  // Erlang finds the cookie that admits it in the home.
  const auto account = user.empty() ? os::find_user(os::current_uid()) : os::find_user(user);
  if (account && !(user.empty() && os::get_env("HOME"))) command.env.emplace_back("HOME", account->home);
  return command;
}

/// For root, the packages' wrapper passes its arguments through `su -c`, where a shell would expand them. The
/// broker's own account gets past that.
os::Command rabbitmqctl(const BrokerArgs& args, const Strings& arguments) {
  const bool is_root = args.runas == "root" || (args.runas.empty() && os::current_uid() == 0);
  const bool is_packaged = os::find_user("rabbitmq") && os::exists("/usr/lib/rabbitmq/bin/rabbitmqctl");
  return broker_tool("rabbitmqctl", is_root && is_packaged ? "rabbitmq" : args.runas, arguments);
}

std::string output_of(const os::CommandResult& result) {
  if (result.status == 0) return to_valid_utf8(strip(result.out));
  if (result.status == node_unreachable || contains(result.err, "app to be running")) {
    throw Unavailable("RabbitMQ cannot be reached; start rabbitmq-server: {}",
                      split_lines(complaint_of(result)).front());
  }
  throw Error("RabbitMQ command failed: {}", complaint_of(result));
}

/// Each start of rabbitmqctl takes about a second, and this one question covers users, vhosts, permissions and
/// policies.
List defined(Context& context, const BrokerArgs& args, std::string_view kind) {
  const Value definitions = ask_once(context, {"rabbitmqctl", args.runas}, [&] {
    const std::string output = "\n" + output_of(os::run(rabbitmqctl(args, {"export_definitions", "--silent", "-"})));
    return formats::parse_json(output.substr(std::min(output.find("\n{"), output.size())));
  });
  return to_list(definitions[kind]);
}

/// Before 3.9, they are one text with commas.
Strings listed_tags(const Value& user) { return user["tags"].truthy() ? comma_list(user["tags"]) : Strings{}; }

/// By the other of "user" and "vhost".
Dict permissions_where(Context& context, const BrokerArgs& args, std::string_view column, const std::string& value) {
  Dict found;
  for (const Value& row : defined(context, args, "permissions")) {
    if (row[column] != value) continue;
    found.set(row[column == "user" ? "vhost" : "user"],
              Dict{{"configure", row["configure"]}, {"write", row["write"]}, {"read", row["read"]}});
  }
  return found;
}

Strings plugins(Context& context, const BrokerArgs& args, bool only_enabled) {
  Strings arguments{"list", "--minimal", "--silent"};
  if (only_enabled) arguments.emplace_back("--implicitly-enabled");
  return to_strings(ask_once(context, {"rabbitmq-plugins", args.runas, arguments}, [&] {
    Strings names = split_lines(output_of(os::run(broker_tool("rabbitmq-plugins", args.runas, arguments))));
    std::erase_if(names, [](const std::string& line) { return line.empty() || contains(line, " "); });
    return names;
  }));
}

/// The password goes in on standard input.
std::string control_with_password(Context& context, const BrokerArgs& args, const std::string& verb,
                                  const std::string& password) {
  check_password(args);
  os::Command command = rabbitmqctl(args, {verb, "--", args.name});
  command.input = password + "\n";
  os::CommandResult result = attempt_change(context, command);
  result.err = replace_all(result.err, password, "<redacted>");
  return replace_all(output_of(result), "\nPassword: ", "");
}

}  // namespace

std::string control(Context& context, const BrokerArgs& args, Strings command, const Strings& operands) {
  if (!operands.empty()) command.emplace_back("--");
  extend(command, operands);
  return output_of(attempt_change(context, rabbitmqctl(args, command)));
}

Value find_user(Context& context, const BrokerArgs& args) {
  for (Value& user : defined(context, args, "users")) {
    if (user["name"] != args.name) continue;
    const Strings tags = listed_tags(user);
    user.edit_dict().set("tags", tags);
    return user;
  }
  return {};
}

bool has_vhost(Context& context, const BrokerArgs& args) {
  for (const Value& vhost : defined(context, args, "vhosts")) {
    if (vhost["name"] == args.vhost) return true;
  }
  return false;
}

Dict permissions_of(Context& context, const BrokerArgs& args) {
  return permissions_where(context, args, "user", args.name);
}

Dict policies_of(Context& context, const BrokerArgs& args) {
  Dict found;
  for (const Value& row : defined(context, args, "policies")) {
    if (row["vhost"] != args.vhost) continue;
    found.set(row["name"], Dict{{"pattern", row["pattern"]},
                                {"apply_to", row["apply-to"]},
                                {"definition", formats::write_json(row["definition"], {.compact = true})},
                                {"priority", row["priority"].str()}});
  }
  return found;
}

bool is_enabled(Context& context, const BrokerArgs& args) { return contains(plugins(context, args, true), args.name); }

void check_password(const BrokerArgs& args) {
  if (args.password && (args.password->empty() || strip(single_line(*args.password, "password")) != *args.password)) {
    throw Error("RabbitMQ's password may not be empty, nor start or end with white space");
  }
}

bool has_password(const BrokerArgs& args, const Value& user) {
  constexpr std::size_t salt_size = 4;
  const auto stored = user["password_hash"].truthy() ? base64_decode(user["password_hash"].str()) : std::nullopt;
  if (!stored || stored->size() <= salt_size) return false;
  Digest digest(user["hashing_algorithm"].truthy() ? split(user["hashing_algorithm"].str(), "_").back() : "md5");
  digest.update(stored->substr(0, salt_size) + args.password.value_or(""));
  return digest.finish() == stored->substr(salt_size);
}

Value definition_of(const BrokerArgs& args) {
  Value definition = args.definition.is_string() ? formats::parse_json(args.definition.as_string()) : args.definition;
  if (!definition.is_dict()) throw Error("The 'definition' argument must be a dictionary or JSON string");
  return definition;
}

Strings tags_of(const BrokerArgs& args) { return split_words(join(to_strings(args.tags), " ")); }

std::string add_user(Context& context, const BrokerArgs& args) {
  // rabbitmqctl adds no user without a password.
  std::string said = control_with_password(context, args, "add_user", args.password.value_or(to_hex(random_bytes(24))));
  if (!args.password) set_password(context, args);
  return said;
}

std::string set_password(Context& context, const BrokerArgs& args) {
  if (!args.password) return control(context, args, {"clear_password"}, {args.name});
  return control_with_password(context, args, "change_password", *args.password);
}

std::string set_tags(Context& context, const BrokerArgs& args) {
  Strings operands{args.name};
  extend(operands, tags_of(args));
  return control(context, args, {"set_user_tags"}, operands);
}

std::string set_policy(Context& context, const BrokerArgs& args) {
  Strings command{"set_policy", "--vhost=" + args.vhost, fmt::format("--priority={}", args.priority)};
  if (!args.apply_to.empty()) command.push_back("--apply-to=" + args.apply_to);
  const Value definition = definition_of(args);
  return control(
      context, args, command,
      {args.name, args.pattern, args.definition.is_string() ? args.definition.str() : formats::write_json(definition)});
}

std::string switch_plugin(Context& context, const BrokerArgs& args, const std::string& verb) {
  os::Command command = broker_tool("rabbitmq-plugins", args.runas, {verb, operand(args.name, "plugin")});
  command.umask = 022;  // the broker must be able to read the list that this writes
  return output_of(attempt_change(context, command));
}

namespace {

struct FunctionArgs : BrokerArgs {
  std::string configure = ".*";
  std::string write = ".*";
  std::string read = ".*";
  Strings columns;
};

using A = FunctionArgs;

Value said(const char* key, std::string output) { return Dict{{key, std::move(output)}}; }

Value list_users(Context& context, const A& args) {
  Dict users;
  for (const Value& user : defined(context, args, "users")) users.set(user["name"], listed_tags(user));
  return users;
}

Value list_vhosts(Context& context, const A& args) {
  List names;
  for (const Value& vhost : defined(context, args, "vhosts")) names.push_back(vhost["name"]);
  return names;
}

Value list_policies(Context& context, const A& args) {
  const Dict policies = policies_of(context, args);
  return policies.empty() ? Dict() : Dict{{args.vhost, policies}};
}

Value list_queues(Context&, const A& args) {
  Strings command{"list_queues", "--silent", "--vhost=" + args.vhost};
  for (const std::string& column : args.columns) command.push_back(operand(column, "column"));
  Dict queues;
  for (const std::string& line : split_lines(output_of(os::run(rabbitmqctl(args, command))))) {
    const Strings cells = split(line, "\t");
    queues.set(cells.front(), Strings(cells.begin() + 1, cells.end()));
  }
  return queues;
}

Value set_permissions(Context& context, const A& args) {
  return said("Permissions Set", control(context, args, {"set_permissions", "--vhost=" + args.vhost},
                                         {args.name, args.configure, args.write, args.read}));
}

Value user_exists(Context& context, const A& args) { return !find_user(context, args).is_none(); }
Value vhost_exists(Context& context, const A& args) { return has_vhost(context, args); }
Value policy_exists(Context& context, const A& args) { return policies_of(context, args).contains(args.name); }
Value is_password(Context& context, const A& args) { return has_password(args, find_user(context, args)); }
Value user_permissions(Context& context, const A& args) { return permissions_of(context, args); }
Value vhost_permissions(Context& context, const A& args) {
  return permissions_where(context, args, "vhost", args.vhost);
}
Value available_plugins(Context& context, const A& args) { return plugins(context, args, false); }
Value enabled_plugins(Context& context, const A& args) { return plugins(context, args, true); }
Value plugin_is_enabled(Context& context, const A& args) { return is_enabled(context, args); }
Value status(Context&, const A& args) { return output_of(os::run(rabbitmqctl(args, {"status"}))); }
Value cluster_status(Context&, const A& args) { return output_of(os::run(rabbitmqctl(args, {"cluster_status"}))); }

Value create_user(Context& context, const A& args) { return said("Added", add_user(context, args)); }
Value delete_user(Context& context, const A& args) {
  return said("Deleted", control(context, args, {"delete_user"}, {args.name}));
}
Value change_password(Context& context, const A& args) {
  return said(args.password ? "Password Changed" : "Password Cleared", set_password(context, args));
}
Value change_tags(Context& context, const A& args) { return said("Tag(s) set", set_tags(context, args)); }
Value add_vhost(Context& context, const A& args) {
  return said("Added", control(context, args, {"add_vhost"}, {args.vhost}));
}
Value delete_vhost(Context& context, const A& args) {
  return said("Deleted", control(context, args, {"delete_vhost"}, {args.vhost}));
}
Value change_policy(Context& context, const A& args) { return said("Set", set_policy(context, args)); }
Value delete_policy(Context& context, const A& args) {
  return said("Deleted", control(context, args, {"clear_policy", "--vhost=" + args.vhost}, {args.name}));
}
Value enable_plugin(Context& context, const A& args) { return said("Enabled", switch_plugin(context, args, "enable")); }
Value disable_plugin(Context& context, const A& args) {
  return said("Disabled", switch_plugin(context, args, "disable"));
}
Value start_app(Context& context, const A& args) { return control(context, args, {"start_app"}); }
Value stop_app(Context& context, const A& args) { return control(context, args, {"stop_app"}); }
Value reset(Context& context, const A& args) { return control(context, args, {"reset"}); }
Value force_reset(Context& context, const A& args) { return control(context, args, {"force_reset"}); }

Declaration<A> with_runas(Declaration<A> declaration) { return declaration.optional("runas", &A::runas, runas_doc); }
Declaration<A> named(Declaration<A> declaration) { return declaration.required("name", &A::name, "Its name."); }
Declaration<A> in_vhost(Declaration<A> declaration) {
  return declaration.required("vhost", &A::vhost, "The virtual host.");
}

}  // namespace
}  // namespace rabbitmq

void declare_rabbitmq(Module& module) {
  using namespace rabbitmq;
  with_runas(module.function("rabbitmq.list_users", &list_users, "Return each user's tags."));
  with_runas(named(module.function("rabbitmq.user_exists", &user_exists, "Say whether a user exists.")));
  with_runas(named(module.function("rabbitmq.add_user", &create_user, "Add a user."))
                 .optional("password", &A::password, "Its password; none without it."));
  with_runas(named(module.function("rabbitmq.delete_user", &delete_user, "Delete a user.")));
  with_runas(named(module.function("rabbitmq.change_password", &change_password, "Set a user's password."))
                 .required("password", &A::password, "The password."));
  with_runas(named(module.function("rabbitmq.clear_password", &change_password, "Take a user's password away.")));
  with_runas(named(module.function("rabbitmq.check_password", &is_password, "Say whether a user has this password."))
                 .required("password", &A::password, "The password."));
  with_runas(named(module.function("rabbitmq.set_user_tags", &change_tags, "Replace a user's tags."))
                 .required("tags", &A::tags, "The tags."));
  with_runas(named(module.function("rabbitmq.list_user_permissions", &user_permissions,
                                   "Return a user's permissions, by virtual host.")));
  with_runas(in_vhost(module.function("rabbitmq.list_permissions", &vhost_permissions,
                                      "Return the permissions in a virtual host, by user.")));
  with_runas(in_vhost(module.function("rabbitmq.set_permissions", &set_permissions,
                                      "Set a user's permissions in a virtual host."))
                 .required("user", &A::name, "The user.")
                 .optional("conf", &A::configure, "A pattern for what it may configure.")
                 .optional("write", &A::write, "And write to.")
                 .optional("read", &A::read, "And read from."));

  with_runas(module.function("rabbitmq.list_vhosts", &list_vhosts, "Return the virtual hosts."));
  with_runas(module.function("rabbitmq.vhost_exists", &vhost_exists, "Say whether a virtual host exists.")
                 .required("name", &A::vhost, "Its name."));
  with_runas(in_vhost(module.function("rabbitmq.add_vhost", &add_vhost, "Add a virtual host.")));
  with_runas(
      in_vhost(module.function("rabbitmq.delete_vhost", &delete_vhost, "Delete a virtual host with its queues.")));
  with_runas(module.function("rabbitmq.list_queues", &list_queues, "Return the queues of the default virtual host."))
      .rest("args", &A::columns, "The columns to show.");
  with_runas(
      in_vhost(module.function("rabbitmq.list_queues_vhost", &list_queues, "Return the queues of a virtual host.")))
      .rest("args", &A::columns, "The columns to show.");

  with_runas(module.function("rabbitmq.list_policies", &list_policies, "Return the policies of a virtual host.")
                 .optional("vhost", &A::vhost, "The virtual host."));
  with_runas(
      named(in_vhost(module.function("rabbitmq.policy_exists", &policy_exists, "Say whether a policy exists."))));
  with_runas(named(in_vhost(module.function("rabbitmq.delete_policy", &delete_policy, "Delete a policy."))));
  with_runas(named(in_vhost(module.function("rabbitmq.set_policy", &change_policy, "Set a policy.")))
                 .required("pattern", &A::pattern, "A pattern for the names that it applies to.")
                 .required("definition", &A::definition, "What it sets, as a dict or as JSON.")
                 .optional("priority", &A::priority, "Of the policies that match, the highest applies."))
      .optional("apply_to", &A::apply_to, "queues, exchanges or all.");

  with_runas(
      module.function("rabbitmq.list_available_plugins", &available_plugins, "Return the plugins that are installed."));
  with_runas(
      module.function("rabbitmq.list_enabled_plugins", &enabled_plugins, "Return the plugins that are enabled."));
  with_runas(
      named(module.function("rabbitmq.plugin_is_enabled", &plugin_is_enabled, "Say whether a plugin is enabled.")));
  with_runas(named(module.function("rabbitmq.enable_plugin", &enable_plugin, "Enable a plugin.")));
  with_runas(named(module.function("rabbitmq.disable_plugin", &disable_plugin, "Disable a plugin.")));

  with_runas(module.function("rabbitmq.status", &status, "Return the node's report on itself."));
  with_runas(module.function("rabbitmq.cluster_status", &cluster_status, "Return its report on the cluster."));
  with_runas(module.function("rabbitmq.start_app", &start_app, "Start the broker in its node."));
  with_runas(module.function("rabbitmq.stop_app", &stop_app, "Stop the broker, and leave its node running."));
  with_runas(
      module.function("rabbitmq.reset", &reset, "Delete all of a stopped broker's data, and leave the cluster."));
  with_runas(module.function("rabbitmq.force_reset", &force_reset, "The same, whatever the cluster says."));
}

}  // namespace brine::modules
