#include "runners/conductor.h"

#include "base/data.h"
#include "client/rollout.h"
#include "client/runner_process.h"
#include "messages/runner_job.h"
#include "os/clock.h"

namespace brine::runners {
namespace {

/// An orchestration may start another, but not for ever. The count travels with the settings.
config::Config one_level_deeper(const config::Config& config) {
  constexpr int max_nesting = 16;
  const Value& counted = config.all()["__nesting"];
  const std::int64_t depth = counted.is_int() ? counted.as_int() : 0;
  if (depth >= max_nesting) throw Error("Orchestrations start each other more than {} deep", max_nesting);
  return config.with({{"__nesting", depth + 1}});
}

}  // namespace

Conductor::Conductor(const config::Config& config) : config_(one_level_deeper(config)) {}

// They are children of this process, and not in the master's queue, where they could wait for their own parent's place.
std::vector<Conductor::RunnerResult> Conductor::run_runners(const std::vector<RunnerCall>& calls) {
  std::vector<client::RunnerProcess> processes;
  for (const RunnerCall& call : calls) {
    const RunnerKind kind = call.is_wheel ? RunnerKind::wheel : RunnerKind::runner;
    processes.emplace_back(
        client::HandedRunner{config_, runner_job(call.function, to_job_arguments(call.arguments), kind)});
  }
  std::vector<RunnerResult> results;
  for (const client::RunnerProcess& process : processes) {
    auto [value, success, jid] = process.finish();
    results.push_back({std::move(value), success, std::move(jid)});
  }
  return results;
}

Conductor::Replies Conductor::run_job(const Job& wanted) {
  client::Client client(config_);
  brine::Job job{wanted.target, wanted.target_type, wanted.function, to_job_arguments(wanted.arguments)};
  job.returner = wanted.returner;
  job.other = wanted.returner_options;
  client::Patience patience = client::Patience::of(config_);
  patience.timeout = wanted.timeout.value_or(patience.timeout);

  std::map<std::string, client::Answer> answers;
  Strings not_reached;
  if (!wanted.batch.empty() || wanted.subset > 0) {
    const client::RolloutPlan plan{
        .steps = client::RolloutPlan::parse_steps(wanted.batch.empty() ? "100%" : wanted.batch),
        .failhard = wanted.failhard};
    const auto keep = [&](const client::Answer& answer) { answers.emplace(answer.id, answer); };
    const client::RolloutResult result =
        client::run_rollout(client, job, plan, patience, {.down = keep, .answered = keep}, wanted.subset);
    if (!result.unfinished.empty()) throw Error("The batch was cut short: {}", result.stop_reason);
    not_reached = result.not_reached;
    std::erase_if(not_reached, [&](const std::string& id) { return answers.contains(id); });
  } else {
    client::JobFollower follower(client, patience);
    follower.start(job);
    answers = follower.collect();
  }
  Replies replies{.not_reached = std::move(not_reached)};
  for (const auto& [id, answer] : answers)
    replies.replies.push_back({id, answer.value, answer.failed(), answer.is_silent()});
  return replies;
}

Strings Conductor::await_events(const Wait& wait) {
  client::Client client(config_);
  client.listen(wait.tag);
  const std::string& key = wait.key;
  const double deadline = os::monotonic_time() + wait.timeout;
  Strings awaited = wait.ids;
  Strings seen;
  while (!awaited.empty() && os::monotonic_time() < deadline) {
    const auto event = client.next_event(deadline - os::monotonic_time());
    if (!event) break;
    for (const std::string& id : to_strings(event->data[key].is_none() ? event->data["data"][key] : event->data[key])) {
      if (std::erase(awaited, id) > 0) seen.push_back(id);
    }
  }
  return seen;
}

}  // namespace brine::runners
