#include "minion/uplink/address_lookup.h"

#include <utility>

#include "base/text.h"
#include "os/events.h"

namespace brine::minion {

AddressLookup::AddressLookup(const config::Config& config, const MasterAddress& master)
    : port_(master.port), source_(source_address(config)) {
  if (IpAddress::parse(master.host)) {
    addresses_ = master.host;
    return;
  }
  task_.emplace([&] {
    Strings found;
    for (const wire::Endpoint& endpoint : master.endpoints(config)) found.push_back(endpoint.address.str());
    return join(found, " ");
  });
}

AddressLookup::~AddressLookup() {
  if (task_) task_->abandon();
}

std::optional<std::vector<wire::Endpoint>> AddressLookup::take() {
  if (task_ && !os::wait_readable({descriptor()}, 0)[0]) return std::nullopt;
  if (auto ended = std::exchange(task_, std::nullopt)) addresses_ = ended->finish();
  std::vector<wire::Endpoint> endpoints;
  for (const std::string& address : split_words(addresses_))
    endpoints.push_back({IpAddress::parse(address).value(), port_, source_});
  return endpoints;
}

}  // namespace brine::minion
