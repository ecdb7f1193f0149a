#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "base/value.h"
#include "config/config.h"
#include "messages/job.h"
#include "messages/job_return.h"
#include "store/database.h"

namespace brine::store {

/// The version of the tables that this program writes.
inline constexpr int schema_version = 1;

/// How values are kept in the store. A return waits for its commit in this form, which is a tenth of its size as data.
std::string pack(const Value& value);
Value unpack(std::string_view packed);

struct JobRecord {
  Job job;
  Strings minions;  // who is expected to return
};

struct MinionData {
  std::string id;
  std::string grains;  // packed
  std::string pillar;  // packed
};

/// Something that one master tells the others.
struct Notice {
  std::int64_t number;
  std::int64_t time;
  Value content;

  bool operator==(const Notice& other) const = default;
};

/// Jobs, returns, minion data and the mine, on either back end. It belongs to one thread at a time.
class Store {
 public:
  /// Creates or upgrades the tables. Throws when a newer Brine wrote them.
  explicit Store(std::unique_ptr<Database> database);
  /// PostgreSQL when `store_postgres` is set, else SQLite in the `cachedir`.
  static Store open(const config::Config& config);
  static std::string sqlite_path(const config::Config& config);

  Database& database() { return *database_; }

  /// False when the job id is taken.
  bool add_job(const JobRecord& record, std::int64_t time);
  std::optional<JobRecord> job(const std::string& jid);
  /// A page of jobs, oldest first, from the first whose id is above `after`.
  std::vector<Job> jobs_after(const std::string& after);
  /// A page of jobs, newest first, from the first whose id is below `before`; from the newest of all if that is empty.
  std::vector<Job> jobs_before(const std::string& before);

  /// False when that minion has returned for that job already.
  bool add_return(const std::string& jid, const std::string& minion, const std::string& packed, std::int64_t time);
  std::optional<std::string> packed_return(const std::string& jid, const std::string& minion);
  std::optional<JobReturn> find_return(const std::string& jid, const std::string& minion);
  /// Who has returned, sorted.
  Strings returned(const std::string& jid);
  /// Removes some of the jobs and returns from before `time`. True when more may be left.
  bool expire(std::int64_t time);

  void put_minion(const MinionData& data);
  std::optional<MinionData> minion(const std::string& id);
  void each_minion(const std::function<void(const MinionData&)>& visit);
  void remove_minion(const std::string& id);

  void put_mine(const std::string& minion, const std::string& function, const Value& value);
  /// Minion to value.
  Dict mine_of_function(const std::string& function);
  /// Function to value.
  Dict mine_of_minion(const std::string& minion);
  /// All of the minion's entries, unless one function is named.
  void remove_mine(const std::string& minion, const std::optional<std::string>& function = {});

  /// Call it inside a transaction. It does nothing on a back end that is not shared.
  void announce(const Value& content, std::int64_t time);
  std::vector<Notice> notices_after(std::int64_t number);
  std::optional<Notice> last_notice();
  void expire_notices(std::int64_t time);

  /// Adds all jobs, returns, minion data and mine entries to another store, and says how many of each.
  Dict copy_to(Store& other);

 private:
  void upgrade();
  std::int64_t number_of(const char* sql);

  std::unique_ptr<Database> database_;
};

}  // namespace brine::store
