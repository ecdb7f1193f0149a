#include "function/job.h"

#include "function/documentation.h"
#include "function/plan.h"
#include "function/registry.h"
#include "tests/support/errors.h"

namespace brine {
namespace {

struct GreetArgs {
  std::string name;
  std::int64_t times = 1;
  std::optional<bool> loud;
  Strings others;
};

Value greet(Context&, const GreetArgs& args) { return List{args.name, args.times, args.loud.has_value(), args.others}; }

void declare(Module& module) {
  module.function("demo.greet", &greet, "Greet.")
      .required("name", &GreetArgs::name, "Whom.")
      .optional("times", &GreetArgs::times, "How often.")
      .rest("others", &GreetArgs::others, "Whom else.")
      .optional("loud", &GreetArgs::loud, "Shout.")
      .unsupported({"colour"});
}

const Registry registry({{"demo", &declare}});

JobResult run(std::string_view function, const Strings& words) {
  Context context(config::Config::from(config::Role::minion, {{"id", "box"}}), {.registry = &registry});
  return run_function(context, function, parse_job_arguments(words));
}

TEST(Binding, FillsTheStructByPositionAndByName) {
  EXPECT_EQ(run("demo.greet", {"7"}).value.repr(), "['7', 1, False, []]");
  EXPECT_EQ(run("demo.greet", {"ada", "'2'", "lin", "loud=no", "colour=False"}).value.repr(),
            "['ada', 2, True, ['lin']]");
}

TEST(Binding, NamesEachArgumentThatIsAmiss) {
  const std::pair<Strings, std::string> table[] = {{{}, "missing the required argument 'name'"},
                                                   {{"a", "name=b"}, "multiple values for the argument 'name'"},
                                                   {{"a", "tmies=2"}, "did you mean 'times'"},
                                                   {{"a", "often"}, "'times' of demo.greet: expected a whole number"},
                                                   {{"a", "colour=red"}, "does not support the argument 'colour'"}};
  for (const auto& [words, problem] : table) {
    const JobResult result = run("demo.greet", words);
    EXPECT_EQ(result.retcode, 1);
    EXPECT_TRUE(mentions(result.value.str(), problem));
  }
}

TEST(RunFunction, SuggestsAFunctionThatExists) {
  EXPECT_EQ(run("demo.great", {}).value, Value("'demo.great' is not available. Did you mean 'demo.greet'?"));
}

TEST(ParseArgument, TypesOnlyWhatIsMeantAsData) {
  const std::pair<const char*, Value> table[] = {
      {"1.10", 1.1},          {"1_000", "1_000"}, {"None", nullptr}, {"a: b", "a: b"}, {"- x", "- x"},
      {"[a]", List{"a"}},     {"x # y", "x # y"}, {"|", "|"},        {"a\nb", "a\nb"}, {"", ""},
      {"'007'", "007"},       {"*", "*"},         {"!", "!"},        {">", ">"},       {"1 #c", 1},
      {"a: b #c", "a: b #c"}, {"&a", nullptr},    {"1\n", "1\n"},    {"\t1", "\t1"},   {"[1,\n2]", "[1,\n2]"},
      {"-1_0", -10},          {"---", "---"}};
  for (const auto& [text, value] : table) EXPECT_EQ(parse_argument(text), value) << text;
}

TEST(ParseArgument, TakesSeveralLinesForAKeywordOnlyIfTheFunctionHasIt) {
  EXPECT_EQ(run("demo.greet", {"X=1\necho $X"}).value.as_list().at(0), Value("X=1\necho $X"));
  EXPECT_EQ(run("demo.greet", {"name=a\nb"}).value.as_list().at(0), Value("a\nb"));
  EXPECT_EQ(run("demo.greet", {"a", "times=2\n"}).value.as_list().at(1), Value(2));
}

TEST(Registry, AsksItsFallbackOnlyForWhatItLacks) {
  const auto declare_more = [](Module& module) {
    module.function("demo.greet", &greet, "Hidden.");
    module.function("demo.wave", &greet, "Wave.");
  };
  const Registry fallback({{"demo", declare_more}});
  const Registry both({{"demo", &declare}}, &fallback);
  EXPECT_EQ(both.find_function("demo.greet")->signature.doc, "Greet.");
  EXPECT_EQ(both.find_function("demo.wave")->signature.doc, "Wave.");
  EXPECT_EQ(both.find_function("demo.bow"), nullptr);
  EXPECT_EQ(both.function_names(), (Strings{"demo.greet", "demo.wave"}));
}

TEST(Documentation, ComesFromTheDeclaration) {
  const std::string text = plain_documentation(registry.find_function("demo.greet")->signature);
  EXPECT_TRUE(mentions(text, "times (1)\n    How often."));
  EXPECT_TRUE(mentions(text, "Refused: colour."));
}

TEST(Plan, AFailedStepClaimsNoChangesAndStopsTheRest) {
  Plan plan{"would", "did"};
  plan.steps.push_back({{{"first", 1}}});
  plan.steps.push_back({.changes = {{"second", 2}}, .apply = [](Outcome&) { throw Error("broke"); }});
  plan.steps.push_back({{{"third", 3}}});
  EXPECT_EQ(describe(plan).result, std::nullopt);
  EXPECT_EQ(describe(plan).changes.size(), 3U);
  const Outcome outcome = perform(plan);
  EXPECT_EQ(outcome.result, false);
  EXPECT_EQ(outcome.comment, "broke");
  EXPECT_EQ(outcome.changes.key_names(), Strings{"first"});
}

}  // namespace
}  // namespace brine
