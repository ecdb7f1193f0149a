#include "modules/config/sdb_drivers.h"

#include "base/data.h"
#include "base/error.h"
#include "base/text.h"
#include "formats/msgpack.h"
#include "formats/yaml.h"
#include "os/files.h"
#include "os/http.h"
#include "os/process.h"
#include "os/write.h"
#include "pillar/databases.h"
#include "pillar/vault.h"
#include "render/gpg.h"
#include "render/render.h"

namespace brine::modules {
namespace {

Value get_variable(Context& /*context*/, const Value& /*profile*/, const std::string& key) {
  const auto value = os::get_env(key);
  return value ? Value::text_or_bytes(*value) : Value();
}

/// As in Salt, a variable that is set stays as it is.
Value set_variable(Context& context, const Value& profile, const std::string& key, const Value& value) {
  if (context.config().all()["__cli"] == "salt-master") throw Error("The master's environment cannot be changed");
  if (!os::get_env(key)) os::set_env(key, value.str());
  return get_variable(context, profile, key);
}

Value get_from_yaml(Context& context, const Value& profile, const std::string& key) {
  const Value& strategy = profile["merge"]["strategy"];
  Value data = Dict();
  for (const std::string& path : to_strings(profile["files"])) {
    const std::string text = decode_text(os::read_file(path), path);
    Value document;
    try {
      document = formats::parse_yaml(text);
    } catch (const Error&) {
      throw Error("{} is not valid YAML", path);  // the details would quote a secret
    }
    if (document.is_none()) continue;
    if (!document.is_dict()) throw Error("{} must hold a dictionary", path);
    data = merge_by_strategy(data, document, strategy.is_none() ? "smart" : strategy.str(),
                             profile["merge"]["merge_lists"].truthy());
  }
  const Value* found = traverse(data, key);
  if (found == nullptr) return {};
  return profile["gpg"].truthy() ? render::decrypt_messages(context, *found) : *found;
}

/// Values are kept as msgpack, so a database that Salt has filled reads the same.
class SqliteTable {
 public:
  explicit SqliteTable(const Value& profile)
      : profile_(profile), table_(profile["table"].is_none() ? "sdb" : profile["table"].str()) {
    if (!profile["database"].is_string()) throw Error("An sdb profile of sqlite3 needs a `database`");
  }

  Value get(const std::string& key) const {
    if (!os::status(path())) return {};
    const pillar::Query query = pillar::open_sqlite(path(), busy_seconds, false);
    if (profile_["get_query"].is_none() && !has_table(query)) return {};
    const pillar::Table found = query(statement("get_query", "SELECT value FROM {} WHERE key=:key"), {{"key", key}});
    if (found.rows.empty() || found.rows.front().front().is_none()) return {};
    return formats::parse_msgpack(found.rows.front().front().as_string(), formats::MsgpackDialect::typed);
  }

  void set(const std::string& key, const Value& value) const {
    os::require_write_access(path());
    if (!os::link_status(path())) os::write_file(path(), "", {.mode = 0600});
    const pillar::Query query = pillar::open_sqlite(path(), busy_seconds, true);
    for (const std::string& sql : creation()) {
      try {
        query(sql, {});
      } catch (const Error& error) {
        if (!contains(error.message(), "already exists")) throw;
      }
    }
    query(statement("set_query", "INSERT OR REPLACE INTO {} VALUES (:key, :value)"),
          {{"key", key}, {"value", Value::bytes(formats::write_msgpack(value, formats::MsgpackDialect::typed))}});
  }

 private:
  static constexpr double busy_seconds = 5;

  static std::string quoted(const std::string& name) { return '"' + replace_all(name, "\"", "\"\"") + '"'; }
  const std::string& path() const { return profile_["database"].as_string(); }

  std::string statement(std::string_view option, std::string_view usual) const {
    return profile_[option].is_none() ? replace_all(usual, "{}", quoted(table_)) : profile_[option].str();
  }

  bool has_table(const pillar::Query& query) const {
    return !query("SELECT 1 FROM sqlite_master WHERE name = ? COLLATE NOCASE", {{"name", table_}}).rows.empty();
  }

  Strings creation() const {
    if (profile_["create_statements"].truthy()) return to_strings(profile_["create_statements"]);
    if (profile_["create_table"].same_as(false)) return {};
    return {fmt::format("CREATE TABLE {} (key text, value blob)", quoted(table_)),
            fmt::format("CREATE UNIQUE INDEX {} ON {} (key)", quoted(table_ + "_idx"), quoted(table_))};
  }

  const Value& profile_;
  std::string table_;
};

Value get_from_sqlite(Context& /*context*/, const Value& profile, const std::string& key) {
  return SqliteTable(profile).get(key);
}

Value set_in_sqlite(Context& /*context*/, const Value& profile, const std::string& key, const Value& value) {
  SqliteTable(profile).set(key, value);
  return true;
}

/// The key is NAME?VARIABLE=VALUE&..., where the profile has under NAME a `url` that is a template, and further
/// arguments of http.query.
Value get_over_http(Context& context, const Value& profile, const std::string& key) {
  const Strings name_and_query = split(key, "?", 1);
  const Value& entry = profile[name_and_query.front()];
  if (!entry["url"].is_string()) throw Error("The sdb profile has no `url` for '{}'", name_and_query.front());
  Dict variables;
  for (const std::string& pair : name_and_query.size() == 2 ? split(name_and_query.back(), "&") : Strings()) {
    const Strings parts = split(pair, "=", 1);
    if (parts.size() != 2 || contains(split(replace_all(to_lower(parts[1]), "%2e", "."), "/"), ".."))
      throw Error("The variables of an sdb address must be NAME=VALUE, and must not climb with '..'");
    variables.set(parts[0], os::url_quote(parts[1], "/%:,+"));
  }
  Dict arguments = entry.as_dict();
  arguments.erase("backend");
  try {
    arguments.set("url", strip(render::render_jinja(context, {.text = entry["url"].str(), .variables = variables})));
  } catch (const Error& error) {
    throw Error("The `url` of '{}' does not render: {}", name_and_query.front(), error.message());
  }
  constexpr int timeout_seconds = 30;
  arguments.set("decode", true);
  if (!arguments.contains("opts") && context.config().all()["http_request_timeout"].is_none())
    arguments.set("opts", Dict{{"http_request_timeout", timeout_seconds}});
  const Value result = context.call("http.query", {.keywords = std::move(arguments)});
  if (result["error"].truthy()) throw Error("The request for '{}' failed: {}", name_and_query.front(), result["error"]);
  if (!result.as_dict().contains("dict"))
    throw Error("The answer for '{}' is neither JSON nor YAML", name_and_query.front());
  return result["dict"];
}

/// Salt sends no value either.
Value set_over_http(Context& context, const Value& profile, const std::string& key, const Value& /*value*/) {
  return get_over_http(context, profile, key);
}

/// PATH/KEY, or PATH?KEY.
std::pair<std::string, std::string> path_and_key(const std::string& address) {
  const std::size_t cut = contains(address, "?") ? address.find('?') : address.rfind('/');
  if (cut == std::string::npos) throw Error("An sdb address of Vault must end with PATH/KEY");
  return {address.substr(0, cut), address.substr(cut + 1)};
}

Value get_from_vault(Context& context, const Value& /*profile*/, const std::string& address) {
  const auto [path, key] = path_and_key(address);
  pillar::Vault vault(context);
  const auto secret = contains(strip(path, "/"), "/") ? vault.read(path) : std::nullopt;
  if (secret) return (*secret)[key];
  return contains(address, "?") ? Value() : vault.read(address).value_or(Value());  // it may name a whole secret
}

/// Salt's drops the other keys of the secret.
Value set_in_vault(Context& context, const Value& /*profile*/, const std::string& address, const Value& value) {
  const auto [path, key] = path_and_key(address);
  pillar::Vault vault(context);
  Value secret = vault.read(path).value_or(Dict());
  secret.edit_dict().set(key, value);
  vault.write(path, secret);
  return true;
}

constexpr SdbDriver drivers[] = {
    {"env", &get_variable, &set_variable},
    {"rest", &get_over_http, &set_over_http},
    {"sqlite3", &get_from_sqlite, &set_in_sqlite},
    {"vault", &get_from_vault, &set_in_vault},
    {"yaml", &get_from_yaml, nullptr},
};

}  // namespace

const SdbDriver* find_sdb_driver(std::string_view name) {
  for (const SdbDriver& driver : drivers) {
    if (driver.name == name) return &driver;
  }
  return nullptr;
}

}  // namespace brine::modules
