// Who may do what in PostgreSQL: postgres_privileges and its functions.

#include <algorithm>

#include "base/data.h"
#include "base/text.h"
#include "modules/postgres/server.h"
#include "modules/shared/answer.h"
#include "modules/shared/forecast.h"

namespace brine::modules {
namespace {

using namespace postgres;

struct PrivilegeArgs : Named {
  std::string object_name;
  std::string object_type;
  Value privileges;
  bool grant_option = false;
  std::string schema = "public";
};

struct Kind {
  std::string name;
  std::string privileges;  // separated by spaces
  char code;               // for acldefault()
  /// Selects the columns schema, name, reference (as SQL spells it), owner and acl.
  std::string objects;

  bool is_group() const { return name == "group"; }
  bool lies_in_schema() const { return code == 'r' || code == 's' || code == 'f'; }
};

std::string relations(std::string_view kinds) {
  return fmt::format(
      "SELECT relnamespace, relname::text, oid::regclass::text, relowner, relacl FROM pg_class WHERE relkind IN ({})",
      kinds);
}

std::string catalog(std::string_view table, std::string_view prefix, std::string_view owner = "owner") {
  return fmt::format("SELECT 0::oid, {1}name::text, quote_ident({1}name), {1}{2}, {1}acl FROM {0}", table, prefix,
                     owner);
}

Kind kind_of(const PrivilegeArgs& args) {
  const std::string type = to_lower(args.object_type);
  if (type == "table") {
    return {type, "INSERT SELECT UPDATE DELETE TRUNCATE REFERENCES TRIGGER MAINTAIN", 'r',
            relations("'r', 'p', 'v', 'm', 'f'")};
  }
  if (type == "sequence") return {type, "SELECT UPDATE USAGE", 's', relations("'S'")};
  if (type == "function") {
    return {type, "EXECUTE", 'f',
            "SELECT pronamespace, proname || '(' || replace(oidvectortypes(proargtypes), ', ', ',') || ')', "
            "oid::regprocedure::text, proowner, proacl FROM pg_proc "
            "WHERE to_jsonb(pg_proc) ->> 'prokind' IS DISTINCT FROM 'p'"};
  }
  if (type == "schema") return {type, "USAGE CREATE", 'n', catalog("pg_namespace", "nsp")};
  if (type == "database") return {type, "CREATE TEMPORARY CONNECT", 'd', catalog("pg_database", "dat", "dba")};
  if (type == "language") return {type, "USAGE", 'l', catalog("pg_language", "lan")};
  if (type == "tablespace") return {type, "CREATE", 't', catalog("pg_tablespace", "spc")};
  if (type == "group") return {type, "", ' ', ""};
  throw Error("Invalid object_type: {} provided", args.object_type);
}

/// Membership of a group counts as its one privilege.
constexpr std::string_view membership = "MEMBER";

/// Every object of the kind, with `name`, `reference`, `owner`, `possible` privileges, and `grants`.
Value objects_of_kind(Context& context, const PrivilegeArgs& args, const Kind& kind) {
  if (kind.is_group()) {
    return rows(context, args,
                fmt::format(R"(
        SELECT rolname AS name, quote_ident(rolname) AS reference, ARRAY['{0}'] AS possible,
          ARRAY(SELECT json_build_array(pg_get_userbyid(member), '{0}', admin_option)
                FROM pg_auth_members WHERE roleid = pg_roles.oid) AS grants
        FROM pg_roles)",
                            membership));
  }
  const std::string where =
      kind.lies_in_schema()
          ? fmt::format("WHERE schema = (SELECT oid FROM pg_namespace WHERE nspname = {})", literal(args.schema))
          : "";
  return rows(context, args,
              fmt::format(R"(
      SELECT name, reference, pg_get_userbyid(owner) AS owner,
        ARRAY(SELECT DISTINCT privilege_type FROM aclexplode(acldefault('{0}', owner))) AS possible,
        ARRAY(SELECT json_build_array(CASE grantee WHEN 0 THEN 'public' ELSE pg_get_userbyid(grantee) END,
                                      privilege_type, is_grantable)
              FROM aclexplode(nullif(coalesce(acl, acldefault('{0}', owner)), '{{}}'))) AS grants
      FROM ({1}) object (schema, name, reference, owner, acl) {2})",
                          kind.code, kind.objects, where));
}

bool means_all(const PrivilegeArgs& args, const Kind& kind) {
  return kind.lies_in_schema() && to_upper(args.object_name) == "ALL";
}

/// A function is named with the types of its arguments, or without for all of that name.
bool is_called(const Value& object, const PrivilegeArgs& args, const Kind& kind) {
  const std::string& name = object["name"].as_string();
  if (kind.code != 'f') return name == args.object_name;
  const std::string signature = replace_all(args.object_name, ", ", ",");
  return name == signature || object["reference"] == signature || name.starts_with(signature + "(");
}

List objects_of(Context& context, const PrivilegeArgs& args) {
  const Kind kind = kind_of(args);
  List objects = objects_of_kind(context, args, kind).as_list();
  if (!means_all(args, kind))
    std::erase_if(objects, [&](const Value& object) { return !is_called(object, args, kind); });
  return objects;
}

/// Checked, because they go into SQL as they are.
Strings asked_privileges(const PrivilegeArgs& args) {
  const Kind kind = kind_of(args);
  if (kind.is_group()) {
    if (args.privileges.truthy()) throw Error("The privileges option should not be set for object_type group");
    return {std::string(membership)};
  }
  const std::string written = join(comma_list(args.privileges), ",");
  const Strings asked = split(to_upper(written), ",");
  for (const std::string& privilege : asked) {
    if (privilege != "ALL" && !contains(split_words(kind.privileges), privilege)) {
      throw Error("Invalid privilege(s): {} provided for object {}", written, kind.name);
    }
  }
  return contains(asked, "ALL") ? Strings{"ALL"} : asked;
}

std::string grantee_of(const PrivilegeArgs& args) { return args.name == "PUBLIC" ? "public" : args.name; }

/// `{role: {privilege: may pass it on}}`
Dict grants_on(const Value& object) {
  Dict by_role;
  for (const Value& grant : object["grants"].as_list()) {
    const List& parts = grant.as_list();
    const std::string role = parts.at(0).str();
    const bool is_grantable = parts.at(2).truthy() || by_role.get(role)[parts.at(1).str()].truthy();
    merge_into(by_role, {{role, Dict{{parts.at(1), is_grantable}}}});
  }
  return by_role;
}

/// For each privilege that is asked for on `object`: None, or whether the role may pass it on.
List held_on(const Value& object, const PrivilegeArgs& args) {
  const Strings asked = asked_privileges(args);
  const Value own = grants_on(object).get(grantee_of(args));
  List held;
  for (const std::string& privilege : asked.front() == "ALL" ? to_strings(object["possible"]) : asked)
    held.push_back(own[privilege]);
  return held;
}

bool holds_all(Context& context, const PrivilegeArgs& args) {
  asked_privileges(args);
  const List objects = objects_of(context, args);
  if (objects.empty()) return means_all(args, kind_of(args));
  return std::ranges::all_of(objects, [&](const Value& object) {
    const bool needs_option = args.grant_option && object["owner"] != args.name;  // an owner has it unwritten
    return std::ranges::all_of(held_on(object, args),
                               [&](const Value& held) { return needs_option ? held.truthy() : !held.is_none(); });
  });
}

bool holds_any(Context& context, const PrivilegeArgs& args) {
  return std::ranges::any_of(objects_of(context, args), [&](const Value& object) {
    return std::ranges::any_of(held_on(object, args), [](const Value& held) { return !held.is_none(); });
  });
}

/// What stands between GRANT and TO.
std::string subject_of(Context& context, const PrivilegeArgs& args) {
  const Kind kind = kind_of(args);
  Strings references;
  for (const Value& object : objects_of(context, args)) references.push_back(object["reference"].str());
  if (references.empty()) throw Error("The {} {} does not exist", kind.name, args.object_name);
  if (kind.is_group()) return references.front();
  return fmt::format("{} ON {} {}", join(asked_privileges(args), ", "), kind.name, join(references, ", "));
}

void grant(Context& context, const PrivilegeArgs& args) {
  const std::string_view option = !args.grant_option         ? ""
                                  : kind_of(args).is_group() ? " WITH ADMIN OPTION"
                                                             : " WITH GRANT OPTION";
  execute(context, args,
          {fmt::format("GRANT {} TO {}{}", subject_of(context, args), identifier(grantee_of(args)), option)});
}

void revoke(Context& context, const PrivilegeArgs& args) {
  execute(context, args, {fmt::format("REVOKE {} FROM {}", subject_of(context, args), identifier(grantee_of(args)))});
}

Value list(Context& context, const PrivilegeArgs& args) {
  Dict by_role;
  for (const Value& object : objects_of(context, args)) merge_into(by_role, grants_on(object));
  if (!kind_of(args).is_group()) return by_role;
  for (auto& [role, privileges] : by_role) privileges = Value(privileges[membership]);
  return by_role;
}

Value has_privileges(Context& context, const PrivilegeArgs& args) { return holds_all(context, args); }

Value grant_if_missing(Context& context, const PrivilegeArgs& args) {
  return !holds_all(context, args) && answer(context, [&] { grant(context, args); });
}

Value revoke_if_held(Context& context, const PrivilegeArgs& args) {
  return holds_any(context, args) && answer(context, [&] { revoke(context, args); });
}

Change change_of(const PrivilegeArgs& args, std::string_view done, std::string_view result,
                 std::function<void()> make) {
  asked_privileges(args);
  const std::string what = kind_of(args).is_group() ? args.object_name : join(to_strings(args.privileges), ",");
  return {fmt::format("The privilege(s): {} are set to be {} {}", what, done, args.name),
          fmt::format("The privilege(s): {} have been {} {}", what, done, args.name),
          {{args.name, result}},
          std::move(make)};
}

Plan present(Context& context, const PrivilegeArgs& args) {
  const Change change = change_of(args, "granted to", "Present", [&context, &args] { grant(context, args); });
  return without_forecast(plan_with_tool(context, change, [change, &context, &args] {
    return holds_all(context, args) ? Plan::nothing("The requested privilege(s) are already set") : plan_of(change);
  }));
}

Plan absent(Context& context, const PrivilegeArgs& args) {
  const auto is_held = [&context, &args] {
    return exists_in_database(context, args, [&] { return holds_any(context, args); });
  };
  return without_forecast(
      plan_absent(context, is_held, "The requested privilege(s) are not set so cannot be revoked",
                  change_of(args, "revoked from", "Absent", [&context, &args] { revoke(context, args); })));
}

using A = PrivilegeArgs;

constexpr std::string_view type_doc = "table, sequence, function, schema, database, language, tablespace or group.";
constexpr std::string_view schema_doc = "The schema of a table, a sequence or a function.";

Declaration<A> with_privileges(Declaration<A> declaration, bool with_grant_option) {
  declaration.required("name", &A::name, "The role, or `public`.")
      .required("object_name", &A::object_name,
                "What they are for; ALL is every table, sequence or function of the schema.")
      .required("object_type", &A::object_type, type_doc)
      .optional("privileges", &A::privileges, "Such as SELECT, or ALL; none for a group.");
  if (with_grant_option) declaration.optional("grant_option", &A::grant_option, "The role may pass them on.");
  return declaration.optional("prepend", &A::schema, schema_doc);
}

void with_database_first(Declaration<A> declaration) {
  declaration.optional("maintenance_db", &A::maintenance_db, "The database to connect to.")
      .optional("user", &A::user, "The role to connect as.")
      .optional("host", &A::host, "The server; the local socket without it.")
      .optional("port", &A::port, "Its port.")
      .optional("password", &A::password, "The password to connect with.")
      .optional("runas", &A::runas, runas_doc);
}

}  // namespace

void declare_postgres_privilege_functions(Module& module) {
  with_database_first(module.function("postgres.privileges_list", &list, "Return each role's privileges on an object.")
                          .required("name", &A::object_name, "The object.")
                          .required("object_type", &A::object_type, type_doc)
                          .optional("prepend", &A::schema, schema_doc));
  with_database_first(with_privileges(
      module.function("postgres.has_privileges", &has_privileges, "Say whether a role was granted privileges."), true));
  with_database_first(
      with_privileges(module.function("postgres.privileges_grant", &grant_if_missing, "Grant privileges."), true));
  with_database_first(
      with_privileges(module.function("postgres.privileges_revoke", &revoke_if_held, "Revoke privileges."), false));
}

void declare_postgres_privileges(Module& module) {
  with_database(
      with_privileges(module.state("postgres_privileges.present", &present, "Have a role hold privileges."), true));
  with_database(with_privileges(
      module.state("postgres_privileges.absent", &absent, "Have a role hold none of some privileges."), false));
}

}  // namespace brine::modules
