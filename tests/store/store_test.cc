#include "store/store.h"

#include "base/digest.h"
#include "base/text.h"
#include "os/files.h"
#include "os/process.h"
#include "store/history.h"
#include "store/keys.h"
#include "store/migration.h"
#include "store/standings.h"
#include "tests/support/errors.h"
#include "tests/support/scratch.h"

namespace brine::store {
namespace {

const std::string jid = "20300131120000000001";
const std::string later_jid = "20300131120000000002";

JobRecord job_with(const std::string& id, List arguments = {}, Strings minions = {}) {
  return {{.function = "cmd.run", .arguments = std::move(arguments), .jid = id}, std::move(minions)};
}

/// PostgreSQL is tried only where tests/suites/postgres has started a server and named it in the environment.
std::vector<std::string> back_ends() {
  return os::get_env("BRINE_TEST_POSTGRES") ? Strings{"sqlite", "postgres"} : Strings{"sqlite"};
}

class StoreTest : public testing::TestWithParam<std::string> {
 protected:
  bool is_shared() const { return GetParam() == "postgres"; }

  /// Each call is another connection to this test's own tables.
  Store open() const {
    if (!is_shared()) return Store(open_sqlite(scratch.path("store")));
    auto database = open_postgres(os::get_env("BRINE_TEST_POSTGRES").value() + " options=-csearch_path=" + schema);
    database->run_script("CREATE SCHEMA IF NOT EXISTS " + schema);
    return Store(std::move(database));
  }

  Scratch scratch;
  std::string schema = "test_" + to_hex(random_bytes(8));
  Store store = open();
};

INSTANTIATE_TEST_SUITE_P(BackEnds, StoreTest, testing::ValuesIn(back_ends()),
                         [](const auto& info) { return info.param; });

TEST_P(StoreTest, KeepsJobsAndEachReturnOnce) {
  const JobRecord record = job_with(jid, {"'; DROP TABLE jobs; --", Value::bytes(std::string(1, '\0'))}, {"a'b", "ü"});
  EXPECT_TRUE(store.add_job(record, 10));
  EXPECT_FALSE(store.add_job(job_with(jid), 10));
  EXPECT_TRUE(store.add_return(jid, "a'b", pack("first"), 11));
  EXPECT_FALSE(store.add_return(jid, "a'b", pack("second"), 12));

  Store other = open();
  EXPECT_EQ(Value(other.job(jid)->job.to_load()), Value(record.job.to_load()));
  EXPECT_EQ(other.job(jid)->minions, (Strings{"a'b", "ü"}));
  EXPECT_EQ(other.returned(jid), Strings{"a'b"});
  EXPECT_EQ(other.packed_return(jid, "a'b"), pack("first"));
  EXPECT_FALSE(other.find_return(jid, "ü"));
  EXPECT_FALSE(other.job(later_jid));
}

TEST_P(StoreTest, ExpiresOldJobsButNotOneWithALateReturn) {
  store.add_job(job_with(jid), 10);
  store.add_return(jid, "a", pack(1), 11);
  store.add_job(job_with(later_jid), 10);
  store.add_return(later_jid, "a", pack(1), 500);
  EXPECT_EQ(store.jobs_after(jid).size(), 1U);
  EXPECT_FALSE(store.expire(100));
  EXPECT_FALSE(store.job(jid));
  EXPECT_TRUE(store.returned(jid).empty());
  EXPECT_TRUE(store.job(later_jid));
}

TEST_P(StoreTest, APageOfJobsIsBoundedInSize) {
  for (const std::string& id : {jid, later_jid}) store.add_job(job_with(id, {std::string(5 << 20, 'x')}), 1);
  EXPECT_EQ(store.jobs_after("").size(), 1U);
  EXPECT_EQ(store.jobs_after(jid).at(0).jid, later_jid);
  EXPECT_EQ(store.jobs_before("").size(), 1U);
  EXPECT_EQ(store.jobs_before(later_jid).at(0).jid, jid);
}

TEST_P(StoreTest, PagesBackwardsThroughEveryJobOnce) {
  Strings ids;
  for (int number = 0; number < 600; ++number) {
    ids.push_back(fmt::format("20300131120000{:06}", number));
    ids.push_back(ids.back() + "_77");
  }
  store.database().transaction([&] {
    for (const std::string& id : ids) store.add_job(job_with(id), 1);
  });
  Strings seen;
  for (auto page = store.jobs_before(""); !page.empty(); page = store.jobs_before(seen.back())) {
    ASSERT_LT(page.size(), ids.size());
    for (const Job& job : page) seen.push_back(job.jid);
  }
  EXPECT_EQ(seen, Strings(ids.rbegin(), ids.rend()));
}

TEST_P(StoreTest, AFailedTransactionLeavesNothing) {
  const auto half_done = [&] {
    store.add_job(job_with(jid), 1);
    store.database().run("INSERT INTO no_such_table VALUES (1)");
  };
  EXPECT_TRUE(mentions(error_of([&] { store.database().transaction(half_done); }), "no_such_table"));
  EXPECT_FALSE(store.job(jid));
  store.database().transaction([&] { store.add_job(job_with(jid), 1); });
  EXPECT_TRUE(open().job(jid));
}

TEST_P(StoreTest, KeepsMinionDataAndTheMine) {
  constexpr int minions = 1200;  // several pages
  store.database().transaction([&] {
    for (int number = 0; number < minions; ++number) store.put_minion({std::to_string(number), pack(number), pack({})});
  });
  store.put_minion({"7", pack("again"), pack({})});
  store.remove_minion("8");
  int count = 0;
  store.each_minion([&](const MinionData&) { ++count; });
  EXPECT_EQ(count, minions - 1);
  EXPECT_EQ(unpack(store.minion("7")->grains), Value("again"));

  for (const char* id : {"a", "b"}) {
    store.put_mine(id, "f", 1);
    store.put_mine(id, "g", 2);
  }
  store.put_mine("a", "f", 3);
  store.remove_mine("a", "g");
  EXPECT_EQ(Value(store.mine_of_function("f")), Value(Dict{{"a", 3}, {"b", 1}}));
  EXPECT_EQ(Value(store.mine_of_minion("a")), Value(Dict{{"f", 3}}));
  store.remove_mine("b");
  EXPECT_TRUE(store.mine_of_minion("b").empty());
}

TEST_P(StoreTest, NumbersNoticesWithoutGapsWhereItIsShared) {
  for (const int time : {1, 2, 3}) store.database().transaction([&] { store.announce(time, time); });
  store.expire_notices(100);
  store.database().transaction([&] { store.announce("last", 200); });
  EXPECT_EQ(open().last_notice().value_or(Notice{}).number, is_shared() ? 4 : 0);
  EXPECT_EQ(open().notices_after(0).size(), is_shared() ? 2U : 0U);
}

TEST_P(StoreTest, KeysChangeState) {
  const auto keys = is_shared() ? Keys::in_store(open()) : Keys::in_folder(scratch.path("pki"));
  EXPECT_TRUE(keys->add(KeyState::pending, "web1", "first"));
  EXPECT_FALSE(keys->add(KeyState::pending, "web1", "second"));
  keys->move("web1", KeyState::pending, KeyState::accepted);
  EXPECT_EQ(keys->list(KeyState::accepted), Strings{"web1"});
  EXPECT_TRUE(keys->list(KeyState::pending).empty());
  keys->add(KeyState::denied, "web1", "second");
  EXPECT_EQ(keys->current("web1")->pem, "first");
  keys->add(KeyState::rejected, "web1", "third");
  EXPECT_EQ(keys->current("web1")->state, KeyState::rejected);
  for (const KeyState state : key_states) keys->remove(state, "web1");
  EXPECT_FALSE(keys->current("web1"));
}

TEST_P(StoreTest, RefusesTheFormatOfANewerBrine) {
  store.database().run("INSERT INTO schema_versions VALUES ($1)", {schema_version + 1});
  EXPECT_TRUE(mentions(error_of([&] { open(); }), "upgrade Brine"));
}

/// The marks of the runs that a search visits.
Strings marks_found(Store& store, const HistorySearch& search) {
  Strings marks;
  HistoryTables(store).search(search, [&](Place, const HistoryRow& row) {
    marks.push_back(row.mark);
    return true;
  });
  return marks;
}

TEST_P(StoreTest, TheHistoryFindsRunsByMinionNameAndTime) {
  HistoryTables history(store);
  history.create();
  Strings fleet;
  Strings newest_first;
  store.database().transaction([&] {
    for (int number = 10; number < 50; ++number) {
      const std::string minion = fleet.emplace_back(fmt::format("ü'{}", number));
      Strings names{"/etc/motd", "/etc/" + minion, std::string("a\0b", 3)};
      for (int more = 0; more < number; ++more) names.push_back(fmt::format("/srv/{}", more));
      EXPECT_TRUE(history.add({minion, minion, "", ""}, names, number / 10));
      newest_first.insert(newest_first.begin(), minion);
    }
    EXPECT_FALSE(history.add({fleet[0], fleet[0], "", ""}, {"/etc/again"}, 9));
  });
  EXPECT_EQ(sorted(history.minions()), fleet);
  for (const char* name : {"", "/etc/motd", "/etc/*", "*d", "a?b"})
    EXPECT_EQ(marks_found(store, {fleet, name}), newest_first) << name;
  EXPECT_EQ(marks_found(store, {fleet, "/srv/48"}), Strings{"ü'49"});
  EXPECT_EQ(marks_found(store, {fleet, "*/ü'[12]7"}), (Strings{"ü'27", "ü'17"}));
  EXPECT_EQ(marks_found(store, {fleet, "/etc/again"}), Strings());
  EXPECT_EQ(marks_found(store, {{"ü'11", "ü'33"}}), (Strings{"ü'33", "ü'11"}));
  EXPECT_EQ(marks_found(store, {fleet, "/etc/motd", first_place_at(2), first_place_at(3) - 1}).size(), 10U);

  // A name that is too long for the index may be any.
  history.add({fleet[0], "long", "", ""}, {to_hex(random_bytes(5000))}, 5);
  EXPECT_EQ(marks_found(store, {fleet, "/etc/again"}), Strings{"long"});
  EXPECT_FALSE(history.expire(4));
  EXPECT_EQ(marks_found(store, {fleet}).size(), 11U);
  EXPECT_EQ(store.database().run("DELETE FROM history_names WHERE place < $1", {first_place_at(4)}), 0);
}

TEST_P(StoreTest, MigrationCarriesTheHistoryAndTheLatestStandings) {
  Store old(open_sqlite(scratch.path("old")));
  HistoryTables(old).create();
  HistoryTables(old).add({"web1", "run", "", ""}, {"/etc/motd"}, 5);
  for (Store* each : {&old, &store}) StandingsTable(*each).create();
  StandingsTable(old).put({"web1", 5, later_jid, "drifted", "", ""});
  StandingsTable(old).put({"db1", 5, jid, "drifted", "", ""});
  StandingsTable(store).put({"web1", 5, jid, "failed", "", ""});
  StandingsTable(store).put({"db1", 6, jid, "converged", "", ""});
  const auto keys = Keys::in_folder(scratch.path("pki"));
  EXPECT_EQ(migrate(&old, *keys, store).get("history"), Value(1));
  EXPECT_EQ(migrate(&old, *keys, store).get("history"), Value(0));
  EXPECT_EQ(marks_found(store, {{"web1"}}), Strings{"run"});
  EXPECT_EQ(StandingsTable(store).verdicts(),
            (std::map<std::string, std::string>{{"db1", "converged"}, {"web1", "drifted"}}));
}

// Each fixture is the SQL dump of a store that a master of that format version wrote.
TEST_P(StoreTest, TakesInAStoreOfEachFormatVersion) {
  const auto keys = Keys::in_folder(scratch.path("pki"));
  keys->add(KeyState::accepted, "web1", "key");
  for (int version = 1; version <= schema_version; ++version) {
    const std::string fixture = fmt::format("{}/store/fixtures/version-{}.sql", BRINE_TESTS_FOLDER, version);
    auto database = open_sqlite(scratch.path(fmt::format("version-{}", version)));
    database->run_script(os::read_file(fixture));
    Store old(std::move(database));
    EXPECT_EQ(migrate(&old, *keys, store).get("minions"), Value(version == 1 ? 1 : 0));
    EXPECT_EQ(migrate(&old, *keys, store).get("jobs"), Value(0));
  }
  const Job job = store.jobs_after("").at(0);
  EXPECT_EQ(job.function, Value("mine.send"));
  EXPECT_EQ(store.find_return(job.jid, "web1").value().value, Value(true));
  EXPECT_EQ(store.mine_of_function("motto").get("web1"), Value("keep calm"));
  EXPECT_EQ(unpack(store.minion("web1")->grains)["id"], Value("web1"));

  keys->remove(KeyState::accepted, "web1");
  keys->add(KeyState::accepted, "web1", "another key");
  EXPECT_TRUE(mentions(error_of([&] { migrate(nullptr, *keys, store); }), "differs"));
}

TEST(Sqlite, IsPrivateFromCreation) {
  const Scratch scratch;
  const Store store(open_sqlite(scratch.path("store")));
  for (const char* name : {"store", "store-wal"}) EXPECT_EQ(os::status(scratch.path(name))->mode, 0600U) << name;
}

TEST(Postgres, NeverQuotesAMalformedConnectionString) {
  EXPECT_FALSE(mentions(error_of([] { open_postgres("hunter2"); }), "hunter2"));
}

}  // namespace
}  // namespace brine::store
