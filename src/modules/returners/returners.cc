#include <fcntl.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <syslog.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "base/data.h"
#include "base/log.h"
#include "base/text.h"
#include "formats/json.h"
#include "function/extensions.h"
#include "modules/returners/built_in.h"
#include "os/clock.h"
#include "os/path.h"
#include "os/process.h"
#include "os/sockets.h"
#include "os/write.h"
#include "python/folders.h"

namespace brine::returners {
namespace {

struct BuiltIn {
  std::string_view returner;
  std::string_view function;
  void (*body)(Context&, const List&);
};

constexpr BuiltIn built_ins[] = {{"highstate", "returner", &report_highstate},
                                 {"pgjsonb", "returner", &return_to_postgres},
                                 {"pgjsonb", "event_return", &events_to_postgres},
                                 {"pgjsonb", "save_load", &job_to_postgres},
                                 {"rawfile_json", "returner", &return_to_file},
                                 {"rawfile_json", "event_return", &events_to_file},
                                 {"smtp", "returner", &return_by_mail},
                                 {"smtp", "event_return", &events_by_mail},
                                 {"syslog", "returner", &return_to_syslog}};

/// A master and its minion share the usual file, so each takes Salt's lock on it.
void append_json_lines(const Options& options, const List& records) {
  const std::string path = options.text("filename", "/var/log/salt/events");
  std::string lines;
  for (const Value& record : records) lines += formats::write_json(record) + "\n";
  try {
    if (os::is_absolute(path)) os::make_directories(os::dir_name(path));
    const os::Descriptor file(::open(os::c_string(path), O_WRONLY | O_APPEND | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600));
    if (!file || ::flock(file.get(), LOCK_EX) != 0) os::throw_errno("write", path);
    const off_t size = ::lseek(file.get(), 0, SEEK_END);
    try {
      os::write_all(file.get(), lines, path);
    } catch (const Error&) {
      [[maybe_unused]] const int cut = ::ftruncate(file.get(), size);  // half a line would spoil the next one
      throw;
    }
  } catch (const Error& error) {
    throw Unreachable("{}", error.message());
  }
}

/// Its place among `names`, each of which stands for "LOG_" and itself.
int syslog_number(const std::string& name, std::string_view names, std::string_view what) {
  const Strings known = split_words(names);
  for (std::size_t number = 0; number < known.size(); ++number) {
    if (name == "LOG_" + known[number]) return static_cast<int>(number);
  }
  throw Error("'{}' is not a syslog {}", name, what);
}

/// Not through syslog(), which keeps its settings for the whole process and does not say when nobody listens.
void send_to_syslog(const std::string& record) {
  const std::string path = "/dev/log";
  try {
    os::send_datagram(path, record);
  } catch (const Error& error) {
    try {
      const auto stream = os::connect_unix(path);
      if (stream && ::send(stream->get(), record.c_str(), record.size() + 1, MSG_NOSIGNAL) > 0) return;
    } catch (const Error& second) {
      log::debug("{}", second.message());
    }
    throw Unreachable("{}", error.message());
  }
}

}  // namespace

Options::Options(Context& context, std::string prefix, const Value& returned)
    : context_(context), overrides_(returned["ret_kwargs"]) {
  if (const Value& choice = returned["ret_config"]; choice.truthy()) {
    prefixes_.push_back(fmt::format("{}.{}", choice, prefix));
    // Salt's manual leaves "returner." out of these names, and its code does not.
    if (contains(prefix, ".")) prefixes_.push_back(fmt::format("{}.{}", choice, split(prefix, ".").back()));
  }
  prefixes_.push_back(std::move(prefix));
}

Value Options::get(std::string_view key) const {
  if (!overrides_[key].is_none()) return overrides_[key];
  for (const std::string& prefix : prefixes_) {
    Value value = context_.call("config.option", {{prefix}})[key];
    if (value.is_none()) value = context_.call("config.option", {{fmt::format("{}.{}", prefix, key)}});
    if (!value.is_none() && value != "") return value;
  }
  return {};
}

std::string Options::text(std::string_view key, std::string_view fallback) const {
  const Value value = get(key);
  return value.is_none() ? std::string(fallback) : value.str();
}

std::string Options::required(std::string_view key) const {
  const Value value = get(key);
  if (value.is_none()) throw Error("{}.{} is not set", prefixes_.back(), key);
  return value.is_list() ? join(to_strings(value), ",") : value.str();
}

void return_to_file(Context& context, const List& arguments) {
  append_json_lines(Options(context, "rawfile_json", arguments.at(0)), {arguments[0]});
}

void events_to_file(Context& context, const List& arguments) {
  append_json_lines(Options(context, "rawfile_json"), arguments.at(0).as_list());
}

void return_to_syslog(Context& context, const List& arguments) {
  constexpr std::size_t max_tag_size = 32;
  constexpr std::size_t max_record_size = 128 << 10;  // a datagram that Linux takes
  const Options options(context, "syslog", arguments.at(0));
  const int level =
      syslog_number(options.text("level", "LOG_INFO"), "EMERG ALERT CRIT ERR WARNING NOTICE INFO DEBUG", "level");
  const int facility = syslog_number(options.text("facility", "LOG_USER"),
                                     "KERN USER MAIL DAEMON AUTH SYSLOG LPR NEWS UUCP CRON AUTHPRIV FTP - - - - "
                                     "LOCAL0 LOCAL1 LOCAL2 LOCAL3 LOCAL4 LOCAL5 LOCAL6 LOCAL7",
                                     "facility");
  const Strings flags = to_strings(options.get("options"));
  for (const std::string& flag : flags) syslog_number(flag, "PID CONS ODELAY NDELAY NOWAIT PERROR", "option");
  std::string tag = options.text("tag", program_invocation_short_name);
  if (tag.size() > max_tag_size) throw Error("syslog.tag is limited to {} characters", max_tag_size);
  if (contains(flags, "LOG_PID")) tag += fmt::format("[{}]", os::process_id());
  const std::string message = fmt::format("{}: {}", tag, formats::write_json(arguments[0], {.ensure_ascii = true}));
  send_to_syslog(fmt::format("<{}>{} {}", facility * (LOG_PRIMASK + 1) + level,
                             os::format_time(os::unix_time(), "%b %e %T"), message.substr(0, max_record_size)));
  if (contains(flags, "LOG_PERROR")) os::write_all(STDERR_FILENO, message + "\n", "standard error");
}

void call(Context& context, const std::string& returner, std::string_view function, const List& arguments) {
  const std::string name = fmt::format("{}.{}", returner, function);
  Extensions* extensions = context.services().extensions;
  for (const BuiltIn& built_in : built_ins) {
    if (built_in.returner != returner || built_in.function != function) continue;
    if (extensions != nullptr && python::tree_may_supply(context.config(), "returners", returner) &&
        extensions->has("returners", name)) {
      break;
    }
    return built_in.body(context, arguments);
  }
  if (extensions == nullptr) throw Error("'{}' is not available", name);
  extensions->call(context, "returners", name, {arguments});
}

bool may_have(const config::Config& config, const std::string& returner, std::string_view function) {
  const auto is_it = [&](const BuiltIn& each) { return each.returner == returner && each.function == function; };
  return std::ranges::any_of(built_ins, is_it) || config.flag("python_fallback") ||
         python::tree_may_supply(config, "returners", returner);
}

Strings names_in(const List& settings) {
  Strings names;
  for (const Value& setting : settings) {
    for (std::string& name : setting.truthy() ? comma_list(setting) : Strings()) {
      if (!name.empty() && !contains(names, name)) names.push_back(std::move(name));
    }
  }
  return names;
}

void hand_over(Context& context, const Strings& names, const Value& returned) {
  for (const std::string& returner : names) {
    try {
      call(context, returner, "returner", {returned});
    } catch (const Error& error) {
      log::error("The returner '{}' failed: {}", returner, error.report());
    }
  }
}

}  // namespace brine::returners
