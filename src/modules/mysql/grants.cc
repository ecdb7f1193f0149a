// mysql_grants and its functions.

#include <algorithm>

#include "base/data.h"
#include "base/regex.h"
#include "base/text.h"
#include "modules/mysql/accounts.h"
#include "modules/shared/answer.h"
#include "modules/shared/forecast.h"

namespace brine::modules {
namespace {

using namespace mysql;
using Privileges = std::set<Grant::Privilege>;

constexpr const char* all = "ALL PRIVILEGES";
constexpr const char* grant_option = "GRANT OPTION";
constexpr std::string_view name_form = R"(`(?:[^`]|``)*`|[^\s`.,()]+)";

std::string unquoted(std::string_view name) {
  return name.starts_with('`') ? replace_all(name.substr(1, name.size() - 2), "``", "`") : std::string(name);
}

/// The name that both servers take, for a privilege that has several.
std::string usual_name(std::string_view written) {
  const std::string name = to_upper(join(split_words(written), " "));
  if (name == "ALL") return all;
  if (name == "BINLOG MONITOR") return "REPLICATION CLIENT";
  if (name == "REPLICATION REPLICA") return "REPLICATION SLAVE";
  return name == "REPLICA MONITOR" ? "SLAVE MONITOR" : name;
}

/// Reads "SELECT (a, b), INSERT" from the start of `text`, and leaves there what follows it.
Privileges take_privileges(std::string_view& text) {
  static const Regex item(
      fmt::format(R"(\s*((?!ON\b)\w+(?: +(?!ON\b)\w+)*)\s*(?:\(((?:\s*(?>{})\s*,?)+)\))?\s*(,?))", name_form),
      {.ignore_case = true});
  static const Regex column(name_form);
  Privileges privileges;
  while (const auto match = item.match(text)) {
    const std::string name = usual_name((*match)[1]);
    if ((*match)[2].empty() && name != "USAGE") privileges.emplace(name, "");
    for (const RegexMatch& found : column.find_all((*match)[2])) privileges.emplace(name, to_lower(unquoted(found[0])));
    text.remove_prefix(match->end);
    if ((*match)[3].empty()) break;
  }
  return privileges;
}

/// Reads "`database`.`table`" likewise.
bool take_object(std::string_view& text, Grant& grant) {
  static const Regex object(fmt::format(R"(\s*(?:TABLE +|(FUNCTION|PROCEDURE) +)?({0})\.({0}))", name_form),
                            {.ignore_case = true});
  const auto match = object.match(text);
  if (!match) return false;
  grant.routine = to_upper((*match)[1]);
  grant.database = unquoted((*match)[2]);
  grant.table = unquoted((*match)[3]);
  text.remove_prefix(match->end);
  return true;
}

}  // namespace

Grant Grant::asked(const std::string& privileges, const std::string& object, bool escape) {
  std::string_view rest = privileges;
  Grant grant{take_privileges(rest)};
  if (!strip(rest).empty() || strip(privileges).empty()) throw Error("Invalid grant : '{}'", privileges);
  const std::size_t dot = object.rfind('.');
  const std::string unformatted = replace_all(object, "%%", "%");  // Salt passes SQL through Python's % operator
  rest = unformatted;
  if (dot == std::string::npos || (!escape && !(take_object(rest, grant) && strip(rest).empty()))) {
    throw Error("'{}' is not of the form DATABASE.TABLE or DATABASE.*", object);
  }
  if (!escape) return grant;
  grant.table = object.substr(dot + 1);
  grant.database = grant.table == "*" ? replace_all(object.substr(0, dot), "_", "\\_") : object.substr(0, dot);
  return grant;
}

std::optional<Grant> Grant::shown(const std::string& line) {
  constexpr std::string_view start = "GRANT ";
  constexpr std::string_view on = "ON ";
  if (!line.starts_with(start)) return std::nullopt;
  std::string_view rest = std::string_view(line).substr(start.size());
  Grant grant{take_privileges(rest)};
  if (!rest.starts_with(on)) return std::nullopt;
  rest.remove_prefix(on.size());
  if (!take_object(rest, grant)) return std::nullopt;
  static const Regex passes_on(R"( WITH GRANT OPTION(?: MAX_\w+ [\d.]+)* *$)");
  if (passes_on.search(rest)) grant.privileges.emplace(grant_option, "");
  return grant;
}

std::string Grant::target() const {
  const auto part = [](const std::string& name) { return name == "*" ? name : identifier(name); };
  return fmt::format("{}{}{}.{}", routine, routine.empty() ? "" : " ", part(database), part(table));
}

namespace {

struct GrantArgs : Account {
  std::string name;
  std::string privileges;
  std::string object;
  bool grant_option = false;
  bool escape = true;
  bool revoke_first = false;
  Value ssl_option;
};

Grant asked_by(const GrantArgs& args) {
  Grant grant = Grant::asked(args.privileges, args.object, args.escape);
  if (args.grant_option) grant.privileges.emplace(grant_option, "");
  return grant;
}

/// The lines of SHOW GRANTS. Those of all accounts are asked for at once, since other states will want them.
Strings grant_lines(Context& context, const Account& account) {
  const Value own = find_account(context, account);
  if (own.is_none()) return {};
  const auto question = [](const Value& row) {
    return fmt::format("SHOW GRANTS FOR {}@{}", literal(row["User"].str()), literal(row["Host"].str()));
  };
  Strings questions;
  for (const Value& row : all_accounts(context, account)) {
    if (row["is_role"] != "Y" || row == own) questions.push_back(question(row));
  }
  List shown;
  try {
    const auto position = std::ranges::find(questions, question(own)) - questions.begin();
    shown = result_sets(context, account, questions).at(position).as_list();
  } catch (const Error&) {
    shown = rows(context, account, question(own));  // the server ignores some accounts, and fails for those
  }
  Strings lines;
  for (const Value& row : shown) lines.push_back(row.as_dict().begin()->value.str());
  return lines;
}

/// What the account holds on the object of `asked`, also where the underscores of its name were left as wildcards.
std::vector<Grant> held_on(Context& context, const Account& account, const Grant& asked) {
  std::vector<Grant> held;
  for (const std::string& line : grant_lines(context, account)) {
    std::optional<Grant> grant = Grant::shown(line);
    if (grant && grant->routine == asked.routine && grant->table == asked.table && !grant->privileges.empty() &&
        (grant->database == asked.database || grant->database == replace_all(asked.database, "\\_", "_"))) {
      held.push_back(std::move(*grant));
    }
  }
  return held;
}

/// MySQL 8 spells out ALL PRIVILEGES on *.*.
bool has_every_global_privilege(const Privileges& held) {
  const Strings names = split(
      "SELECT,INSERT,UPDATE,DELETE,CREATE,DROP,RELOAD,SHUTDOWN,PROCESS,FILE,REFERENCES,INDEX,ALTER,SHOW "
      "DATABASES,SUPER,"
      "CREATE TEMPORARY TABLES,LOCK TABLES,EXECUTE,REPLICATION SLAVE,REPLICATION CLIENT,CREATE VIEW,SHOW VIEW,"
      "CREATE ROUTINE,ALTER ROUTINE,CREATE USER,EVENT,TRIGGER,CREATE TABLESPACE,CREATE ROLE,DROP ROLE",
      ",");
  return std::ranges::all_of(names, [&](const std::string& name) { return held.contains({name, ""}); });
}

bool covers(const Privileges& held, const Grant::Privilege& privilege) {
  if (held.contains(privilege)) return true;
  if (privilege.first == all) return has_every_global_privilege(held);
  return privilege.first != grant_option && held.contains({all, ""});
}

/// The columns of mysql.user as `ssl_option` wants them. Of several kinds of demand, the strictest implies the others.
Dict ssl_demands(const Value& ssl_option) {
  Dict options;
  for (const Value& item : ssl_option.truthy() ? to_list(ssl_option) : List()) {
    for (const auto& [key, value] : item.as_dict()) {
      const std::string name = to_upper(strip(key.str()));
      if (!contains({"SSL", "X509", "CIPHER", "ISSUER", "SUBJECT"}, name))
        throw Error("Invalid SSL option : '{}'", key);
      if (value.truthy()) options.set(name, value.str());
    }
  }
  if (options.empty()) return {};
  const auto text = [&](const char* name) { return options.contains(name) ? options.get(name) : ""; };
  const bool is_specified = options.contains("CIPHER") || options.contains("ISSUER") || options.contains("SUBJECT");
  if (options.contains("X509") && options.contains("CIPHER") && !options.contains("ISSUER") &&
      !options.contains("SUBJECT")) {
    throw Error("The server cannot demand X509 and a CIPHER at once, without an ISSUER or a SUBJECT");
  }
  return {{"ssl_type", is_specified               ? "SPECIFIED"
                       : options.contains("X509") ? "X509"
                                                  : "ANY"},
          {"ssl_cipher", text("CIPHER")},
          {"x509_issuer", text("ISSUER")},
          {"x509_subject", text("SUBJECT")}};
}

std::string require_clause(const Dict& demands) {
  if (demands.empty()) return "";
  if (demands.get("ssl_type") != "SPECIFIED")
    return demands.get("ssl_type") == "X509" ? " REQUIRE X509" : " REQUIRE SSL";
  Strings parts;
  for (const auto& [column, value] : demands) {
    if (column != "ssl_type" && value.truthy())
      parts.push_back(to_upper(split(column.str(), "_").back()) + " " + literal(value.str()));
  }
  return " REQUIRE " + join(parts, " AND ");
}

bool holds_all(Context& context, const GrantArgs& args) {
  const Grant asked = asked_by(args);
  const Value row = find_account(context, args);
  if (row.is_none() || !differences(row.as_dict(), ssl_demands(args.ssl_option)).empty()) return false;
  Privileges held;
  for (Grant& grant : held_on(context, args, asked)) held.merge(grant.privileges);
  if (args.revoke_first && !asked.privileges.contains({all, ""})) held.erase({all, ""});
  return std::ranges::all_of(asked.privileges, [&](const auto& privilege) { return covers(held, privilege); });
}

/// GRANT OPTION, and ALL PRIVILEGES, may not stand in a list.
std::string list_of(const Privileges& privileges) {
  if (privileges.contains({all, ""})) return all;
  Strings items;
  for (const auto& [name, column] : privileges) {
    if (name != grant_option) items.push_back(column.empty() ? name : fmt::format("{} ({})", name, identifier(column)));
  }
  return join(items, ", ");
}

/// The statements that take away as much of `asked` as the account holds.
Strings revocations(Context& context, const Account& account, const Grant& asked) {
  Strings statements;
  for (const Grant& held : held_on(context, account, asked)) {
    const bool is_everything = asked.privileges.contains({all, ""});
    Privileges taken = is_everything ? held.privileges : asked.privileges;
    if (!is_everything)
      std::erase_if(taken, [&](const auto& privilege) { return !covers(held.privileges, privilege); });
    const std::string rest = fmt::format(" ON {} FROM {}", held.target(), account.quoted());
    if (taken.contains({grant_option, ""}) && asked.privileges.contains({grant_option, ""})) {
      statements.push_back("REVOKE GRANT OPTION" + rest);
    }
    if (const std::string list = list_of(taken); !list.empty()) statements.push_back("REVOKE " + list + rest);
  }
  return statements;
}

void add_grant(Context& context, const GrantArgs& args) {
  const Grant asked = asked_by(args);
  // Some servers would create it, with no password.
  if (find_account(context, args).is_none()) throw Error("The user {} does not exist", args.label());
  Strings statements;
  if (args.revoke_first) {
    Grant everything = asked;
    everything.privileges = {{all, ""}, {grant_option, ""}};
    statements = revocations(context, args, everything);
  }
  std::string demands = require_clause(ssl_demands(args.ssl_option));
  if (!demands.empty() && !is_mariadb(context, args))
    statements.push_back("ALTER USER " + args.quoted() + std::exchange(demands, ""));
  const std::string list = list_of(asked.privileges);
  statements.push_back(fmt::format("GRANT {} ON {} TO {}{}{}", list.empty() ? "USAGE" : list, asked.target(),
                                   args.quoted(), demands,
                                   asked.privileges.contains({grant_option, ""}) ? " WITH GRANT OPTION" : ""));
  execute(context, args, statements);
}

void revoke_grant(Context& context, const GrantArgs& args) {
  const Strings statements = revocations(context, args, asked_by(args));
  if (statements.empty()) throw Error("{} holds no such grant", args.label());
  execute(context, args, statements);
}

Plan present(Context& context, const GrantArgs& args) {
  const std::string subject = fmt::format("Grant {} on {} to {}", args.privileges, args.object, args.label());
  const Change change{fmt::format("MySQL grant {} is set to be created", args.name),
                      subject + " has been added",
                      {{args.name, "Present"}},
                      [&context, &args] { add_grant(context, args); }};
  return without_forecast(plan_with_tool(context, change, [subject, change, &context, &args] {
    return holds_all(context, args) ? Plan::nothing(subject + " is already present") : plan_of(change);
  }));
}

Plan absent(Context& context, const GrantArgs& args) {
  return without_forecast(
      plan_absent(context, [&context, &args] { return !revocations(context, args, asked_by(args)).empty(); },
                  fmt::format("Grant {} on {} to {} is not present, so it cannot be revoked", args.privileges,
                              args.object, args.label()),
                  {fmt::format("MySQL grant {} is set to be revoked", args.name),
                   fmt::format("Grant {} on {} for {} has been revoked", args.privileges, args.object, args.label()),
                   {{args.name, "Absent"}},
                   [&context, &args] { revoke_grant(context, args); }}));
}

Value grant_exists(Context& context, const GrantArgs& args) {
  return or_else(context, false, [&] { return holds_all(context, args); });
}

Value user_grants(Context& context, const GrantArgs& args) {
  return or_else(context, false, [&]() -> Value {
    Strings lines = grant_lines(context, args);
    if (lines.empty()) return false;
    for (std::string& line : lines) {
      const std::string open = split(line, " IDENTIFIED ", 1).front();  // the rest holds the password's hash
      if (open != line) line = contains(line, " WITH GRANT OPTION") ? open + " WITH GRANT OPTION" : open;
    }
    return lines;
  });
}

using A = GrantArgs;

constexpr std::string_view ssl_doc =
    "What its connections need: a list of SSL, X509, CIPHER, ISSUER and SUBJECT, each with a value.";

Declaration<A> with_grant(Declaration<A> declaration) {
  return declaration.required("grant", &A::privileges, "Privileges, separated by commas.")
      .required("database", &A::object, "What they are for: DATABASE.TABLE, either of which may be *.")
      .required("user", &A::user, "The account's name.")
      .optional("host", &A::host, "Where it connects from.")
      .optional("grant_option", &A::grant_option, "With the right to pass them on.")
      .optional("escape", &A::escape, "False takes `database` as SQL spells it, with its backticks and wildcards.");
}

}  // namespace

void declare_mysql_grant_functions(Module& module) {
  with_connection(module.function("mysql.user_grants", &user_grants, "Return an account's grants.")
                      .required("user", &A::user, "Its name.")
                      .optional("host", &A::host, "Where it connects from."));
  with_connection(
      with_grant(module.function("mysql.grant_exists", &grant_exists, "Say whether an account holds privileges.")));
  with_connection(with_grant(module.function("mysql.grant_add", &answering<A, add_grant>, "Grant privileges."))
                      .optional("ssl_option", &A::ssl_option, ssl_doc));
  with_connection(with_grant(module.function("mysql.grant_revoke", &answering<A, revoke_grant>, "Revoke privileges.")));
}

void declare_mysql_grants(Module& module) {
  with_connection(
      with_grant(module.state("mysql_grants.present", &present, "Have an account hold privileges.")
                     .required("name", &A::name, "Any name."))
          .optional("revoke_first", &A::revoke_first, "Before granting, take away what it holds on that object.")
          .optional("ssl_option", &A::ssl_option, ssl_doc));
  with_connection(
      with_grant(module.state("mysql_grants.absent", &absent, "Have an account hold none of some privileges.")
                     .required("name", &A::name, "Any name.")));
}

}  // namespace brine::modules
