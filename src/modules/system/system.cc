#include <ctime>

#include "base/regex.h"
#include "function/registry.h"
#include "modules/shared/packaged_tool.h"
#include "modules/shared/text_file.h"
#include "os/clock.h"

namespace brine::modules {
namespace {

constexpr const char* machine_info = "/etc/machine-info";
constexpr std::string_view pretty_name = "PRETTY_HOSTNAME=";

struct SystemArgs {
  std::string text;
  Value offset;
  std::optional<std::int64_t> year;
  std::optional<std::int64_t> month;
  std::optional<std::int64_t> day;
  std::optional<std::int64_t> hour;
  std::optional<std::int64_t> minute;
  std::optional<std::int64_t> second;
};

using A = SystemArgs;

Value said_by(Context& context, Strings argv) {
  os::Command command = tool_from("an init system", std::move(argv));
  command.merge_stderr = true;
  return to_valid_utf8(rstrip(make_change(context, command)));
}

std::string moment_of(const A& args) {
  return args.text.empty() || args.text == "False" ? "now" : operand(args.text, "time");
}

Value halt(Context& context, const NoArgs&) { return said_by(context, {"halt"}); }
Value poweroff(Context& context, const NoArgs&) { return said_by(context, {"poweroff"}); }
Value init(Context& context, const A& args) { return said_by(context, {"init", operand(args.text, "runlevel")}); }
Value reboot(Context& context, const A& args) { return said_by(context, {"shutdown", "-r", moment_of(args)}); }
Value shut_down(Context& context, const A& args) { return said_by(context, {"shutdown", "-h", moment_of(args)}); }

/// As +0530; empty for local time. Without quotes, YAML would have read -0530 as a number in octal.
std::string offset_of(const A& args) {
  if (args.offset.is_none()) return "";
  const std::string text = args.offset.str();
  if (!args.offset.is_string() || !Regex(R"([+-]?\d\d[0-5]\d)").full_match(text))
    throw Error("Invalid UTC offset; give it in quotes, as '-0530'");
  return text.size() == 4 ? "+" + text : text;
}

std::string now_as(const A& args, const std::string& format) {
  const std::string offset = offset_of(args);
  if (offset.empty()) return os::format_time(os::unix_time(), format);
  const std::int64_t number = parse_int(offset).value_or(0);
  const std::int64_t seconds = (number / 100 * 60 + number % 100) * 60;
  return os::format_time(os::unix_time() + static_cast<double>(seconds), format, os::Zone::utc);
}

Value get_time(Context&, const A& args) { return now_as(args, "%I:%M:%S %p"); }
Value get_date(Context&, const A& args) { return now_as(args, "%a %m/%d/%Y"); }
Value get_date_time(Context&, const A& args) { return now_as(args, "%Y-%m-%d %H:%M:%S"); }

bool can_set_hardware_clock() { return os::which("hwclock") && ask({"hwclock", "--test", "--systohc"}).status == 0; }
Value has_settable_hwclock(Context&, const NoArgs&) { return can_set_hardware_clock(); }

Value set_date_time(Context& context, const A& args) {
  const Strings now = split_words(now_as(args, "%Y %m %d %H %M %S"));
  const auto part = [&](std::size_t place, std::optional<std::int64_t> given) {
    return given.value_or(parse_int(now[place]).value_or(0));
  };
  const std::string moment =
      fmt::format("{:04}-{:02}-{:02} {:02}:{:02}:{:02} {}", part(0, args.year), part(1, args.month), part(2, args.day),
                  part(3, args.hour), part(4, args.minute), part(5, args.second), offset_of(args));
  make_change(context, tool({"date", "--set", std::string(rstrip(moment))}));
  if (can_set_hardware_clock()) make_change(context, tool({"hwclock", "--systohc"}));
  return true;
}

std::tm parse_moment(const std::string& text, std::initializer_list<const char*> formats) {
  for (const char* format : formats) {
    std::tm parts{};
    const char* rest = strptime(os::c_string(text), format, &parts);
    // %Y also takes the two digits that are meant for a later format.
    if (rest != nullptr && *rest == '\0' && parts.tm_year >= 0) return parts;
  }
  throw Error("Invalid date or time format: {}", text);
}

Value set_time(Context& context, const A& args) {
  const std::tm parts = parse_moment(args.text, {"%I:%M:%S %p", "%I:%M %p", "%H:%M:%S", "%H:%M"});
  return set_date_time(context,
                       {.offset = args.offset, .hour = parts.tm_hour, .minute = parts.tm_min, .second = parts.tm_sec});
}

Value set_date(Context& context, const A& args) {
  const std::tm parts =
      parse_moment(args.text, {"%Y-%m-%d", "%m-%d-%Y", "%m-%d-%y", "%m/%d/%Y", "%m/%d/%y", "%Y/%m/%d"});
  return set_date_time(
      context, {.offset = args.offset, .year = parts.tm_year + 1900, .month = parts.tm_mon + 1, .day = parts.tm_mday});
}

Value get_description(Context&, const NoArgs&) {
  const Regex setting(fmt::format(R"(\s*{}(["']?)(.*)\1\s*)", pretty_name));
  Value found = false;
  for (const std::string& line : TextLines::read(machine_info).lines) {
    if (const auto match = setting.full_match(line)) found = Regex(R"(\\(.))").replace((*match)[2], "\\1");
  }
  return found;
}

/// systemd-hostnamed reads the file again when it has changed.
Value set_description(Context&, const A& args) {
  TextLines file = TextLines::read(machine_info);
  std::erase_if(file.lines, [](const std::string& line) { return lstrip(line).starts_with(pretty_name); });
  file.lines.push_back(fmt::format("{}\"{}\"", pretty_name,
                                   Regex(R"([\\"$`])").replace(single_line(args.text, "description"), R"(\\\g<0>)")));
  rewrite_file(machine_info, file.text());
  return true;
}

Value get_name(Context& context, const NoArgs&) { return context.call("network.get_hostname"); }
Value set_name(Context& context, const A& args) { return context.call("network.mod_hostname", {{args.text}}); }

}  // namespace

void declare_system(Module& module) {
  const std::string_view moment_doc = "When, as shutdown(8) takes it: in so many minutes, or at HH:MM.";
  const std::string_view offset_doc = "The time zone, as +0530; the machine's own by default.";
  module.function("system.halt", &halt, "Halt the machine.").example("salt '*' system.halt");
  module.function("system.poweroff", &poweroff, "Power the machine off.").example("salt '*' system.poweroff");
  module.function("system.init", &init, "Change the runlevel.")
      .required("runlevel", &A::text, "The runlevel.")
      .example("salt '*' system.init 3");
  module.function("system.reboot", &reboot, "Reboot the machine.")
      .optional("at_time", &A::text, moment_doc)
      .example("salt '*' system.reboot 5");
  module.function("system.shutdown", &shut_down, "Shut the machine down.")
      .optional("at_time", &A::text, moment_doc)
      .example("salt '*' system.shutdown 5");
  module.function("system.get_system_time", &get_time, "Return the time of day.")
      .optional("utc_offset", &A::offset, offset_doc)
      .example("salt '*' system.get_system_time");
  module.function("system.get_system_date", &get_date, "Return the date.")
      .optional("utc_offset", &A::offset, offset_doc)
      .example("salt '*' system.get_system_date");
  module.function("system.get_system_date_time", &get_date_time, "Return the date and the time.")
      .optional("utc_offset", &A::offset, offset_doc)
      .example("salt '*' system.get_system_date_time");
  module.function("system.set_system_time", &set_time, "Set the time of day.")
      .required("newtime", &A::text, "HH:MM or HH:MM:SS, perhaps with AM or PM.")
      .optional("utc_offset", &A::offset, offset_doc)
      .example("salt '*' system.set_system_time \"'11:20'\"");
  module.function("system.set_system_date", &set_date, "Set the date.")
      .required("newdate", &A::text, "YYYY-MM-DD, or MM/DD/YYYY.")
      .optional("utc_offset", &A::offset, offset_doc)
      .example("salt '*' system.set_system_date 2030-03-28");
  module.function("system.set_system_date_time", &set_date_time, "Set the clock; what is left out stays.")
      .optional("years", &A::year, "The year.")
      .optional("months", &A::month, "The month.")
      .optional("days", &A::day, "The day of the month.")
      .optional("hours", &A::hour, "The hour.")
      .optional("minutes", &A::minute, "The minute.")
      .optional("seconds", &A::second, "The second.")
      .optional("utc_offset", &A::offset, offset_doc)
      .example("salt '*' system.set_system_date_time 2030 5 12 11 37 53");
  module.function("system.has_settable_hwclock", &has_settable_hwclock, "Return whether the hardware clock can be set.")
      .example("salt '*' system.has_settable_hwclock");
  module.function("system.get_computer_desc", &get_description, "Return the machine's pretty name, or False.")
      .example("salt '*' system.get_computer_desc");
  module.function("system.set_computer_desc", &set_description, "Set the machine's pretty name.")
      .required("desc", &A::text, "The name.")
      .example("salt '*' system.set_computer_desc 'Build server'");
  module.function("system.get_computer_name", &get_name, "Return the host name.")
      .example("salt '*' system.get_computer_name");
  module.function("system.set_computer_name", &set_name, "Set the host name.")
      .required("hostname", &A::text, "The name.")
      .example("salt '*' system.set_computer_name web1");
}

}  // namespace brine::modules
