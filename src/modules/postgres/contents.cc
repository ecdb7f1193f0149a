// What is installed in one PostgreSQL database: schemas, extensions and languages.

#include <cstring>

#include "base/text.h"
#include "modules/postgres/server.h"
#include "modules/shared/answer.h"
#include "modules/shared/forecast.h"

namespace brine::modules {
namespace {

using namespace postgres;

struct ContentArgs : Named {
  std::string owner;
  std::string schema;
  std::string version;
  std::string from_version;
  std::optional<bool> restrict;
  std::optional<bool> cascade;
};

using Listing = Value (*)(Context&, const ContentArgs&);

template <Listing list>
Value get(Context& context, const ContentArgs& args) {
  return list(context, args)[args.name];
}

template <Listing list>
Value exists(Context& context, const ContentArgs& args) {
  return list(context, args).as_dict().contains(args.name);
}

/// For an `absent` state.
template <Listing list>
std::function<bool()> is_there(Context& context, const ContentArgs& args) {
  return [&context, &args] {
    return exists_in_database(context, args, [&] { return exists<list>(context, args).truthy(); });
  };
}

/// False, and no change, unless its existence is as `needed`.
template <Listing list, bool needed, void (*work)(Context&, const ContentArgs&)>
Value change_if(Context& context, const ContentArgs& args) {
  return exists<list>(context, args).truthy() == needed && answer(context, [&] { work(context, args); });
}

template <Listing list>
Plan plan_created(Context& context, const ContentArgs& args, const std::string& already, const Change& creation) {
  return without_forecast(plan_with_tool(context, creation, [=, &context, &args] {
    return exists<list>(context, args).truthy() ? Plan::nothing(already) : plan_of(creation);
  }));
}

Value schemas(Context& context, const ContentArgs& args) {
  return rows_by(
      context, args,
      "SELECT nspname, pg_get_userbyid(nspowner) AS owner, coalesce(nspacl::text, '') AS acl FROM pg_namespace",
      "nspname");
}

void create_schema(Context& context, const ContentArgs& args) {
  execute(context, args,
          {"CREATE SCHEMA " + identifier(args.name) +
           (args.owner.empty() ? "" : " AUTHORIZATION " + identifier(args.owner))});
}

void drop_schema(Context& context, const ContentArgs& args) {
  execute(context, args, {"DROP SCHEMA " + identifier(args.name)});
}

Plan schema_present(Context& context, const ContentArgs& args) {
  const std::string& database = args.maintenance_db;
  return plan_created<schemas>(context, args,
                               fmt::format("Schema {} already exists in database {}", args.name, database),
                               {fmt::format("Schema {} is set to be created in database {}.", args.name, database),
                                fmt::format("Schema {} has been created in database {}", args.name, database),
                                {{args.name, "Present"}},
                                [&context, &args] { create_schema(context, args); }});
}

Plan schema_absent(Context& context, const ContentArgs& args) {
  const std::string& database = args.maintenance_db;
  return without_forecast(
      plan_absent(context, is_there<schemas>(context, args),
                  fmt::format("Schema {} is not present in database {}, so it cannot be removed", args.name, database),
                  {fmt::format("Schema {} is set to be removed from database {}", args.name, database),
                   fmt::format("Schema {} has been removed from database {}", args.name, database),
                   {{args.name, "Absent"}},
                   [&context, &args] { drop_schema(context, args); }}));
}

Value available_extensions(Context& context, const ContentArgs& args) {
  return rows_by(context, args,
                 "SELECT name, default_version, coalesce(installed_version, '') AS installed_version, comment "
                 "FROM pg_available_extensions",
                 "name", true);
}

Value extensions(Context& context, const ContentArgs& args) {
  return rows_by(context, args,
                 R"(SELECT oid::text, extname, extowner::text, extnamespace::text,
                      left(extrelocatable::text, 1) AS extrelocatable, extversion,
                      coalesce(extconfig::text, '') AS extconfig, coalesce(extcondition::text, '') AS extcondition,
                      (SELECT nspname FROM pg_namespace WHERE oid = extnamespace) AS schema_name
                    FROM pg_extension)",
                 "extname", true);
}

bool needs_upgrade(const ContentArgs& args, const Value& installed) {
  return !args.version.empty() && strverscmp(installed["extversion"].str().c_str(), args.version.c_str()) < 0;
}

bool needs_move(const ContentArgs& args, const Value& installed) {
  return !args.schema.empty() && installed["extrelocatable"] == "t" && installed["schema_name"] != args.schema;
}

Value extension_flags(Context& context, const ContentArgs& args) {
  const Value installed = get<extensions>(context, args);
  if (installed.is_none()) return List{"EXTENSION NOT INSTALLED"};
  List flags{"EXTENSION INSTALLED"};
  if (needs_upgrade(args, installed)) flags.emplace_back("EXTENSION TO UPGRADE");
  if (needs_move(args, installed)) flags.emplace_back("EXTENSION TO MOVE");
  return flags;
}

void create_extension(Context& context, const ContentArgs& args) {
  const Value installed = get<extensions>(context, args);
  const std::string extension = "EXTENSION " + identifier(args.name);
  Strings statements;
  if (installed.is_none()) {
    std::string& create = statements.emplace_back("CREATE " + extension);
    if (!args.schema.empty()) create += " SCHEMA " + identifier(args.schema);
    if (!args.version.empty()) create += " VERSION " + literal(args.version);
    if (!args.from_version.empty()) create += " FROM " + literal(args.from_version);
  } else {
    if (needs_move(args, installed))
      statements.push_back("ALTER " + extension + " SET SCHEMA " + identifier(args.schema));
    if (needs_upgrade(args, installed))
      statements.push_back("ALTER " + extension + " UPDATE TO " + literal(args.version));
  }
  transact(context, args, statements);
}

/// As in Salt, what depends on it goes too unless that is switched off.
void drop_extension(Context& context, const ContentArgs& args) {
  const bool cascades = args.cascade.value_or(true) && !args.restrict.value_or(false);
  execute(context, args, {"DROP EXTENSION IF EXISTS " + identifier(args.name) + (cascades ? " CASCADE" : " RESTRICT")});
}

Plan extension_present(Context& context, const ContentArgs& args) {
  const auto change = [&context, &args](std::string_view done) {
    return Change{fmt::format("Extension {} is set to be {}", args.name, to_lower(done)),
                  fmt::format("The extension {} has been {}", args.name, to_lower(done)),
                  {{args.name, done}},
                  [&context, &args] { create_extension(context, args); }};
  };
  return without_forecast(plan_with_tool(context, change("Installed"), [change, &context, &args] {
    const Value installed = get<extensions>(context, args);
    if (installed.is_none()) return plan_of(change("Installed"));
    if (needs_upgrade(args, installed) || needs_move(args, installed)) return plan_of(change("Upgraded"));
    return Plan::nothing(fmt::format("Extension {} is already present", args.name));
  }));
}

Plan extension_absent(Context& context, const ContentArgs& args) {
  return plan_removal(context, "Extension", args.name, is_there<extensions>(context, args),
                      [&context, &args] { drop_extension(context, args); });
}

Value languages(Context& context, const ContentArgs& args) {
  const Value found = rows(context, args, "SELECT lanname FROM pg_language");
  Dict names;
  for (const Value& row : found.as_list()) names.set(row["lanname"], row["lanname"]);
  return names;
}

void create_language(Context& context, const ContentArgs& args) {
  execute(context, args, {"CREATE LANGUAGE " + identifier(args.name)});
}

/// Since PostgreSQL 13, CREATE LANGUAGE installs an extension, and only with that can the language be dropped.
void drop_language(Context& context, const ContentArgs& args) {
  const bool is_extension = exists<extensions>(context, args).truthy();
  execute(context, args, {(is_extension ? "DROP EXTENSION " : "DROP LANGUAGE ") + identifier(args.name)});
}

Plan language_present(Context& context, const ContentArgs& args) {
  return plan_created<languages>(context, args, fmt::format("Language {} is already installed", args.name),
                                 {fmt::format("Language {} is set to be installed", args.name),
                                  fmt::format("Language {} has been installed", args.name),
                                  {{args.name, "Present"}},
                                  [&context, &args] { create_language(context, args); }});
}

Plan language_absent(Context& context, const ContentArgs& args) {
  return without_forecast(plan_absent(context, is_there<languages>(context, args),
                                      fmt::format("Language {} is not present so it cannot be removed", args.name),
                                      {fmt::format("Language {} is set to be removed", args.name),
                                       fmt::format("Language {} has been removed", args.name),
                                       {{args.name, "Absent"}},
                                       [&context, &args] { drop_language(context, args); }}));
}

using A = ContentArgs;
using Declared = Declaration<A>;

constexpr std::string_view owner_doc = "The role that owns it, if it is created.";
constexpr std::string_view schema_doc = "The schema to have it in.";
constexpr std::string_view version_doc = "Its version; an earlier one is upgraded.";

Declared named(Declared declaration) { return declaration.required("name", &A::name, "Its name."); }

Declared in_database(Declared declaration, std::string_view argument) {
  return declaration.required(argument, &A::maintenance_db, "The database.");
}

Declared with_extension_options(Declared declaration) {
  return named(declaration)
      .inert({"if_not_exists"}, "One that exists is never created again.")
      .optional("schema", &A::schema, schema_doc)
      .optional("ext_version", &A::version, version_doc)
      .optional("from_version", &A::from_version,
                "The version of a module from before extensions; up to PostgreSQL 12.");
}

Declared with_drop_options(Declared declaration) {
  return named(declaration)
      .inert({"if_exists"}, "One that is not there is never an error.")
      .optional("restrict", &A::restrict, "Fail if anything depends on it.")
      .optional("cascade", &A::cascade, "Drop what depends on it, which is the default.");
}

void with_language_login(Declared declaration) {
  in_database(declaration, "maintenance_db")
      .optional("user", &A::user, "The role to connect as.")
      .optional("host", &A::host, "The server; the local socket without it.")
      .optional("port", &A::port, "Its port.")
      .optional("password", &A::password, "The password to connect with.")
      .optional("runas", &A::runas, runas_doc);
}

}  // namespace

void declare_postgres_contents(Module& module) {
  with_login(in_database(module.function("postgres.schema_list", &schemas, "Return a database's schemas."), "dbname"));
  const auto of_schema = [&](std::string_view name, Listing body, std::string_view doc) {
    return named(in_database(module.function(name, body, doc), "dbname"));
  };
  with_login(of_schema("postgres.schema_get", &get<schemas>, "Return one schema, or None."));
  with_login(of_schema("postgres.schema_exists", &exists<schemas>, "Say whether a schema exists."));
  with_login(of_schema("postgres.schema_remove", &change_if<schemas, true, drop_schema>, "Drop an empty schema."));
  with_login(of_schema("postgres.schema_create", &change_if<schemas, false, create_schema>, "Create a schema.")
                 .optional("owner", &A::owner, owner_doc));

  with_connection(module.function("postgres.available_extensions", &available_extensions,
                                  "Return the extensions that the server has."));
  with_connection(module.function("postgres.installed_extensions", &extensions, "Return a database's extensions."));
  const auto of_extension = [&](std::string_view name, Listing body, std::string_view doc) {
    with_connection(named(module.function(name, body, doc)));
  };
  of_extension("postgres.get_available_extension", &get<available_extensions>,
               "Return an extension that the server has, or None.");
  of_extension("postgres.get_installed_extension", &get<extensions>, "Return an installed extension, or None.");
  of_extension("postgres.is_available_extension", &exists<available_extensions>,
               "Say whether the server has an extension.");
  of_extension("postgres.is_installed_extension", &exists<extensions>, "Say whether an extension is installed.");
  with_connection(named(module.function("postgres.create_metadata", &extension_flags, "Say what an extension needs."))
                      .optional("ext_version", &A::version, version_doc)
                      .optional("schema", &A::schema, schema_doc));
  with_connection(with_extension_options(module.function("postgres.create_extension", &answering<A, create_extension>,
                                                         "Install, move or upgrade an extension.")));
  with_connection(with_drop_options(
      module.function("postgres.drop_extension", &answering<A, drop_extension>, "Drop an extension.")));

  with_language_login(module.function("postgres.language_list", &languages, "Return a database's languages."));
  with_language_login(
      named(module.function("postgres.language_exists", &exists<languages>, "Say whether a language is installed.")));
  with_language_login(named(module.function("postgres.language_create", &change_if<languages, false, create_language>,
                                            "Install a language.")));
  with_language_login(named(
      module.function("postgres.language_remove", &change_if<languages, true, drop_language>, "Drop a language.")));
}

void declare_postgres_schema(Module& module) {
  with_login(named(in_database(module.state("postgres_schema.present", &schema_present, "Have a schema."), "dbname"))
                 .optional("owner", &A::owner, owner_doc));
  with_login(
      named(in_database(module.state("postgres_schema.absent", &schema_absent, "Have no such schema."), "dbname")));
}

void declare_postgres_extension(Module& module) {
  with_database(with_extension_options(
      module.state("postgres_extension.present", &extension_present, "Have an extension in a database.")));
  with_database(with_drop_options(
      module.state("postgres_extension.absent", &extension_absent, "Have no such extension in a database.")));
}

void declare_postgres_language(Module& module) {
  with_login(
      in_database(named(module.state("postgres_language.present", &language_present, "Have a procedural language.")),
                  "maintenance_db"));
  with_login(in_database(named(module.state("postgres_language.absent", &language_absent, "Have no such language.")),
                         "maintenance_db"));
}

}  // namespace brine::modules
