#include "os/sockets.h"

#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstddef>
#include <cstring>
#include <memory>

#include "base/error.h"

namespace brine::os {
namespace {

struct UnixAddress {
  explicit UnixAddress(const std::string& path) : size(offsetof(sockaddr_un, sun_path) + path.size()) {
    if (path.size() >= sizeof address.sun_path) {
      throw Error("The socket path {} is longer than {} bytes; choose a shorter sock_dir", path,
                  sizeof address.sun_path - 1);
    }
    path.copy(address.sun_path, path.size());
    if (path.starts_with('@')) address.sun_path[0] = '\0';
  }

  const sockaddr* get() const { return reinterpret_cast<const sockaddr*>(&address); }

  sockaddr_un address{.sun_family = AF_UNIX};
  socklen_t size;
};

Descriptor make_socket(int family, int type) {
  Descriptor socket(::socket(family, type | SOCK_CLOEXEC, 0));
  if (!socket) throw_errno("create", "a socket");
  return socket;
}

}  // namespace

Descriptor listen_unix(const std::string& path, unsigned mode) {
  const UnixAddress address(path);
  Descriptor listener = make_socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK);
  ::unlink(path.c_str());
  // Nobody can connect before listen(), so the mode is in force from the first connection.
  if (::bind(listener.get(), address.get(), address.size) != 0 || ::chmod(path.c_str(), mode) != 0 ||
      ::listen(listener.get(), SOMAXCONN) != 0) {
    throw_errno("listen on", path);
  }
  return listener;
}

std::optional<Descriptor> accept_connection(const Descriptor& listener) {
  Descriptor connection(::accept4(listener.get(), nullptr, nullptr, SOCK_CLOEXEC));
  if (connection) return connection;
  if (errno == EAGAIN || errno == ECONNABORTED || errno == EINTR) return std::nullopt;
  throw_errno("accept", "a connection");
}

std::optional<Descriptor> connect_unix(const std::string& path) {
  const UnixAddress address(path);
  Descriptor connection = make_socket(AF_UNIX, SOCK_STREAM);
  if (::connect(connection.get(), address.get(), address.size) == 0) return connection;
  if (errno == ENOENT || errno == ECONNREFUSED) return std::nullopt;
  throw_errno("connect to", path);
}

Peer peer_of(const Descriptor& connection) {
  ucred peer{};
  socklen_t size = sizeof peer;
  if (::getsockopt(connection.get(), SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0) throw_errno("identify", "a client");
  return {peer.uid, peer.pid};
}

void send_datagram(const std::string& path, std::string_view message) {
  const UnixAddress address(path);
  const Descriptor socket = make_socket(AF_UNIX, SOCK_DGRAM);
  if (::sendto(socket.get(), message.data(), message.size(), MSG_NOSIGNAL, address.get(), address.size) < 0) {
    throw_errno("write to", path);
  }
}

std::vector<IpAddress> resolve_host(const std::string& host, bool prefer_v6) {
  if (const auto literal = IpAddress::parse(host)) return {*literal};
  const addrinfo hints{.ai_socktype = SOCK_STREAM};
  addrinfo* first = nullptr;
  if (const int status = ::getaddrinfo(host.c_str(), nullptr, &hints, &first); status != 0) {
    throw Error("Cannot resolve '{}': {}", host, ::gai_strerror(status));
  }
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owner(first, &::freeaddrinfo);
  std::vector<IpAddress> addresses;
  for (const addrinfo* found = first; found != nullptr; found = found->ai_next) {
    std::array<char, NI_MAXHOST> text{};
    ::getnameinfo(found->ai_addr, found->ai_addrlen, text.data(), text.size(), nullptr, 0, NI_NUMERICHOST);
    if (const auto address = IpAddress::parse(text.data())) addresses.push_back(*address);
  }
  if (addresses.empty()) throw Error("Cannot use any address of '{}'", host);
  std::stable_partition(addresses.begin(), addresses.end(),
                        [&](const IpAddress& address) { return address.v6 == prefer_v6; });
  return addresses;
}

TcpAddress::TcpAddress(const IpAddress& address, int port)
    : size(address.v6 ? sizeof(sockaddr_in6) : sizeof(sockaddr_in)) {
  if (address.v6) {
    storage = {.sin6_family = AF_INET6, .sin6_port = htons(port)};
    std::memcpy(&storage.sin6_addr, address.bytes.data(), sizeof storage.sin6_addr);
  } else {
    sockaddr_in place{.sin_family = AF_INET, .sin_port = htons(port)};
    std::memcpy(&place.sin_addr, address.bytes.data(), sizeof place.sin_addr);
    std::memcpy(&storage, &place, sizeof place);
  }
}

Descriptor open_tcp_socket(bool v6) {
  constexpr int on = 1;
  constexpr int keepalive_idle_seconds = 300;
  Descriptor socket(::socket(v6 ? AF_INET6 : AF_INET, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
  const auto set = [&](int level, int option, int value) {
    return ::setsockopt(socket.get(), level, option, &value, sizeof value) == 0;
  };
  const bool is_ready = socket && set(SOL_SOCKET, SO_KEEPALIVE, on) &&
                        set(IPPROTO_TCP, TCP_KEEPIDLE, keepalive_idle_seconds) && set(IPPROTO_TCP, TCP_NODELAY, on);
  return is_ready ? std::move(socket) : Descriptor();
}

std::optional<IpAddress> address_of_peer(const Descriptor& connection) {
  sockaddr_storage place{};
  socklen_t size = sizeof place;
  std::array<char, NI_MAXHOST> text{};
  if (::getpeername(connection.get(), reinterpret_cast<sockaddr*>(&place), &size) != 0) return std::nullopt;
  ::getnameinfo(reinterpret_cast<sockaddr*>(&place), size, text.data(), text.size(), nullptr, 0, NI_NUMERICHOST);
  constexpr std::string_view mapped = "::ffff:";
  const std::string_view address = text.data();
  return IpAddress::parse(address.starts_with(mapped) ? address.substr(mapped.size()) : address);
}

bool answers_at(const IpAddress& address, int port, bool udp, double seconds) {
  const Descriptor socket(
      ::socket(address.v6 ? AF_INET6 : AF_INET, (udp ? SOCK_DGRAM : SOCK_STREAM) | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
  const TcpAddress place(address, port);
  if (::connect(socket.get(), place.get(), place.size) != 0 && errno != EINPROGRESS) return false;
  if (udp && ::send(socket.get(), "\n", 1, 0) < 0) return false;
  pollfd watched{.fd = socket.get(), .events = static_cast<short>(udp ? POLLIN : POLLOUT)};
  return ::poll(&watched, 1, static_cast<int>(seconds * 1000)) == 1 && (watched.revents & POLLERR) == 0;
}

int free_loopback_port() {
  const Descriptor socket = make_socket(AF_INET, SOCK_STREAM);
  sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  socklen_t size = sizeof address;
  auto* generic = reinterpret_cast<sockaddr*>(&address);
  if (::bind(socket.get(), generic, size) != 0 || ::getsockname(socket.get(), generic, &size) != 0) {
    throw_errno("find", "a free port");
  }
  return ntohs(address.sin_port);
}

}  // namespace brine::os
