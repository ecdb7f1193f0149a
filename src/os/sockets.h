#pragma once

#include <netinet/in.h>

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/ip.h"
#include "os/descriptor.h"

namespace brine::os {

/// Replaces whatever is at `path` with a listening Unix stream socket.
Descriptor listen_unix(const std::string& path, unsigned mode);
/// Nothing when no connection is waiting.
std::optional<Descriptor> accept_connection(const Descriptor& listener);
/// Nothing when nobody listens there. Throws for any other failure, such as a lack of permission.
std::optional<Descriptor> connect_unix(const std::string& path);
struct Peer {
  unsigned uid;
  int pid;  // 0 when this process cannot see it, as from inside a container
};
/// Who is at the other end, as the kernel vouches.
Peer peer_of(const Descriptor& connection);
/// One datagram; a `path` that starts with '@' is abstract.
void send_datagram(const std::string& path, std::string_view message);

/// Asks the resolver, unless `host` is an address. There is at least one; IPv4 comes first unless `prefer_v6`.
std::vector<IpAddress> resolve_host(const std::string& host, bool prefer_v6);

struct TcpAddress {
  TcpAddress(const IpAddress& address, int port);

  const sockaddr* get() const { return reinterpret_cast<const sockaddr*>(&storage); }

  sockaddr_in6 storage{};  // or a sockaddr_in
  socklen_t size = 0;
};

/// Does not block, sends at once, and finds out by keep-alives when its peer has gone. Closed when it cannot be made.
Descriptor open_tcp_socket(bool v6);
/// Of a TCP connection. IPv4 is given as such on an IPv6 socket too.
std::optional<IpAddress> address_of_peer(const Descriptor& connection);
/// Whether a TCP connection is accepted there in time or, with `udp`, a datagram is answered.
bool answers_at(const IpAddress& address, int port, bool udp, double seconds);
/// A TCP port on 127.0.0.1 that was free a moment ago.
int free_loopback_port();

}  // namespace brine::os
