#include "modules/undo/setting_restorer.h"

#include <algorithm>

#include "base/error.h"
#include "base/text.h"

namespace brine::modules::undo {
namespace {

constexpr const SettingKind* kinds[] = {&crontab_text,     &sysctl_value, &nftables_tables,  &iptables_tables,
                                        &package_versions, &package_hold, &service_activity, &service_boot,
                                        &service_mask,     &user_account, &group_account,    &group_memberships};

void report(const SettingKind& kind, const Value& key, const Value& old, const Value& now, Dict& changes) {
  if (old == now) return;
  const std::string title = kind.title(key);
  if (!old.is_dict() || !now.is_dict()) {
    const char* summary = now.truthy() ? "restored" : "removed";
    changes.set(
        title, kind.hides_values || old.is_dict() || now.is_dict() ? Value(summary) : Dict{{"old", old}, {"new", now}});
    return;
  }
  Dict entries = changes.get(title).is_dict() ? changes.get(title).as_dict() : Dict();
  const auto shown = [](const Value& value) { return value.is_none() ? Value("") : value; };
  for (const std::string& name : differing_entries(old, now)) {
    const char* summary = now[name].is_none() ? "removed" : "restored";
    entries.set(name, kind.hides_values ? Value(summary) : Dict{{"old", shown(old[name])}, {"new", shown(now[name])}});
  }
  changes.set(title, std::move(entries));
}

}  // namespace

const SettingKind& setting_kind(const std::string& name) {
  for (const SettingKind* kind : kinds) {
    if (kind->name == name) return *kind;
  }
  throw Error("The undo journal has a change of the kind '{}', which this release does not know", name);
}

Value SettingRestorer::read(const SettingKind& kind, const Value& key) const {
  const auto planned = planned_.find(std::string(kind.name) + key.repr());
  return planned != planned_.end() ? planned->second : kind.read(context_, key);
}

void SettingRestorer::take_back(const RecordedStep& step, Findings& findings) {
  const SettingKind& kind = setting_kind(step.fields["kind"].as_string());
  const Value& key = step.fields["key"];
  const Value& before = step.fields["before"];
  if (step.result == before) return;
  const Value current = read(kind, key);
  const Value& after = step.result ? *step.result : current;
  if (!before.is_dict() || !after.is_dict() || !current.is_dict()) {
    if (current == before) return;
    if (current != after && !options_.force) {
      throw Error("Changed since the run, and left alone: {}; force=True puts it back", kind.title(key));
    }
    return write(kind, key, current, before, findings);
  }

  Dict wanted = current.as_dict();
  Strings changed_since;
  for (const std::string& name : differing_entries(before, after)) {
    if (current[name] == before[name]) continue;
    const bool is_from_run = step.result ? current[name] == after[name] : contains(step.words, name);
    if (!is_from_run && !options_.force) {
      changed_since.push_back(name);
    } else if (before[name].is_none()) {
      wanted.erase(name);
    } else {
      wanted.set(name, before[name]);
    }
  }
  if (!changed_since.empty()) {
    findings.failures.push_back(
        fmt::format("{}, and left alone in {}: {}; force=True puts it back",
                    step.result ? "Changed since the run" : "Perhaps not changed by the killed run", kind.title(key),
                    join(changed_since, ", ")));
  }
  if (current != wanted) write(kind, key, current, wanted, findings);
}

void SettingRestorer::write(const SettingKind& kind, const Value& key, const Value& current, const Value& wanted,
                            Findings& findings) {
  findings.before_change();
  if (options_.is_dry) {
    planned_[std::string(kind.name) + key.repr()] = wanted;
    report(kind, key, current, wanted, findings.changes);
    if (kind.check != nullptr) kind.check(context_, {key, current, wanted, options_.force});
    return;
  }
  std::string failure;
  try {
    changing(context_, kind, key, [&] { kind.write(context_, {key, current, wanted, options_.force}); });
  } catch (const Error& error) {
    failure = error.message();
  }
  context_.machine_may_have_changed();
  const Value now = kind.read(context_, key);
  report(kind, key, current, now, findings.changes);
  if (!failure.empty()) throw Error("{}", failure);
  const auto is_back = [&](const std::string& name) { return now[name] == wanted[name]; };
  const bool has_entries = current.is_dict() && wanted.is_dict() && now.is_dict();
  if (has_entries ? !std::ranges::all_of(differing_entries(current, wanted), is_back) : now != wanted) {
    throw Error("Putting back {} did not take effect", kind.title(key));
  }
}

}  // namespace brine::modules::undo
