#pragma once

#include <optional>
#include <string>

#include "master/control/login_desk.h"
#include "master/core.h"
#include "master/jobs/publishing.h"
#include "os/sockets.h"

namespace brine::master {

/// What one local caller may ask. Root and the master's own user may ask anything; others only what `publisher_acl`
/// gives them, and about their own jobs. A caller who logs in, root included, has only what `external_auth` gives.
class ControlCommands {
 public:
  ControlCommands(Core& core, LoginDesk& desk, os::Peer caller, Mailbox& mailbox);

  Value run(const Value& request);
  void caller_has_gone();
  /// Whether the caller can do more than log in.
  bool has_rights() const;

 private:
  struct Identity {
    std::string user;
    std::optional<List> rules;  // none for an administrator
  };

  bool is_administrator() const;
  Identity identify(const Value& request) const;
  JobOrder order_of(const Value& request) const;
  std::optional<store::JobRecord> visible_job(const Value& request);

  Value publish(const Value& request);
  Value check_job(const Value& request);
  Value probe(const Value& request);
  Value unfollow(const Value& request);
  Value match(const Value& request);
  Value last_heard(const Value& request);
  Value kept_jobs(const Value& request);
  Value cancel_kept(const Value& request);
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
  JobOrder runner_order(const Value& request, bool keeps_rules) const;
  Value run_runner(const Value& request);
  Value submit_runner(const Value& request);
  Value begin_runner(const Value& request);
  Value end_runner(const Value& request);
  Value act_for_job(const Value& request);
  Value active_runners(const Value& request);
  Value cancel_runner(const Value& request);

  // In control_changes.cc.
  Value history(const Value& request);
  Value standings(const Value& request);

  // In control_logins.cc.
  Value log_in(const Value& request);
  Value show_token(const Value& request);
  Value log_out(const Value& request);
  Value lapsed_tokens(const Value& request);
  Value fire_hook(const Value& request);
  void give_up_rights();
  void confirm_token();

  // In control_ssh.cc.
  Value run_ssh(const Value& request);

  Core& core_;
  LoginDesk& desk_;
  const os::Peer caller_;
  const std::string account_;
  Mailbox& mailbox_;
  std::optional<Identity> assumed_;  // after act_for_job(), or an attempt to log in
  std::optional<Login> login_;
  std::string token_;
  Strings own_runners_;  // the jobs of begin_runner()
};

}  // namespace brine::master
