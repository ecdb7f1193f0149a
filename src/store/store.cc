#include "store/store.h"

#include <array>

#include "base/data.h"
#include "base/error.h"
#include "base/text.h"
#include "formats/msgpack.h"
#include "os/path.h"
#include "os/write.h"

namespace brine::store {
namespace {

/// Entry N turns version N of the tables into version N + 1. An entry that has been released never changes.
constexpr std::array<const char*, schema_version> upgrades{R"(
CREATE TABLE jobs (jid TEXT PRIMARY KEY, created BIGINT NOT NULL, content BLOB NOT NULL, minions BLOB NOT NULL);
CREATE INDEX jobs_by_age ON jobs (created);
CREATE TABLE returns (
  jid TEXT NOT NULL, minion TEXT NOT NULL, created BIGINT NOT NULL, content BLOB NOT NULL, PRIMARY KEY (jid, minion));
CREATE INDEX returns_by_age ON returns (created);
CREATE TABLE minions (id TEXT PRIMARY KEY, grains BLOB NOT NULL, pillar BLOB NOT NULL);
CREATE TABLE mine (minion TEXT NOT NULL, name TEXT NOT NULL, content BLOB NOT NULL, PRIMARY KEY (minion, name));
CREATE INDEX mine_by_name ON mine (name);
CREATE TABLE minion_keys (id TEXT NOT NULL, state TEXT NOT NULL, pem TEXT NOT NULL, PRIMARY KEY (id, state));
CREATE TABLE notices (number BIGINT PRIMARY KEY, created BIGINT NOT NULL, content BLOB NOT NULL);
)"};

/// How many rows one step of a long piece of work takes.
constexpr int page_size = 500;
/// The jobs of salt-cp hold files, so a page of jobs ends early when it is this large.
constexpr std::int64_t page_bytes = 4 << 20;

Value blob(const Value& value) { return Value::bytes(pack(value)); }
Value from_blob(const Value& column) { return unpack(column.as_string()); }
Notice notice_from(const List& row) { return {row[0].as_int(), row[1].as_int(), from_blob(row[2])}; }
MinionData minion_from(const List& row) { return {row[0].as_string(), row[1].as_string(), row[2].as_string()}; }

/// Both queries take the id at which the page starts and a number of rows.
std::vector<Job> page_of_jobs(Database& database, const std::string& bound, const char* sizes, const char* contents) {
  std::int64_t bytes = 0;
  int count = 0;
  database.run(sizes, {bound, page_size}, [&](const List& row) {
    if (bytes < page_bytes) ++count;
    bytes += row[0].as_int();
  });
  std::vector<Job> jobs;
  database.run(contents, {bound, count}, [&](const List& row) { jobs.push_back(Job::from_load(from_blob(row[0]))); });
  return jobs;
}

}  // namespace

std::string pack(const Value& value) { return formats::write_msgpack(value, formats::MsgpackDialect::typed); }
Value unpack(std::string_view packed) { return formats::parse_msgpack(packed, formats::MsgpackDialect::typed); }

Store::Store(std::unique_ptr<Database> database) : database_(std::move(database)) {
  database_->transaction([this] { upgrade(); });
}

std::string Store::sqlite_path(const config::Config& config) {
  return os::join_path(config.text("cachedir"), "store.sqlite3");
}

Store Store::open(const config::Config& config) {
  if (config.flag("store_postgres")) return Store(open_postgres(config.text("store_postgres")));
  os::make_directories(config.text("cachedir"));
  return Store(open_sqlite(sqlite_path(config)));
}

std::int64_t Store::number_of(const char* sql) {
  std::int64_t number = 0;
  database_->run(sql, {}, [&](const List& row) { number = row[0].is_none() ? 0 : row[0].as_int(); });
  return number;
}

void Store::upgrade() {
  database_->run_script("CREATE TABLE IF NOT EXISTS schema_versions (version BIGINT PRIMARY KEY)");
  const std::int64_t found = number_of("SELECT MAX(version) FROM schema_versions");
  if (found > schema_version) {
    throw Error("The store has format version {}, and this Brine knows only up to {}; upgrade Brine", found,
                schema_version);
  }
  for (std::int64_t version = found; version < schema_version; ++version) {
    database_->run_script(upgrades.at(version));
    database_->run("INSERT INTO schema_versions VALUES ($1)", {version + 1});
  }
}

bool Store::add_job(const JobRecord& record, std::int64_t time) {
  return database_->run("INSERT INTO jobs VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING",
                        {record.job.jid, time, blob(record.job.to_load()), blob(record.minions)}) == 1;
}

std::optional<JobRecord> Store::job(const std::string& jid) {
  std::optional<JobRecord> job;
  database_->run("SELECT content, minions FROM jobs WHERE jid = $1", {jid}, [&](const List& row) {
    job = JobRecord{Job::from_load(from_blob(row[0])), to_strings(from_blob(row[1]))};
  });
  return job;
}

std::vector<Job> Store::jobs_after(const std::string& after) {
  return page_of_jobs(*database_, after,
                      "SELECT CAST(LENGTH(content) AS BIGINT) FROM jobs WHERE jid > $1 ORDER BY jid LIMIT $2",
                      "SELECT content FROM jobs WHERE jid > $1 ORDER BY jid LIMIT $2");
}

std::vector<Job> Store::jobs_before(const std::string& before) {
  // It is longer than any id, and of digits alone, so that it comes last in every collation.
  const std::string above_all(40, '9');
  return page_of_jobs(*database_, before.empty() ? above_all : before,
                      "SELECT CAST(LENGTH(content) AS BIGINT) FROM jobs WHERE jid < $1 ORDER BY jid DESC LIMIT $2",
                      "SELECT content FROM jobs WHERE jid < $1 ORDER BY jid DESC LIMIT $2");
}

bool Store::add_return(const std::string& jid, const std::string& minion, const std::string& packed,
                       std::int64_t time) {
  return database_->run("INSERT INTO returns VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING",
                        {jid, minion, time, Value::bytes(packed)}) == 1;
}

std::optional<std::string> Store::packed_return(const std::string& jid, const std::string& minion) {
  std::optional<std::string> found;
  database_->run("SELECT content FROM returns WHERE jid = $1 AND minion = $2", {jid, minion},
                 [&](const List& row) { found = row[0].as_string(); });
  return found;
}

std::optional<JobReturn> Store::find_return(const std::string& jid, const std::string& minion) {
  const auto packed = packed_return(jid, minion);
  return packed ? std::optional(JobReturn::from_load(unpack(*packed))) : std::nullopt;
}

Strings Store::returned(const std::string& jid) {
  Strings minions;
  database_->run("SELECT minion FROM returns WHERE jid = $1", {jid},
                 [&](const List& row) { minions.push_back(row[0].as_string()); });
  return sorted(std::move(minions));
}

bool Store::expire(std::int64_t time) {
  const std::int64_t returns = database_->run(
      "DELETE FROM returns WHERE (jid, minion) IN (SELECT jid, minion FROM returns WHERE created < $1 LIMIT $2)",
      {time, page_size});
  // A job stays for as long as a late return does.
  const std::int64_t jobs = database_->run(
      "DELETE FROM jobs WHERE jid IN (SELECT jid FROM jobs AS old WHERE created < $1 AND NOT EXISTS "
      "(SELECT 1 FROM returns WHERE returns.jid = old.jid) LIMIT $2)",
      {time, page_size});
  return returns == page_size || jobs == page_size;
}

void Store::put_minion(const MinionData& data) {
  database_->run("INSERT INTO minions VALUES ($1, $2, $3) ON CONFLICT (id) DO UPDATE SET grains = $2, pillar = $3",
                 {data.id, Value::bytes(data.grains), Value::bytes(data.pillar)});
}

std::optional<MinionData> Store::minion(const std::string& id) {
  std::optional<MinionData> data;
  database_->run("SELECT id, grains, pillar FROM minions WHERE id = $1", {id},
                 [&](const List& row) { data = minion_from(row); });
  return data;
}

void Store::each_minion(const std::function<void(const MinionData&)>& visit) {
  std::string last;
  for (int count = page_size; count == page_size;) {
    count = 0;
    database_->run("SELECT id, grains, pillar FROM minions WHERE id > $1 ORDER BY id LIMIT $2", {last, page_size},
                   [&](const List& row) {
                     ++count;
                     last = row[0].as_string();
                     visit(minion_from(row));
                   });
  }
}

void Store::remove_minion(const std::string& id) { database_->run("DELETE FROM minions WHERE id = $1", {id}); }

void Store::put_mine(const std::string& minion, const std::string& function, const Value& value) {
  database_->run("INSERT INTO mine VALUES ($1, $2, $3) ON CONFLICT (minion, name) DO UPDATE SET content = $3",
                 {minion, function, blob(value)});
}

Dict Store::mine_of_function(const std::string& function) {
  Dict entries;
  database_->run("SELECT minion, content FROM mine WHERE name = $1 ORDER BY minion", {function},
                 [&](const List& row) { entries.set(row[0], from_blob(row[1])); });
  return entries;
}

Dict Store::mine_of_minion(const std::string& minion) {
  Dict entries;
  database_->run("SELECT name, content FROM mine WHERE minion = $1 ORDER BY name", {minion},
                 [&](const List& row) { entries.set(row[0], from_blob(row[1])); });
  return entries;
}

void Store::remove_mine(const std::string& minion, const std::optional<std::string>& function) {
  if (function) {
    database_->run("DELETE FROM mine WHERE minion = $1 AND name = $2", {minion, *function});
  } else {
    database_->run("DELETE FROM mine WHERE minion = $1", {minion});
  }
}

void Store::announce(const Value& content, std::int64_t time) {
  if (!database_->is_shared()) return;
  database_->run("INSERT INTO notices SELECT COALESCE(MAX(number), 0) + 1, $1, $2 FROM notices", {time, blob(content)});
  database_->notify();
}

std::vector<Notice> Store::notices_after(std::int64_t number) {
  std::vector<Notice> notices;
  database_->run("SELECT number, created, content FROM notices WHERE number > $1 ORDER BY number LIMIT $2",
                 {number, page_size}, [&](const List& row) { notices.push_back(notice_from(row)); });
  return notices;
}

std::optional<Notice> Store::last_notice() {
  std::optional<Notice> last;
  database_->run("SELECT number, created, content FROM notices ORDER BY number DESC LIMIT 1", {},
                 [&](const List& row) { last = notice_from(row); });
  return last;
}

void Store::expire_notices(std::int64_t time) {
  // The newest stays, so that numbers never start again.
  database_->run("DELETE FROM notices WHERE created < $1 AND number < (SELECT MAX(number) FROM notices)", {time});
}

Dict Store::copy_to(Store& other) {
  const auto copy = [&](const char* select, const char* insert) {
    std::int64_t added = 0;
    database_->run(select, {}, [&](const List& row) {
      added += row.size() == 3 ? other.database_->run(insert, {row[0], row[1], row[2]})
                               : other.database_->run(insert, {row[0], row[1], row[2], row[3]});
    });
    return added;
  };
  return {
      {"jobs", copy("SELECT * FROM jobs", "INSERT INTO jobs VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING")},
      {"returns", copy("SELECT * FROM returns", "INSERT INTO returns VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING")},
      {"minions", copy("SELECT * FROM minions", "INSERT INTO minions VALUES ($1, $2, $3) ON CONFLICT DO NOTHING")},
      {"mine", copy("SELECT * FROM mine", "INSERT INTO mine VALUES ($1, $2, $3) ON CONFLICT DO NOTHING")}};
}

}  // namespace brine::store
