#include "os/process.h"

#include <fcntl.h>

#include <csignal>

#include "os/forked_task.h"
#include "tests/support/errors.h"

namespace brine::os {
namespace {

Command shell(const std::string& line) { return {.argv = {"sh", "-c", line}}; }

TEST(Run, KeepsOutputsApartAndReportsTheEnd) {
  const CommandResult result = run(shell("echo out; echo err >&2; exit 3"));
  EXPECT_EQ(result.out, "out\n");
  EXPECT_EQ(result.err, "err\n");
  EXPECT_EQ(result.status, 3);
  EXPECT_EQ(run(shell("kill -TERM $$")).status, -SIGTERM);
}

TEST(Run, CarriesMoreThanAPipeHolds) {
  const std::string input(1 << 20, 'x');
  EXPECT_EQ(run({.argv = {"cat"}, .input = input}).out, input);
  EXPECT_EQ(run({.argv = {"true"}, .input = input}).status, 0);
}

TEST(Run, SetsUpTheChild) {
  Command command = shell("echo $A $HOME $PWD; umask");
  command.env = {{"A", "first"}, {"A", "last"}};
  command.clean_env = true;
  command.cwd = "/usr";
  command.umask = 027;
  EXPECT_EQ(run(command).out, "last /usr\n0027\n");
}

TEST(Run, PassesOnNoDescriptorAndNoIgnoredSignal) {
  const Descriptor leaky(open("/dev/null", O_RDONLY));
  EXPECT_NE(run({.argv = {"test", "-e", fmt::format("/proc/self/fd/{}", leaky.get())}}).status, 0);
  const auto before = std::signal(SIGPIPE, SIG_IGN);
  EXPECT_EQ(run(shell("kill -PIPE $$")).status, -SIGPIPE);
  std::signal(SIGPIPE, before);
}

TEST(Run, DoesNotWaitForADaemon) {
  const int daemon = std::stoi(run(shell("sleep 600 & echo $!")).out);
  EXPECT_EQ(kill(daemon, SIGKILL), 0);
}

TEST(Run, StopsAtTheTimeout) {
  Command command = shell("exec >&- 2>&-; sleep 600");
  command.timeout_seconds = 0.05;
  const CommandResult result = run(command);
  EXPECT_TRUE(result.timed_out);
  EXPECT_EQ(result.status, -SIGKILL);
}

TEST(Run, SaysWhyItCannotStart) {
  EXPECT_TRUE(mentions(error_of([] { run({.argv = {"no-such-program"}}); }), "no-such-program: No such file"));
  EXPECT_TRUE(mentions(error_of([] { run({.argv = {"true"}, .cwd = "/no/such"}); }), "Cannot enter /no/such"));
  EXPECT_TRUE(
      mentions(error_of([] { run({.argv = {"true"}, .user = "no-such-user"}); }), "'no-such-user' is not available"));
}

TEST(ForkedTask, CarriesBackAnAnswerOrAnError) {
  EXPECT_EQ(ForkedTask([] { return std::string(100'000, 'x'); }).finish().size(), 100'000U);
  EXPECT_EQ(error_of([] { ForkedTask([]() -> std::string { throw Error("no luck"); }).finish(); }), "no luck");
}

}  // namespace
}  // namespace brine::os
