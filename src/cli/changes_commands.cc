#include "cli/changes_commands.h"

#include <algorithm>
#include <cmath>
#include <csignal>

#include "base/data.h"
#include "base/log.h"
#include "base/text.h"
#include "changes/drift.h"
#include "changes/page.h"
#include "changes/text.h"
#include "changes/times.h"
#include "cli/common_flags.h"
#include "cli/login_flags.h"
#include "cli/progress_bar.h"
#include "cli/target_flags.h"
#include "client/rollout.h"
#include "function/job.h"
#include "os/clock.h"
#include "os/events.h"
#include "os/write.h"

namespace brine::cli {
namespace {

constexpr int no_match_status = 2;
constexpr std::int64_t runs_on_a_terminal = 50;
constexpr std::int64_t runs_as_data = 10'000;

constexpr const char* drift_examples = R"(Examples:
  brine drift
  brine drift -G os:Debian --html drift.html
  brine drift --cached --out=json

Exit status: 0 when all have converged, 1 when not, 2 when the target means nobody.)";

constexpr const char* history_examples =
    R"(A TIME is a span before now, such as 90m, 2h or 7d, or a date such as 2030-01-31 or '2030-01-31 12:00'.

Examples:
  brine history web1
  brine history '*' --name /etc/ssh/sshd_config
  brine history -G role:db --since 2d --out=json)";

/// The flags that both commands have, and the master that they lead to.
class Asking {
 public:
  explicit Asking(CommandLine& line)
      : config_flags_(line), printer_(line), target_flags_(line), login_flags_(line), line_(line) {
    line.section("Output");
    line.flag("-v,--verbose", is_verbose_, "Cut nothing short: every minion, state and line");
  }

  /// Call it once, after parsing. `work` gets a job that has the target and nothing else.
  int run(const std::string& target, const std::function<int(client::Client&, const Job&)>& work) {
    const Job job = target_flags_.job(target);
    // Before the setting `output`, which is for the returns of jobs, can stand in for --out.
    format_ = printer_.options().outputter;
    if (!contains({"", "json", "yaml", "nested", "raw", "quiet"}, format_))
      line_.fail(fmt::format("--out takes json, yaml, nested, raw or quiet, not '{}'", format_));
    const config::Config config = config_flags_.load(config::Role::master);
    printer_.configure(config);
    patience_ = target_flags_.patience(config);
    client::Client master(config);
    login_flags_.log_in(config, master);
    try {
      return work(master, job);
    } catch (const client::TargetRefused& error) {
      throw Exit{no_match_status, "The target cannot be used: " + error.message()};
    }
  }

  const Printer& printer() const { return printer_; }
  client::Patience patience() const { return patience_; }
  bool wants_text() const { return format_.empty(); }
  changes::TextStyle style() const { return {printer_.options().color, is_verbose_}; }

 private:
  ConfigFlags config_flags_;
  Printer printer_;
  TargetFlags target_flags_;
  LoginFlags login_flags_;
  CommandLine& line_;
  client::Patience patience_;
  std::string format_;
  bool is_verbose_ = false;
};

[[noreturn]] void exit_for_nobody() {
  throw Exit{no_match_status, "No accepted minion matches the target; salt-key -L lists them."};
}

void warn_if_incomplete(const Value& reply) {
  if (!reply["is_complete"].truthy())
    tell_user("The master has not yet read all the jobs that it had stored, so some runs may be missing.");
}

std::string reason_for(client::Answer::Silence silence) {
  using enum client::Answer::Silence;
  switch (silence) {
    case absent:
    case kept:
      return "Not connected";
    case unaccepted:
      return "No accepted key";
    case vanished:
      return "Got the job, and then stopped answering";
    case idle:
      return "Answers, but has missed or lost the job";
    case declined:
      return "Finds that the target does not mean it";
    case unproven:
      return "Not asked, since the target reads pillar and the master has never compiled its pillar";
    default:
      return "Does not answer";
  }
}

/// Minion to its standing as the master has it, or to None.
Dict stored_standings(client::Client& master, const Strings& minions, bool only_restless) {
  Dict standings;
  while (standings.size() < minions.size()) {
    const Strings rest(minions.begin() + std::ssize(standings), minions.end());
    const Value reply = master.request("standings", {{"minions", rest}, {"only_restless", only_restless}});
    standings.update(reply["standings"].as_dict());
    if (standings.size() == minions.size() && !only_restless) warn_if_incomplete(reply);
  }
  return standings;
}

changes::Survey survey_store(client::Client& master, const Job& job) {
  changes::Survey survey{.is_cached = true};
  const Strings minions = master.match(job, true);
  if (minions.empty()) exit_for_nobody();
  for (const std::string& id : job.target_type == "list" ? comma_list(job.target) : Strings()) {
    if (!std::ranges::binary_search(minions, id)) survey.silent[id] = reason_for(client::Answer::Silence::unaccepted);
  }
  for (const auto& [id, standing] : stored_standings(master, minions, false)) {
    if (standing.is_none()) {
      survey.silent[id.str()] = "No highstate is stored";
    } else {
      survey.standings[id.str()] = changes::Standing::from_value(standing);
    }
  }
  return survey;
}

/// Makes a dry highstate, and notes each answer as it comes.
class DryRun {
 public:
  DryRun(client::Client& master, Job job, client::Patience patience)
      : master_(master), job_(std::move(job)), patience_(patience) {
    job_.function = "state.apply";
    // Without `concurrent` it would be refused beside a real run, or have that one refused.
    job_.arguments = to_job_arguments({.keywords = {{"test", true}, {"concurrent", true}}});
  }

  changes::Survey survey(const std::vector<client::Quota>& batch) {
    batch.empty() ? ask_all() : ask_in_batches(batch);
    bar_.hide();
    Strings differing;
    for (const auto& [id, standing] : survey_.standings) {
      if (standing.findings.verdict() != changes::Verdict::converged) differing.push_back(id);
    }
    try {
      for (const auto& [id, stored] : stored_standings(master_, differing, true))
        survey_.standings.at(id.str()).restless = to_strings(stored["restless"]);
    } catch (const Error& error) {
      log::warning("States that change on every run are not pointed out: {}", error.message());
    }
    return std::move(survey_);
  }

 private:
  void take(const client::Answer& answer) {
    survey_.silent.erase(answer.id);
    if (answer.is_silent()) {
      survey_.silent[answer.id] = reason_for(answer.silence);
    } else {
      const JobReturn returned{.value = answer.value, .function = job_.function, .arguments = job_.arguments};
      survey_.standings[answer.id] = {changes::runs_in(returned).front().findings};
    }
  }

  void give_up_on(const Strings& minions) {
    for (const std::string& id : minions) {
      if (!survey_.standings.contains(id)) survey_.silent.emplace(id, "Had not answered when the command ended");
    }
  }

  void ask_all() {
    client::JobFollower follower(master_, patience_);
    const client::Published published = follower.start(job_);
    if (published.jid.empty()) exit_for_nobody();
    client::RolloutProgress progress{.running = published.minions.size() + published.missing.size()};
    bar_.show(progress);
    while (const auto answer = follower.next({}, signals_.descriptor())) {
      take(*answer);
      ++(answer->failed() ? progress.failed : progress.done);
      progress.running -= std::min<std::size_t>(progress.running, 1);
      bar_.show(progress);
    }
    give_up_on(published.minions);
    give_up_on(published.missing);
  }

  void ask_in_batches(const std::vector<client::Quota>& batch) {
    const auto take_one = [this](const client::Answer& answer) { take(answer); };
    const client::RolloutResult result =
        client::run_rollout(master_, job_, {.steps = batch}, patience_,
                            {.down = take_one,
                             .answered = take_one,
                             .progress = [this](const client::RolloutProgress& progress) { bar_.show(progress); },
                             .interrupt = signals_.descriptor(),
                             .take_interrupt = [this] { signals_.take(); }});
    if (!result.matched) exit_for_nobody();
    bar_.hide();
    if (!result.stop_reason.empty()) tell_user("Not all minions were asked: " + result.stop_reason);
    give_up_on(result.not_reached);
    give_up_on(result.unfinished);
  }

  client::Client& master_;
  Job job_;
  const client::Patience patience_;
  const os::Signals signals_{SIGINT};
  ProgressBar bar_{true};
  changes::Survey survey_;
};

std::optional<std::int64_t> read_time(const CommandLine& line, std::string_view flag, const std::string& text) {
  if (text.empty()) return std::nullopt;
  const auto time = changes::parse_time(text, static_cast<std::int64_t>(os::unix_time()), flag == "--until");
  if (!time) {
    line.fail(
        fmt::format("{} takes a span such as 2h or 7d, or a time such as '2030-01-31 12:00', not '{}'", flag, text));
  }
  return time;
}

struct Runs {
  List newest;
  bool are_there_more = false;
};

Runs fetch_runs(client::Client& master, Dict question, std::int64_t limit) {
  Runs runs;
  Value reply;
  do {
    question.set("limit", limit - std::ssize(runs.newest));
    reply = master.request("history", question);
    std::ranges::copy(reply["runs"].as_list(), std::back_inserter(runs.newest));
    runs.are_there_more = !question.set("newest", reply["next"]).is_none();
  } while (runs.are_there_more && std::ssize(runs.newest) < limit);
  warn_if_incomplete(reply);
  return runs;
}

}  // namespace

int run_drift(const Strings& arguments) {
  CommandLine line("brine drift", "[options] [TARGET]",
                   "Say which minions differ from their highstate, and how. It changes nothing.", drift_examples);
  bool is_cached = false;
  std::string page;
  std::string batch_size;
  line.flag("--cached", is_cached, "Answer from the last stored highstates, and ask no minion");
  line.option("--html", "FILE", page, "Also write a self-contained page");
  line.option("-b,--batch-size", "N", batch_size, "Ask only so many minions at a time, or a share such as 10%");
  Asking asking(line);
  const Strings words = line.parse(arguments);
  if (words.size() > 1) line.fail("name one target, in quotes if it has a * or a space");
  if (words.empty() && std::ranges::any_of(arguments, &TargetFlags::is_type_flag)) line.fail("the target is missing");
  if (is_cached && !batch_size.empty()) line.fail("--cached asks no minion, so it takes no --batch-size");
  std::vector<client::Quota> batch;
  try {
    if (!batch_size.empty()) batch = {client::Quota::parse(batch_size)};
  } catch (const Error& error) {
    line.fail("--batch-size: " + error.message());
  }

  const std::string target = words.empty() ? "*" : words.front();
  return asking.run(target, [&](client::Client& master, const Job& job) {
    const Value report = changes::drift_report(is_cached ? survey_store(master, job)
                                                         : DryRun(master, job, asking.patience()).survey(batch));
    asking.wants_text() ? asking.printer().print_text(changes::drift_text(report, asking.style()))
                        : asking.printer().print(report);
    if (!page.empty()) {
      const std::string caption = fmt::format("Drift of {} at {}", shell_quote(target),
                                              os::format_time(os::unix_time(), "%Y-%m-%d %H:%M:%S %Z"));
      // A diff may show a secret.
      os::write_file(page, changes::drift_page(report, caption),
                     {.mode = os::exists(page) ? std::nullopt : std::optional(0600U)});
    }
    return changes::have_all_converged(report) ? 0 : 1;
  });
}

int run_history(const Strings& arguments) {
  CommandLine line("brine history", "[options] TARGET", "List what state runs changed, newest first.",
                   history_examples);
  std::string name;
  std::string since_text;
  std::string until_text;
  std::optional<double> given_limit;
  line.option("--name", "GLOB", name, "Only changes to this file, package, state name or state id");
  line.option("--since", "TIME", since_text, "Only runs from this time on");
  line.option("--until", "TIME", until_text, "Only runs up to this time");
  line.option("-n,--limit", "N", given_limit,
              fmt::format("So many runs at most; 0 for all. {} without it, or {} with --out", runs_on_a_terminal,
                          runs_as_data));
  Asking asking(line);
  const Strings words = line.parse(arguments);
  if (words.size() != 1) line.fail("name one target, in quotes if it has a * or a space");
  if (given_limit && !(*given_limit >= 0 && *given_limit <= INT32_MAX && *given_limit == std::floor(*given_limit)))
    line.fail("--limit takes a number of runs");
  const auto since = read_time(line, "--since", since_text);
  const auto until = read_time(line, "--until", until_text);
  if (since && until && *since > *until) line.fail("--since is later than --until");

  return asking.run(words.front(), [&](client::Client& master, const Job& job) {
    const auto limit = given_limit           ? static_cast<std::int64_t>(*given_limit)
                       : asking.wants_text() ? runs_on_a_terminal
                                             : runs_as_data;
    const Runs runs = fetch_runs(master,
                                 {{"job", job.to_load()},
                                  {"name", name},
                                  {"oldest", store::first_place_at(since.value_or(0))},
                                  {"newest", until ? store::first_place_at(*until + 1) - 1 : store::last_place}},
                                 limit == 0 ? INT64_MAX : limit);
    asking.wants_text() ? asking.printer().print_text(changes::history_text(runs.newest, asking.style()))
                        : asking.printer().print(runs.newest);
    if (runs.newest.empty() && master.match(job).empty()) exit_for_nobody();
    if (runs.newest.empty() && asking.wants_text()) tell_user("No such change is recorded.");
    if (runs.are_there_more && !given_limit)
      tell_user(fmt::format("These are the newest {} runs. --limit or --until shows earlier ones.", limit));
    return 0;
  });
}

}  // namespace brine::cli
