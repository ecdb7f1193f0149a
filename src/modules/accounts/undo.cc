#include "base/data.h"
#include "base/error.h"
#include "base/text.h"
#include "modules/accounts/accounts.h"
#include "modules/shared/tool.h"
#include "modules/undo/hooks.h"
#include "os/files.h"

/// A user or a group is recorded without its memberships, which either side can change.
namespace brine::modules {
namespace {

using undo::Reversal;

constexpr const char* ageing_fields[] = {"lstchg", "min", "max", "warn", "inact", "expire"};

Value read_user(Context&, const Value& name) {
  const auto user = os::find_user(name.str());
  if (!user) return {};
  Dict fields{
      {"uid", user->uid}, {"gid", user->gid}, {"comment", user->gecos}, {"home", user->home}, {"shell", user->shell}};
  const Dict shadow = shadow_info(user->name);
  if (!shadow.get("name").truthy()) return fields;
  fields.set("passwd", shadow.get("passwd"));
  for (const char* field : ageing_fields) fields.set(field, shadow.get(field));
  return fields;
}

void write_user(Context& context, const Reversal& reversal) {
  const std::string name = operand(reversal.key.str(), "user name");
  const Value& wanted = reversal.wanted;
  if (wanted.is_none()) return delete_user(context, name, false, false);
  Strings options;
  for (const auto& [field, option] :
       {std::pair("uid", "--uid"), std::pair("gid", "--gid"), std::pair("comment", "--comment"),
        std::pair("home", "--home"), std::pair("shell", "--shell")}) {
    if (wanted[field] != reversal.current[field]) extend(options, {option, wanted[field].str()});
  }
  if (reversal.current.is_none()) {
    Strings argv{"useradd", "--no-create-home", "--no-user-group", "--no-log-init"};
    if (reversal.force) argv.emplace_back("--non-unique");
    extend(argv, options);
    argv.push_back(name);
    make_change(context, tool(argv));
  } else if (!options.empty()) {
    modify_user(context, name, options);
  }
  if (wanted["passwd"].is_none()) return;
  if (wanted["passwd"] != shadow_info(name).get("passwd")) set_password_hash(context, name, wanted["passwd"].str());
  for (const char* field : ageing_fields) {
    if (wanted[field] != shadow_info(name).get(field)) set_ageing(context, name, field, wanted[field]);
  }
}

Value read_group(Context&, const Value& name) {
  const auto group = os::find_group(name.str());
  return group ? Value(Dict{{"gid", group->gid}}) : Value();
}

void write_group(Context& context, const Reversal& reversal) {
  const std::string name = operand(reversal.key.str(), "group name");
  if (reversal.wanted.is_none()) {
    const Strings members = to_strings(group_info(name).get("members"));
    if (!members.empty() && !reversal.force) {
      throw Error("The group {} is left, because {} joined it since the run; force=True removes it", name,
                  join(members, ", "));
    }
    return void(make_change(context, tool({"groupdel", name})));
  }
  make_change(context, tool({reversal.current.is_none() ? "groupadd" : "groupmod", "--gid",
                             reversal.wanted["gid"].str(), name}));
}

constexpr std::string_view membership_mark = " in ";

/// From the file that the commands change, since a directory's groups may be many and slow to list.
Value read_memberships(Context&, const Value&) {
  Dict memberships;
  for (const std::string& line : split_lines(os::read_file("/etc/group"))) {
    const Strings fields = split(line, ":");
    if (fields.size() != 4 || fields[3].empty()) continue;
    for (const std::string& user : split(fields[3], ","))
      memberships.set(user + std::string(membership_mark) + fields[0], true);
  }
  return memberships;
}

void write_memberships(Context& context, const Reversal& reversal) {
  const auto change_those = [&](const Value& in, const Value& not_in, const char* option) {
    for (const std::string& membership : in.as_dict().key_names()) {
      if (!not_in[membership].is_none()) continue;
      const Strings names = split(membership, membership_mark, 1);
      make_change(context, tool({"gpasswd", option, names.at(0), operand(names.at(1), "group name")}));
    }
  };
  change_those(reversal.current, reversal.wanted, "--delete");
  change_those(reversal.wanted, reversal.current, "--add");
}

}  // namespace

const undo::SettingKind undo::user_account{"user", [](const Value& name) { return "the user " + name.str(); },
                                           &read_user, &write_user, true};
const undo::SettingKind undo::group_account{"group", [](const Value& name) { return "the group " + name.str(); },
                                            &read_group, &write_group};
const undo::SettingKind undo::group_memberships{"memberships", [](const Value&) { return std::string("memberships"); },
                                                &read_memberships, &write_memberships, true};

void change_accounts(Context& context, const std::string& name, std::span<const AccountPart> parts,
                     const os::Command& command) {
  if (parts.empty()) return void(make_change(context, command));
  const auto inner = [&] { change_accounts(context, name, parts.subspan(1), command); };
  if (parts.front() == AccountPart::memberships) return undo::changing(context, undo::group_memberships, {}, inner);
  undo::changing(context, parts.front() == AccountPart::user ? undo::user_account : undo::group_account, name, inner);
}

}  // namespace brine::modules
