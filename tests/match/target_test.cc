#include "match/target.h"

#include <rapidcheck.h>

#include "base/text.h"
#include "tests/support/errors.h"

namespace brine::match {
namespace {

const Value grains = Dict{{"os", "Debian"},
                          {"roles", List{"web", "cache"}},
                          {"ipv4", List{"10.1.2.3"}},
                          {"site", Dict{{"rack", Dict{{"row", 4}}}}},
                          {"url", "http://repo:8080/apt"}};
const Value pillar = Dict{{"tier", "Gold"}};
const Subject web1{"web1", grains, pillar};
const TargetOptions groups{.nodegroups = Dict{{"front", List{"web1", "web2"}},
                                              {"live", "N@front and G@os:debian"},
                                              {"loop", "N@again"},
                                              {"again", "N@loop"}}};

TEST(Target, MatchesByEveryType) {
  const std::tuple<const char*, const char*, bool> table[] = {{"glob", "web[1,3]", true},
                                                              {"pcre", "eb", false},
                                                              {"list", "db1,web1", true},
                                                              {"grain", "roles:CA*", true},
                                                              {"grain", "site:*:row:4", true},
                                                              {"grain", "url:http://repo:8080/*", true},
                                                              {"grain_pcre", "os:(?:deb|ub)", true},
                                                              {"pillar_exact", "tier:gol*", false},
                                                              {"ipcidr", "10.1.0.0/16", true},
                                                              {"nodegroup", "live", true},
                                                              {"compound", "web* not I@tier:gold", false},
                                                              {"compound", "db* and x or not ( db* )", true}};
  for (const auto& [type, text, expected] : table)
    EXPECT_EQ(Target::parse(text, type, groups).matches(web1), expected) << text;
}

TEST(Target, NamesTheGrainsThatItReads) {
  const auto names = [](const char* text) { return Target::parse(text, "compound", groups).grain_names(); };
  EXPECT_EQ(names("web* and I@tier:gold"), Strings());
  EXPECT_EQ(names("N@live or P@site:*:row:4 and not S@::1"), (Strings{"os", "site", "ipv6"}));
  EXPECT_EQ(names("G|@*|x"), Strings{"*"});
  EXPECT_EQ(names("G@os:debian or G@*:x or S@10.0.0.1"), std::nullopt);
}

TEST(Target, AWildcardStandsForOneKeyOrNone) {
  const Value deep = Dict{{"a", Dict{{"b", Dict{{"c", Dict{{"d", "x"}}}}}}}};
  const std::pair<const char*, bool> table[] = {{"a:*:c:d:x", true}, {"a:*:b:c:d:x", true}, {"a:*:*:d:x", true},
                                                {"a:*:d:x", false},  {"a:*:x", false},      {"*:x", false}};
  for (const auto& [text, expected] : table) {
    EXPECT_EQ(Target::parse(text, "grain").matches({"web1", deep, pillar}), expected) << text;
  }
}

TEST(Target, NamesTheCauseOfEveryMistake) {
  const std::tuple<const char*, const char*, const char*> table[] = {
      {"pcre", "", "empty"},
      {"grain_pcre", "os:", "empty"},
      {"compound", "not N@frnot", "did you mean 'front'"},
      {"compound", "not (db1 or db2)", "need a space"},
      {"compound", "web1 AND db1", "lower case"},
      {"compound", "not G@os", "has no ':'"},
      {"nodegroup", "loop", "loop -> again -> loop"},
      {"ipcidr", "10.1.2.3/8", "did you mean '10.0.0.0/8'"},
      {"glob", "‘web1’", "typographic quote"},
      {"range", "%cluster", "does not support"}};
  for (const auto& [type, text, cause] : table) {
    EXPECT_TRUE(mentions(error_of([type = type, text = text] { Target::parse(text, type, groups); }), cause));
  }
}

TEST(Target, RefusesDeepNesting) {
  EXPECT_TRUE(mentions(error_of([] { Target::parse(Strings(100'000, "not"), "compound"); }), "nest only"));
}

TEST(Target, ExplainsEachTerm) {
  const auto verdicts = Target::parse("web* and not G@os:Arch", "compound").explain(web1);
  ASSERT_EQ(verdicts.size(), 2U);
  EXPECT_EQ(verdicts[1].term, "G@os:Arch");
  EXPECT_FALSE(verdicts[1].matched);
  EXPECT_EQ(verdicts[1].compared, "grain os is 'Debian'");
}

std::string random_expression(int depth) {
  switch (*rc::gen::resize(100, rc::gen::inRange(0, depth == 0 ? 1 : 4))) {
    case 0:
      return *rc::gen::element<std::string>("web*", "db*", "N@live", "G/@site/rack/row/4", "L@a,b", "I@tier:tin");
    case 1:
      return "not " + random_expression(depth - 1);
    case 2:
      return "( " + random_expression(depth - 1) + " )";
    default:
      return random_expression(depth - 1) + *rc::gen::element<std::string>(" and ", " or ") +
             random_expression(depth - 1);
  }
}

TEST(Target, ItsWordsWithoutGroupsMeanTheSame) {
  setenv("RC_PARAMS", "seed=1", 0);
  EXPECT_TRUE(rc::check([] {
    const Target target = Target::parse(random_expression(4), "compound", groups);
    RC_ASSERT(Target::parse(target.compound_words(), "compound").matches(web1) == target.matches(web1));
  }));
}

}  // namespace
}  // namespace brine::match
