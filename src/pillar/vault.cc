#include "pillar/vault.h"

#include <algorithm>
#include <map>
#include <mutex>

#include "base/data.h"
#include "base/regex.h"
#include "base/text.h"
#include "formats/json.h"
#include "os/clock.h"
#include "os/http.h"
#include "pillar/sources.h"

namespace brine::pillar {
namespace {

constexpr double timeout_seconds = 30;
constexpr int first_failure = 300;
constexpr int forbidden = 403;
constexpr int not_found = 404;

/// Where Vault is, and as whom to ask it.
struct Access {
  std::string url;
  Value verify;  // a flag, or a file of authorities
  Value space;   // the namespace
  std::string token{};
};

struct Answer {
  int status = 0;
  Value body;

  bool succeeded() const { return status < first_failure; }
  /// A path under no engine is not found either, but with a complaint.
  bool finds_nothing() const { return status == not_found && !body["errors"].truthy() && body.is_dict(); }
};

[[noreturn]] void fail(const Answer& answer, std::string_view subject) {
  const std::string reason = join(split_words(join(to_strings(answer.body["errors"]), "; ")), " ");
  throw Error("Vault answered {} for {}{}{}", answer.status, subject, reason.empty() ? "" : ": ", reason);
}

Answer send(const Access& access, const std::string& method, const std::string& path, const Value& body = {}) {
  if (const Strings steps = split(path, "/"); contains(steps, "..") || contains(steps, "."))
    throw Error("The Vault path '{}' must not hold '.' or '..'", path);
  os::HttpRequest request{.url = fmt::format("{}/v1/{}", rstrip(access.url, "/"), os::url_quote(path, "/")),
                          .method = method,
                          .verify_certificate = access.verify.is_none() || access.verify.truthy(),
                          .ca_file = access.verify.is_string() && access.verify != "default" ? access.verify.str() : "",
                          .total_seconds = timeout_seconds};
  if (!access.token.empty()) request.headers.emplace_back("X-Vault-Token", strip(access.token));
  if (access.space.truthy()) request.headers.emplace_back("X-Vault-Namespace", access.space.str());
  if (!body.is_none()) {
    request.headers.emplace_back("Content-Type", "application/json");
    request.body = formats::write_json(body);
  }
  os::HttpResponse response;
  try {
    response = os::send_request(request);
  } catch (const os::HttpFailure& failure) {
    throw Error("Could not reach Vault: {}", failure.message());
  }
  try {
    return {response.status, response.body.empty() ? Value() : formats::parse_json(response.body)};
  } catch (const Error&) {
    throw Error("Vault answered {} for {}, and not in JSON", response.status, path);
  }
}

const Value& settings_of(const config::Config& config) { return config.all()["vault"]; }

/// Salt 3007 moved these under `server`.
Access server_of(const config::Config& config) {
  const auto get = [&](std::string_view name) {
    const Value& nested = settings_of(config)["server"][name];
    return nested.is_none() ? settings_of(config)[name] : nested;
  };
  if (!get("url").is_string()) throw Error("The setting vault:url is missing");
  return {get("url").as_string(), get("verify"), get("namespace")};
}

/// The token of an AppRole, which is kept for half of its life, or until it is refused.
std::string log_in(const Access& server, const Value& auth, bool anew) {
  struct Login {
    std::string token;
    double good_until = 0;
  };
  static std::mutex mutex;
  static std::map<std::string, Login> logins;
  const std::string key = fmt::format("{} {} {}", server.url, server.space, auth);
  {
    const std::lock_guard lock(mutex);
    if (!anew && os::monotonic_time() < logins[key].good_until) return logins[key].token;
  }
  if (auth["role_id"].is_none()) throw Error("The setting vault:auth:role_id is missing");
  Dict credentials{{"role_id", auth["role_id"].str()}};
  if (auth["secret_id"].truthy()) credentials.set("secret_id", auth["secret_id"].str());
  const std::string mount = auth["approle_mount"].truthy() ? auth["approle_mount"].str() : "approle";
  const Answer answer = send(server, "POST", fmt::format("auth/{}/login", mount), credentials);
  if (!answer.succeeded()) fail(answer, "the AppRole's login");
  const Value& granted = answer.body["auth"];
  const std::lock_guard lock(mutex);
  logins[key] = {granted["client_token"].as_string(), os::monotonic_time() + granted["lease_duration"].as_float() / 2};
  return logins[key].token;
}

Answer send_as_configured(const config::Config& config, const std::string& method, const std::string& path,
                          const Value& body) {
  Access access = server_of(config);
  const Value& auth = settings_of(config)["auth"];
  if (auth["method"] == "approle") {
    access.token = log_in(access, auth, false);
    if (Answer answer = send(access, method, path, body); answer.status != forbidden) return answer;
    access.token = log_in(access, auth, true);
  } else if (auth["method"].is_none() || auth["method"] == "token") {
    if (!auth["token"].truthy()) throw Error("The setting vault:auth:token is missing");
    access.token = auth["token"].str();
  } else {
    throw Error("Brine logs in to Vault with the methods token and approle, not '{}'", auth["method"]);
  }
  return send(access, method, path, body);
}

/// Fills in {minion}, {grains[KEY]} and {pillar[KEY][KEY]}. A list gives a text for each item, and a missing key none.
Strings expand(const std::string& pattern, const Dict& facts) {
  static const Regex field(R"(\{(\w+)((?:\[[^\]]*\])*)\})");
  const auto found = field.search(pattern);
  if (!found) return {pattern};
  const Value* value = facts.find((*found)[1]);
  if (value == nullptr) throw Error("'{}' names {{{}}}, which is not known there", pattern, (*found)[1]);
  if (const std::string_view keys = (*found)[2]; !keys.empty()) value = traverse(*value, strip(keys, "[]"), "][");
  Strings texts;
  for (const std::string& item : value != nullptr ? to_strings(*value) : Strings()) {
    for (const std::string& rest : expand(pattern.substr(found->end), facts))
      texts.push_back(fmt::format("{}{}{}", pattern.substr(0, found->start), item, rest));
  }
  return texts;
}

const Value& written_policies(const config::Config& config) {
  const Value& policies = settings_of(config)["policies"];
  return policies.is_dict() ? policies["assign"] : policies;
}

Answer create_token(const config::Config& config, const Dict& facts, const Value& ttl, const Value& uses) {
  const Value& written = written_policies(config);
  Strings policies;
  for (const std::string& pattern :
       written.is_none() ? Strings{"saltstack/minion/{minion}", "saltstack/minions"} : to_strings(written)) {
    for (const std::string& policy : expand(pattern, facts)) policies.push_back(to_lower(policy));
  }
  // Without any, the new token would get all of the master's own.
  if (policies.empty()) throw Error("No policies matched minion");
  Dict order{{"policies", policies}, {"num_uses", uses}, {"meta", Dict{{"saltstack-minion", facts.get("minion")}}}};
  if (!ttl.is_none()) order.set("explicit_max_ttl", ttl.str());
  const Value& role = settings_of(config)["role_name"];
  return send_as_configured(config, "POST", role.truthy() ? "auth/token/create/" + role.str() : "auth/token/create",
                            order);
}

/// Whether Salt's default policies are certainly not what limits a site's minions: the master may make no tokens at
/// all, or Vault shows that it has no such policy for anybody.
bool lacks_default_policies(const config::Config& config, const Answer& created) {
  if (created.status == forbidden || created.status == not_found) return true;
  if (created.succeeded() && to_strings(created.body["warnings"]).size() < 2)
    return false;  // one for each that is missing
  const Answer listed = send_as_configured(config, "LIST", "sys/policies/acl", {});
  const auto is_salts = [](const std::string& policy) { return policy.starts_with("saltstack/"); };
  return listed.succeeded() && std::ranges::none_of(to_strings(listed.body["data"]["keys"]), is_salts);
}

/// What one job, or one compilation of a pillar, has learnt.
struct Memory {
  std::map<std::string, bool> is_versioned;  // by the path of an engine, which ends with a slash
  std::optional<Access> access;              // of a token that lasts
  bool acts_as_master = false;
};

/// For a pillar that a master compiles. Nothing where it is to use its own credentials.
std::optional<Access> access_of_subject(Context& context, const Value& pillar) {
  const config::Config& config = context.config();
  constexpr int ttl_seconds = 300;
  const Answer created = create_token(
      config, {{"minion", context.minion_id()}, {"grains", context.grains()}, {"pillar", pillar}}, ttl_seconds, 0);
  const bool is_asked_for = !written_policies(config).is_none() || settings_of(config)["role_name"].truthy();
  if (!is_asked_for && lacks_default_policies(config, created)) return std::nullopt;
  if (!created.succeeded()) fail(created, "the minion's token");
  Access access = server_of(config);
  access.token = created.body["auth"]["client_token"].as_string();
  return access;
}

Access access_from_master(Context& context) {
  const Value& auth = settings_of(context.config())["auth"];
  const Value granted = context.services().master->request(
      "minion_runner",
      {{"fun", "vault.generate_token"}, {"arg", List{context.minion_id(), "", false, auth["ttl"], auth["uses"]}}});
  if (granted["error"].truthy()) throw Error("The master gave no token for Vault: {}", granted["error"]);
  if (!granted["token"].is_string())
    throw Error("The master gave no token for Vault. It must be Brine, and allow vault.generate_token in peer_run");
  const Value& own_verify = settings_of(context.config())["verify"];
  Access access{granted["url"].as_string(), own_verify.is_none() ? granted["verify"] : own_verify, granted["namespace"],
                granted["token"].as_string()};
  if (granted["uses"] == 0) context.cache<Memory>().access = access;
  return access;
}

Answer send_for(Context& context, const std::string& method, const std::string& path, const Value& body) {
  const config::Config& config = context.config();
  auto& memory = context.cache<Memory>();
  const Value& location = settings_of(config)["config_location"];
  const Value* subject = context.cache<Subject>().pillar;
  if (memory.access) {
    if (Answer answer = send(*memory.access, method, path, body); answer.status != forbidden) return answer;
    memory.access.reset();  // it has expired, or the pillar has come to name more policies
  }
  if (config.role() == config::Role::master && subject != nullptr && location != "local" && !memory.acts_as_master) {
    memory.access = access_of_subject(context, *subject);
    memory.acts_as_master = !memory.access;
    if (memory.access) return send(*memory.access, method, path, body);
  }
  const bool has_master = context.services().master != nullptr && config.get("file_client") != "local";
  if (has_master && location != "local" && (location == "master" || !has_vault_login(config)))
    return send(access_from_master(context), method, path, body);
  return send_as_configured(config, method, path, body);
}

}  // namespace

std::optional<Value> Vault::ask(const std::string& method, const std::string& path, const Value& body) {
  const Answer answer = send_for(context_, method, std::string(strip(path, "/")), body);
  if (answer.finds_nothing()) return std::nullopt;
  if (!answer.succeeded()) fail(answer, path);
  return answer.body["data"];
}

std::optional<std::string> Vault::versioned(const std::string& written, std::string_view part) {
  const std::string path = std::string(strip(written, "/")) + "/";
  auto& engines = context_.cache<Memory>().is_versioned;
  const auto holds_it = [&](const auto& engine) { return path.starts_with(engine.first); };
  if (std::ranges::none_of(engines, holds_it)) {
    const Answer answer = send_for(context_, "GET", "sys/internal/ui/mounts/" + path.substr(0, path.size() - 1), {});
    // Where it will not say, the request itself fails with a better message, or the engine is an old one.
    if (answer.status == forbidden || answer.status == not_found) return std::nullopt;
    if (!answer.succeeded()) fail(answer, written);
    const Value& engine = answer.body["data"];
    engines[engine["path"].str()] = engine["type"] == "kv" && engine["options"]["version"].str() == "2";
  }
  const auto engine = std::ranges::find_if(engines, holds_it);
  if (engine == engines.end() || !engine->second) return std::nullopt;
  std::string rest = path.substr(engine->first.size());
  // As in Salt, the path may also be written as the API has it.
  if (rest.starts_with("data/") || rest.starts_with("metadata/")) rest = split(rest, "/", 1).back();
  return fmt::format("{}{}/{}", engine->first, part, rstrip(rest, "/"));
}

std::optional<Value> Vault::read(const std::string& path, bool with_metadata) {
  const auto inner = versioned(path, "data");
  const auto data = ask("GET", inner.value_or(path));
  return data && inner && !with_metadata ? std::optional((*data)["data"]) : data;
}

std::optional<Value> Vault::list(const std::string& path) {
  return ask("LIST", versioned(path, "metadata").value_or(path));
}

Value Vault::write(const std::string& path, const Value& data) {
  const auto inner = versioned(path, "data");
  const auto result = ask("POST", inner.value_or(path), inner ? Value(Dict{{"data", data}}) : data);
  if (!result) throw Error("Vault has no place for {}", path);
  return *result;
}

void Vault::remove(const std::string& path) { ask("DELETE", versioned(path, "data").value_or(path)); }

void Vault::destroy(const std::string& path, const List& versions) {
  const auto inner = versioned(path, "destroy");
  if (!inner) throw Error("Only version 2 of the KV engine has versions to destroy");
  ask("POST", *inner, Dict{{"versions", versions}});
}

bool has_vault_login(const config::Config& config) {
  const Value& auth = settings_of(config)["auth"];
  return auth["token"].truthy() || auth["role_id"].truthy();
}

Value issue_vault_token(const config::Config& config, const std::string& id, const Value& grains, const Value& pillar,
                        const Value& ttl, const Value& uses) {
  const Value& auth = settings_of(config)["auth"];
  const auto chosen = [&](const Value& wish, const Value& usual) {
    return auth["allow_minion_override"].truthy() && !wish.is_none() ? wish : usual;
  };
  const Value count = chosen(uses, auth["uses"].is_none() ? 1 : auth["uses"]);
  const Answer created =
      create_token(config, {{"minion", id}, {"grains", grains}, {"pillar", pillar}}, chosen(ttl, auth["ttl"]), count);
  if (!created.succeeded()) fail(created, "the minion's token");
  const Value& granted = created.body["auth"];
  const Access server = server_of(config);
  return Dict{{"token", granted["client_token"]},
              {"lease_duration", granted["lease_duration"]},
              {"renewable", granted["renewable"]},
              {"issued", static_cast<std::int64_t>(os::unix_time())},
              {"url", server.url},
              {"verify", server.verify},
              {"token_backend", auth["token_backend"].is_none() ? "session" : auth["token_backend"]},
              {"namespace", server.space},
              {"uses", count}};
}

Value read_vault(const Request& request) {
  const Dict options = request.named({"conf", "nesting_key", "merge_strategy", "merge_lists"});
  const config::Config& config = request.context.config();
  constexpr std::string_view prefix = "path=";
  Strings words = split_words(options.get("conf").str());
  std::erase_if(words, [&](const std::string& word) { return !word.starts_with(prefix); });
  if (words.size() != 1) throw Error("it takes one path, as in 'path=secret/minions/{{minion}}'");
  const std::string strategy = options.get("merge_strategy").truthy() ? options.get("merge_strategy").str()
                                                                      : config.text("pillar_source_merging_strategy");
  Value data = Dict();
  for (const std::string& path : expand(words.front().substr(prefix.size()),
                                        {{"minion", request.context.minion_id()}, {"pillar", request.pillar}})) {
    if (const auto secret = Vault(request.context).read(path); secret && secret->is_dict())
      data = merge_by_strategy(data, *secret, strategy,
                               options.get("merge_lists").truthy() || config.flag("pillar_merge_lists"));
  }
  if (options.get("nesting_key").truthy()) data = Dict{{options.get("nesting_key"), data}};
  stamp(data, options.get("conf").pos());
  return data;
}

}  // namespace brine::pillar
