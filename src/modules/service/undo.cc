#include "modules/service/manager.h"
#include "modules/undo/hooks.h"

namespace brine::modules {
namespace {

using undo::Reversal;

std::string name_in(const Value& key) { return key.as_list().at(0).str(); }

/// One that fails again and again is never at rest, and has to be stopped or restarted like one that runs.
Value read_activity(Context& context, const Value& key) {
  const std::string name = name_in(key);
  const auto manager = service_manager(context, name);
  return service_is_running(*manager, name, key.as_list().at(1).str()) || manager->is_in_transition(name);
}

/// What is wanted is whether it runs, or the action that is to leave it running, such as "reload".
void write_activity(Context& context, const Reversal& reversal) {
  const std::string name = name_in(reversal.key);
  const Value& wanted = reversal.wanted;
  const std::string action = wanted.is_string() ? wanted.str() : wanted.truthy() ? "start" : "stop";
  service_manager(context, name)->act(action, name, true);
}

Value read_boot(Context& context, const Value& name) {
  return service_manager(context, name.str())->boot_setting(name.str()) == ServiceManager::Boot::enabled;
}

void write_boot(Context& context, const Reversal& reversal) {
  service_manager(context, reversal.key.str())->set_enabled(reversal.key.str(), reversal.wanted.truthy());
}

Value read_mask(Context&, const Value& key) { return is_masked(name_in(key), key.as_list().at(1).truthy()); }

void write_mask(Context& context, const Reversal& reversal) {
  set_masked(context, name_in(reversal.key), reversal.wanted.truthy(), reversal.key.as_list().at(1).truthy());
}

}  // namespace

const undo::SettingKind undo::service_activity{"running", [](const Value& key) { return name_in(key) + " running"; },
                                               &read_activity, &write_activity};
const undo::SettingKind undo::service_boot{"enabled", [](const Value& name) { return name.str() + " enabled"; },
                                           &read_boot, &write_boot};
const undo::SettingKind undo::service_mask{"masked", [](const Value& key) { return name_in(key) + " masked"; },
                                           &read_mask, &write_mask};

void act_on_service(Context& context, ServiceManager& manager, const std::string& action, const std::string& name,
                    bool wait, const std::string& signature) {
  undo::changing(context, undo::service_activity, List{name, signature}, [&] {
    undo::asking_for({action});
    manager.act(action, name, wait);
  });
}

void set_service_enabled(Context& context, ServiceManager& manager, const std::string& name, bool enabled) {
  undo::changing(context, undo::service_boot, name, [&] { manager.set_enabled(name, enabled); });
}

void set_service_masked(Context& context, const std::string& name, bool masked, bool runtime) {
  if (is_masked(name, runtime) == masked) return;
  undo::changing(context, undo::service_mask, List{name, runtime}, [&] { set_masked(context, name, masked, runtime); });
}

}  // namespace brine::modules
