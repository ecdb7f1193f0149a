#include "store/kept_jobs.h"

namespace brine::store {

void KeptJobsTable::create() {
  database_.run_script(R"(
CREATE TABLE IF NOT EXISTS kept_jobs (
  minion TEXT NOT NULL, jid TEXT NOT NULL, deadline BIGINT NOT NULL, state BIGINT NOT NULL, place BIGINT NOT NULL,
  PRIMARY KEY (minion, jid));
)");
}

void KeptJobsTable::copy_to(Store& other) {
  KeptJobsTable copy(other);
  create();
  copy.create();
  for (const KeptJob& job : select("SELECT * FROM kept_jobs ORDER BY place", {})) copy.add(job);
}

void KeptJobsTable::add(const KeptJob& job) {
  // Job ids would give the order only as long as no clock is set back, and those of all masters agree.
  database_.run(
      "INSERT INTO kept_jobs VALUES ($1, $2, $3, $4, "
      "(SELECT COALESCE(MAX(place), 0) + 1 FROM kept_jobs WHERE minion = $1)) ON CONFLICT DO NOTHING",
      {job.minion, job.jid, job.deadline, static_cast<int>(job.state)});
}

bool KeptJobsTable::settle(const std::string& minion, const std::string& jid, KeptJob::State state) {
  return database_.run("UPDATE kept_jobs SET state = $3 WHERE minion = $1 AND jid = $2 AND state = 0",
                       {minion, jid, static_cast<int>(state)}) == 1;
}

void KeptJobsTable::cancel_all_for(const std::string& minion) {
  database_.run("UPDATE kept_jobs SET state = 2 WHERE minion = $1 AND state = 0", {minion});
}

void KeptJobsTable::remove_finished() {
  database_.run(
      "DELETE FROM kept_jobs WHERE NOT EXISTS (SELECT 1 FROM jobs WHERE jobs.jid = kept_jobs.jid) OR EXISTS "
      "(SELECT 1 FROM returns WHERE returns.jid = kept_jobs.jid AND returns.minion = kept_jobs.minion)");
}

std::vector<KeptJob> KeptJobsTable::select(const char* sql, Database::Parameters parameters) {
  std::vector<KeptJob> jobs;
  database_.run(sql, parameters, [&](const List& row) {
    jobs.push_back(
        {row[0].as_string(), row[1].as_string(), row[2].as_int(), static_cast<KeptJob::State>(row[3].as_int())});
  });
  return jobs;
}

std::vector<KeptJob> KeptJobsTable::due(std::int64_t time) {
  return select("SELECT * FROM kept_jobs WHERE state < 2 AND deadline > $1 ORDER BY minion, place", {time});
}

std::vector<KeptJob> KeptJobsTable::list(const std::string& jid) {
  return select(
      "SELECT * FROM kept_jobs WHERE (jid = $1 OR $1 = '') AND NOT EXISTS (SELECT 1 FROM returns WHERE "
      "returns.jid = kept_jobs.jid AND returns.minion = kept_jobs.minion) ORDER BY jid, minion",
      {jid});
}

}  // namespace brine::store
