#include "cli/rollout_flags.h"

#include <csignal>

#include "base/text.h"
#include "cli/progress_bar.h"
#include "cli/target_flags.h"
#include "function/job.h"
#include "messages/runner_job.h"
#include "os/events.h"

namespace brine::cli {
namespace {

std::string describe_undo(const client::Answer& answer, const std::string& complaint) {
  if (!complaint.empty())
    return fmt::format("The run on '{}' is NOT undone, or only in part: {}", answer.id, complaint);
  std::string text = fmt::format("Undo on '{}', as job {}:", answer.id, answer.jid);
  for (const auto& [tag, result] : answer.value.is_dict() ? answer.value.as_dict() : Dict()) {
    for (const std::string& line : split_lines(result["comment"].str()))
      text += fmt::format("\n  {}: {}", result["__id__"], line);
  }
  return text;
}

void report_end(const RolloutFlags::Run& run, const client::RolloutResult& result) {
  if (!result.stop_reason.empty()) tell_user("The rollout stopped: " + result.stop_reason);
  if (!result.unfinished.empty()) {
    tell_user(
        fmt::format("Sent the job and not waited for (see salt-run jobs.active): {}", join(result.unfinished, ", ")));
  }
  if (result.not_reached.empty()) return;
  tell_user(fmt::format("Not reached: {}\nTo resume with exactly those:\n{}", join(result.not_reached, ", "),
                        run.resume_command(result.not_reached)));
}

}  // namespace

RolloutFlags::RolloutFlags(CommandLine& line) : line_(line) {
  line.section("Rollout");
  line.option(
      "-b,--batch,--batch-size", "SIZE", size_,
      "At most so many at once, as 10 or 25%. With 1,10%,50% it widens, each step after the last has succeeded");
  line.option("--batch-wait", "SECONDS", wait_, "Pause before a free place is given to the next minion");
  line.option("--batch-check", "'FUNCTION ARG...'", check_,
              "Must succeed on a minion before its place is given to the next");
  line.flag("--failhard", failhard_, "Start no more minions after the first failure");
  line.flag("--undo-on-fail", undo_on_fail_, "Take back the state run on each minion where it, or the check, fails");
  line.option("--max-fail", "N", max_fail_, "Start no more once N, or N%, have failed or stayed silent");
  line.option("--batch-safe-limit", "N", safe_limit_, "Roll the job out if N or more minions match");
  line.option("--batch-safe-size", "SIZE", safe_size_, "The size of that rollout; 8 without it");
}

bool RolloutFlags::is_wanted(const std::function<std::size_t()>& count_minions) {
  if (size_.empty() && safe_limit_ > 1 && static_cast<double>(count_minions()) >= *safe_limit_) {
    tell_user("NOTICE: Too many minions targeted, switching to batch execution.");
    size_ = safe_size_;
  }
  if (size_.empty() && !safe_limit_ && (!max_fail_.empty() || !check_.empty())) {
    line_.fail("--max-fail and --batch-check need -b: without it every minion starts at once");
  }
  if (size_.empty() && undo_on_fail_) line_.fail("--undo-on-fail needs -b; with -b 100% every minion starts at once");
  return !size_.empty();
}

client::RolloutPlan RolloutFlags::plan() const {
  try {
    client::RolloutPlan plan{client::RolloutPlan::parse_steps(size_), wait_.value_or(0), failhard_};
    plan.undo_on_fail = undo_on_fail_;
    if (!max_fail_.empty()) plan.max_fail = client::Quota::parse(max_fail_);
    if (const Strings words = shell_split(check_); !words.empty()) {
      plan.check = {.function = words.front(), .arguments = parse_job_arguments({words.begin() + 1, words.end()})};
    }
    return plan;
  } catch (const Error& error) {
    line_.fail(error.message());
  }
}

Job RolloutFlags::as_runner(const Job& job, client::Patience patience, std::size_t subset) const {
  const client::RolloutPlan wanted = plan();
  Dict keywords{{"tgt", job.target},
                {"tgt_type", job.target_type},
                {"delimiter", job.delimiter},
                {"fun", job.function},
                {"arg", job.arguments},
                {"metadata", job.metadata},
                {"start_event", job.start_event},
                {"batch", size_},
                {"batch_wait", wanted.wait_seconds},
                {"failhard", wanted.failhard},
                {"subset", subset},
                {"timeout", patience.timeout}};
  if (wanted.undo_on_fail) keywords.set("undo_on_fail", true);
  if (wanted.max_fail) keywords.set("max_fail", max_fail_);
  if (wanted.check) keywords.update({{"check", wanted.check->function}, {"check_arg", wanted.check->arguments}});
  return runner_job(rollout_runner, to_job_arguments({.keywords = std::move(keywords)}));
}

int RolloutFlags::run(const Run& run) const {
  const client::RolloutPlan rollout_plan = plan();
  const os::Signals signals{SIGINT, SIGTERM, SIGHUP};
  ProgressBar bar(true);
  const auto hiding_bar = [&bar](auto print) {
    return [&bar, print](const auto& news) {
      bar.hide();
      print(news);
    };
  };
  const client::RolloutListener listener{
      .down = hiding_bar([&](const client::Answer& answer) { run.report.add_absent(answer); }),
      .started = hiding_bar([&](const Strings& ids) {
        if (run.announcer != nullptr) run.announcer->print_text(fmt::format("\nExecuting run on {}\n\n", Value(ids)));
      }),
      .answered = hiding_bar([&](const client::Answer& answer) { run.report.add(answer); }),
      .check_failed = hiding_bar([&](const client::Answer& answer) {
        tell_user(fmt::format("The check '{}' failed on '{}', so its place is not given on: {}", check_, answer.id,
                              answer.value));
      }),
      .undone =
          [&](const client::Answer& answer, const std::string& complaint) {
            bar.hide();
            tell_user(describe_undo(answer, complaint));
          },
      .progress = [&](const client::RolloutProgress& progress) { bar.show(progress); },
      .interrupt = signals.descriptor(),
      .take_interrupt =
          [&] {
            signals.take();
            bar.hide();
            tell_user("\nNo more minions will start. Waiting for those that run; interrupt again to leave them.");
          },
  };
  const client::RolloutResult result =
      client::run_rollout(run.client, run.job, rollout_plan, run.patience, listener, run.subset);
  bar.hide();
  if (!result.matched) exit_for_no_match(run.job);
  run.report.finish();
  report_end(run, result);
  return result.retcode;
}

}  // namespace brine::cli
