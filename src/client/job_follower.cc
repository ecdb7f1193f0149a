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
constexpr double not_sent_delay_seconds = 2;

Answer silent_answer(const std::string& id, const std::string& jid, Answer::Silence silence) {
  const std::string text = fmt::format(
      "Minion did not return. [No response]\nThe minions may not have all finished running and any remaining minions "
      "will return upon completion. To look up the return data for this job later, run the following command:\n\n"
      "salt-run jobs.lookup_jid {}",
      jid);
  return {id, jid, text, 1, "no_return", silence};
}

bool holds(const Strings& sorted_ids, const std::string& id) {
  return std::binary_search(sorted_ids.begin(), sorted_ids.end(), id);
}

std::string describe_age(double seconds) {
  constexpr double minute = 60;
  constexpr double hour = 60 * minute;
  constexpr double day = 24 * hour;
  if (seconds < 2 * minute) return fmt::format("{:.0f} s", seconds);
  if (seconds < 2 * hour) return fmt::format("{:.0f} minutes", seconds / minute);
  return seconds < 2 * day ? fmt::format("{:.0f} hours", seconds / hour) : fmt::format("{:.0f} days", seconds / day);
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
  const double now = os::monotonic_time();
  Followed& followed = jobs_[published.jid] = {.is_ping = is_ping,
                                               .missing = published.missing,
                                               .kept = published.kept,
                                               .not_sent_time = now + not_sent_delay_seconds,
                                               .deadline = now + patience_.timeout};
  for (const std::string& id : published.minions) {
    using enum Answer::Silence;
    if (holds(published.absent, id)) {
      followed.not_sent.push_back(silent_answer(id, published.jid, holds(published.kept, id) ? kept : absent));
    } else if (holds(published.unproven, id)) {
      followed.not_sent.push_back(silent_answer(id, published.jid, unproven));
    } else {
      followed.waiting.insert(followed.waiting.end(), id);
    }
  }
  drop_finished();
  return published;
}

Strings JobFollower::running() const {
  Strings ids;
  for (const auto& [jid, job] : jobs_)
    std::ranges::set_intersection(job.waiting, job.seen_running, std::back_inserter(ids));
  return ids;
}

void JobFollower::take(const Receipt& receipt) {
  const auto found = jobs_.find(receipt.jid);
  if (found == jobs_.end() || !found->second.waiting.contains(receipt.minion)) return;
  Followed& job = found->second;
  if (receipt.is_taken) return void(job.seen_running.insert(receipt.minion));
  job.waiting.erase(receipt.minion);
  job.not_sent.push_back(silent_answer(receipt.minion, receipt.jid, Answer::Silence::declined));
}

void JobFollower::take(const JobReturn& returned) {
  const std::string& id = returned.minion;
  const double now = os::monotonic_time();
  for (auto& [jid, job] : jobs_) {
    if (returned.jid == jid && job.returned.insert(id).second) {
      job.waiting.erase(id);
      std::erase_if(job.not_sent, [&](const Answer& answer) { return answer.id == id; });  // it was kept for it
      ready_.push_back({id, jid, returned.value, returned.worst_retcode(), returned.outputter});
      if (job.probe.empty()) job.deadline = now + patience_.timeout;
    } else if (!job.probe.empty() && returned.jid == job.probe) {
      job.runs[id] = returned.value.is_dict() && returned.value.truthy();
      if (returned.value["state"].is_dict() && job.waiting.contains(id)) states_.set(id, returned.value["state"]);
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
    const bool got_it = job.seen_running.contains(id);
    ready_.push_back(silent_answer(id, jid,
                                   !got_it && holds(job.kept, id) ? kept
                                   : runs != job.runs.end()       ? idle
                                   : got_it                       ? vanished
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
    Followed& job = entry->second;
    if (!job.not_sent.empty() && (job.waiting.empty() || os::monotonic_time() >= job.not_sent_time)) {
      for (Answer& answer : std::exchange(job.not_sent, {})) {
        job.returned.insert(answer.id);
        ready_.push_back(std::move(answer));
      }
    }
    if (!job.waiting.empty()) {
      ++entry;
      continue;
    }
    for (const std::string& id : job.missing) {
      ready_.push_back(silent_answer(id, entry->first, Answer::Silence::unaccepted));
    }
    finished_.push_back(entry->first);
    if (!job.probe.empty()) finished_.push_back(job.probe);
    entry = jobs_.erase(entry);
  }
}

std::optional<Answer> JobFollower::next(std::optional<double> seconds, int interrupt) {
  const double limit = seconds ? os::monotonic_time() + *seconds : std::numeric_limits<double>::infinity();
  while (ready_.empty() && !jobs_.empty()) {
    for (const std::string& jid : std::exchange(finished_, {})) client_.request("unfollow", {{"jid", jid}});
    double wake = limit;
    for (const auto& [jid, job] : jobs_)
      wake = std::min({wake, job.deadline, job.not_sent.empty() ? wake : job.not_sent_time});
    if (const auto event = client_.next_event(wake - os::monotonic_time(), interrupt)) {
      if (const auto receipt = Receipt::from_event(*event)) {
        take(*receipt);
      } else if (event->data.is_dict()) {  // None when it could not be stored
        take(JobReturn::from_load(event->data));
      }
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
  states_.erase(answer.id);
  return answer;
}

std::map<std::string, Answer> JobFollower::collect() {
  std::map<std::string, Answer> answers;
  while (auto answer = next()) answers.emplace(answer->id, *answer);
  return answers;
}

std::string explain_silence(Client& client, const Answer& answer) {
  using enum Answer::Silence;
  const std::string& id = answer.id;
  if (answer.silence == unaccepted) {
    return fmt::format("'{}' has no accepted key, so it was not sent the job; see salt-key -L.", id);
  }
  if (answer.silence == declined) {
    return fmt::format(
        "'{}' did not run the job: by the grains and pillar that it holds, the target does not mean it. "
        "saltutil.refresh_grains brings them up to date.",
        id);
  }
  if (answer.silence == unproven) {
    return fmt::format(
        "'{}' was not sent the job: the target reads pillar, and this master has never compiled that "
        "minion's. Run saltutil.refresh_pillar on it.",
        id);
  }
  const Value seconds = client.request("last_heard", {{"minions", List{id}}})[id];
  const std::string heard = seconds.is_none()
                                ? "has not been heard from since this master started"
                                : fmt::format("was last heard from {} ago", describe_age(seconds.as_float()));
  if (answer.silence == absent) return fmt::format("'{}' {}. It is not connected, so it never got the job.", id, heard);
  std::string_view state = "It does not answer, so it is down or cut off, and may not have got the job";
  if (answer.silence == kept) state = "It has not got the job yet, and the master keeps that for it";
  if (answer.silence == idle) state = "It answers, but is not running the job: it missed it or lost it";
  if (answer.silence == vanished)
    state = "It got the job, and then its connection was lost. The job may still be running";
  return fmt::format("'{}' {}. {}. A late answer: salt-run jobs.lookup_jid {}", id, heard, state, answer.jid);
}

}  // namespace brine::client
