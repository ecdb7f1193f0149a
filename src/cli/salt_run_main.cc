#include "base/log.h"
#include "base/text.h"
#include "cli/common_flags.h"
#include "cli/login_flags.h"
#include "client/client.h"
#include "client/runner_process.h"
#include "formats/json.h"
#include "logins/logins.h"
#include "messages/runner_job.h"
#include "messages/starter.h"
#include "modules/config/sdb.h"
#include "modules/local_trees.h"
#include "modules/returners/returners.h"
#include "os/files.h"
#include "python/attachment.h"
#include "runners/runners.h"

namespace brine::cli {
namespace {

constexpr const char* examples = R"(  salt-run manage.status
  salt-run jobs.lookup_jid 20300131120000123456
  salt-run state.orchestrate orch.release
  salt-run -d jobs)";

std::string documentation(const Signature& signature) {
  std::string text = fmt::format("{}:\n\n    {}\n\n", signature.name, signature.doc);
  for (const Parameter& parameter : signature.parameters) {
    if (parameter.role != Parameter::Role::unsupported)
      text += fmt::format("    {}\n{}", parameter.name,
                          parameter.doc.empty() ? "" : fmt::format("        {}\n", parameter.doc));
  }
  for (const std::string_view example : signature.examples) text += fmt::format("\n    Example: {}\n", example);
  return text + "\n";
}

void print_documentation(const config::Config& config, const Printer& printer, const std::string& prefix) {
  Context context(config, {.registry = &runners::runner_catalog()});
  const python::Attachment own_code(context, {.functions = "runners"});
  std::string text;
  for (const std::string& name : context.registry().function_names()) {
    if (name.starts_with(prefix)) text += documentation(context.registry().find_function(name)->signature);
  }
  if (text.empty()) throw Exit{1, fmt::format("No runner's name starts with '{}'", prefix)};
  printer.print_text(text);
}

/// A runner may wrap its result as {data, outputter}, which a named outputter shows whole only with a `retcode`.
void print_result(const Printer& printer, const JobResult& result) {
  const Value& value = result.value;
  const bool is_wrapped = value["outputter"].is_string() && !value["data"].is_none();
  const std::string& chosen = printer.options().outputter;
  if (is_wrapped && (value["retcode"].is_none() || chosen.empty() || chosen == "highstate")) {
    printer.print(value["data"], value["outputter"] == "highstate" ? "highstate" : "");
  } else if (!value.is_none()) {
    printer.print(value, "", !result.success);
  }
}

/// For a runner of the master's schedule, once the master has its result.
void hand_to_returners(const config::Config& config, const Job& job, const JobResult& result) {
  const Strings names = returners::names_in({job.returner, config.get("schedule_returner")});
  if (names.empty()) return;
  modules::LocalTrees trees(config);
  Context context(modules::as_local_minion(config), trees.services());
  const python::Attachment own_code(context);
  const JobReturn returned{.jid = job.jid,
                           .minion = context.minion_id(),
                           .value = result.value,
                           .retcode = result.retcode,
                           .success = result.success,
                           .function = runner_name(job),
                           .arguments = job.arguments,
                           .schedule = job.schedule,
                           .other = job.other};
  returners::hand_over(context, names, returned.to_load());
}

/// The master, or an orchestration, has started this process for one runner.
int run_handed_runner(const ConfigFlags& config_flags) {
  auto [config, job] = client::HandedRunner::receive();
  const bool started_by_master = !job.jid.empty();
  if (const Value user = job.other.get(client::asked_by_key); user.truthy())
    config = config.with({{client::asked_by_key, user}});
  if (started_by_master)
    config = config.with({{started_by_setting, job.schedule.empty() ? job.user : "schedule:" + job.schedule}});
  try {
    config_flags.start_logging(config, started_by_master);
  } catch (const Error& error) {
    log::warning("{}", error.message());  // the master may have opened its log before it gave up being root
  }
  const JobResult result = runners::run_runner(config, job);
  if (!job.schedule.empty()) hand_to_returners(config, job, result);
  if (!started_by_master) {
    client::HandedRunner::answer(result, job.jid);
  } else if (!result.success) {
    log::error("Job {} ({}) of '{}' failed{}", job.jid, job.function, job.schedule.empty() ? job.user : job.schedule,
               result.threw ? ": " + result.value.str() : "");
  }
  return 0;
}

void require_runner(const config::Config& config, const Job& job) {
  Context context(config, {.registry = &runners::runner_catalog()});
  const python::Attachment own_code(context, {.functions = "runners"});
  if (!context.registry().find_function(runner_name(job)))
    throw Error("'{}' is not available", runner_name(job))
        .suggest(runner_name(job), context.registry().function_names());
}

int hand_to_master(client::Client& master, const Printer& printer, Job job) {
  job.jid = master.submit_runner(job);
  // Scripts that were written for Salt look for the tag here.
  log::warning("The runner goes on in the background, under tag {}", runner_tag(job));
  printer.print_text(fmt::format("Executed runner with job ID: {}\n", job.jid));
  return 0;
}

/// For somebody who has logged in, the master checks the call and runs it.
int run_for_login(client::Client& master, const Printer& printer, const Job& asked, bool async) {
  const std::string name = runner_name(asked);
  Job job = runner_job(name, asked.arguments, kind_of_runner(name));
  if (async) return hand_to_master(master, printer, std::move(job));
  const client::RunnerAnswer answer = master.run_runner(job);
  print_result(printer, {.value = answer.value, .success = answer.success});
  return answer.success ? 0 : 1;
}

int salt_run(const Strings& arguments) {
  CommandLine line("salt-run", "[options] FUNCTION [ARGUMENT...]", "Run a function on the master.", examples);
  ConfigFlags config_flags(line);
  if (arguments.size() == 1 && arguments.front() == client::handed_runner_flag) return run_handed_runner(config_flags);
  if (arguments.size() == 1 && arguments.front() == logins::handed_login_flag) {
    logins::answer_handed_login();
    return 0;
  }
  ArgumentFlags argument_flags(line);
  LoginFlags login_flags(line);
  Printer printer(line);
  bool async = false;
  bool wants_documentation = false;
  bool json_arguments = false;
  std::optional<double> timeout;
  line.section("Runner");
  line.flag("-d,--doc,--documentation", wants_documentation,
            "Show the documentation of all runners, or of the named ones");
  line.option("-t,--timeout", "SECONDS", timeout,
              "How long to wait before asking silent minions whether they are at work");
  line.flag("--async", async, "Have the master run it, print the job's id and do not wait");
  line.flag("--json-args", json_arguments, "Read the function's arguments from standard input, as a JSON list");
  const Strings words = line.parse(arguments);

  const config::Config config = modules::with_sdb_values(
      config_flags.load(config::Role::master, timeout > 0 ? Dict{{"timeout", *timeout}} : Dict()));
  printer.configure(config);
  if (wants_documentation || words.empty()) {
    print_documentation(config, printer, words.empty() ? "" : words.front());
    return 0;
  }
  const List job_arguments = json_arguments ? formats::parse_json(os::read_file("/dev/stdin")).as_list()
                                            : argument_flags.job_arguments({words.begin() + 1, words.end()});
  Job job = runner_job(words.front(), job_arguments);
  if (login_flags.is_wanted(config)) {
    client::Client master(config);
    if (login_flags.log_in(config, master)) return run_for_login(master, printer, job, async);
  }
  if (async) {
    require_runner(config, job);
    client::Client master(config);
    return hand_to_master(master, printer, std::move(job));
  }
  const JobResult result = runners::run_runner(config, job, [&](std::string_view text) { printer.print_text(text); });
  print_result(printer, result);
  return result.success ? 0 : 1;
}

}  // namespace
}  // namespace brine::cli

int main(int argc, char** argv) { return brine::cli::run_command(argc, argv, &brine::cli::salt_run); }
