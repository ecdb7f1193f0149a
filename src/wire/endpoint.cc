#include "wire/endpoint.h"

#include <fmt/core.h>
#include <sys/socket.h>

#include <cerrno>

#include "os/sockets.h"

namespace brine::wire {

os::Descriptor Endpoint::dial() const {
  os::Descriptor socket = os::open_tcp_socket(address.v6);
  if (!socket) os::throw_errno("connect to", str());
  if (source) {
    const os::TcpAddress own(*source, 0);
    if (::bind(socket.get(), own.get(), own.size) != 0) os::throw_errno("connect from", source->str());
  }
  const os::TcpAddress place(address, port);
  if (::connect(socket.get(), place.get(), place.size) != 0 && errno != EINPROGRESS)
    os::throw_errno("connect to", str());
  return socket;
}

std::string Endpoint::str() const {
  return address.v6 ? fmt::format("tcp://[{}]:{}", address.str(), port)
                    : fmt::format("tcp://{}:{}", address.str(), port);
}

}  // namespace brine::wire
