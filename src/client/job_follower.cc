#include "client/job_follower.h"

#include <algorithm>

#include "os/clock.h"
#include "os/events.h"

namespace brine::client {
namespace {

/// A minion may say that it is not running a job while its return is still on the way.
constexpr double return_grace_seconds = 1;
/// The store may be away for a moment, as when PostgreSQL restarts.
constexpr int max_failed_probes = 3;

Answer silent_answer(const std::string& id, const std::string& jid, Answer::Silence silence) {
  const std::string text = fmt::format(
      "Minion did not return. [No response]\nThe minions may not have all finished running and any remaining minions "
      "will return upon completion. To look up the return data for this job later, run the following command:\n\n"
      "salt-run jobs.lookup_jid {}",
      jid);
  return {id, jid, text, 1, "no_return", silence};
}

}  // namespace

Patience Patience::of(const config::Config& config) {
  return {config.number("timeout"), config.number("gather_job_timeout")};
}

Published JobFollower::start(const Job& job) { return publish(job, false); }
Published JobFollower::start_ping(const Job& job) { return publish(job, true); }

Published JobFollower::publish(const Job& job, bool is_ping) {
  Published published = client_.publish(job, true, is_ping ? Sending::ping_instead : Sending::job);
  if (published.jid.empty()) return published;
  jobs_[published.jid] = {.is_ping = is_ping,
                          .waiting = {published.minions.begin(), published.minions.end()},
                          .missing = published.missing,
                          .deadline = os::monotonic_time() + patience_.timeout};

  return published;
}

void JobFollower::take(const JobReturn& returned) {
  const std::string& id = returned.minion;
  const double now = os::monotonic_time();
  for (auto& [jid, job] : jobs_) {
    if (returned.jid == jid && job.returned.insert(id).second) {
      job.waiting.erase(id);
      ready_.push_back({id, jid, returned.value, returned.worst_retcode(), returned.outputter});
      if (job.probe.empty()) job.deadline = now + patience_.timeout;
    } else if (!job.probe.empty() && returned.jid == job.probe) {
      job.runs[id] = returned.value.is_dict() && returned.value.truthy();
    } else {
      continue;
    }
    const auto has_answered = [&job = job](const std::string& minion) { return job.runs.contains(minion); };
    if (!job.probe.empty() && job.runs.size() >= job.waiting.size() &&
        std::all_of(job.waiting.begin(), job.waiting.end(), has_answered)) {
      job.deadline = std::min(job.deadline, now + return_grace_seconds);
    }
  }
}

void JobFollower::stop_probe(Followed& job) {
  if (!job.probe.empty()) client_.request("unfollow", {{"jid", std::exchange(job.probe, "")}});
  job.runs.clear();
}

/// On those that are not known to be running the job.
void JobFollower::give_up(const std::string& jid, Followed& job) {
  for (const std::string& id : std::exchange(job.waiting, {})) {
    const auto runs = job.runs.find(id);
    if (runs != job.runs.end() && runs->second) {
      job.waiting.insert(id);
      job.seen_running.insert(id);
      continue;
    }
    using enum Answer::Silence;
    job.returned.insert(id);
    ready_.push_back(silent_answer(id, jid,
                                   runs != job.runs.end()          ? idle
                                   : job.seen_running.contains(id) ? vanished
                                                                   : unreachable));
  }
}

void JobFollower::on_deadline(const std::string& jid, Followed& job) {
  if (job.probe.empty() && !job.is_ping) {
    try {
      const Strings silent(job.waiting.begin(), job.waiting.end());
      job.probe = Published::from_reply(client_.request("probe", {{"jid", jid}, {"minions", silent}})).jid;
    } catch (const MasterUnreachable&) {
      throw;
    } catch (const Error& error) {
      if (++job.failed_probes >= max_failed_probes) {
        throw Error("Cannot ask the minions whether job {} still runs: {}", jid, error.message());
      }
      job.deadline = os::monotonic_time() + patience_.gather;
      return;
    }
    job.failed_probes = 0;
    job.deadline = os::monotonic_time() + patience_.gather;
    if (!job.probe.empty()) return;
  }
  give_up(jid, job);
  stop_probe(job);
  job.deadline = os::monotonic_time() + patience_.timeout;
}

void JobFollower::drop_finished() {
  for (auto entry = jobs_.begin(); entry != jobs_.end();) {
    if (!entry->second.waiting.empty()) {
      ++entry;
      continue;
    }
    for (const std::string& id : entry->second.missing) {
      ready_.push_back(silent_answer(id, entry->first, Answer::Silence::unaccepted));
    }
    finished_.push_back(entry->first);
    if (!entry->second.probe.empty()) finished_.push_back(entry->second.probe);
    entry = jobs_.erase(entry);
  }
}

std::optional<Answer> JobFollower::next(std::optional<double> seconds, int interrupt) {
  const double limit = seconds ? os::monotonic_time() + *seconds : std::numeric_limits<double>::infinity();
  while (ready_.empty() && !jobs_.empty()) {
    for (const std::string& jid : std::exchange(finished_, {})) client_.request("unfollow", {{"jid", jid}});
    double wake = limit;
    for (const auto& [jid, job] : jobs_) wake = std::min(wake, job.deadline);
    if (const auto event = client_.next_event(wake - os::monotonic_time(), interrupt)) {
      if (event->data.is_dict()) take(JobReturn::from_load(event->data));  // None when it could not be stored
    } else if (os::monotonic_time() >= limit || os::wait_readable({interrupt}, 0)[0]) {
      return std::nullopt;
    } else {
      for (auto& [jid, job] : jobs_) {
        if (os::monotonic_time() >= job.deadline) on_deadline(jid, job);
      }
    }
    drop_finished();
  }
  if (ready_.empty()) return std::nullopt;
  Answer answer = std::move(ready_.front());
  ready_.pop_front();
  return answer;
}

std::map<std::string, Answer> JobFollower::collect() {
  std::map<std::string, Answer> answers;
  while (auto answer = next()) answers.emplace(answer->id, *answer);
  return answers;
}

std::string explain_silence(Client& client, const Answer& answer) {
  if (answer.silence == Answer::Silence::unaccepted) {
    return fmt::format("'{}' has no accepted key, so it was not sent the job; see salt-key -L.", answer.id);
  }
  const Value seconds = client.request("last_heard", {{"minions", List{answer.id}}})[answer.id];
  const std::string heard = seconds.is_none() ? "has not been heard from since this master started"
                                              : fmt::format("was last heard from {:.0f} s ago", seconds.as_float());
  std::string_view state = "It does not answer, so it is down or cut off, and may not have got the job";
  if (answer.silence == Answer::Silence::idle)
    state = "It answers, but is not running the job: it missed it or lost it";
  if (answer.silence == Answer::Silence::vanished) state = "It was running the job, which may still be running";
  return fmt::format("'{}' {}. {}. A late answer: salt-run jobs.lookup_jid {}", answer.id, heard, state, answer.jid);
}

}  // namespace brine::client
