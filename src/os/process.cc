#include "os/process.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <cstdlib>

#include "base/error.h"
#include "os/clock.h"
#include "os/files.h"
#include "os/kernel_calls.h"
#include "os/path.h"
#include "os/spawn.h"
#include "os/timeline.h"

namespace brine::os {
namespace {

/// How long output is still awaited from processes that outlive the command, such as a daemon that it started.
constexpr double straggler_seconds = 0.2;
/// How often the command is looked at on kernels before 5.3, which cannot signal its end through a descriptor.
constexpr double fallback_check_seconds = 0.005;
constexpr double longest_poll_seconds = 3600;

struct Pipe {
  Descriptor read;
  Descriptor write;
};

Pipe make_pipe() {
  int ends[2];
  if (pipe2(ends, O_CLOEXEC) != 0) throw_errno("create", "a pipe");
  return {Descriptor(ends[0]), Descriptor(ends[1])};
}

Descriptor open_null() {
  Descriptor null(open("/dev/null", O_RDWR | O_CLOEXEC));
  if (!null) throw_errno("open", "/dev/null");
  return null;
}

/// A file in memory rather than a pipe, so that a command which reads none of it cannot block or signal the writer.
Descriptor input_of(const Command& command) {
  if (!command.input) return open_null();
  Descriptor file(memfd_create("stdin", MFD_CLOEXEC));
  if (!file) throw_errno("prepare", "the standard input");
  write_all(file.get(), *command.input, "the standard input");
  lseek(file.get(), 0, SEEK_SET);
  return file;
}

bool has_ended(int pid) {
  siginfo_t info{};
  return waitid(P_PID, pid, &info, WEXITED | WNOHANG | WNOWAIT) != 0 || info.si_pid != 0;
}

void take_output(const pollfd& polled, Descriptor& pipe, std::string& output) {
  if (polled.revents == 0) return;
  char buffer[65536];
  const std::size_t count = read_some(pipe.get(), buffer, sizeof buffer, "the output of a command");
  if (count == 0) pipe.close();
  output.append(buffer, count);
}

/// Leaves a reader on a pipe that a process which outlives the command still holds, or its next write would kill it.
/// The reader ends with the last writer. It is the shell's orphan, so nobody has to wait for it.
void discard_later_output(const Descriptor& pipe) {
  if (!pipe) return;
  const Descriptor null = open_null();
  const Command reader{
      .argv = {"/bin/sh", "-c", "exec 3<&0; cat <&3 &"}, .clean_env = true, .cwd = "/", .background = true};
  wait_for(spawn(reader, {pipe.get(), null.get(), null.get()}));
}

/// Gathers output until the process has ended, and kills its group at `deadline`.
void supervise(CommandResult& result, Descriptor out, Descriptor err, std::optional<double> deadline) {
  const Descriptor process(static_cast<int>(syscall(kernel::pidfd_open, result.pid, 0)));
  bool ended = false;
  while (!ended || out || err) {
    double patience = process || ended ? longest_poll_seconds : fallback_check_seconds;
    if (deadline) patience = std::clamp(*deadline - monotonic_time(), 0.0, patience);
    pollfd polled[] = {{out.get(), POLLIN, 0}, {err.get(), POLLIN, 0}, {ended ? -1 : process.get(), POLLIN, 0}};
    if (poll(polled, std::size(polled), static_cast<int>(patience * 1000) + 1) < 0) continue;
    take_output(polled[0], out, result.out);
    take_output(polled[1], err, result.err);
    if (!ended && (process ? polled[2].revents != 0 : has_ended(result.pid))) {
      ended = true;
      deadline = monotonic_time() + straggler_seconds;
    } else if (deadline && monotonic_time() >= *deadline) {
      if (ended) break;
      kill(-result.pid, SIGKILL);
      result.timed_out = true;
      deadline.reset();
    }
  }
  discard_later_output(out);
  discard_later_output(err);
}

}  // namespace

CommandResult run(const Command& command) {
  const Descriptor input = input_of(command);
  if (command.background) {
    const Descriptor null = open_null();
    return {.pid = spawn(command, {input.get(), null.get(), null.get()})};
  }
  Pipe out = make_pipe();
  Pipe err = command.merge_stderr ? Pipe{} : make_pipe();
  CommandResult result;
  result.pid = spawn(command, {input.get(), out.write.get(), (command.merge_stderr ? out : err).write.get()});
  // Only now is it known to be a program's name, and not the start of a secret.
  const Timed timed(Work::command, [&] { return WorkLabel{base_name(command.argv.front())}; });
  out.write.close();
  err.write.close();
  std::optional<double> deadline;
  if (command.timeout_seconds) deadline = monotonic_time() + *command.timeout_seconds;
  supervise(result, std::move(out.read), std::move(err.read), deadline);
  result.status = wait_for(result.pid);
  return result;
}

std::optional<std::string> get_env(const std::string& name) {
  const char* value = std::getenv(name.c_str());
  if (value == nullptr) return std::nullopt;
  return value;
}

void set_env(const std::string& name, const std::optional<std::string>& value) {
  if ((value ? setenv(c_string(name), c_string(*value), 1) : unsetenv(c_string(name))) != 0) {
    throw_errno("set the variable", name);
  }
}

std::vector<std::pair<std::string, std::string>> environment() {
  std::vector<std::pair<std::string, std::string>> variables;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view line = *entry;
    const std::size_t equals = line.find('=');
    if (equals != std::string_view::npos) variables.emplace_back(line.substr(0, equals), line.substr(equals + 1));
  }
  return variables;
}

int process_id() { return getpid(); }

std::string executable_path() {
  // After an upgrade the link names the replaced file; the new one has its path.
  constexpr std::string_view replaced = " (deleted)";
  std::string path = read_link("/proc/self/exe");
  if (path.ends_with(replaced)) path.resize(path.size() - replaced.size());
  return path;
}

}  // namespace brine::os
