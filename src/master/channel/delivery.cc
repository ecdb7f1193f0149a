#include "master/channel/delivery.h"

#include <algorithm>

#include "formats/msgpack.h"
#include "master/jobs/publishing.h"
#include "messages/receipt.h"
#include "wire/names.h"

namespace brine::master {
namespace {

/// Minions on Salt's protocol decide for themselves, by grains and pillar that may be newer than the master's copy.
bool may_surprise(Core& core, const Job& job) {
  if (job.target_type == "glob" || job.target_type == "list") return false;
  const match::Target target = parse_target(core.permissions(), job);
  if (!target.reads_grains() && !target.reads_pillar()) return false;
  return std::ranges::any_of(core.roster.accepted(), [&](const std::string& id) {
    return !core.presence.uses_channel(id) && target.may_match(id);
  });
}

void take_receipt(Core& core, const std::string& id, const Value& content) {
  const Receipt receipt{content["jid"].as_string(), id, content["taken"].truthy()};
  if (!wire::is_valid_jid(receipt.jid)) throw Error("its receipt names no job");
  core.kept.note_receipt(id, receipt.jid, receipt.is_taken);
  core.events.deliver_return(receipt.jid, PackedEvent::make(receipt.to_event()));
}

}  // namespace

void deliver_job(Core& core, const Job& job, const Strings& minions, const Strings& held_back) {
  Strings on_channel;
  Strings others;
  for (const std::string& id : minions) {
    if (std::binary_search(held_back.begin(), held_back.end(), id)) continue;
    (core.presence.uses_channel(id) ? on_channel : others).push_back(id);
  }
  if (!on_channel.empty()) {
    core.channel.send_job(std::move(on_channel), wire::channel::make_body(formats::write_msgpack(job.to_load())));
  }
  if (!others.empty() || may_surprise(core, job)) core.publisher.send(job, others);
}

Strings unproven_targets(Core& core, const match::Target& target, const Strings& minions) {
  Strings unproven;
  for (const std::string& id : target.reads_pillar() ? minions : Strings()) {
    if (core.presence.uses_channel(id) && core.roster.never_gave_data(id)) unproven.push_back(id);
  }
  return unproven;
}

Hub::Hooks channel_hooks(Core& core) {
  return {.on_receipt = [&core](const std::string& id, const Value& content) { take_receipt(core, id, content); },
          .on_listening =
              [&core](const std::string& id) {
                core.presence.note_connected(id);
                core.kept.note_listening(id);
              },
          .on_gone = [&core](const std::string& id, double seconds) { core.presence.note_gone(id, seconds); }};
}

}  // namespace brine::master
