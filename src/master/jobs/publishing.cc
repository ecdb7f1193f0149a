#include "master/jobs/publishing.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/data.h"
#include "base/log.h"
#include "base/text.h"
#include "master/access.h"
#include "master/channel/delivery.h"
#include "messages/starter.h"
#include "render/top_file.h"
#include "wire/names.h"

namespace brine::master {
namespace {

bool names_groups(const Job& job) {
  return job.target_type == "nodegroup" || (job.target_type == "compound" && contains(job.target.str(), "N@"));
}

/// The ids of a list target that are not accepted.
Strings missing_ids(const Job& job, const Strings& minions) {
  Strings missing = job.target_type == "list" ? comma_list(job.target) : Strings();
  std::erase_if(missing, [&](const std::string& id) { return std::binary_search(minions.begin(), minions.end(), id); });
  return missing;
}

void authorize(Core& core, const JobOrder& order, const Strings& minions) {
  const Job& job = order.job;
  const auto resolve = [&](const std::string& target) {
    return core.roster.match(parse_target(core.permissions(), {target, "compound"}), false);
  };
  if (may_publish(core.permissions(), job, order.rules, minions, resolve)) return;
  ++core.metrics.refused_commands;
  core.events.fire(
      "salt/job/error",
      {{"user", job.user}, {"fun", job.function}, {"tgt", job.target}, {"error", "Authorization error occurred."}});
  throw NotAuthorized("Authorization error occurred: '{}' may not run {} on this target", job.user, job.function);
}

/// Only the fields that a caller may choose.
Job to_send(const JobOrder& order, const match::Target& target, const Strings& minions) {
  const Job& asked = order.job;
  Job job{asked.target,    asked.target_type, asked.function,   asked.arguments,
          asked.delimiter, asked.metadata,    asked.start_event};
  job.user = asked.user;
  job.peer = asked.peer;
  if (order.rules && !asked.returner.empty()) throw Error("A returner runs code that the permissions do not name");
  job.returner = asked.returner;
  // They could send what the minion's own `return` setting names to another file or server.
  for (const char* key : {"ret_config", "ret_kwargs"}) {
    if (!asked.other.get(key).truthy()) continue;
    if (order.rules) throw Error("The permissions do not allow '{}'", key);
    job.other.set(key, asked.other.get(key));
  }
  if (!order.rules && asked.other.contains(started_by_key))
    job.other.set(started_by_key, asked.other.get(started_by_key));
  if (order.sending == client::Sending::ping_instead) {
    job.function = "test.ping";
    job.arguments.clear();
    job.returner.clear();
  }
  // Minions match for themselves, and one whose grains have changed must not join those that were allowed.
  if (order.rules && (target.reads_grains() || target.reads_pillar())) return job.for_minions(minions);
  if (names_groups(job)) {
    job.target = target.compound_words();
    job.target_type = "compound";
  }
  return job;
}

/// Of a job that is to be kept: when it may no longer be delivered.
std::int64_t deadline_of(const Core& core, const Job& job) {
  const double seconds = job.other.get(client::deliver_within_key).as_float();
  const std::int64_t lifetime = core.config.integer("keep_jobs_seconds");
  constexpr double longest = 366 * 24 * 3600;
  if (!(seconds > 0 && seconds <= longest)) throw Error("A job can be kept for up to a year, not for {} s", seconds);
  if (lifetime > 0 && seconds > static_cast<double>(lifetime)) {
    throw Error("A job cannot be kept for longer than keep_jobs_seconds, which is {}", lifetime);
  }
  return store_time() + static_cast<std::int64_t>(std::ceil(seconds));
}

/// Gives the job its id, makes it durable, and adds to `published` who is absent and for whom it is kept. Returns those
/// that no master is to send it to now. Whoever is reported as absent is among them, so that the report is true.
Strings record_job(Core& core, store::JobRecord& record, const JobOrder& order, client::Published& published) {
  const bool is_kept = order.sending == client::Sending::job && order.job.other.contains(client::deliver_within_key);
  const std::int64_t deadline = is_kept ? deadline_of(core, order.job) : 0;
  const Strings& unproven = published.unproven;
  for (const std::string& id : is_kept ? record.minions : Strings()) {
    if (core.presence.uses_channel(id) && !std::binary_search(unproven.begin(), unproven.end(), id)) {
      published.kept.push_back(id);
    }
  }
  Strings held_back;
  core.recorder.write([&](store::Store& store) {
    add_with_new_jid(store, record);
    // Another master may publish it as soon as this commits.
    if (order.follower != nullptr) core.events.follow(*order.follower, record.job.jid);
    KeptJobs::keep(store, record.job.jid, published.kept, deadline);
    published.absent = core.presence.absent_among(store, record.minions);
    const Strings& later = is_kept ? published.kept : published.absent;
    held_back.clear();
    std::ranges::set_union(later, unproven, std::back_inserter(held_back));
    core.recorder.announce(store, "job", {{"jid", record.job.jid}, {"held_back", held_back}, {"kept", is_kept}});
  });
  published.jid = record.job.jid;
  return held_back;
}

client::Published roll_of(Core& core, const Strings& minions, const Strings& missing) {
  client::Published roll{.minions = minions, .missing = missing};
  core.recorder.read([&](store::Store& store) { roll.absent = core.presence.absent_among(store, minions); });
  for (const std::string& id : minions) {
    if (core.presence.uses_channel(id) && !std::binary_search(roll.absent.begin(), roll.absent.end(), id)) {
      roll.connected.push_back(id);
    }
  }
  return roll;
}

/// The job of a return that nobody published: a call on the minion itself, or one of its schedule.
store::JobRecord job_behind(const JobReturn& returned) {
  return {{.target = returned.minion,
           .function = returned.function,
           .arguments = to_list(returned.arguments.is_none() ? returned.other.get("arg") : returned.arguments),
           .jid = returned.jid,
           .user = "minion:" + returned.minion},
          {returned.minion}};
}

}  // namespace

match::Target parse_target(const config::Config& config, const Job& job) {
  match::TargetOptions options{job.delimiter, config.get("nodegroups")};
  try {
    try {
      return match::Target::parse(job.target, job.target_type, options);
    } catch (const Error&) {
      if (!names_groups(job)) throw;
    }
    options.nodegroups = render::all_nodegroups(config);
    return match::Target::parse(job.target, job.target_type, options);
  } catch (const Error& error) {
    throw BadTarget("{}", error.message());
  }
}

client::Published publish_job(Core& core, const JobOrder& order) {
  const match::Target target = parse_target(core.permissions(), order.job);
  const Strings minions = core.roster.match(target, !order.rules);
  const Strings missing = missing_ids(order.job, minions);
  authorize(core, order, minions);
  if (minions.empty() || order.sending == client::Sending::nothing) return roll_of(core, minions, missing);

  store::JobRecord record{to_send(order, target, minions), minions};
  client::Published published{
      .minions = minions, .missing = missing, .unproven = unproven_targets(core, target, minions)};
  const Strings held_back = record_job(core, record, order, published);
  const Job& job = record.job;

  // First, or a quick minion's return would reach listeners before they have heard of the job.
  Dict announcement = job.to_load();
  for (const char* key : {"ret", "ret_config", "ret_kwargs"}) announcement.erase(key);
  announcement.update({{"minions", minions}, {"missing", missing}});
  core.events.fire(job_tag(job.jid, "new"), std::move(announcement));
  core.events.fire(job_tag(job.jid, "publish"), job.to_load());

  deliver_job(core, job, minions, held_back);
  if (!published.kept.empty()) core.kept.note_kept();
  ++core.metrics.jobs;
  log::info("Published job {} ({}) of '{}' for {} minions", job.jid, job.function, job.user, minions.size());
  return published;
}

bool record_return(Core& core, const std::string& id, JobReturn returned, std::function<void(bool)> done) {
  const bool unnumbered = returned.jid == "req";
  const std::string jid = unnumbered ? wire::make_jid() : returned.jid;
  if (!wire::is_valid_jid(jid)) throw Error("its job id is malformed");
  if (returned.other.get("resource_id").truthy()) throw Error("it is for a resource, and Brine has none");
  returned.jid = jid;
  returned.minion = id;
  returned.other.erase("sig");
  const bool is_unpublished = std::exchange(returned.unpublished, false) || unnumbered || !returned.schedule.empty();
  const auto job = is_unpublished ? std::optional(job_behind(returned)) : std::nullopt;

  const SharedEvent event = PackedEvent::make({return_tag(jid, id), returned.to_load()});
  const auto is_new = std::make_shared<bool>(false);
  changes::Record record(returned);
  const std::size_t bytes = event->packed.size() + record.bytes();
  auto write = [&core, jid, id, job, event, is_new, record = std::move(record)](store::Store& store) {
    const std::int64_t now = store_time();
    if (job) store.add_job(*job, now);
    *is_new = store.add_return(jid, id, event->packed, now);
    if (!*is_new) return;
    core.historian.write(store, record, now);
    core.recorder.announce(store, "return", {{"jid", jid}, {"id", id}, {"in_history", true}});
  };
  const auto written = [&core, event, is_new, done = std::move(done)](const std::string& failure) {
    if (failure.empty() && *is_new) {
      ++core.metrics.returns;
      core.kept.deliver_due();
      core.events.deliver(event, EventBus::Scope::this_master);
    }
    done(failure.empty());
  };
  if (!core.recorder.submit({std::move(write), bytes, written})) return false;
  core.events.deliver_return(jid, event);
  return true;
}

}  // namespace brine::master
