#include <csignal>

#include "base/text.h"
#include "formats/json.h"
#include "function/daemon.h"
#include "function/job.h"
#include "function/registry.h"
#include "modules/saltutil/links.h"
#include "os/daemon.h"
#include "os/files.h"
#include "os/path.h"
#include "os/process.h"
#include "os/write.h"

namespace brine::modules {
namespace {

struct RefreshArgs {
  bool clean_cache = true;
  bool refresh_pillar = true;
};

Value refresh_pillar(Context& context, const RefreshArgs& a) {
  DaemonData* daemon = context.services().daemon_data;
  const auto pillar = daemon ? daemon->refresh_pillar(a.clean_cache) : std::nullopt;
  if (pillar && !context.nested) context.set_pillar(*pillar);
  return true;
}

Value refresh_grains(Context& context, const RefreshArgs& a) {
  DaemonData* daemon = context.services().daemon_data;
  const auto grains = daemon ? daemon->refresh_grains(a.refresh_pillar) : std::nullopt;
  const auto load = context.services().load_grains;
  if (grains || load != nullptr) context.set_grains(grains ? *grains : load(context.config()));
  return true;
}

List other_jobs(Context& context) {
  DaemonJobs* daemon = context.services().daemon_jobs;
  List others = daemon ? daemon->running() : List();
  std::erase_if(others, [&](const Value& job) { return job["jid"] == context.jid; });
  return others;
}

Value running(Context& context, const NoArgs& /*a*/) { return other_jobs(context); }

struct FunctionArgs {
  std::string pattern;
};

Value is_running(Context& context, const FunctionArgs& a) {
  List jobs = other_jobs(context);
  std::erase_if(jobs, [&](const Value& job) { return !glob_match(a.pattern, job["fun"].str()); });
  return jobs;
}

struct JobArgs {
  std::string jid;
  std::int64_t signal = 0;
};

Value find_job(Context& context, const JobArgs& a) {
  for (const Value& job : other_jobs(context)) {
    if (job["jid"] == a.jid) return job;
  }
  return Dict();
}

std::string send_signal(Context& context, const Value& job, std::int64_t signal) {
  if (!job.truthy()) return "";
  if (job["pid"].is_none()) {
    const bool cancelled = context.services().daemon_jobs->cancel(job["jid"].str());
    return fmt::format("Job {} {}", job["jid"], cancelled ? "was cancelled before it started" : "has no process yet");
  }
  if (!os::signal_process_tree(static_cast<int>(job["pid"].as_int()), static_cast<int>(signal))) {
    return fmt::format("Job {} was not running and job data has been cleaned up", job["jid"]);
  }
  return fmt::format("Signal {} sent to job {} at pid {}", signal, job["jid"], job["pid"]);
}

Value signal_job(Context& context, const JobArgs& a) { return send_signal(context, find_job(context, a), a.signal); }

template <int signal>
Value end_job(Context& context, const JobArgs& a) {
  return signal_job(context, {a.jid, signal});
}

template <int signal>
Value end_all_jobs(Context& context, const NoArgs& /*a*/) {
  Strings reports;
  for (const Value& job : other_jobs(context)) reports.push_back(send_signal(context, job, signal));
  return reports;
}

Value clear_cache(Context& context, const NoArgs& /*a*/) {
  os::remove_tree(os::join_path(context.config().text("cachedir"), "files"));
  return true;
}

Value revoke_auth(Context& context, const NoArgs& /*a*/) {
  return ask_master(context, "revoke_auth", {{"preserve_minion_cache", false}}) == true;
}

struct RunnerArgs {
  std::string name;
  List arguments;
  Dict keywords;
  Dict more;
};

/// In a process of its own, so that it works alike from a pillar template, a reactor and a minion on the master's
/// machine.
Value runner(Context& context, const RunnerArgs& a) {
  Dict keywords = a.keywords;
  keywords.update(a.more);
  List arguments = to_job_arguments({a.arguments, std::move(keywords)});
  const Strings argv{os::join_path(os::dir_name(os::executable_path()), "salt-run"),
                     "--config-dir",
                     context.config().text("config_dir"),
                     "--out=json",
                     "--json-args",
                     "--",
                     a.name};
  const os::WriteAccess running(os::WriteAccess::allowed);
  const os::CommandResult result = os::run({.argv = argv, .input = formats::write_json(std::move(arguments))});
  if (strip(result.out).empty()) throw Error("The runner {} failed: {}", a.name, strip(result.err));
  Value answer = formats::parse_json(result.out);
  // The text of a failure would count as true in a template.
  if (result.status != 0 && answer.is_string()) throw Error("The runner {} failed: {}", a.name, answer);
  if (result.status != 0) context.set_retcode(1);
  return answer;
}

Value wheel(Context& context, const RunnerArgs& a) {
  return Dict{{"fun", "wheel." + a.name}, {"return", runner(context, a)}, {"success", context.retcode() == 0}};
}

struct FleetArgs {
  Value target;
  std::string function;
  List arguments;
  Value timeout;
  std::string target_type = "glob";
  Dict keywords;
};

Value run_on_fleet(Context& context, const FleetArgs& a) {
  return runner(context, {.name = "salt.execute",
                          .arguments = {a.target, a.function, a.arguments, a.timeout, a.target_type},
                          .keywords = {{"kwarg", a.keywords}, {"full_return", true}}});
}

}  // namespace

void declare_saltutil(Module& module) {
  constexpr std::string_view jid_doc = "The job's id.";
  module.function("saltutil.refresh_pillar", &refresh_pillar, "Give the running minion a fresh pillar.")
      .inert({"wait", "timeout"}, "It always waits.")
      .optional("clean_cache", &RefreshArgs::clean_cache, "Go past the master's `pillar_cache`.")
      .example("salt '*' saltutil.refresh_pillar");
  module.function_alias("saltutil.pillar_refresh", "saltutil.refresh_pillar");
  module.function("saltutil.refresh_grains", &refresh_grains, "Make the running minion read its grains again.")
      .optional("refresh_pillar", &RefreshArgs::refresh_pillar, "Then give it a fresh pillar.")
      .inert({"clean_pillar_cache"}, "The pillar is always compiled anew.");
  module.function("saltutil.running", &running, "List the jobs that are running.")
      .trivial()
      .example("salt '*' saltutil.running");
  module.function("saltutil.is_running", &is_running, "List the running jobs of a function.")
      .required("fun", &FunctionArgs::pattern, "The function's name, or a glob.")
      .trivial();
  module.function("saltutil.find_job", &find_job, "Return a job if it is running.")
      .required("jid", &JobArgs::jid, jid_doc)
      .trivial();
  module.function("saltutil.signal_job", &signal_job, "Send a signal to a job and to the programs that it runs.")
      .required("jid", &JobArgs::jid, jid_doc)
      .required("sig", &JobArgs::signal, "The signal's number.")
      .trivial();
  module.function("saltutil.term_job", &end_job<SIGTERM>, "Send SIGTERM to a job.")
      .required("jid", &JobArgs::jid, jid_doc)
      .trivial();
  module.function("saltutil.kill_job", &end_job<SIGKILL>, "Send SIGKILL to a job.")
      .required("jid", &JobArgs::jid, jid_doc)
      .trivial()
      .example("salt '*' saltutil.kill_job 20300131120000123456");
  module.function("saltutil.term_all_jobs", &end_all_jobs<SIGTERM>, "Send SIGTERM to every job.").trivial();
  module.function("saltutil.kill_all_jobs", &end_all_jobs<SIGKILL>, "Send SIGKILL to every job.").trivial();
  module.function("saltutil.clear_cache", &clear_cache, "Remove the copies of the master's files.");
  module.function("saltutil.revoke_auth", &revoke_auth, "Make the master delete this minion's key.")
      .unsupported({"preserve_minion_cache"});
  module.function("saltutil.runner", &runner, "Run a runner, on the master's machine.")
      .required("name", &RunnerArgs::name, "The runner function.")
      .optional("arg", &RunnerArgs::arguments, "Its arguments.")
      .optional("kwarg", &RunnerArgs::keywords, "Its keywords.")
      .unsupported({"full_return", "jid"})
      .keywords("kwargs", &RunnerArgs::more, "More keywords.")
      .example("salt-call saltutil.runner mine.get tgt='*' fun=network.ip_addrs");
  module.function("saltutil.wheel", &wheel, "Run a wheel function, on the master's machine.")
      .required("name", &RunnerArgs::name, "The function.")
      .rest("args", &RunnerArgs::arguments, "Its arguments.")
      .keywords("kwargs", &RunnerArgs::keywords, "Its keywords.")
      .example("salt-call saltutil.wheel key.list_all");
  module.function("saltutil.cmd", &run_on_fleet, "Run a function on minions, from the master's machine.")
      .required("tgt", &FleetArgs::target, "The minions.")
      .required("fun", &FleetArgs::function, "The function.")
      .optional("arg", &FleetArgs::arguments, "Its arguments.")
      .optional("timeout", &FleetArgs::timeout, "Seconds before silent minions are asked about the job.")
      .optional("tgt_type", &FleetArgs::target_type, "The type of the target.")
      .unsupported({"ret"})
      .optional("kwarg", &FleetArgs::keywords, "Its keywords.")
      .unsupported({"ssh", "batch", "subset"});
}

}  // namespace brine::modules
