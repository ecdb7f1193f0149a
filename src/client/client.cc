#include "client/client.h"

#include "base/data.h"
#include "formats/msgpack.h"
#include "messages/starter.h"
#include "os/path.h"
#include "os/process.h"
#include "os/sockets.h"

namespace brine::client {
namespace {

os::Descriptor connect_to_master(const config::Config& config) {
  const std::string path = control_socket_path(config);
  std::optional<os::Descriptor> socket;
  try {
    socket = os::connect_unix(path);
  } catch (const Error& error) {
    throw Error("{}. Run this as root or as the master's user, or give this user a publisher_acl", error.message());
  }
  if (!socket) {
    throw MasterUnreachable(
        "The master is not running: nothing listens on {}. Start salt-master, or name its configuration with -c", path);
  }
  return std::move(*socket);
}

[[noreturn]] void throw_lost() {
  throw MasterUnreachable("The connection to the master was lost; it may have stopped");
}

struct ErrorKind {
  std::string_view name;
  bool (*fits)(const std::exception& error);
  void (*raise)(const Value& message);
};

template <class Class>
constexpr ErrorKind error_kind(std::string_view name) {
  return {name, [](const std::exception& error) { return dynamic_cast<const Class*>(&error) != nullptr; },
          [](const Value& message) { throw Class("{}", message); }};
}

constexpr ErrorKind error_kinds[] = {
    error_kind<TargetRefused>("target"), error_kind<NotLoggedIn>("login"), error_kind<NotAllowed>("permission"),
    error_kind<BadRequest>("request"),   error_kind<Busy>("busy"),         error_kind<TooManyFailures>("failures")};

[[noreturn]] void throw_refusal(const Value& message) {
  for (const ErrorKind& kind : error_kinds) {
    if (message["kind"] == kind.name) kind.raise(message["error"]);
  }
  throw Error("{}", message["error"]);
}

}  // namespace

std::string_view kind_of_error(const std::exception& error) {
  for (const ErrorKind& kind : error_kinds) {
    if (kind.fits(error)) return kind.name;
  }
  return "other";
}

std::string control_socket_path(const config::Config& config) {
  return os::join_path(config.text("sock_dir"), "brine.sock");
}

Client::Client(const config::Config& config)
    : channel_(connect_to_master(config)),
      asked_by_(config.all()[asked_by_key]),
      started_by_(config.all()[started_by_setting]) {}

LoggedIn LoggedIn::from_reply(const Value& reply) {
  return {reply["token"].str(),        reply["name"].str(),       reply["eauth"].str(),      reply["rules"].as_list(),
          to_strings(reply["groups"]), reply["start"].as_float(), reply["expire"].as_float()};
}

Value LoggedIn::to_reply() const {
  return Dict{{"token", token},   {"name", user},   {"eauth", source}, {"rules", rules},
              {"groups", groups}, {"start", start}, {"expire", expire}};
}

LoggedIn Client::log_in(const LoginRequest& login) {
  return LoggedIn::from_reply(request("log_in", {{"eauth", Value::text_or_bytes(login.source)},
                                                 {"username", Value::text_or_bytes(login.user)},
                                                 {"password", Value::bytes(login.password)},
                                                 {"wants_token", login.wants_token},
                                                 {"token_expire", login.token_seconds},
                                                 {"origin", login.origin}}));
}

LoggedIn Client::show_token(const std::string& token) {
  return LoggedIn::from_reply(request("show_token", {{"token", Value::text_or_bytes(token)}}));
}

Published Published::from_reply(const Value& reply) {
  return {reply["jid"].is_none() ? "" : reply["jid"].str(),
          to_strings(reply["minions"]),
          to_strings(reply["missing"]),
          to_strings(reply["absent"]),
          to_strings(reply["connected"]),
          to_strings(reply["unproven"]),
          to_strings(reply["kept"])};
}

Value Published::to_reply() const {
  Dict reply{{"minions", minions},     {"missing", missing},   {"absent", absent},
             {"connected", connected}, {"unproven", unproven}, {"kept", kept}};
  if (!jid.empty()) reply.set("jid", jid);
  return reply;
}

Published Client::publish(const Job& job, bool follow, Sending sending) {
  // A command of its own, so that a master which does not know it cannot take it for an order to publish.
  if (sending == Sending::nothing) return Published::from_reply(request("check_job", {{"job", job.to_load()}}));
  Dict load = job.to_load();
  if (started_by_.truthy()) load.set(started_by_key, started_by_);
  return Published::from_reply(request(
      "publish", {{"job", std::move(load)}, {"follow", follow}, {"ping_only", sending == Sending::ping_instead}}));
}

Strings Client::match(const Job& job, bool greedy) {
  return to_strings(request("match", {{"job", job.to_load()}, {"greedy", greedy}}));
}

std::optional<JobStatus> Client::find_job(const std::string& jid) {
  const Value found = request("job", {{"jid", jid}});
  if (found.is_none()) return std::nullopt;
  return JobStatus{Job::from_load(found["load"]), to_strings(found["minions"]), to_strings(found["returned"])};
}

std::optional<JobReturn> Client::find_return(const std::string& jid, const std::string& minion) {
  const Value load = request("return", {{"jid", jid}, {"id", minion}});
  return load.is_none() ? std::nullopt : std::optional(JobReturn::from_load(load));
}

void Client::each_job(std::string after, const std::function<void(const Job&)>& visit) {
  for (Value next = std::move(after); !next.is_none();) {
    const Value page = request("jobs", {{"after", next}});
    for (const auto& [jid, load] : page["jobs"].as_dict()) visit(Job::from_load(load));
    next = page["next"];
  }
}

void Client::each_job_backwards(const std::function<bool(const Job&)>& visit) {
  for (Value next = ""; !next.is_none();) {
    const Value page = request("jobs", {{"before", next}});
    for (const auto& [jid, load] : page["jobs"].as_dict()) {
      if (!visit(Job::from_load(load))) return;
    }
    next = page["next"];
  }
}

void Client::listen(const std::string& tag_pattern) { request("listen", {{"pattern", tag_pattern}}); }

void Client::fire(const Event& event) { request("fire", {{"tag", event.tag}, {"data", event.data}}); }

std::string Client::submit_runner(const Job& job) { return request("submit_runner", {{"job", job.to_load()}}).str(); }

RunnerAnswer Client::run_runner(const Job& job, std::optional<double> seconds) {
  const Value reply = request("run_runner", {{"job", job.to_load()}}, seconds);
  return {reply["jid"].str(), reply["user"].str(), reply["return"], reply["success"].truthy()};
}

std::vector<Job> Client::active_runners() {
  std::vector<Job> jobs;
  for (const Value& load : to_list(request("active_runners"))) jobs.push_back(Job::from_load(load));
  return jobs;
}

Value Client::request(std::string_view command, Dict fields, std::optional<double> seconds) {
  fields.set("cmd", command);
  if (const auto person = os::get_env("SUDO_USER")) fields.set("sudo_user", *person);
  if (asked_by_.truthy()) fields.set("asked_by", asked_by_);
  try {
    channel_.send(std::move(fields));
    while (true) {
      auto received = channel_.receive(seconds);
      if (!received) throw TimedOut("The master did not answer within {} s", seconds.value_or(0));
      Value& message = *received;
      if (!message["tag"].is_none()) {
        events_.push_back(std::move(message));
      } else if (!message["error"].is_none()) {
        throw_refusal(message);
      } else {
        return message["reply"];
      }
    }
  } catch (const wire::ChannelClosed&) {
    throw_lost();
  }
}

std::optional<Event> Client::next_event(std::optional<double> seconds, int interrupt) {
  try {
    if (events_.empty()) {
      auto message = channel_.receive(seconds, {interrupt});
      if (!message) return std::nullopt;
      events_.push_back(std::move(*message));
    }
  } catch (const wire::ChannelClosed&) {
    throw_lost();
  }
  const Value message = std::move(events_.front());
  events_.pop_front();
  return Event{message["tag"].str(),
               formats::parse_msgpack(message["data"].as_string(), formats::MsgpackDialect::typed)};
}

}  // namespace brine::client
