#include <algorithm>

#include "base/data.h"
#include "base/fingerprint.h"
#include "base/text.h"
#include "base/version.h"
#include "client/key_changes.h"
#include "client/rollout.h"
#include "os/files.h"
#include "runners/declarations.h"
#include "runners/runner_state.h"

/// Which minions there are, and their keys.
namespace brine::runners {
namespace {

using store::KeyState;

Strings on_salt_protocol(const client::Published& roll) {
  Strings ids = roll.minions;
  std::erase_if(ids, [&](const std::string& id) {
    return std::binary_search(roll.connected.begin(), roll.connected.end(), id) ||
           std::binary_search(roll.absent.begin(), roll.absent.end(), id);
  });
  return ids;
}

struct StatusArgs : TargetArgs {
  bool removekeys = false;
};

/// Only the minions on Salt's protocol have to be asked.
Value up_and_down(client::Client& master, const Job& ping, client::Patience patience) {
  const client::Published known = master.publish(ping, false, client::Sending::nothing);
  const Strings unknown = on_salt_protocol(known);
  Strings up = known.connected;
  Strings down = known.absent;
  down.insert(down.end(), known.missing.begin(), known.missing.end());
  if (!unknown.empty()) {
    const client::RollCall roll = client::call_roll(master, ping.for_minions(unknown), patience);
    up.insert(up.end(), roll.up.begin(), roll.up.end());
    for (const client::Answer& answer : roll.down) down.push_back(answer.id);
  }
  return Dict{{"up", sorted(std::move(up))}, {"down", sorted(std::move(down))}};
}

Value status(Context& context, const StatusArgs& a) {
  return up_and_down(master_of(context), a.job("test.ping"), a.patience(context.config()));
}

/// A web page waits for this, so a minion that is down must not hold it up for long.
Value connected(Context& context, const NoArgs& /*a*/) {
  return up_and_down(master_of(context), {"*", "glob", "test.ping"}, {.timeout = 1})["up"];
}

Value salt_protocol(Context& context, const NoArgs& /*a*/) {
  return on_salt_protocol(master_of(context).publish({"*", "glob", "test.ping"}, false, client::Sending::nothing));
}

Value up(Context& context, const StatusArgs& a) { return status(context, a)["up"]; }

Value down(Context& context, const StatusArgs& a) {
  Value ids = status(context, a)["down"];
  if (a.removekeys)
    client::change_keys(context.config(), *store::Keys::open(context.config()), client::KeyChange::remove,
                        {{"minions", ids}});
  return ids;
}

Value versions(Context& context, const NoArgs& /*a*/) {
  client::JobFollower follower(master_of(context), client::Patience::of(context.config()));
  follower.start({"*", "glob", "test.version"});
  const std::string own = fmt::format("{}.{}", salt_major_version, salt_minor_version);
  Dict groups{{"Master", own}};
  for (const auto& [id, answer] : follower.collect()) {
    const std::string version = answer.value.str();
    const char* group = answer.is_silent() ? "Minion offline"
                        : version == own   ? "Up to date"
                        : version < own    ? "Minion requires update"
                                           : "Minion newer than master";
    if (!groups.contains(group)) groups.set(group, Dict());
    groups.at(group).edit_dict().set(id, answer.is_silent() ? Value(false) : Value(version));
  }
  return groups;
}

Declaration<StatusArgs> of_target(Declaration<StatusArgs> declaration) {
  declaration.optional("tgt", &TargetArgs::target, "The minions to ask.")
      .optional("tgt_type", &TargetArgs::target_type, "The type of the target.")
      .optional("timeout", &TargetArgs::timeout, "Seconds without any answer, after which the rest count as down.")
      .inert({"gather_job_timeout"}, "A ping needs no second question.");
  return declaration;
}

struct KeyArgs {
  Value match;
  bool include_accepted = false;
  bool include_rejected = false;
  bool include_denied = false;
  std::string hash_type;
};

Dict matching(store::Keys& keys, const KeyArgs& a) {
  return client::match_keys(keys, comma_list(a.match), {store::key_states.begin(), store::key_states.end()});
}

template <client::KeyChange change>
Value change_matching(Context& context, const KeyArgs& a) {
  const auto keys = store::Keys::open(context.config());
  Dict matched = matching(*keys, a);
  if (change != client::KeyChange::remove) {
    if (!a.include_accepted) matched.erase(store::folder_name(KeyState::accepted));
    if (!a.include_rejected) matched.erase(store::folder_name(KeyState::rejected));
    if (!a.include_denied) matched.erase(store::folder_name(KeyState::denied));
  }
  client::change_keys(context.config(), *keys, change, matched);
  return matching(*keys, a);
}

Value list_all(Context& context, const NoArgs& /*a*/) {
  const auto keys = store::Keys::open(context.config());
  Dict ids;
  for (const KeyState state : store::key_states) ids.set(store::folder_name(state), keys->list(state));
  Strings own = os::list_directory(context.config().text("pki_dir"));
  std::erase_if(own, [](const std::string& name) { return !name.ends_with(".pem") && !name.ends_with(".pub"); });
  ids.set("local", own);
  return ids;
}

Value finger(Context& context, const KeyArgs& a) {
  const auto keys = store::Keys::open(context.config());
  return client::describe_keys(*keys, matching(*keys, a), [&](const std::string& pem) {
    return fingerprint(pem, a.hash_type.empty() ? context.config().text("hash_type") : a.hash_type);
  });
}

}  // namespace

void declare_manage_runners(Module& module) {
  of_target(module.function("manage.status", &status, "List the minions that are up, and those that are down.")
                .inert({"output"}, "The result is always returned."))
      .example("salt-run manage.status");
  of_target(
      module.function("manage.up", &up, "List the minions that are connected or, on Salt's protocol, answer a ping."));
  of_target(module.function("manage.down", &down, "List the minions that are not.")
                .optional("removekeys", &StatusArgs::removekeys, "Also delete their keys."));
  for (const char* alias : {"manage.present", "manage.alived", "manage.joined"})
    module.function_alias(alias, "manage.up");
  for (const char* alias : {"manage.not_present", "manage.not_alived"}) module.function_alias(alias, "manage.down");
  module.function("manage.salt_protocol", &salt_protocol,
                  "List the accepted minions that do not use the private channel.");
  module.function("manage.versions", &versions, "Group the minions by the Salt version that they report.");
}

void declare_minions_runners(Module& module) {
  module.function("minions.connected", &connected,
                  "List the minions that are connected or, on Salt's protocol, answer a ping within a second.");
}

void declare_key_runners(Module& module) {
  constexpr std::string_view match_doc = "Globs for the ids.";
  constexpr std::string_view denied_doc = "Denied keys too.";
  module.function("key.list_all", &list_all, "List all keys by their state, and the master's own as `local`.");
  module.function("key.finger", &finger, "Return the fingerprints of keys.")
      .required("match", &KeyArgs::match, match_doc)
      .optional("hash_type", &KeyArgs::hash_type, "The hash; the setting `hash_type` without it.");
  module.function("key.accept", &change_matching<client::KeyChange::accept>, "Accept pending keys.")
      .required("match", &KeyArgs::match, match_doc)
      .optional("include_rejected", &KeyArgs::include_rejected, "Rejected keys too.")
      .optional("include_denied", &KeyArgs::include_denied, denied_doc);
  module.function("key.reject", &change_matching<client::KeyChange::reject>, "Reject pending keys.")
      .required("match", &KeyArgs::match, match_doc)
      .optional("include_accepted", &KeyArgs::include_accepted, "Accepted keys too.")
      .optional("include_denied", &KeyArgs::include_denied, denied_doc);
  module.function("key.delete", &change_matching<client::KeyChange::remove>, "Delete keys.")
      .required("match", &KeyArgs::match, match_doc);
}

}  // namespace brine::runners
