#include "os/daemon.h"

#include <fcntl.h>
#include <grp.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <map>

#include "base/error.h"
#include "base/log.h"
#include "base/text.h"
#include "os/accounts.h"
#include "os/descriptor.h"
#include "os/files.h"
#include "os/process.h"
#include "os/sockets.h"

namespace brine::os {
namespace {

std::multimap<int, int> children_by_parent() {
  std::multimap<int, int> children;
  for (const std::string& name : list_directory("/proc")) {
    const auto pid = parse_int(name);
    if (!pid) continue;
    try {
      // "pid (name) state parent ...", where the name may hold anything.
      const std::string status = read_file("/proc/" + name + "/stat");
      children.emplace(std::stoi(split_words(status.substr(status.rfind(')') + 1)).at(1)), *pid);
    } catch (const std::exception&) {
      log::debug("Process {} ended while it was looked at", *pid);
    }
  }
  return children;
}

}  // namespace

void detach() {
  if (::daemon(0, 0) != 0) throw_errno("go into", "the background");
}

void become_user(const std::string& name) {
  const auto user = find_user(name);
  if (!user) throw Error("The user '{}' does not exist", name);
  if (user->uid == current_uid()) return;
  if (::initgroups(name.c_str(), user->gid) != 0 || ::setgid(user->gid) != 0 || ::setuid(user->uid) != 0) {
    throw_errno("become the user", name);
  }
  ::setenv("HOME", user->home.c_str(), 1);
  ::setenv("USER", name.c_str(), 1);
  ::setenv("LOGNAME", name.c_str(), 1);
}

ServiceManager ServiceManager::take_from_environment() {
  ServiceManager manager{get_env("NOTIFY_SOCKET")};
  set_env("NOTIFY_SOCKET", std::nullopt);
  return manager;
}

void ServiceManager::notify(std::string_view state) const {
  if (!socket) return;
  try {
    send_datagram(*socket, state);
  } catch (const Error& error) {
    log::warning("{}", error.message());
  }
}

std::uint64_t raise_open_file_limit() {
  rlimit limit{};
  if (::getrlimit(RLIMIT_NOFILE, &limit) != 0) throw_errno("read", "the limit on open files");
  limit.rlim_cur = limit.rlim_max;
  if (::setrlimit(RLIMIT_NOFILE, &limit) != 0) throw_errno("raise", "the limit on open files");
  return limit.rlim_cur;
}

void refuse_with_threads(std::string_view action) {
  if (list_directory("/proc/self/task").size() <= 1) return;
  throw Error("{} is not possible inside the master, as from a pillar or reactor template; use a runner", action);
}

void drop_inherited_connections(int kept) {
  const Descriptor null(::open("/dev/null", O_RDWR | O_CLOEXEC));
  if (!null) throw_errno("open", "/dev/null");
  for (const std::string& name : list_directory("/proc/self/fd")) {
    const int number = std::stoi(name);
    struct stat status {};
    if (number <= STDERR_FILENO || number == kept || ::fstat(number, &status) != 0 || S_ISREG(status.st_mode)) continue;
    if (number != null.get()) ::dup3(null.get(), number, O_CLOEXEC);
  }
}

int fork_session(const std::function<int()>& work) {
  const int pid = ::fork();
  if (pid < 0) throw_errno("start", "a process");
  if (pid > 0) return pid;
  int status = EXIT_FAILURE;
  try {
    ::setsid();
    drop_inherited_connections();
    status = work();
  } catch (const std::exception& error) {
    log::error("{}", describe(error));
  }
  ::_exit(status);  // the parent's objects must not be destroyed here
}

int start_program(const std::vector<std::string>& argv, const std::string& output_path, bool tied) {
  const Descriptor output(::open(output_path.c_str(), O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0600));
  if (!output) throw_errno("write", output_path);
  return fork_session([&]() -> int {
    if (tied) ::prctl(PR_SET_PDEATHSIG, SIGKILL);
    ::dup2(::open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
    ::dup2(output.get(), STDOUT_FILENO);
    ::dup2(output.get(), STDERR_FILENO);
    std::vector<char*> words;
    for (const std::string& word : argv) words.push_back(const_cast<char*>(word.c_str()));
    words.push_back(nullptr);
    ::execv(words.front(), words.data());
    throw_errno("run", argv.front());
  });
}

std::optional<int> reap_child(int pid, bool wait) {
  int status = 0;
  const auto ended = TEMP_FAILURE_RETRY(::waitpid(pid, &status, wait ? 0 : WNOHANG));
  if (ended < 0) throw_errno("wait for", "a child process");
  if (ended == 0) return std::nullopt;
  return WIFSIGNALED(status) ? -WTERMSIG(status) : WEXITSTATUS(status);
}

bool signal_process_tree(int pid, int number) {
  if (pid <= 1) throw Error("{} is not the id of a process that may be signalled", pid);
  const std::multimap<int, int> children = children_by_parent();
  std::vector<int> tree{pid};
  for (std::size_t index = 0; index < tree.size(); ++index) {
    for (auto [child, end] = children.equal_range(tree[index]); child != end; ++child) tree.push_back(child->second);
  }
  if (::kill(pid, number) != 0) {
    if (errno == ESRCH) return false;
    throw_errno("signal the process", std::to_string(pid));
  }
  for (std::size_t index = 1; index < tree.size(); ++index) ::kill(tree[index], number);
  return true;
}

}  // namespace brine::os
