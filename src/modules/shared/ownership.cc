#include "modules/shared/ownership.h"

#include <sys/stat.h>

#include "base/error.h"
#include "base/text.h"
#include "modules/shared/tool.h"
#include "os/accounts.h"
#include "os/path.h"

namespace brine::modules {
namespace {

struct KnownIds {
  Dict users;
  Dict groups;
};

template <class LookUp>
std::optional<unsigned> id_of(Dict& known, const Value& account, LookUp look_up) {
  if (account.is_int()) return static_cast<unsigned>(account.as_int());
  if (const Dict::Entry* entry = known.find_entry(account)) return static_cast<unsigned>(entry->value.as_int());
  const std::string name = account.str();
  std::optional<unsigned> id = look_up(name);
  if (!id) id = parse_int(name);
  if (id) known.set(account, *id);
  return id;
}

bool is_given(const Value& account) { return account.is_int() || account.truthy(); }

}  // namespace

std::optional<unsigned> parse_mode(const Value& mode) {
  if (mode.is_none()) return std::nullopt;
  const std::string text = mode.str();
  std::string_view digits = strip(text, " '\"");
  if (digits.starts_with("0o")) digits.remove_prefix(2);
  const auto number = parse_int(digits, 8);
  if (!number || *number < 0 || *number > ALLPERMS)
    throw Error("Invalid mode '{}': it must be octal, such as 0644", text);
  return static_cast<unsigned>(*number);
}

std::string mode_text(unsigned mode) { return fmt::format("{:04o}", mode); }

std::optional<unsigned> uid_of(Context& context, const Value& user) {
  return id_of(remembered<KnownIds>(context).users, user, [](const std::string& name) {
    const auto found = os::find_user(name);
    return found ? std::optional(found->uid) : std::nullopt;
  });
}

std::optional<unsigned> gid_of(Context& context, const Value& group) {
  return id_of(remembered<KnownIds>(context).groups, group, [](const std::string& name) {
    const auto found = os::find_group(name);
    return found ? std::optional(found->gid) : std::nullopt;
  });
}

Value user_name_of(unsigned uid) {
  const auto user = os::find_user(uid);
  return user ? Value(user->name) : Value(uid);
}

Value group_name_of(unsigned gid) {
  const auto group = os::find_group(gid);
  return group ? Value(group->name) : Value(gid);
}

std::string expand_home(const std::string& path) {
  if (!path.starts_with('~')) return path;
  const std::size_t end = std::min(path.find('/'), path.size());
  if (const auto home = os::get_env("HOME"); end == 1 && home) return *home + path.substr(end);
  const auto user = end == 1 ? os::find_user(os::current_uid()) : os::find_user(path.substr(1, end - 1));
  return user ? user->home + path.substr(end) : path;
}

std::string absolute_name(const std::string& path) {
  std::string expanded = expand_home(path);
  if (!os::is_absolute(expanded)) throw Error("Specified file {} is not an absolute path", path);
  return expanded;
}

Dict Ownership::differences(Context& context, const os::FileStatus& status) const {
  Dict changes;
  if (is_given(user) && uid_of(context, user) != status.uid) changes.set("user", user);
  if (is_given(group) && gid_of(context, group) != status.gid) changes.set("group", group);
  if (mode && *mode != status.mode && !status.is_symlink()) changes.set("mode", mode_text(*mode));
  return changes;
}

os::Attributes Ownership::resolve(Context& context) const {
  os::Attributes attributes{.mode = mode};
  Strings problems;
  if (is_given(user)) {
    attributes.uid = uid_of(context, user);
    if (!attributes.uid) problems.push_back(fmt::format("User {} is not available ", user));
  }
  if (is_given(group)) {
    attributes.gid = gid_of(context, group);
    if (!attributes.gid) problems.push_back(fmt::format("Group {} is not available", group));
  }
  if (!problems.empty()) throw Error("{}", join(problems, ""));
  return attributes;
}

void Ownership::apply(Context& context, const os::Place& place) const { os::set_attributes(place, resolve(context)); }

}  // namespace brine::modules
