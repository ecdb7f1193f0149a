// Sends each input to both of the master's ports, in two parts.

#include <netinet/in.h>
#include <sys/socket.h>

#include <cerrno>
#include <cstdint>

#include "os/events.h"
#include "os/sockets.h"
#include "wire/listener.h"

namespace brine::wire {
namespace {

struct Port {
  explicit Port(Listener::Role role) : listener(role, IpAddress::parse("127.0.0.1").value(), number) {}

  os::Descriptor connect() const {
    os::Descriptor peer(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
    const linger abrupt{1, 0};  // or the closed connections would use up the ports
    setsockopt(peer.get(), SOL_SOCKET, SO_LINGER, &abrupt, sizeof abrupt);
    sockaddr_in place{.sin_family = AF_INET, .sin_port = htons(number), .sin_addr = {htonl(INADDR_LOOPBACK)}};
    // The fuzzer's alarm may interrupt it, and the connection is then made all the same.
    if (::connect(peer.get(), reinterpret_cast<sockaddr*>(&place), sizeof place) != 0 && errno != EINTR) {
      os::throw_errno("connect to", "the port");
    }
    return peer;
  }

  void take(const os::Descriptor& peer, std::string_view bytes) {
    send(peer.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL | MSG_DONTWAIT);
    settle();
  }

  /// Never ends if the port spins, which the fuzzer reports as a timeout.
  void settle() {
    while (os::wait_readable({listener.descriptor()}, 0)[0]) {
      for (const auto& request : listener.attend()) listener.reply(request.peer, request.payload);
    }
  }

  const int number = os::free_loopback_port();
  Listener listener;
};

}  // namespace
}  // namespace brine::wire

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace brine::wire;
  static Port requests(Listener::Role::router);
  static Port publications(Listener::Role::publisher);
  if (size < 2) return 0;
  const std::string input = (data[0] % 8 == 0 ? "" : zmtp::opening("REQ")) + std::string(data + 2, data + size);
  const std::size_t cut = input.size() * data[1] / UINT8_MAX;
  for (Port* port : {&requests, &publications}) {
    brine::os::Descriptor peer = port->connect();
    port->take(peer, std::string_view(input).substr(0, cut));
    port->take(peer, std::string_view(input).substr(cut));
    if (port == &publications) port->listener.publish({"a", "ab", "b"}, "job");
    peer.close();
    port->settle();
  }
  return 0;
}
