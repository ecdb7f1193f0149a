#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/value.h"

/// Reading /proc, as proc(5) describes it.
namespace brine::modules {

struct Process {
  int pid = 0;
  int parent = 0;
  std::string name;
  Strings command;  // empty for a thread of the kernel
  std::string user;
  std::string status;  // in psutil's words: running, sleeping, zombie...
  std::int64_t nice = 0;
  std::int64_t threads = 0;
  double seconds_after_boot = 0;
  Dict cpu_times;

  /// Nothing when there is no such process, or it has just ended.
  static std::optional<Process> find(std::int64_t pid);
  static std::vector<Process> all();

  /// The command, or the name of one that has none.
  std::string shown() const;
  double cpu_seconds() const;
  /// In bytes.
  Dict memory() const;
};

/// The words of each line that has any.
std::vector<Strings> read_table(const std::string& path);
/// Gives the numbers from `first` on the names in `names`, each multiplied by `scale`. Those that are missing are 0.
Dict named_numbers(const Strings& words, std::size_t first, std::string_view names, std::int64_t scale = 1);
/// The same for clock ticks, as seconds.
Dict named_seconds(const Strings& words, std::size_t first, std::string_view names);

std::int64_t boot_time();
/// By interface, and by disk or partition: the counters of each.
Dict interface_counters();
Dict disk_counters();

struct Space {
  std::int64_t total = 0;
  std::int64_t free = 0;
  std::int64_t available = 0;  // to users other than root
};

Space space_at(const std::string& path);

}  // namespace brine::modules
