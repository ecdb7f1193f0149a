#include "os/accounts.h"

#include <grp.h>
#include <pwd.h>
#include <unistd.h>

#include <cerrno>

#include "os/descriptor.h"

namespace brine::os {
namespace {

std::string text_of(const char* field) { return field != nullptr ? field : ""; }

User convert(const passwd& entry) {
  return {text_of(entry.pw_name),  text_of(entry.pw_passwd), entry.pw_uid,           entry.pw_gid,
          text_of(entry.pw_gecos), text_of(entry.pw_dir),    text_of(entry.pw_shell)};
}

Group convert(const group& entry) {
  Group result{text_of(entry.gr_name), text_of(entry.gr_passwd), entry.gr_gid, {}};
  for (char** member = entry.gr_mem; *member != nullptr; ++member) result.members.emplace_back(*member);
  return result;
}

/// Calls one of the getpwnam_r family with a buffer that grows until the entry fits.
template <class Result, class Key, class Entry>
std::optional<Result> look_up(int (*query)(Key, Entry*, char*, std::size_t, Entry**), Key key) {
  std::vector<char> buffer(1024);
  Entry entry{};
  Entry* found = nullptr;
  while (query(key, &entry, buffer.data(), buffer.size(), &found) == ERANGE) buffer.resize(buffer.size() * 4);
  if (found == nullptr) return std::nullopt;
  return convert(entry);
}

}  // namespace

std::optional<User> find_user(const std::string& name) { return look_up<User>(getpwnam_r, c_string(name)); }
std::optional<User> find_user(unsigned uid) { return look_up<User>(getpwuid_r, uid); }
std::string user_name(unsigned uid) {
  const auto user = find_user(uid);
  return user ? user->name : std::to_string(uid);
}

std::optional<Group> find_group(const std::string& name) { return look_up<Group>(getgrnam_r, c_string(name)); }
std::optional<Group> find_group(unsigned gid) { return look_up<Group>(getgrgid_r, gid); }

std::vector<unsigned> group_ids_of(const User& user) {
  int count = 32;
  std::vector<unsigned> ids(count);
  while (getgrouplist(user.name.c_str(), user.gid, ids.data(), &count) < 0) ids.resize(count);
  ids.resize(count);
  return ids;
}

std::vector<User> all_users() {
  std::vector<User> users;
  setpwent();
  while (const passwd* entry = getpwent()) users.push_back(convert(*entry));
  endpwent();
  return users;
}

std::vector<Group> all_groups() {
  std::vector<Group> groups;
  setgrent();
  while (const group* entry = getgrent()) groups.push_back(convert(*entry));
  endgrent();
  return groups;
}

unsigned current_uid() { return geteuid(); }
unsigned current_gid() { return getegid(); }

}  // namespace brine::os
