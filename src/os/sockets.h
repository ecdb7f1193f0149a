#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/ip.h"
#include "os/descriptor.h"

namespace brine::os {

/// Replaces whatever is at `path` with a listening Unix stream socket.
Descriptor listen_unix(const std::string& path, unsigned mode);
/// Nothing when no connection is waiting.
std::optional<Descriptor> accept_connection(const Descriptor& listener);
/// Nothing when nobody listens there. Throws for any other failure, such as a lack of permission.
std::optional<Descriptor> connect_unix(const std::string& path);
/// The user at the other end, as the kernel vouches.
unsigned peer_uid(const Descriptor& connection);
/// One datagram; a `path` that starts with '@' is abstract.
void send_datagram(const std::string& path, std::string_view message);

/// Asks the resolver, unless `host` is an address. IPv4 comes first unless `prefer_v6`.
IpAddress resolve_host(const std::string& host, bool prefer_v6);
/// A TCP port on 127.0.0.1 that was free a moment ago.
int free_loopback_port();

}  // namespace brine::os
