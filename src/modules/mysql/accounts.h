#pragma once

#include <set>
#include <string>

#include "modules/mysql/client.h"

/// MySQL's accounts, and what they were granted.
namespace brine::modules::mysql {

struct Account : Connection {
  std::string user;
  std::string host = "localhost";

  /// For SQL.
  std::string quoted() const { return literal(user) + "@" + literal(host); }
  /// For comments.
  std::string label() const { return user + "@" + host; }
};

/// The rows of mysql.user.
List all_accounts(Context& context, const Connection& connection);
/// One of them, or None.
Value find_account(Context& context, const Account& account);

/// Privileges on one object.
struct Grant {
  /// A privilege's name in upper case, and a column's in lower case if it is for one.
  using Privilege = std::pair<std::string, std::string>;

  std::set<Privilege> privileges{};
  std::string routine{};   // FUNCTION or PROCEDURE, if it is one
  std::string database{};  // unquoted; with `table` "*" it is a pattern
  std::string table{};

  /// As a state asks for it. With `escape`, `object` is plain names; else it is SQL. Throws for what is no grant.
  static Grant asked(const std::string& privileges, const std::string& object, bool escape);
  /// A line of SHOW GRANTS. Nothing for that of a role or a proxy.
  static std::optional<Grant> shown(const std::string& line);

  /// The object, for SQL.
  std::string target() const;
};

}  // namespace brine::modules::mysql
