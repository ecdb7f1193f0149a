#include <algorithm>
#include <array>

#include "base/data.h"
#include "base/text.h"
#include "function/plan.h"
#include "function/registry.h"
#include "modules/accounts/accounts.h"
#include "modules/shared/answer.h"
#include "modules/shared/confirm.h"
#include "modules/shared/tool.h"

namespace brine::modules {
namespace {

struct GroupArgs {
  std::string name;
  std::optional<std::int64_t> gid;
  bool system = false;
  bool non_unique = false;
  std::string user;
  Value members;
  Strings added_users;
  Strings removed_users;
};

using A = GroupArgs;

void run_on_group(Context& context, Strings argv, const A& args) {
  argv.push_back(operand(args.name, "group name"));
  change_accounts(context, args.name, std::array{AccountPart::memberships, AccountPart::group}, tool(argv));
}

Strings id_options(const A& args) { return {args.non_unique ? "-og" : "-g", std::to_string(args.gid.value_or(-1))}; }

void add(Context& context, const A& args) {
  Strings argv{"groupadd"};
  if (args.gid) extend(argv, id_options(args));
  if (args.system) argv.push_back("--system");
  run_on_group(context, argv, args);
}

void chgid(Context& context, const A& args) {
  Strings argv{"groupmod"};
  extend(argv, id_options(args));
  run_on_group(context, argv, args);
}

void set_members(Context& context, const A& args, const Strings& members) {
  run_on_group(context, {"gpasswd", "--members", join(members, ",")}, args);
}

void remove(Context& context, const A& args) { run_on_group(context, {"groupdel"}, args); }
void adduser(Context& context, const A& args) { run_on_group(context, {"gpasswd", "--add", args.user}, args); }
void members(Context& context, const A& args) { set_members(context, args, comma_list(args.members)); }
Value info(Context&, const A& args) { return group_info(args.name); }

void deluser(Context& context, const A& args) {
  if (!contains(to_strings(group_info(args.name).get("members")), args.user)) return;
  run_on_group(context, {"gpasswd", "--delete", args.user}, args);
}

Value getent(Context&, const NoArgs&) {
  List groups;
  for (const os::Group& group : os::all_groups()) groups.emplace_back(group_info(group.name));
  return groups;
}

/// gpasswd takes a whole list only when every name on it has an account, and a group may outlive one of its members.
void change_members(Context& context, const A& args, const Strings& current, const Strings& wanted) {
  if (wanted == current) return;
  if (std::all_of(wanted.begin(), wanted.end(),
                  [](const std::string& user) { return os::find_user(user).has_value(); }))
    return set_members(context, args, wanted);
  for (const std::string& user : current) {
    if (!contains(wanted, user)) run_on_group(context, {"gpasswd", "--delete", user}, args);
  }
  Strings unknown;
  for (const std::string& user : wanted) {
    if (contains(current, user)) continue;
    if (os::find_user(user)) {
      run_on_group(context, {"gpasswd", "--add", user}, args);
    } else {
      unknown.push_back(user);
    }
  }
  if (!unknown.empty())
    throw Error("These users do not exist, and were not added to {}: {}", args.name, join(unknown, ", "));
}

Strings without_repeats(const Strings& names) {
  Strings unique;
  for (const std::string& name : names) {
    if (!name.empty() && !contains(unique, name)) unique.push_back(name);
  }
  return unique;
}

void check_members(const A& args) {
  if (!args.members.is_none() && !(args.added_users.empty() && args.removed_users.empty())) {
    throw Error(
        "Error: Conflicting options \"members\" with \"addusers\" and/or \"delusers\" can not be used together. ");
  }
  for (const std::string& user : args.added_users) {
    if (contains(args.removed_users, user))
      throw Error("Error. Same user(s) can not be added and deleted simultaneously");
  }
}

/// Returns the members that the group should have, and adds what changes to `listing`.
Strings wanted_members(const A& args, Strings current, std::string& listing) {
  const auto note = [&](std::string_view what, const Strings& names) {
    listing += fmt::format("{}: {}\n", what, Value(names));
  };
  if (!args.members.is_none()) {
    const Strings wanted = without_repeats(comma_list(args.members));
    if (sorted(wanted) == sorted(without_repeats(current))) return current;
    note("members", wanted);
    return wanted;
  }
  Strings added = without_repeats(args.added_users);
  Strings removed = args.removed_users;
  std::erase_if(added, [&](const std::string& user) { return contains(current, user); });
  std::erase_if(removed, [&](const std::string& user) { return !contains(current, user); });
  if (!added.empty()) note("addusers", added);
  if (!removed.empty()) note("delusers", removed);
  std::erase_if(current, [&](const std::string& user) { return contains(removed, user); });
  extend(current, added);
  return current;
}

Plan plan_creation(Context& context, const A& args, const Strings& wanted) {
  return Plan::of(fmt::format("Group {} set to be added", args.name), fmt::format("New group {} created", args.name),
                  {.apply = [&context, &args, wanted](Outcome& outcome) {
                    if (const auto other = args.gid && !args.non_unique
                                               ? os::find_group(static_cast<unsigned>(*args.gid))
                                               : std::nullopt) {
                      throw Error("Group {} is not present but gid {} is already taken by group {}", args.name,
                                  *args.gid, other->name);
                    }
                    add(context, args);
                    outcome.changes = group_info(args.name);
                    change_members(context, args, {}, wanted);
                    outcome.changes = group_info(args.name);
                  }});
}

Plan present(Context& context, const A& args) {
  check_members(args);
  const auto group = os::find_group(operand(args.name, "group name"));
  const bool renumber = group && args.gid && *args.gid != group->gid;
  std::string listing = renumber ? fmt::format("gid: {}\n", *args.gid) : "";
  const Strings wanted = wanted_members(args, group ? group->members : Strings{}, listing);
  if (!group) return plan_creation(context, args, wanted);
  if (listing.empty()) return Plan::nothing(fmt::format("Group {} is present and up to date", args.name));
  const std::string comment = "The following group attributes are set to be changed:\n" + listing;
  return Plan::of(comment, comment,
                  {.changes = {{"Final", "All changes applied successfully"}},
                   .forecast = Dict{},
                   .apply = [&context, &args, renumber, wanted, current = group->members](Outcome&) {
                     if (renumber) chgid(context, args);
                     change_members(context, args, current, wanted);
                   }});
}

Plan absent(Context& context, const A& args) {
  if (!os::find_group(args.name)) return Plan::nothing("Group not present");
  return Plan::of(fmt::format("Group {} is set for removal", args.name), fmt::format("Removed group {}", args.name),
                  {.changes = {{args.name, ""}}, .forecast = Dict{}, .apply = [&context, &args](Outcome&) {
                     remove(context, args);
                   }});
}

}  // namespace

void declare_group(Module& module) {
  const auto named = [](Declaration<A> declaration, std::string_view example) {
    return declaration.required("name", &A::name, "The group.").example(example);
  };
  const auto numbered = [](Declaration<A> declaration) {
    return declaration.optional("gid", &A::gid, "The group id.")
        .optional("system", &A::system, "Take the id from the range of system groups.")
        .optional("non_unique", &A::non_unique, "Accept an id that is taken.")
        .unsupported({"root", "local"});
  };
  numbered(
      named(module.function("group.add", &answering<A, &add>, "Create a group."), "salt '*' group.add release 4500"));
  numbered(named(module.function("group.chgid", &answering<A, &chgid>, "Change a group's id."),
                 "salt '*' group.chgid release 4501"));
  named(module.function("group.delete", &answering<A, &remove>, "Remove a group."), "salt '*' group.delete release");
  named(module.function("group.info", &info, "Return a group; empty when there is none."), "salt '*' group.info adm");
  named(module.function("group.adduser", &answering<A, &adduser>, "Add a member."), "salt '*' group.adduser adm alice")
      .required("username", &A::user, "The user.");
  named(module.function("group.deluser", &answering<A, &deluser>, "Remove a member."),
        "salt '*' group.deluser adm alice")
      .required("username", &A::user, "The user.");
  named(module.function("group.members", &answering<A, &members>, "Set all members."),
        "salt '*' group.members adm alice,bob")
      .required("members_list", &A::members, "The users.");
  module.function("group.getent", &getent, "Return every group.")
      .inert({"refresh"}, "It is never stale.")
      .example("salt '*' group.getent");

  numbered(named(module.state("group.present", &confirmed<A, &present>, "Create a group, or change what differs."),
                 "release:\n  group.present:\n    - gid: 4500"))
      .optional("members", &A::members, "All its members.")
      .optional("addusers", &A::added_users, "Users who must be members.")
      .optional("delusers", &A::removed_users, "Users who must not be.");
  named(module.state("group.absent", &confirmed<A, &absent>, "Remove a group."), "release:\n  group.absent")
      .unsupported({"local"});
}

}  // namespace brine::modules
