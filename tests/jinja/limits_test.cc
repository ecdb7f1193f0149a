#include "jinja/limits.h"

#include <string>
#include <thread>

#include "tests/support/errors.h"

namespace brine::jinja {
namespace {

constexpr std::size_t large = std::size_t{8} << 20U;

TEST(Budget, CountsOnlyWhatItsOwnRenderHolds) {
  const Budget budget({.memory_bytes = 1 << 20});
  const auto verdict = [] { return error_of([] { check_text_size(large); }); };
  ASSERT_EQ(verdict(), "(nothing was thrown)");

  std::string of_another;
  std::thread([&] { of_another.assign(large, 'x'); }).join();
  EXPECT_EQ(verdict(), "(nothing was thrown)");

  std::string own(large, 'x');
  EXPECT_TRUE(mentions(verdict(), "more than 1 MiB of memory"));
  EXPECT_EQ(own, of_another);
  std::string().swap(own);
  EXPECT_EQ(verdict(), "(nothing was thrown)");
}

}  // namespace
}  // namespace brine::jinja
