#include "base/value.h"

#include "base/aliasing.h"
#include "base/data.h"
#include "base/mask.h"
#include "tests/support/errors.h"

namespace brine {
namespace {

TEST(Value, PrintsAsPythonDoes) {
  const std::pair<Value, std::string> table[] = {
      {nullptr, "None"},
      {true, "True"},
      {1.0, "1.0"},
      {1e16, "1e+16"},
      {0.00001, "1e-05"},
      {"it's", "\"it's\""},
      {"a\n\x01é\u200b", "'a\\n\\x01é\\u200b'"},
      {Value::bytes("\xff'\""), "b'\\xff\\'\"'"},
      {Value::tuple({1}), "(1,)"},
      {Dict{{"z", List{1, "b"}}, {3, Dict()}}, "{'z': [1, 'b'], 3: {}}"},
  };
  for (const auto& [value, printed] : table) EXPECT_EQ(value.repr(), printed);
}

TEST(Value, AnEditReachesNoCopy) {
  const Value original = Dict{{"list", List{1}}};
  Value edited = original;
  edited.edit_dict().at("list").edit_list().emplace_back(2);
  EXPECT_EQ(edited["list"], Value(List{1, 2}));
  EXPECT_EQ(original["list"], Value(List{1}));
  static_assert(std::is_same_v<decltype(original.as_dict()), const Dict&>);
}

TEST(Value, AMergeReachesNoCopy) {
  const Value original = Dict{{"outer", Dict{{"a", 1}}}};
  Dict merged = original.as_dict();
  merge_into(merged, {{"outer", Dict{{"b", 2}}}});
  EXPECT_EQ(merged.get("outer"), Value(Dict{{"a", 1}, {"b", 2}}));
  EXPECT_EQ(original["outer"], Value(Dict{{"a", 1}}));
}

TEST(Value, AnAliasedChangeReachesCopiesButNotDeepOnes) {
  const Value original = Dict{{"list", List{1}}};
  const Value deep = original.deep_copy();
  aliased_list(Value(original)["list"]).emplace_back(2);
  EXPECT_EQ(original["list"], Value(List{1, 2}));
  EXPECT_EQ(deep["list"], Value(List{1}));
}

TEST(Value, NumbersOfAllKindsAreOneKey) {
  const Dict dict{{1, "int"}, {1.0, "float"}, {true, "bool"}};
  EXPECT_EQ(Value(dict).repr(), "{1: 'bool'}");
  EXPECT_NE(Value(9007199254740993), Value(9007199254740992.0));
}

TEST(Value, CyclesAndGreatDepthAreErrorsNotCrashes) {
  const Value cycle = List();
  aliased_list(cycle).push_back(cycle);
  EXPECT_EQ(cycle.repr(), "[[...]]");
  EXPECT_TRUE(mentions(error_of([&] { cycle.deep_copy(); }), "contains itself"));
  aliased_list(cycle).clear();

  Value deep = List();
  for (int level = 0; level < 200'000; ++level) deep = List{deep};
  EXPECT_TRUE(mentions(error_of([&] { deep.repr(); }), "nested more than"));
}

TEST(Dict, KeepsOrderThroughGrowthAndErasure) {
  Dict dict;
  for (int number = 99; number >= 0; --number) dict.set(std::to_string(number), number);
  for (int number = 2; number < 99; ++number) EXPECT_TRUE(dict.erase(std::to_string(number)));
  dict.set("99", "again");
  EXPECT_EQ(Value(dict).repr(), "{'99': 'again', '1': 1, '0': 0}");
}

TEST(Traverse, FollowsKeysIndexesAndDictsInLists) {
  const Value data = Dict{{"ports", Dict{{443, "https"}}}, {"disks", List{Dict{{"kind", "ssd"}}, "last"}}};
  EXPECT_EQ(*traverse(data, "ports:443"), Value("https"));
  EXPECT_EQ(*traverse(data, "disks:kind"), Value("ssd"));
  EXPECT_EQ(*traverse(data, "disks/-1", "/"), Value("last"));
  EXPECT_EQ(traverse(data, "disks:2"), nullptr);
  EXPECT_EQ(traverse(data, "ports:443:deeper"), nullptr);
}

TEST(Merge, FollowsEachStrategyAndChangesNoInput) {
  const Value base = Dict{{"a", Dict{{"x", 1}, {"l", List{1}}}}};
  const Value incoming = Dict{{"a", Dict{{"l", List{1, 2}}}}};
  EXPECT_EQ(merge_by_strategy(base, incoming, "smart", true).repr(), "{'a': {'x': 1, 'l': [1, 2]}}");
  EXPECT_EQ(merge_by_strategy(base, incoming, "overwrite", false).repr(), "{'a': {'l': [1, 2]}}");
  EXPECT_EQ(base.repr(), "{'a': {'x': 1, 'l': [1]}}");
  EXPECT_TRUE(
      mentions(error_of([&] { merge_by_strategy(base, incoming, "recurce", false); }), "did you mean 'recurse'"));
}

TEST(Mask, HidesOnlyStrings) {
  EXPECT_EQ(masked(Dict{{"key", List{"secret", "", 5}}}).repr(), "{'key': ['**********', '', 5]}");
}

TEST(Dict, ACopyOfALargeOneGoesItsOwnWay) {
  Dict original{{"", "empty"}};
  for (int number = 0; number < 40; ++number) original.set(number, number);
  Dict copy = original;
  copy.set("new", true);
  original.erase_key(7);
  EXPECT_EQ(copy.find_entry(7)->value, 7);
  EXPECT_EQ(copy.get(""), "empty");
  EXPECT_FALSE(original.contains("new"));
}

}  // namespace
}  // namespace brine
