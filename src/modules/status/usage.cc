// The functions of `ps` that are about the whole machine, in the terms of psutil, which Salt reports.

#include <utmp.h>

#include <algorithm>
#include <cmath>
#include <cstring>

#include "base/text.h"
#include "function/registry.h"
#include "modules/shared/mount_table.h"
#include "modules/status/procfs.h"
#include "os/clock.h"
#include "os/files.h"
#include "os/kernel.h"

namespace brine::modules {
namespace {

struct UsageArgs {
  double interval = 0.1;
  bool per_cpu = false;
  bool all = false;
  std::string name;
};

using A = UsageArgs;

double percent(double part, double whole) { return whole > 0 ? std::round(1000 * part / whole) / 10 : 0; }

List times_of_processors(bool per_cpu) {
  List times;
  for (const Strings& row : read_table("/proc/stat")) {
    if (row.front().starts_with("cpu") && (row.front() != "cpu") == per_cpu)
      times.emplace_back(named_seconds(row, 1, "user nice system idle iowait irq softirq steal guest guest_nice"));
  }
  return times;
}

Value cpu_times(Context&, const A& args) {
  const List times = times_of_processors(args.per_cpu);
  return args.per_cpu ? Value(times) : times.at(0);
}

Value cpu_percent(Context&, const A& args) {
  const List before = times_of_processors(args.per_cpu);
  os::sleep_seconds(args.interval);
  const List after = times_of_processors(args.per_cpu);
  List shares;
  for (std::size_t cpu = 0; cpu < std::min(before.size(), after.size()); ++cpu) {
    const auto spent = [&](std::string_view kinds) {
      double seconds = 0;
      for (const std::string& kind : split_words(kinds))
        seconds += std::max(0.0, after[cpu][kind].as_float() - before[cpu][kind].as_float());
      return seconds;
    };
    const double busy = spent("user nice system irq softirq steal");
    shares.emplace_back(percent(busy, busy + spent("idle iowait")));
  }
  return args.per_cpu ? Value(shares) : shares.at(0);
}

/// The second word of the row that starts with `name`, or 0.
std::int64_t entry_of(const std::vector<Strings>& table, std::string_view name) {
  const auto row = std::ranges::find_if(table, [&](const Strings& words) { return words.front() == name; });
  return row == table.end() ? 0 : parse_int(row->at(1)).value_or(0);
}

auto memory_reader() {
  return [table = read_table("/proc/meminfo")](const std::string& name) { return entry_of(table, name + ":") * 1024; };
}

Value virtual_memory(Context&, const NoArgs&) {
  const auto bytes = memory_reader();
  const std::int64_t total = bytes("MemTotal");
  const std::int64_t cached = bytes("Cached") + bytes("SReclaimable");
  return Dict{{"total", total},
              {"available", bytes("MemAvailable")},
              {"percent", percent(total - bytes("MemAvailable"), total)},
              {"used", total - bytes("MemFree") - cached - bytes("Buffers")},
              {"free", bytes("MemFree")},
              {"active", bytes("Active")},
              {"inactive", bytes("Inactive")},
              {"buffers", bytes("Buffers")},
              {"cached", cached},
              {"shared", bytes("Shmem")},
              {"slab", bytes("Slab")}};
}

Value swap_memory(Context&, const NoArgs&) {
  constexpr std::int64_t page_bytes = 4096;
  const auto bytes = memory_reader();
  const auto pages = read_table("/proc/vmstat");
  const std::int64_t used = bytes("SwapTotal") - bytes("SwapFree");
  return Dict{{"total", bytes("SwapTotal")},
              {"used", used},
              {"free", bytes("SwapFree")},
              {"percent", percent(used, bytes("SwapTotal"))},
              {"sin", entry_of(pages, "pswpin") * page_bytes},
              {"sout", entry_of(pages, "pswpout") * page_bytes}};
}

Value total_memory(Context&, const NoArgs&) { return memory_reader()("MemTotal"); }
Value processor_count(Context&, const NoArgs&) { return os::online_processors(); }

Value disk_usage(Context&, const A& args) {
  const Space space = space_at(args.name);
  const std::int64_t used = space.total - space.free;
  return Dict{{"total", space.total},
              {"used", used},
              {"free", space.available},
              {"percent", percent(used, used + space.available)}};
}

Value partitions(Context&, const A& args) {
  Strings types_on_disk{"zfs"};
  for (const Strings& row : read_table("/proc/filesystems")) {
    if (row.front() != "nodev") types_on_disk.push_back(row.front());
  }
  List mounts;
  for (const MountEntry& mount : MountTable::active().entries()) {
    if (!args.all && !contains(types_on_disk, mount.type)) continue;
    mounts.emplace_back(Dict{{"device", mount.device == "none" ? "" : mount.device},
                             {"mountpoint", mount.point},
                             {"fstype", mount.type},
                             {"opts", join(mount.options, ",")}});
  }
  return mounts;
}

Value partition_usage(Context& context, const A& args) {
  Value mounts = partitions(context, args);
  for (Value& mount : mounts.edit_list()) {
    const std::string point = mount["mountpoint"].str();
    if (os::exists(point)) mount.edit_dict().update(disk_usage(context, {.name = point}).as_dict());
  }
  return mounts;
}

Value started_at(Context&, const A& args) {
  return args.name.empty() ? Value(boot_time()) : Value(os::format_time(static_cast<double>(boot_time()), args.name));
}

/// The counters of the device `chosen`, or the sums of all, under the values of `names`. False for an unknown device.
Value totals(const Dict& devices, const std::string& chosen, const Dict& names) {
  if (!chosen.empty() && !devices.contains(chosen)) return false;
  Dict sums;
  for (const auto& [counter, name] : names) {
    constexpr std::int64_t sector_bytes = 512;
    std::int64_t sum = 0;
    for (const auto& [device, counters] : devices) {
      if (chosen.empty() || device == chosen) sum += counters[counter.str()].as_int();
    }
    sums.set(name, counter.str().starts_with("sectors") ? sum * sector_bytes : sum);
  }
  return sums;
}

Value network_io(Context&, const A& args) {
  return totals(interface_counters(), args.name,
                {{"tx_bytes", "bytes_sent"},
                 {"rx_bytes", "bytes_recv"},
                 {"tx_packets", "packets_sent"},
                 {"rx_packets", "packets_recv"},
                 {"rx_errs", "errin"},
                 {"tx_errs", "errout"},
                 {"rx_drop", "dropin"},
                 {"tx_drop", "dropout"}});
}

Value disk_io(Context&, const A& args) {
  Dict disks = disk_counters();
  // A partition's traffic is counted for its disk as well.
  for (const std::string& name : args.name.empty() ? disks.key_names() : Strings()) {
    if (!os::exists("/sys/block/" + replace_all(name, "/", "!"))) disks.erase(name);
  }
  return totals(disks, args.name,
                {{"reads_issued", "read_count"},
                 {"writes_completed", "write_count"},
                 {"sectors_read", "read_bytes"},
                 {"sectors_written", "write_bytes"},
                 {"ms_spent_reading", "read_time"},
                 {"ms_spent_writing", "write_time"},
                 {"reads_merged", "read_merged_count"},
                 {"writes_merged", "write_merged_count"},
                 {"ms_spent_in_io", "busy_time"}});
}

Value logged_in(Context&, const NoArgs&) {
  const std::string records = os::read_file_if_exists(_PATH_UTMP).value_or("");
  const auto text = [](const auto& field) { return to_valid_utf8({field, std::ranges::find(field, '\0')}); };
  List users;
  for (std::size_t offset = 0; offset + sizeof(utmp) <= records.size(); offset += sizeof(utmp)) {
    utmp record{};
    std::memcpy(&record, records.data() + offset, sizeof record);
    if (record.ut_type != USER_PROCESS) continue;
    users.emplace_back(Dict{{"name", text(record.ut_user)},
                            {"terminal", text(record.ut_line)},
                            {"host", text(record.ut_host)},
                            {"started", static_cast<double>(record.ut_tv.tv_sec)},
                            {"pid", record.ut_pid}});
  }
  return users;
}

}  // namespace

void declare_ps_usage(Module& module) {
  constexpr std::string_view each_doc = "One answer for each processor.";
  constexpr std::string_view all_doc = "Also file systems that are on no disk.";
  module.function("ps.cpu_percent", &cpu_percent, "Return how busy the processors are.")
      .optional("interval", &A::interval, "Seconds to watch them for.")
      .optional("per_cpu", &A::per_cpu, each_doc);
  module.function("ps.cpu_times", &cpu_times, "Return the seconds that the processors have spent, by kind.")
      .optional("per_cpu", &A::per_cpu, each_doc);
  module.function("ps.num_cpus", &processor_count, "Return the number of processors.");
  module.function("ps.virtual_memory", &virtual_memory, "Return the use of memory, in bytes.");
  module.function("ps.swap_memory", &swap_memory, "Return the use of swap, in bytes.");
  module.function("ps.total_physical_memory", &total_memory, "Return the size of memory, in bytes.");
  module.function("ps.disk_partitions", &partitions, "List what is mounted.").optional("all", &A::all, all_doc);
  module.function("ps.disk_partition_usage", &partition_usage, "List what is mounted, and how full it is.")
      .optional("all", &A::all, all_doc);
  module.function("ps.disk_usage", &disk_usage, "Return how full a file system is.")
      .required("path", &A::name, "Any path on it.");
  module.function("ps.boot_time", &started_at, "Return when the machine started.")
      .optional("time_format", &A::name, "As for strftime; seconds since 1970 without it.");
  module.function("ps.network_io_counters", &network_io, "Return the traffic of the network.")
      .optional("interface", &A::name, "Only this one.");
  module.function("ps.disk_io_counters", &disk_io, "Return the traffic of the disks.")
      .optional("device", &A::name, "Only this one.");
  module.function("ps.get_users", &logged_in, "List who is logged in.");
}

}  // namespace brine::modules
