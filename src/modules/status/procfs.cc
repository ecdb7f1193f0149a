#include "modules/status/procfs.h"

#include <sys/statvfs.h>
#include <unistd.h>

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "os/accounts.h"
#include "os/descriptor.h"
#include "os/files.h"
#include "os/path.h"

namespace brine::modules {
namespace {

std::int64_t number_at(const Strings& words, std::size_t index) {
  return index < words.size() ? parse_int(words[index]).value_or(0) : 0;
}

double seconds_of(std::int64_t ticks) { return static_cast<double>(ticks) / static_cast<double>(sysconf(_SC_CLK_TCK)); }

/// A process may end between two reads, and then its files fail in several ways.
std::string file_of(std::int64_t pid, std::string_view name) {
  try {
    return os::read_file(fmt::format("/proc/{}/{}", pid, name));
  } catch (const Error&) {
    return "";
  }
}

std::string status_named(char letter) {
  constexpr std::string_view letters = "RSDTtZXIP";
  const Strings names = split_words("running sleeping disk-sleep stopped tracing-stop zombie dead idle parked");
  return letters.find(letter) == std::string_view::npos ? "?" : names[letters.find(letter)];
}

std::string real_user_of(std::int64_t pid) {
  for (const std::string& line : split_lines(file_of(pid, "status"))) {
    if (!line.starts_with("Uid:")) continue;
    return os::user_name(static_cast<unsigned>(number_at(split_words(line), 1)));
  }
  return "";
}

}  // namespace

std::optional<Process> Process::find(std::int64_t pid) {
  // The name is in parentheses, and may hold anything. The fields that follow it start with the third.
  const std::string stat = file_of(pid, "stat");
  const std::size_t name_start = stat.find('(') + 1;
  const std::size_t name_end = stat.rfind(')');
  if (name_end == std::string::npos) return std::nullopt;
  const Strings fields = split_words(stat.substr(name_end + 1));
  const auto field = [&](std::size_t number) { return number_at(fields, number - 3); };

  Process process{.pid = static_cast<int>(pid),
                  .parent = static_cast<int>(field(4)),
                  .name = to_valid_utf8(stat.substr(name_start, name_end - name_start)),
                  .user = real_user_of(pid),
                  .status = status_named(fields.at(0).front()),
                  .nice = field(19),
                  .threads = field(20),
                  .seconds_after_boot = seconds_of(field(22)),
                  .cpu_times = named_seconds(fields, 14 - 3, "user system children_user children_system")};
  process.cpu_times.set("iowait", seconds_of(field(42)));
  constexpr std::string_view nul("\0", 1);
  if (const std::string words = to_valid_utf8(rstrip(file_of(pid, "cmdline"), nul)); !words.empty()) {
    process.command = split(words, nul);
    // The kernel cuts the name short.
    constexpr std::size_t longest_name = 15;
    const std::string program = os::base_name(process.command.front());
    if (process.name.size() >= longest_name && program.starts_with(process.name)) process.name = program;
  }
  return process;
}

std::vector<Process> Process::all() {
  std::vector<Process> processes;
  for (const std::string& name : os::list_directory("/proc")) {
    const auto pid = parse_int(name);
    if (auto process = pid ? find(*pid) : std::nullopt) processes.push_back(std::move(*process));
  }
  std::ranges::sort(processes, {}, &Process::pid);
  return processes;
}

std::string Process::shown() const { return command.empty() ? "[" + name + "]" : join(command, " "); }
double Process::cpu_seconds() const { return cpu_times.get("user").as_float() + cpu_times.get("system").as_float(); }

Dict Process::memory() const {
  Strings pages = split_words(file_of(pid, "statm"));
  if (pages.size() > 1) std::swap(pages[0], pages[1]);
  return named_numbers(pages, 0, "rss vms shared text lib data dirty", sysconf(_SC_PAGESIZE));
}

std::vector<Strings> read_table(const std::string& path) {
  std::vector<Strings> rows;
  for (const std::string& line : split_lines(os::read_file_if_exists(path).value_or(""))) {
    if (Strings words = split_words(line); !words.empty()) rows.push_back(std::move(words));
  }
  return rows;
}

Dict named_numbers(const Strings& words, std::size_t first, std::string_view names, std::int64_t scale) {
  Dict numbers;
  for (const std::string& name : split_words(names)) numbers.set(name, number_at(words, first++) * scale);
  return numbers;
}

Dict named_seconds(const Strings& words, std::size_t first, std::string_view names) {
  Dict times = named_numbers(words, first, names);
  for (auto& entry : times) entry.value = seconds_of(entry.value.as_int());
  return times;
}

std::int64_t boot_time() {
  for (const Strings& row : read_table("/proc/stat")) {
    if (row.front() == "btime") return number_at(row, 1);
  }
  throw Error("/proc/stat does not say when the machine started");
}

Dict interface_counters() {
  Dict counters;
  for (const std::string& line : split_lines(os::read_file("/proc/net/dev"))) {
    const std::size_t colon = line.rfind(':');
    if (colon == std::string::npos) continue;
    counters.set(strip(std::string_view(line).substr(0, colon)),
                 named_numbers(split_words(line.substr(colon + 1)), 0,
                               "rx_bytes rx_packets rx_errs rx_drop rx_fifo rx_frame rx_compressed rx_multicast "
                               "tx_bytes tx_packets tx_errs tx_drop tx_fifo tx_colls tx_carrier tx_compressed"));
  }
  return counters;
}

Dict disk_counters() {
  Dict counters;
  for (const Strings& row : read_table("/proc/diskstats")) {
    Dict disk = named_numbers(row, 0, "major minor");
    disk.set("device", row.at(2));
    disk.update(
        named_numbers(row, 3,
                      "reads_issued reads_merged sectors_read ms_spent_reading writes_completed writes_merged "
                      "sectors_written ms_spent_writing io_in_progress ms_spent_in_io weighted_ms_spent_in_io"));
    counters.set(row[2], disk);
  }
  return counters;
}

Space space_at(const std::string& path) {
  struct statvfs facts {};
  if (statvfs(os::c_string(path), &facts) != 0) os::throw_errno("measure", path);
  const auto bytes = [&](fsblkcnt_t blocks) { return static_cast<std::int64_t>(blocks * facts.f_frsize); };
  return {bytes(facts.f_blocks), bytes(facts.f_bfree), bytes(facts.f_bavail)};
}

}  // namespace brine::modules
