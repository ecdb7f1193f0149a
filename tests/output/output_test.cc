#include "output/output.h"

#include "base/text.h"
#include "tests/support/errors.h"

namespace brine::output {
namespace {

TEST(Nested, DefusesEscapeSequencesFromMinions) {
  EXPECT_EQ(format(Dict{{"web\0331", "\033[2Jgone"}}, {}), "web?1:\n    ?[2Jgone\n");
}

TEST(Nested, ColoursAFailureRed) {
  EXPECT_EQ(format(Dict{{"web1", true}}, {.color = true}, "", true),
            "\033[0;31mweb1:\033[0;0m\n    \033[0;1;33mTrue\033[0;0m\n");
}

TEST(Pprint, SortsKeysAndBreaksWhatDoesNotFit) {
  const std::string word(40, 'x');
  EXPECT_EQ(format(Dict{{"b", List{word, word}}, {"a", Dict{{"z", 1}, {"y", 2}}}}, {"pprint"}),
            "{'a': {'y': 2, 'z': 1},\n 'b': ['" + word + "',\n       '" + word + "']}\n");
}

TEST(Highstate, ShowsCompileErrorsAndWhatIsNoStateRun) {
  EXPECT_EQ(format(Dict{{"a", List{"one\ntwo"}}, {"b", "no return"}}, {}, "highstate"),
            "a:\n    Data failed to compile:\n----------\n    one\n    two\nb:\n    no return\n");
}

TEST(Highstate, WidensTheSummaryForLargeCounts) {
  Dict states;
  for (int number = 0; number < 12; ++number) {
    states.set(fmt::format("test_|-{0}_|-{0}_|-nop", number), Dict{{"result", true}, {"duration", 100.0}});
  }
  EXPECT_EQ(format(Dict{{"a", states}}, {.state_verbose = false}, "highstate"),
            "a:\n\nSummary for a\n-------------\nSucceeded: 12\nFailed:     0\n-------------\n"
            "Total states run:     12\nTotal run time:    1.200 s\n");
}

TEST(Json, ALongTextComesInPiecesAndAShortOneWhole) {
  const Options json{.outputter = "json"};
  for (const std::size_t count : {3, 50'000}) {
    const Value data = List(count, Dict{{"name", "value"}});
    Strings pieces;
    write(data, json, "", false, [&](std::string_view piece) { pieces.emplace_back(piece); });
    EXPECT_TRUE(join(pieces, "") == format(data, json));
    EXPECT_EQ(pieces.size() == 1, count == 3);
  }
}

}  // namespace
}  // namespace brine::output
