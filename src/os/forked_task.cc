#include "os/forked_task.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdlib>

#include "base/error.h"
#include "os/daemon.h"
#include "os/spawn.h"

namespace brine::os {
namespace {

// The first byte of an answer.
constexpr char answer_mark = '=';
constexpr char error_mark = '!';

}  // namespace

ForkedTask::ForkedTask(const std::function<std::string()>& work) {
  refuse_with_threads("Running in parallel");
  int ends[2];
  if (pipe2(ends, O_CLOEXEC) != 0) throw_errno("create", "a pipe");
  answer_ = Descriptor(ends[0]);
  const Descriptor writer(ends[1]);
  pid_ = fork();
  if (pid_ < 0) throw_errno("start", "a process");
  if (pid_ > 0) return;
  try {
    drop_inherited_connections(writer.get());
    std::string answer;
    try {
      answer = answer_mark + work();
    } catch (const std::exception& error) {
      answer = error_mark + describe(error);
    }
    write_all(writer.get(), answer, "the answer");
  } catch (...) {
    _exit(EXIT_FAILURE);
  }
  _exit(EXIT_SUCCESS);
}

std::size_t ForkedTask::wait_for_any(const std::vector<const ForkedTask*>& tasks) {
  std::vector<pollfd> answers;
  for (const ForkedTask* task : tasks) answers.push_back({task->answer_.get(), POLLIN, 0});
  while (poll(answers.data(), answers.size(), -1) < 0) {
    if (errno != EINTR) throw_errno("wait for", "a process");
  }
  std::size_t ready = 0;
  while (answers[ready].revents == 0) ++ready;
  return ready;
}

void ForkedTask::abandon() noexcept {
  kill(pid_, SIGKILL);
  waitpid(pid_, nullptr, 0);
  answer_.close();
}

std::string ForkedTask::finish() {
  const std::string answer = read_all(answer_.get(), "the answer of a process");
  answer_.close();
  const int status = wait_for(pid_);
  if (status != 0 || answer.empty()) throw Error("Process {} ended with status {} and no answer", pid_, status);
  if (answer.front() == error_mark) throw Error("{}", answer.substr(1));
  return answer.substr(1);
}

}  // namespace brine::os
