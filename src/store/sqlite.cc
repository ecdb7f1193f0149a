#include <sqlite3.h>

#include <unordered_map>

#include "base/error.h"
#include "os/events.h"
#include "os/files.h"
#include "os/write.h"
#include "store/database.h"

namespace brine::store {
namespace {

constexpr int busy_timeout_milliseconds = 30'000;

using Statement = std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)>;

Value read_column(sqlite3_stmt* statement, int column) {
  const int type = sqlite3_column_type(statement, column);
  if (type == SQLITE_NULL) return {};
  if (type == SQLITE_INTEGER) return sqlite3_column_int64(statement, column);
  const auto* start = static_cast<const char*>(sqlite3_column_blob(statement, column));
  std::string data(start, start + sqlite3_column_bytes(statement, column));
  return type == SQLITE_BLOB ? Value::bytes(std::move(data)) : Value(std::move(data));
}

int bind(sqlite3_stmt* statement, int index, const Value& value) {
  if (value.is_int()) return sqlite3_bind_int64(statement, index, value.as_int());
  const std::string& data = value.as_string();
  if (value.is_bytes()) return sqlite3_bind_blob64(statement, index, data.data(), data.size(), SQLITE_STATIC);
  return sqlite3_bind_text64(statement, index, data.data(), data.size(), SQLITE_STATIC, SQLITE_UTF8);
}

class Sqlite : public Database {
 public:
  explicit Sqlite(std::string path) : path_(std::move(path)) {
    // SQLite gives its journals the mode of this file.
    if (!os::exists(path_)) os::write_file(path_, "", {.mode = 0600});
    sqlite3* opened = nullptr;
    const int status = sqlite3_open_v2(path_.c_str(), &opened, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, nullptr);
    connection_.reset(opened);
    check(status);
    sqlite3_busy_timeout(opened, busy_timeout_milliseconds);
    Sqlite::run_script("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA journal_size_limit = 16777216");
    // In KiB. The kernel caches the file as well, so the default of 2 MB for each connection only makes a master grow.
    Sqlite::run_script("PRAGMA cache_size = -512");
  }

  std::int64_t run(const char* sql, Parameters parameters, const RowHandler& on_row) override {
    const Statement in_use(prepared(sql), &sqlite3_reset);
    sqlite3_stmt* statement = in_use.get();
    int number = 0;
    for (const Value& parameter : parameters) {
      // To SQLite "$2" is a name, numbered where it first appears.
      const std::string name = "$" + std::to_string(++number);
      check(bind(statement, sqlite3_bind_parameter_index(statement, name.c_str()), parameter));
    }
    int status = SQLITE_OK;
    while ((status = sqlite3_step(statement)) == SQLITE_ROW) {
      List row;
      for (int column = 0; column < sqlite3_column_count(statement); ++column) {
        row.push_back(read_column(statement, column));
      }
      if (on_row) on_row(row);
    }
    if (status != SQLITE_DONE) check(status);
    return sqlite3_changes64(connection_.get());
  }

  void run_script(const std::string& sql) override {
    check(sqlite3_exec(connection_.get(), sql.c_str(), nullptr, nullptr, nullptr));
  }

  bool is_shared() const override { return false; }
  void await_notice(int interrupt, double seconds) override { os::wait_readable({interrupt}, seconds); }

 private:
  void begin() override { run("BEGIN IMMEDIATE", {}, {}); }
  void commit() override { run("COMMIT", {}, {}); }
  // After some failures SQLite has rolled back already, and this one fails harmlessly.
  void roll_back() noexcept override { sqlite3_exec(connection_.get(), "ROLLBACK", nullptr, nullptr, nullptr); }

  void check(int status) const {
    if (status != SQLITE_OK) throw Error("The store {} failed: {}", path_, sqlite3_errmsg(connection_.get()));
  }

  sqlite3_stmt* prepared(const char* sql) {
    if (const auto known = statements_.find(sql); known != statements_.end()) return known->second.get();
    sqlite3_stmt* statement = nullptr;
    check(sqlite3_prepare_v3(connection_.get(), sql, -1, SQLITE_PREPARE_PERSISTENT, &statement, nullptr));
    statements_.emplace(sql, Statement(statement, &sqlite3_finalize));
    return statement;
  }

  std::string path_;
  std::unique_ptr<sqlite3, int (*)(sqlite3*)> connection_{nullptr, &sqlite3_close};
  std::unordered_map<const char*, Statement> statements_;
};

}  // namespace

std::unique_ptr<Database> open_sqlite(const std::string& path) { return std::make_unique<Sqlite>(path); }

}  // namespace brine::store
