#include "modules/postgres/server.h"

#include "base/text.h"
#include "formats/json.h"
#include "modules/shared/ask_once.h"
#include "modules/shared/forecast.h"
#include "os/accounts.h"
#include "os/path.h"
#include "os/write.h"

namespace brine::modules {
namespace postgres {
namespace {

constexpr int bad_connection = 2;

std::string quoted(const std::string& text, const std::string& mark) {
  if (text.find('\0') != std::string::npos) throw Error("PostgreSQL takes no NUL in a name or a value");
  return mark + replace_all(text, mark, mark + mark) + mark;
}

std::string setting(Context& context, const std::string& name, const std::string& given = "") {
  if (!given.empty()) return given;
  const Value value = context.call("config.option", {{"postgres." + name}});
  return value.truthy() ? value.str() : "";
}

os::Command psql(Context& context, const Server& server) {
  // A terse error does not quote the statement, which may hold a password.
  os::Command command{.argv = {program(context, "psql", "postgresql-client"), "--no-psqlrc", "--no-password", "--quiet",
                               "--tuples-only", "--no-align", "--set=ON_ERROR_STOP=1", "--set=VERBOSITY=terse"},
                      .env = {{"PGCLIENTENCODING", "UTF8"}},
                      .cwd = "/"};
  const std::string host = setting(context, "host", server.host);
  const std::string database = setting(context, "maintenance_db", server.maintenance_db);
  const std::pair<const char*, std::string> variables[] = {{"PGUSER", setting(context, "user", server.user)},
                                                           {"PGHOST", host},
                                                           {"PGPORT", setting(context, "port", server.port)},
                                                           {"PGDATABASE", database.empty() ? "postgres" : database},
                                                           {"PGPASSWORD", setting(context, "pass", server.password)}};
  for (const auto& [name, value] : variables) {
    if (!value.empty()) command.env.emplace_back(name, value);
  }
  command.timeout_seconds = parse_float(setting(context, "timeout"));
  // Over the local socket, the server trusts the account of its own name.
  command.user = server.runas.empty() && (host.empty() || host.starts_with('/')) ? "postgres" : server.runas;
  if (!command.user.empty()) {
    const auto account = os::find_user(command.user);
    if (!account) throw Unavailable("User {} does not exist: install the PostgreSQL server", command.user);
    command.env.emplace_back("HOME", account->home);
  }
  return command;
}

std::string run_sql(Context& context, const Server& server, const std::string& statements) {
  os::Command command = psql(context, server);
  command.input = statements + ";\n";
  const os::CommandResult result = os::run(command);
  if (result.status == 0) return std::string(strip(result.out));
  const std::string complaint = join(split_words(complaint_of(result)), " ");
  // Debian's psql is a wrapper, which is there before any client is.
  if (contains(complaint, "postgresql-client-<version>"))
    throw Unavailable("psql is missing: install postgresql-client");
  if (result.status != bad_connection) throw Error("psql failed: {}", complaint);
  throw Unavailable("Cannot connect to PostgreSQL; start it, or check the login and the database: {}", complaint);
}

Value version(Context& context, const Server& server) {
  return split(rows(context, server, "SELECT current_setting('server_version') AS v").as_list().at(0)["v"].str(), " ")
      .front();
}

struct QueryArgs : Server {
  std::string query;
  bool write = false;
};

Value query(Context& context, const QueryArgs& args) {
  const std::string_view text = rstrip(args.query, "; \n");
  context.machine_may_have_changed();  // even a SELECT may call a function that writes
  return formats::parse_json(
      run_sql(context, args,
              fmt::format("{}WITH r AS ({}\n) SELECT coalesce(json_agg(r), '[]') FROM r{}",
                          args.write ? "START TRANSACTION READ WRITE;\n" : "", text, args.write ? ";\nCOMMIT" : "")));
}

}  // namespace

std::string identifier(const std::string& name) { return quoted(name, "\""); }
std::string literal(const std::string& text) { return "E" + quoted(replace_all(text, "\\", "\\\\"), "'"); }

std::string program(Context& context, const std::string& name, std::string_view package) {
  if (const std::string folder = setting(context, "bins_dir"); !folder.empty()) {
    if (auto path = os::which(os::join_path(folder, name))) return std::move(*path);
  }
  return require_program(name, package);
}

Value rows(Context& context, const Server& server, const std::string& select) {
  const List question{"psql",          server.user,  server.host, server.port, server.maintenance_db,
                      server.password, server.runas, select};
  return ask_once(context, question, [&] {
    // The owner of a database could otherwise put their own functions in the way of a superuser's.
    return formats::parse_json(run_sql(
        context, server,
        fmt::format("SET search_path = pg_catalog, pg_temp;\nSELECT coalesce(json_agg(r), '[]') FROM ({}) r", select)));
  });
}

Value rows_by(Context& context, const Server& server, const std::string& select, std::string_view key, bool keeps_key) {
  const Value all = rows(context, server, select);
  Dict keyed;
  for (Value row : all.as_list()) {
    const Value name = row[key];
    if (!keeps_key) row.edit_dict().erase(key);
    keyed.set(name, std::move(row));
  }
  return keyed;
}

void execute(Context& context, const Server& server, const Strings& statements) {
  os::require_write_access("PostgreSQL");
  context.machine_may_have_changed();
  run_sql(context, server, join(statements, ";\n"));
}

void transact(Context& context, const Server& server, Strings statements) {
  statements.insert(statements.begin(), "BEGIN");
  statements.emplace_back("COMMIT");
  execute(context, server, statements);
}

bool exists_in_database(Context& context, const Server& server, const std::function<bool()>& exists) {
  try {
    return exists();
  } catch (const Unavailable&) {
    if (server.maintenance_db.empty()) throw;
    Server outside = server;
    outside.maintenance_db.clear();
    if (rows_by(context, outside, "SELECT datname FROM pg_database", "datname")
            .as_dict()
            .contains(server.maintenance_db))
      throw;
    return false;
  }
}

Plan plan_removal(Context& context, std::string_view kind, const std::string& name, std::function<bool()> exists,
                  std::function<void()> remove) {
  return without_forecast(plan_absent(context, std::move(exists),
                                      fmt::format("{} {} is not present, so it cannot be removed", kind, name),
                                      {fmt::format("{} {} is set to be removed", kind, name),
                                       fmt::format("{} {} has been removed", kind, name),
                                       {{name, "Absent"}},
                                       std::move(remove)}));
}

}  // namespace postgres

void declare_postgres(Module& module) {
  using namespace postgres;
  with_connection(module.function("postgres.version", &version, "Return the server's version."));
  with_connection(module.function("postgres.psql_query", &query, "Return the rows of a query.")
                      .required("query", &QueryArgs::query, "A SELECT, or another statement with RETURNING."))
      .optional("write", &QueryArgs::write, "Run it in a transaction that may write.");
}

}  // namespace brine::modules
