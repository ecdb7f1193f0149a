#include "wire/capabilities.h"

#include "tests/support/errors.h"

namespace brine::wire {
namespace {

TEST(Capabilities, UnderstandsSaltTheFirstReleaseAndLaterOnes) {
  EXPECT_FALSE(Capabilities::read(Dict()).fetch_files);
  EXPECT_TRUE(Capabilities::read(Dict{{"brine", 1}}).fetch_files);
  EXPECT_TRUE(Capabilities::read(Dict{{"brine_capabilities", List{"unheard_of", "fetch_files"}}}).fetch_files);
  EXPECT_FALSE(Capabilities::read(Dict{{"brine", 1}, {"brine_capabilities", List{"unheard_of"}}}).fetch_files);
}

TEST(Capabilities, AreWrittenSoThatTheFirstReleaseUnderstandsThem) {
  Dict message;
  Capabilities::of_this_program().add_to(message);
  EXPECT_EQ(message.get("brine"), Value(1));
  EXPECT_FALSE(Capabilities::read(message).shared_with({}).fetch_files);
}

}  // namespace
}  // namespace brine::wire
