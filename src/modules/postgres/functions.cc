// PostgreSQL's roles and databases, through psql. Statements go in on standard input, never on a command line.

#include "base/data.h"
#include "base/text.h"
#include "formats/json.h"
#include "function/registry.h"
#include "modules/shared/answer.h"
#include "os/process.h"

namespace brine::modules {
namespace {

struct ServerArgs {
  std::string user;
  std::string host;
  std::string port;
  std::string maintenance_db = "postgres";
  std::string password;
  std::string runas;
};

std::string quoted(const std::string& text, const std::string& mark) {
  if (text.find('\0') != std::string::npos) throw Error("PostgreSQL takes no NUL in a name or a value");
  return mark + replace_all(text, mark, mark + mark) + mark;
}

std::string identifier(const std::string& name) { return quoted(name, "\""); }
std::string literal(const std::string& text) { return "E" + quoted(replace_all(text, "\\", "\\\\"), "'"); }

std::string run_sql(Context& context, const ServerArgs& server, const std::string& statement) {
  // A terse error does not quote the statement, which may hold a password.
  os::Command command{.argv = {"psql", "--no-psqlrc", "--no-password", "--quiet", "--tuples-only", "--no-align",
                               "--set=ON_ERROR_STOP=1", "--set=VERBOSITY=terse"},
                      .cwd = "/",
                      .input = statement + ";\n"};
  const std::pair<const char*, const std::string&> settings[] = {{"PGUSER", server.user},
                                                                 {"PGHOST", server.host},
                                                                 {"PGPORT", server.port},
                                                                 {"PGDATABASE", server.maintenance_db},
                                                                 {"PGPASSWORD", server.password}};
  for (const auto& [name, value] : settings) {
    if (!value.empty()) command.env.emplace_back(name, value);
  }
  // Over the local socket, the server trusts the account of its own name.
  command.user =
      server.runas.empty() && (server.host.empty() || server.host.starts_with('/')) ? "postgres" : server.runas;
  context.machine_may_have_changed();
  const os::CommandResult result = os::run(command);
  if (result.status != 0) throw Error("psql failed: {}", strip(result.err));
  return std::string(strip(result.out));
}

Value version(Context& context, const ServerArgs& args) {
  return split(run_sql(context, args, "SHOW server_version"), " ").front();
}

struct NamedArgs : ServerArgs {
  std::string name;
};

Value query(Context& context, const NamedArgs& args) {
  const std::string_view select = rstrip(args.name, "; \n");
  return formats::parse_json(
      run_sql(context, args, fmt::format("SELECT coalesce(json_agg(r), '[]') FROM ({}) r", select)));
}

Value role_exists(Context& context, const NamedArgs& args) {
  return !run_sql(context, args, "SELECT 1 FROM pg_roles WHERE rolname = " + literal(args.name)).empty();
}

Value database_exists(Context& context, const NamedArgs& args) {
  return !run_sql(context, args, "SELECT 1 FROM pg_database WHERE datname = " + literal(args.name)).empty();
}

Value remove_role(Context& context, const NamedArgs& args) {
  if (!role_exists(context, args).truthy()) return false;
  run_sql(context, args, "DROP ROLE " + identifier(args.name));
  return true;
}

Value remove_database(Context& context, const NamedArgs& args) {
  run_sql(context, args, "DROP DATABASE " + identifier(args.name));
  return true;
}

struct RoleArgs : NamedArgs {
  std::optional<bool> createdb;
  std::optional<bool> createroles;
  std::optional<bool> inherit;
  std::optional<bool> login = true;
  std::optional<bool> superuser;
  std::optional<bool> replication;
  std::optional<std::int64_t> connection_limit;
  std::string role_password;
  std::string valid_until;
  Value groups;
  Value encrypted;
};

Value create_role(Context& context, const RoleArgs& args) {
  if (role_exists(context, args).truthy()) return false;
  std::string statement = "CREATE ROLE " + identifier(args.name);
  const std::pair<const char*, std::optional<bool>> rights[] = {
      {"CREATEDB", args.createdb}, {"CREATEROLE", args.createroles}, {"INHERIT", args.inherit},
      {"LOGIN", args.login},       {"SUPERUSER", args.superuser},    {"REPLICATION", args.replication}};
  for (const auto& [right, granted] : rights) {
    if (granted) statement += fmt::format(" {}{}", *granted ? "" : "NO", right);
  }
  if (args.connection_limit) statement += fmt::format(" CONNECTION LIMIT {}", *args.connection_limit);
  if (!args.role_password.empty()) statement += " PASSWORD " + literal(args.role_password);
  if (!args.valid_until.empty()) statement += " VALID UNTIL " + literal(args.valid_until);
  if (args.groups.truthy()) {
    Strings groups = comma_list(args.groups);
    for (std::string& group : groups) group = identifier(group);
    statement += " IN ROLE " + join(groups, ", ");
  }
  if (args.encrypted.truthy()) {
    const std::string method = args.encrypted.is_bool() ? "md5" : args.encrypted.str();
    statement = fmt::format("SET password_encryption = {};\n{}", literal(method), statement);
  }
  return answer(context, [&] { run_sql(context, args, statement); });
}

struct DatabaseArgs : NamedArgs {
  std::string tablespace;
  std::string encoding;
  std::string lc_collate;
  std::string lc_ctype;
  std::string owner;
  std::string model;
};

Value create_database(Context& context, const DatabaseArgs& args) {
  std::string statement = "CREATE DATABASE " + identifier(args.name);
  const std::pair<const char*, const std::string&> options[] = {
      {"TABLESPACE", args.tablespace}, {"ENCODING", args.encoding}, {"LC_COLLATE", args.lc_collate},
      {"LC_CTYPE", args.lc_ctype},     {"OWNER", args.owner},       {"TEMPLATE", args.model}};
  for (const auto& [option, value] : options) {
    if (!value.empty()) statement += fmt::format(" {} = {}", option, literal(value));
  }
  return answer(context, [&] { run_sql(context, args, statement); });
}

template <class A>
Declaration<A>& with_server(Declaration<A>& declaration) {
  return declaration.optional("user", &ServerArgs::user, "The role to connect as.")
      .optional("host", &ServerArgs::host, "The server; the local socket without it.")
      .optional("port", &ServerArgs::port, "Its port.")
      .optional("maintenance_db", &ServerArgs::maintenance_db, "The database to connect to.")
      .optional("password", &ServerArgs::password, "The password to connect with.");
}

constexpr std::string_view runas_doc = "The account that runs psql; postgres for the local socket.";

void declare_named(Module& module, std::string_view name, Value (*body)(Context&, const NamedArgs&),
                   std::string_view doc, std::string_view argument, std::string_view argument_doc) {
  with_server(module.function(name, body, doc).required(argument, &NamedArgs::name, argument_doc))
      .optional("runas", &ServerArgs::runas, runas_doc);
}

}  // namespace

void declare_postgres(Module& module) {
  auto server_version = module.function("postgres.version", &version, "Return the server's version.");
  with_server(server_version).optional("runas", &ServerArgs::runas, runas_doc);
  declare_named(module, "postgres.psql_query", &query, "Return the rows of a query.", "query", "A SELECT statement.");
  declare_named(module, "postgres.user_exists", &role_exists, "Say whether a role exists.", "name", "Its name.");
  declare_named(module, "postgres.user_remove", &remove_role, "Drop a role.", "username", "Its name.");
  declare_named(module, "postgres.db_exists", &database_exists, "Say whether a database exists.", "name", "Its name.");
  declare_named(module, "postgres.db_remove", &remove_database, "Drop a database.", "name", "Its name.");
  with_server(module.function("postgres.user_create", &create_role, "Create a role that may log in.")
                  .required("username", &RoleArgs::name, "Its name."))
      .optional("createdb", &RoleArgs::createdb, "It may create databases.")
      .optional("createroles", &RoleArgs::createroles, "It may create roles.")
      .optional("inherit", &RoleArgs::inherit, "It has the rights of its groups.")
      .optional("login", &RoleArgs::login, "It may log in.")
      .optional("connlimit", &RoleArgs::connection_limit, "How many connections it may have.")
      .optional("encrypted", &RoleArgs::encrypted, "How the password is hashed: scram-sha-256, or md5 or True.")
      .optional("superuser", &RoleArgs::superuser, "It may do anything.")
      .optional("replication", &RoleArgs::replication, "It may replicate.")
      .optional("rolepassword", &RoleArgs::role_password, "Its password, plain or already hashed.")
      .optional("valid_until", &RoleArgs::valid_until, "When the password expires.")
      .optional("groups", &RoleArgs::groups, "Roles to join, separated by commas.")
      .optional("runas", &ServerArgs::runas, runas_doc);
  with_server(module.function("postgres.db_create", &create_database, "Create a database.")
                  .required("name", &DatabaseArgs::name, "Its name."))
      .optional("tablespace", &DatabaseArgs::tablespace, "Where it is stored.")
      .optional("encoding", &DatabaseArgs::encoding, "Its character encoding.")
      .optional("lc_collate", &DatabaseArgs::lc_collate, "Its sort order.")
      .optional("lc_ctype", &DatabaseArgs::lc_ctype, "Its character classes.")
      .optional("owner", &DatabaseArgs::owner, "The role that owns it.")
      .optional("template", &DatabaseArgs::model, "The database to copy.")
      .optional("runas", &ServerArgs::runas, runas_doc);
}

}  // namespace brine::modules
