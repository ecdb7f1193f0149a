#pragma once

#include <deque>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "client/login.h"
#include "config/config.h"
#include "messages/event.h"
#include "messages/job.h"
#include "messages/job_return.h"
#include "wire/local_channel.h"

namespace brine::client {

/// No master is running, or it went away.
class MasterUnreachable : public Error {
 public:
  using Error::Error;
};

/// The master could not understand a target. Nothing was sent.
class TargetRefused : public Error {
 public:
  using Error::Error;
};

/// The master did not answer in the time that the caller gave it. The work goes on.
class TimedOut : public Error {
 public:
  using Error::Error;
};

/// What the master calls such an error, so that Client throws one of the same class.
std::string_view kind_of_error(const std::exception& error);

/// A runner that works for somebody who logged in has their name under this key of its job and of its settings. The
/// jobs that it starts then bear that name.
inline constexpr std::string_view asked_by_key = "__asked_by";

/// Under this key of a job's other fields: for how many seconds the master is to keep it for minions that are away.
inline constexpr std::string_view deliver_within_key = "deliver_within";

std::string control_socket_path(const config::Config& config);

struct Published {
  std::string jid;  // empty when nothing was sent
  Strings minions;
  Strings missing;  // listed, but not accepted
  // Those of `minions` on the private channel that...
  Strings absent{};     // are not connected
  Strings connected{};  // are; given only when nothing was sent
  Strings unproven{};   // were not sent the job, since it targets pillar and the master has never compiled theirs
  Strings kept{};       // the job is kept for

  static Published from_reply(const Value& reply);
  Value to_reply() const;
};

/// What the master does with a job once it has found that the caller may run it.
enum class Sending { job, ping_instead, nothing };

struct JobStatus {
  Job job;
  Strings minions;
  Strings returned;
};

struct RunnerAnswer {
  std::string jid;
  std::string user;
  Value value;
  bool success = false;
};

/// A connection to the master on this machine; master/control/control_commands.cc answers it. It belongs to one thread.
class Client {
 public:
  /// Throws an Error that says what to do when the master is not running or the user may not reach it.
  explicit Client(const config::Config& config);

  // After either, the connection has that user's rights and no others. They throw NotLoggedIn, and leave it none.
  LoggedIn log_in(const LoginRequest& login);
  LoggedIn show_token(const std::string& token);
  /// Revokes the connection's token.
  void log_out() { request("log_out"); }

  /// With `follow`, the job's returns come as events.
  Published publish(const Job& job, bool follow, Sending sending = Sending::job);
  /// The accepted minions that the job's target means. `greedy` adds those whose grains or pillar are not known.
  Strings match(const Job& job, bool greedy = false);
  std::optional<JobStatus> find_job(const std::string& jid);
  std::optional<JobReturn> find_return(const std::string& jid, const std::string& minion);
  /// Visits the jobs in the cache, oldest first, from the first whose id is above `after`.
  void each_job(std::string after, const std::function<void(const Job&)>& visit);
  /// The same, newest first, for as long as `visit` returns true.
  void each_job_backwards(const std::function<bool(const Job&)>& visit);

  /// From now on, events whose tags match the glob come to next_event().
  void listen(const std::string& tag_pattern);
  void fire(const Event& event);

  /// Has the master start a runner in a process of its own. Gives the job's id.
  std::string submit_runner(const Job& job);
  /// Has the master run one, and waits. After TimedOut the connection is of no more use.
  RunnerAnswer run_runner(const Job& job, std::optional<double> seconds = {});
  /// The runners that are running, with their `pid`, and those that wait.
  std::vector<Job> active_runners();

  /// Any other command.
  Value request(std::string_view command, Dict fields = {}, std::optional<double> seconds = {});
  /// The next event that this connection listens for or follows. Nothing when the time passes or `interrupt` becomes
  /// readable first.
  std::optional<Event> next_event(std::optional<double> seconds, int interrupt = -1);

 private:
  wire::LocalChannel channel_;
  Value asked_by_;
  Value started_by_;
  std::deque<Value> events_;  // those that came before a reply
};

}  // namespace brine::client
