#include "state/runner.h"

#include "base/text.h"
#include "function/plan.h"
#include "os/files.h"
#include "render/file_roots.h"
#include "state/amend.h"
#include "state/build_graph.h"
#include "state/gather.h"
#include "tests/support/errors.h"
#include "tests/support/scratch.h"

namespace brine::state {
namespace {

struct StepArgs {
  std::string name;
  bool changes = false;
  bool fails = false;
};

Plan step(Context&, const StepArgs& args) {
  if (args.fails) throw Error("failed");
  return args.changes ? Plan::of("would", "changed", {{{"done", true}}}) : Plan::nothing("same");
}

Plan write_while_planning(Context&, const StepArgs& args) {
  os::write_file(args.name, "too early");
  return Plan::nothing("wrote");
}

Plan react(Context&, const StepArgs&) { return Plan::of("would react", "reacted", {{{"reacted", true}}}); }

void declare(Module& module) {
  module.state("t.step", &step, "")
      .required("name", &StepArgs::name, "")
      .optional("changes", &StepArgs::changes, "")
      .optional("fails", &StepArgs::fails, "");
  module.state("t.rogue", &write_while_planning, "").required("name", &StepArgs::name, "");
  module.state("t.mod_watch", &react, "").required("name", &StepArgs::name, "");
}

class Engine : public testing::Test {
 protected:
  Graph compile(const std::string& sls) {
    roots_.write("main.sls", "#!yaml\n" + sls);
    HighState high = gather_sls(context_, {{"base", "main"}});
    if (high.errors.empty()) amend(high);
    return build_graph(std::move(high), registry_);
  }

  /// "id:comment" for each state in run order, or the first error.
  std::string run(const std::string& sls) {
    const Graph graph = compile(sls);
    if (!graph.errors.empty()) return graph.errors.front().report();
    const Value report = run_states(context_, graph, {});
    Strings lines;
    for (const auto& [tag, result] : report.as_dict())
      lines.push_back(fmt::format("{}:{}", result["__id__"], result["comment"]));
    return join(lines, " ");
  }

  Scratch roots_;

 private:
  Registry registry_{{{"t", &declare}}};
  config::Config config_ =
      config::Config::from(config::Role::minion, {{"id", "box"}, {"file_roots", Dict{{"base", roots_.path()}}}});
  render::FileRoots files_{config_, "file_roots"};
  Context context_{config_, {.registry = &registry_, .files = &files_}};
};

TEST_F(Engine, WatchReactsOnlyWhenTheWatcherDidNotChange) {
  EXPECT_EQ(run("a: {t.step: [watch: [c]]}\n"
                "b: {t.step: [changes: true, watch: [c]]}\n"
                "c: {t.step: [changes: true]}\n"),
            "c:changed a:reacted b:changed");
}

TEST_F(Engine, AMistakenArgumentIsNotHiddenByModWatch) {
  EXPECT_TRUE(
      mentions(run("c: {t.step: [changes: true]}\na: {t.step: [chnges: 1, watch: [c]]}"), "did you mean 'changes'"));
}

TEST_F(Engine, OnfailAnswersAFailureThatCameThroughARequisite) {
  EXPECT_EQ(run("ok: t.step\nbad: {t.step: [fails: true]}\nblocked: {t.step: [require: [bad]]}\n"
                "rescue: {t.step: [onfail: [ok, blocked]]}"),
            "ok:same bad:failed blocked:One or more requisite failed: main.bad rescue:same");
}

TEST_F(Engine, PrereqsChain) {
  const std::string chain = "a: {t.step: [changes: true, prereq: [b]]}\nb: {t.step: [changes: true, prereq: [c]]}\n";
  EXPECT_EQ(run(chain + "c: {t.step: [changes: true]}"), "a:changed b:changed c:changed");
  EXPECT_EQ(run(chain + "c: t.step"), "a:No changes detected b:No changes detected c:same");
}

TEST_F(Engine, ThePrereqsTargetMayWaitForItInTurn) {
  const std::string first = "a: {t.step: [changes: true, prereq: [b]]}\n";
  EXPECT_EQ(run(first + "b: {t.step: [changes: true, require: [a]]}"), "a:changed b:changed");
  EXPECT_EQ(run(first + "b: {t.step: [changes: true, require: [c]]}\nc: {t.step: [require: [a]]}"),
            "a:changed c:same b:changed");
  EXPECT_EQ(run(first + "b: {t.step: [require: [a]]}"), "a:No changes detected b:same");
  EXPECT_TRUE(mentions(run(first + "b: {t.step: [prereq: [a]]}"), "Recursive requisites were found"));
}

TEST_F(Engine, PassesOverHarmlessSlipsAndNamesEach) {
  const std::pair<std::string, std::string> examples[] = {
      {"b: {t.step: [require_in: a]}", "'require_in' that is not a list"},
      {"b: {t.step: [use: a]}", "'use' that is not a list"},
      {"b: {t.step: [watch_in: [null]]}", "None in 'watch_in'"},
      {"b: {t.step: [listen_in: [t: gone]]}", "[listen_in: (t: gone)]"},
      {"b: {t.step: [listen: [gone]]}", "[listen: (id: gone)]"},
      {"b: {t.step: [644]}", "644 among its arguments"},
      {"b: {t.step: [order: soon]}", "not 'soon'"},
      {"b: t.step\nexclude: [t: b]", "excludes nothing"},
  };
  for (const auto& [sls, warning] : examples) {
    EXPECT_EQ(run("a: t.step\n" + sls), "a:same b:same");
    const Errors slips = compile("a: t.step\n" + sls).passed_over;
    ASSERT_EQ(slips.size(), 1U) << sls;
    EXPECT_TRUE(mentions(slips.front().message(), warning));
  }
}

TEST_F(Engine, AColonWithoutItsSpaceGetsAHint) {
  EXPECT_TRUE(mentions(run("a:\n  t.step:\n    - name:/x"), "needs a space after it: \"name: /x\""));
  EXPECT_TRUE(mentions(run("a: t.step\nb:\n  t.step:\n    - require:\n      - t:a"), "needs a space after it: 't: a'"));
}

TEST_F(Engine, APrereqTargetThatCannotBePlannedSaysWhy) {
  EXPECT_EQ(run("a: {t.step: [prereq: [b]]}\nb: {t.step: [fails: true]}"),
            "a:One or more requisite failed: main.b b:failed");
}

TEST_F(Engine, AddingARequisiteLeavesAnAnchoredListAlone) {
  EXPECT_EQ(run("ok: t.step\nbad: {t.step: [fails: true, require_in: [t: a]]}\n"
                "a: {t.step: [require: &needs [ok]]}\nb: {t.step: [require: *needs]}"),
            "ok:same bad:failed a:One or more requisite failed: main.bad b:same");
}

TEST_F(Engine, ACycleIsShownAsItsPath) {
  const std::string report = run("a: {t.step: [require: [b]]}\nb: {t.step: [watch: [c]]}\nc: {t.step: [require: [a]]}");
  EXPECT_TRUE(mentions(report, "t: a -> t: b -> t: c -> t: a"));
  EXPECT_TRUE(mentions(report, "main.sls:3:22: [t: b] in SLS 'main' waits for [t: c] by watch"));
}

TEST_F(Engine, FilesThatIncludeEachOtherMayWatchEachOther) {
  roots_.write("service.sls",
               "include: [main]\n"
               "daemon: {t.step: [watch: [sls: main]]}\n"
               "reload: {t.step: [require: [daemon], watch: [sls: main]]}");
  EXPECT_EQ(run("include: [service]\nconfig: {t.step: [changes: true]}"),
            "config:changed daemon:reacted reload:reacted");
}

TEST_F(Engine, AMissingRequisiteGetsASuggestion) {
  EXPECT_TRUE(mentions(run("nginx: t.step\na: {t.step: [require: [t: ngnix]]}"), "did you mean 'nginx'"));
  EXPECT_TRUE(mentions(run("nginx: t.step\na: {t.step: [require: [pkg: nginx]]}"), "write 't: nginx'"));
}

TEST_F(Engine, AStateCannotWriteWhileItPlans) {
  EXPECT_TRUE(mentions(run(roots_.path("file") + ": t.rogue"), "while only planning"));
  EXPECT_FALSE(os::exists(roots_.path("file")));
}

TEST_F(Engine, ALongChainNeedsNoDeepStack) {
  constexpr std::size_t length = 20'000;
  std::string sls;
  for (std::size_t number = 0; number < length; ++number)
    sls += fmt::format("s{}: {{t.step: [require: [s{}]]}}\n", number, number + 1);
  const Graph graph = compile(sls + fmt::format("s{}: t.step\n", length));
  ASSERT_EQ(graph.run_order.size(), length + 1);
  EXPECT_EQ(graph.run_order.front(), length);
  EXPECT_EQ(graph.run_order.back(), 0U);
}

}  // namespace
}  // namespace brine::state
