#include "ssh/connection.h"

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <utility>

#include "base/log.h"
#include "base/text.h"
#include "os/files.h"
#include "os/spawn.h"
#include "ssh/scripts.h"

namespace brine::ssh {
namespace {

/// Beyond the host's `timeout`, so that ssh, which knows more, is the first to report a host that does not answer.
constexpr double grace_seconds = 2;

constexpr std::string_view raw_works = "Shell commands (-r) work without it.";

/// The reading end, then the writing one.
std::pair<os::Descriptor, os::Descriptor> make_pipe() {
  int ends[2];
  if (pipe2(ends, O_CLOEXEC) != 0) os::throw_errno("create", "a pipe");
  return {os::Descriptor(ends[0]), os::Descriptor(ends[1])};
}

std::string why_it_cannot_start(std::string_view said) {
  if (contains(said, "GLIBC_")) return "its glibc is older than the one that Brine was built for";
  if (contains(said, "shared libraries")) return "it lacks a library";
  if (contains(said, "Permission denied")) return "its folder may be mounted noexec, so set another thin_dir";
  if (contains(said, "not found") || contains(said, "No such file")) return "it does not have glibc";
  return "it ended at once";
}

}  // namespace

Connection::Connection(const Host& host, const Login& login, Program& program, bool random_folder)
    : host_(host), program_(program) {
  auto input = make_pipe();
  auto output = make_pipe();
  to_ssh_ = std::move(input.second);
  from_ssh_ = std::move(output.first);
  channel_ = Channel(from_ssh_.get(), to_ssh_.get());
  pid_ = os::spawn(login.command(launch_line(host, program, random_folder), host.tty),
                   {input.first.get(), output.second.get(), complaints_.descriptor()});
}

Connection::~Connection() {
  if (pid_ == 0) return;
  kill(pid_, SIGKILL);
  waitpid(pid_, nullptr, 0);
}

int Connection::close() {
  to_ssh_.close();
  from_ssh_.close();
  return os::wait_for(std::exchange(pid_, 0));
}

int Connection::hang_up() {
  to_ssh_.close();
  while (channel_.next_line(host_.timeout + grace_seconds)) {
  }
  return close();
}

void Connection::fail() {
  const int status = hang_up();
  const std::string said(strip(explain_failure(channel_.noise() + complaints_.content())));
  if (stage_ == Stage::working) throw Error("The connection ended before the job's result came. {}", said);
  if (stage_ == Stage::starting && status != ssh_failed)
    throw Error("Brine's program cannot start on this host: {}. {}\n{}", why_it_cannot_start(said), raw_works, said);
  if (said.empty()) throw Error("The login ended with status {}, and ran nothing", status);
  throw Error("{}", said);
}

void Connection::write(std::string_view data) {
  try {
    channel_.write(data);
  } catch (const Error&) {
    fail();
  }
}

void Connection::follow(const std::string& word, const std::string& rest) {
  if (word == "password") {
    if (std::exchange(has_given_password_, true)) throw Error("sudo does not accept the password");
    write(host_.password + "\n");
  } else if (word == "digest") {
    write(program_.digest() + "\n");
  } else if (word == "platform" && rest != Program::platform()) {
    throw Error("Brine's program cannot start on this host: it is built for {}, and the host is {}. {}",
                Program::platform(), rest, raw_works);
  } else if (word == "send") {
    for (const Program::File& file : program_.files()) {
      if (file.name != rest) continue;
      log::info("Copying {} to {}", file.name, host_.id);
      os::read_chunks(file.path, [this](std::string_view piece) { write(piece); });
    }
  } else if (word == "refused") {
    hang_up();
    throw Error("{}", strip(to_valid_utf8(rest + "\n" + channel_.noise())));
  } else if (word == "starting") {
    stage_ = Stage::starting;
  }
}

void Connection::start() {
  program_.digest();  // while ssh connects
  std::optional<double> patience;
  if (host_.timeout > 0) patience = host_.timeout + grace_seconds;
  while (const auto line = channel_.next_line(patience)) {
    const Strings words = split(*line, " ", 1);
    if (words[0] == "ready") {
      stage_ = Stage::working;
      return;
    }
    // The login is over. From here on, ssh's keep-alives find a host that dies.
    if (words[0] == "digest") patience.reset();
    follow(words[0], words.size() > 1 ? words[1] : "");
  }
  fail();
}

void Connection::send(const Value& message) { channel_.send(message); }

Value Connection::receive() {
  std::optional<Value> message = channel_.receive();
  if (!message) fail();
  return std::move(*message);
}

}  // namespace brine::ssh
