#include "python/process.h"

#include <poll.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstring>
#include <tuple>

#include "base/error.h"
#include "base/text.h"
#include "os/accounts.h"
#include "os/clock.h"
#include "os/files.h"
#include "os/path.h"
#include "os/spawn.h"

namespace brine::python {
namespace {

/// A frame is this byte, the length in four more, and the message. Whatever else comes is the last words of a crash.
constexpr char frame_mark = '\x01';
constexpr std::size_t head_size = 5;

// The files of python/runtime, each after a line of "\f" and its path, and their digest.
#include "python_runtime.inc"

void unpack_runtime(const std::string& folder, bool durable) {
  for (const std::string& file : split(std::string_view(runtime_files).substr(1), "\f")) {
    const Strings path_and_text = split(file, "\n", 1);
    const std::string path = os::join_path(folder, path_and_text.front());
    os::make_directories(os::dir_name(path), {.mode = 0700});
    os::AtomicFile copy(path, {.mode = 0600});
    copy.write(path_and_text.back());
    copy.commit(durable);
  }
}

/// In the `cachedir`, so that Python compiles the files once. It appears in one step, since jobs may race.
std::string cached_runtime(const std::string& cachedir) {
  std::string folder = fmt::format("{}/python/{}", cachedir, runtime_digest);
  if (os::is_directory(folder)) return folder;
  os::make_directories(os::dir_name(folder), {.mode = 0700});
  const os::TemporaryDirectory staging(os::dir_name(folder));
  unpack_runtime(staging.path() + "/runtime", true);
  if (rename((staging.path() + "/runtime").c_str(), folder.c_str()) != 0 && !os::is_directory(folder))
    os::throw_errno("create", folder);
  return folder;
}

/// Whoever owns the folder decides what runs.
bool is_own_folder(const std::string& path) {
  const auto status = os::status(path);
  return status ? status->uid == os::current_uid() : os::current_uid() == 0;
}

}  // namespace

Process::Process(Launch launch) : launch_(std::move(launch)), parent_(os::process_id()) {
  const auto program = os::which(launch_.executable);
  if (!program) {
    throw Error("'{}' was not found, and this needs Python 3.6 or later: install python3, or name another in {}",
                launch_.executable, launch_.is_fallback ? "python_fallback" : "python_executable");
  }
  const os::WriteAccess own_files(os::WriteAccess::allowed);
  const bool is_cached = !launch_.cachedir.empty() && is_own_folder(launch_.cachedir);
  if (!is_cached) scratch_ = std::make_unique<os::TemporaryDirectory>();
  const std::string runtime = is_cached ? cached_runtime(launch_.cachedir) : scratch_->path();
  if (!is_cached) unpack_runtime(runtime, false);

  int ends[2];
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0) os::throw_errno("create", "a socket pair");
  socket_ = os::Descriptor(ends[0]);
  const os::Descriptor theirs(ends[1]);
  // One of a pool leads a process group, so that its fork ends with it. Any other stays in its job's.
  os::Command command{.argv = {*program, runtime + "/host.py", launch_.is_pooled ? "pool" : "tree"},
                      .background = launch_.is_pooled};
  if (launch_.is_fallback) command.argv.emplace_back("fallback");
  if (!is_cached) command.argv.emplace_back("scratch");
  pid_ = os::spawn(command, {theirs.get(), launch_.prints ? STDOUT_FILENO : STDERR_FILENO, STDERR_FILENO});
}

Process::~Process() {
  if (!is_own()) std::ignore = scratch_.release();  // the parent's Python still imports from it
  if (pid_ == 0 || !is_own()) return;
  // It leaves as soon as it finds the stream closed, but is given a moment for its `atexit` functions.
  constexpr int patience_ms = 2000;
  shutdown(socket_.get(), SHUT_WR);
  pollfd closed{socket_.get(), POLLIN, 0};
  poll(&closed, 1, patience_ms);
  kill();
  waitpid(pid_, nullptr, 0);
}

bool Process::is_own() const { return parent_ == os::process_id(); }
void Process::kill() const { ::kill(launch_.is_pooled ? -pid_ : pid_, SIGKILL); }

void Process::send(std::string_view message) {
  std::string frame(head_size, frame_mark);
  const std::uint32_t size = htole32(message.size());
  std::memcpy(&frame[1], &size, sizeof size);
  frame += message;
  for (std::string_view rest = frame; !rest.empty();) {
    const ssize_t sent = ::send(socket_.get(), rest.data(), rest.size(), MSG_NOSIGNAL);
    if (sent < 0 && errno != EINTR) report_end();
    if (sent > 0) rest.remove_prefix(sent);
  }
}

bool Process::read_more(std::optional<double> deadline) {
  constexpr int look_again_ms = 500;
  // A child of the code may hold the socket open after Python itself has died.
  for (pollfd readable{socket_.get(), POLLIN, 0}; poll(&readable, 1, look_again_ms) <= 0;) {
    siginfo_t ended{};
    if (waitid(P_PID, pid_, &ended, WEXITED | WNOHANG | WNOWAIT) != 0 || ended.si_pid != 0) return false;
    if (deadline && os::monotonic_time() > *deadline) {
      kill();
      throw Error("Python did not answer in time, and was ended");
    }
  }
  char buffer[65536];
  const ssize_t count = recv(socket_.get(), buffer, sizeof buffer, 0);
  if (count > 0) input_.append(buffer, count);
  return count > 0 || (count < 0 && errno == EINTR);
}

std::string Process::receive(std::optional<double> seconds) {
  const auto deadline = seconds ? std::optional(os::monotonic_time() + *seconds) : std::nullopt;
  while (true) {
    if (input_.size() >= head_size && input_.front() == frame_mark) {
      std::uint32_t size = 0;
      std::memcpy(&size, &input_[1], sizeof size);
      if (size = le32toh(size); input_.size() - head_size >= size) {
        std::string message = input_.substr(head_size, size);
        input_.erase(0, head_size + size);
        return message;
      }
    }
    if (!read_more(deadline)) report_end();
  }
}

void Process::report_end() {
  constexpr std::size_t most_words = 4000;
  kill();
  const int status = os::wait_for(std::exchange(pid_, 0));
  const std::string words = input_.starts_with(frame_mark) ? "" : to_valid_utf8(strip(input_).substr(0, most_words));
  throw Error("Python ended {}{}{}",
              status < 0 ? fmt::format("by signal {}", -status) : fmt::format("with status {}", status),
              words.empty() ? "" : ":\n", words);
}

}  // namespace brine::python
