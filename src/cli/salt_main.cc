#include <algorithm>
#include <csignal>

#include "base/data.h"
#include "base/duration.h"
#include "base/text.h"
#include "cli/login_flags.h"
#include "cli/progress_bar.h"
#include "cli/rollout_flags.h"
#include "cli/target_flags.h"
#include "function/job.h"
#include "os/events.h"
#include "os/files.h"

namespace brine::cli {
namespace {

constexpr const char* examples = R"(  salt '*' test.ping
  salt -G os:Debian pkg.install nginx
  salt -C 'web* and not G@stage:test' state.apply test=True
  salt 'web*' state.apply -b 1,10%,50% --max-fail 2 --batch-check 'service.status nginx'
  salt web1 test.ping,cmd.run , uptime)";

/// Salt's status for a command that lacks its target, its function or some of its arguments.
constexpr int incomplete_status = 42;

class SaltCommand {
 public:
  SaltCommand() {
    line_.section("Job");
    line_.flag("--async", async_, "Print the job's id and do not wait. With -b, the master carries out the rollout");
    line_.option("--deliver-within", "TIME", deliver_within_,
                 "Keep the job for minions that are away, for a time such as 90s, 10m, 2h or 1d");
    line_.option("--subset", "N", subset_, "Run on only N of the minions that answer, chosen at random");
    line_.flag("--preview-target", preview_, "List the minions that the target means, and run nothing");
    line_.flag("-d,--doc,--documentation", documentation_, "Show the documentation of a module or a function");
    line_.option("--args-separator", "TEXT", separator_,
                 "What separates the arguments of several functions; ',' without it");
    line_.flag("--args-stdin", from_stdin_, "Read more of the command line from standard input, one word a line");
    line_.option("--metadata", "YAML", metadata_, "Data to keep with the job, to search jobs by");
    line_.option("--return", "NAMES", returner_, "Have each minion also give its return to these returners");
    line_.option("--return_config", "NAME", returner_config_, "The prefix of other settings for them");
    line_.option("--return_kwargs", "YAML", returner_options_, "Options that override those settings");
    line_.flag("--start-event", start_event_, "Have each minion send an event when it starts");
    line_.flag("--config-dump", dumps_config_, "Print the master's settings, and run nothing");
    line_.section("Returns");
    line_.flag("-s,--static", report_.together, "Print all returns together, at the end");
    line_.flag("-v,--verbose", report_.verbose, "Print the job's id, and name minions in the summary");
    line_.flag("--show-jid", show_jid_, "Print the job's id");
    line_.flag("--summary", report_.summary, "End with a count of the returns");
    line_.flag("--hide-timeout", report_.hide_silent,
               "Do not show minions that did not return. The status still tells");
    line_.flag("--output-diff", report_.changes_only, "Show only the states that changed or failed");
    line_.flag("-p,--progress", progress_, "Show a progress bar on a terminal");
  }

  int run(Strings arguments) {
    if (contains(arguments, "--args-stdin")) {
      for (std::string& word : split_lines(os::read_file("/dev/stdin"))) arguments.push_back(std::move(word));
    }
    Strings words = line_.parse(arguments);
    if (dumps_config_) return dump_config();
    if (documentation_) words = documentation_words(std::move(words));
    const Job job = read_job(words);
    const config::Config config = config_flags_.load(config::Role::master);
    printer_.configure(config);
    patience_ = target_flags_.patience(config);
    show_jid_ = show_jid_ || config.flag("show_jid");
    report_.summary = report_.summary || config.flag("cli_summary");
    report_.documentation = job.function == "sys.doc";

    client::Client client(config);
    login_flags_.log_in(config, client);
    try {
      return carry_out(client, job, [&](const Strings& ids) { return resume_command(arguments, words.front(), ids); });
    } catch (const client::TargetRefused& error) {
      exit_for_no_match(job, "The target cannot be used: " + error.message());
    }
  }

 private:
  int dump_config() {
    const config::Config config = config_flags_.load(config::Role::master);
    printer_.configure(config);
    printer_.print(config.all(), "yaml");
    return 0;
  }

  static Strings documentation_words(Strings words) {
    if (words.size() < 2) words.insert(words.begin(), "*");
    if (words.size() < 2 || words[1] != "sys.doc") words.insert(words.begin() + 1, "sys.doc");
    return words;
  }

  [[noreturn]] static void fail_for_missing_function(const Strings& words) {
    const std::string problem =
        words.empty()
            ? "A target and a function are needed"
            : fmt::format("A function is missing after the target '{}'. Put a space between the two", words[0]);
    throw Exit{incomplete_status, problem + ", as in: salt '*' test.ping\nTry 'salt --help'."};
  }

  /// The arguments of several functions: a separator stands alone, or inside a word.
  List compound_arguments(const Strings& words, std::size_t function_count) const {
    std::vector<Strings> groups(1);
    const bool stands_alone = contains(words, separator_);
    for (const std::string& word : words) {
      const Strings pieces = stands_alone && word != separator_ ? Strings{word} : split(word, separator_);
      for (std::size_t index = 0; index < pieces.size(); ++index) {
        if (index > 0) groups.emplace_back();
        if (!pieces[index].empty() || pieces.size() == 1) groups.back().push_back(pieces[index]);
      }
    }
    if (words.empty()) groups.resize(function_count);
    if (groups.size() != function_count) {
      throw Exit{incomplete_status,
                 fmt::format("{} functions need as many groups of arguments, separated by '{}'; there are {}",
                             function_count, separator_, groups.size())};
    }
    List lists;
    for (const Strings& group : groups) lists.emplace_back(argument_flags_.job_arguments(group));
    return lists;
  }

  Job read_job(const Strings& words) const {
    if (words.size() < (preview_ ? 1U : 2U)) fail_for_missing_function(words);
    if (subset_ && !(*subset_ >= 1 && *subset_ <= INT32_MAX)) line_.fail("--subset takes a number of minions");
    if (separator_.empty()) line_.fail("--args-separator cannot be empty");
    Job job = target_flags_.job(words[0]);
    if (preview_) return job;
    const Strings functions = split(words[1], ",");
    const Strings rest(words.begin() + 2, words.end());
    job.function = functions.size() == 1 ? Value(words[1]) : Value(functions);
    job.arguments =
        functions.size() == 1 ? argument_flags_.job_arguments(rest) : compound_arguments(rest, functions.size());
    if (!metadata_.empty()) job.metadata = parse_argument(metadata_);
    job.start_event = start_event_;
    job.returner = returner_;
    if (!returner_config_.empty()) job.other.set("ret_config", returner_config_);
    if (!returner_options_.empty() && !job.other.set("ret_kwargs", parse_argument(returner_options_)).is_dict())
      line_.fail("--return_kwargs takes a dictionary, such as '{filename: /var/log/jobs}'");
    if (!deliver_within_.empty()) {
      const auto seconds = parse_duration(deliver_within_);
      if (!seconds || *seconds <= 0) line_.fail("--deliver-within takes a time such as 90s, 10m, 2h or 1d");
      job.other.set(client::deliver_within_key, *seconds);
    }
    return job;
  }

  /// The command as it was typed, with a list in place of its target.
  std::string resume_command(const Strings& arguments, const std::string& target, const Strings& ids) const {
    Strings words{"salt", "-L", shell_quote(join(ids, ","))};
    const std::size_t target_index = find_target(arguments, target);
    for (std::size_t index = 0; index < arguments.size(); ++index) {
      const std::string& word = arguments[index];
      if (word == "--subset" || word == "--password") ++index;
      if (index == target_index || word.starts_with("--subset") || word.starts_with("--password") ||
          word == "--args-stdin" || TargetFlags::is_type_flag(word))
        continue;
      words.push_back(shell_quote(word));
    }
    return join(words, " ");
  }

  /// A flag's value may look like the target, so the target is the word whose change changes the target.
  static std::size_t find_target(const Strings& arguments, const std::string& target) {
    for (std::size_t index = 0; index < arguments.size(); ++index) {
      if (arguments[index] != target) continue;
      Strings changed = arguments;
      changed[index] += "0";
      if (SaltCommand().line_.parse(changed).front() != target) return index;
    }
    return arguments.size();
  }

  int carry_out(client::Client& client, Job job, const std::function<std::string(const Strings&)>& resume) {
    const auto match = [&] { return client.match(job, true); };
    if (preview_) {
      printer_.print(match());
      return 0;
    }
    report_.in_batch = rollout_flags_.is_wanted([&] { return match().size(); });
    ReturnReport report(printer_, client, report_);
    const auto subset = static_cast<std::size_t>(subset_.value_or(0));
    if (!deliver_within_.empty() && (report_.in_batch || subset > 0)) {
      line_.fail(
          "--deliver-within does not go with a batch or a subset, which are chosen among the minions that answer");
    }
    if (report_.in_batch) {
      if (async_) return hand_rollout_to_master(client, job, subset);
      return rollout_flags_.run(
          {client, job, patience_, subset, report, report_.together ? nullptr : &printer_, resume});
    }
    if (subset > 0) {
      const client::RollCall roll = client::call_roll(client, job, patience_, subset);
      if (roll.up.empty()) exit_for_no_match(job, roll.down.empty() ? "" : "None of the matching minions answers.");
      job = job.for_minions(roll.up);
    }
    if (!async_) return follow(client, job, report);
    const auto published = client.publish(job, false);
    if (published.jid.empty()) exit_for_no_match(job);
    printer_.print_text(fmt::format("Executed command with job ID: {}\n", published.jid));
    name_the_missed(published);
    return 0;
  }

  /// As far as the master knows at once.
  void name_the_missed(const client::Published& published) const {
    Strings missed;
    if (deliver_within_.empty()) {
      std::ranges::set_union(published.absent, published.unproven, std::back_inserter(missed));
      if (!missed.empty()) tell_user("These minions were not sent the job: " + join(missed, ", "));
      return;
    }
    std::ranges::set_difference(published.minions, published.kept, std::back_inserter(missed));
    if (missed.empty()) return;
    tell_user("The job is not kept for these minions, which do not use the private channel or have no pillar yet: " +
              join(missed, ", "));
  }

  int hand_rollout_to_master(client::Client& client, const Job& job, std::size_t subset) const {
    const Job rollout = rollout_flags_.as_runner(job, patience_, subset);
    if (client.publish(job, false, client::Sending::nothing).minions.empty()) exit_for_no_match(job);
    printer_.print_text(fmt::format("Executed command with job ID: {}\n", client.submit_runner(rollout)));
    return 0;
  }

  void announce(const std::string& jid) const {
    const std::string title = "Executing job with jid " + jid;
    if (report_.verbose) {
      printer_.print_text(fmt::format("{}\n{}\n\n", title, std::string(title.size(), '-')));
    } else if (show_jid_) {
      printer_.print_text(fmt::format("jid: {}\n", jid));
    }
  }

  int follow(client::Client& client, const Job& job, ReturnReport& report) const {
    client::JobFollower follower(client, patience_);
    const client::Published published = follower.start(job);
    if (published.jid.empty()) exit_for_no_match(job);
    announce(published.jid);
    if (!deliver_within_.empty()) name_the_missed(published);
    const std::string later =
        "The minions go on with the job. To see their returns: salt-run jobs.lookup_jid " + published.jid;
    const os::Signals signals{SIGINT};
    ProgressBar bar(progress_);
    client::RolloutProgress progress{.running = published.minions.size() + published.missing.size()};
    try {
      const auto redraw_seconds = bar.shows_states() ? std::optional(1.0) : std::nullopt;
      while (true) {
        progress.states = follower.states();
        bar.show(progress);
        const auto answer = follower.next(redraw_seconds, signals.descriptor());
        if (!answer && (follower.is_idle() || signals.take())) break;
        if (!answer) continue;
        bar.hide();
        report.add(*answer);
        ++(answer->failed() ? progress.failed : progress.done);
        progress.running -= std::min<std::size_t>(progress.running, 1);
      }
    } catch (const Error& error) {
      report.finish();
      throw Exit{1, fmt::format("{}. {}", error.message(), later)};
    }
    bar.hide();
    report.finish();
    if (const Strings running = follower.running(); !running.empty()) {
      tell_user("\nThese minions have got the job, and are still running it: " + join(running, ", "));
    }
    if (!follower.is_idle()) throw Exit{1, "\nInterrupted. " + later};
    if (report.has_failures()) throw Exit{1, "ERROR: Minions returned with non-zero exit code"};
    return 0;
  }

  CommandLine line_{"salt", "[options] TARGET FUNCTION [ARGUMENT...]",
                    "Run a function on the minions that a target picks.", examples};
  ConfigFlags config_flags_{line_};
  Printer printer_{line_};
  TargetFlags target_flags_{line_};
  ArgumentFlags argument_flags_{line_};
  RolloutFlags rollout_flags_{line_};
  LoginFlags login_flags_{line_};
  ReturnReport::Options report_;
  client::Patience patience_;
  bool async_ = false;
  bool dumps_config_ = false;
  bool preview_ = false;
  bool documentation_ = false;
  bool from_stdin_ = false;
  bool start_event_ = false;
  bool show_jid_ = false;
  bool progress_ = false;
  std::optional<double> subset_;
  std::string separator_ = ",";
  std::string metadata_;
  std::string deliver_within_;
  std::string returner_;
  std::string returner_config_;
  std::string returner_options_;
};

int salt(const Strings& arguments) { return SaltCommand().run(arguments); }

}  // namespace
}  // namespace brine::cli

int main(int argc, char** argv) { return brine::cli::run_command(argc, argv, &brine::cli::salt); }
