#include "wire/listener.h"

#include <netinet/in.h>
#include <sys/socket.h>

#include <array>
#include <functional>

#include "os/clock.h"
#include "os/events.h"
#include "os/sockets.h"
#include "tests/support/errors.h"
#include "wire/socket.h"

namespace brine::wire {
namespace {

using namespace std::string_literals;

/// Long enough for the slowest machine; a test that passes never waits for it.
constexpr double patience_seconds = 60;

struct Port {
  explicit Port(Listener::Role role) : listener(role, address, number) {}

  /// Attends to the connections, echoing every request, until `is_done`.
  bool serve_until(const std::function<bool()>& is_done) {
    for (const double start = os::monotonic_time(); os::monotonic_time() - start < patience_seconds;) {
      os::wait_readable({listener.descriptor()}, 0.001);
      for (const auto& request : listener.attend()) listener.reply(request.peer, "re: " + request.payload);
      if (is_done()) return true;
    }
    return false;
  }

  std::vector<std::string> receive(Socket& socket) {
    std::vector<std::string> frames;
    serve_until([&] { return !(frames = socket.receive()).empty(); });
    return frames;
  }

  os::Descriptor connect_and_send(std::string_view bytes) const {
    os::Descriptor peer(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
    sockaddr_in place{.sin_family = AF_INET, .sin_port = htons(number), .sin_addr = {htonl(INADDR_LOOPBACK)}};
    EXPECT_EQ(connect(peer.get(), reinterpret_cast<sockaddr*>(&place), sizeof place), 0);
    os::write_all(peer.get(), bytes, "the port");
    return peer;
  }

  /// What the peer hears until that ends with `ending`, or nothing if it is disconnected first.
  std::optional<std::string> hear(const os::Descriptor& peer, std::string_view ending) {
    std::optional<std::string> heard = "";
    serve_until([&] {
      std::array<char, 4096> buffer{};
      const ssize_t size = recv(peer.get(), buffer.data(), buffer.size(), MSG_DONTWAIT);
      if (size > 0) return heard->append(buffer.data(), size).ends_with(ending);
      if (size == 0 || errno != EAGAIN) heard.reset();
      return !heard;
    });
    return heard;
  }

  const IpAddress address = IpAddress::parse("127.0.0.1").value();
  const int number = os::free_loopback_port();
  Listener listener;
};

const std::string ping = zmtp::write_command("PING", "\0\0abc"s);
const std::string pong = zmtp::write_command("PONG", "abc");

TEST(Listener, AnswersZeroMqRequestsOfAnySize) {
  Port port(Listener::Role::router);
  const Network network;
  Socket socket(network, Socket::Kind::request);
  socket.connect(endpoint(port.address, port.number));
  for (const std::size_t size : {0, 251, 252, 255, 256, 70'000, 9'000'000, 1}) {
    const std::string payload(size, 'x');
    socket.send({payload});
    EXPECT_TRUE(port.receive(socket) == std::vector{"re: " + payload}) << size;
  }
}

TEST(Listener, TakesARequestThatArrivesAByteAtATime) {
  Port port(Listener::Role::router);
  const os::Descriptor peer = port.connect_and_send("");
  const std::string payload(300, 'x');
  for (const char byte : zmtp::opening("REQ") + zmtp::write_frame("", true) + zmtp::write_frame(payload)) {
    os::write_all(peer.get(), {&byte, 1}, "the port");
    port.serve_until([] { return true; });
  }
  EXPECT_EQ(port.hear(peer, payload), zmtp::opening("ROUTER") + "\1\0"s + zmtp::write_frame("re: " + payload));
}

TEST(Listener, DisconnectsAPeerThatBreaksTheRules) {
  Port port(Listener::Role::router);
  const std::string opening = zmtp::opening("REQ");
  const std::string delimiter = zmtp::write_frame("", true);
  const std::string offences[] = {
      "GET / HTTP/1.1\r\n\r\n",
      opening.substr(0, zmtp::greeting_size) + zmtp::write_frame("no READY"),
      opening + "\x80",
      opening + zmtp::write_frame("no delimiter"),
      opening + delimiter + zmtp::write_frame("one of many", true),
      opening + delimiter + "\2\0\0\0\0\4\0\0\1"s,  // a byte more than max_frame_size
  };
  for (const std::string& bytes : offences) EXPECT_FALSE(port.hear(port.connect_and_send(bytes + ping), pong));
  EXPECT_TRUE(port.hear(port.connect_and_send(opening + ping), pong));
}

TEST(Listener, PublishesToAZeroMqSubscriber) {
  Port port(Listener::Role::publisher);
  const Network network;
  Socket socket(network, Socket::Kind::subscriber);
  socket.subscribe("");
  socket.connect(endpoint(port.address, port.number));
  EXPECT_TRUE(port.serve_until([&] {
    port.listener.publish("job");
    return socket.receive() == std::vector{"job"s};
  }));
}

TEST(Listener, PublishesUnderATopicOnlyToItsSubscribers) {
  Port port(Listener::Role::publisher);
  const std::string opening = zmtp::opening("SUB");
  const os::Descriptor first = port.connect_and_send(opening + zmtp::write_command("SUBSCRIBE", "one") + ping);
  const os::Descriptor second = port.connect_and_send(opening + zmtp::write_frame("\1two") + ping);
  ASSERT_TRUE(port.hear(first, pong) && port.hear(second, pong));
  port.listener.publish({"one", "three"}, "early");
  port.listener.publish({"one", "two"}, "late");
  EXPECT_EQ(port.hear(first, "late"), "\1\3one\0\5early\1\3one\0\4late"s);
  EXPECT_EQ(port.hear(second, "late"), "\1\3two\0\4late"s);
}

TEST(Listener, DisconnectsASubscriberWithEndlessTopics) {
  Port port(Listener::Role::publisher);
  std::string bytes = zmtp::opening("SUB");
  for (int topic = 0; topic < 9; ++topic) bytes += zmtp::write_command("SUBSCRIBE", std::to_string(topic));
  EXPECT_FALSE(port.hear(port.connect_and_send(bytes + ping), pong));
}

}  // namespace
}  // namespace brine::wire
