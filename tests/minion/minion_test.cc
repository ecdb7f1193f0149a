#include <ctime>

#include "base/aliasing.h"
#include "base/digest.h"
#include "formats/msgpack.h"
#include "formats/yaml.h"
#include "minion/enrolment.h"
#include "minion/jobs/job_history.h"
#include "minion/jobs/spool.h"
#include "minion/returns.h"
#include "minion/session/remote_files.h"
#include "modules/beacons/built_in.h"
#include "modules/event/frames.h"
#include "modules/schedule/scheduler.h"
#include "os/clock.h"
#include "os/files.h"
#include "os/process.h"
#include "tests/support/errors.h"
#include "tests/support/scratch.h"

namespace brine::minion {
namespace {

class MinionTest : public testing::Test {
 protected:
  Scratch scratch;
  config::Config config =
      config::Config::from(config::Role::minion, {{"id", "web1"}, {"cachedir", scratch.path("cache")}});
};

/// Serves files as Salt's master does, two bytes at a time.
struct FakeMaster : MasterLink {
  Value request(std::string_view command, Dict fields) override {
    commands.emplace_back(command);
    if (command == "_file_list") return List{"a", "ab/c", "../../escaped", "/etc/passwd"};
    const Value& content = files.get(fields.get("path").str());
    if (command == "_file_hash") {
      return content.is_none() ? Value("") : Dict{{"hash_type", "md5"}, {"hsum", hex_digest("md5", content.str())}};
    }
    return Dict{{"data", content.str().substr(fields.get("loc").as_int(), 2)}, {"dest", "../../escaped"}};
  }

  Dict files;
  Strings commands;
};

TEST_F(MinionTest, AsksAboutEachFileOnceAJob) {
  FakeMaster master;
  master.files = {{"a", "abc"}};
  RemoteFiles first(config, master, false);
  for (int use = 0; use < 3; ++use) {
    EXPECT_EQ(os::read_file(first.fetch("base", "a").value()), "abc");
    EXPECT_FALSE(first.fetch("base", "missing"));
  }
  EXPECT_EQ(master.commands, (Strings{"_file_hash", "_serve_file", "_serve_file", "_serve_file", "_file_hash"}));

  master.commands.clear();
  EXPECT_TRUE(RemoteFiles(config, master, false).fetch("base", "a"));
  EXPECT_EQ(master.commands, Strings{"_file_hash"});
  master.files = {{"a/b", "now a folder"}};
  EXPECT_EQ(os::read_file(RemoteFiles(config, master, false).fetch("base", "a/b").value()), "now a folder");
}

TEST_F(MinionTest, FetchesAgainWhatWasClearedFromItsCache) {
  FakeMaster master;
  master.files = {{"a", "abc"}};
  RemoteFiles files(config, master, false);
  os::remove_file(files.fetch("base", "a").value());
  EXPECT_EQ(os::read_file(files.fetch("base", "a").value()), "abc");
}

TEST_F(MinionTest, KeepsTheMastersPathsInsideItsCache) {
  FakeMaster master;
  master.files = {{"../../escaped", "x"}, {"a", "x"}};
  RemoteFiles files(config, master, false);
  EXPECT_EQ(files.list_files("base", ""), (Strings{"a", "ab/c"}));
  EXPECT_FALSE(files.fetch("base", "../../escaped"));
  EXPECT_FALSE(files.fetch("..", "a"));
  EXPECT_EQ(files.fetch("base", "a"), scratch.path("cache/files/base/a"));
}

TEST_F(MinionTest, RemembersJobsAcrossRestarts) {
  os::make_directories(scratch.path("cache"));
  JobHistory history(config);
  for (int job = 0; job < 2500; ++job) EXPECT_TRUE(history.add(std::to_string(job), true));
  EXPECT_TRUE(history.add("ping", false));
  EXPECT_FALSE(history.add("ping", false));
  JobHistory restarted(config);
  for (const char* jid : {"1500", "2499"}) EXPECT_FALSE(restarted.add(jid, true));
  for (const char* part_of_one : {"249", "499"}) EXPECT_TRUE(restarted.add(part_of_one, true));
}

TEST_F(MinionTest, SpoolsReturnsPrivatelyAndDropsDamagedOnes) {
  const std::string jid = "20300131120000000001";
  const Spool spool(config);
  spool.put({{.jid = jid, .value = true}, "master"}, true);
  EXPECT_EQ(spool.jids(), Strings{jid});
  EXPECT_EQ(spool.read(jid)->returned.value, Value(true));
  EXPECT_EQ(os::status(spool.folder())->mode, 0700U);
  scratch.write("cache/returns/" + jid, "\x83");
  EXPECT_FALSE(spool.read(jid));
  EXPECT_FALSE(spool.holds(jid));
}

TEST(Returns, OneThatCannotBeSentSaysSo) {
  const Value cycle = List();
  aliased_list(cycle).push_back(cycle);
  const JobReturn returned = make_return({.function = "f", .jid = "1"}, {.value = cycle, .success = true});
  aliased_list(cycle).clear();
  EXPECT_TRUE(mentions(returned.value.str(), "cannot be sent"));
  EXPECT_EQ(returned.retcode, Value(1));
}

TEST_F(MinionTest, ReadsMasterAddresses) {
  Strings shown;
  for (const MasterAddress& address :
       master_addresses(config.with({{"master", List{"salt", "salt:1", "::1", "[::1]:2"}}}))) {
    shown.push_back(fmt::format("{} {}", address.host, address.port));
  }
  EXPECT_EQ(shown, (Strings{"salt 4506", "salt 1", "::1 4506", "::1 2"}));
  EXPECT_TRUE(mentions(error_of([&] { master_addresses(config.with({{"master", "salt:http"}})); }), "no valid port"));
}

/// Noon on Thursday 31 January 2030, local time.
double thursday_noon() {
  std::tm fields{.tm_hour = 12, .tm_mday = 31, .tm_year = 130, .tm_isdst = -1};
  return static_cast<double>(std::mktime(&fields));
}

modules::Timetable timetable(const std::string& options) {
  return modules::Timetable(formats::parse_yaml("{function: test.ping, " + options + "}").as_dict());
}

TEST(Timetable, FindsTheFirstRun) {
  const std::pair<const char*, const char*> cases[] = {
      {"minutes: 5", "2030-01-31 12:00"},
      {"hours: 1, minutes: 5, run_on_start: false", "2030-01-31 13:05"},
      {"when: '5:00pm'", "2030-01-31 17:00"},
      {"when: '12am'", "2030-02-01 00:00"},
      {"when: ['Monday 5:00pm', 'Saturday 9:30']", "2030-02-02 09:30"},
      {"cron: '*/15 9-11 * * mon-fri'", "2030-02-01 09:00"},
      {"cron: '0 0 29 2 *'", "2032-02-29 00:00"},
      {"cron: '0 0 15 * 7'", "2030-02-03 00:00"},
      {"cron: '0 0 * * sat-sun'", "2030-02-02 00:00"},
      {"cron: '10 * * * *'", "2030-01-31 12:10"},
      {"cron: '0 * * * *'", "2030-01-31 13:00"},
      {"cron: '10 * * * mon'", "2030-02-04 00:10"},
      {"hours: 1, run: true, splay: null, _seconds: 3600", "2030-01-31 12:00"},
      {"cron: '0 0 30 2 *'", "never"},
      {"once: '2030-06-01T08:00:00'", "2030-06-01 08:00"},
      {"once: '2020-06-01T08:00:00'", "never"},
  };
  for (const auto& [options, expected] : cases) {
    const auto time = timetable(options).first_run(thursday_noon());
    EXPECT_EQ(time ? os::format_time(*time, "%F %R") : "never", expected) << options;
  }
}

TEST(Timetable, KeepsToRanges) {
  const std::pair<const char*, bool> cases[] = {
      {"range: {start: '8:00am', end: '5:00pm'}", true},
      {"range: {start: '8:00am', end: '5:00pm', invert: true}", false},
      {"range: {start: '10pm', end: '2am'}", false},
      {"skip_during_range: {start: '11am', end: '1pm'}", false},
      {"after: '2030-02-01'", false},
      {"until: '1/31/2030 1:00pm'", true},
  };
  for (const auto& [options, allowed] : cases)
    EXPECT_EQ(timetable(options).allows(thursday_noon()), allowed) << options;
}

TEST(Timetable, NamesMistakes) {
  const std::pair<const char*, const char*> cases[] = {
      {"secnods: 5", "seconds"},
      {"skip_function: f", "skip_function"},
      {"seconds: 5, cron: '* * * * *'", "only one"},
      {"cron: '61 * * * *'", "'61'"},
      {"when: teatime", "teatime"},
      {"seconds: -1", "negative"},
      {"cron: '0 * * * *', splay: -30", "negative"},
      {"once: '2030-02-30T08:00:00'", "2030-02-30"},
      {"hours: 1, range: {start: '2030-03-01', end: '2030-02-01'}", "ends before it starts"},
      {"range: {start: '8am'}", "None"},
  };
  for (const auto& [options, complaint] : cases)
    EXPECT_TRUE(mentions(error_of([options = options] { timetable(options); }), complaint));
}

TEST(Scheduler, KeepsItsPaceAndSkipsWhatStillRuns) {
  const Dict schedule =
      formats::parse_yaml(
          "{beat: {function: f, seconds: 10, kwargs: {a: 1}}, off: {function: f, seconds: 1, enabled: false}}")
          .as_dict();
  modules::Scheduler scheduler;
  scheduler.load(schedule, 100);
  const std::vector<Job> first = scheduler.take_due(100, {});
  ASSERT_EQ(first.size(), 1U);
  EXPECT_EQ(first[0].schedule, "beat");
  EXPECT_EQ(Value(to_args(first[0].arguments).keywords), Value(Dict{{"a", 1}}));
  scheduler.load(schedule, 105);
  EXPECT_TRUE(scheduler.take_due(105, {}).empty());
  EXPECT_TRUE(scheduler.take_due(110, first).empty());
  EXPECT_EQ(scheduler.take_due(120, {}).size(), 1U);
}

TEST(Scheduler, MakesUpOnceForTheRunsThatARangeSkips) {
  const Dict schedule = formats::parse_yaml(
                            "job: {function: f, cron: '0,20 12 * * *', run_after_skip_range: true, "
                            "skip_during_range: {start: '11:30', end: '12:30'}}")
                            .as_dict();
  modules::Scheduler scheduler;
  scheduler.load(schedule, thursday_noon() - 1);
  Strings runs;
  for (int turn = 0; turn < 4; ++turn) {
    const double time = scheduler.next_time().value();
    if (!scheduler.take_due(time, {}).empty()) runs.push_back(os::format_time(time, "%a %T"));
  }
  EXPECT_EQ(runs, Strings{"Thu 12:30:01"});
}

TEST(Scheduler, KeepsItsPaceWhenOneRunIsStruck) {
  Value schedule = formats::parse_yaml("beat: {function: f, minutes: 1}");
  modules::Scheduler scheduler;
  scheduler.load(schedule.as_dict(), thursday_noon());
  EXPECT_EQ(scheduler.take_due(thursday_noon(), {}).size(), 1U);
  schedule.edit_dict().at("beat").edit_dict().set("skip_explicit", List{"2030-01-31T12:01:00"});
  scheduler.load(schedule.as_dict(), thursday_noon() + 5);
  EXPECT_EQ(scheduler.next_time(), thursday_noon() + 60);
  EXPECT_TRUE(scheduler.take_due(thursday_noon() + 60, {}).empty());
  EXPECT_EQ(scheduler.take_due(thursday_noon() + 120, {}).size(), 1U);
}

modules::Scheduler scheduler_of(const std::string& options, double now) {
  modules::Scheduler scheduler;
  scheduler.load(formats::parse_yaml("job: {function: f, " + options + "}").as_dict(), now);
  return scheduler;
}

constexpr double hour = 3600;

TEST(Scheduler, KeepsItsPaceWhenAJobIsEnabledAgain) {
  modules::Scheduler scheduler = scheduler_of("hours: 1", 100);
  EXPECT_EQ(scheduler.take_due(100, {}).size(), 1U);
  for (const char* text : {"job: {function: f, hours: 1, enabled: false}", "job: {function: f, hours: 1}"}) {
    scheduler.load(formats::parse_yaml(text).as_dict(), 200);
    EXPECT_EQ(scheduler.next_time(), 100 + hour) << text;
  }
}

TEST(Scheduler, AdmitsAtLeastOneCopyAndNoMoreThanMaxrunning) {
  const Job copy{.schedule = "job"};
  const std::pair<const char*, std::size_t> cases[] = {{"hours: 1", 1}, {"maxrunning: 0", 1}, {"maxrunning: '2'", 2}};
  for (const auto& [options, limit] : cases) {
    modules::Scheduler scheduler = scheduler_of(options, 100);
    EXPECT_TRUE(scheduler.admits("job", 100, std::vector(limit - 1, copy))) << options;
    EXPECT_FALSE(scheduler.admits("job", 100, std::vector(limit, copy))) << options;
  }
}

TEST(Scheduler, GoesOnWhenTheClockIsSetBack) {
  const double noon = thursday_noon();
  const std::tuple<const char*, double, double> cases[] = {
      {"minutes: 1", noon - hour, noon - hour + 60},
      {"cron: '0 12 * * *'", noon - hour, noon + 24 * hour},  // today's has run
      {"cron: '0 12 * * *'", noon - 49 * hour, noon - 48 * hour},
  };
  for (const auto& [options, set_to, next] : cases) {
    modules::Scheduler scheduler = scheduler_of(options, noon - 1);
    EXPECT_EQ(scheduler.take_due(noon, {}).size(), 1U);
    EXPECT_TRUE(scheduler.take_due(set_to, {}).empty());
    EXPECT_EQ(scheduler.next_time(), next) << options;
  }
}

TEST(Scheduler, DropsAnAppointmentThatTheClockHasJumpedOver) {
  const std::pair<const char*, bool> cases[] = {
      {"once: '2020-06-01T08:00:00'", false},
      {"when: '2:00am'", false},
      {"when: '11:58'", true},
      {"cron: '0 2 * * *'", true},
      {"days: 1", true},
  };
  for (const auto& [options, runs] : cases) {
    modules::Scheduler scheduler = scheduler_of(options, 100);  // a machine without a clock of its own starts in 1970
    EXPECT_EQ(scheduler.take_due(thursday_noon(), {}).size(), runs ? 1U : 0U) << options;
    EXPECT_EQ(scheduler.histories().get("job")["_skip_reason"], runs ? Value() : Value("missed")) << options;
    EXPECT_TRUE(scheduler.take_due(thursday_noon() + 1, {}).empty()) << options;
  }
}

class SummerTime : public testing::Test {
 protected:
  SummerTime() { use_zone("EST5EDT,M3.2.0,M11.1.0"); }
  ~SummerTime() override { use_zone(zone_before_); }

  static std::string runs(const std::string& cron, const std::string& from, int count) {
    const modules::Timetable table = timetable("cron: '" + cron + "'");
    double time = modules::parse_local_time(from, "%F %R").value();
    std::string shown;
    for (int run = 0; run < count; ++run) {
      time = table.run_after(time).value();
      shown += os::format_time(time, run == 0 ? "%d %R" : ", %d %R");
    }
    return shown;
  }

 private:
  static void use_zone(const std::optional<std::string>& zone) {
    os::set_env("TZ", zone);
    ::tzset();
  }

  std::optional<std::string> zone_before_ = os::get_env("TZ");
};

TEST_F(SummerTime, NeitherLosesNorDoublesARun) {
  EXPECT_EQ(runs("30 2 * * *", "2030-03-09 12:00", 2), "10 03:30, 11 02:30");
  EXPECT_EQ(runs("*/30 * * * *", "2030-03-10 01:15", 3), "10 01:30, 10 03:00, 10 03:30");
  EXPECT_EQ(runs("30 1 * * *", "2030-11-02 12:00", 2), "03 01:30, 04 01:30");
  EXPECT_EQ(runs("*/30 * * * *", "2030-11-03 00:45", 5), "03 01:00, 03 01:30, 03 01:00, 03 01:30, 03 02:00");
}

TEST_F(MinionTest, ABeaconReportsLaterWhatAFailedLookHadSeen) {
  bool fails = true;
  const auto beacon = beacons::polling([&fails, is_news = true](Context& /*context*/) mutable {
    List events = std::exchange(is_news, false) ? List{"stopped"} : List();
    if (std::exchange(fails, false)) throw Error("The next service does not answer");
    return events;
  });
  Context context{config, Services()};
  EXPECT_THROW(beacon->look(context), Error);
  EXPECT_EQ(Value(beacon->look(context)), Value(List{"stopped"}));
  EXPECT_TRUE(beacon->look(context).empty());
}

TEST(EventFrames, AreReadByteByByteWithOrWithoutALength) {
  const std::string frame = modules::event_frame("a/b", formats::write_msgpack(Dict{{"text", "x\n\ny"}}));
  modules::EventFrames frames(100);
  Strings seen;
  for (const char byte : frame + std::string(3, '\0') + static_cast<char>(frame.size()) + frame + frame) {
    frames.feed({&byte, 1});
    if (const auto event = frames.next()) seen.push_back(event->tag + " " + event->data["text"].str());
  }
  EXPECT_EQ(seen, Strings(3, "a/b x\n\ny"));
}

TEST(EventFrames, AreRefusedWhenMalformedOrTooLarge) {
  const std::pair<std::string, const char*> cases[] = {
      {modules::event_frame("", "\x80"), "no tag"},
      {modules::event_frame("tag", "\x01"), "not a dictionary"},
      {modules::event_frame("tag", std::string(500, 'x')).substr(0, 200), "more than 100 bytes"},
      {"\x7f\xff\xff\xff", "more than 100 bytes"},
      {"\x82\xc1\xc1\xc1", "not msgpack"},
  };
  for (const auto& [bytes, complaint] : cases) {
    modules::EventFrames frames(100);
    frames.feed(bytes);
    EXPECT_TRUE(mentions(error_of([&] { frames.next(); }), complaint));
  }
}

}  // namespace
}  // namespace brine::minion
