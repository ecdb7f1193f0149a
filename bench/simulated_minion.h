#pragma once

#include <deque>
#include <memory>
#include <optional>
#include <string>

#include "match/target.h"
#include "messages/job.h"
#include "wire/channel/tls.h"
#include "wire/minion_side.h"

namespace brine::bench {

/// What the simulated minions of one process have in common.
struct Swarm {
  int epoll;
  wire::Endpoint request_endpoint;
  wire::Trust trust{};
  /// A sign-in is given up after this long, as a real minion does, unless it is being timed.
  double sign_in_patience = 5;
  std::size_t jobs = 0;  // that they have answered

  /// In Salt's protocol all get the same frame, so it is opened and its target parsed only once.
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
  virtual ~SimulatedMinion() = default;

  void sign_in() { needs_sign_in_ = true; }
  void ask_for_pillar();
  /// While it holds, a reply is only taken off the socket, so that opening it is not timed as the master's work.
  void hold_replies(bool hold) { holds_replies_ = hold; }
  virtual bool has_held_reply() const = 0;
  bool is_idle() const { return !needs_sign_in_ && errands_.empty(); }
  std::size_t pillar_size() const { return pillar_.is_dict() ? pillar_.as_dict().size() : 0; }

  /// Does all that can be done now. Call it when one of its sockets wakes `swarm.epoll`, and once in a while.
  virtual void advance(double now) = 0;
  virtual bool is_due(double now) const = 0;

 protected:
  struct Errand {
    std::string command;
    Dict fields;
  };

  /// A socket has a new descriptor after each loss of its connection, and the old one has left the epoll by closing.
  void watch(int descriptor);
  void answer(const Job& job);

  Swarm& swarm_;
  wire::Identity identity_;
  Value grains_;
  Value pillar_;
  bool needs_sign_in_ = false;
  bool holds_replies_ = false;
  std::deque<Errand> errands_;
};

std::unique_ptr<SimulatedMinion> make_salt_minion(Swarm& swarm, wire::Identity identity, int number);
/// `context` is that of its key.
std::unique_ptr<SimulatedMinion> make_channel_minion(Swarm& swarm, wire::Identity identity, int number,
                                                     const wire::channel::TlsContext& context);

}  // namespace brine::bench
