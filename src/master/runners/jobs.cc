#include <algorithm>

#include "base/data.h"
#include "base/text.h"
#include "master/runners/declarations.h"
#include "master/runners/workspace.h"
#include "wire/names.h"

namespace brine::master {
namespace {

/// "2030, Jan 31 12:00:00.123456", from the digits of a job id.
std::string start_time(const std::string& jid) {
  static const Strings months = split_words("Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec");
  const auto month = static_cast<std::size_t>(parse_int(jid.substr(4, 2)).value_or(0) - 1);
  return fmt::format("{}, {} {} {}:{}:{}.{}", jid.substr(0, 4), month < months.size() ? months[month] : "?",
                     jid.substr(6, 2), jid.substr(8, 2), jid.substr(10, 2), jid.substr(12, 2), jid.substr(14, 6));
}

Dict summary(const std::string& jid, const Value& load) {
  Dict job{{"Function", load["fun"]},
           {"Arguments", load["arg"]},
           {"Target", load["tgt"]},
           {"Target-type", load["tgt_type"]},
           {"User", load["user"]}};
  if (!load["metadata"].is_none()) job.set("Metadata", load["metadata"]);
  job.set("StartTime", start_time(jid));
  return job;
}

struct JobArgs {
  std::string jid;
  bool returned = true;
  bool missing = false;
};

Value find_job(Context& context, const std::string& jid) {
  Value job = master_of(context).request("job", {{"jid", jid}});
  if (job.is_none()) throw Error("There is no job {}; jobs are kept for keep_jobs_seconds", jid);
  return job;
}

/// Minion to {return, retcode, success, out}.
Dict results(Context& context, const Value& job) {
  Dict all;
  for (const std::string& id : to_strings(job["returned"])) {
    const Value load = master_of(context).request("return", {{"jid", job["load"]["jid"]}, {"id", id}});
    Dict result;
    for (const char* field : {"return", "retcode", "success", "out"}) {
      if (load.is_dict() && load.as_dict().contains(field)) result.set(field, load[field]);
    }
    all.set(id, std::move(result));
  }
  return all;
}

Dict details(Context& context, const std::string& jid) {
  const Value job = find_job(context, jid);
  Dict shown = summary(jid, job["load"]);
  shown.update({{"Minions", job["minions"]}, {"Result", results(context, job)}});
  return shown;
}

Value lookup_jid(Context& context, const JobArgs& a) {
  const Value job = master_of(context).request("job", {{"jid", a.jid}});
  const Dict all = results(context, job);
  Dict values;
  Value outputter;
  for (const auto& [id, result] : a.returned ? all : Dict()) {
    values.set(id, result["return"]);
    if (outputter.is_none()) outputter = result["out"];
  }
  for (const std::string& id : a.missing ? to_strings(job["minions"]) : Strings()) {
    if (!all.contains(id)) values.set(id, "Minion did not return");
  }
  return outputter.truthy() ? Dict{{"outputter", outputter}, {"data", std::move(values)}} : values;
}

Value list_job(Context& context, const JobArgs& a) {
  Dict shown{{"jid", a.jid}};
  shown.update(details(context, a.jid));
  return shown;
}

Value print_job(Context& context, const JobArgs& a) { return Dict{{a.jid, details(context, a.jid)}}; }

Value exit_success(Context& context, const JobArgs& a) {
  const Value job = find_job(context, a.jid);
  Dict verdicts;
  for (const std::string& id : to_strings(job["minions"])) verdicts.set(id, false);
  for (const auto& [id, result] : results(context, job)) {
    verdicts.set(id, result["return"].truthy() && !(result["retcode"].is_int() && result["retcode"].truthy()));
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

/// The digits of a date such as 2030-01-31 12:00, which compare with the start of a job id.
std::string time_digits(const std::string& text) {
  std::string digits;
  std::copy_if(text.begin(), text.end(), std::back_inserter(digits), [](char c) { return c >= '0' && c <= '9'; });
  if (!text.empty() && !glob_match("[0-9][0-9][0-9][0-9]-[0-9][0-9]-[0-9][0-9]*", text)) {
    throw Error("'{}' is not a time in UTC such as '2030-01-31 12:00'", text);
  }
  return digits;
}

bool has_metadata(const Dict& wanted, const Value& load) {
  return wanted.empty() || std::any_of(wanted.begin(), wanted.end(), [&](const Dict::Entry& entry) {
           return load["metadata"][entry.key.str()] == entry.value;
         });
}

Value list_jobs(Context& context, const SearchArgs& a) {
  const std::string end = time_digits(a.end_time);
  Dict found;
  for (Value after = time_digits(a.start_time); !after.is_none();) {
    const Value page = master_of(context).request("jobs", {{"after", after}});
    for (const auto& [jid, load] : page["jobs"].as_dict()) {
      if (fits(a.function, load["fun"]) && fits(a.target, load["tgt"]) && has_metadata(a.metadata, load) &&
          (end.empty() || jid.str() <= end)) {
        found.set(jid, summary(jid.str(), load));
      }
    }
    after = page["next"];
  }
  return found;
}

Value list_jobs_filter(Context& context, const SearchArgs& a) {
  List jobs;
  Value all = list_jobs(context, {});
  for (auto& [jid, job] : all.edit_dict()) {
    job.edit_dict().set("JID", jid);
    if (!a.filter_find_job || job["Function"] != "saltutil.find_job") jobs.push_back(job);
  }
  return List(jobs.end() - std::clamp<std::int64_t>(a.count, 0, std::ssize(jobs)), jobs.end());
}

Value last_run(Context& context, const SearchArgs& a) {
  const Strings jids = list_jobs(context, a).as_dict().key_names();
  return jids.empty() ? Value(false) : print_job(context, {jids.back()});
}

Value active(Context& context, const NoArgs& /*a*/) {
  JobFollower follower(master_of(context), Patience::of(context.config()));
  follower.start({"*", "glob", "saltutil.running"});
  Dict jobs;
  for (const auto& [id, answer] : follower.collect()) {
    for (const Value& job : answer.value.is_list() ? answer.value.as_list() : List()) {
      const std::string jid = job["jid"].str();
      if (!wire::is_valid_jid(jid)) continue;
      if (!jobs.contains(jid)) {
        const Value returned = to_strings(master_of(context).request("job", {{"jid", jid}})["returned"]);
        jobs.set(jid, summary(jid, job)).edit_dict().update({{"Running", List()}, {"Returned", returned}});
      }
      jobs.at(jid).edit_dict().at("Running").edit_list().emplace_back(Dict{{id, job["pid"]}});
    }
  }
  return jobs;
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
  module.function("jobs.active", &active, "Ask every minion what it is running.");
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

}  // namespace brine::master
