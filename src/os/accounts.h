#pragma once

#include <optional>
#include <string>
#include <vector>

namespace brine::os {

struct User {
  std::string name;
  std::string password;
  unsigned uid = 0;
  unsigned gid = 0;
  std::string gecos;
  std::string home;
  std::string shell;
};

struct Group {
  std::string name;
  std::string password;
  unsigned gid = 0;
  std::vector<std::string> members;
};

std::optional<User> find_user(const std::string& name);
std::optional<User> find_user(unsigned uid);
/// The number, in digits, of a user who has no name.
std::string user_name(unsigned uid);
std::optional<Group> find_group(const std::string& name);
std::optional<Group> find_group(unsigned gid);
/// The primary group and all others.
std::vector<unsigned> group_ids_of(const User& user);

// Only one thread at a time may list accounts.
std::vector<User> all_users();
std::vector<Group> all_groups();

/// The effective ids of this process.
unsigned current_uid();
unsigned current_gid();

}  // namespace brine::os
