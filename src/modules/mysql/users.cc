// mysql_user and its functions.

#include "base/digest.h"
#include "base/text.h"
#include "modules/mysql/accounts.h"
#include "modules/shared/forecast.h"

namespace brine::modules {
namespace mysql {

List all_accounts(Context& context, const Connection& connection) {
  return rows(context, connection, "SELECT * FROM mysql.user");
}

Value find_account(Context& context, const Account& account) {
  for (const Value& row : all_accounts(context, account)) {
    if (row["User"] == account.user && to_lower(row["Host"].str()) == to_lower(account.host)) return row;
  }
  return {};
}

}  // namespace mysql

namespace {

using namespace mysql;

constexpr std::string_view native_plugin = "mysql_native_password";

struct UserArgs : Account {
  std::string password;
  std::string password_hash;
  bool allow_passwordless = false;
  bool unix_socket = false;
  std::string password_column;
  std::string auth_plugin{native_plugin};

  bool has_secret() const { return !password.empty() || !password_hash.empty(); }
};

std::string native_hash(const std::string& password) {
  Digest once("sha1");
  once.update(password);
  return "*" + to_upper(hex_digest("sha1", once.finish()));
}

/// An account that has set its own password must from then on connect with it.
UserArgs with_working_login(Context& context, UserArgs args) {
  try {
    all_accounts(context, args);
  } catch (const AccessDenied&) {
    if (args.password.empty() || login_name(context, args) != args.user) throw;
    args.connection_pass = args.password;
  }
  return args;
}

Value find_user(Context& context, const UserArgs& args) {
  return find_account(context, with_working_login(context, args));
}

std::string plugin_of(const Value& row) {
  return row["plugin"].truthy() ? row["plugin"].str() : std::string(native_plugin);
}
bool uses_socket(const Value& row) { return row["plugin"] == "unix_socket" || row["plugin"] == "auth_socket"; }

std::string stored_hash(const UserArgs& args, const Value& row) {
  for (const std::string& column :
       {args.password_column, std::string("Password"), std::string("authentication_string")}) {
    if (row[column].truthy()) return row[column].str();
  }
  return "";
}

/// Other plugins salt their hashes in ways of their own.
bool is_unverifiable(const UserArgs& args, const Value& row) {
  return !args.password.empty() && plugin_of(row) != native_plugin && !uses_socket(row) &&
         !stored_hash(args, row).empty();
}

bool logs_in_as_wanted(const UserArgs& args, const Value& row) {
  const std::string stored = stored_hash(args, row);
  if (!args.has_secret()) return args.unix_socket ? uses_socket(row) : stored.empty();
  if (uses_socket(row)) return false;
  if (args.password.empty()) return stored == args.password_hash;
  return is_unverifiable(args, row) || stored == native_hash(args.password);
}

/// Where it can, it hashes the password here, so that the server's logs never see it.
std::string identification(Context& context, const UserArgs& args, const std::string& plugin) {
  const bool is_maria = is_mariadb(context, args);
  if (!args.has_secret()) {
    if (!args.unix_socket) return "IDENTIFIED BY ''";
    return is_maria ? "IDENTIFIED VIA unix_socket" : "IDENTIFIED WITH auth_socket";
  }
  if (!args.password.empty() && plugin != native_plugin) {
    return is_maria ? fmt::format("IDENTIFIED VIA {} USING PASSWORD({})", literal(plugin), literal(args.password))
                    : fmt::format("IDENTIFIED WITH {} BY {}", literal(plugin), literal(args.password));
  }
  const std::string hash = literal(args.password.empty() ? args.password_hash : native_hash(args.password));
  if (is_maria && plugin == native_plugin) return "IDENTIFIED BY PASSWORD " + hash;
  return fmt::format("IDENTIFIED WITH {} AS {}", literal(plugin), hash);
}

void check_login(const UserArgs& args) {
  if (args.has_secret()) return;
  if (!args.allow_passwordless && !args.unix_socket) {
    throw Error("Either password or password_hash must be specified, unless allow_passwordless is True");
  }
  if (args.unix_socket && args.host != "localhost")
    throw Error("Auth via unix_socket can be set only for host=localhost");
}

/// Creates the account, or changes how it logs in. One that has a plugin for passwords keeps it.
void write_user(Context& context, const UserArgs& given) {
  check_login(given);
  const UserArgs args = with_working_login(context, given);
  const Value row = find_account(context, args);
  const std::string plugin = row.is_none() || uses_socket(row) ? args.auth_plugin : plugin_of(row);
  const std::string start = fmt::format("{} USER {} ", row.is_none() ? "CREATE" : "ALTER", args.quoted());
  const std::string& secret = args.password.empty() ? args.password_hash : args.password;
  try {
    execute(context, args, {start + identification(context, args, plugin)}, secret);
  } catch (const Error& error) {
    // A MariaDB that judges passwords takes no hash.
    if (args.password.empty() || !contains(error.message(), "strict-password-validation")) throw;
    execute(context, args, {start + "IDENTIFIED BY " + literal(args.password)}, secret);
  }
}

void drop_user(Context& context, const UserArgs& args) { execute(context, args, {"DROP USER " + args.quoted()}); }

std::string already_present(const UserArgs& args, const Value& row) {
  const std::string comment = fmt::format("User {} is already present", args.label());
  if (!args.has_secret()) return args.allow_passwordless ? comment + " with passwordless login" : comment;
  if (is_unverifiable(args, row)) return comment + ". Unable to verify password.";
  return comment + (args.password.empty() ? " with the desired password hash" : " with the desired password");
}

Plan present(Context& context, const UserArgs& args) {
  check_login(args);
  const auto write = [&context, &args] { write_user(context, args); };
  const std::string manner = args.has_secret()
                                 ? ""
                                 : fmt::format("{}{}", args.allow_passwordless ? " with passwordless login" : "",
                                               args.unix_socket ? " using unix_socket" : "");
  const Change creation{fmt::format("User {} is set to be added{}", args.label(), manner),
                        fmt::format("The user {} has been added{}", args.label(), manner),
                        {{args.user, "Present"}},
                        write};
  return without_forecast(plan_with_tool(context, creation, [creation, write, &context, &args] {
    const Value row = find_user(context, args);
    if (row.is_none()) return plan_of(creation);
    if (logs_in_as_wanted(args, row)) return Plan::nothing(already_present(args, row));
    const std::string_view done = args.has_secret() ? "changed" : "cleared";
    return plan_of({fmt::format("Password for user {} is set to be {}", args.label(), done),
                    fmt::format("Password for user {} has been {}", args.label(), done),
                    {{args.user, "Updated"}},
                    write});
  }));
}

Plan absent(Context& context, const UserArgs& args) {
  return without_forecast(plan_absent(context, [&context, &args] { return !find_account(context, args).is_none(); },
                                      fmt::format("User {} is not present, so it cannot be removed", args.label()),
                                      {fmt::format("User {} is set to be removed", args.label()),
                                       fmt::format("User {} has been removed", args.label()),
                                       {{args.user, "Absent"}},
                                       [&context, &args] { drop_user(context, args); }}));
}

Value user_list(Context& context, const UserArgs& args) {
  return or_else(context, List(), [&] { return rows(context, args, "SELECT User, Host FROM mysql.user"); });
}

Value user_info(Context& context, const UserArgs& args) {
  return or_else(context, false, [&] { return find_account(context, args); });
}

Value user_exists(Context& context, const UserArgs& args) {
  return or_else(context, false, [&] {
    const Value row = find_user(context, args);
    return !row.is_none() && (!(args.has_secret() || args.allow_passwordless) || logs_in_as_wanted(args, row));
  });
}

/// False, and no change, unless the account's existence is as `needed`.
template <bool needed, void (*work)(Context&, const UserArgs&)>
Value change_if(Context& context, const UserArgs& args) {
  return or_else(context, false, [&] {
    if (find_user(context, args).is_none() == needed) return false;
    work(context, args);
    return true;
  });
}

Value verify_login(Context& context, const UserArgs& args) {
  Connection attempt = args;
  attempt.connection_user = args.user;
  attempt.connection_pass = args.password;
  try {
    server_version(context, attempt);
    return true;
  } catch (const Unavailable&) {
    return false;
  }
}

using A = UserArgs;

Declaration<A> account(Declaration<A> declaration, std::string_view argument = "user") {
  return declaration.required(argument, &A::user, "The account's name.")
      .optional("host", &A::host, "Where it connects from.");
}

Declaration<A> with_login(Declaration<A> declaration, std::string_view passwordless = "allow_passwordless") {
  return declaration.optional("password", &A::password, "Its password.")
      .optional("password_hash", &A::password_hash, "Or the hash of one.")
      .optional(passwordless, &A::allow_passwordless, "It has no password.")
      .optional("unix_socket", &A::unix_socket, "Without a password, it logs in as the system's user of that name.")
      .optional("password_column", &A::password_column, "The column of mysql.user that holds the hash.");
}

Declaration<A> with_plugin(Declaration<A> declaration) {
  return with_login(declaration).optional("auth_plugin", &A::auth_plugin, "What checks the password of a new account.");
}

}  // namespace

void declare_mysql_users(Module& module) {
  with_connection(module.function("mysql.user_list", &user_list, "Return every account."));
  with_connection(account(module.function("mysql.user_info", &user_info, "Return an account's row of mysql.user.")));
  with_connection(
      with_login(account(module.function("mysql.user_exists", &user_exists,
                                         "Say whether an account exists, with a password if one is given.")),
                 "passwordless"));
  with_connection(
      with_plugin(account(module.function("mysql.user_create", &change_if<false, write_user>, "Create an account."))));
  with_connection(with_login(
      account(module.function("mysql.user_chpass", &change_if<true, write_user>, "Change an account's password."))));
  with_connection(account(module.function("mysql.user_remove", &change_if<true, drop_user>, "Drop an account.")));
  with_connection(module.function("mysql.verify_login", &verify_login, "Say whether an account can log in.")
                      .required("user", &A::user, "Its name.")
                      .optional("password", &A::password, "Its password."));
}

void declare_mysql_user(Module& module) {
  with_connection(with_plugin(account(module.state("mysql_user.present", &present, "Have an account."), "name")));
  with_connection(account(module.state("mysql_user.absent", &absent, "Have no such account."), "name"));
}

}  // namespace brine::modules
