#include <gtest/gtest.h>

#include <random>

#include "base/text.h"
#include "changes/alike.h"
#include "changes/drift.h"
#include "changes/page.h"
#include "changes/record.h"
#include "changes/text.h"
#include "changes/times.h"
#include "formats/yaml.h"
#include "tests/support/scratch.h"

namespace brine::changes {
namespace {

Value yaml(const std::string& text) { return formats::parse_yaml(text); }

Dict::Entry file_state(const std::string& id, const Value& result, const std::string& diff = "-old\n+new\n") {
  return {fmt::format("file_|-{0}_|-/etc/{0}_|-managed", id),
          Dict{{"result", result}, {"comment", "Done"}, {"changes", diff.empty() ? Dict() : Dict{{"diff", diff}}}}};
}

JobReturn returned(const Value& value, const std::string& arguments = "[]", const Value& function = "state.apply") {
  return {.minion = "web1", .value = value, .function = function, .arguments = yaml(arguments)};
}

changes::Run only_run(const JobReturn& answer) { return runs_in(answer).at(0); }

TEST(Runs, OnlyTheMinionsOwnWholeHighstateIsOne) {
  for (const char* arguments :
       {"[]", "[test=True]", "[{__kwarg__: true, queue: true, pillar: null}]", "[{test: true}]"})
    EXPECT_TRUE(only_run(returned(Dict(), arguments)).is_highstate) << arguments;
  for (const char* arguments :
       {"[web]", "[mods=web]", "['pillar={a: 1}']", "[saltenv=dev]", "[{exclude: web}]", "[mock=True]"})
    EXPECT_FALSE(only_run(returned(Dict(), arguments)).is_highstate) << arguments;
  for (const char* function : {"state.top", "state.undo", "state.show_highstate"})
    EXPECT_FALSE(only_run(returned(Dict(), "[]", function)).is_highstate) << function;
  EXPECT_TRUE(runs_in(returned(Dict{file_state("a", true)}, "[]", "cmd.run")).empty());
}

TEST(Runs, ADryRunChangesNothingWhateverItsStatesSay) {
  const Dict states{file_state("a", true), file_state("b", false), file_state("c", {})};
  for (const JobReturn& dry : {returned(states, "[test=True]"), returned(states, "[{test: true}]"),
                               returned(states, "[web, true]", "state.sls"), returned(states, "[]", "state.test")}) {
    EXPECT_TRUE(only_run(dry).changed.empty()) << dry.arguments.repr();
    EXPECT_EQ(only_run(dry).findings.states.size(), 3U);
  }
  EXPECT_EQ(only_run(returned(states)).changed.size(), 2U);
  EXPECT_EQ(only_run(returned(states, "[test=False]")).findings.states.size(), 2U);
}

TEST(Runs, ErrorsFailButARefusalToRunBesideAnotherSaysNothing) {
  for (const char* error : {"[Rendering failed]", "'ERROR: no'", "null", "{not: states}", "[]", "7"})
    EXPECT_EQ(only_run(returned(yaml(error))).findings.verdict(), Verdict::failed) << error;
  EXPECT_FALSE(only_run(returned(List{"The function \"state.apply\" is running as PID 7"})).is_highstate);
}

TEST(Runs, AreFoundInAJobOfSeveralFunctions) {
  const List functions{"test.ping", "state.sls"};
  const Dict states{file_state("a", true)};
  for (const Value& value : {Value(Dict{{"test.ping", true}, {"state.sls", states}}), Value(List{true, states})}) {
    EXPECT_EQ(only_run(returned(value, "[[], [web]]", functions)).changed.size(), 1U);
    EXPECT_TRUE(only_run(returned(value, "[[], [web, test=True]]", functions)).changed.empty());
  }
}

TEST(Runs, TextIsBoundedAndValid) {
  const changes::Run run = only_run(returned(Dict{file_state("a", true, "\xff" + std::string(1 << 20, 'x'))}));
  const std::string& diff = run.changed.at(0)["changes"]["diff"].as_string();
  EXPECT_TRUE(is_utf8(diff));
  EXPECT_LT(diff.size(), 70'000U);
  EXPECT_TRUE(diff.ends_with("more bytes are left out]"));
}

TEST(Runs, NamesIncludeTheFilesAndPackagesThatChanged) {
  EXPECT_EQ(names_of(yaml("{id: a, name: /srv, function: file.recurse, changes: {/srv/x: {}, removed: [/srv/y]}}")),
            (Strings{"a", "/srv", "/srv/x", "/srv/y"}));
  EXPECT_EQ(names_of(yaml("{id: a, name: a, function: pkg.installed, changes: {vim: {old: '', new: '9'}}}")),
            (Strings{"a", "vim"}));
  EXPECT_EQ(names_of(yaml("{id: a, name: a, function: pkg.undo, changes: {packages: {vim: {old: '9', new: ''}}}}")),
            (Strings{"a", "vim"}));
}

std::string groups_of(const std::vector<Sighting>& sightings) {
  Strings groups;
  for (const Likeness& group : group_alike(sightings))
    groups.push_back(fmt::format("{}: {}", group.what, join(group.minions, " ")));
  return join(groups, "; ");
}

TEST(Alike, AnIdCountsOnlyWhereThatMakesALargerGroup) {
  EXPECT_EQ(groups_of({{"web1", "/a/web1.conf"}, {"web2", "/a/web2.conf"}, {"web", "/a/web3.conf"}}),
            "/a/<minion>.conf: web1 web2; /a/web3.conf: web");
  EXPECT_EQ(groups_of({{"db1", "+server db1"}, {"web1", "+server db1"}}), "+server db1: db1 web1");
  EXPECT_EQ(groups_of({{"a", "<minion> a"}, {"b", "b b"}}), "<minion> a: a; b b: b");
}

TEST(Alike, EachMemberHasExactlyWhatItsGroupShows) {
  const Strings ids{"a", "b", "a.b", "ab", "minion", "-"};
  const Strings pieces{"a", "b", ".", " ", "-", "minion", "<", ">", "<minion>"};
  std::mt19937 random(22);
  for (int round = 0; round < 300; ++round) {
    std::vector<Sighting> sightings;
    for (const std::string& id : ids) {
      std::string text;
      for (auto count = random() % 4; count > 0; --count)
        text += random() % 2 == 0 ? id : pieces[random() % pieces.size()];
      sightings.push_back({id, text});
    }
    std::size_t members = 0;
    for (const Likeness& group : group_alike(sightings)) {
      members += group.members.size();
      for (const std::size_t member : group.members) {
        const auto& [id, what] = sightings[member];
        EXPECT_TRUE(group.what == what || what == replace_all(group.what.str(), own_id, id)) << what.str();
      }
    }
    EXPECT_EQ(members, ids.size());
  }
}

TEST(Times, SpansDatesAndZones) {
  constexpr std::int64_t noon = 1'896'091'200;
  EXPECT_EQ(iso_time(noon), "2030-01-31T12:00:00Z");
  EXPECT_EQ(parse_time(iso_time(noon), 0), noon);
  EXPECT_EQ(parse_time("2030-01-31 13:00+01:00", 0), noon);
  EXPECT_EQ(parse_time("2h", noon), noon - 7200);
  EXPECT_EQ(parse_time("1e30w", noon), 0);
  EXPECT_EQ(parse_time("2030-01-31", 0, true).value() - parse_time("2030-01-31", 0).value(), 86'399);
  for (const char* bad : {"2030", "2030-02-30", "-2h", "noon", "30-01-31", "2030-01-31 25:00"})
    EXPECT_FALSE(parse_time(bad, noon)) << bad;
}

Survey survey_of(int count, const std::function<Dict(const std::string& id)>& states_of) {
  Survey survey;
  for (int number = 0; number < count; ++number) {
    const std::string id = fmt::format("web{}", number);
    survey.standings[id] = {only_run(returned(states_of(id))).findings};
  }
  return survey;
}

TEST(Drift, AThousandMinionsFitOnAScreen) {
  const Value report = drift_report(survey_of(1000, [](const std::string& id) {
    return Dict{file_state(id, {}, "-x\n+" + id + "\n"), file_state("hosts", {}, "-x\n+10.0.0." + id.substr(3) + "\n")};
  }));
  EXPECT_EQ(report["differences"].as_list().size(), 2U);
  const std::string text = drift_text(report, {});
  EXPECT_LT(split_lines(text).size(), 24U) << text;
  EXPECT_TRUE(contains(text, "+<minion>") && contains(text, "and 997 other differences")) << text;
  EXPECT_TRUE(contains(drift_text(report, {.is_whole = true}), "+10.0.0.999"));
}

TEST(Drift, WhatMinionsSendStaysText) {
  const std::string hostile = "\"'><script>\033[2J";
  Survey survey = survey_of(1, [&](const std::string&) { return Dict{file_state(hostile, {}, hostile + "\n")}; });
  survey.standings["\"><script>"] = {.findings = {.errors = {hostile}}, .restless = {hostile}};
  const Value report = drift_report(survey);
  EXPECT_EQ(split(drift_page(report, hostile), "<script>").size(), 2U);
  EXPECT_FALSE(contains(drift_text(report, {}), "\033"));
}

class Recording : public testing::Test {
 protected:
  Recording() { make_tables(store); }

  JobReturn record(JobReturn answer, const std::string& user = "root") {
    answer.jid = std::to_string(2'030'013'112'000'000 + ++now) + "0000";
    store.add_job({{.function = answer.function, .jid = answer.jid, .user = user}, {}}, now);
    write(answer, now);
    return answer;
  }
  void write(const JobReturn& answer, std::int64_t time) { Record(answer).write(store, jobs, time); }

  Standing standing() { return Standing::from_value(read_standings(store, {"web1"}, false, {}).get("web1")); }
  List history(const Reader& reader = {}) { return read_history(store, {.minions = {"web1"}}, 100, reader).runs; }

  Scratch scratch;
  store::Store store{store::open_sqlite(scratch.path("store"))};
  JobFinder jobs;
  std::int64_t now = 1000;
};

TEST_F(Recording, ALaterHighstateReplacesTheStandingAndAnotherRunOnlyCastsDoubt) {
  const JobReturn dry = record(returned(Dict{file_state("a", {})}, "[test=True]"));
  record(returned(Dict{file_state("b", true, "")}, "[b]"));
  EXPECT_EQ(standing().outdated_by, "");
  const JobReturn partial = record(returned(Dict{file_state("a", true)}, "[a]"));
  EXPECT_EQ(standing().findings.verdict(), Verdict::drifted);
  EXPECT_EQ(standing().outdated_by, partial.jid);

  record(returned(Dict{file_state("a", true)}));
  write(dry, 1001);
  EXPECT_EQ(standing().findings.verdict(), Verdict::converged);
  EXPECT_EQ(standing().outdated_by, "");
}

TEST_F(Recording, AStateIsRestlessAfterThreeHighstatesInARow) {
  const JobReturn first = record(returned(Dict{file_state("a", true), file_state("b", true)}));
  write(first, now + 1);
  record(returned(Dict{file_state("a", true), file_state("b", true, "")}));
  record(returned(Dict{file_state("a", {}), file_state("b", {})}, "[test=True]"));
  record(returned(List{"Rendering failed"}));
  EXPECT_TRUE(standing().restless.empty());
  record(returned(Dict{file_state("a", true), file_state("b", true)}));
  EXPECT_EQ(standing().restless, Strings{"a"});
  record(returned(Dict{file_state("a", true, "")}, "[test=True]"));
  EXPECT_TRUE(standing().restless.empty());
}

TEST_F(Recording, ARunOfTheMinionsOwnIsKeptOnceUnderAnyJobId) {
  const auto run_at = [](const char* time) {
    Dict::Entry state = file_state("a", true);
    state.value.edit_dict().set("start_time", time);
    JobReturn answer = returned(Dict{state});
    answer.schedule = "nightly";
    return answer;
  };
  for (const char* time : {"03:00:00.000001", "03:00:00.000001", "03:00:00.000002"})
    record(run_at(time), "minion:web1");
  ASSERT_EQ(history().size(), 2U);
  EXPECT_EQ(history()[0]["user"], Value("schedule:nightly"));
  EXPECT_TRUE(history("schedule:nightly").empty());
}

TEST_F(Recording, WhoRanSaltCallIsNamedUnderTheMinion) {
  for (const char* caller : {"sudo_ada", "ada\nroot"}) {
    JobReturn answer = returned(Dict{file_state(caller, true)});
    answer.other = {{"called_by", caller}};
    record(answer, "minion:web1");
  }
  ASSERT_EQ(history().size(), 2U);
  EXPECT_EQ(history()[0]["user"], Value("minion:web1"));
  EXPECT_EQ(history()[1]["user"], Value("minion:web1/sudo_ada"));
  EXPECT_TRUE(history("sudo_ada").empty());
}

TEST_F(Recording, AMinionCannotSayWhoStartedAJob) {
  JobReturn answer = returned(Dict{file_state("a", true)});
  answer.other = {{"user", "bob"}, {"started_by", "bob"}, {"called_by", "bob"}};
  answer.schedule = "nightly";
  record(answer, "ada");
  EXPECT_EQ(history("ada").at(0)["user"], Value("ada"));
  EXPECT_TRUE(history("bob").empty());
  EXPECT_TRUE(read_standings(store, {"web1"}, false, "ada").get("web1").is_dict());
  EXPECT_TRUE(read_standings(store, {"web1"}, false, "bob").get("web1").is_none());
}

}  // namespace
}  // namespace brine::changes
