#include "master/control/control_commands.h"

#include <algorithm>

#include "base/data.h"
#include "base/text.h"
#include "master/access.h"
#include "master/jobs/publishing.h"
#include "master/ports/mine.h"
#include "os/accounts.h"
#include "wire/names.h"

namespace brine::master {
namespace {

std::string checked_id(const Value& id) {
  if (!wire::is_valid_id(id.str())) throw Error("{} is not a valid minion id", id.repr());
  return id.str();
}

}  // namespace

ControlCommands::ControlCommands(Core& core, LoginDesk& desk, os::Peer caller, Mailbox& mailbox)
    : core_(core), desk_(desk), caller_(caller), account_(os::user_name(caller.uid)), mailbox_(mailbox) {}

bool ControlCommands::is_administrator() const { return caller_.uid == 0 || caller_.uid == os::current_uid(); }

ControlCommands::Identity ControlCommands::identify(const Value& request) const {
  const config::Config permissions = core_.permissions();
  if (login_) return {login_->user, rules_for_login(permissions, *login_).value_or(List())};
  if (assumed_) return *assumed_;
  const Value& acl = permissions.get("publisher_acl");
  if (!is_administrator()) return {account_, rules_for_user(acl, account_)};
  if (request["asked_by"].truthy()) return {request["asked_by"].str(), std::nullopt};
  if (!request["sudo_user"].truthy()) return {account_, std::nullopt};
  const std::string person = request["sudo_user"].str();
  const bool restricted = permissions.flag("sudo_acl") && acl.truthy();
  return {"sudo_" + person, restricted ? std::optional(rules_for_user(acl, person)) : std::nullopt};
}

bool ControlCommands::has_rights() const {
  return is_administrator() || login_ || !identify(Dict()).rules.value_or(List()).empty();
}

Value ControlCommands::run(const Value& request) {
  enum class For { anybody, logged_in, permitted, administrators };
  struct Command {
    std::string_view name;
    Value (ControlCommands::*answer)(const Value& request);
    For whom;
  };
  static constexpr Command commands[] = {
      {"publish", &ControlCommands::publish, For::permitted},
      {"check_job", &ControlCommands::check_job, For::permitted},
      {"probe", &ControlCommands::probe, For::permitted},
      {"unfollow", &ControlCommands::unfollow, For::permitted},
      {"match", &ControlCommands::match, For::permitted},
      {"last_heard", &ControlCommands::last_heard, For::permitted},
      {"job", &ControlCommands::job, For::permitted},
      {"return", &ControlCommands::job_return, For::permitted},
      {"jobs", &ControlCommands::jobs, For::permitted},
      {"history", &ControlCommands::history, For::permitted},
      {"standings", &ControlCommands::standings, For::permitted},
      {"kept_jobs", &ControlCommands::kept_jobs, For::permitted},
      {"cancel_kept", &ControlCommands::cancel_kept, For::permitted},
      {"listen", &ControlCommands::listen, For::administrators},
      {"fire", &ControlCommands::fire, For::administrators},
      {"keys_changed", &ControlCommands::keys_changed, For::administrators},
      {"minion_data", &ControlCommands::minion_data, For::administrators},
      {"clear_minion_data", &ControlCommands::clear_minion_data, For::administrators},
      {"mine_get", &ControlCommands::mine_get, For::administrators},
      {"submit_runner", &ControlCommands::submit_runner, For::permitted},
      {"begin_runner", &ControlCommands::begin_runner, For::permitted},
      {"active_runners", &ControlCommands::active_runners, For::permitted},
      {"end_runner", &ControlCommands::end_runner, For::administrators},
      {"act_for_job", &ControlCommands::act_for_job, For::administrators},
      {"cancel_runner", &ControlCommands::cancel_runner, For::administrators},
      {"run_runner", &ControlCommands::run_runner, For::permitted},
      {"run_ssh", &ControlCommands::run_ssh, For::logged_in},
      {"log_in", &ControlCommands::log_in, For::anybody},
      {"show_token", &ControlCommands::show_token, For::anybody},
      {"log_out", &ControlCommands::log_out, For::logged_in},
      {"fire_hook", &ControlCommands::fire_hook, For::logged_in},
      {"lapsed_tokens", &ControlCommands::lapsed_tokens, For::administrators},
  };
  for (const Command& command : commands) {
    if (request["cmd"] != command.name) continue;
    // A job that was started in time may be followed to its end.
    const bool only_follows = command.name == "probe" || command.name == "unfollow";
    if (!token_.empty() && command.whom != For::anybody && !only_follows) confirm_token();
    const Identity caller = identify(request);
    if (!caller.rules || command.whom == For::anybody || (command.whom == For::logged_in && login_) ||
        (command.whom == For::permitted && !caller.rules->empty())) {
      return (this->*command.answer)(request);
    }
    ++core_.metrics.refused_commands;
    throw NotAuthorized("Authorization error occurred: the master's {} does not allow this to '{}'",
                        login_ ? "external_auth" : "publisher_acl", caller.user);
  }
  throw Error("The running master does not know the command '{}'; is it another version?", request["cmd"]);
}

JobOrder ControlCommands::order_of(const Value& request) const {
  Identity caller = identify(request);
  JobOrder order{Job::from_load(request["job"]), std::move(caller.rules)};
  order.job.user = caller.user;
  order.job.peer.clear();
  return order;
}

Value ControlCommands::publish(const Value& request) {
  JobOrder order = order_of(request);
  if (request["ping_only"].truthy()) order.sending = client::Sending::ping_instead;
  if (request["follow"].truthy()) order.follower = &mailbox_;
  return publish_job(core_, order).to_reply();
}

Value ControlCommands::check_job(const Value& request) {
  JobOrder order = order_of(request);
  order.sending = client::Sending::nothing;
  return publish_job(core_, order).to_reply();
}

std::optional<store::JobRecord> ControlCommands::visible_job(const Value& request) {
  if (!wire::is_valid_jid(request["jid"].str())) return std::nullopt;
  std::optional<store::JobRecord> record;
  core_.recorder.read([&](store::Store& store) { record = store.job(request["jid"].str()); });
  const Identity caller = identify(request);
  if (record && caller.rules && record->job.user != caller.user) {
    throw NotAuthorized("Authorization error occurred: job {} is not one of '{}'", record->job.jid, caller.user);
  }
  return record;
}

/// Asks minions whether they still run a job, which its owner may do without a rule for it.
Value ControlCommands::probe(const Value& request) {
  const Identity caller = identify(request);
  const Strings minions = sorted(to_strings(request["minions"]));
  if (caller.rules) {
    const auto job = visible_job(request);
    if (!job || !std::includes(job->minions.begin(), job->minions.end(), minions.begin(), minions.end())) {
      throw NotAuthorized("Authorization error occurred: these minions were not sent job {}", request["jid"]);
    }
  }
  Job question{minions, "list", "saltutil.find_job", {request["jid"].str()}};
  question.user = caller.user;
  return publish_job(core_, {.job = std::move(question), .follower = &mailbox_}).to_reply();
}

Value ControlCommands::unfollow(const Value& request) {
  core_.events.unfollow(mailbox_, request["jid"].str());
  return {};
}

Value ControlCommands::match(const Value& request) {
  const match::Target target = parse_target(core_.permissions(), Job::from_load(request["job"]));
  if (target.reads_pillar() && identify(request).rules) {
    throw NotAuthorized("Authorization error occurred: only an administrator may preview a pillar target");
  }
  return core_.roster.match(target, request["greedy"].truthy());
}

Value ControlCommands::last_heard(const Value& request) {
  Dict seconds;
  for (const std::string& id : to_strings(request["minions"])) {
    const auto heard =
        core_.presence.uses_channel(id) ? core_.presence.seconds_since_seen(id) : core_.roster.last_heard(id);
    if (heard) seconds.set(id, *heard);
  }
  return seconds;
}

Value ControlCommands::job(const Value& request) {
  core_.recorder.flush();
  const auto record = visible_job(request);
  if (!record) return {};
  Strings returned;
  core_.recorder.read([&](store::Store& store) { returned = store.returned(record->job.jid); });
  return Dict{{"load", record->job.to_load()}, {"minions", record->minions}, {"returned", returned}};
}

Value ControlCommands::job_return(const Value& request) {
  if (!wire::is_valid_jid(request["jid"].str()) || (identify(request).rules && !visible_job(request))) return {};
  std::optional<std::string> found;
  core_.recorder.read(
      [&](store::Store& store) { found = store.packed_return(request["jid"].str(), checked_id(request["id"])); });
  return found ? store::unpack(*found) : Value();
}

/// One page of jobs, forwards from `after` or else backwards from `before`, and the id to go on from, if there may be
/// more.
Value ControlCommands::jobs(const Value& request) {
  const Identity caller = identify(request);
  core_.recorder.flush();
  std::vector<Job> page;
  core_.recorder.read([&](store::Store& store) {
    const Value& after = request["after"];
    page = after.is_none() ? store.jobs_before(request["before"].as_string()) : store.jobs_after(after.as_string());
  });
  Dict jobs;
  for (const Job& job : page) {
    if (!caller.rules || job.user == caller.user) jobs.set(job.jid, job.to_load());
  }
  return Dict{{"jobs", std::move(jobs)}, {"next", page.empty() ? Value() : Value(page.back().jid)}};
}

/// Of one job or, without a `jid`, of all that the caller may see.
Value ControlCommands::kept_jobs(const Value& request) {
  Dict visible;
  const Identity caller = identify(request);
  for (const auto& [jid, state] : core_.kept.describe(request["jid"].truthy() ? request["jid"].str() : "")) {
    std::optional<store::JobRecord> record;
    core_.recorder.read([&record, wanted = jid.str()](store::Store& store) { record = store.job(wanted); });
    if (record && (!caller.rules || record->job.user == caller.user)) visible.set(jid, state);
  }
  return visible;
}

Value ControlCommands::cancel_kept(const Value& request) {
  const auto record = visible_job(request);
  return record ? core_.kept.cancel(record->job.jid) : Strings();
}

Value ControlCommands::listen(const Value& request) {
  core_.events.listen(mailbox_, request["pattern"].as_string(), EventBus::Scope::all_masters);
  return {};
}

Value ControlCommands::fire(const Value& request) {
  core_.events.fire(request["tag"].as_string(), request["data"].as_dict());
  return true;
}

/// The master would notice by itself, a moment later. This way the change is in force when salt-key ends.
Value ControlCommands::keys_changed(const Value& request) {
  for (const std::string& id : to_strings(request["ids"])) {
    const auto current = core_.roster.refresh_key(id);
    Dict event{{"result", true}, {"act", request["act"]}, {"id", id}};
    if (current) event.set("pub", current->pem);
    core_.events.fire("salt/key", std::move(event));
  }
  return {};
}

Value ControlCommands::minion_data(const Value& request) {
  const std::string id = checked_id(request["id"]);
  if (request["fresh"].truthy()) core_.recorder.flush();
  Dict data;
  core_.recorder.read([&](store::Store& store) {
    if (const auto stored = store.minion(id)) {
      data = {{"grains", store::unpack(stored->grains)}, {"pillar", store::unpack(stored->pillar)}};
    }
    data.set("mine", store.mine_of_minion(id));
  });
  return data;
}

Value ControlCommands::clear_minion_data(const Value& request) {
  const std::string id = checked_id(request["id"]);
  const Strings parts = to_strings(request["parts"]);
  core_.recorder.flush();
  core_.recorder.write([&](store::Store& store) {
    if (contains(parts, "mine"))
      store.remove_mine(id, request["function"].truthy() ? std::optional(request["function"].str()) : std::nullopt);
    auto stored = store.minion(id);
    if (!stored) return;
    if (contains(parts, "pillar")) stored->pillar = store::pack(Dict());
    contains(parts, "grains") ? store.remove_minion(id) : store.put_minion(*stored);
    core_.recorder.announce(store, "minion", {{"id", id}});
  });
  core_.roster.refresh_data(id);
  return true;
}

Value ControlCommands::mine_get(const Value& request) { return read_mine(core_, "", request); }

}  // namespace brine::master
