#pragma once

#include "master/core.h"
#include "master/work_queue.h"

namespace brine::master {

/// Renders the `reactor` setting's files for each event that matches, and starts what they ask for.
class Reactor {
 public:
  /// Throws when the setting is malformed.
  explicit Reactor(Core& core);
  ~Reactor();

  int descriptor() const { return mailbox_.descriptor(); }
  /// Call it when descriptor() is readable.
  void take_events();
  const WorkQueue& queue() const { return queue_; }

 private:
  struct Rule {
    std::string pattern;
    Strings files;
  };

  void react(const PackedEvent& event);
  void run_file(const std::string& file, const PackedEvent& event);
  void start_runner(Job job);
  void run_action(const Value& name, const Value& arguments);

  Core& core_;
  std::vector<Rule> rules_;
  Mailbox mailbox_;
  WorkQueue queue_;
};

}  // namespace brine::master
