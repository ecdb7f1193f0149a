// The `pgjsonb` returner, which fills Salt's tables `jids`, `salt_returns` and `salt_events`.

#include <algorithm>
#include <cmath>
#include <memory>

#include "base/data.h"
#include "base/log.h"
#include "base/text.h"
#include "formats/json.h"
#include "modules/returners/built_in.h"
#include "os/descriptor.h"
#include "os/libpq.h"

namespace brine::returners {
namespace {

std::string storable_text(std::string_view bytes) {
  return replace_all(to_valid_utf8(bytes), std::string_view("\0", 1), "\uFFFD");
}

/// jsonb has no place for NUL, for what is not UTF-8, or for a number that is not finite.
Value storable(const Value& value) {
  if (value.is_string() || value.is_bytes()) return storable_text(value.as_string());
  if (value.is_float() && !std::isfinite(value.as_float())) return value.str();
  if (value.is_sequence()) {
    List items;
    for (const Value& item : value.as_list()) items.push_back(storable(item));
    return items;
  }
  if (!value.is_dict()) return value;
  Dict entries;
  for (const auto& [key, item] : value.as_dict()) entries.set(storable(key), storable(item));
  return entries;
}

std::string jsonb(const Value& value) { return formats::write_json(storable(value)); }

Dict connection_settings(const Options& options) {
  Dict settings{{"host", options.text("host", "localhost")},
                {"port", options.text("port", "5432")},
                {"user", options.text("user", "salt")},
                {"password", options.text("pass", "salt")},
                {"dbname", options.text("db", "salt")},
                {"client_encoding", "UTF8"},
                {"connect_timeout", "10"},
                {"keepalives_idle", "30"},
                {"tcp_user_timeout", "60000"}};
  for (const char* name : {"sslmode", "sslcert", "sslkey", "sslrootcert", "sslcrl"}) {
    if (const std::string value = options.text(name, "None"); value != "None") settings.set(name, value);
  }
  return settings;
}

/// It is a cache of the Context, so that the calls which have waited share one connection.
class Connection {
 public:
  static Connection& of(Context& context, const Value& returned = {}) {
    auto& connection = context.cache<Connection>();
    connection.connect(connection_settings(Options(context, "returner.pgjsonb", returned)));
    return connection;
  }

  /// Throws a plain Error when the fault lies in the data, and else Unreachable: even a missing table can be mended.
  void run(const char* sql, const Strings& parameters = {}) {
    std::vector<const char*> values;
    for (const std::string& parameter : parameters) values.push_back(os::c_string(parameter));
    const PostgresResult result(
        PQexecParams(handle_.get(), sql, static_cast<int>(values.size()), nullptr, values.data(), nullptr, nullptr, 0),
        PQclear);
    if (PQresultStatus(result.get()) == PGRES_COMMAND_OK) return;
    // The details would quote the row.
    const char* message = PQresultErrorField(result.get(), PG_DIAG_MESSAGE_PRIMARY);
    const std::string reason(strip(message != nullptr ? message : PQerrorMessage(handle_.get())));
    const char* state = PQresultErrorField(result.get(), PG_DIAG_SQLSTATE);
    const Strings faults_of_data{"22", "23", "54"};
    if (state != nullptr && contains(faults_of_data, std::string_view(state, 2)))
      throw Error("PostgreSQL refuses the data: {}", reason);
    handle_.reset();
    throw Unreachable("PostgreSQL: {}", reason);
  }

 private:
  void connect(const Value& settings) {
    if (handle_ && settings == settings_) return;
    handle_ = connect_to_postgres(settings.as_dict());
    settings_ = settings;
    if (PQstatus(handle_.get()) == CONNECTION_OK) return;
    const std::string reason = postgres_error(handle_.get());
    handle_.reset();
    throw Unreachable("PostgreSQL: {}", reason);
  }

  PostgresConnection handle_{nullptr, PQfinish};
  Value settings_;
};

/// When it happened, which may be long before a database that was down takes it.
constexpr const char* insert_event =
    "INSERT INTO salt_events (tag, data, master_id, alter_time) "
    "VALUES ($1, $2::jsonb, $3, COALESCE(($2::jsonb ->> '_stamp')::timestamptz, now()))";

}  // namespace

void return_to_postgres(Context& context, const List& arguments) {
  const Value& returned = arguments.at(0);
  Dict whole = returned.as_dict();
  whole.erase("ret_kwargs");  // it may hold this database's password
  const Value& success = returned["success"];
  const bool has_succeeded = success.is_dict()
                                 ? std::all_of(success.as_dict().begin(), success.as_dict().end(),
                                               [](const Dict::Entry& each) { return each.value.truthy(); })
                                 : success.truthy();
  Connection::of(context, returned)
      .run(
          "INSERT INTO salt_returns (fun, jid, return, id, success, full_ret, alter_time) "
          "VALUES ($1, $2, $3::jsonb, $4, $5, $6::jsonb, COALESCE(($6::jsonb ->> '_stamp')::timestamptz, now()))",
          {storable_text(join(to_strings(returned["fun"]), ",")), returned["jid"].str(), jsonb(returned["return"]),
           returned["id"].str(), has_succeeded ? "true" : "false", jsonb(whole)});
}

void events_to_postgres(Context& context, const List& arguments) {
  Connection& connection = Connection::of(context);
  const auto insert = [&](const Value& event) {
    connection.run(insert_event, {storable_text(event["tag"].str()), jsonb(event["data"]), context.minion_id()});
  };
  try {
    connection.run("BEGIN");
    for (const Value& event : arguments.at(0).as_list()) insert(event);
    return connection.run("COMMIT");
  } catch (const Unreachable&) {
    throw;
  } catch (const Error&) {
    connection.run("ROLLBACK");
  }
  // One that does not fit must not take the others with it.
  for (const Value& event : arguments[0].as_list()) {
    try {
      insert(event);
    } catch (const Unreachable&) {
      throw;
    } catch (const Error& error) {
      log::error("The returner 'pgjsonb' leaves out the event '{}': {}", event["tag"], error.message());
    }
  }
}

/// A return stands in for a job that nobody published, and never replaces one that somebody did.
void job_to_postgres(Context& context, const List& arguments) {
  Connection::of(context).run(
      "INSERT INTO jids (jid, load) VALUES ($1, $2::jsonb) "
      "ON CONFLICT (jid) DO UPDATE SET load = EXCLUDED.load WHERE NOT EXCLUDED.load ? 'return'",
      {arguments.at(0).str(), jsonb(arguments.at(1))});
}

}  // namespace brine::returners
