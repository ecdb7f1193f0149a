// MySQL's databases, and what the server says of itself.

#include "base/text.h"
#include "modules/mysql/client.h"
#include "modules/shared/answer.h"
#include "modules/shared/forecast.h"

namespace brine::modules {
namespace {

using namespace mysql;

struct DatabaseArgs : Connection {
  std::string name;
  std::string character_set;
  std::string collate;
  std::string table;
  std::string library;
};

/// None when it does not exist.
Value find_database(Context& context, const DatabaseArgs& args) {
  const List all = rows(context, args,
                        "SELECT SCHEMA_NAME AS name, DEFAULT_CHARACTER_SET_NAME AS character_set, "
                        "DEFAULT_COLLATION_NAME AS `collate`, @@lower_case_table_names AS folds "
                        "FROM information_schema.SCHEMATA");
  for (const Value& row : all) {
    const std::string name = row["name"].str();
    if (row["folds"] == "0" ? name == args.name : to_lower(name) == to_lower(args.name)) {
      return Dict{{"character_set", row["character_set"]}, {"collate", row["collate"]}};
    }
  }
  return {};
}

bool exists(Context& context, const DatabaseArgs& args) { return !find_database(context, args).is_none(); }

std::string definition_of(const DatabaseArgs& args) {
  return fmt::format("DATABASE {}{}{}", identifier(args.name),
                     args.character_set.empty() ? "" : " CHARACTER SET " + literal(args.character_set),
                     args.collate.empty() ? "" : " COLLATE " + literal(args.collate));
}

void create(Context& context, const DatabaseArgs& args) { execute(context, args, {"CREATE " + definition_of(args)}); }

void alter(Context& context, const DatabaseArgs& args) {
  if (!args.character_set.empty() || !args.collate.empty()) execute(context, args, {"ALTER " + definition_of(args)});
}

void check_removable(const DatabaseArgs& args) {
  if (contains(Strings{"mysql", "information_schema"}, to_lower(args.name)))
    throw Error("The database {} may not be removed", args.name);
}

void drop(Context& context, const DatabaseArgs& args) {
  check_removable(args);
  execute(context, args, {"DROP DATABASE " + identifier(args.name)});
}

/// Newer servers say utf8mb3 for what was asked for as utf8.
bool differs(const std::string& wanted, const Value& found) {
  const auto plain = [](const std::string& name) { return replace_all(to_lower(name), "utf8mb3", "utf8"); };
  return !wanted.empty() && plain(wanted) != plain(found.str());
}

Plan plan_alteration(Context& context, const DatabaseArgs& args, const Value& found) {
  const std::string already = fmt::format("Database {} is already present", args.name);
  Strings lines{already};
  if (differs(args.character_set, found["character_set"])) {
    lines = {
        fmt::format("Database character set {} != {} needs to be updated", args.character_set, found["character_set"])};
  }
  if (differs(args.collate, found["collate"])) {
    lines.push_back(fmt::format("Database collate {} != {} needs to be updated", args.collate, found["collate"]));
  }
  if (lines == Strings{already}) return Plan::nothing(already);
  const std::string did = join(lines, "\n");
  const std::string would =
      lines.size() > 1 ? did : fmt::format("{}\nDatabase {} is going to be updated", did, args.name);
  return Plan::of(would, did, {.apply = [&context, &args, found](Outcome& outcome) {
                    alter(context, args);
                    const Value now = find_database(context, args);
                    for (const char* property : {"collate", "character_set"}) {
                      if (found[property] == now[property]) continue;
                      outcome.changes.set(property, Dict{{"before", found[property]}, {"now", now[property]}});
                    }
                  }});
}

Plan present(Context& context, const DatabaseArgs& args) {
  const Change creation{fmt::format("Database {} is not present and needs to be created", args.name),
                        fmt::format("The database {} has been created", args.name),
                        {{args.name, "Present"}},
                        [&context, &args] { create(context, args); }};
  return without_forecast(plan_with_tool(context, creation, [creation, &context, &args] {
    const Value found = find_database(context, args);
    return found.is_none() ? plan_of(creation) : plan_alteration(context, args, found);
  }));
}

Plan absent(Context& context, const DatabaseArgs& args) {
  check_removable(args);
  return without_forecast(plan_absent(context, [&context, &args] { return exists(context, args); },
                                      fmt::format("Database {} is not present, so it cannot be removed", args.name),
                                      {fmt::format("Database {} is present and needs to be removed", args.name),
                                       fmt::format("Database {} has been removed", args.name),
                                       {{args.name, "Absent"}},
                                       [&context, &args] { drop(context, args); }}));
}

Value db_list(Context& context, const DatabaseArgs& args) {
  return or_else(context, List(), [&] { return first_column(context, args, "SHOW DATABASES"); });
}

Value db_get(Context& context, const DatabaseArgs& args) {
  return or_else(context, List(), [&] { return exists(context, args) ? find_database(context, args) : Dict(); });
}

Value db_exists(Context& context, const DatabaseArgs& args) {
  return or_else(context, false, [&] { return exists(context, args); });
}

Value db_create(Context& context, const DatabaseArgs& args) {
  return or_else(context, false,
                 [&] { return !exists(context, args) && answering<DatabaseArgs, create>(context, args).truthy(); });
}

Value db_remove(Context& context, const DatabaseArgs& args) {
  return or_else(context, false,
                 [&] { return exists(context, args) && answering<DatabaseArgs, drop>(context, args).truthy(); });
}

List tables_of(Context& context, const DatabaseArgs& args) {
  return first_column(context, args, "SHOW TABLES IN " + identifier(args.name));
}

Value db_tables(Context& context, const DatabaseArgs& args) {
  return or_else(context, List(), [&] { return exists(context, args) ? Value(tables_of(context, args)) : false; });
}

Value maintain(Context& context, const DatabaseArgs& args, std::string_view verb) {
  std::string script;
  for (const Value& table : args.table.empty() ? tables_of(context, args) : List{args.table}) {
    script += fmt::format("{} TABLE {}.{};\n", verb, identifier(args.name), identifier(table.str()));
  }
  const List reports = parse_result_sets(run_script(context, args, script));
  return args.table.empty() ? reports : reports.at(0);
}

Value db_check(Context& context, const DatabaseArgs& args) { return maintain(context, args, "CHECK"); }
Value db_repair(Context& context, const DatabaseArgs& args) { return maintain(context, args, "REPAIR"); }
Value db_optimize(Context& context, const DatabaseArgs& args) { return maintain(context, args, "OPTIMIZE"); }

Value version(Context& context, const DatabaseArgs& args) {
  return or_else(context, "", [&] { return server_version(context, args); });
}

/// For what changes by itself, and so is not remembered.
List live_rows(Context& context, const Connection& connection, const std::string& statement) {
  return parse_result_sets(run_script(context, connection, statement)).at(0).as_list();
}

Value listing(Context& context, const Connection& connection, const std::string& statement) {
  return or_else(context, List(), [&] { return live_rows(context, connection, statement); });
}

Value only_row(const Value& listed) { return listed.truthy() ? listed.as_list().front() : listed; }

Value status(Context& context, const DatabaseArgs& args) {
  return or_else(context, Dict(), [&] {
    Dict figures;
    for (const Value& row : live_rows(context, args, "SHOW STATUS")) figures.set(row["Variable_name"], row["Value"]);
    return figures;
  });
}

Value processes(Context& context, const DatabaseArgs& args) { return listing(context, args, "SHOW FULL PROCESSLIST"); }
Value variables(Context& context, const DatabaseArgs& args) { return listing(context, args, "SHOW VARIABLES"); }
Value globals(Context& context, const DatabaseArgs& args) { return listing(context, args, "SHOW GLOBAL VARIABLES"); }
Value master_status(Context& context, const DatabaseArgs& args) {
  return only_row(listing(context, args, "SHOW MASTER STATUS"));
}
Value slave_status(Context& context, const DatabaseArgs& args) {
  return only_row(listing(context, args, "SHOW SLAVE STATUS"));
}

Value slave_lag(Context& context, const DatabaseArgs& args) {
  return or_else(context, -3, [&]() -> Value {
    const List replicas = live_rows(context, args, "SHOW SLAVE STATUS");
    if (replicas.empty()) return -1;
    if (replicas.front()["Slave_IO_Running"] != "Yes") return -2;
    const auto seconds = parse_int(replicas.front()["Seconds_Behind_Master"].str());
    return seconds ? Value(*seconds) : Value();
  });
}

Value plugins(Context& context, const DatabaseArgs& args) {
  return or_else(context, List(), [&] {
    return rows(context, args, "SELECT PLUGIN_NAME AS name, PLUGIN_STATUS AS status FROM information_schema.PLUGINS");
  });
}

Value plugin_status(Context& context, const DatabaseArgs& args) {
  const Value all = plugins(context, args);
  for (const Value& plugin : all.as_list()) {
    if (to_lower(plugin["name"].str()) == to_lower(args.name)) return plugin["status"];
  }
  return "";
}

void add_plugin(Context& context, const DatabaseArgs& args) {
  if (plugin_status(context, args).truthy()) return;
  const std::string library = args.library.empty() ? args.name + ".so" : args.library;
  execute(context, args, {fmt::format("INSTALL PLUGIN {} SONAME {}", identifier(args.name), literal(library))});
}

void remove_plugin(Context& context, const DatabaseArgs& args) {
  server_version(context, args);  // a server that is down is not one without the plugin
  if (plugin_status(context, args).truthy()) execute(context, args, {"UNINSTALL PLUGIN " + identifier(args.name)});
}

using A = DatabaseArgs;

Declaration<A> named(Declaration<A> declaration) { return declaration.required("name", &A::name, "Its name."); }

Declaration<A> with_properties(Declaration<A> declaration) {
  return named(declaration)
      .optional("character_set", &A::character_set, "Its default character set.")
      .optional("collate", &A::collate, "Its default collation.");
}

Declaration<A> with_table(Declaration<A> declaration) {
  return named(declaration).optional("table", &A::table, "Only this table.");
}

}  // namespace

void declare_mysql_databases(Module& module) {
  with_connection(module.function("mysql.db_list", &db_list, "Return the names of the databases."));
  with_connection(named(module.function("mysql.db_get", &db_get, "Return a database's character set and collation.")));
  with_connection(named(module.function("mysql.db_exists", &db_exists, "Say whether a database exists.")));
  with_connection(named(module.function("mysql.db_tables", &db_tables, "Return the names of a database's tables.")));
  with_connection(named(module.function("mysql.db_remove", &db_remove, "Drop a database.")));
  with_connection(with_properties(module.function("mysql.db_create", &db_create, "Create a database.")));
  with_connection(
      with_properties(module.function("mysql.alter_db", &answering<A, alter>, "Change a database's defaults.")));
  with_connection(with_table(module.function("mysql.db_check", &db_check, "Check a database's tables.")));
  with_connection(with_table(module.function("mysql.db_repair", &db_repair, "Repair a database's tables.")));
  with_connection(with_table(module.function("mysql.db_optimize", &db_optimize, "Optimize a database's tables.")));

  with_connection(module.function("mysql.version", &version, "Return the server's version."));
  with_connection(module.function("mysql.status", &status, "Return the server's counters."));
  with_connection(module.function("mysql.processlist", &processes, "Return the server's sessions."));
  with_connection(module.function("mysql.showvariables", &variables, "Return a session's variables."));
  with_connection(module.function("mysql.showglobal", &globals, "Return the server's variables."));
  with_connection(module.function("mysql.get_master_status", &master_status, "Return the position of the binary log."));
  with_connection(module.function("mysql.get_slave_status", &slave_status, "Return how replication stands."));
  with_connection(
      module.function("mysql.slave_lag", &slave_lag,
                      "Return a replica's lag in seconds: -1 if it is none, -2 if stopped, -3 if unreachable."));
  with_connection(module.function("mysql.plugins_list", &plugins, "Return the server's plugins."));
  with_connection(
      named(module.function("mysql.plugin_status", &plugin_status, "Return a plugin's status, if it is installed.")));
  with_connection(named(module.function("mysql.plugin_add", &answering<A, add_plugin>, "Install a plugin."))
                      .optional("soname", &A::library, "Its library; NAME.so without it."));
  with_connection(named(module.function("mysql.plugin_remove", &answering<A, remove_plugin>, "Uninstall a plugin.")));
}

void declare_mysql_database(Module& module) {
  with_connection(with_properties(module.state("mysql_database.present", &present, "Have a database.")));
  with_connection(named(module.state("mysql_database.absent", &absent, "Have no such database.")));
}

}  // namespace brine::modules
