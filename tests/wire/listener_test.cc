#include "wire/listener.h"

#include <netinet/in.h>
#include <sys/resource.h>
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
  explicit Port(Listener::Role role, const ListenerLimits& limits = {}) : listener(role, address, number, limits) {}

  /// Attends to the connections, echoing every request, until `is_done`.
  bool serve_until(const std::function<bool()>& is_done) {
    for (const double start = os::monotonic_time(); os::monotonic_time() - start < patience_seconds;) {
      os::wait_readable({listener.descriptor()}, 0.001);
      for (const auto& asked : listener.attend()) listener.reply(asked.peer, "re: " + asked.payload);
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

  /// Attends to the connections, without answering, until a request comes.
  Listener::Request next_request() {
    std::vector<Listener::Request> requests;
    while (requests.empty() && os::wait_readable({listener.descriptor()}, patience_seconds)[0])
      requests = listener.attend();
    return requests.at(0);
  }

  const IpAddress address = IpAddress::parse("127.0.0.1").value();
  const int number = os::free_loopback_port();
  Listener listener;
};

const std::string ping = zmtp::write_command("PING", "\0\0abc"s);
const std::string pong = zmtp::write_command("PONG", "abc");

const std::string never = "what no peer is told";
/// More than the kernel buffers for a peer that does not read.
constexpr std::size_t unsendable_size = 48 << 20;

std::string request(std::string_view payload) { return zmtp::write_frame("", true) + zmtp::write_frame(payload); }

TEST(Listener, AnswersRequestsOfAnySize) {
  Port port(Listener::Role::router);
  Socket socket(Socket::Kind::request, {{port.address, port.number}});
  for (const std::size_t size : {0, 251, 252, 255, 256, 70'000, 9'000'000, 1}) {
    const std::string payload(size, 'x');
    socket.request(payload);
    EXPECT_TRUE(port.receive(socket) == std::vector{"re: " + payload}) << size;
  }
}

TEST(Socket, TriesEachAddress) {
  Port port(Listener::Role::router);
  Socket socket(Socket::Kind::request,
                {{IpAddress::parse("127.0.0.2").value(), port.number}, {port.address, port.number}});
  socket.request("who");
  EXPECT_TRUE(port.receive(socket) == std::vector{"re: who"s});
  EXPECT_EQ(socket.endpoint().address.str(), port.address.str());
}

TEST(Socket, AsksAgainOverANewConnectionWhenTheIdleOneWasClosed) {
  Port port(Listener::Role::router);
  const int number = os::free_loopback_port();
  std::optional<Listener> listener;
  Socket socket(Socket::Kind::request, {{port.address, number}});
  for (const std::string payload : {"first", "second"}) {
    listener.emplace(Listener::Role::router, port.address, number);
    socket.request(payload);
    EXPECT_TRUE(port.serve_until([&] {
      for (const auto& asked : listener->attend()) listener->reply(asked.peer, asked.payload);
      return socket.receive() == std::vector{payload};
    })) << payload;
  }
}

TEST(Socket, DropsAPublisherThatStopsAnsweringHeartbeats) {
  Port port(Listener::Role::publisher);
  Socket socket(Socket::Kind::subscriber, {{port.address, port.number}}, {.heartbeat_seconds = 0.02, .topics = {""}});
  const auto next_change = [&] {
    socket.advance();
    return socket.take_connection_change();
  };
  ASSERT_TRUE(port.serve_until([&] { return next_change() == Socket::Connection::made; }));
  Port elsewhere(Listener::Role::publisher);  // serving this one leaves the first silent
  EXPECT_TRUE(elsewhere.serve_until([&] { return next_change() == Socket::Connection::lost; }));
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

TEST(Listener, PublishesToASubscriber) {
  Port port(Listener::Role::publisher);
  Socket socket(Socket::Kind::subscriber, {{port.address, port.number}}, {.topics = {""}});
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

TEST(Listener, TakesAFloodOfRequestsAFewAtATimeAndLosesNone) {
  Port port(Listener::Role::router);
  constexpr std::size_t flood_size = 1000;
  std::string bytes = zmtp::opening("DEALER");
  for (std::size_t number = 0; number < flood_size; ++number) bytes += request(std::to_string(number));
  const os::Descriptor peer = port.connect_and_send(bytes);
  for (std::size_t taken = 0; taken < flood_size;) {
    ASSERT_TRUE(os::wait_readable({port.listener.descriptor()}, patience_seconds)[0]);
    const auto requests = port.listener.attend();
    ASSERT_LE(requests.size(), 8U);
    for (const auto& asked : requests) ASSERT_EQ(asked.payload, std::to_string(taken++));
  }
}

TEST(Listener, DisconnectsThoseWhoStallAndNotThoseWhoIdle) {
  Port port(Listener::Role::router, {.patience_seconds = 0.2});
  const std::string opening = zmtp::opening("REQ");
  const os::Descriptor idle = port.connect_and_send(opening);
  for (const std::string& start :
       {""s, opening + zmtp::write_frame("", true), opening + request("whole").substr(0, 6)}) {
    EXPECT_FALSE(port.hear(port.connect_and_send(start), never));
  }
  os::write_all(idle.get(), ping, "the port");
  EXPECT_TRUE(port.hear(idle, pong));
}

TEST(Listener, DisconnectsASubscriberThatStopsReading) {
  Port port(Listener::Role::publisher, {.patience_seconds = 0.6, .subscriber_patience_seconds = 0.2});
  const os::Descriptor peer = port.connect_and_send(zmtp::opening("SUB") + zmtp::write_frame("\1") + ping);
  ASSERT_TRUE(port.hear(peer, pong));
  port.listener.publish(std::string(unsendable_size, 'x') + "end");
  const double start = os::monotonic_time();
  port.serve_until([&] { return os::monotonic_time() - start > 1.5; });
  EXPECT_FALSE(port.hear(peer, "end"));
}

TEST(Listener, ClosesTheOldHoarderRatherThanALargerNewRequest) {
  Port port(Listener::Role::router, {.held_bytes = 10'000});
  const std::string opening = zmtp::opening("REQ") + ping;
  const std::string large = request(std::string(8000, 'x') + "end");
  const os::Descriptor hoarder = port.connect_and_send(opening + large.substr(0, 4000));
  ASSERT_TRUE(port.hear(hoarder, pong));
  os::sleep_seconds(0.01);
  const os::Descriptor honest = port.connect_and_send(opening + large.substr(0, 7000));
  EXPECT_FALSE(port.hear(hoarder, never));
  os::write_all(honest.get(), large.substr(7000), "the port");
  EXPECT_TRUE(port.hear(honest, "end"));
}

TEST(Listener, IsCongestedWhileLongRepliesWait) {
  Port port(Listener::Role::router, {.held_bytes = unsendable_size * 3 / 2});
  os::Descriptor peer = port.connect_and_send(zmtp::opening("REQ") + request("file"));
  port.listener.reply(port.next_request().peer, std::string(unsendable_size, 'x'));
  EXPECT_TRUE(port.listener.is_congested());
  peer.close();
  EXPECT_TRUE(port.serve_until([&] { return !port.listener.is_congested(); }));
}

TEST(Listener, LeavesSomeDescriptorsForOtherWork) {
  Port port(Listener::Role::router, {.reserved_descriptors = 50});
  rlimit usual{};
  getrlimit(RLIMIT_NOFILE, &usual);
  const rlimit low{200, usual.rlim_max};
  ASSERT_EQ(setrlimit(RLIMIT_NOFILE, &low), 0);
  std::vector<os::Descriptor> peers;
  do {
    peers.push_back(port.connect_and_send(zmtp::opening("REQ") + ping));
  } while (peers.size() < 90 && port.hear(peers.back(), pong));
  setrlimit(RLIMIT_NOFILE, &usual);
  EXPECT_GT(peers.size(), 50U);
  EXPECT_LT(peers.size(), 80U);
}

}  // namespace
}  // namespace brine::wire
