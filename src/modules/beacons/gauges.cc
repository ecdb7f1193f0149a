// The beacons that compare the state of the machine with their options.

#include <algorithm>
#include <cmath>

#include "base/data.h"
#include "base/log.h"
#include "base/regex.h"
#include "base/text.h"
#include "modules/beacons/built_in.h"
#include "modules/x509/certificate.h"
#include "os/clock.h"
#include "os/files.h"
#include "os/path.h"

namespace brine::beacons {
namespace {

double number_of(const Value& written, std::string_view what) {
  const auto number = parse_float(rstrip(written.str(), "% "));
  if (!number) throw Error("'{}' must be a number, not {}", what, written.repr());
  return *number;
}

Made memory_gauge(const Dict& options, const char* name, const char* function) {
  return polling([name, function, limit = number_of(options.get("percent"), "percent")](Context& context) {
    const Value percent = context.call(function)["percent"];
    return percent.as_float() >= limit ? List{Dict{{name, percent}}} : List();
  });
}

/// The kernel keeps 15 characters of a name, and the command line may have the rest.
Strings process_names() {
  constexpr std::size_t kept_by_kernel = 15;
  Strings names;
  for (const std::string& pid : os::list_directory("/proc")) {
    if (!parse_int(pid)) continue;
    try {
      const std::string name(rstrip(os::read_file("/proc/" + pid + "/comm"), "\n"));
      const std::string line = name.size() < kept_by_kernel ? "" : os::read_file("/proc/" + pid + "/cmdline");
      const std::string program = os::base_name(line.substr(0, line.find('\0')));
      names.push_back(program.starts_with(name) ? program : name);
    } catch (const Error&) {
      continue;  // it has ended
    }
  }
  return names;
}

class WatchedService {
 public:
  WatchedService(std::string name, Value options)
      : name_(std::move(name)),
        options_(std::move(options)),
        delay_(options_["delay"].truthy() ? number_of(options_["delay"], "delay") : 0) {
    warn_of_unknown(options_, "onchangeonly emitatstartup delay uncleanshutdown is_running_state", name_);
  }

  void look(Context& context, List& events) {
    const Value running = context.call("service.status", {{name_}});
    if (options_["onchangeonly"].truthy() && !has_lasting_change(running)) return;
    if (options_["is_running_state"].is_bool() && options_["is_running_state"] != running) return;
    Dict state{{"running", running}};
    if (const Value& marker = options_["uncleanshutdown"]; marker.truthy() && !running.truthy())
      state.set("uncleanshutdown", os::exists(marker.str()));
    events.emplace_back(Dict{{name_, state}, {"service_name", name_}, {"tag", name_}});
  }

 private:
  /// True once for each change, when `delay` has passed without another.
  bool has_lasting_change(const Value& running) {
    const double now = os::monotonic_time();
    const Value before = std::exchange(last_, running);
    if (before != running && (!before.is_none() || options_["emitatstartup"] != false)) due_ = now + delay_;
    if (!due_ || now < *due_) return false;
    due_.reset();
    return true;
  }

  std::string name_;
  Value options_;
  double delay_;
  Value last_;
  std::optional<double> due_;
};

/// The parts of a `status` function's result that `choice` names.
Value chosen_parts(const Value& whole, const Value& choice) {
  Dict parts;
  for (const Value& item : to_list(choice)) {
    if (item == "all") return whole;
    const Value* part = traverse(whole, item.str(), "\n");
    if (part == nullptr) return fmt::format("Status beacon is incorrectly configured: {}", item.repr());
    parts.set(item, *part);
  }
  return parts;
}

void describe_name(Dict& facts, const std::string& key, const modules::pki::Name& name) {
  Strings parts;
  Dict fields;
  for (const auto& [field, value] : name.fields) {
    parts.push_back(fmt::format("{}=\"{}\"", field, value));
    fields.set(field, value);
  }
  facts.update({{key, join(parts, ",")}, {key + "_dict", fields}});
}

Value describe_certificate(const std::string& path, const modules::pki::Certificate& certificate) {
  Dict facts{{"cert_path", path}};
  describe_name(facts, "issuer", certificate.issuer);
  describe_name(facts, "subject", certificate.subject);
  for (const auto& [key, time] :
       {std::pair{"notAfter", certificate.not_after}, {"notBefore", certificate.not_before}}) {
    facts.set(key, os::format_time(static_cast<double>(time), "%Y-%m-%d %H:%M:%SZ", os::Zone::utc));
    facts.set(fmt::format("{}_raw", key), os::format_time(static_cast<double>(time), "%Y%m%d%H%M%SZ", os::Zone::utc));
  }
  List extensions;
  for (const auto& extension : certificate.extensions)
    extensions.emplace_back(Dict{{"ext_name", extension.name}, {"ext_data", extension.text}});
  // msgpack has no room for most serial numbers, which Salt too sends as text.
  const std::string serial = modules::pki::decimal_of(certificate.serial);
  const auto small_serial = parse_int(serial);
  facts.update({{"serial_number", small_serial ? Value(*small_serial) : Value(serial)},
                {"signature_algorithm", certificate.signature_algorithm},
                {"version", certificate.version - 1},
                {"extensions", extensions},
                {"has_expired", static_cast<double>(certificate.not_after) < os::unix_time()}});
  return facts;
}

}  // namespace

Made make_memusage(const Dict& options) { return memory_gauge(options, "memusage", "ps.virtual_memory"); }
Made make_swapusage(const Dict& options) { return memory_gauge(options, "swapusage", "ps.swap_memory"); }

Made make_diskusage(const Dict& options) {
  std::vector<std::pair<Regex, double>> limits;
  for (const auto& [mount, percent] : options) limits.emplace_back(Regex(mount.str()), number_of(percent, mount.str()));
  return polling([limits](Context& context) {
    Dict points;  // a dict, since one may be mounted over another
    for (const Value& mount : to_list(context.call("ps.disk_partitions", {{true}})))
      points.set(mount["mountpoint"], {});
    List events;
    for (const auto& [pattern, limit] : limits) {
      for (const std::string& point : points.key_names()) {
        if (!pattern.full_match(point) || !os::exists(point)) continue;
        const Value percent = context.call("ps.disk_usage", {{point}})["percent"];
        if (percent.as_float() >= limit) events.emplace_back(Dict{{"diskusage", percent}, {"mount", point}});
      }
    }
    return events;
  });
}

Made make_load(const Dict& options) {
  struct Band {
    std::string span;
    double low;
    double high;
    int side = 0;  // where the load last was: below, within or above
  };
  const Value& averages = options.get("averages");
  warn_of_unknown(averages, "1m 5m 15m", "averages");
  std::vector<Band> bands;
  for (const char* span : {"1m", "5m", "15m"}) {
    const List ends = to_list(averages[span]);
    if (ends.empty()) continue;
    if (ends.size() != 2) throw Error("'{}' under 'averages' must be a list of two items", span);
    bands.push_back({span, number_of(ends[0], span), number_of(ends[1], span)});
  }
  if (bands.empty()) throw Error("it requires 'averages', with 1m, 5m or 15m");
  const bool on_change_only = options.get("onchangeonly").truthy();
  bool is_quiet = on_change_only && options.get("emitatstartup") == false;
  return polling([bands, on_change_only, is_quiet](Context& /*context*/) mutable {
    const Strings words = split_words(os::read_file("/proc/loadavg"));
    const auto load = [&](std::size_t index) { return parse_float(words.at(index)).value(); };
    const Dict loads{{"1m", load(0)}, {"5m", load(1)}, {"15m", load(2)}};
    bool is_news = false;
    for (Band& band : bands) {
      const double now = loads.get(band.span).as_float();
      const int before = std::exchange(band.side, now < band.low ? -1 : now > band.high ? 1 : 0);
      is_news = is_news || (band.side != 0 && (!on_change_only || band.side != before));
    }
    return !std::exchange(is_quiet, false) && is_news ? List{loads} : List();
  });
}

Made make_network_info(const Dict& options) {
  const Dict interfaces = table_of(options, "interfaces");
  for (const auto& [name, limits] : interfaces)
    warn_of_unknown(limits, "type bytes_sent bytes_recv packets_sent packets_recv errin errout dropin dropout",
                    name.str());
  return polling([interfaces](Context& context) {
    List events;
    for (const auto& [name, limits] : interfaces) {
      const Value counters = context.call("ps.network_io_counters", {{name}});
      if (!counters.is_dict()) continue;
      const auto is_reached = [&limits = limits](const Dict::Entry& counter) {
        const Value& written = limits[counter.key.str()];
        if (written.is_none()) return false;
        const double limit = number_of(written, counter.key.str());
        return limits["type"] == "greater" ? counter.value.as_float() > limit : counter.value.as_float() == limit;
      };
      if (std::ranges::any_of(counters.as_dict(), is_reached))
        events.emplace_back(Dict{{"interface", name}, {"network_info", counters}});
    }
    return events;
  });
}

Made make_ps(const Dict& options) {
  if (!options.get("processes").is_dict()) throw Error("it requires 'processes', as a dictionary");
  return polling([wanted = options.get("processes")](Context& /*context*/) {
    const Strings names = process_names();
    List events;
    for (const auto& [name, state] : wanted.as_dict()) {
      const bool runs = contains(names, name.str());
      if (runs != (state == "running")) continue;
      events.emplace_back(Dict{{name, runs ? Value("Running") : state == "stopped" ? Value("Stopped") : Value(false)}});
    }
    return events;
  });
}

Made make_service(const Dict& options) {
  std::vector<WatchedService> services;
  for (const auto& [name, own] : table_of(options, "services")) services.emplace_back(name.str(), own);
  return polling([services](Context& context) mutable {
    List events;
    for (WatchedService& service : services) service.look(context, events);
    return events;
  });
}

Made make_status(const Dict& options) {
  const Dict usual{{"loadavg", "all"}, {"cpustats", "all"}, {"meminfo", "all"}, {"vmstats", "all"}, {"time", "all"}};
  return polling([wanted = options.empty() ? usual : options](Context& context) {
    Dict data;
    for (const auto& [function, choice] : wanted)
      data.set(function, chosen_parts(context.call("status." + function.str()), choice));
    return List{Dict{{"tag", os::format_time(os::unix_time(), "%Y-%m-%dT%H:%M:%S.%f", os::Zone::utc)}, {"data", data}}};
  });
}

Made make_pkg(const Dict& options) {
  if (!options.get("pkgs").is_list()) throw Error("it requires 'pkgs', as a list");
  return polling([options, last = Dict()](Context& context) mutable {
    List events;
    bool refreshes = options.get("refresh").truthy();
    for (const std::string& name : to_strings(options.get("pkgs"))) {
      const Value installed = context.call("pkg.version", {{name}});
      const Value newer = installed.truthy() ? context.call("pkg.latest_version",
                                                            {{name}, {{"refresh", std::exchange(refreshes, false)}}})
                                             : Value();
      const Value status = newer.truthy() ? "upgrade" : installed.truthy() ? "installed" : "not-installed";
      const Value version = newer.truthy() ? newer : installed.truthy() ? installed : Value();
      if (last.contains(name) && last.get(name) != status)
        events.emplace_back(Dict{{"pkg", name}, {"version", version}, {"status", status}});
      last.set(name, status);
    }
    return events;
  });
}

Made make_cert_info(const Dict& options) {
  constexpr int usual_days = 45;
  if (!options.get("files").is_list()) throw Error("it requires 'files', as a list");
  const Value for_all = options.contains("notify_days") ? options.get("notify_days") : Value(usual_days);
  std::vector<std::pair<std::string, double>> files;
  for (const Value& entry : options.get("files").as_list()) {
    for (const auto& [path, own] : entry.is_dict() ? entry.as_dict() : Dict{{entry, nullptr}})
      files.emplace_back(path.str(),
                         number_of(own["notify_days"].is_none() ? for_all : own["notify_days"], "notify_days"));
  }
  return polling([files, problems = Dict()](Context& /*context*/) mutable {
    List certificates;
    for (const auto& [path, days] : files) {
      try {
        const auto certificate = modules::pki::read_certificate(os::read_file(path));
        const double seconds_left = static_cast<double>(certificate.not_after) - os::unix_time();
        if (days < 0 || std::floor(seconds_left / modules::pki::seconds_per_day) <= days)
          certificates.push_back(describe_certificate(path, certificate));
        problems.erase(path);
      } catch (const Error& error) {
        if (!problems.contains(path)) log::error("Unable to load certificate {}: {}", path, error.message());
        problems.set(path, true);
      }
    }
    return certificates.empty() ? List() : List{Dict{{"certificates", certificates}}};
  });
}

}  // namespace brine::beacons
