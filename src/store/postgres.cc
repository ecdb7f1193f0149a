#include <endian.h>

#include <cstring>
#include <unordered_map>

#include "base/error.h"
#include "base/log.h"
#include "base/text.h"
#include "os/events.h"
#include "os/libpq.h"
#include "store/database.h"

namespace brine::store {
namespace {

// From the catalogue pg_type.
constexpr Oid bytea_type = 17;
constexpr Oid bigint_type = 20;
constexpr int binary_format = 1;

/// Writers take turns, so that notices commit in the order of their numbers and a reader never passes one over.
constexpr const char* begin_in_turn = "BEGIN; SELECT pg_advisory_xact_lock(x'6272696e65'::bigint)";
/// A master that is cut off in the middle of a transaction must not hold up the others for long. A stricter isolation,
/// which a database may have as its default, would take a writer's snapshot before its turn has come.
constexpr const char* session_settings =
    "SET client_min_messages = warning; SET idle_in_transaction_session_timeout = '20s'; "
    "SET default_transaction_isolation = 'read committed'";

Value read_column(const PGresult* result, int row, int column) {
  if (PQgetisnull(result, row, column) != 0) return {};
  std::string data(PQgetvalue(result, row, column), PQgetlength(result, row, column));
  const Oid type = PQftype(result, column);
  if (type == bytea_type) return Value::bytes(std::move(data));
  if (type != bigint_type) return data;
  std::uint64_t number = 0;
  std::memcpy(&number, data.data(), sizeof number);
  return static_cast<std::int64_t>(be64toh(number));
}

class Postgres : public Database {
 public:
  explicit Postgres(std::string settings) : settings_(std::move(settings)) { connect_if_needed(); }

  std::int64_t run(const char* sql, Parameters parameters, const RowHandler& on_row) override {
    connect_if_needed();
    Strings numbers;
    numbers.reserve(parameters.size());
    std::vector<const char*> values;
    std::vector<int> sizes;
    std::vector<int> formats;
    for (const Value& parameter : parameters) {
      const std::string& data = parameter.is_int() ? numbers.emplace_back(parameter.str()) : parameter.as_string();
      values.push_back(data.c_str());
      sizes.push_back(static_cast<int>(data.size()));
      formats.push_back(parameter.is_int() ? 0 : binary_format);
    }
    const PostgresResult result =
        check(PQexecPrepared(connection_.get(), prepared(sql), static_cast<int>(values.size()), values.data(),
                             sizes.data(), formats.data(), binary_format));
    for (int row = 0; on_row && row < PQntuples(result.get()); ++row) {
      List columns;
      for (int column = 0; column < PQnfields(result.get()); ++column) {
        columns.push_back(read_column(result.get(), row, column));
      }
      on_row(columns);
    }
    return parse_int(PQcmdTuples(result.get())).value_or(0);
  }

  void run_script(const std::string& sql) override {
    connect_if_needed();
    execute(replace_all(sql, "BLOB", "BYTEA").c_str());
  }

  bool is_shared() const override { return true; }
  void notify() override { run("NOTIFY brine", {}, {}); }

  void await_notice(int interrupt, double seconds) override {
    connect_if_needed();
    if (!listening_) {
      execute("LISTEN brine");
      listening_ = true;
      return;  // something may have happened while nobody listened
    }
    if (take_notifications()) return;
    os::wait_readable({PQsocket(connection_.get()), interrupt}, seconds);
    take_notifications();
  }

 private:
  void begin() override {
    connect_if_needed();
    in_transaction_ = true;
    execute(begin_in_turn);
  }

  void commit() override {
    execute("COMMIT");
    in_transaction_ = false;
  }

  void roll_back() noexcept override {
    if (in_transaction_) PQclear(PQexec(connection_.get(), "ROLLBACK"));
    in_transaction_ = false;
  }

  bool take_notifications() {
    PQconsumeInput(connection_.get());
    bool any = false;
    while (PGnotify* notification = PQnotifies(connection_.get())) {
      PQfreemem(notification);
      any = true;
    }
    return any;
  }

  bool is_connected() {
    // A server that has gone away leaves its last words and the end of the stream to be read.
    while (PQstatus(connection_.get()) == CONNECTION_OK && os::wait_readable({PQsocket(connection_.get())}, 0)[0]) {
      PQconsumeInput(connection_.get());
    }
    return PQstatus(connection_.get()) == CONNECTION_OK;
  }

  void connect_if_needed() {
    if (in_transaction_ || is_connected()) return;
    statements_.clear();
    listening_ = false;
    const Dict keywords{{"connect_timeout", "5"},
                        {"tcp_user_timeout", "20000"},
                        {"keepalives_idle", "10"},
                        {"application_name", "brine"},
                        {"dbname", settings_}};
    connection_ = connect_to_postgres(keywords, DatabaseName::connection_string);
    if (PQstatus(connection_.get()) != CONNECTION_OK) fail();
    PQsetNoticeProcessor(
        connection_.get(), [](void*, const char* message) { log::info("PostgreSQL: {}", strip(message)); }, nullptr);
    execute(session_settings);
  }

  [[noreturn]] void fail() const { throw Error("The PostgreSQL store failed: {}", postgres_error(connection_.get())); }

  PostgresResult check(PGresult* outcome) const {
    PostgresResult result(outcome, PQclear);
    if (PQresultStatus(outcome) != PGRES_COMMAND_OK && PQresultStatus(outcome) != PGRES_TUPLES_OK) fail();
    return result;
  }

  void execute(const char* sql) const { check(PQexec(connection_.get(), sql)); }

  const char* prepared(const char* sql) {
    if (!statements_.contains(sql)) {
      const std::string name = "s" + std::to_string(statements_.size());
      check(PQprepare(connection_.get(), name.c_str(), sql, 0, nullptr));
      statements_.emplace(sql, name);
    }
    return statements_.at(sql).c_str();
  }

  std::string settings_;
  PostgresConnection connection_{nullptr, PQfinish};
  std::unordered_map<const char*, std::string> statements_;
  bool in_transaction_ = false;
  bool listening_ = false;
};

}  // namespace

std::unique_ptr<Database> open_postgres(const std::string& connection) {
  // libpq's complaint about a malformed string would quote it, password and all.
  PQconninfoOption* parsed = PQconninfoParse(connection.c_str(), nullptr);
  if (parsed == nullptr) throw Error("store_postgres is not a libpq connection string such as 'host=db dbname=brine'");
  PQconninfoFree(parsed);
  return std::make_unique<Postgres>(connection);
}

}  // namespace brine::store
