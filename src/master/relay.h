#pragma once

#include <atomic>
#include <thread>

#include "master/core.h"

namespace brine::master {

/// Acts on what the other masters of a shared store have done: publishes their jobs to this master's minions, and
/// passes on returns, events and changes to keys and minion data. A notification only wakes it; the table of notices
/// is the truth.
class Relay {
 public:
  /// Starts from the store's present, so make it before the roster is read.
  explicit Relay(Core& core);
  ~Relay();

 private:
  void run();
  void catch_up();
  bool has_lost_its_place(const std::vector<store::Notice>& notices) const;
  void start_afresh();
  void act_on(const store::Notice& notice);
  void publish(const store::Notice& notice);
  void pass_on_return(const std::string& jid, const std::string& id);

  Core& core_;
  store::Store store_;
  std::optional<store::Notice> last_;  // the latest that was dealt with
  double last_contact_;
  os::Wakeup stop_;
  std::atomic<bool> stopping_ = false;
  std::thread thread_;
};

}  // namespace brine::master
