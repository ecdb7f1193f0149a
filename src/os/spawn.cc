#include "os/spawn.h"

#include <dirent.h>
#include <fcntl.h>
#include <sched.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <climits>
#include <csignal>
#include <cstdlib>

#include "base/error.h"
#include "base/text.h"
#include "os/accounts.h"
#include "os/files.h"
#include "os/kernel_calls.h"
#include "os/path.h"

namespace brine::os {
namespace {

constexpr std::string_view system_folders = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";
constexpr int cannot_execute = 127;

struct Identity {
  unsigned uid;
  unsigned gid;
  std::vector<unsigned> groups;
};

/// All that the child needs, prepared beforehand: it borrows this process's memory and must not allocate.
struct Launch {
  const Command& command;
  Streams streams;
  std::string program;
  std::vector<char*> argv;
  std::vector<char*> envp;
  std::optional<Identity> identity;
  // Written by the child when it fails.
  const char* failed_action = nullptr;
  const char* failed_subject = nullptr;
  int error = 0;
};

std::optional<std::string> search(std::string_view program, const std::string& path_list) {
  for (const std::string& folder : split(fmt::format("{}:{}", path_list, system_folders), ":")) {
    if (folder.empty()) continue;
    std::string path = join_path(folder, program);
    if (is_file(path) && access(path.c_str(), X_OK) == 0) return path;
  }
  return std::nullopt;
}

Strings environment_of(const Command& command) {
  auto variables = command.clean_env ? decltype(command.env){} : environment();
  for (const auto& variable : command.env) {
    std::erase_if(variables, [&](const auto& earlier) { return earlier.first == variable.first; });
    variables.push_back(variable);
  }
  Strings lines;
  for (const auto& [name, value] : variables) lines.push_back(name + "=" + value);
  return lines;
}

std::string program_of(const Command& command, const Strings& variables) {
  if (command.argv.empty()) throw Error("Cannot run an empty command");
  const std::string& name = command.argv.front();
  if (contains(name, "/")) return name;
  constexpr std::string_view path_prefix = "PATH=";
  std::string path_list;
  for (const std::string& variable : variables) {
    if (variable.starts_with(path_prefix)) path_list = variable.substr(path_prefix.size());
  }
  if (auto path = search(name, path_list)) return *path;
  errno = ENOENT;
  throw_errno("run", name);
}

std::optional<Identity> identity_of(const Command& command) {
  if (command.user.empty() && command.group.empty()) return std::nullopt;
  const auto user = command.user.empty() ? find_user(current_uid()) : find_user(command.user);
  if (!user) throw Error("User '{}' is not available", command.user);
  Identity identity{user->uid, user->gid, group_ids_of(*user)};
  if (!command.group.empty()) {
    const auto group = find_group(command.group);
    if (!group) throw Error("Group '{}' is not available", command.group);
    identity.gid = group->gid;
  }
  const bool is_self = identity.uid == current_uid() && (command.group.empty() || identity.gid == current_gid());
  if (is_self && current_uid() != 0) return std::nullopt;
  return identity;
}

std::vector<char*> pointers_to(const Strings& words) {
  std::vector<char*> pointers;
  for (const std::string& word : words) pointers.push_back(const_cast<char*>(c_string(word)));
  pointers.push_back(nullptr);
  return pointers;
}

[[noreturn]] void give_up(Launch& launch, const char* action, const std::string& subject) {
  launch.error = errno;
  launch.failed_action = action;
  launch.failed_subject = subject.c_str();
  _exit(cannot_execute);
}

/// glibc has closefrom() only since 2.34. This allocates nothing, because the parent's memory is still shared.
bool close_on_exec_from(int first) {
  if (syscall(kernel::close_range, first, UINT_MAX, 0) == 0) return true;
  const int folder = open("/proc/self/fd", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  alignas(dirent64) char entries[2048];
  long size = 0;
  while ((size = syscall(SYS_getdents64, folder, entries, sizeof entries)) > 0) {
    for (long offset = 0; offset < size;) {
      const auto* entry = reinterpret_cast<const dirent64*>(entries + offset);
      const auto number = static_cast<int>(std::strtol(entry->d_name, nullptr, 10));
      if (number >= first) fcntl(number, F_SETFD, FD_CLOEXEC);
      offset += entry->d_reclen;
    }
  }
  return size == 0;
}

bool connect_streams(const Streams& streams) {
  // Moved out of the way first, since one of them may itself be 0, 1 or 2.
  constexpr int first_other = STDERR_FILENO + 1;
  const int moved[] = {fcntl(streams.in, F_DUPFD, first_other), fcntl(streams.out, F_DUPFD, first_other),
                       fcntl(streams.err, F_DUPFD, first_other)};
  for (int number = 0; number < first_other; ++number) {
    if (dup2(moved[number], number) < 0) return false;
  }
  return close_on_exec_from(first_other);
}

/// By raw system calls, because the C library's would also change the parent's threads.
bool become(const Identity& identity) {
  return syscall(SYS_setgroups, identity.groups.size(), identity.groups.data()) == 0 &&
         syscall(SYS_setresgid, identity.gid, identity.gid, identity.gid) == 0 &&
         syscall(SYS_setresuid, identity.uid, identity.uid, identity.uid) == 0;
}

void reset_signals() {
  struct sigaction usual {};
  usual.sa_handler = SIG_DFL;
  for (int number = 1; number < NSIG; ++number) sigaction(number, &usual, nullptr);
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);
}

[[noreturn]] void run_child(Launch& launch) {
  const Command& command = launch.command;
  if (command.background || command.timeout_seconds) setsid();
  if (!connect_streams(launch.streams)) give_up(launch, "run", launch.program);
  // The user may be unable to walk to the folder; on NFS, it may be root who is.
  const bool has_entered = command.cwd.empty() || chdir(command.cwd.c_str()) == 0;
  if (launch.identity && !become(*launch.identity)) give_up(launch, "switch user or group to run", launch.program);
  if (!has_entered && chdir(command.cwd.c_str()) != 0) give_up(launch, "enter", command.cwd);
  if (command.umask) umask(*command.umask);
  reset_signals();
  execve(launch.program.c_str(), launch.argv.data(), launch.envp.data());
  give_up(launch, "run", launch.program);
}

/// Not inlined, so that the child's use of the stack cannot spoil the caller's variables.
[[gnu::noinline]] int start(Launch& launch) {
  const int pid = vfork();
  if (pid == 0) run_child(launch);
  return pid;
}

}  // namespace

int spawn(const Command& command, const Streams& streams) {
  const Strings variables = environment_of(command);
  Launch launch{command,
                streams,
                program_of(command, variables),
                pointers_to(command.argv),
                pointers_to(variables),
                identity_of(command)};
  // No handler of this process may run in the child while they share memory.
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  const int pid = start(launch);
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  if (pid < 0) throw_errno("run", launch.program);
  if (launch.failed_action == nullptr) return pid;
  wait_for(pid);
  errno = launch.error;
  throw_errno(launch.failed_action, launch.failed_subject);
}

int wait_for(int pid) {
  int status = 0;
  while (waitpid(pid, &status, 0) < 0) {
    if (errno != EINTR) throw_errno("wait for", fmt::format("process {}", pid));
  }
  return WIFSIGNALED(status) ? -WTERMSIG(status) : WEXITSTATUS(status);
}

std::optional<std::string> which(std::string_view program) {
  if (!contains(program, "/")) return search(program, get_env("PATH").value_or(""));
  std::string path(program);
  if (is_file(path) && access(path.c_str(), X_OK) == 0) return path;
  return std::nullopt;
}

}  // namespace brine::os
