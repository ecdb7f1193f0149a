// The `beacons` functions and the `beacon` states.

#include "base/data.h"
#include "base/text.h"
#include "formats/yaml.h"
#include "function/daemon.h"
#include "function/plan.h"
#include "function/registry.h"
#include "modules/beacons/beacon.h"
#include "modules/shared/diff.h"
#include "os/files.h"
#include "os/path.h"
#include "os/write.h"

namespace brine::modules {
namespace {

/// The minion's beacons: the daemon's if one is running, else what the settings say.
class Beacons {
 public:
  explicit Beacons(Context& context) : context_(context), daemon_(context.services().daemon_data) {
    const auto live = daemon_ != nullptr ? daemon_->beacons() : std::nullopt;
    if (!live) daemon_ = nullptr;
    const Value& offline = context.cache<Offline>().table;
    own = live ? live->own : beacons::all_beacons(offline.is_none() ? context.config().get("beacons") : offline, {});
    from_pillar = live ? live->from_pillar : beacons::all_beacons({}, context.pillar()["beacons"]);
  }

  Dict all() const { return beacons::all_beacons(own, from_pillar); }
  bool has(const std::string& name) const { return own.contains(name) || from_pillar.contains(name); }
  std::string path() const { return os::join_path(context_.config().text("config_dir"), "minion.d/beacons.conf"); }
  bool is_saved() const { return os::read_file_if_exists(path()).value_or("") == text(); }

  /// Throws when changing that beacon would have no effect. Without a daemon, only a change that `is_kept` has any.
  void require_changeable(const std::string& name, std::string_view verb, bool is_kept = false) const {
    if (name != "enabled" && from_pillar.contains(name) && !own.contains(name))
      throw Error("Cannot {} beacon item {}, it is configured in pillar.", verb, name);
    if (daemon_ == nullptr && !is_kept) throw Error("Cannot {} beacons: this call reaches no minion daemon.", verb);
  }

  void commit() const {
    context_.cache<Offline>().table = own;
    if (daemon_ != nullptr) daemon_->replace_own_beacons(own);
  }

  void save() const {
    os::make_directories(os::dir_name(path()));
    os::write_file(path(), text(), {.mode = 0600});
  }

  Dict own;
  Dict from_pillar;

 private:
  struct Offline {
    Value table;
  };

  std::string text() const {
    return own.empty() ? "" : formats::write_yaml(Dict{{"beacons", own}}, {.sort_keys = false});
  }

  Context& context_;
  DaemonData* daemon_;
};

/// Keeps two jobs from changing the beacons at once.
std::optional<os::Descriptor> lock_beacons(Context& context) {
  os::make_directories(context.config().text("cachedir"));
  return os::lock_file(os::join_path(context.config().text("cachedir"), "beacons.lock"), true);
}

/// Sets one entry or, given None, removes it.
void store(Context& context, const std::string& name, const Value& entry) {
  const auto lock = lock_beacons(context);
  Beacons current(context);
  entry.is_none() ? void(current.own.erase(name)) : void(current.own.set(name, entry));
  current.commit();
}

void check(Context& context, const std::string& name, const Value& entry, std::string_view doing) {
  try {
    if (name == "enabled") throw Error("'enabled' is the switch for all beacons");
    beacons::make_beacon(context, {name, entry});
  } catch (const Error& error) {
    if (error.message().starts_with("Beacon \"")) throw;
    throw Error("Beacon {} configuration invalid, not {}.\n{}", name, doing, error.message());
  }
}

Dict changes_between(const Value& before, const Value& after) {
  const auto lines = [](const Value& entry) {
    std::string text;
    for (const Value& item : to_list(entry)) {
      for (const auto& [key, value] : item.is_dict() ? item.as_dict() : Dict())
        text += fmt::format("{}:{}\n", key, value);
    }
    return text;
  };
  return {{"diff", unified_diff(lines(before), lines(after))}};
}

Value switched(const Value& entry, bool enabled) {
  List items;
  for (Value item : to_list(entry)) {
    item.edit_dict().erase("enabled");
    if (item.truthy()) items.push_back(item);
  }
  items.emplace_back(Dict{{"enabled", enabled}});
  return items;
}

struct ChangeArgs {
  std::string name;
  Value entry;
  bool test = false;
};

Dict said(std::string comment) { return {{"comment", std::move(comment)}, {"result", true}}; }

/// These functions report a failure in their result.
template <Dict (*change)(Context&, const ChangeArgs&)>
Value reporting(Context& context, const ChangeArgs& a) {
  try {
    return change(context, a);
  } catch (const Error& error) {
    return Dict{{"comment", error.message()}, {"result", false}};
  }
}

Dict add(Context& context, const ChangeArgs& a) {
  const Beacons current(context);
  if (current.has(a.name)) return said(fmt::format("Beacon {} is already configured.", a.name));
  check(context, a.name, a.entry, "adding");
  if (a.test) return said(fmt::format("Beacon: {} would be added.", a.name));
  current.require_changeable(a.name, "add");
  store(context, a.name, a.entry);
  return said(fmt::format("Added beacon: {}.", a.name));
}

Dict modify(Context& context, const ChangeArgs& a) {
  const Beacons current(context);
  if (!current.has(a.name)) return said(fmt::format("Beacon {} is not configured.", a.name));
  check(context, a.name, a.entry, "modifying");
  if (a.test) return said(fmt::format("Beacon: {} would be modified.", a.name));
  if (current.all().get(a.name) == a.entry) return said(fmt::format("Job {} in correct state", a.name));
  current.require_changeable(a.name, "modify");
  store(context, a.name, a.entry);
  Dict result = said(fmt::format("Modified beacon: {}.", a.name));
  result.set("changes", changes_between(current.own.get(a.name), a.entry));
  return result;
}

Dict remove(Context& context, const ChangeArgs& a) {
  if (a.test) return said(fmt::format("Beacon: {} would be deleted.", a.name));
  Beacons(context).require_changeable(a.name, "delete");
  store(context, a.name, {});
  return said(fmt::format("Deleted beacon: {}.", a.name));
}

template <bool enabled>
Dict switch_one(Context& context, const ChangeArgs& a) {
  const Beacons current(context);
  if (!current.has(a.name)) throw Error("Beacon {} is not currently configured.", a.name);
  if (a.test) return said(fmt::format("Beacon {} would be {}.", a.name, enabled ? "enabled" : "disabled"));
  current.require_changeable(a.name, enabled ? "enable" : "disable");
  store(context, a.name, switched(current.own.get(a.name), enabled));
  return said(fmt::format("{} beacon {} on minion.", enabled ? "Enabled" : "Disabled", a.name));
}

template <bool enabled>
Dict switch_all(Context& context, const ChangeArgs& a) {
  if (a.test) return said(fmt::format("Beacons would be {}.", enabled ? "enabled" : "disabled"));
  Beacons(context).require_changeable("enabled", enabled ? "enable" : "disable");
  store(context, "enabled", enabled);
  return said(fmt::format("{} beacons on minion.", enabled ? "Enabled" : "Disabled"));
}

Dict reset(Context& context, const ChangeArgs& a) {
  if (a.test) return said("Beacons would be reset.");
  const auto lock = lock_beacons(context);
  Beacons current(context);
  current.require_changeable("enabled", "reset");
  current.own.clear();
  current.commit();
  return said("Beacon configuration reset.");
}

Dict save(Context& context, const ChangeArgs& a) {
  const auto lock = lock_beacons(context);
  const Beacons current(context);
  if (!a.test) current.save();
  return said(fmt::format("Beacons {}saved to {}.", a.test ? "would be " : "", current.path()));
}

struct ListArgs {
  bool return_yaml = true;
  bool include_pillar = true;
  bool include_opts = true;
};

Value shown(Value listing, const ListArgs& a) {
  return a.return_yaml ? Value(formats::write_yaml(Dict{{"beacons", std::move(listing)}})) : listing;
}

Value list(Context& context, const ListArgs& a) {
  const Beacons current(context);
  return shown(
      beacons::all_beacons(a.include_opts ? current.own : Dict(), a.include_pillar ? current.from_pillar : Dict()), a);
}

Value list_available(Context& context, const ListArgs& a) {
  return shown(beacons::available_beacons(context.config()), a);
}

Value refresh(Context& context, const NoArgs& /*a*/) {
  if (DaemonData* daemon = context.services().daemon_data) daemon->refresh_beacons();
  return true;
}

struct StateArgs {
  std::string name;
  bool save = false;
  Dict options;
};

Step storing(Context& context, const StateArgs& a, const Value& entry, Dict changes = {}) {
  return {.changes = std::move(changes), .apply = [&context, &a, entry](Outcome&) { store(context, a.name, entry); }};
}

Plan then_saving(Plan plan, Context& context, const StateArgs& a) {
  if (!a.save) return plan;
  const bool is_needed = !plan.steps.empty() || !Beacons(context).is_saved();
  plan.would += fmt::format("\nBeacon {} {}saved", a.name, is_needed ? "would be " : "");
  plan.did += fmt::format("\nBeacon {} saved", a.name);
  if (is_needed) plan.steps.push_back({.apply = [&context](Outcome&) { save(context, {}); }});
  return plan;
}

Plan present(Context& context, const StateArgs& a) {
  List entry;
  for (const auto& [key, value] : a.options) entry.emplace_back(Dict{{key, value}});
  const Beacons current(context);
  const Value old = current.all().get(a.name);
  if (old == entry) return then_saving(Plan::nothing(fmt::format("Job {} in correct state", a.name)), context, a);
  check(context, a.name, entry, old.is_none() ? "adding" : "modifying");
  current.require_changeable(a.name, old.is_none() ? "add" : "modify", a.save);
  return then_saving(old.is_none() ? Plan::of(fmt::format("Beacon: {} would be added.", a.name),
                                              fmt::format("Adding {} to beacons", a.name), storing(context, a, entry))
                                   : Plan::of(fmt::format("Beacon: {} would be modified.", a.name),
                                              fmt::format("Modifying {} in beacons", a.name),
                                              storing(context, a, entry, changes_between(old, entry))),
                     context, a);
}

Plan absent(Context& context, const StateArgs& a) {
  const Beacons current(context);
  if (!current.has(a.name))
    return then_saving(Plan::nothing(fmt::format("{} not configured in beacons", a.name)), context, a);
  if (current.from_pillar.contains(a.name))
    throw Error("Cannot delete beacon item {}, it is configured in pillar.", a.name);
  current.require_changeable(a.name, "delete", a.save);
  return then_saving(Plan::of(fmt::format("Beacon: {} would be deleted.", a.name),
                              fmt::format("Removed {} from beacons", a.name), storing(context, a, {})),
                     context, a);
}

template <bool enabled>
Plan switch_state(Context& context, const StateArgs& a) {
  const Beacons current(context);
  const char* word = enabled ? "enabled" : "disabled";
  if (!current.has(a.name))
    return Plan::nothing(enabled ? a.name + " not a configured beacon"
                                 : fmt::format("Job {} is not configured.", a.name));
  const Value entry = current.all().get(a.name);
  const std::string done =
      enabled ? fmt::format("Enabled {} from beacons", a.name) : fmt::format("Disabled beacon {}.", a.name);
  if (beacons::Definition(a.name, entry).is_enabled == enabled) return Plan::nothing(done);
  current.require_changeable(a.name, enabled ? "enable" : "disable");
  return Plan::of(fmt::format("Beacon {} would be {}.", a.name, word), done,
                  storing(context, a, switched(entry, enabled)));
}

constexpr std::string_view name_doc = "The beacon's name.";
constexpr std::string_view yaml_doc = "Return YAML text instead of data.";
constexpr std::string_view timeout_doc = "The daemon answers at once.";

}  // namespace

void declare_beacons(Module& module) {
  enum class Takes { nothing, name, name_and_options };
  const auto change = [&](std::string_view name, Value (*body)(Context&, const ChangeArgs&), Takes takes,
                          std::string_view doc) {
    auto declaration = module.function(name, body, doc);
    if (takes != Takes::nothing) declaration.required("name", &ChangeArgs::name, name_doc);
    if (takes == Takes::name_and_options)
      declaration.required("beacon_data", &ChangeArgs::entry, "Its options, as a list of dictionaries.");
    declaration.optional("test", &ChangeArgs::test, "Only say what would happen.").inert({"timeout"}, timeout_doc);
    return declaration;
  };
  change("beacons.add", &reporting<&add>, Takes::name_and_options, "Start a beacon, until the minion restarts.")
      .example("salt '*' beacons.add memusage '[{percent: 90%}, {interval: 60}]'");
  change("beacons.modify", &reporting<&modify>, Takes::name_and_options, "Give a beacon other options.");
  change("beacons.delete", &reporting<&remove>, Takes::name, "Remove a beacon.");
  change("beacons.enable_beacon", &reporting<&switch_one<true>>, Takes::name, "Let a beacon run.");
  change("beacons.disable_beacon", &reporting<&switch_one<false>>, Takes::name, "Stop a beacon, and keep its options.");
  change("beacons.enable", &reporting<&switch_all<true>>, Takes::nothing, "Let beacons run.");
  change("beacons.disable", &reporting<&switch_all<false>>, Takes::nothing, "Stop all beacons.");
  change("beacons.reset", &reporting<&reset>, Takes::nothing, "Remove every beacon that is not from the pillar.");
  change("beacons.save", &reporting<&save>, Takes::nothing,
         "Write the beacons that are not from the pillar to `minion.d/beacons.conf`.");
  module.function("beacons.list", &list, "List the beacons, with their options.")
      .optional("return_yaml", &ListArgs::return_yaml, yaml_doc)
      .optional("include_pillar", &ListArgs::include_pillar, "Include those of the pillar.")
      .optional("include_opts", &ListArgs::include_opts, "Include the minion's own.")
      .inert({"timeout"}, timeout_doc)
      .example("salt '*' beacons.list");
  module.function("beacons.list_available", &list_available, "List the kinds of beacon that this minion has.")
      .optional("return_yaml", &ListArgs::return_yaml, yaml_doc)
      .inert({"timeout"}, timeout_doc);
}

void declare_saltutil_beacons(Module& module) {
  module.function("saltutil.refresh_beacons", &refresh,
                  "Have beacons take up new code, and try those that failed again.");
}

void declare_beacon_states(Module& module) {
  constexpr std::string_view save_doc = "Also write the beacons to `minion.d/beacons.conf`.";
  module.state("beacon.present", &present, "Ensure that a beacon runs with these options.")
      .required("name", &StateArgs::name, name_doc)
      .optional("save", &StateArgs::save, save_doc)
      .keywords("kwargs", &StateArgs::options, "Its options.");
  module.state("beacon.absent", &absent, "Ensure that there is no such beacon.")
      .required("name", &StateArgs::name, name_doc)
      .optional("save", &StateArgs::save, save_doc)
      .warns_of_unknown();
  module.state("beacon.enabled", &switch_state<true>, "Ensure that a beacon is enabled.")
      .required("name", &StateArgs::name, name_doc)
      .warns_of_unknown();
  module.state("beacon.disabled", &switch_state<false>, "Ensure that a beacon is disabled.")
      .required("name", &StateArgs::name, name_doc)
      .warns_of_unknown();
}

}  // namespace brine::modules
