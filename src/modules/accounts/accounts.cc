#include "modules/accounts/accounts.h"

#include <shadow.h>

#include <algorithm>
#include <array>

#include "base/digest.h"
#include "base/error.h"
#include "base/text.h"
#include "modules/shared/ownership.h"
#include "modules/shared/tool.h"
#include "modules/undo/hooks.h"

namespace brine::modules {
namespace {

constexpr int gecos_count = std::size(gecos_fields);

Strings gecos_parts(const std::string& gecos) {
  Strings parts = split(gecos, ",", gecos_count - 1);
  parts.resize(gecos_count);
  return parts;
}

std::string gecos_with(const std::string& gecos, const Dict& fields) {
  Strings parts = gecos_parts(gecos);
  for (int i = 0; i < gecos_count; ++i) {
    if (const Value* value = fields.find(gecos_fields[i])) parts[i] = value->str();
  }
  return std::string(rstrip(join(parts, ","), ","));
}

}  // namespace

Dict UserArgs::gecos() const {
  const std::optional<std::string>* values[] = {&fullname, &roomnumber, &workphone, &homephone, &other};
  Dict fields;
  for (int i = 0; i < gecos_count; ++i) {
    if (!*values[i]) continue;
    if (values[i] != &other && contains(**values[i], ",")) throw Error("Unsupported char ',' in {}", gecos_fields[i]);
    fields.set(gecos_fields[i], **values[i]);
  }
  return fields;
}

Dict user_info(const std::string& name) {
  const auto user = os::find_user(name);
  if (!user) return {};
  Dict info{{"gid", user->gid},         {"groups", groups_of(*user)}, {"home", user->home}, {"name", user->name},
            {"passwd", user->password}, {"shell", user->shell},       {"uid", user->uid}};
  const Strings parts = gecos_parts(user->gecos);
  for (int i = 0; i < gecos_count; ++i) info.set(gecos_fields[i], to_valid_utf8(parts[i]));
  return info;
}

Dict group_info(const std::string& name) {
  const auto group = os::find_group(name);
  if (!group) return {};
  return {{"name", group->name}, {"passwd", group->password}, {"gid", group->gid}, {"members", group->members}};
}

Dict shadow_info(const std::string& name) {
  spwd entry{};
  spwd* found = nullptr;
  char buffer[4096];
  if (getspnam_r(name.c_str(), &entry, buffer, sizeof buffer, &found) != 0 || found == nullptr) {
    return {{"name", ""}, {"passwd", ""}, {"lstchg", ""}, {"min", ""},
            {"max", ""},  {"warn", ""},   {"inact", ""},  {"expire", ""}};
  }
  return {{"name", entry.sp_namp}, {"passwd", entry.sp_pwdp}, {"lstchg", entry.sp_lstchg}, {"min", entry.sp_min},
          {"max", entry.sp_max},   {"warn", entry.sp_warn},   {"inact", entry.sp_inact},   {"expire", entry.sp_expire}};
}

Strings groups_of(const os::User& user) {
  Strings names;
  for (const unsigned gid : os::group_ids_of(user)) {
    if (const auto group = os::find_group(gid); group && !contains(names, group->name)) names.push_back(group->name);
  }
  return sorted(names);
}

os::User existing_user(const std::string& name) {
  auto user = os::find_user(name);
  if (!user) throw Error("User '{}' does not exist", name);
  return std::move(*user);
}

void add_user(Context& context, const UserArgs& args, const Strings& groups) {
  Strings argv{"useradd", args.createhome ? "--create-home" : "--no-create-home"};
  if (args.uid) extend(argv, {"--uid", std::to_string(*args.uid)});
  if (args.has_gid()) {
    extend(argv, {"--gid", args.gid.str()});
  } else if (args.usergroup != false && os::find_group(args.name)) {
    extend(argv, {"--gid", args.name});
  } else if (args.usergroup) {
    argv.push_back(*args.usergroup ? "--user-group" : "--no-user-group");
  }
  const Value primary = args.has_gid() ? args.gid : Value(args.name);
  const bool is_only_primary = groups.size() == 1 && gid_of(context, groups.front()) == gid_of(context, primary);
  if (!groups.empty() && !is_only_primary) extend(argv, {"--groups", join(groups, ",")});
  if (!args.home.empty()) extend(argv, {"--home-dir", args.home});
  if (!args.shell.empty()) extend(argv, {"--shell", args.shell});
  if (const std::string gecos = gecos_with("", args.gecos()); !gecos.empty()) extend(argv, {"--comment", gecos});
  if (!args.unique && args.uid) argv.push_back("--non-unique");
  if (args.system) argv.push_back("--system");
  if (args.nologinit) argv.push_back("--no-log-init");
  argv.push_back(operand(args.name, "user name"));
  if (args.createhome) undo::cannot_undo(fmt::format("the files of the user {}, such as the home folder", args.name));
  change_accounts(context, args.name, std::array{AccountPart::group, AccountPart::user, AccountPart::memberships},
                  tool(argv));
}

void delete_user(Context& context, const std::string& name, bool remove_home, bool force) {
  Strings argv{"userdel"};
  if (remove_home) argv.push_back("--remove");
  if (force) argv.push_back("--force");
  argv.push_back(operand(name, "user name"));
  if (remove_home) undo::cannot_undo("the removal of the files of the user " + name);
  change_accounts(context, name, std::array{AccountPart::memberships, AccountPart::user, AccountPart::group},
                  tool(argv));
}

void modify_user(Context& context, const std::string& name, const Strings& options) {
  Strings argv{"usermod"};
  extend(argv, options);
  argv.push_back(operand(name, "user name"));
  if (contains(options, "--login")) return void(make_change(context, tool(argv)));
  if (contains(options, "-md")) undo::cannot_undo("the move of the files of the user " + name);
  change_accounts(context, name, std::array{AccountPart::user, AccountPart::memberships}, tool(argv));
}

void set_gecos(Context& context, const std::string& name, const Dict& fields) {
  modify_user(context, name, {"--comment", gecos_with(existing_user(name).gecos, fields)});
}

void set_password_hash(Context& context, const std::string& name, const std::string& hash) {
  if (contains(single_line(hash, "password hash"), ":")) throw Error("A password hash may not hold ':'");
  os::Command command = tool({"chpasswd", "--encrypted"});
  command.input = fmt::format("{}:{}\n", existing_user(name).name, hash);
  change_accounts(context, name, std::array{AccountPart::user}, command);
}

void set_password_lock(Context& context, const std::string& name, bool locked) {
  const auto is_done = [&] { return shadow_info(name).get("passwd").str().starts_with('!') == locked; };
  existing_user(name);
  if (is_done()) return;
  modify_user(context, name, {locked ? "--lock" : "--unlock"});
  if (!is_done()) throw Error("The password of {} is still {}", name, locked ? "unlocked" : "locked: set one first");
}

void set_ageing(Context& context, const std::string& name, std::string_view field, const Value& days) {
  const Dict options{{"lstchg", "--lastday"}, {"min", "--mindays"},    {"max", "--maxdays"},
                     {"warn", "--warndays"},  {"inact", "--inactive"}, {"expire", "--expiredate"}};
  change_accounts(context, name, std::array{AccountPart::user},
                  tool({"chage", options.get(field).str(), days.str(), operand(name, "user name")}));
}

std::string crypt_setting(const std::string& algorithm, const std::string& salt) {
  const Dict prefixes{{"md5", "$1$"}, {"sha256", "$5$"}, {"sha512", "$6$"}};
  if (!prefixes.contains(algorithm))
    throw Error("The algorithm '{}' is not supported: only md5, sha256 and sha512 are", algorithm);
  constexpr std::size_t salt_bytes = 12;
  return prefixes.get(algorithm).str() +
         (salt.empty() ? replace_all(base64_encode(random_bytes(salt_bytes)), "+", ".") : salt);
}

}  // namespace brine::modules
