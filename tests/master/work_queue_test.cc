#include "master/work_queue.h"

#include <gtest/gtest.h>

#include <future>

#include "os/clock.h"

namespace brine::master {
namespace {

TEST(WorkQueue, TellsATaskThatWaitedTooLongThroughAPause) {
  constexpr double patience_seconds = 0.01;
  std::promise<std::string> fate;
  std::future<std::string> told = fate.get_future();
  WorkQueue queue("test", {.bytes = 1 << 20, .wait_seconds = patience_seconds});
  queue.set_paused(true);
  ASSERT_TRUE(queue.submit({.run = [&] { fate.set_value("ran"); }, .expired = [&] { fate.set_value("expired"); }}));
  os::sleep_seconds(2 * patience_seconds);
  EXPECT_EQ(queue.depth(), 1U);
  queue.set_paused(false);
  EXPECT_EQ(told.get(), "expired");
}

}  // namespace
}  // namespace brine::master
