#pragma once

#include "master/core.h"
#include "master/work_queue.h"

namespace brine::master {

/// Renders the `reactor` setting's files for each event that matches, and starts what they ask for.
class Reactor {
 public:
  /// The `reactor` setting, and the settings with which its files are rendered.
  struct Rules {
    struct Rule {
      std::string pattern;
      Strings files;
    };

    /// Throws when the setting is malformed.
    explicit Rules(config::Config settings);

    config::Config config;
    std::vector<Rule> all;
  };

  explicit Reactor(Core& core);
  ~Reactor();

  /// For the events that come from now on. Call it on the thread of take_events().
  void replace_rules(Rules rules);

  int descriptor() const { return mailbox_.descriptor(); }
  /// Call it when descriptor() is readable.
  void take_events();
  const WorkQueue& queue() const { return queue_; }

 private:
  void react(const Rules& rules, const PackedEvent& event);
  void run_file(const config::Config& config, const std::string& file, const PackedEvent& event);
  void start_runner(Job job);
  void run_action(const Value& name, const Value& arguments);

  Core& core_;
  std::shared_ptr<const Rules> rules_;
  Mailbox mailbox_;
  WorkQueue queue_;
};

}  // namespace brine::master
