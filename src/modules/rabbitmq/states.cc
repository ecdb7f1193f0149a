// RabbitMQ's users, virtual hosts, policies and plugins.

#include "base/data.h"
#include "base/text.h"
#include "formats/json.h"
#include "function/registry.h"
#include "modules/rabbitmq/broker.h"
#include "modules/shared/resource.h"

namespace brine::modules {
namespace {

using namespace rabbitmq;

struct StateArgs : BrokerArgs {
  bool force = false;
  List permissions;
};

/// As in Salt, the comment of a real run is what rabbitmqctl said.
Plan plan_quoting(const Change& change, std::function<std::string()> make) {
  return Plan::of(change.would, "", {.changes = change.changes, .apply = [make = std::move(make)](Outcome& outcome) {
                                       outcome.comment = make();
                                     }});
}

/// `{vhost: {configure, write, read}}`
Dict wanted_permissions(const StateArgs& args) {
  Dict wanted;
  for (const Value& item : args.permissions) {
    for (const auto& [vhost, value] : item.as_dict()) {
      Strings patterns;
      for (const Value& pattern : to_list(value)) patterns.push_back(pattern.is_none() ? "" : pattern.str());
      if (patterns.size() != 3)
        throw Error(value.pos(), "The permissions for '{}' must be three patterns: configure, write, read", vhost);
      wanted.set(vhost.str(), Dict{{"configure", patterns[0]}, {"write", patterns[1]}, {"read", patterns[2]}});
    }
  }
  return wanted;
}

Step step_of(Dict changes, std::function<void()> make) {
  return {.changes = std::move(changes), .apply = [make = std::move(make)](Outcome&) { make(); }};
}

void plan_permissions(Context& context, const StateArgs& args, Plan& plan) {
  const Dict held = permissions_of(context, args);
  for (const auto& [vhost, wanted] : wanted_permissions(args)) {
    const Value& old = held.get(vhost.str());
    if (old == wanted) continue;
    Dict report{{"new", Dict{{vhost, wanted}}}};
    if (!old.is_none()) report.set("old", old);
    const Strings command{"set_permissions", "--vhost=" + vhost.str()};
    const Strings operands{args.name, wanted["configure"].str(), wanted["write"].str(), wanted["read"].str()};
    plan.steps.push_back(
        step_of({{"perms", report}}, [=, &context, &args] { control(context, args, command, operands); }));
  }
}

Change user_creation(const StateArgs& args) {
  return {.would = fmt::format("User '{}' is set to be created.", args.name),
          .changes = {{"user", Dict{{"old", ""}, {"new", args.name}}}}};
}

Plan plan_user(Context& context, const StateArgs& args) {
  const Value user = find_user(context, args);
  Plan plan{.would = fmt::format("Configuration for '{}' will change.", args.name),
            .did = fmt::format("'{}' was configured.", args.name)};
  if (user.is_none()) {
    plan.would = user_creation(args).would;
    plan.steps.push_back(step_of(user_creation(args).changes, [&context, &args] { add_user(context, args); }));
  } else if (args.password ? !has_password(args, user) : args.force && user["password_hash"].truthy()) {
    const Dict report{{"old", args.password ? "" : "Removed password."}, {"new", args.password ? "Set password." : ""}};
    plan.steps.push_back(step_of({{"password", report}}, [&context, &args] { set_password(context, args); }));
  }
  const Strings tags = to_strings(user["tags"]);
  if (!args.tags.is_none() && sorted(tags) != sorted(tags_of(args))) {
    // Salt reads no tags as one empty tag.
    const Dict report{{"old", tags.empty() ? Strings{""} : tags}, {"new", tags_of(args)}};
    plan.steps.push_back(step_of({{"tags", report}}, [&context, &args] { set_tags(context, args); }));
  }
  plan_permissions(context, args, plan);
  if (user.is_none()) {
    for (std::size_t later = 1; later < plan.steps.size(); ++later) plan.steps[later].forecast = Dict();
  }
  if (!plan.steps.empty()) return plan;
  const bool has_details = args.force || args.tags.truthy() || !args.permissions.empty();
  return Plan::nothing(has_details ? fmt::format("'{}' is already in the desired state.", args.name)
                                   : fmt::format("User '{}' is already present.", args.name));
}

Plan user_present(Context& context, const StateArgs& args) {
  check_password(args);
  wanted_permissions(args);
  return plan_with_tool(context, user_creation(args), [&context, &args] { return plan_user(context, args); });
}

Plan user_absent(Context& context, const StateArgs& args) {
  return plan_absent(context, [&context, &args] { return !find_user(context, args).is_none(); },
                     fmt::format("The user '{}' is not present.", args.name),
                     {fmt::format("The user '{}' will be removed.", args.name),
                      fmt::format("The user '{}' was removed.", args.name),
                      {{"name", Dict{{"old", args.name}, {"new", ""}}}},
                      [&context, &args] { control(context, args, {"delete_user"}, {args.name}); }});
}

template <bool wanted>
Plan vhost(Context& context, const StateArgs& args) {
  const Change change{.would = fmt::format("Virtual Host '{}' will be {}.", args.vhost, wanted ? "created" : "removed"),
                      .changes = {{"old", wanted ? "" : args.vhost}, {"new", wanted ? args.vhost : ""}}};
  return plan_with_tool(context, change, [change, &context, &args] {
    if (has_vhost(context, args) == wanted) {
      return Plan::nothing(
          fmt::format("Virtual Host '{}' {}.", args.vhost, wanted ? "already exists" : "is not present"));
    }
    return plan_quoting(change, [&context, &args] {
      return control(context, args, {wanted ? "add_vhost" : "delete_vhost"}, {args.vhost});
    });
  });
}

Plan policy_present(Context& context, const StateArgs& args) {
  const Value definition = definition_of(args);
  const std::string subject = fmt::format("Policy {} {}", args.vhost, args.name);
  const Change creation{.would = subject + " is set to be created", .changes = {{"old", Dict()}, {"new", args.name}}};
  return plan_with_tool(context, creation, [=, &context, &args] {
    const Value found = policies_of(context, args).get(args.name);
    if (found.is_none()) return plan_quoting(creation, [&context, &args] { return set_policy(context, args); });
    Strings updates;
    if (found["pattern"] != args.pattern) updates.emplace_back("Pattern");
    if (formats::parse_json(found["definition"].str()) != definition) updates.emplace_back("Definition");
    if (!args.apply_to.empty() && found["apply_to"] != args.apply_to) updates.emplace_back("Applyto");
    if (found["priority"] != std::to_string(args.priority)) updates.emplace_back("Priority");
    if (updates.empty()) return Plan::nothing(subject + " is already present");
    return plan_quoting({.would = subject + " is set to be updated", .changes = {{"old", found}, {"new", updates}}},
                        [&context, &args] { return set_policy(context, args); });
  });
}

Plan policy_absent(Context& context, const StateArgs& args) {
  return plan_absent(context, [&context, &args] { return policies_of(context, args).contains(args.name); },
                     fmt::format("Policy '{} {}' is not present.", args.vhost, args.name),
                     {fmt::format("Policy '{} {}' will be removed.", args.vhost, args.name),
                      "Deleted",
                      {{"old", args.name}, {"new", ""}},
                      [&context, &args] {
                        control(context, args, {"clear_policy", "--vhost=" + args.vhost}, {args.name});
                      }});
}

template <bool wanted>
Plan plugin(Context& context, const StateArgs& args) {
  const std::string verb = wanted ? "enable" : "disable";
  const Change change{fmt::format("Plugin '{}' is set to be {}d.", args.name, verb),
                      fmt::format("Plugin '{}' was {}d.", args.name, verb),
                      {{"old", wanted ? "" : args.name}, {"new", wanted ? args.name : ""}},
                      [verb, &context, &args] { switch_plugin(context, args, verb); }};
  return plan_with_tool(context, change, [verb, change, &context, &args] {
    if (is_enabled(context, args) != wanted) return plan_of(change);
    return Plan::nothing(fmt::format("Plugin '{}' is already {}d.", args.name, verb));
  });
}

using A = StateArgs;

Declaration<A> named(Declaration<A> declaration) { return declaration.required("name", &A::name, "Its name."); }
void with_runas(Declaration<A> declaration) { declaration.optional("runas", &A::runas, runas_doc); }

}  // namespace

void declare_rabbitmq_user(Module& module) {
  with_runas(named(module.state("rabbitmq_user.present", &user_present, "Have a user."))
                 .optional("password", &A::password, "Its password.")
                 .optional("force", &A::force, "Without `password`, take away the one that it has.")
                 .optional("tags", &A::tags, "Its tags, such as `administrator`.")
                 .optional("perms", &A::permissions, "A list of `VHOST: [CONFIGURE, WRITE, READ]`, each a pattern."));
  with_runas(named(module.state("rabbitmq_user.absent", &user_absent, "Have no such user.")));
}

void declare_rabbitmq_vhost(Module& module) {
  module.state("rabbitmq_vhost.present", &vhost<true>, "Have a virtual host.").required("name", &A::vhost, "Its name.");
  module.state("rabbitmq_vhost.absent", &vhost<false>, "Have no such virtual host, nor its queues.")
      .required("name", &A::vhost, "Its name.");
}

void declare_rabbitmq_policy(Module& module) {
  with_runas(named(module.state("rabbitmq_policy.present", &policy_present, "Have a policy."))
                 .required("pattern", &A::pattern, "A pattern for the names that it applies to.")
                 .required("definition", &A::definition, "What it sets, as a dict or as JSON.")
                 .optional("priority", &A::priority, "Of the policies that match, the highest applies.")
                 .optional("vhost", &A::vhost, "The virtual host.")
                 .optional("apply_to", &A::apply_to, "queues, exchanges or all."));
  with_runas(named(module.state("rabbitmq_policy.absent", &policy_absent, "Have no such policy."))
                 .optional("vhost", &A::vhost, "The virtual host."));
}

void declare_rabbitmq_plugin(Module& module) {
  with_runas(named(module.state("rabbitmq_plugin.enabled", &plugin<true>, "Have a plugin enabled.")));
  with_runas(named(module.state("rabbitmq_plugin.disabled", &plugin<false>, "Have a plugin disabled.")));
}

}  // namespace brine::modules
