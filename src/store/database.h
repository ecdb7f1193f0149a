#pragma once

#include <functional>
#include <initializer_list>
#include <memory>
#include <string>
#include <string_view>

#include "base/value.h"

namespace brine::store {

/// One connection to SQLite or PostgreSQL: all that differs between the two back ends. It belongs to one thread at a
/// time. Failures throw Error, and a lost connection is made again by the next statement outside a transaction.
class Database {
 public:
  using Parameters = std::initializer_list<Value>;
  using RowHandler = std::function<void(const List& row)>;

  virtual ~Database() = default;

  /// Runs one statement whose parameters are $1, $2 and so on, and returns how many rows it changed. `sql` must be a
  /// literal: it is prepared once. Columns come as integers, text or bytes.
  virtual std::int64_t run(const char* sql, Parameters parameters = {}, const RowHandler& on_row = {}) = 0;
  /// Statements without parameters, in which BLOB stands for the type of bytes.
  virtual void run_script(const std::string& sql) = 0;

  /// Runs `work` whole or not at all, after every other writer, and durably.
  void transaction(const std::function<void()>& work);

  /// Whether other masters may use it too.
  virtual bool is_shared() const = 0;
  /// Wakes the other masters when the transaction commits.
  virtual void notify() {}
  /// Waits for another master's notify(), for `interrupt` to become readable or for the time to pass.
  virtual void await_notice(int interrupt, double seconds) = 0;

 protected:
  virtual void begin() = 0;
  virtual void commit() = 0;
  virtual void roll_back() noexcept = 0;
};

/// The file is private to its owner from creation.
std::unique_ptr<Database> open_sqlite(const std::string& path);
/// `connection` is a libpq connection string.
std::unique_ptr<Database> open_postgres(const std::string& connection);

}  // namespace brine::store
