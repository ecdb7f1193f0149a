// PostgreSQL's databases, and the tablespaces that they are stored in.

#include "base/data.h"
#include "base/text.h"
#include "modules/postgres/server.h"
#include "modules/shared/answer.h"
#include "modules/shared/forecast.h"
#include "os/path.h"

namespace brine::modules {
namespace {

using namespace postgres;

struct DatabaseArgs : Named {
  std::string tablespace;
  std::string encoding;
  std::string lc_collate;
  std::string lc_ctype;
  std::string owner;
  bool owner_recurse = false;
  std::string model;
};

Value databases(Context& context, const DatabaseArgs& args) {
  return rows_by(context, args,
                 R"(SELECT datname, pg_get_userbyid(datdba) AS "Owner", pg_encoding_to_char(encoding) AS "Encoding",
                      datcollate AS "Collate", datctype AS "Ctype", coalesce(datacl::text, '') AS "Access privileges",
                      (SELECT spcname FROM pg_tablespace WHERE oid = dattablespace) AS "Tablespace"
                    FROM pg_database)",
                 "datname");
}

Value database_exists(Context& context, const DatabaseArgs& args) {
  return databases(context, args).as_dict().contains(args.name);
}

void create_database(Context& context, const DatabaseArgs& args) {
  std::string statement = "CREATE DATABASE " + identifier(args.name);
  const std::pair<const char*, const std::string&> options[] = {
      {"TABLESPACE", args.tablespace}, {"ENCODING", args.encoding}, {"LC_COLLATE", args.lc_collate},
      {"LC_CTYPE", args.lc_ctype},     {"OWNER", args.owner},       {"TEMPLATE", args.model}};
  for (const auto& [option, value] : options) {
    if (!value.empty()) statement += fmt::format(" {} = {}", option, literal(value));
  }
  execute(context, args, {statement});
}

/// The database with its schemas, relations and routines, but for the system's and those of extensions.
void hand_over(Context& context, const DatabaseArgs& args) {
  Server inside = args;
  inside.maintenance_db = args.name;
  const Value objects = rows(context, inside, R"(
      WITH own AS (SELECT oid, nspname FROM pg_namespace WHERE nspname !~ '^pg_|^information_schema$')
      SELECT name FROM (
        SELECT 'pg_namespace'::regclass AS catalog, oid, 'SCHEMA ' || quote_ident(nspname) AS name FROM own
        UNION ALL SELECT tableoid, oid, 'TABLE ' || oid::regclass FROM pg_class
          WHERE relnamespace IN (SELECT oid FROM own) AND relkind IN ('r', 'p', 'v', 'm', 'f', 'S')
            AND NOT (relkind = 'S' AND oid IN (SELECT objid FROM pg_depend WHERE deptype IN ('a', 'i')))
        UNION ALL SELECT tableoid, oid, 'ROUTINE ' || oid::regprocedure FROM pg_proc
          WHERE pronamespace IN (SELECT oid FROM own)
      ) object WHERE (catalog, oid) NOT IN (SELECT classid, objid FROM pg_depend WHERE deptype = 'e'))");
  const std::string owner = identifier(args.owner);
  Strings statements{fmt::format("ALTER DATABASE {} OWNER TO {}", identifier(args.name), owner)};
  for (const Value& object : objects.as_list())
    statements.push_back(fmt::format("ALTER {} OWNER TO {}", object["name"], owner));
  transact(context, inside, statements);
}

void alter_database(Context& context, const DatabaseArgs& args) {
  const std::string alter = "ALTER DATABASE " + identifier(args.name);
  const Value tablespace = databases(context, args)[args.name]["Tablespace"];
  if (!args.owner.empty() && args.owner_recurse) hand_over(context, args);
  if (!args.owner.empty() && !args.owner_recurse)
    execute(context, args, {alter + " OWNER TO " + identifier(args.owner)});
  if (!args.tablespace.empty() && tablespace != args.tablespace) {
    execute(context, args, {alter + " SET TABLESPACE " + identifier(args.tablespace)});
  }
}

/// As in Salt, its sessions are ended.
void drop_database(Context& context, const DatabaseArgs& args) {
  const Value server = rows(context, args, "SELECT current_setting('server_version_num')::int >= 130000 AS can_force");
  const std::string drop = "DROP DATABASE " + identifier(args.name);
  if (server.as_list().at(0)["can_force"].truthy()) return execute(context, args, {drop + " WITH (FORCE)"});
  execute(context, args,
          {"SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE pid <> pg_backend_pid() AND datname = " +
               literal(args.name),
           drop});
}

Value remove_database(Context& context, const DatabaseArgs& args) {
  drop_database(context, args);
  return true;
}

bool differs(const std::string& wanted, const Value& found) { return !wanted.empty() && found != wanted; }

/// The server knows an encoding by several names, such as UTF8 and utf-8.
bool has_other_encoding(Context& context, const DatabaseArgs& args, const Value& found) {
  if (!differs(to_upper(args.encoding), found)) return false;
  const std::string select =
      fmt::format("SELECT pg_encoding_to_char(pg_char_to_encoding({})) AS name", literal(args.encoding));
  return rows(context, args, select).as_list().at(0)["name"] != found;
}

Plan database_present(Context& context, const DatabaseArgs& args) {
  const Change creation{fmt::format("Database {} is set to be created", args.name),
                        fmt::format("The database {} has been created", args.name),
                        {{args.name, "Present"}},
                        [&context, &args] { create_database(context, args); }};
  return without_forecast(plan_with_tool(context, creation, [creation, &context, &args] {
    const Value found = databases(context, args)[args.name];
    if (found.is_none()) return plan_of(creation);
    if (has_other_encoding(context, args, found["Encoding"]) || differs(args.lc_collate, found["Collate"]) ||
        differs(args.lc_ctype, found["Ctype"])) {
      throw Error("Database {} has wrong parameters which couldn't be changed on fly.", args.name);
    }
    if (!differs(args.owner, found["Owner"]) && !differs(args.tablespace, found["Tablespace"])) {
      return Plan::nothing(fmt::format("Database {} is already present", args.name));
    }
    return plan_of({fmt::format("Database {} exists, but parameters need to be changed", args.name),
                    fmt::format("Parameters for database {} have been changed", args.name),
                    {{args.name, "Parameters changed"}},
                    [&context, &args] { alter_database(context, args); }});
  }));
}

Plan database_absent(Context& context, const DatabaseArgs& args) {
  return plan_removal(
      context, "Database", args.name, [&context, &args] { return database_exists(context, args).truthy(); },
      [&context, &args] { drop_database(context, args); });
}

struct TablespaceArgs : Named {
  std::string location;
  Dict options;
  std::string owner;
  std::string new_name;
  std::string reset_option;
};

Value tablespaces(Context& context, const TablespaceArgs& args) {
  return rows_by(context, args,
                 R"(SELECT spcname, pg_get_userbyid(spcowner) AS "Owner", coalesce(spcacl::text, '') AS "ACL",
                      coalesce(spcoptions::text, '') AS "Opts", pg_tablespace_location(oid) AS "Location"
                    FROM pg_tablespace)",
                 "spcname");
}

Value tablespace_exists(Context& context, const TablespaceArgs& args) {
  return tablespaces(context, args).as_dict().contains(args.name);
}

std::string option_list(const Dict& options) {
  Strings items;
  for (const auto& [name, value] : options) items.push_back(identifier(name.str()) + " = " + literal(value.str()));
  return "(" + join(items, ", ") + ")";
}

void create_tablespace(Context& context, const TablespaceArgs& args) {
  execute(context, args,
          {fmt::format("CREATE TABLESPACE {}{} LOCATION {}{}", identifier(args.name),
                       args.owner.empty() ? "" : " OWNER " + identifier(args.owner), literal(args.location),
                       args.options.empty() ? "" : " WITH " + option_list(args.options))});
}

void alter_tablespace(Context& context, const TablespaceArgs& args) {
  const std::string alter = "ALTER TABLESPACE " + identifier(args.name);
  Strings statements;
  if (!args.owner.empty()) statements.push_back(alter + " OWNER TO " + identifier(args.owner));
  if (!args.options.empty()) statements.push_back(alter + " SET " + option_list(args.options));
  if (!args.reset_option.empty())
    statements.push_back(fmt::format("{} RESET ({})", alter, identifier(args.reset_option)));
  if (!args.new_name.empty()) statements.push_back(alter + " RENAME TO " + identifier(args.new_name));
  transact(context, args, statements);
}

void drop_tablespace(Context& context, const TablespaceArgs& args) {
  execute(context, args, {"DROP TABLESPACE " + identifier(args.name)});
}

Plan tablespace_present(Context& context, const TablespaceArgs& args) {
  const Change creation{fmt::format("Tablespace {} is set to be created", args.name),
                        fmt::format("The tablespace {} has been created", args.name),
                        {{args.name, "Present"}},
                        [&context, &args] { create_tablespace(context, args); }};
  return without_forecast(plan_with_tool(context, creation, [creation, &context, &args] {
    const Value found = tablespaces(context, args)[args.name];
    if (found.is_none()) return plan_of(creation);
    if (found["Location"] != os::normalize_path(args.location)) {
      throw Error(
          "Tablespace {} is not at the right location. This is unfixable without dropping and recreating the "
          "tablespace.",
          args.name);
    }
    const Strings set = comma_list(strip(found["Opts"].str(), "{}"));
    Dict options;
    for (const auto& [name, value] : args.options) {
      if (!contains(set, fmt::format("{}={}", name, value))) options.set(name, value);
    }
    Dict changes;
    if (differs(args.owner, found["Owner"])) changes.set("owner", args.owner);
    if (!options.empty()) changes.set("options", options);
    if (changes.empty()) return Plan::nothing(fmt::format("Tablespace {} is already present", args.name));
    return plan_of({fmt::format("Tablespace {} {} to be altered", args.name, options.empty() ? "owner" : "options"),
                    fmt::format("Tablespace {} {} changed", args.name, options.empty() ? "owner" : "opts"),
                    {{args.name, changes}},
                    [&context, &args] { alter_tablespace(context, args); }});
  }));
}

Plan tablespace_absent(Context& context, const TablespaceArgs& args) {
  return plan_removal(
      context, "Tablespace", args.name, [&context, &args] { return tablespace_exists(context, args).truthy(); },
      [&context, &args] { drop_tablespace(context, args); });
}

using Database = DatabaseArgs;
using Tablespace = TablespaceArgs;

constexpr std::string_view owner_doc = "The role that owns it.";
constexpr std::string_view recurse_doc = "A new owner also gets its schemas, tables, sequences and functions.";
constexpr std::string_view location_doc = "Its folder, which must exist and belong to the server's account.";
constexpr std::string_view options_doc = "Settings such as `seq_page_cost`.";

Declaration<Database> with_properties(Declaration<Database> declaration) {
  return declaration.optional("tablespace", &Database::tablespace, "Where it is stored.")
      .optional("encoding", &Database::encoding, "Its character encoding.")
      .optional("lc_collate", &Database::lc_collate, "Its sort order.")
      .optional("lc_ctype", &Database::lc_ctype, "Its character classes.")
      .optional("owner", &Database::owner, owner_doc)
      .optional("template", &Database::model, "The database to copy.");
}

template <class A>
Declaration<A> named(Declaration<A> declaration) {
  return declaration.required("name", &Named::name, "Its name.");
}

}  // namespace

void declare_postgres_databases(Module& module) {
  with_connection(module.function("postgres.db_list", &databases, "Return every database."));
  with_connection(named(module.function("postgres.db_exists", &database_exists, "Say whether a database exists.")));
  with_connection(
      named(module.function("postgres.db_remove", &remove_database, "End a database's sessions, and drop it.")));
  with_properties(with_server(named(module.function("postgres.db_create", &answering<Database, create_database>,
                                                    "Create a database."))))
      .optional("runas", &Server::runas, runas_doc);
  with_server(named(module.function("postgres.db_alter", &answering<Database, alter_database>, "Change a database.")))
      .optional("tablespace", &Database::tablespace, "Where to move it.")
      .optional("owner", &Database::owner, owner_doc)
      .optional("owner_recurse", &Database::owner_recurse, recurse_doc)
      .optional("runas", &Server::runas, runas_doc);
  module.function("postgres.owner_to", &answering<Database, hand_over>, "Give a database and what it holds to a role.")
      .required("dbname", &Database::name, "The database.")
      .required("ownername", &Database::owner, "The role.")
      .optional("user", &Server::user, "The role to connect as.")
      .optional("host", &Server::host, "The server; the local socket without it.")
      .optional("port", &Server::port, "Its port.")
      .optional("password", &Server::password, "The password to connect with.")
      .optional("runas", &Server::runas, runas_doc);

  with_connection(module.function("postgres.tablespace_list", &tablespaces, "Return every tablespace."));
  with_connection(
      named(module.function("postgres.tablespace_exists", &tablespace_exists, "Say whether a tablespace exists.")));
  with_connection(named(
      module.function("postgres.tablespace_remove", &answering<Tablespace, drop_tablespace>, "Drop a tablespace.")));
  with_connection(named(module.function("postgres.tablespace_create", &answering<Tablespace, create_tablespace>,
                                        "Create a tablespace."))
                      .required("location", &Tablespace::location, location_doc)
                      .optional("options", &Tablespace::options, options_doc)
                      .optional("owner", &Tablespace::owner, owner_doc));
  with_server(named(module.function("postgres.tablespace_alter", &answering<Tablespace, alter_tablespace>,
                                    "Change a tablespace.")))
      .optional("new_name", &Tablespace::new_name, "Its new name.")
      .optional("new_owner", &Tablespace::owner, "Its new owner.")
      .optional("set_option", &Tablespace::options, options_doc)
      .optional("reset_option", &Tablespace::reset_option, "A setting to take away.")
      .optional("runas", &Server::runas, runas_doc);
}

void declare_postgres_database(Module& module) {
  with_database(with_properties(named(module.state("postgres_database.present", &database_present, "Have a database.")))
                    .optional("owner_recurse", &Database::owner_recurse, recurse_doc));
  with_database(named(module.state("postgres_database.absent", &database_absent, "Have no such database.")));
}

void declare_postgres_tablespace(Module& module) {
  with_database(named(module.state("postgres_tablespace.present", &tablespace_present, "Have a tablespace."))
                    .required("directory", &Tablespace::location, location_doc)
                    .optional("options", &Tablespace::options, options_doc)
                    .optional("owner", &Tablespace::owner, owner_doc));
  with_database(named(module.state("postgres_tablespace.absent", &tablespace_absent, "Have no such tablespace.")));
}

}  // namespace brine::modules
