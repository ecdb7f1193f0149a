#pragma once

#include <optional>
#include <string>

#include "master/core.h"
#include "master/jobs/publishing.h"
#include "os/sockets.h"

namespace brine::master {

/// What one local caller may ask. Root and the master's own user may ask anything; others only what `publisher_acl`
/// gives them, and about their own jobs.
class ControlCommands {
 public:
  ControlCommands(Core& core, os::Peer caller, Mailbox& mailbox);

  Value run(const Value& request);
  void caller_has_gone();

 private:
  struct Identity {
    std::string user;
    std::optional<List> rules;  // none for an administrator
  };

  Identity identify(const Value& request) const;
  JobOrder order_of(const Value& request) const;
  std::optional<store::JobRecord> visible_job(const Value& request);

  Value publish(const Value& request);
  Value check_job(const Value& request);
  Value probe(const Value& request);
  Value unfollow(const Value& request);
  Value match(const Value& request);
  Value last_heard(const Value& request);
  Value job(const Value& request);
  Value job_return(const Value& request);
  Value jobs(const Value& request);
  Value listen(const Value& request);
  Value fire(const Value& request);
  Value keys_changed(const Value& request);
  Value minion_data(const Value& request);
  Value clear_minion_data(const Value& request);
  Value mine_get(const Value& request);

  // In control_runners.cc.
  Value submit_runner(const Value& request);
  Value begin_runner(const Value& request);
  Value end_runner(const Value& request);
  Value act_for_job(const Value& request);
  Value active_runners(const Value& request);
  Value cancel_runner(const Value& request);

  Core& core_;
  const os::Peer caller_;
  const std::string account_;
  Mailbox& mailbox_;
  std::optional<Identity> assumed_;  // after act_for_job()
  Strings own_runners_;              // the jobs of begin_runner()
};

}  // namespace brine::master
