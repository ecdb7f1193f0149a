#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

/// What a long-running process needs of the system.
namespace brine::os {

/// Goes on in the background, in a session of its own, with its standard streams on /dev/null.
void detach();
/// Takes on a user's ids and groups for good.
void become_user(const std::string& name);

/// systemd, if it started this process with Type=notify.
struct ServiceManager {
  std::optional<std::string> socket;

  /// Removes its address from the environment, so that child processes do not speak for this one.
  static ServiceManager take_from_environment();
  void notify(std::string_view state) const;
};

/// Raises the soft limit on open files to the hard one, and returns it.
std::uint64_t raise_open_file_limit();

/// Throws when this process has other threads, as a master has. `action` is something that they would all feel or that
/// is not safe beside them, such as "Changing the environment".
void refuse_with_threads(std::string_view action);

/// For a forked process: lets go of every descriptor but the standard streams, regular files and `kept`. Their numbers
/// stay taken, by /dev/null, so that an inherited object which closes its descriptor cannot close a newer one.
void drop_inherited_connections(int kept = -1);

/// Runs `work` in a copy of this process that leads a session of its own and ends with the status that `work` gives.
/// The copy keeps only the standard streams and regular files open. Returns its process id.
int fork_session(const std::function<int()>& work);
/// Starts a program in a session of its own, with its output in a file. A `tied` one is killed when this process ends.
int start_program(const std::vector<std::string>& argv, const std::string& output_path, bool tied);
/// The exit status of a child, or minus the signal that ended it. Without `wait`, nothing while it runs.
std::optional<int> reap_child(int pid, bool wait);
/// Signals a process and its descendants, except those that have left it as daemons do. False when it does not exist.
bool signal_process_tree(int pid, int number);

}  // namespace brine::os
