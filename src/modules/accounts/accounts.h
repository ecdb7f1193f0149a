#pragma once

#include <optional>
#include <span>
#include <string>

#include "function/context.h"
#include "function/declaration.h"
#include "os/accounts.h"
#include "os/process.h"

/// Reading accounts, and changing them through the commands of the shadow suite.
namespace brine::modules {

/// The comma-separated parts of a user's comment field, in their order.
inline constexpr const char* gecos_fields[] = {"fullname", "roomnumber", "workphone", "homephone", "other"};

struct UserArgs {
  std::string name;
  std::optional<std::int64_t> uid;
  Value gid;
  Value groups;
  std::string home;
  std::string shell;
  bool unique = true;
  bool system = false;
  std::optional<std::string> fullname;
  std::optional<std::string> roomnumber;
  std::optional<std::string> workphone;
  std::optional<std::string> homephone;
  std::optional<std::string> other;
  bool createhome = true;
  bool nologinit = false;
  std::optional<bool> usergroup;

  bool has_gid() const { return !gid.is_none() && gid != Value(""); }
  /// Those of gecos_fields that are given.
  Dict gecos() const;
};

/// What user.info returns; empty for an unknown user.
Dict user_info(const std::string& name);
/// What group.info returns; empty for an unknown group.
Dict group_info(const std::string& name);
/// What shadow.info returns: name, passwd, lstchg, min, max, warn, inact and expire.
Dict shadow_info(const std::string& name);
/// Sorted, with the primary group.
Strings groups_of(const os::User& user);
os::User existing_user(const std::string& name);

enum class AccountPart { user, group, memberships };
/// Runs a command that may change these parts of the accounts called `name`. An undo puts the last one back first.
void change_accounts(Context& context, const std::string& name, std::span<const AccountPart> parts,
                     const os::Command& command);

void add_user(Context& context, const UserArgs& args, const Strings& groups);
void delete_user(Context& context, const std::string& name, bool remove_home, bool force);
/// Runs usermod with these options.
void modify_user(Context& context, const std::string& name, const Strings& options);
void set_gecos(Context& context, const std::string& name, const Dict& fields);

/// The hash goes through a pipe, so that no process list shows it.
void set_password_hash(Context& context, const std::string& name, const std::string& hash);
/// Throws when the password stays as it was: one that is nothing but its lock cannot be unlocked.
void set_password_lock(Context& context, const std::string& name, bool locked);
/// `field` is a key of shadow_info(), and `days` a number or a date.
void set_ageing(Context& context, const std::string& name, std::string_view field, const Value& days);
/// A setting for os::crypt_password(); without `salt`, a random one.
std::string crypt_setting(const std::string& algorithm, const std::string& salt);

template <class A>
Declaration<A>& declare_user_options(Declaration<A>& declaration) {
  return declaration.required("name", &A::name, "The user.")
      .optional("uid", &A::uid, "The user id.")
      .optional("gid", &A::gid, "The primary group, by name or id.")
      .optional("groups", &A::groups, "The other groups.")
      .optional("home", &A::home, "The home folder.")
      .optional("shell", &A::shell, "The login shell.")
      .optional("unique", &A::unique, "Refuse a user id that is taken.")
      .optional("system", &A::system, "Take the id from the range of system accounts.")
      .optional("fullname", &A::fullname, "The full name.")
      .optional("roomnumber", &A::roomnumber, "The room.")
      .optional("workphone", &A::workphone, "The telephone at work.")
      .optional("homephone", &A::homephone, "The telephone at home.")
      .optional("other", &A::other, "The rest of the comment field.")
      .optional("createhome", &A::createhome, "Create the home folder.")
      .optional("nologinit", &A::nologinit, "Leave the user out of the lastlog and faillog files.")
      .optional("usergroup", &A::usergroup, "Whether a group of the same name is made.")
      .inert({"loginclass", "win_homedrive", "win_profile", "win_logonscript", "win_description"},
             "Only other systems use it.")
      .unsupported({"root", "local"});
}

}  // namespace brine::modules
