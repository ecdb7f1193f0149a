#include "modules/shared/resource.h"

#include <gtest/gtest.h>

#include "config/config.h"

namespace brine::modules {
namespace {

class ResourceTest : public testing::Test {
 protected:
  Plan present(Dict wanted) {
    const Change create{"would make", "made", {{"queue", "Present"}}, [this, wanted] { store(wanted); }};
    return plan_present(context,
                        {.find = [this] { return find(); },
                         .wanted = wanted,
                         .as_wanted = "fine",
                         .create = create,
                         .update =
                             [this, wanted](const Dict& differing) {
                               return Change{"would alter", "altered", differing, [this, wanted] { store(wanted); }};
                             }});
  }

  std::optional<Dict> find() const {
    if (!is_installed) require_program("no-such-queue-tool", "the queue server");
    return stored;
  }

  void store(const Dict& properties) {
    if (!is_deaf) stored = properties;
  }

  Context context{config::Config::from(config::Role::minion, {{"id", "box"}}), Services()};
  std::optional<Dict> stored;
  bool is_installed = true;
  bool is_deaf = false;
};

TEST_F(ResourceTest, IsMadeOnceAndThenLeftAlone) {
  EXPECT_EQ(perform(present({{"size", 2}})).comment, "made");
  EXPECT_TRUE(present({{"size", 2}, {"owner", nullptr}}).steps.empty());
}

TEST_F(ResourceTest, ReportsOnlyWhatDiffers) {
  stored = Dict{{"size", 2}, {"owner", "ann"}};
  const Outcome outcome = perform(present({{"size", 3}, {"owner", "ann"}}));
  EXPECT_EQ(Value(outcome.changes), Value(Dict{{"size", Dict{{"old", 2}, {"new", 3}}}}));
}

TEST_F(ResourceTest, FailsWhenTheToolHadNoEffect) {
  is_deaf = true;
  EXPECT_EQ(perform(present({})).result, false);
}

TEST_F(ResourceTest, WithoutItsToolForecastsAndThenFails) {
  is_installed = false;
  const Outcome dry = describe(present({}));
  EXPECT_EQ(dry.result, std::nullopt);
  EXPECT_EQ(dry.changes.get("queue"), Value("Present"));
  const Outcome real = perform(present({}));
  EXPECT_EQ(real.result, false);
  EXPECT_EQ(real.comment, "'no-such-queue-tool' was not found: install the queue server");
  EXPECT_TRUE(real.changes.empty());
}

}  // namespace
}  // namespace brine::modules
