#include "api/routes.h"

#include <cctype>

#include "api/downloads.h"
#include "api/lowstate.h"
#include "base/data.h"
#include "base/text.h"
#include "os/clock.h"

namespace brine::api {
namespace {

Response reply(const Visit& visit, const Dict& data) { return data_response(data, visit.format); }

void append(List& results, const List& more) { results.insert(results.end(), more.begin(), more.end()); }

Value run_one(Visit& visit, const Dict& command) { return run_command(visit.config, *visit.master, command).at(0); }

/// A client that is not enabled refuses the whole request, before any of it has run.
List run_all(Visit& visit, const std::vector<Dict>& commands) {
  for (const Dict& command : commands) check_client(visit.config, command);
  List results;
  for (const Dict& command : commands) append(results, run_command(visit.config, *visit.master, command));
  return results;
}

std::string credential(const Dict& fields, std::string_view name) {
  const Value& value = fields.get(name);
  return value.is_string() || value.is_number() ? value.str() : "";
}

bool api_acl_allows(const Site& site, const std::string& user, const std::string& address) {
  const Dict& users = site.addresses_of_users;
  const Strings allowed = to_strings(users.get(users.contains(user) ? user : "*"));
  return users.empty() || contains(allowed, address) || contains(allowed, "*");
}

client::LoggedIn log_in(const Visit& visit, client::Client& master, const Dict& fields, bool wants_token) {
  const Value& lifetime = fields.get("token_expire");
  const client::LoginRequest login{credential(fields, "eauth"),
                                   credential(fields, "username"),
                                   credential(fields, "password"),
                                   wants_token,
                                   lifetime.is_none() ? Value() : Value(credential(fields, "token_expire")),
                                   visit.request.address};
  if (login.source.empty()) throw Refusal(401, "No authentication credentials given");
  if (!api_acl_allows(visit.site, login.user, visit.request.address))
    throw Refusal(401, "api_acl does not let this user log in from this address");
  return master.log_in(login);
}

/// For a command that brings its own token or password.
client::Client connect_for(const Visit& visit, const Dict& command) {
  client::Client master(visit.config);
  if (command.get("token").truthy()) {
    master.show_token(credential(command, "token"));
  } else {
    log_in(visit, master, command, false);
  }
  return master;
}

Dict first_command(const Visit& visit) {
  std::vector<Dict> commands = read_commands(visit.request);
  if (commands.empty()) throw Refusal(400, "The body is an empty list");
  return std::move(commands.front());
}

Response welcome(Visit& visit) { return reply(visit, {{"return", "Welcome"}, {"clients", client_names()}}); }

Response run_for_session(Visit& visit) {
  return reply(visit, {{"return", run_all(visit, read_commands(visit.request))}});
}

Response run_with_credentials(Visit& visit) {
  const std::vector<Dict> commands = read_commands(visit.request);
  for (const Dict& command : commands) check_client(visit.config, command);
  List results;
  for (const Dict& command : commands) {
    client::Client master = connect_for(visit, command);
    append(results, run_command(visit.config, master, command));
  }
  return reply(visit, {{"return", std::move(results)}});
}

Response ask_to_log_in(Visit& visit) {
  Response response = reply(visit, {{"status", Value()}, {"return", "Please log in"}});
  response.headers.emplace_back("WWW-Authenticate", "Session");
  return response;
}

void set_cookie(const Visit& visit, Response& response, const std::string& token, double seconds) {
  response.headers.emplace_back(
      "Set-Cookie", fmt::format("{}={}; Max-Age={:.0f}; Path=/; HttpOnly; SameSite=Lax{}", token_cookie, token, seconds,
                                visit.site.tls ? "; Secure" : ""));
}

/// Each once, the plain ones first and sorted.
List listed_rules(const List& rules) {
  List listed;
  for (const Value& rule : rules) {
    if (std::ranges::find(listed, rule) == listed.end()) listed.push_back(rule);
  }
  std::ranges::sort(listed, {}, [](const Value& rule) { return std::pair(!rule.is_string(), rule.str()); });
  return listed;
}

Response start_session(Visit& visit) {
  const Dict fields = first_command(visit);
  client::Client master(visit.config);
  const client::LoggedIn login = log_in(visit, master, fields, true);
  const Dict session{
      {"token", login.token},  {"expire", login.expire},
      {"start", login.start},  {"user", login.user},
      {"eauth", login.source}, {"perms", login.rules.empty() ? Value(Dict()) : listed_rules(login.rules)}};
  Response response = reply(visit, {{"return", List{session}}});
  response.headers.emplace_back(token_header, login.token);
  set_cookie(visit, response, login.token, login.expire - login.start);
  return response;
}

Response end_session(Visit& visit) {
  visit.master->log_out();
  visit.feed.revoke({visit.login.token});
  Response response = reply(visit, {{"return", "Your token has been cleared"}});
  set_cookie(visit, response, "", 0);
  return response;
}

Response make_tokens(Visit& visit) {
  List tokens;
  for (const Dict& fields : read_commands(visit.request)) {
    if (!fields.contains("username") || !fields.contains("password") || !fields.contains("eauth"))
      throw Refusal(400, "A token needs 'username', 'password' and 'eauth'");
    client::Client master(visit.config);
    const client::LoggedIn login = log_in(visit, master, fields, true);
    Dict token{{"start", login.start},
               {"expire", login.expire},
               {"name", login.user},
               {"eauth", login.source},
               {"token", login.token}};
    if (!login.groups.empty()) token.set("groups", login.groups);
    tokens.emplace_back(std::move(token));
  }
  return data_response(tokens, visit.format);
}

Response show_grains(Visit& visit) {
  const std::string target = visit.parameter.empty() ? "*" : visit.parameter;
  return reply(visit,
               {{"return", List{run_one(visit, {{"client", "local"}, {"tgt", target}, {"fun", "grains.items"}})}}});
}

Response start_jobs(Visit& visit) {
  std::vector<Dict> commands = read_commands(visit.request);
  for (Dict& command : commands) command.set("client", "local_async");
  const List jobs = run_all(visit, commands);
  List links;
  for (const Value& job : jobs) {
    if (job.truthy()) links.emplace_back(Dict{{"href", fmt::format("/jobs/{}", job["jid"])}});
  }
  Response response = reply(visit, {{"return", jobs}, {"_links", Dict{{"jobs", std::move(links)}}}});
  response.status = 202;
  return response;
}

Response list_jobs(Visit& visit) {
  return reply(visit, {{"return", List{run_one(visit, {{"client", "runner"}, {"fun", "jobs.list_jobs"}})}}});
}

Response show_job(Visit& visit) {
  Value job = run_one(visit, {{"client", "runner"}, {"fun", "jobs.list_job"}, {"jid", visit.parameter}});
  if (!job.is_dict()) job = Dict{{"jid", visit.parameter}, {"Error", job}, {"Result", Dict()}};
  Dict returns;
  for (const auto& [id, result] : job["Result"].as_dict()) returns.set(id, result["return"]);
  return reply(visit, {{"info", List{job}}, {"return", List{std::move(returns)}}});
}

Response show_keys(Visit& visit) {
  const char* function = visit.parameter.empty() ? "key.list_all" : "key.finger";
  const Value answer = run_one(visit, {{"client", "wheel"}, {"fun", function}, {"match", visit.parameter}});
  return reply(visit, {{"return", answer["data"]["return"]}});
}

Response make_keys(Visit& visit) {
  Dict command = first_command(visit);
  command.update({{"client", "wheel"}, {"fun", "key.gen_accept"}});
  if (const Value id = command.get("mid"); command.erase("mid")) command.set("id_", id);
  client::Client master = connect_for(visit, command);
  const Value answer = run_command(visit.config, master, command).at(0)["data"];
  const Value& pair = answer["return"];
  if (!answer["success"].truthy()) throw Refusal(400, pair.str());
  if (!pair.truthy()) throw Refusal(409, "That minion has a key already; 'force' replaces it");
  return tar_response(fmt::format("saltkeys-{}.tar", command.get("id_")),
                      {{"minion.pub", pair["pub"]}, {"minion.pem", pair["priv"]}});
}

Response stream_events(Visit& visit) {
  return {.headers = {{"Content-Type", "text/event-stream;charset=utf-8"},
                      {"Cache-Control", "no-cache"},
                      {"X-Accel-Buffering", "no"}},
          .events = visit.feed.subscribe(visit.login)};
}

template <StreamStyle style>
Response open_websocket(Visit& visit) {
  if (contains(visit.request.query, "format_events")) throw Refusal(400, "Brine does not support format_events");
  if (to_lower(to_valid_utf8(visit.request.header("Upgrade"))) != "websocket")
    throw Refusal(400, "This route is a WebSocket");
  return {.events = visit.feed.subscribe(visit.login), .style = style};
}

/// "X-Hub-Signature" for "x-hub-signature", which is how reactors look it up.
std::string title_case(std::string name) {
  bool starts_word = true;
  for (char& letter : name) {
    const auto byte = static_cast<unsigned char>(letter);
    letter = static_cast<char>(starts_word ? std::toupper(byte) : std::tolower(byte));
    starts_word = std::isalpha(byte) == 0;
  }
  return name;
}

Response fire_hook(Visit& visit) {
  Dict headers;
  for (const auto& [name, value] : visit.request.headers) headers.set(title_case(name), to_valid_utf8(value));
  // Every reader of events would otherwise get the sender's token.
  headers.erase(token_header);
  headers.erase("Cookie");
  headers.set("Remote-Addr", visit.request.address);
  const Value posted = parse_body(visit.request);
  const Dict data{
      {"body", visit.request.body}, {"post", posted.truthy() ? posted : Dict()}, {"headers", std::move(headers)}};
  if (!visit.master) visit.master.emplace(visit.config);  // under webhook_disable_auth
  return reply(visit, {{"success", visit.master->request("fire_hook", {{"path", visit.parameter}, {"data", data}})}});
}

Response show_stats(Visit& visit) {
  const Counters& counters = visit.counters;
  const double now = os::unix_time();
  // Under the names that dashboards look for.
  const Dict totals{{"Enabled", true},
                    {"Start Time", counters.start_time},
                    {"Current Time", now},
                    {"Uptime", now - counters.start_time},
                    {"Total Requests", counters.requests.load()},
                    {"Current Requests", counters.current_requests.load()},
                    {"Refused Requests", counters.refusals.load()},
                    {"Event Streams", visit.feed.stream_count()},
                    {"Requests", Dict()}};
  return reply(visit, {{"CherryPy Applications", totals}});
}

Response show_app(Visit& visit) { return file_response(visit.site.app_file); }
Response show_static(Visit& visit) { return static_response(visit.site.static_folder, visit.parameter); }
Response show_favicon(Visit& visit) { return file_response(visit.site.favicon_file); }

using enum Route::Needs;
constexpr bool other_content = false;

constexpr Route table[] = {
    {"GET", "/", nothing, &welcome},
    {"POST", "/", token, &run_for_session},
    {"GET", "/login", nothing, &ask_to_log_in},
    {"POST", "/login", password, &start_session},
    {"POST", "/logout", token, &end_session},
    {"POST", "/token", password, &make_tokens},
    {"POST", "/run", password, &run_with_credentials},
    {"GET", "/minions", token, &show_grains},
    {"POST", "/minions", token, &start_jobs},
    {"GET", "/minions/{mid}", token, &show_grains},
    {"GET", "/jobs", token, &list_jobs},
    {"GET", "/jobs/{jid}", token, &show_job},
    {"GET", "/keys", token, &show_keys},
    {"POST", "/keys", password, &make_keys, other_content},
    {"GET", "/keys/{mid}", token, &show_keys},
    {"GET", "/events", token, &stream_events, other_content},
    {"GET", "/ws", token, &open_websocket<StreamStyle::websocket>, other_content},
    {"GET", "/ws/{token}", token, &open_websocket<StreamStyle::websocket>, other_content},
    {"GET", "/all_events/{token}", token, &open_websocket<StreamStyle::bare_websocket>, other_content},
    {"GET", "/stats", token, &show_stats},
    {"GET", "/favicon.ico", nothing, &show_favicon, other_content},
    // The settings say where these are, so they come last, and cannot hide the others.
    {"POST", "/hook", token, &fire_hook},
    {"POST", "/hook/{path}", token, &fire_hook},
    {"GET", "/static/{path}", nothing, &show_static, other_content},
    {"GET", "/app", nothing, &show_app, other_content},
    {"GET", "/app/{path}", nothing, &show_app, other_content},
};

}  // namespace

std::span<const Route> routes() { return table; }

}  // namespace brine::api
