#include <algorithm>

#include "base/data.h"
#include "base/log.h"
#include "base/text.h"
#include "function/extensions.h"
#include "modules/beacons/built_in.h"
#include "python/folders.h"

namespace brine::beacons {
namespace {

struct BuiltIn {
  std::string_view name;
  Made (*make)(const Dict& options);
  std::string_view options;  // empty: any name may be one
};

constexpr BuiltIn built_ins[] = {{"btmp", &make_btmp, "users groups defaults"},
                                 {"cert_info", &make_cert_info, "files notify_days"},
                                 {"diskusage", &make_diskusage, ""},
                                 {"inotify", &make_inotify, "files coalesce"},
                                 {"load", &make_load, "averages emitatstartup onchangeonly"},
                                 {"log", &make_log, "file tags"},
                                 {"memusage", &make_memusage, "percent"},
                                 {"network_info", &make_network_info, "interfaces"},
                                 {"pkg", &make_pkg, "pkgs refresh"},
                                 {"ps", &make_ps, "processes"},
                                 {"service", &make_service, "services"},
                                 {"status", &make_status, ""},
                                 {"swapusage", &make_swapusage, "percent"},
                                 {"wtmp", &make_wtmp, "users groups defaults ut_type"}};

class Polling : public Beacon {
 public:
  explicit Polling(std::function<List(Context&)> look) : look_(std::move(look)) {}

  /// A look that fails half way must not remember the changes that it has seen, for they were never reported.
  List look(Context& context) override {
    auto attempt = look_;
    List events = attempt(context);
    look_ = std::move(attempt);
    return events;
  }

 private:
  std::function<List(Context&)> look_;
};

/// One of the tree's `_beacons`.
class InPython : public Beacon {
 public:
  InPython(Context& context, const Definition& definition) : module_(definition.module) {
    if (has(context, "validate")) {
      const List verdict = to_list(call(context, "validate", definition.written));
      if (!verdict.empty() && !verdict.front().truthy()) throw Error("{}", verdict.back());
    }
    for (Value item : definition.written.as_list()) {
      for (const char* key : {"interval", "disable_during_state_run", "enabled"}) item.edit_dict().erase(key);
      if (item.truthy()) options_.push_back(item);
    }
    options_.emplace_back(Dict{{"_beacon_name", definition.name}});
  }

  List look(Context& context) override { return to_list(call(context, "beacon", options_)); }

  void pause(Context& context) override {
    if (has(context, "close")) call(context, "close", options_);
  }

 private:
  bool has(Context& context, const std::string& function) const {
    return context.services().extensions->has("beacons", module_ + "." + function);
  }

  Value call(Context& context, const std::string& function, const Value& options) const {
    return context.services().extensions->call(context, "beacons", module_ + "." + function, {{options}});
  }

  std::string module_;
  List options_;
};

}  // namespace

Made polling(std::function<List(Context&)> look) { return std::make_unique<Polling>(std::move(look)); }

const Dict& table_of(const Dict& options, std::string_view key) {
  const Value& table = options.get(key);
  if (!table.is_dict()) throw Error("it requires '{}', as a dictionary", key);
  for (const auto& [name, entry] : table.as_dict()) {
    if (!entry.is_dict() && !entry.is_none()) throw Error("'{}' under '{}' must be a dictionary", name, key);
  }
  return table.as_dict();
}

void warn_of_unknown(const Value& options, std::string_view known, std::string_view owner) {
  const Strings names = split_words(known);
  for (const std::string& key : options.is_dict() ? options.as_dict().key_names() : Strings()) {
    if (contains(names, key)) continue;
    log::warning("{}", Error("A beacon ignores the option '{}' of '{}'", key, owner).suggest(key, names).message());
  }
}

Definition::Definition(std::string beacon_name, Value as_written)
    : name(std::move(beacon_name)), written(std::move(as_written)), module(name) {
  if (!written.is_list() || !std::ranges::all_of(written.as_list(), &Value::is_dict))
    throw Error("Configuration for {} beacon must be a list of dictionaries.", name);
  for (const Value& item : written.as_list()) options.update(item.as_dict());
  const auto take = [this](std::string_view key) {
    Value value = options.get(key);
    options.erase(key);
    return value;
  };
  if (const Value chosen = take("beacon_module"); chosen.truthy()) module = chosen.str();
  is_enabled = take("enabled") != false;
  runs_once = take("run_once").truthy();
  pauses_for_states = take("disable_during_state_run").truthy();
  if (const Value seconds = take("interval"); seconds.truthy()) {
    interval = parse_float(seconds.str()).value_or(0);
    if (!(interval > 0)) throw Error("'interval' must be a number of seconds, not {}", seconds.repr());
  }
}

std::unique_ptr<Beacon> make_beacon(Context& context, const Definition& definition) {
  const auto* built_in = std::ranges::find(built_ins, definition.module, &BuiltIn::name);
  const bool is_built_in = built_in != std::end(built_ins);
  Extensions* extensions = context.services().extensions;
  const std::string function = definition.module + ".beacon";
  if (extensions != nullptr &&
      (!is_built_in || python::tree_may_supply(context.config(), "beacons", definition.module)) &&
      extensions->has("beacons", function)) {
    return std::make_unique<InPython>(context, definition);
  }
  if (!is_built_in) {
    const std::string reason = extensions != nullptr ? extensions->why_missing("beacons", function) : "";
    throw Error("Beacon \"{}\" is not available{}{}", definition.module, reason.empty() ? "." : "; ", reason);
  }
  if (!built_in->options.empty()) warn_of_unknown(definition.options, built_in->options, definition.name);
  return built_in->make(definition.options);
}

Strings available_beacons(const config::Config& config) {
  Dict names = python::module_texts(python::code_folders(config, "beacons", python::reads_roots(config)));
  for (const BuiltIn& built_in : built_ins) names.set(built_in.name, {});
  return sorted(names.key_names());
}

Dict all_beacons(const Value& own, const Value& pillar) {
  Dict all;
  for (const Value* table : {&pillar, &own}) {
    if (table->is_dict()) {
      all.update(table->as_dict());
    } else if (table->truthy()) {
      log::error("'beacons' in the {} must be a dictionary, and is ignored", table == &own ? "settings" : "pillar");
    }
  }
  return all;
}

}  // namespace brine::beacons
