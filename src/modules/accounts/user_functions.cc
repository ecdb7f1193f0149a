#include "base/data.h"
#include "base/text.h"
#include "function/registry.h"
#include "modules/accounts/accounts.h"
#include "modules/shared/answer.h"
#include "modules/shared/ownership.h"
#include "os/crypt.h"

namespace brine::modules {
namespace {

struct ChangeArgs {
  std::string name;
  Value value;
  bool extra = false;
  bool force = false;
  std::string salt;
  std::string algorithm = "sha512";
};

using A = ChangeArgs;

void add(Context& context, const UserArgs& args) { add_user(context, args, comma_list(args.groups)); }
void remove(Context& context, const A& args) { delete_user(context, args.name, args.extra, args.force); }

Value info(Context&, const A& args) { return user_info(args.name); }
Value primary_group(Context&, const A& args) { return group_name_of(existing_user(args.name).gid); }

Value list_groups(Context&, const A& args) {
  const auto user = os::find_user(args.name);
  return user ? groups_of(*user) : Strings{};
}

Value list_users(Context&, const NoArgs&) {
  Strings names;
  for (const os::User& user : os::all_users()) names.push_back(user.name);
  return sorted(names);
}

Value getent(Context&, const NoArgs&) {
  List users;
  for (const os::User& user : os::all_users()) users.emplace_back(user_info(user.name));
  return users;
}

Value modify(Context& context, const A& args, const Strings& options) {
  existing_user(args.name);
  if (args.value.is_none()) throw Error("The new value is missing");
  return answer(context, [&] { modify_user(context, args.name, options); });
}

Value chuid(Context& context, const A& args) { return modify(context, args, {"--uid", args.value.str()}); }
Value chgid(Context& context, const A& args) { return modify(context, args, {"--gid", args.value.str()}); }
Value chshell(Context& context, const A& args) { return modify(context, args, {"--shell", args.value.str()}); }
Value rename(Context& context, const A& args) { return modify(context, args, {"--login", args.value.str()}); }
Value chhome(Context& context, const A& args) {
  return modify(context, args, {args.extra ? "-md" : "-d", args.value.str()});
}

Value chgroups(Context& context, const A& args) {
  const Strings options{args.extra ? "-aG" : "-G", join(comma_list(args.value), ",")};
  return answer(context, [&] { modify_user(context, args.name, options); });
}

template <int field>
Value change_gecos(Context& context, const A& args) {
  const Dict fields{{gecos_fields[field], args.value.is_none() ? "" : args.value}};
  return answer(context, [&] { set_gecos(context, args.name, fields); });
}

Value shadow(Context&, const A& args) { return shadow_info(args.name); }
Value default_hash(Context&, const NoArgs&) { return "!"; }

Value set_password(Context& context, const A& args) {
  // What a slip of quoting or a missing pillar key leaves must not open the account.
  if (!args.value.is_string() && !args.value.is_int()) {
    throw Error("The password hash must be text, not {}; shadow.del_password removes a password",
                args.value.type_name());
  }
  return answer(context, [&] { set_password_hash(context, args.name, args.value.str()); });
}

void delete_password(Context& context, const A& args) { set_password_hash(context, args.name, ""); }

template <bool locked>
Value set_lock(Context& context, const A& args) {
  return answer(context, [&] { set_password_lock(context, args.name, locked); });
}

Value gen_password(Context&, const A& args) {
  if (args.value.is_none()) throw Error("The password is missing");
  const auto hash = os::crypt_password(args.value.str(), crypt_setting(args.algorithm, args.salt));
  if (!hash) throw Error("The password is too long, or the salt '{}' cannot be used", args.salt);
  return *hash;
}

constexpr const char* ageing_fields[] = {"lstchg", "min", "max", "warn", "inact", "expire"};

template <int field>
Value change_ageing(Context& context, const A& args) {
  return answer(context, [&] { set_ageing(context, args.name, ageing_fields[field], args.value); });
}

Declaration<A> on_user(Module& module, std::string_view name, Value (*body)(Context&, const A&), std::string_view doc,
                       std::string_view example) {
  return module.function(name, body, doc).required("name", &A::name, "The user.").example(example);
}

Declaration<A> setter(Module& module, std::string_view name, Value (*body)(Context&, const A&),
                      std::string_view parameter, std::string_view doc, std::string_view example) {
  return on_user(module, name, body, doc, example).required(parameter, &A::value, "The new value.");
}

}  // namespace

void declare_user_functions(Module& module) {
  auto adding = module.function("user.add", &answering<UserArgs, &add>, "Create a user.");
  declare_user_options(adding).example("salt '*' user.add deploy shell=/bin/bash");
  on_user(module, "user.delete", &answering<A, &remove>, "Remove a user.", "salt '*' user.delete deploy remove=True")
      .optional("remove", &A::extra, "Remove the home too.")
      .optional("force", &A::force, "Even while the user is logged in.");
  on_user(module, "user.info", &info, "Return a user's account; empty when there is none.", "salt '*' user.info root");
  on_user(module, "user.list_groups", &list_groups, "List a user's groups.", "salt '*' user.list_groups root");
  on_user(module, "user.primary_group", &primary_group, "Return a user's primary group.",
          "salt '*' user.primary_group root");
  module.function("user.list_users", &list_users, "List all users.").example("salt '*' user.list_users");
  module.function("user.getent", &getent, "Return every account.")
      .inert({"refresh"}, "It is never stale.")
      .example("salt '*' user.getent");
  setter(module, "user.chuid", &chuid, "uid", "Change the user id.", "salt '*' user.chuid deploy 4100");
  setter(module, "user.chgid", &chgid, "gid", "Change the primary group.", "salt '*' user.chgid deploy 4100");
  setter(module, "user.chshell", &chshell, "shell", "Change the shell.", "salt '*' user.chshell deploy /bin/sh");
  setter(module, "user.rename", &rename, "new_name", "Rename a user.", "salt '*' user.rename deploy robot");
  setter(module, "user.chhome", &chhome, "home", "Change the home.", "salt '*' user.chhome deploy /srv/deploy")
      .optional("persist", &A::extra, "Move its content there.");
  setter(module, "user.chgroups", &chgroups, "groups", "Set the other groups.",
         "salt '*' user.chgroups deploy adm,staff")
      .optional("append", &A::extra, "Keep the present ones.");
  setter(module, "user.chfullname", &change_gecos<0>, "fullname", "Change the full name.",
         "salt '*' user.chfullname deploy Robot");
  setter(module, "user.chroomnumber", &change_gecos<1>, "roomnumber", "Change the room.",
         "salt '*' user.chroomnumber deploy 12");
  setter(module, "user.chworkphone", &change_gecos<2>, "workphone", "Change the telephone at work.",
         "salt '*' user.chworkphone deploy 5550100");
  setter(module, "user.chhomephone", &change_gecos<3>, "homephone", "Change the telephone at home.",
         "salt '*' user.chhomephone deploy 5550101");
  setter(module, "user.chother", &change_gecos<4>, "other", "Change the rest of the comment field.",
         "salt '*' user.chother deploy ops");
}

void declare_shadow(Module& module) {
  on_user(module, "shadow.info", &shadow, "Return a user's password hash and its ageing.", "salt '*' shadow.info root");
  on_user(module, "shadow.del_password", &answering<A, &delete_password>, "Let a user in without a password.",
          "salt '*' shadow.del_password kiosk");
  on_user(module, "shadow.lock_password", &set_lock<true>, "Lock a password.", "salt '*' shadow.lock_password deploy");
  on_user(module, "shadow.unlock_password", &set_lock<false>, "Unlock a password.",
          "salt '*' shadow.unlock_password deploy");
  setter(module, "shadow.set_password", &set_password, "password", "Set a password hash.",
         "salt '*' shadow.set_password deploy '$6$...'")
      .inert({"use_usermod"}, "The hash is never put on a command line.");
  setter(module, "shadow.set_date", &change_ageing<0>, "date", "Set the day of the last change.",
         "salt '*' shadow.set_date deploy 0");
  setter(module, "shadow.set_mindays", &change_ageing<1>, "mindays", "Set the least days between changes.",
         "salt '*' shadow.set_mindays deploy 1");
  setter(module, "shadow.set_maxdays", &change_ageing<2>, "maxdays", "Set the most days between changes.",
         "salt '*' shadow.set_maxdays deploy 90");
  setter(module, "shadow.set_warndays", &change_ageing<3>, "warndays", "Set the days of warning.",
         "salt '*' shadow.set_warndays deploy 7");
  setter(module, "shadow.set_inactdays", &change_ageing<4>, "inactdays", "Set the days of grace.",
         "salt '*' shadow.set_inactdays deploy 7");
  setter(module, "shadow.set_expire", &change_ageing<5>, "expire", "Set the day the account ends.",
         "salt '*' shadow.set_expire deploy -1");
  module.function("shadow.default_hash", &default_hash, "Return the hash of no password.")
      .self_contained()
      .example("salt '*' shadow.default_hash");
  module.function("shadow.gen_password", &gen_password, "Hash a password.")
      .required("password", &A::value, "The password.")
      .optional("crypt_salt", &A::salt, "The salt; random by default.")
      .optional("algorithm", &A::algorithm, "md5, sha256 or sha512.")
      .example("salt '*' shadow.gen_password 'correct horse'");
}

}  // namespace brine::modules
