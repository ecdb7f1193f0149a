#include <algorithm>
#include <csignal>
#include <deque>

#include "base/data.h"
#include "base/text.h"
#include "messages/fields.h"
#include "messages/runner_job.h"
#include "os/daemon.h"
#include "runners/declarations.h"
#include "runners/job_times.h"
#include "runners/runner_state.h"
#include "wire/names.h"

namespace brine::runners {
namespace {

Dict summary(const Job& job) {
  Dict shown{{"Function", job.function},
             {"Arguments", job.arguments},
             {"Target", job.target},
             {"Target-type", job.target_type},
             {"User", job.user.empty() ? Value() : Value(job.user)}};
  if (!job.metadata.is_none()) shown.set("Metadata", job.metadata);
  shown.set("StartTime", start_time(job.jid));
  return shown;
}

struct JobArgs {
  std::string jid;
  bool returned = true;
  bool missing = false;
  std::int64_t signal = SIGKILL;
};

client::JobStatus find_job(Context& context, const std::string& jid) {
  auto status = master_of(context).find_job(jid);
  if (!status) throw Error("There is no job {}; jobs are kept for keep_jobs_seconds", jid);
  return std::move(*status);
}

std::vector<JobReturn> returns_of(Context& context, const client::JobStatus& status) {
  std::vector<JobReturn> returns;
  for (const std::string& id : status.returned) {
    if (auto found = master_of(context).find_return(status.job.jid, id)) returns.push_back(std::move(*found));
  }
  return returns;
}

Dict details(Context& context, const std::string& jid) {
  const client::JobStatus status = find_job(context, jid);
  Dict results;
  for (const JobReturn& returned : returns_of(context, status)) {
    Dict result{{"return", returned.value}};
    set_given(result, {{"retcode", returned.retcode},
                       {"success", returned.success},
                       {"out", returned.outputter},
                       {"git_commits", returned.other.get("git_commits")}});
    results.set(returned.minion, std::move(result));
  }
  Dict shown = summary(status.job);
  shown.update({{"Minions", status.minions}, {"Result", std::move(results)}});
  set_given(shown, {{"Kept", master_of(context).request("kept_jobs", {{"jid", jid}})[jid]}});
  return shown;
}

Value lookup_jid(Context& context, const JobArgs& a) {
  const auto status = master_of(context).find_job(a.jid);
  if (!status) return Dict();
  Dict values;
  std::string outputter;
  for (const JobReturn& returned : a.returned ? returns_of(context, *status) : std::vector<JobReturn>()) {
    values.set(returned.minion, returned.value);
    if (outputter.empty()) outputter = returned.outputter;
  }
  for (const std::string& id : a.missing ? status->minions : Strings()) {
    if (!contains(status->returned, id)) values.set(id, "Minion did not return");
  }
  return outputter.empty() ? values : Dict{{"outputter", outputter}, {"data", std::move(values)}};
}

Value list_job(Context& context, const JobArgs& a) {
  Dict shown{{"jid", a.jid}};
  shown.update(details(context, a.jid));
  return shown;
}

Value print_job(Context& context, const JobArgs& a) { return Dict{{a.jid, details(context, a.jid)}}; }

Value exit_success(Context& context, const JobArgs& a) {
  const client::JobStatus status = find_job(context, a.jid);
  Dict verdicts;
  for (const std::string& id : status.minions) verdicts.set(id, false);
  for (const JobReturn& returned : returns_of(context, status)) {
    verdicts.set(returned.minion, returned.value.truthy() && !(returned.retcode.is_int() && returned.retcode.truthy()));
  }
  return verdicts;
}

struct SearchArgs {
  Dict metadata;
  Value function;
  Value target;
  std::string start_time;
  std::string end_time;
  std::int64_t count = 0;
  bool filter_find_job = true;
};

bool fits(const Value& patterns, const Value& names) {
  for (const std::string& pattern : comma_list(patterns)) {
    for (const std::string& name : to_strings(names)) {
      if (glob_match(pattern, name)) return true;
    }
  }
  return patterns.is_none();
}

bool has_metadata(const Dict& wanted, const Job& job) {
  return wanted.empty() || std::any_of(wanted.begin(), wanted.end(), [&](const Dict::Entry& entry) {
           return job.metadata[entry.key.str()] == entry.value;
         });
}

/// By all but its time.
bool is_wanted(const SearchArgs& a, const Job& job) {
  return fits(a.function, job.function) && fits(a.target, job.target) && has_metadata(a.metadata, job);
}

/// The last `count` jobs that are wanted, oldest first.
std::deque<Job> search_last(Context& context, const SearchArgs& a, std::int64_t count, bool with_probes) {
  std::deque<Job> last;
  if (count <= 0) return last;
  master_of(context).each_job_backwards([&](const Job& job) {
    if (is_wanted(a, job) && (with_probes || job.function != "saltutil.find_job")) last.push_front(job);
    return std::ssize(last) < count;
  });
  return last;
}

Value list_jobs(Context& context, const SearchArgs& a) {
  const std::string start = time_digits(a.start_time);
  const std::string end = time_digits(a.end_time);
  Dict found;
  // The master gives what lies above an id, and a job that began at the very start counts too.
  master_of(context).each_job(start.substr(0, start.size() - 1), [&](const Job& job) {
    if (job.jid >= start && (end.empty() || job.jid <= end) && is_wanted(a, job)) found.set(job.jid, summary(job));
  });
  return found;
}

Value list_jobs_filter(Context& context, const SearchArgs& a) {
  List jobs;
  for (const Job& job : search_last(context, {}, a.count, !a.filter_find_job))
    jobs.emplace_back(summary(job)).edit_dict().set("JID", job.jid);
  return jobs;
}

Value last_run(Context& context, const SearchArgs& a) {
  const std::deque<Job> last = search_last(context, a, 1, true);
  return last.empty() ? Value(false) : print_job(context, {last.back().jid});
}

Value active(Context& context, const NoArgs& /*a*/) {
  client::Client& master = master_of(context);
  Dict jobs;
  const auto add = [&](const std::string& id, const Job& job) {
    if (!wire::is_valid_jid(job.jid) || job.jid == context.jid) return;
    if (!jobs.contains(job.jid)) {
      const auto status = master.find_job(job.jid);
      jobs.set(job.jid, summary(job))
          .edit_dict()
          .update({{"Running", List()}, {"Returned", status ? status->returned : Strings()}});
    }
    jobs.at(job.jid).edit_dict().at("Running").edit_list().emplace_back(
        Dict{{id, job.pid ? Value(*job.pid) : Value()}});
  };
  client::JobFollower follower(master, client::Patience::of(context.config()));
  follower.start({"*", "glob", "saltutil.running"});
  for (const auto& [id, answer] : follower.collect()) {
    for (const Value& load : to_list(answer.value)) {
      if (load.is_dict()) add(id, Job::from_load(load));
    }
  }
  for (const Job& job : master.active_runners()) add(context.minion_id(), job);
  return jobs;
}

Value kept(Context& context, const NoArgs& /*a*/) { return master_of(context).request("kept_jobs"); }

Value cancel(Context& context, const JobArgs& a) {
  const client::JobStatus status = find_job(context, a.jid);
  Value spared = master_of(context).request("cancel_kept", {{"jid", status.job.jid}});
  if (!spared.truthy()) throw Error("Job {} waits for no minion. jobs.kill ends one that is running", a.jid);
  return spared;
}

/// The signal comes from this process, so the kernel decides whether its user may send it.
std::string kill_runner(Context& context, const Job& job, int signal) {
  if (!job.pid && master_of(context).request("cancel_runner", {{"jid", job.jid}}).truthy()) {
    return fmt::format("Job {} was cancelled before it started", job.jid);
  }
  if (!job.pid || !os::signal_process_tree(*job.pid, signal))
    throw Error("Job {} has no process that can be signalled", job.jid);
  return fmt::format("Signal {} sent to job {} at pid {}", signal, job.jid, *job.pid);
}

Value kill(Context& context, const JobArgs& a) {
  for (const Job& job : master_of(context).active_runners()) {
    if (job.jid == a.jid) return Dict{{context.minion_id(), kill_runner(context, job, static_cast<int>(a.signal))}};
  }
  const client::JobStatus status = find_job(context, a.jid);
  Strings busy = status.minions;
  std::erase_if(busy, [&](const std::string& id) { return std::ranges::binary_search(status.returned, id); });
  if (busy.empty() || is_runner_job(status.job)) throw Error("Job {} is not running", a.jid);

  client::JobFollower follower(master_of(context), client::Patience::of(context.config()));
  follower.start({busy, "list", "saltutil.signal_job", {a.jid, a.signal}});
  Dict reports;
  for (const auto& [id, answer] : follower.collect()) {
    reports.set(id, answer.value);
    if (answer.failed()) context.set_retcode(1);
  }
  return reports;
}

Declaration<JobArgs> of_job(Declaration<JobArgs> declaration) {
  declaration.required("jid", &JobArgs::jid, "The job's id.").unsupported({"ext_source"});
  return declaration;
}

}  // namespace

void declare_jobs_runners(Module& module) {
  constexpr std::string_view function_doc = "Globs for the function.";
  constexpr std::string_view target_doc = "Globs for the target, as it was written.";
  constexpr std::string_view metadata_doc = "Metadata of which a job must have some.";
  of_job(module.function("jobs.lookup_jid", &lookup_jid, "Show what the minions returned for a job."))
      .optional("returned", &JobArgs::returned, "Show those that returned.")
      .optional("missing", &JobArgs::missing, "Show those that did not.")
      .example("salt-run jobs.lookup_jid 20300131120000123456");
  of_job(module.function("jobs.list_job", &list_job, "Show a job and its returns."));
  of_job(module.function("jobs.print_job", &print_job, "Show a job and its returns, under its id."));
  of_job(module.function("jobs.exit_success", &exit_success, "Say for each minion whether a job succeeded."));
  module.function("jobs.active", &active, "List the jobs that the minions and the master are running.");
  module.function("jobs.kept", &kept, "List the jobs of `--deliver-within` that some minion has not returned.");
  module.function("jobs.cancel", &cancel, "Stop keeping a job, and list the minions that will now not get it.")
      .required("jid", &JobArgs::jid, "The job's id.");
  module.function("jobs.kill", &kill, "End a runner, or a job on the minions that have not returned yet.")
      .required("jid", &JobArgs::jid, "The job's id.")
      .optional("signal", &JobArgs::signal, "The signal's number, for the job and the programs that it runs.")
      .example("salt-run jobs.kill 20300131120000123456");
  module.function("jobs.list_jobs", &list_jobs, "List the jobs that the master keeps.")
      .unsupported({"ext_source", "outputter"})
      .optional("search_metadata", &SearchArgs::metadata, metadata_doc)
      .optional("search_function", &SearchArgs::function, function_doc)
      .optional("search_target", &SearchArgs::target, target_doc)
      .optional("start_time", &SearchArgs::start_time, "The earliest start, in UTC, such as '2030-01-31 12:00'.")
      .optional("end_time", &SearchArgs::end_time, "The latest start.")
      .example("salt-run jobs.list_jobs search_function='state.*'");
  module.function("jobs.list_jobs_filter", &list_jobs_filter, "List the latest jobs.")
      .required("count", &SearchArgs::count, "How many.")
      .optional("filter_find_job", &SearchArgs::filter_find_job, "Leave out `saltutil.find_job`.");
  module.function("jobs.last_run", &last_run, "Show the latest job that fits.")
      .unsupported({"ext_source", "outputter"})
      .optional("metadata", &SearchArgs::metadata, metadata_doc)
      .optional("function", &SearchArgs::function, function_doc)
      .optional("target", &SearchArgs::target, target_doc);
}

}  // namespace brine::runners
