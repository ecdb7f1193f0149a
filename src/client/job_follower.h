#pragma once

#include <deque>
#include <map>
#include <optional>
#include <set>
#include <string>

#include "client/client.h"
#include "messages/receipt.h"

namespace brine::client {

/// What became of a job on one minion.
struct Answer {
  enum class Silence {
    none,
    unreachable,  // it does not answer at all
    vanished,     // it was running the job, and then stopped answering
    idle,         // it answers, but is not running the job
    unaccepted,   // the master has no accepted key for it
    // These are known only on the private channel.
    absent,    // it is not connected, so it never got the job
    kept,      // it has not got the job yet, and the master keeps that for it
    declined,  // it got the job, and finds that the target does not mean it
    unproven,  // it was not sent the job, since the master cannot tell whether its pillar matches
  };

  std::string id;
  std::string jid;
  Value value{};
  int retcode = 0;
  std::string outputter{};
  Silence silence = Silence::none;

  bool is_silent() const { return silence != Silence::none; }
  bool failed() const { return is_silent() || retcode != 0; }
};

struct Patience {
  double timeout = 5;  // seconds without any return, after which the silent minions are asked about the job
  double gather = 10;  // seconds that they have to answer that

  /// From the settings `timeout` and `gather_job_timeout`.
  static Patience of(const config::Config& config);
};

/// Publishes jobs and waits until each expected minion has returned, or is known not to be working on it.
class JobFollower {
 public:
  JobFollower(Client& client, Patience patience) : client_(client), patience_(patience) {}

  Published start(const Job& job);
  /// Finds out who would take the job: the master checks it, and publishes test.ping in its place.
  Published start_ping(const Job& job);

  bool is_idle() const { return jobs_.empty() && ready_.empty(); }
  /// Those that have got a job, and have not returned it yet.
  Strings running() const;
  /// By minion: the state that it last said it is in, until it answers.
  const Dict& states() const { return states_; }
  /// Each minion answers a job once. Nothing when idle, when the time passes, or when `interrupt` is readable.
  std::optional<Answer> next(std::optional<double> seconds = {}, int interrupt = -1);
  /// Every answer that is still to come, by minion id.
  std::map<std::string, Answer> collect();

 private:
  struct Followed {
    bool is_ping = false;
    std::set<std::string> waiting{};
    Strings missing{};
    Strings kept{};
    /// They wait a moment for the other answers, after which Salt prints them.
    std::vector<Answer> not_sent{};
    double not_sent_time = 0;
    std::set<std::string> returned{};
    std::set<std::string> seen_running{};
    double deadline = 0;
    int failed_probes = 0;
    std::string probe{};                 // the jid of the question that is out, if any
    std::map<std::string, bool> runs{};  // its answers
  };

  Published publish(const Job& job, bool is_ping);
  void take(const JobReturn& returned);
  void take(const Receipt& receipt);
  void on_deadline(const std::string& jid, Followed& job);
  void give_up(const std::string& jid, Followed& job);
  void stop_probe(Followed& job);
  void drop_finished();

  Client& client_;
  Patience patience_;
  std::map<std::string, Followed> jobs_;
  std::deque<Answer> ready_;
  Dict states_;
  Strings finished_;  // jobs that the master has yet to be told to stop sending
};

/// What the master knows about a silence, as a sentence.
std::string explain_silence(Client& client, const Answer& answer);

}  // namespace brine::client
