#include "master/jobs.h"

#include <algorithm>

#include "base/data.h"
#include "base/log.h"
#include "base/text.h"
#include "master/access.h"
#include "render/top_file.h"
#include "wire/names.h"

namespace brine::master {
namespace {

/// What a job may carry besides its target and its function.
constexpr std::array optional_fields{"metadata", "start_event", "to", "id"};

std::string target_type(const Value& fields) { return fields["tgt_type"].truthy() ? fields["tgt_type"].str() : "glob"; }

bool names_groups(const Value& fields) {
  return target_type(fields) == "nodegroup" ||
         (target_type(fields) == "compound" && contains(fields["tgt"].str(), "N@"));
}

/// The ids of a list target that are not accepted.
Strings missing_ids(const Value& fields, const Strings& minions) {
  Strings missing = target_type(fields) == "list" ? comma_list(fields["tgt"]) : Strings();
  std::erase_if(missing, [&](const std::string& id) { return std::binary_search(minions.begin(), minions.end(), id); });
  return missing;
}

void authorize(Core& core, const JobOrder& order, const Strings& minions) {
  const std::vector<Call> calls = calls_of(order.fields["fun"], order.fields["arg"]);
  const auto resolve = [&](const std::string& target) {
    return core.roster.match(parse_target(core.config, Dict{{"tgt", target}, {"tgt_type", "compound"}}), false);
  };
  if (!is_blacklisted(core.config.get("publisher_acl_blacklist"), order.user, calls) &&
      (!order.rules || permits(*order.rules, calls, minions, resolve))) {
    return;
  }
  ++core.metrics.refused_commands;
  core.events.fire("salt/job/error", {{"user", order.user},
                                      {"fun", order.fields["fun"]},
                                      {"tgt", order.fields["tgt"]},
                                      {"error", "Authorization error occurred."}});
  throw NotAuthorized("Authorization error occurred: '{}' may not run {} on this target", order.user,
                      order.fields["fun"]);
}

Dict make_load(const JobOrder& order, const match::Target& target) {
  const Value& fields = order.fields;
  const bool grouped = names_groups(fields);
  Dict load{{"fun", order.ping_only ? Value("test.ping") : fields["fun"]},
            {"arg", order.ping_only ? Value(List()) : fields["arg"]},
            {"tgt", grouped ? Value(target.compound_words()) : fields["tgt"]},
            {"tgt_type", grouped ? "compound" : target_type(fields)},
            {"ret", ""},
            {"user", order.user}};
  if (fields["delimiter"].truthy() && fields["delimiter"] != ":") load.set("delimiter", fields["delimiter"]);
  for (const char* name : optional_fields) {
    if (!fields[name].is_none()) load.set(name, fields[name]);
  }
  return load;
}

/// Gives the job its id, and makes it durable.
void record_job(Core& core, store::Job& job, Mailbox* follower) {
  core.recorder.write([&](store::Store& store) {
    do {
      job.jid = wire::make_jid();
      job.load.edit_dict().set("jid", job.jid);
    } while (!store.add_job(job, store_time()));
    // Another master may publish it as soon as this commits.
    if (follower != nullptr) core.events.follow(*follower, job.jid);
    core.recorder.announce(store, "job", {{"jid", job.jid}});
  });
}

/// The job of a return that nobody published: a call on the minion itself, or one of its schedule.
store::Job local_job(const std::string& jid, const std::string& id, const Dict& load) {
  return {jid,
          Dict{{"jid", jid},
               {"fun", load.get("fun")},
               {"arg", load.contains("fun_args") ? load.get("fun_args") : load.get("arg")},
               {"tgt", id},
               {"tgt_type", "glob"},
               {"user", "minion:" + id}},
          {id}};
}

}  // namespace

std::string return_tag(std::string_view jid, std::string_view id) { return fmt::format("salt/job/{}/ret/{}", jid, id); }

match::Target parse_target(const config::Config& config, const Value& fields) {
  match::TargetOptions options{.nodegroups = config.get("nodegroups")};
  if (fields["delimiter"].truthy()) options.delimiter = fields["delimiter"].str();
  try {
    try {
      return match::Target::parse(fields["tgt"], target_type(fields), options);
    } catch (const Error&) {
      if (!names_groups(fields)) throw;
    }
    options.nodegroups = render::all_nodegroups(config);
    return match::Target::parse(fields["tgt"], target_type(fields), options);
  } catch (const Error& error) {
    throw BadTarget("{}", error.message());
  }
}

Value publish_job(Core& core, const JobOrder& order) {
  const match::Target target = parse_target(core.config, order.fields);
  store::Job job{.minions = core.roster.match(target, !order.rules)};
  const Strings missing = missing_ids(order.fields, job.minions);
  authorize(core, order, job.minions);
  if (job.minions.empty()) return Dict{{"minions", List()}, {"missing", missing}};

  Dict load = make_load(order, target);
  if (order.rules && (target.reads_grains() || target.reads_pillar())) {
    // Minions match for themselves, and one whose grains have changed must not join those that were allowed.
    load.update({{"tgt", job.minions}, {"tgt_type", "list"}});
  }
  job.load = std::move(load);
  record_job(core, job, order.follower);
  core.publisher.send(job.load.as_dict(), job.minions);
  ++core.metrics.jobs;
  log::info("Published job {} ({}) of '{}' for {} minions", job.jid, job.load["fun"], order.user, job.minions.size());

  const Value minions = job.minions;
  Dict announcement = job.load.as_dict();
  announcement.erase("ret");
  announcement.update({{"minions", minions}, {"missing", missing}});
  core.events.fire(fmt::format("salt/job/{}/new", job.jid), std::move(announcement));
  core.events.fire(fmt::format("salt/job/{}/publish", job.jid), job.load.as_dict());
  return Dict{{"jid", job.jid}, {"minions", minions}, {"missing", missing}};
}

bool record_return(Core& core, const std::string& id, Dict load, std::function<void(bool)> done) {
  const bool unnumbered = load.get("jid") == "req";
  const std::string jid = unnumbered ? wire::make_jid() : load.get("jid").str();
  if (!wire::is_valid_jid(jid)) throw Error("its job id is malformed");
  if (load.get("resource_id").truthy()) throw Error("it is for a resource, and Brine has none");
  if (!load.contains("return")) throw Error("it holds no return");
  load.update({{"jid", jid}, {"id", id}});
  load.erase("sig");
  std::optional<store::Job> job;
  if (unnumbered || load.contains("schedule") || load.get("unpublished").truthy()) job = local_job(jid, id, load);
  load.erase("unpublished");

  const SharedEvent event = Event::make(return_tag(jid, id), std::move(load));
  const auto is_new = std::make_shared<bool>(false);
  const auto write = [&core, jid, id, job, event, is_new](store::Store& store) {
    if (job) store.add_job(*job, store_time());
    *is_new = store.add_return(jid, id, event->packed, store_time());
    if (*is_new) core.recorder.announce(store, "return", {{"jid", jid}, {"id", id}});
  };
  const auto written = [&core, event, is_new, done = std::move(done)](const std::string& failure) {
    if (failure.empty() && *is_new) {
      ++core.metrics.returns;
      core.events.deliver(event, EventBus::Scope::this_master);
    }
    done(failure.empty());
  };
  if (!core.recorder.submit({write, event->packed.size(), written})) return false;
  core.events.deliver_return(jid, event);
  return true;
}

}  // namespace brine::master
