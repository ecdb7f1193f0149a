#include "pillar/databases.h"

#include <sqlite3.h>

#include <algorithm>

#include "base/error.h"
#include "base/shared_library.h"
#include "base/text.h"
#include "formats/json.h"
#include "os/libpq.h"

namespace brine::pillar {
namespace {

const SharedLibrary& libsqlite() {
  static const SharedLibrary library("libsqlite3.so.0");
  return library;
}

BRINE_IMPORT_ON_FIRST_USE(libsqlite, sqlite3_bind_blob64);
BRINE_IMPORT_ON_FIRST_USE(libsqlite, sqlite3_bind_parameter_count);
BRINE_IMPORT_ON_FIRST_USE(libsqlite, sqlite3_bind_parameter_name);
BRINE_IMPORT_ON_FIRST_USE(libsqlite, sqlite3_bind_text);
BRINE_IMPORT_ON_FIRST_USE(libsqlite, sqlite3_busy_timeout);
BRINE_IMPORT_ON_FIRST_USE(libsqlite, sqlite3_close_v2);
BRINE_IMPORT_ON_FIRST_USE(libsqlite, sqlite3_column_blob);
BRINE_IMPORT_ON_FIRST_USE(libsqlite, sqlite3_column_bytes);
BRINE_IMPORT_ON_FIRST_USE(libsqlite, sqlite3_column_count);
BRINE_IMPORT_ON_FIRST_USE(libsqlite, sqlite3_column_double);
BRINE_IMPORT_ON_FIRST_USE(libsqlite, sqlite3_column_int64);
BRINE_IMPORT_ON_FIRST_USE(libsqlite, sqlite3_column_name);
BRINE_IMPORT_ON_FIRST_USE(libsqlite, sqlite3_column_type);
BRINE_IMPORT_ON_FIRST_USE(libsqlite, sqlite3_errmsg);
BRINE_IMPORT_ON_FIRST_USE(libsqlite, sqlite3_finalize);
BRINE_IMPORT_ON_FIRST_USE(libsqlite, sqlite3_open_v2);
BRINE_IMPORT_ON_FIRST_USE(libsqlite, sqlite3_prepare_v2);
BRINE_IMPORT_ON_FIRST_USE(libsqlite, sqlite3_step);

Value sqlite_column(sqlite3_stmt* statement, int column) {
  const int type = sqlite3_column_type(statement, column);
  if (type == SQLITE_NULL) return {};
  if (type == SQLITE_INTEGER) return sqlite3_column_int64(statement, column);
  if (type == SQLITE_FLOAT) return sqlite3_column_double(statement, column);
  const auto* start = static_cast<const char*>(sqlite3_column_blob(statement, column));
  std::string data = start == nullptr ? "" : std::string(start, sqlite3_column_bytes(statement, column));
  return type == SQLITE_BLOB ? Value::bytes(std::move(data)) : Value::text_or_bytes(std::move(data));
}

void bind_parameters(sqlite3_stmt* statement, const Dict& parameters) {
  for (int number = 1; number <= sqlite3_bind_parameter_count(statement); ++number) {
    const char* name = sqlite3_bind_parameter_name(statement, number);
    const bool is_named = name != nullptr && *name != '?' && parameters.size() > 1;
    const Value* value = is_named             ? parameters.find(name + 1)
                         : parameters.empty() ? nullptr
                                              : &parameters.begin()->value;
    if (value == nullptr) throw Error("SQLite: there is no value for the parameter {}", name != nullptr ? name : "?");
    const std::string& data = value->as_string();
    // The values outlive the statement.
    value->is_bytes() ? sqlite3_bind_blob64(statement, number, data.data(), data.size(), nullptr)
                      : sqlite3_bind_text(statement, number, data.data(), static_cast<int>(data.size()), nullptr);
  }
}

Table ask_sqlite(sqlite3* database, const std::string& sql, const Dict& parameters) {
  sqlite3_stmt* made = nullptr;
  const char* rest = nullptr;
  if (sqlite3_prepare_v2(database, sql.c_str(), -1, &made, &rest) != SQLITE_OK)
    throw Error("SQLite: {}", sqlite3_errmsg(database));
  const std::shared_ptr<sqlite3_stmt> statement(made, sqlite3_finalize);
  if (!strip(rest, " \t\r\n;").empty() && !strip(rest).starts_with("--"))
    throw Error("SQLite: a query must be one statement");
  Table table;
  if (made == nullptr) return table;
  bind_parameters(made, parameters);
  for (int column = 0; column < sqlite3_column_count(made); ++column)
    table.columns.emplace_back(sqlite3_column_name(made, column));
  int status = 0;
  while ((status = sqlite3_step(made)) == SQLITE_ROW) {
    List& row = table.rows.emplace_back();
    for (int column = 0; column < sqlite3_column_count(made); ++column) row.push_back(sqlite_column(made, column));
  }
  if (status != SQLITE_DONE) throw Error("SQLite: {}", sqlite3_errmsg(database));
  return table;
}

/// The types that do not stay text, with their numbers and those of their arrays in the catalogue pg_type.
enum class Kind { text, boolean, integer, real, json, bytes };
struct PostgresType {
  Oid single;
  Oid array;
  Kind kind;
};
constexpr PostgresType postgres_types[] = {
    {16, 1000, Kind::boolean}, {17, 1001, Kind::bytes},  {20, 1016, Kind::integer}, {21, 1005, Kind::integer},
    {23, 1007, Kind::integer}, {25, 1009, Kind::text},   {114, 199, Kind::json},    {650, 651, Kind::text},
    {700, 1021, Kind::real},   {701, 1022, Kind::real},  {869, 1041, Kind::text},   {1042, 1014, Kind::text},
    {1043, 1015, Kind::text},  {1700, 1231, Kind::real}, {2950, 2951, Kind::text},  {3802, 3807, Kind::json}};

Value postgres_scalar(const std::string& text, Kind kind) {
  if (kind == Kind::boolean) return text == "t";
  if (kind == Kind::integer) return parse_int(text).value_or(0);
  if (const auto number = kind == Kind::real ? parse_float(text) : std::nullopt) return *number;
  if (kind == Kind::json) return formats::parse_json(text);
  if (kind != Kind::bytes) return Value::text_or_bytes(text);
  std::size_t size = 0;
  const std::shared_ptr<unsigned char> data(
      PQunescapeBytea(reinterpret_cast<const unsigned char*>(text.c_str()), &size), PQfreemem);
  return Value::bytes(std::string(data.get(), data.get() + size));
}

/// Takes one element, such as {a,"b c",NULL}, off the text of an array.
Value postgres_element(std::string_view& rest, Kind kind) {
  const auto takes = [&](char wanted) { return rest.starts_with(wanted) && (rest.remove_prefix(1), true); };
  if (takes('{')) {
    List items;
    while (!rest.empty() && !takes('}')) {
      items.push_back(postgres_element(rest, kind));
      takes(',');
    }
    return items;
  }
  std::string text;
  if (takes('"')) {
    while (!rest.empty() && !takes('"')) {
      takes('\\');
      text += rest.substr(0, 1);
      rest.remove_prefix(std::min<std::size_t>(rest.size(), 1));
    }
    return postgres_scalar(text, kind);
  }
  text = rest.substr(0, rest.find_first_of(",}"));
  rest.remove_prefix(text.size());
  return text == "NULL" ? Value() : postgres_scalar(text, kind);
}

Value postgres_column(const PGresult* result, int row, int column) {
  if (PQgetisnull(result, row, column) != 0) return {};
  std::string_view text = PQgetvalue(result, row, column);
  for (const PostgresType& type : postgres_types) {
    if (type.single == PQftype(result, column)) return postgres_scalar(std::string(text), type.kind);
    if (type.array == PQftype(result, column) && text.starts_with('{')) return postgres_element(text, type.kind);
  }
  return postgres_scalar(std::string(text), Kind::text);
}

[[noreturn]] void fail(const PGconn* connection) { throw Error("PostgreSQL: {}", postgres_error(connection)); }

Table ask_postgres(PGconn* connection, const std::string& written, const Dict& parameters) {
  std::string sql;
  bool takes_parameter = false;
  for (std::size_t at = 0; at < written.size(); ++at) {
    const std::string_view pair = std::string_view(written).substr(at, 2);
    takes_parameter |= pair == "%s";
    sql += pair == "%s" ? "$1" : pair.substr(0, 1);
    if (pair == "%s" || pair == "%%") ++at;
  }
  const char* value = parameters.begin()->value.as_string().c_str();
  const PostgresResult result(
      PQexecParams(connection, sql.c_str(), takes_parameter ? 1 : 0, nullptr, &value, nullptr, nullptr, 0), PQclear);
  if (PQresultStatus(result.get()) != PGRES_TUPLES_OK) fail(connection);
  Table table;
  for (int column = 0; column < PQnfields(result.get()); ++column)
    table.columns.emplace_back(PQfname(result.get(), column));
  for (int row = 0; row < PQntuples(result.get()); ++row) {
    List& values = table.rows.emplace_back();
    for (int column = 0; column < PQnfields(result.get()); ++column)
      values.push_back(postgres_column(result.get(), row, column));
  }
  return table;
}

}  // namespace

Query open_sqlite(const std::string& path, double busy_seconds, bool may_write) {
  sqlite3* opened = nullptr;
  const int status = sqlite3_open_v2(
      path.c_str(), &opened, may_write ? SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE : SQLITE_OPEN_READONLY, nullptr);
  const std::shared_ptr<sqlite3> database(opened, sqlite3_close_v2);
  if (status != SQLITE_OK) throw Error("SQLite: {}: {}", path, sqlite3_errmsg(opened));
  sqlite3_busy_timeout(opened, static_cast<int>(std::clamp(busy_seconds, 0.0, 3600.0) * 1000));
  return [database](const std::string& sql, const Dict& parameters) {
    return ask_sqlite(database.get(), sql, parameters);
  };
}

Query open_postgres(const Dict& keywords) {
  Dict texts{{"connect_timeout", "10"}, {"tcp_user_timeout", "30000"}, {"client_encoding", "UTF8"}};
  for (const auto& [name, value] : keywords) texts.set(name.str(), value.str());
  const std::shared_ptr<PGconn> connection = connect_to_postgres(texts);
  if (PQstatus(connection.get()) != CONNECTION_OK) fail(connection.get());
  // All queries then see the database at one moment.
  const PostgresResult begun(
      PQexec(connection.get(), "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; SET LOCAL statement_timeout = '30s'"),
      PQclear);
  if (PQresultStatus(begun.get()) != PGRES_COMMAND_OK) fail(connection.get());
  return [connection](const std::string& sql, const Dict& parameters) {
    return ask_postgres(connection.get(), sql, parameters);
  };
}

}  // namespace brine::pillar
