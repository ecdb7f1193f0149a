#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstddef>
#include <cstdint>
#include <iterator>

#include "base/duration.h"
#include "base/error.h"
#include "formats/configparser.h"
#include "formats/toml.h"
#include "modules/firewall/firewalld.h"
#include "modules/firewall/iptables_rules.h"
#include "modules/schedule/timetable.h"
#include "os/descriptor.h"
#include "python/marshal.h"
#include "ssh/roster.h"

namespace brine {
namespace {

void read_inventory(const std::string& text) {
  const os::Descriptor file(memfd_create("inventory", 0));
  fchmod(file.get(), 0600);  // one that can be run is taken for a program
  if (write(file.get(), text.data(), text.size()) >= 0)
    ssh::read_ansible_inventory(fmt::format("/proc/self/fd/{}", file.get()));
}

constexpr void (*readers[])(const std::string&) = {
    [](const std::string& text) { python::write_marshal(python::parse_marshal(text)); },
    [](const std::string& text) { formats::write_toml(formats::parse_toml(text)); },
    [](const std::string& text) { formats::write_configparser(formats::parse_configparser(text)); },
    [](const std::string& text) { modules::Recurrence::parse_cron(text).next_after(1.8e9); },
    [](const std::string& text) { modules::Recurrence::parse_clock(text); },
    [](const std::string& text) { modules::iptables::parse_saved(text); },
    [](const std::string& text) { modules::firewalld::parse_zones(text); },
    [](const std::string& text) { parse_duration(text); },
    read_inventory};

}  // namespace
}  // namespace brine

/// The first byte picks the reader.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  if (size == 0) return 0;
  try {
    brine::readers[data[0] % std::size(brine::readers)](std::string(data + 1, data + size));
  } catch (const brine::Error& error) {
    error.report();
  }
  return 0;
}
