#include <algorithm>
#include <chrono>

#include "base/data.h"
#include "base/regex.h"
#include "base/text.h"
#include "function/plan.h"
#include "function/registry.h"
#include "modules/accounts/accounts.h"
#include "modules/shared/confirm.h"
#include "modules/shared/ownership.h"
#include "modules/shared/tool.h"
#include "os/crypt.h"
#include "os/path.h"

namespace brine::modules {
namespace {

constexpr const char* redacted = "XXX-REDACTED-XXX";

struct PresentArgs : UserArgs {
  Value optional_groups;
  bool remove_groups = true;
  bool persist_home = false;
  Value password;  // None, False and "" all leave it alone
  bool hash_password = false;
  bool enforce_password = true;
  bool empty_password = false;
  std::optional<bool> password_lock;
  Value date;
  Value mindays;
  Value maxdays;
  Value inactdays;
  Value warndays;
  Value expire;
  bool allow_uid_change = false;
  bool allow_gid_change = false;
};

struct AbsentArgs {
  std::string name;
  bool purge = false;
  bool force = false;
};

struct Ageing {
  const char* argument;
  const char* field;
  Value PresentArgs::*member;
};

constexpr Ageing ageings[] = {
    {"date", "lstchg", &PresentArgs::date},       {"mindays", "min", &PresentArgs::mindays},
    {"maxdays", "max", &PresentArgs::maxdays},    {"inactdays", "inact", &PresentArgs::inactdays},
    {"warndays", "warn", &PresentArgs::warndays}, {"expire", "expire", &PresentArgs::expire}};

Strings missing_groups(const PresentArgs& args) {
  Strings names = comma_list(args.groups);
  std::erase_if(names, [](const std::string& name) { return name.empty() || os::find_group(name); });
  return names;
}

/// An earlier state may be about to make them, so only a real run can tell.
void require_groups(const PresentArgs& args) {
  const Strings missing = missing_groups(args);
  if (!missing.empty()) throw Error("The following group(s) are not present: {}", join(missing, ","));
}

Strings asked_groups(const PresentArgs& args) {
  Strings names = comma_list(args.groups);
  for (const std::string& name : comma_list(args.optional_groups)) {
    if (os::find_group(name)) names.push_back(name);
  }
  return names;
}

Strings as_set_without(const Strings& names, const std::string& excluded) {
  Strings unique;
  for (const std::string& name : sorted(names)) {
    if (!name.empty() && name != excluded && !contains(unique, name)) unique.push_back(name);
  }
  return unique;
}

/// Several names may share one id, and an account's groups are known by their ids.
Strings by_first_names(Strings groups) {
  for (std::string& name : groups) {
    if (const auto group = os::find_group(name)) name = group_name_of(group->gid).str();
  }
  return groups;
}

/// As /etc/shadow has it: a date such as 2030-01-31 becomes days since 1970.
std::string days_of(const Value& given) {
  static const Regex date(R"((\d{4})-(\d\d)-(\d\d))");
  std::string text = given.str();
  const auto match = date.full_match(text);
  if (!match) return text;
  const auto number = [&](std::size_t group) { return static_cast<int>(parse_int((*match)[group]).value_or(0)); };
  const std::chrono::sys_days day = std::chrono::year(number(1)) / number(2) / number(3);
  return std::to_string(day.time_since_epoch().count());
}

/// With its lock, so that the account is at no moment open.
std::string hash_to_set(const PresentArgs& args) {
  std::optional<std::string> hash = args.empty_password ? "" : args.password.str();
  if (args.hash_password && !args.empty_password) hash = os::crypt_password(*hash, crypt_setting("sha512", ""));
  if (!hash) throw Error("The password cannot be hashed: it is too long");
  return args.password_lock == true && !hash->starts_with('!') ? "!" + *hash : *hash;
}

bool needs_password(const PresentArgs& args, const std::string& current) {
  const std::string unlocked = args.password_lock && current.starts_with('!') ? current.substr(1) : current;
  if (args.empty_password) return !(args.password_lock == true ? unlocked : current).empty();
  if (!args.password.truthy()) return false;
  if (!args.enforce_password && !strip(current, "!").empty()) return false;
  if (!args.hash_password) return current != args.password.str() && unlocked != args.password.str();
  return unlocked.empty() || os::crypt_password(args.password.str(), unlocked) != unlocked;
}

void apply_lock(Context& context, const PresentArgs& args) {
  if (args.password_lock) set_password_lock(context, args.name, *args.password_lock);
}

void create_user(Context& context, const PresentArgs& args, Outcome& outcome) {
  require_groups(args);
  add_user(context, args, as_set_without(asked_groups(args), ""));
  outcome.changes = user_info(args.name);
  if (!args.createhome) outcome.changes.set("home", "");
  if (args.password.truthy() || args.empty_password) {
    set_password_hash(context, args.name, hash_to_set(args));
    outcome.changes.set("password", args.empty_password ? "" : redacted);
  }
  apply_lock(context, args);
  for (const Ageing& ageing : ageings) {
    if ((args.*ageing.member).is_none()) continue;
    set_ageing(context, args.name, ageing.field, days_of(args.*ageing.member));
    outcome.changes.set(ageing.argument, args.*ageing.member);
  }
}

/// How an account differs from a state, as a list for the comment and the work that mends each item.
class UserUpdate {
 public:
  UserUpdate(Context& context, const PresentArgs& args, os::User user)
      : context_(context), args_(args), user_(std::move(user)) {
    compare_ids();
    compare_groups();
    compare_home();
    if (!args.shell.empty() && args.shell != user_.shell) modify("shell", args.shell, {"--shell", args.shell});
    compare_password();
    const Dict gecos = args.gecos();
    const Dict info = gecos.empty() ? Dict() : user_info(args.name);  // it lists the groups again, which is slow
    for (const auto& [field, value] : gecos) {
      if (info.get(field.str()) == value) continue;
      add(field.str(), value,
          [&context, &args, fields = Dict{{field, value}}] { set_gecos(context, args.name, fields); });
    }
  }

  Plan plan() const {
    if (work_.empty()) return Plan::nothing(fmt::format("User {} is present and up to date", args_.name));
    return Plan::of(
        "The following user attributes are set to be changed:\n" + listing_, fmt::format("Updated user {}", args_.name),
        {.apply = [&args = args_, work = work_](Outcome& outcome) { run_and_report(args, work, outcome); }});
  }

 private:
  using Work = std::function<void()>;

  static Dict snapshot(const std::string& name) {
    Dict facts = user_info(name);
    facts.update(shadow_info(name));
    if (!os::is_directory(facts.get("home").str()))
      facts.set("home", List{facts.get("home")});  // so that making it counts
    return facts;
  }

  static void run_and_report(const PresentArgs& args, const std::vector<Work>& work, Outcome& outcome) {
    require_groups(args);
    const Dict before = snapshot(args.name);
    try {
      for (const Work& item : work) item();
    } catch (const Error& error) {
      outcome.fail(fmt::format("Failed to update user {}: {}", args.name, error.message()));
    }
    for (const auto& [key, value] : snapshot(args.name)) {
      if (before.get(key.str()) == value) continue;
      outcome.changes.set(key, key == Value("passwd") ? redacted
                               : key == Value("home") ? to_strings(value).front()
                                                      : value);
    }
  }

  void add(const std::string& what, const Value& value, Work work) {
    listing_ += fmt::format("{}: {}\n", what, value);
    work_.push_back(std::move(work));
  }

  void modify(const std::string& what, const Value& value, const Strings& options) {
    add(what, value, [&context = context_, name = args_.name, options] { modify_user(context, name, options); });
  }

  void compare_ids() {
    Strings refusals;
    const auto refuse = [&](std::string_view id, unsigned from, const Value& to) {
      refusals.push_back(
          fmt::format("- Changing {0} ({1} -> {2}) not permitted, set allow_{0}_change to True to force this change. "
                      "Note that this will not change file ownership.",
                      id, from, to));
    };
    if (args_.uid && *args_.uid != user_.uid) {
      if (!args_.allow_uid_change) refuse("uid", user_.uid, *args_.uid);
      modify("uid", *args_.uid, {args_.unique ? "-u" : "-ou", std::to_string(*args_.uid)});
    }
    const bool has_own_group = args_.usergroup == true && os::find_group(args_.name);
    const Value group = args_.has_gid() ? args_.gid : has_own_group ? Value(args_.name) : Value();
    const auto gid = group.is_none() ? user_.gid : gid_of(context_, group);
    if (gid != user_.gid) {
      if (!args_.allow_gid_change) refuse("gid", user_.gid, gid ? Value(*gid) : group);
      modify("gid", gid ? Value(*gid) : group, {"--gid", group.str()});
    }
    primary_group_ = (gid ? group_name_of(*gid) : group).str();
    if (refusals.empty()) return;
    throw Error("Encountered error checking for needed changes. Additional info follows:\n\n{}", join(refusals, "\n"));
  }

  void compare_groups() {
    const Strings current =
        as_set_without(as_set_without(groups_of(user_), group_name_of(user_.gid).str()), primary_group_);
    Strings wanted = asked_groups(args_);
    const bool lists_groups = !args_.groups.is_none() || !wanted.empty();
    if (!lists_groups || !args_.remove_groups) extend(wanted, current);
    wanted = as_set_without(wanted, primary_group_);
    if (as_set_without(by_first_names(wanted), primary_group_) != current)
      modify("groups", wanted, {"--groups", join(wanted, ",")});
  }

  void compare_home() {
    const std::string home = args_.home.empty() ? user_.home : args_.home;
    if (home != user_.home) modify("home", home, {args_.persist_home ? "-md" : "-d", home});
    if (!args_.createhome || os::exists(home)) return;
    add("homeDoesNotExist", home, [name = args_.name, home] {
      const os::User user = existing_user(name);
      os::make_directories(os::dir_name(os::normalize_path(home)));
      os::make_directories(home, {.uid = user.uid, .gid = user.gid});
    });
  }

  void compare_password() {
    const Dict shadow = shadow_info(args_.name);
    const std::string current = shadow.get("passwd").str();
    const bool sets_password = needs_password(args_, current);
    if (sets_password) {
      add("passwd", redacted,
          [&context = context_, &args = args_] { set_password_hash(context, args.name, hash_to_set(args)); });
    }
    if (args_.password_lock && (sets_password || current.starts_with('!') != *args_.password_lock)) {
      add("password_lock", *args_.password_lock, [&context = context_, &args = args_] { apply_lock(context, args); });
    }
    for (const Ageing& ageing : ageings) {
      const Value& days = args_.*ageing.member;
      // A new password also moves the day of the last change.
      const bool is_reset = sets_password && ageing.member == &PresentArgs::date;
      if (days.is_none() || (days_of(days) == shadow.get(ageing.field).str() && !is_reset)) continue;
      // Salt takes this for "leave it", where chage would end the account.
      if (ageing.member == &PresentArgs::expire && !days.truthy()) continue;
      add(ageing.argument, days, [&context = context_, name = args_.name, ageing, days] {
        set_ageing(context, name, ageing.field, days_of(days));
      });
    }
  }

  Context& context_;
  const PresentArgs& args_;
  os::User user_;
  std::string primary_group_;
  std::string listing_;
  std::vector<Work> work_;
};

Plan present(Context& context, const PresentArgs& args) {
  operand(args.name, "user name");
  args.gecos();
  if (args.password.truthy() && !args.password.is_string() && !args.password.is_number())
    throw Error(args.password.pos(), "The password must be text, not {}; put it in quotes", args.password.type_name());
  if (auto user = os::find_user(args.name)) return UserUpdate(context, args, std::move(*user)).plan();
  const Strings pending = missing_groups(args);
  return Plan::of(fmt::format("User {} set to be added{}", args.name,
                              pending.empty() ? "" : fmt::format(" (pending groups: {})", join(pending, ", "))),
                  fmt::format("New user {} created", args.name),
                  {.apply = [&context, &args](Outcome& outcome) { create_user(context, args, outcome); }});
}

Plan absent(Context& context, const AbsentArgs& args) {
  const auto user = os::find_user(args.name);
  if (!user) return Plan::nothing(fmt::format("User {} is not present", args.name));
  return Plan::of(fmt::format("User {} set for removal", args.name), fmt::format("Removed user {}", args.name),
                  {.changes = {{args.name, "removed"}},
                   .forecast = Dict{},
                   .apply = [&context, &args, groups = groups_of(*user)](Outcome& outcome) {
                     delete_user(context, args.name, args.purge, args.force);
                     for (const std::string& group : groups) {
                       if (!os::find_group(group)) outcome.changes.set(group + " group", "removed");
                     }
                   }});
}

}  // namespace

void declare_user_states(Module& module) {
  using A = PresentArgs;
  auto state = module.state("user.present", &confirmed<A, &present>, "Create a user, or change what differs.");
  declare_user_options(state)
      .optional("optional_groups", &A::optional_groups, "Groups to join if they exist.")
      .optional("remove_groups", &A::remove_groups, "Leave the groups that neither list names.")
      .optional("persist_home", &A::persist_home, "Move the content when the home changes.")
      .optional("password", &A::password, "The password hash; an empty one changes nothing.")
      .optional("hash_password", &A::hash_password, "`password` is the password itself.")
      .optional("enforce_password", &A::enforce_password, "Put the password back when the user has changed it.")
      .optional("empty_password", &A::empty_password, "Let the user in without a password.")
      .optional("password_lock", &A::password_lock, "Lock or unlock the password.")
      .optional("date", &A::date, "The day of the last password change, counted from 1970.")
      .optional("mindays", &A::mindays, "The least days between password changes.")
      .optional("maxdays", &A::maxdays, "The most days between password changes.")
      .optional("inactdays", &A::inactdays, "Days after that until the account is locked.")
      .optional("warndays", &A::warndays, "Days of warning before that.")
      .optional("expire", &A::expire, "The day the account ends, counted from 1970.")
      .optional("allow_uid_change", &A::allow_uid_change, "Change the id of a user that exists.")
      .optional("allow_gid_change", &A::allow_gid_change, "Change the primary group of a user that exists.")
      .example("deploy:\n  user.present:\n    - shell: /bin/bash\n    - groups: [adm]");
  module.state("user.absent", &confirmed<AbsentArgs, &absent>, "Remove a user.")
      .required("name", &AbsentArgs::name, "The user.")
      .optional("purge", &AbsentArgs::purge, "Remove the home too.")
      .optional("force", &AbsentArgs::force, "Even while the user is logged in.")
      .unsupported({"local"})
      .example("alice:\n  user.absent:\n    - purge: True");
}

}  // namespace brine::modules
