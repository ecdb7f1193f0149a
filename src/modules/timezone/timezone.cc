#include <ctime>

#include "base/text.h"
#include "function/plan.h"
#include "function/registry.h"
#include "modules/shared/text_file.h"
#include "os/clock.h"
#include "os/files.h"
#include "os/path.h"

namespace brine::modules {
namespace {

constexpr const char* local_time = "/etc/localtime";
constexpr const char* debian_zone_name = "/etc/timezone";
constexpr const char* clock_settings = "/etc/adjtime";
constexpr std::string_view zone_folder = "/usr/share/zoneinfo";

struct ZoneArgs {
  std::string name;
  bool utc = true;
};

using A = ZoneArgs;

std::string zone_name() {
  const auto status = os::link_status(local_time);
  if (status && status->is_symlink()) return split(os::read_link(local_time), "zoneinfo/", 1).back();
  const std::string named(strip(os::read_file_if_exists(debian_zone_name).value_or("")));
  return named.empty() ? "UTC" : named;
}

std::string file_of(const std::string& zone) { return fmt::format("{}/{}", zone_folder, zone); }

bool is_in_use(const std::string& zone) {
  return zone_name() == zone && os::is_file(local_time) && os::is_file(file_of(zone)) &&
         os::same_content(local_time, file_of(zone));
}

/// The third line of /etc/adjtime says so; without it, the clock keeps UTC.
bool clock_keeps_utc() {
  const Strings lines = TextLines::read(clock_settings).lines;
  return lines.size() < 3 || lines[2] != "LOCAL";
}

void set_clock_kind(bool utc) {
  TextLines file = TextLines::read(clock_settings);
  const Strings blank{"0.0 0 0.0", "0", ""};
  while (file.lines.size() < blank.size()) file.lines.push_back(blank[file.lines.size()]);
  file.lines[2] = utc ? "UTC" : "LOCAL";
  rewrite_file(clock_settings, file.text());
}

Value set_zone(Context&, const A& args) {
  const std::string file = file_of(args.name);
  if (!os::is_within(zone_folder, file) || !os::is_file(file)) throw Error("Zone does not exist: {}", file);
  os::make_symlink(file, local_time);
  if (os::exists(debian_zone_name) || os::exists("/etc/debian_version"))
    rewrite_file(debian_zone_name, args.name + "\n");
  tzset();
  return true;
}

Value get_zone(Context&, const NoArgs&) { return zone_name(); }
Value get_zonecode(Context&, const NoArgs&) { return os::format_time(os::unix_time(), "%Z"); }
Value get_offset(Context&, const NoArgs&) { return os::format_time(os::unix_time(), "%z"); }
Value get_hwclock(Context&, const NoArgs&) { return clock_keeps_utc() ? "UTC" : "localtime"; }
Value zone_compare(Context&, const A& args) { return is_in_use(args.name); }

Plan system_zone(Context& context, const A& args) {
  Plan plan;
  Strings would;
  Strings did;
  if (!is_in_use(args.name)) {
    would.push_back(fmt::format("Timezone {} needs to be set", args.name));
    did.push_back(fmt::format("Set timezone {}", args.name));
    plan.steps.push_back({.changes = {{"timezone", args.name}},
                          .forecast = Dict{},
                          .apply = [&context, &args](Outcome&) { set_zone(context, args); }});
  }
  if (clock_keeps_utc() != args.utc) {
    would.push_back(fmt::format("UTC needs to be set to {}", Value(args.utc)));
    did.push_back(fmt::format("Set UTC to {}", Value(args.utc)));
    plan.steps.push_back(
        {.changes = {{"utc", args.utc}}, .forecast = Dict{}, .apply = [&args](Outcome&) { set_clock_kind(args.utc); }});
  }
  if (plan.steps.empty())
    return Plan::nothing(fmt::format("Timezone {0} already set, UTC already set to {0}", args.name));
  plan.would = join(would, ", ");
  plan.did = join(did, ", ");
  return plan;
}

}  // namespace

void declare_timezone(Module& module) {
  const std::string_view zone_doc = "A zone, such as Europe/Lisbon.";
  module.function("timezone.get_zone", &get_zone, "Return the time zone.").example("salt '*' timezone.get_zone");
  module.function("timezone.get_zonecode", &get_zonecode, "Return its abbreviation.")
      .example("salt '*' timezone.get_zonecode");
  module.function("timezone.get_offset", &get_offset, "Return its offset from UTC.")
      .example("salt '*' timezone.get_offset");
  module.function("timezone.get_hwclock", &get_hwclock, "Return what the hardware clock keeps: UTC or localtime.")
      .example("salt '*' timezone.get_hwclock");
  module.function("timezone.zone_compare", &zone_compare, "Return whether a zone is in use.")
      .required("timezone", &A::name, zone_doc)
      .example("salt '*' timezone.zone_compare Etc/UTC");
  module.function("timezone.set_zone", &set_zone, "Set the time zone.")
      .required("timezone", &A::name, zone_doc)
      .example("salt '*' timezone.set_zone Etc/UTC");
  module.state("timezone.system", &system_zone, "Set the time zone.")
      .required("name", &A::name, zone_doc)
      .optional("utc", &A::utc, "Whether the hardware clock keeps UTC.")
      .example("Etc/UTC:\n  timezone.system");
}

}  // namespace brine::modules
