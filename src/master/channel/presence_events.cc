#include "master/channel/presence_events.h"

#include <algorithm>

#include "base/data.h"
#include "base/text.h"

namespace brine::master {
namespace {

/// Those that are connected to some master over the channel or, by their address, to this one's publish port.
Strings present_minions(Core& core) {
  const Strings accepted = core.roster.accepted();
  Strings absent;
  core.recorder.read([&](store::Store& store) { absent = core.presence.absent_among(store, accepted); });
  const Strings addresses = sorted(core.publisher.subscriber_addresses());
  const auto has_subscribed = [&](const std::string& address) {
    const bool is_everybodys = address == "127.0.0.1" || address == "::1";
    return !is_everybodys && std::binary_search(addresses.begin(), addresses.end(), address);
  };
  Strings present;
  for (const std::string& id : accepted) {
    const bool is_present = core.presence.uses_channel(id)
                                ? !std::binary_search(absent.begin(), absent.end(), id)
                                : std::ranges::any_of(core.roster.addresses_of(id), has_subscribed);
    if (is_present) present.push_back(id);
  }
  return present;
}

Strings without(const Strings& ids, const Strings& others) {
  Strings rest;
  std::set_difference(ids.begin(), ids.end(), others.begin(), others.end(), std::back_inserter(rest));
  return rest;
}

}  // namespace

void PresenceEvents::fire(Core& core) {
  if (!core.config.flag("presence_events")) return;
  const Strings earlier = std::exchange(present_, present_minions(core));
  if (present_ != earlier) {
    core.events.fire("salt/presence/change",
                     {{"new", without(present_, earlier)}, {"lost", without(earlier, present_)}});
  }
  core.events.fire("salt/presence/present", {{"present", present_}});
}

}  // namespace brine::master
