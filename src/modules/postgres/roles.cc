// PostgreSQL's roles: postgres_user, postgres_group and their functions.

#include "base/data.h"
#include "base/text.h"
#include "modules/postgres/password.h"
#include "modules/postgres/server.h"
#include "modules/shared/answer.h"
#include "modules/shared/forecast.h"

namespace brine::modules {
namespace {

using namespace postgres;

struct RoleArgs : Named {
  std::optional<bool> createdb;
  std::optional<bool> createroles;
  std::optional<bool> inherit;
  std::optional<bool> login;
  std::optional<bool> superuser;
  std::optional<bool> replication;
  std::optional<std::int64_t> connection_limit;
  Value role_password;
  Value default_password;
  bool refresh_password = false;
  bool return_password = false;
  std::string valid_until;
  Value groups;
  Value encrypted;
};

struct Right {
  std::string_view argument;
  std::string_view keyword;
  std::string_view column;
  std::optional<bool> wanted;
};

std::vector<Right> rights_of(const RoleArgs& args) {
  return {{"createdb", "CREATEDB", "can create databases", args.createdb},
          {"inherit", "INHERIT", "inherits privileges", args.inherit},
          {"login", "LOGIN", "can login", args.login},
          {"createroles", "CREATEROLE", "can create roles", args.createroles},
          {"replication", "REPLICATION", "replication", args.replication},
          {"superuser", "SUPERUSER", "superuser", args.superuser}};
}

/// Only a superuser may read passwords.
Value roles(Context& context, const Server& server, bool with_passwords) {
  const std::string select = fmt::format(
      R"(SELECT rolname, rolsuper AS superuser, rolinherit AS "inherits privileges", rolcreaterole AS "can create roles",
           rolcreatedb AS "can create databases", NULL AS "can update system catalogs", rolcanlogin AS "can login",
           rolreplication AS replication, nullif(rolconnlimit, -1) AS connections,
           nullif(rolvaliduntil, 'infinity')::timestamp(0)::text AS "expiry time",
           coalesce(rolconfig::text, '') AS "defaults variables", {}
           ARRAY(SELECT DISTINCT pg_get_userbyid(roleid) FROM pg_auth_members WHERE member = role.oid) AS groups
         FROM pg_roles role)",
      with_passwords ? "(SELECT coalesce(rolpassword, '') FROM pg_authid WHERE oid = role.oid) AS password," : "");
  return rows_by(context, server, select, "rolname");
}

bool role_exists(Context& context, const Named& args) {
  return roles(context, args, false).as_dict().contains(args.name);
}

/// Nothing where `encrypted` leaves the choice open.
std::optional<Hashing> asked_hashing(const Value& encrypted) {
  if (!encrypted.truthy()) return std::nullopt;
  if (encrypted.is_bool() || encrypted == "md5") return Hashing::md5;
  if (encrypted == "scram-sha-256") return Hashing::scram;
  throw Error("Unknown password algorithm: {}", encrypted);
}

Hashing server_hashing(Context& context, const Server& server) {
  const Value found = rows(context, server, "SELECT current_setting('password_encryption') AS method");
  return found.as_list().at(0)["method"] == "scram-sha-256" ? Hashing::scram : Hashing::md5;
}

/// False and an empty text both mean that the role has none.
bool is_no_password(const Value& password) { return password.is_bool() ? !password.truthy() : password == ""; }

Strings groups_of(const RoleArgs& args) { return args.groups.truthy() ? comma_list(args.groups) : Strings{}; }

/// `verb` is CREATE or ALTER. `role` is the role as it is; what already holds is left out, since it may take a
/// superuser even to say it again.
void write_role(Context& context, const RoleArgs& args, std::string_view verb, const Value& role) {
  std::string options;
  for (const Right& right : rights_of(args)) {
    if (right.wanted && role[right.column] != *right.wanted) {
      options += fmt::format(" {}{}", *right.wanted ? "" : "NO", right.keyword);
    }
  }
  if (args.connection_limit) options += fmt::format(" CONNECTION LIMIT {}", *args.connection_limit);
  if (is_no_password(args.role_password)) {
    options += " PASSWORD NULL";
  } else if (!args.role_password.is_none()) {
    const std::optional<Hashing> asked = asked_hashing(args.encrypted);
    options += " PASSWORD " + literal(stored_form(args.name, args.role_password.str(),
                                                  asked ? *asked : server_hashing(context, args)));
  }
  if (!args.valid_until.empty()) options += " VALID UNTIL " + literal(args.valid_until);
  Strings statements;
  if (role.is_none() || !options.empty()) {
    statements.push_back(fmt::format("{} ROLE {}{}", verb, identifier(args.name), options));
  }
  for (const std::string& group : groups_of(args)) {
    if (contains(to_strings(role["groups"]), group)) continue;
    statements.push_back(fmt::format("GRANT {} TO {}", identifier(group), identifier(args.name)));
  }
  transact(context, args, statements);
}

void create_role(Context& context, RoleArgs args, bool is_user) {
  args.login = args.login.value_or(is_user);
  write_role(context, args, "CREATE", {});
}

void drop_role(Context& context, const Named& args) { execute(context, args, {"DROP ROLE " + identifier(args.name)}); }

Value list(Context& context, const RoleArgs& args) { return roles(context, args, args.return_password); }
Value get(Context& context, const RoleArgs& args) { return list(context, args)[args.name]; }
Value exists(Context& context, const RoleArgs& args) { return role_exists(context, args); }

template <bool is_user>
Value create(Context& context, const RoleArgs& args) {
  return !role_exists(context, args) && answer(context, [&] { create_role(context, args, is_user); });
}

Value update(Context& context, const RoleArgs& args) {
  const Value role = roles(context, args, false)[args.name];
  return !role.is_none() && answer(context, [&] { write_role(context, args, "ALTER", role); });
}

Value remove(Context& context, const RoleArgs& args) {
  return role_exists(context, args) && answer(context, [&] { drop_role(context, args); });
}

bool has_password(const RoleArgs& args, const std::string& stored) {
  if (is_no_password(args.role_password)) return stored.empty();
  const std::string password = args.role_password.str();
  const std::optional<Hashing> asked = asked_hashing(args.encrypted);
  if (asked && hashing_of(password) == Hashing::none && hashing_of(stored) != *asked) return false;
  return is_password(args.name, password, stored);
}

bool expires_as_wanted(Context& context, const RoleArgs& args, const Value& role) {
  const Value wanted = rows(
      context, args,
      fmt::format("SELECT nullif({}::timestamptz, 'infinity')::timestamp(0)::text AS time", literal(args.valid_until)));
  return wanted.as_list().at(0)["time"] == role["expiry time"];
}

/// What differs, as Salt reports it.
Dict updates_for(Context& context, const RoleArgs& args, const Value& role, bool refreshes) {
  Dict updates;
  for (const Right& right : rights_of(args)) {
    if (right.wanted && role[right.column] != *right.wanted) updates.set(right.argument, *right.wanted);
  }
  if (!args.role_password.is_none() &&
      (args.refresh_password ? refreshes : !has_password(args, role["password"].str()))) {
    updates.set("password", true);
  }
  if (!args.valid_until.empty() && !expires_as_wanted(context, args, role))
    updates.set("valid_until", args.valid_until);
  Strings missing = groups_of(args);
  std::erase_if(missing, [&](const std::string& group) { return contains(to_strings(role["groups"]), group); });
  if (!missing.empty()) updates.set("groups", missing);
  return updates;
}

/// A state hashes with md5 unless told otherwise, as Salt does, but never in place of a stronger hash.
RoleArgs with_default_hashing(RoleArgs args, const Value& role) {
  if (args.encrypted.is_none()) {
    args.encrypted = hashing_of(role["password"].str()) == Hashing::scram ? "scram-sha-256" : "md5";
  }
  return args;
}

template <bool is_user>
Plan present(Context& context, const RoleArgs& args) {
  asked_hashing(args.encrypted);
  const auto change = [&args](std::string_view done, Value changes, std::function<void()> make) {
    return Change{fmt::format("{} {} is set to be {}", is_user ? "User" : "Group", args.name, done),
                  fmt::format("The {} {} has been {}", is_user ? "user" : "group", args.name, done),
                  {{args.name, std::move(changes)}},
                  std::move(make)};
  };
  const Change creation = change("created", "Present", [&context, &args] {
    RoleArgs wanted = with_default_hashing(args, {});
    if (wanted.role_password.is_none()) wanted.role_password = args.default_password;
    create_role(context, wanted, is_user);
  });
  const auto is_first_look = std::make_shared<bool>(true);
  return plan_with_tool(context, {creation.would}, [=, &context, &args] {
    const bool refreshes = std::exchange(*is_first_look, false);
    const Value role = roles(context, args, !args.role_password.is_none() && !args.refresh_password)[args.name];
    if (role.is_none()) return without_forecast(plan_of(creation));
    const Dict updates = updates_for(context, args, role, refreshes);
    if (updates.empty()) {
      return Plan::nothing(fmt::format("{} {} is already present", is_user ? "User" : "Group", args.name));
    }
    RoleArgs wanted = with_default_hashing(args, role);
    if (!updates.contains("password")) wanted.role_password = {};
    return plan_of(
        change("updated", updates, [&context, wanted, role] { write_role(context, wanted, "ALTER", role); }));
  });
}

template <bool is_user>
Plan absent(Context& context, const RoleArgs& args) {
  return plan_removal(
      context, is_user ? "User" : "Group", args.name, [&context, &args] { return role_exists(context, args); },
      [&context, &args] { drop_role(context, args); });
}

/// Salt's functions and states each have these arguments in an order of their own.
Declaration<RoleArgs> with_options(Declaration<RoleArgs> declaration, std::initializer_list<std::string_view> names) {
  using A = RoleArgs;
  for (const std::string_view name : names) {
    if (name == "createdb") declaration.optional(name, &A::createdb, "It may create databases.");
    if (name == "createroles") declaration.optional(name, &A::createroles, "It may create roles.");
    if (name == "inherit") declaration.optional(name, &A::inherit, "It has the rights of its groups.");
    if (name == "login")
      declaration.optional(name, &A::login, "It may log in; a new user may, and a new group may not.");
    if (name == "connlimit") declaration.optional(name, &A::connection_limit, "How many connections it may have.");
    if (name == "encrypted")
      declaration.optional(name, &A::encrypted, "How the password is hashed: scram-sha-256, or md5 or True.");
    if (name == "superuser") declaration.optional(name, &A::superuser, "It may do anything.");
    if (name == "replication") declaration.optional(name, &A::replication, "It may replicate.");
    if (name == "rolepassword" || name == "password") {
      declaration.optional(name, &A::role_password, "Its password, plain or already hashed; False for none.");
    }
    if (name == "default_password")
      declaration.optional(name, &A::default_password, "A password for when it is created only.");
    if (name == "refresh_password")
      declaration.optional(name, &A::refresh_password, "Set the password on every run, without reading it.");
    if (name == "valid_until") declaration.optional(name, &A::valid_until, "When the password expires.");
    if (name == "groups") declaration.optional(name, &A::groups, "Roles to join, as a list or separated by commas.");
    if (name == "runas") declaration.optional(name, &A::runas, runas_doc);
  }
  return declaration;
}

}  // namespace

void declare_postgres_roles(Module& module) {
  const auto named = [&](std::string_view name, Value (*body)(Context&, const RoleArgs&), std::string_view doc,
                         std::string_view argument) {
    return module.function(name, body, doc).required(argument, &RoleArgs::name, "Its name.");
  };
  constexpr std::string_view return_doc = "With the hash of the password.";
  with_connection(module.function("postgres.user_list", &list, "Return every role."))
      .optional("return_password", &RoleArgs::return_password, return_doc);
  with_connection(named("postgres.role_get", &get, "Return one role, or None.", "name"))
      .optional("return_password", &RoleArgs::return_password, return_doc);
  with_connection(named("postgres.user_exists", &exists, "Say whether a role exists.", "name"));
  with_connection(named("postgres.user_remove", &remove, "Drop a role.", "username"));
  with_connection(named("postgres.group_remove", &remove, "Drop a role.", "groupname"));
  with_options(with_server(named("postgres.user_create", &create<true>, "Create a role that may log in.", "username")),
               {"createdb", "createroles", "inherit", "login", "connlimit", "encrypted", "superuser", "replication",
                "rolepassword", "valid_until", "groups", "runas"});
  with_options(with_server(named("postgres.user_update", &update, "Change a role.", "username")),
               {"createdb", "createroles", "encrypted", "superuser", "inherit", "login", "connlimit", "replication",
                "rolepassword", "valid_until", "groups", "runas"});
  with_options(
      with_server(named("postgres.group_create", &create<false>, "Create a role that may not log in.", "groupname")),
      {"createdb", "createroles", "encrypted", "login", "inherit", "superuser", "replication", "rolepassword", "groups",
       "runas"});
  with_options(with_server(named("postgres.group_update", &update, "Change a role.", "groupname")),
               {"createdb", "createroles", "encrypted", "inherit", "login", "superuser", "replication", "rolepassword",
                "groups", "runas"});
}

void declare_postgres_user(Module& module) {
  with_database(with_options(module.state("postgres_user.present", &present<true>, "Have a role that may log in.")
                                 .required("name", &RoleArgs::name, "Its name."),
                             {"createdb", "createroles", "encrypted", "superuser", "replication", "inherit", "login",
                              "password", "default_password", "refresh_password", "valid_until", "groups"}));
  with_database(module.state("postgres_user.absent", &absent<true>, "Have no such role.")
                    .required("name", &RoleArgs::name, "Its name."));
}

void declare_postgres_group(Module& module) {
  with_database(with_options(module.state("postgres_group.present", &present<false>, "Have a role for others to join.")
                                 .required("name", &RoleArgs::name, "Its name."),
                             {"createdb", "createroles", "encrypted", "superuser", "inherit", "login", "replication",
                              "password", "refresh_password", "groups"}));
  with_database(module.state("postgres_group.absent", &absent<false>, "Have no such role.")
                    .required("name", &RoleArgs::name, "Its name."));
}

}  // namespace brine::modules
