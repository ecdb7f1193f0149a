#include "master/ports/minion_commands.h"

#include <future>

#include "base/data.h"
#include "base/text.h"
#include "function/job.h"
#include "master/access.h"
#include "master/jobs/publishing.h"
#include "messages/runner_job.h"
#include "modules/catalog.h"
#include "os/clock.h"
#include "os/files.h"
#include "os/journal.h"
#include "os/path.h"
#include "os/write.h"
#include "pillar/vault.h"
#include "python/attachment.h"
#include "render/top_file.h"
#include "wire/names.h"

namespace brine::master {
namespace {

constexpr std::size_t max_tag_size = 1024;
constexpr std::size_t max_grains_size = 1 << 20;
constexpr std::size_t max_events_in_request = 1000;

std::string environment_name(const Value& name) {
  std::string text = name.truthy() ? name.str() : "";
  if (!wire::is_valid_environment(text)) throw Error("its environment is not a name");
  return text;
}

std::vector<Event> events_in(const std::string& id, const Value& load) {
  if (load["events"].is_none()) return {{load["tag"].as_string(), load}};
  if (load["events"].as_list().size() > max_events_in_request) throw Error("it holds too many events");
  std::vector<Event> events;
  for (const Value& event : load["events"].as_list()) {
    Dict data = (event["data"].is_dict() ? event["data"] : event).as_dict();
    // Reactors take `id` for the sender.
    if (data.contains("id")) data.set("id", id);
    events.push_back({event["tag"].as_string(), data});
    if (load["pretag"].truthy()) events.push_back({fmt::format("{}/{}", load["pretag"], event["tag"]), data});
  }
  return events;
}

Value grains_in(const std::string& id, const Value& load) {
  Value grains = load["grains"];
  grains.edit_dict().set("id", id);
  if (store::pack(grains).size() > max_grains_size) throw Error("its grains take more than {} bytes", max_grains_size);
  return grains;
}

/// A minion's arguments for another arrive as words, unless it has typed them.
List peer_arguments(const Value& load) { return load["arg"].is_none() ? List() : load["arg"].as_list(); }

/// Salt's runner of this name proves the minion's id by a signature. Here the request has proved it, and the token
/// passes through neither the job cache nor the events. The arguments are: id, signature, impersonated, ttl and uses.
Value vault_token_for(Core& core, const std::string& id, List arguments) {
  arguments.resize(5);
  Value grains;
  Value pillar;
  core.recorder.flush();
  core.recorder.read([&](store::Store& store) {
    if (const auto stored = store.minion(id)) {
      grains = store::unpack(stored->grains);
      pillar = store::unpack(stored->pillar);
    }
  });
  try {
    if (arguments[0].str() != id) throw Error("a minion may ask only for a token of its own");
    return pillar::issue_vault_token(core.config, id, grains, pillar, arguments[3], arguments[4]);
  } catch (const Error& error) {
    warn_sparingly(fmt::format("No Vault token for '{}': {}", id, error.message()));
    return Dict{{"error", error.message()}};
  }
}

}  // namespace

Value compile_pillar(Core& core, PillarSource& source, const std::string& id, const Value& load,
                     const std::shared_ptr<git::Reading>& reading) {
  const Value grains = grains_in(id, load);
  const Value& overrides = load["pillar_override"];
  const PillarRequest request{.id = id,
                              .grains = grains,
                              .saltenv = environment_name(load["saltenv"]),
                              .pillarenv = environment_name(load["pillarenv"]),
                              .overrides = overrides.is_dict() && overrides.truthy() ? overrides : Value(),
                              .bypass_cache = load["clean_cache"].truthy(),
                              .external = load["ext"],
                              .reading = reading};
  const double start = os::monotonic_time();
  Value pillar = source.compile(request);
  ++core.metrics.pillar_renders;
  core.metrics.pillar_microseconds += static_cast<std::uint64_t>((os::monotonic_time() - start) * 1e6);

  // What was asked for with overrides is one job's pillar, and not the one that the minion matches targets with.
  if (request.overrides.is_none() && !request.external.truthy()) {
    core.roster.remember(id, grains, pillar);
    core.events.fire("minion/refresh/" + id, {{"Minion data cache refresh", id}});
  }
  return pillar;
}

Value take_grains(Core& core, const std::string& id, const Value& load) {
  core.roster.remember_grains(id, grains_in(id, load));
  return true;
}

bool may_fire(const std::string& id, const std::string& tag) {
  if (tag.empty() || tag.size() > max_tag_size || !is_utf8(tag) ||
      tag.find_first_of(std::string_view("\n\r\0", 3)) != std::string::npos) {
    return false;
  }
  Strings parts = split(tag, "/");
  parts.resize(std::max<std::size_t>(parts.size(), 5));
  if (tag == "key" || wire::is_valid_jid(tag) || parts[0] == "syndic") return false;
  if ((parts[0] == "minion" || parts[0] == "resource") && parts[1] == "refresh") return false;
  if (parts[0] != "salt") return true;
  if (parts[1] == "minion" || parts[1] == "beacon") return parts[2] == id;
  if (parts[1] == "job") return (parts[3] == "prog" || parts[3] == "start") && parts[4] == id;
  return !contains({"auth", "key", "run", "wheel", "presence", "batch", "cloud", "syndic", "reactors"}, parts[1]);
}

Value fire_minion_events(Core& core, const std::string& id, const Value& load) {
  std::vector<Event> events = events_in(id, load);
  const auto max_size = static_cast<std::size_t>(core.config.integer("max_event_size"));
  for (const Event& event : events) {
    if (!may_fire(id, event.tag)) throw Error("the tag {} is not its to use", Value::text_or_bytes(event.tag).repr());
    if (store::pack(event.data).size() > max_size) throw Error("the event '{}' is over max_event_size", event.tag);
  }
  for (Event& event : events) core.events.fire(std::move(event));
  return {};
}

Value tops_of_minion(Core& core, const std::string& id, const Value& load) {
  if (!core.config.flag("master_tops")) return Dict();
  Context context(core.config.with({{"id", id}}), {.registry = &modules::catalog()});
  const Value& grains = load["opts"]["grains"].is_dict() ? load["opts"]["grains"] : load["grains"];
  context.set_grains(grains.is_dict() ? grains : Dict());
  const python::Attachment own_code(context, {.is_isolated = true});
  return render::external_tops(context);
}

Value receive_file(Core& core, const std::string& id, const Value& load) {
  if (!core.config.flag("file_recv")) return false;
  std::string path = fmt::format("{}/minions/{}/files", core.config.text("cachedir"), id);
  if (load["path"].as_list().empty()) throw Error("its path is empty");
  for (const std::string& part : to_strings(load["path"])) {
    if (part.empty() || part == "." || part == ".." ||
        part.find_first_of(std::string_view("/\0", 2)) != std::string::npos) {
      throw Error("its path leaves the minion's folder");
    }
    path += "/" + part;
  }
  const std::int64_t offset = load["loc"].as_int();
  const std::string& data = load["data"].as_string();
  const std::int64_t limit = core.config.integer("file_recv_max_size") << 20;
  if (offset < 0 || offset > limit - static_cast<std::int64_t>(data.size()))
    throw Error("it is over file_recv_max_size");
  os::make_directories(os::dir_name(path), {.mode = 0700});
  if (offset == 0) {
    os::write_file(path, data, {.mode = 0600});
    return true;
  }
  const auto held = os::status(path);
  if (!held || held->size != static_cast<std::uint64_t>(offset)) return false;
  os::append_file(path, data);
  return true;
}

Value revoke_own_key(Core& core, const std::string& id, const Value& /*load*/) {
  if (!core.config.flag("allow_minion_key_revoke")) return false;
  core.keys->remove(store::KeyState::accepted, id);
  core.roster.refresh_key(id);
  core.events.fire("salt/key", {{"result", true}, {"act", "delete"}, {"id", id}});
  return true;
}

Value publish_for_peer(Core& core, const std::string& id, const Value& load) {
  const Job job{.target = load["tgt"],
                .target_type = load["tgt_type"].truthy() ? load["tgt_type"].str() : "glob",
                .function = load["fun"].as_string(),
                .arguments = peer_arguments(load),
                .user = "minion:" + id,
                .peer = id};
  try {
    if (load["fun"].as_string().starts_with("publish.")) throw NotAuthorized("'{}' may not publish publications", id);
    // A pattern over pillar would let a minion read another's secrets, one letter at a time.
    if (parse_target(core.permissions(), job).reads_pillar()) throw NotAuthorized("'{}' may not target by pillar", id);
    return publish_job(core, {job, rules_for_minion(core.permissions().get("peer"), id)}).to_reply();
  } catch (const NotAuthorized& error) {
    warn_sparingly(error.message());
    return Dict();
  }
}

Value returns_for_peer(Core& core, const std::string& id, const Value& load) {
  const std::string jid = load["jid"].str();
  if (!wire::is_valid_jid(jid)) throw Error("its job id is malformed");
  Dict returns;
  core.recorder.read([&](store::Store& store) {
    const auto record = store.job(jid);
    if (!record || record->job.peer != id) return;
    for (const std::string& minion : store.returned(jid)) {
      if (const auto stored = store.find_return(jid, minion)) {
        returns.set(minion, Dict{{"ret", stored->value},
                                 {"out", stored->outputter.empty() ? Value() : Value(stored->outputter)}});
      }
    }
  });
  return returns;
}

Value run_runner_for_peer(Core& core, const std::string& id, const Value& load) {
  const std::string& function = load["fun"].as_string();
  // A pattern that was written for Salt's runners, such as `config.*`, must not reach the wheel's settings and files.
  const bool is_for_peers = kind_of_runner(function) == RunnerKind::runner || function.starts_with("key.");
  if (!is_for_peers || !permits_function(rules_for_minion(core.permissions().get("peer_run"), id), function)) {
    warn_sparingly(fmt::format("peer_run does not let '{}' run {}", id, function));
    return Dict();
  }
  if (function == "vault.generate_token" && pillar::has_vault_login(core.config))
    return vault_token_for(core, id, peer_arguments(load));
  Job job = runner_job(function, peer_arguments(load));
  job.user = "minion:" + id;
  const auto result = std::make_shared<std::promise<Value>>();
  std::future<Value> value = result->get_future();
  core.runners.submit(
      {.job = std::move(job), .done = [result](const RunnerJobs::Result& ended) { result->set_value(ended.value); }});
  return value.get();
}

}  // namespace brine::master
