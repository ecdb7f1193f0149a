#include "client/rollout.h"

#include "tests/support/errors.h"

namespace brine::client {
namespace {

TEST(Quota, CountsMinionsOrShares) {
  EXPECT_EQ(Quota::parse("10").of(4), 10U);
  EXPECT_EQ(Quota::parse("25%").of(10), 2U);
  EXPECT_EQ(Quota::parse("1%").of(4), 1U);
  EXPECT_EQ(RolloutPlan::parse_steps("1, 10%,50%").size(), 3U);
  for (const char* text : {"", "-1", "1.5", "101%", "ten", "1,,2", "nan"}) {
    EXPECT_TRUE(mentions(error_of([&] { RolloutPlan::parse_steps(text); }), "neither a number")) << text;
  }
  EXPECT_TRUE(mentions(error_of([] { RolloutPlan::parse_steps("0"); }), "at least one"));
}

}  // namespace
}  // namespace brine::client
