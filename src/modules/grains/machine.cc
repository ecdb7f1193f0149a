#include "base/data.h"
#include "base/error.h"
#include "base/text.h"
#include "modules/grains/detect.h"
#include "os/files.h"
#include "os/kernel.h"
#include "os/path.h"

namespace brine::modules {
namespace {

/// The first block of "name: value" lines, as /proc has them.
Dict read_fields(const std::string& path) {
  Dict fields;
  // One processor's block fits, and the kernel then need not describe them all.
  for (const std::string& line : split_lines(os::exists(path) ? os::read_range(path, 0, 8192) : "")) {
    const Strings parts = split(line, ":", 1);
    if (parts.size() != 2) break;
    fields.set(strip(parts[0]), strip(parts[1]));
  }
  return fields;
}

std::int64_t mebibytes(const Value& kibibytes) { return parse_int(split(kibibytes.str(), " ")[0]).value_or(0) / 1024; }

void add_processor_and_memory(Dict& grains) {
  const Dict processor = read_fields("/proc/cpuinfo");
  const Value* flags = processor.contains("flags") ? processor.find("flags") : processor.find("Features");
  const Dict memory = read_fields("/proc/meminfo");
  grains.update({{"num_cpus", os::online_processors()},
                 {"cpu_model", processor.contains("model name") ? processor.get("model name") : "Unknown"},
                 {"cpu_flags", split_words(flags ? flags->str() : "")},
                 {"mem_total", mebibytes(memory.get("MemTotal"))},
                 {"swap_total", mebibytes(memory.get("SwapTotal"))}});
}

void add_firmware(Dict& grains) {
  constexpr std::pair<std::string_view, std::string_view> files[] = {
      {"biosvendor", "bios_vendor"},  {"biosversion", "bios_version"},   {"biosreleasedate", "bios_date"},
      {"manufacturer", "sys_vendor"}, {"productname", "product_name"},   {"boardname", "board_name"},
      {"uuid", "product_uuid"},       {"serialnumber", "product_serial"}};
  grains.set("efi", os::exists("/sys/firmware/efi"));
  if (!os::exists("/sys/class/dmi/id")) return;
  for (const auto& [grain, file] : files) grains.set(grain, read_fact(os::join_path("/sys/class/dmi/id", file)));
}

std::string hypervisor(const Dict& grains) {
  constexpr std::pair<std::string_view, std::string_view> makers[] = {{"KVM", "kvm"},
                                                                      {"QEMU", "kvm"},
                                                                      {"OpenStack", "kvm"},
                                                                      {"VMware", "VMware"},
                                                                      {"VirtualBox", "VirtualBox"},
                                                                      {"Xen", "xen"},
                                                                      {"Amazon EC2", "Nitro"},
                                                                      {"Google", "gce"},
                                                                      {"Parallels", "Parallels"},
                                                                      {"Microsoft Corporation Virtual", "VirtualPC"}};
  const std::string product = fmt::format("{} {}", grains.get("manufacturer"), grains.get("productname"));
  for (const auto& [mark, name] : makers) {
    if (contains(product, mark)) return std::string(name);
  }
  if (os::exists("/proc/xen")) return "xen";
  return contains(to_strings(grains.get("cpu_flags")), "hypervisor") ? "kvm" : "physical";
}

void add_virtualization(Dict& grains) {
  std::string container = read_fact("/run/systemd/container");
  if (os::exists("/.dockerenv")) container = "docker";
  if (os::exists("/run/.containerenv")) container = "podman";
  grains.set("virtual", container.empty() ? hypervisor(grains) : "container");
  if (container.empty()) return;
  grains.set("virtual_subtype", container == "docker"          ? "Docker"
                                : container == "podman"        ? "Podman"
                                : container.starts_with("lxc") ? "LXC"
                                                               : container);
}

std::string init_system() {
  if (os::exists("/run/systemd/system")) return "systemd";
  const std::string first = read_fact("/proc/1/comm");
  if (first == "init") return os::exists("/run/openrc") ? "openrc" : "sysvinit";
  return contains(Strings{"runit", "dumb-init", "supervisord", "tini"}, first) ? first : "unknown";
}

/// systemd's private library carries its version in its name, which spares running systemctl.
void add_systemd(Dict& grains) {
  constexpr std::string_view stem = "libsystemd-shared-";
  const std::string multiarch = fmt::format("/usr/lib/{}-linux-gnu/systemd", grains.get("cpuarch"));
  for (const std::string& folder : Strings{multiarch, "/usr/lib64/systemd", "/usr/lib/systemd", "/lib/systemd"}) {
    for (const std::string& name : os::list_directory(folder)) {
      if (!name.starts_with(stem)) continue;
      const std::string rest = name.substr(stem.size());
      grains.set("systemd", Dict{{"version", rest.substr(0, rest.find_first_not_of("0123456789"))}});
      return;
    }
  }
}

void add_disks(Dict& grains) {
  Strings disks;
  Strings solid_state;
  for (const std::string& name : os::list_directory("/sys/block")) {
    if (name.starts_with("loop") || name.starts_with("ram") || name.starts_with("zram") || name.starts_with("dm-"))
      continue;
    disks.push_back(name);
    if (read_fact("/sys/block/" + name + "/queue/rotational") == "0") solid_state.push_back(name);
  }
  grains.update({{"disks", disks}, {"ssds", solid_state}});
}

Value kernel_parameters() {
  List parameters;
  for (const std::string& word : split_words(read_fact("/proc/cmdline"))) {
    const Strings parts = split(word, "=", 1);
    parameters.emplace_back(List{parts[0], parts.size() == 2 ? Value(strip(parts[1], "\"")) : Value()});
  }
  return parameters;
}

}  // namespace

std::string read_fact(const std::string& path) {
  try {
    return to_valid_utf8(strip(os::read_file_if_exists(path).value_or("")));
  } catch (const Error&) {
    return "";  // such as a serial number, which only root may read
  }
}

void add_machine_grains(Dict& grains) {
  const os::Kernel kernel = os::kernel();
  grains.update({{"kernel", kernel.name},
                 {"nodename", kernel.node},
                 {"kernelrelease", kernel.release},
                 {"kernelversion", kernel.version},
                 {"kernelparams", kernel_parameters()},
                 {"cpuarch", kernel.machine},
                 {"machine_id", read_fact("/etc/machine-id")},
                 {"init", init_system()},
                 // As in Salt, whose minions look for graphics cards only when asked to.
                 {"num_gpus", 0},
                 {"gpus", List()},
                 {"transactional", os::exists("/usr/sbin/transactional-update")},
                 {"ps", "ps -efHww"}});
  add_processor_and_memory(grains);
  add_firmware(grains);
  add_virtualization(grains);
  add_systemd(grains);
  add_disks(grains);
  if (const std::string enforcing = read_fact("/sys/fs/selinux/enforce"); !enforcing.empty()) {
    grains.set("selinux", Dict{{"enabled", true}, {"enforced", enforcing == "1" ? "Enforcing" : "Permissive"}});
  } else if (os::exists("/usr/sbin/selinuxenabled")) {
    grains.set("selinux", Dict{{"enabled", false}, {"enforced", "Disabled"}});
  }
}

}  // namespace brine::modules
