#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <thread>
#include <unordered_map>
#include <vector>

#include "os/events.h"
#include "wire/channel/link.h"

namespace brine::master {

/// The connections of the private channel whose minions are accepted. One thread serves them all, and never waits for
/// the disk or a peer. Any thread may give it orders, which it carries out in turn.
class Hub {
 public:
  /// Where the answer to a request goes.
  struct Route {
    std::uint64_t connection = 0;
    std::uint32_t number = 0;
  };

  struct Caller {
    std::string id;
    std::string listener;  // empty unless it takes jobs
    double heartbeat_seconds = 0;
  };

  /// They are called on the hub's thread. An Error that one throws closes the connection.
  struct Hooks {
    /// Each request must get one answer().
    std::function<void(const std::string& id, Route route, std::string_view body)> on_request;
    std::function<void(const std::string& id, const Value& receipt)> on_receipt;
    std::function<void(const std::string& id)> on_listening;
    /// The last connection on which it took jobs has ended.
    std::function<void(const std::string& id, double silent_seconds)> on_gone;
    /// Whether long answers wait for the network in such numbers that no more should be made for now.
    std::function<void(bool is_congested)> on_congestion;
  };

  Hub();
  ~Hub();

  void start(Hooks hooks);
  /// No hook is called once it has returned.
  void stop();

  /// Sends the verdict. `is_accepted` is asked at the last moment, so that no close() can slip in between.
  void adopt(std::shared_ptr<wire::channel::Link> link, Caller caller, Value verdict,
             std::function<bool()> is_accepted);
  /// A connection that has gone gets nothing.
  void answer(Route route, wire::channel::Kind kind, std::string body);
  void send_job(Strings ids, wire::channel::Body job);
  void close(std::string id);

 private:
  struct Connection {
    std::uint64_t number = 0;
    std::shared_ptr<wire::channel::Link> link;
    Caller caller;
    double last_heard = 0;
    double last_progress = 0;  // of writing
    double ticket_time = 0;
    std::size_t open_requests = 0;
    std::size_t charged_input = 0;  // what `input_bytes_` has for it
    std::size_t charged_output = 0;
    bool awaits_room = false;  // what the epoll has been told
    bool is_broken = false;
  };

  void order(std::function<void()> work);
  void run();
  void turn();
  void add(Connection connection);
  void read(Connection& connection);
  void take(Connection& connection, const wire::channel::Message& message);
  void send(Connection& connection, wire::channel::Kind kind, std::uint32_t number, wire::channel::Body body);
  void write(Connection& connection);
  bool watch(int operation, const Connection& connection) const;
  void give_up(Connection& connection, std::string_view reason);
  void sweep();
  void close_unwanted();
  std::vector<Connection*> connections_of(const std::string& id);

  Hooks hooks_;
  std::mutex orders_mutex_;
  std::vector<std::function<void()>> orders_;
  os::Wakeup wakeup_;
  std::atomic<bool> stopping_ = false;

  os::Descriptor epoll_;
  std::unordered_map<std::uint64_t, Connection> connections_;
  std::multimap<std::string_view, Connection*> by_id_;  // each id's oldest first
  std::vector<std::uint64_t> broken_;
  std::uint64_t last_number_ = 0;
  std::size_t input_bytes_ = 0;
  std::size_t output_bytes_ = 0;
  bool is_congested_ = false;
  double now_ = 0;  // when the present turn began
  double next_sweep_ = 0;
  std::thread thread_;
};

}  // namespace brine::master
