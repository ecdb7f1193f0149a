#pragma once

#include <deque>
#include <optional>
#include <string>

#include "match/target.h"
#include "messages/job.h"
#include "wire/minion_side.h"
#include "wire/socket.h"

namespace brine::bench {

/// What the simulated minions of one process have in common.
struct Swarm {
  int epoll;
  wire::Endpoint request_endpoint;
  wire::Trust trust{};
  /// A sign-in is given up after this long, as a real minion does, unless it is being timed.
  double sign_in_patience = 5;

  /// All get the same frame, so it is opened and its target parsed only once.
  struct Publication {
    std::string frame;
    std::string key;
    Job job;
    std::optional<match::Target> target;
  } latest{};
};

/// A minion with its own id, grains, session and sockets, which answers jobs without running anything.
class SimulatedMinion {
 public:
  SimulatedMinion(Swarm& swarm, wire::Identity identity, int number);

  void sign_in() { needs_sign_in_ = true; }
  void ask_for_pillar();
  /// While it holds, a reply is only taken off the socket, so that opening it is not timed as the master's work.
  void hold_replies(bool hold) { holds_replies_ = hold; }
  bool has_held_reply() const { return held_reply_.has_value(); }
  bool is_idle() const { return !needs_sign_in_ && errands_.empty(); }
  std::size_t pillar_size() const { return pillar_.is_dict() ? pillar_.as_dict().size() : 0; }

  /// Does all that can be done now. Call it when one of its sockets wakes `swarm.epoll`, and once in a while.
  void advance(double now);
  bool is_due(double now) const;

 private:
  struct Errand {
    std::string command;
    Dict fields;
  };

  void watch_sockets();
  void exchange(double now);
  void read_publications();
  bool take_publication(const std::string& frame);
  void answer(const Job& job);
  void send_next(double now);
  void take_reply(const std::string& reply, double now);
  void give_up(double now);

  Swarm& swarm_;
  wire::Identity identity_;
  Value grains_;
  Value pillar_;
  std::optional<wire::Credentials> credentials_;
  std::optional<wire::Socket> requests_;
  std::optional<wire::Socket> publications_;

  bool needs_sign_in_ = false;
  std::deque<Errand> errands_;
  std::optional<wire::SignIn> sign_in_;
  std::optional<wire::SealedRequest> request_;
  double wake_time_ = 0;  // when an exchange is given up, or the next may begin
  bool holds_replies_ = false;
  std::optional<std::string> held_reply_;
  std::optional<std::string> unopened_;  // a publication that waits for a new key
};

}  // namespace brine::bench
