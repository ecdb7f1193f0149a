#include "base/data.h"
#include "base/text.h"
#include "formats/yaml.h"
#include "function/daemon.h"
#include "function/job.h"
#include "function/plan.h"
#include "function/registry.h"
#include "modules/schedule/timetable.h"
#include "os/clock.h"
#include "os/files.h"
#include "os/path.h"
#include "os/write.h"

namespace brine::modules {
namespace {

/// The minion's schedule: the daemon's if one is running, else what the settings say.
class Schedule {
 public:
  explicit Schedule(Context& context)
      : context_(context),
        daemon_(context.services().daemon_schedule),
        live_(daemon_ ? daemon_->schedule() : std::nullopt) {
    Value& offline = context.cache<Offline>().table;
    if (offline.is_none()) offline = context.config().get("schedule");
    own = live_ ? live_->own : offline.is_dict() ? offline.as_dict() : Dict();
  }

  /// Entries from the pillar can be listed and run, but are changed there.
  Dict from_pillar() const {
    if (live_) return live_->from_pillar;
    const Value& table = context_.pillar()["schedule"];
    return table.is_dict() ? table.as_dict() : Dict();
  }

  Dict all() const {
    Dict entries = from_pillar();
    entries.update(own);
    return entries;
  }

  bool is_live() const { return live_.has_value(); }
  Value next_run(const std::string& name) const { return live_ ? live_->next_times.get(name) : Value(); }
  Value history(const std::string& name) const { return live_ ? live_->histories.get(name) : Value(); }
  bool run_now(const std::string& name) const { return live_ && daemon_->run_scheduled(name); }

  std::string path() const { return os::join_path(context_.config().text("config_dir"), "minion.d/_schedule.conf"); }

  void commit(bool persist) const {
    if (persist) {
      os::make_directories(os::dir_name(path()));
      os::write_file(path(), formats::write_yaml(Dict{{"schedule", own}}), {.mode = 0600});
    }
    context_.cache<Offline>().table = own;
    if (live_) daemon_->replace_own_schedule(own);
  }

  Dict own;

 private:
  struct Offline {
    Value table;
  };

  Context& context_;
  DaemonSchedule* daemon_;
  std::optional<DaemonSchedule::Tables> live_;
};

/// Keeps two jobs from changing the schedule at once.
std::optional<os::Descriptor> lock_schedule(Context& context) {
  os::make_directories(context.config().text("cachedir"));
  return os::lock_file(os::join_path(context.config().text("cachedir"), "schedule.lock"), true);
}

struct NameArgs {
  std::string name;
  bool persist = true;
  bool test = false;
};

struct EntryArgs : NameArgs {
  Dict options;
};

struct SwitchArgs {
  bool persist = true;
  bool test = false;
};

Value outcome(bool result, std::string comment, Dict changes = {}) {
  return Dict{{"comment", std::move(comment)}, {"result", result}, {"changes", std::move(changes)}};
}

Value missing(const Schedule& schedule, const std::string& name) {
  if (schedule.from_pillar().contains(name))
    return outcome(false, fmt::format("Job {} comes from the pillar; change it there.", name));
  return outcome(false, fmt::format("Job {} does not exist.", name));
}

/// Throws for one that the daemon would leave out.
void check_entry(Context& context, const Dict& entry) {
  const Dict names = entry.contains("when") ? named_times(context.pillar(), context.grains()) : Dict();
  const Timetable checked(spelled_out(entry, names));
}

Dict build_entry(Context& context, const std::string& name, const Dict& options, Dict entry = {}) {
  if (is_schedule_option(name)) throw Error("'{}' is an option of the schedule, and cannot name a job", name);
  if (entry.empty()) entry = {{"maxrunning", 1}, {"name", name}, {"enabled", true}, {"jid_include", true}};
  for (const auto& [key, value] : options)
    entry.set(key == "job_args" ? "args" : key == "job_kwargs" ? "kwargs" : key, value);
  try {
    check_entry(context, entry);
  } catch (const Error& error) {
    throw Error("The job {} cannot be scheduled: {}", name, error.message());
  }
  return entry;
}

Value add(Context& context, const EntryArgs& a) {
  const auto lock = lock_schedule(context);
  Schedule schedule(context);
  if (schedule.all().contains(a.name)) return outcome(false, fmt::format("Job {} already exists in schedule.", a.name));
  schedule.own.set(a.name, build_entry(context, a.name, a.options));
  if (a.test) return outcome(true, fmt::format("Job: {} would be added to schedule.", a.name));
  schedule.commit(a.persist);
  return outcome(true, fmt::format("Added job: {} to schedule.", a.name), {{a.name, "added"}});
}

Value modify(Context& context, const EntryArgs& a) {
  const auto lock = lock_schedule(context);
  Schedule schedule(context);
  const Value old = schedule.own.get(a.name);
  if (!old.is_dict()) return missing(schedule, a.name);
  Dict kept = old.as_dict();
  const Strings timings = split_words("seconds minutes hours days when cron once");
  for (const std::string& given : a.options.key_names()) {
    if (!contains(timings, given)) continue;
    for (const std::string& timing : timings) kept.erase(timing);
  }
  const Value entry = schedule.own.set(a.name, build_entry(context, a.name, a.options, kept));
  if (entry == old) return outcome(true, fmt::format("Job {} in correct state", a.name));
  Dict changes{{a.name, Dict{{"old", old}, {"new", entry}}}};
  if (a.test) return outcome(true, fmt::format("Job: {} would be modified in schedule.", a.name), std::move(changes));
  schedule.commit(a.persist);
  return outcome(true, fmt::format("Modified job: {} in schedule.", a.name), std::move(changes));
}

Value remove(Context& context, const NameArgs& a) {
  const auto lock = lock_schedule(context);
  Schedule schedule(context);
  if (!schedule.own.erase(a.name)) return missing(schedule, a.name);
  if (a.test) return outcome(true, fmt::format("Job: {} would be deleted from schedule.", a.name));
  schedule.commit(a.persist);
  return outcome(true, fmt::format("Deleted Job {} from schedule.", a.name), {{a.name, "removed"}});
}

Value purge(Context& context, const SwitchArgs& a) {
  const auto lock = lock_schedule(context);
  Schedule schedule(context);
  Strings comments;
  Dict changes;
  for (const std::string& name : schedule.own.key_names()) {
    if (is_schedule_option(name)) continue;
    schedule.own.erase(name);
    comments.push_back(a.test ? fmt::format("Job: {} would be deleted from schedule.", name)
                              : fmt::format("Deleted job: {} from schedule.", name));
    if (!a.test) changes.set(name, "removed");
  }
  if (!a.test) schedule.commit(a.persist);
  return Dict{{"comment", comments}, {"result", true}, {"changes", std::move(changes)}};
}

template <bool enabled>
Value switch_job(Context& context, const NameArgs& a) {
  const auto lock = lock_schedule(context);
  Schedule schedule(context);
  const char* word = enabled ? "enabled" : "disabled";
  if (!schedule.own.get(a.name).is_dict()) return missing(schedule, a.name);
  if (a.test) return outcome(true, fmt::format("Job: {} would be {} in schedule.", a.name, word));
  schedule.own.at(a.name).edit_dict().set("enabled", enabled);
  schedule.commit(a.persist);
  return outcome(true, fmt::format("{} Job {} in schedule.", enabled ? "Enabled" : "Disabled", a.name),
                 {{a.name, word}});
}

template <bool enabled>
Value switch_all(Context& context, const SwitchArgs& a) {
  const char* word = enabled ? "enabled" : "disabled";
  if (a.test) return outcome(true, fmt::format("Schedule would be {}.", word));
  const auto lock = lock_schedule(context);
  Schedule schedule(context);
  schedule.own.set("enabled", enabled);
  schedule.commit(a.persist);
  return outcome(true, fmt::format("{} schedule on minion.", enabled ? "Enabled" : "Disabled"), {{"schedule", word}});
}

/// An entry that the daemon leaves out must not look as if it ran.
void mark_if_malformed(Context& context, Value& entry) {
  try {
    check_entry(context, entry.as_dict());
  } catch (const Error& error) {
    entry.edit_dict().update({{"enabled", false}, {"error", "It is never run: " + error.message()}});
  }
}

struct ListArgs {
  bool show_all = false;
  bool show_disabled = true;
  std::string where;
  bool return_yaml = true;
};

Value list(Context& context, const ListArgs& a) {
  const Schedule schedule(context);
  const Value saved = formats::parse_yaml_file(os::read_file_if_exists(schedule.path()).value_or(""), schedule.path());
  Dict shown;
  for (const auto& [name, written] : a.where == "pillar" ? schedule.from_pillar()
                                     : a.where == "opts" ? schedule.own
                                                         : schedule.all()) {
    if (name.str().starts_with("__") && !a.show_all) continue;
    Value entry = written;
    if (!is_schedule_option(name.str()) && entry.is_dict()) {
      if (entry["enabled"].is_none()) entry.edit_dict().set("enabled", true);
      if (entry["name"].is_none()) entry.edit_dict().set("name", name);
      entry.edit_dict().set("saved", !saved["schedule"][name.str()].is_none());
      mark_if_malformed(context, entry);
      if (!entry["enabled"].truthy() && !a.show_disabled) continue;
    }
    shown.set(name, std::move(entry));
  }
  if (shown.empty()) return a.return_yaml ? Value("schedule: {}\n") : Value(Dict{{"schedule", Dict()}});
  return a.return_yaml ? Value(formats::write_yaml(Dict{{"schedule", std::move(shown)}})) : Value(std::move(shown));
}

Value is_enabled(Context& context, const NameArgs& a) {
  const Dict all = Schedule(context).all();
  if (a.name.empty()) return all.get("enabled") != false;
  return all.contains(a.name) ? all.get(a.name) : Dict();
}

struct RunArgs {
  std::string name;
  bool force = false;
};

Value run_job(Context& context, const RunArgs& a) {
  const Schedule schedule(context);
  const Value entry = schedule.all().get(a.name);
  if (entry.is_none()) return outcome(false, fmt::format("Job {} does not exist.", a.name));
  if (entry["enabled"] == false && !a.force) return outcome(true, fmt::format("Job {} is disabled.", a.name));
  if (!schedule.run_now(a.name)) {
    return outcome(false,
                   fmt::format("Failed to run job {} on minion: the daemon is not running, or left it out.", a.name));
  }
  return outcome(true, fmt::format("Scheduling Job {} on minion.", a.name));
}

struct TimeArgs {
  std::string name;
  std::string time;
  std::string new_time;
  std::string format = usual_time_format;
  bool test = false;
};

Value show_next_fire_time(Context& context, const TimeArgs& a) {
  const Value time = Schedule(context).next_run(a.name);
  if (time.is_none()) return Dict{{"comment", "next fire time not available."}, {"result", true}};
  return Dict{{"next_fire_time", os::format_time(time.as_float(), a.format)}, {"result", true}};
}

Value job_status(Context& context, const TimeArgs& a) {
  const Schedule schedule(context);
  const Value entry = schedule.all().get(a.name);
  if (!entry.is_dict()) return Dict();
  Dict status = schedule.history(a.name).is_dict() ? schedule.history(a.name).as_dict() : Dict();
  status.update({{"name", a.name}, {"_next_fire_time", schedule.next_run(a.name)}});
  for (auto& [key, value] : status) {
    if (value.is_float()) value = os::format_time(value.as_float(), a.format);
  }
  status.update(entry.as_dict());
  return status;
}

/// With a `new_time`, the run is made then instead.
Value skip_run(Context& context, const TimeArgs& a) {
  const bool postpones = !a.new_time.empty();
  if (!parse_local_time(a.time, a.format) || (postpones && !parse_local_time(a.new_time, a.format)))
    return Dict{{"comment", "Date string could not be parsed."}, {"result", false}};
  const auto lock = lock_schedule(context);
  Schedule schedule(context);
  if (!schedule.own.get(a.name).is_dict()) return missing(schedule, a.name);
  const auto done = [](std::string comment) { return Dict{{"comment", std::move(comment)}, {"result", true}}; };
  if (a.test) return done(fmt::format("Job: {} would be {} in schedule.", a.name, postpones ? "postponed" : "skipped"));
  if (!schedule.is_live()) return outcome(false, "This call reaches no minion daemon.");
  Dict& entry = schedule.own.at(a.name).edit_dict();
  const auto append = [&](const char* key, const std::string& time) {
    List times = to_list(entry.get(key));
    times.emplace_back(Dict{{"time", time}, {"time_fmt", a.format}});
    entry.set(key, std::move(times));
  };
  append("skip_explicit", a.time);
  if (postpones) append("run_explicit", a.new_time);
  schedule.commit(false);
  return done(fmt::format("{} Job {} in schedule.", postpones ? "Postponed" : "Added Skip", a.name));
}

Value build_item(Context& context, const EntryArgs& a) { return build_entry(context, a.name, a.options); }

struct CopyArgs {
  std::string name;
  std::string target;
  bool test = false;
};

template <bool moves>
Value copy_job(Context& context, const CopyArgs& a) {
  const Schedule schedule(context);
  const Value entry = (moves ? schedule.own : schedule.all()).get(a.name);
  if (!entry.is_dict()) return missing(schedule, a.name);
  if (a.test)
    return outcome(true, fmt::format("Job: {} would be {} from schedule.", a.name, moves ? "moved" : "copied"));
  Dict options = entry.as_dict();
  options.set("name", a.name);
  const Value answers = context.call("publish.publish", {{a.target, "schedule.add", to_job_arguments({{}, options})}});
  if (!answers.truthy()) return outcome(false, "no servers answered the published schedule.add command");
  Strings refusing;
  for (const auto& [minion, answer] : answers.as_dict()) {
    if (answer["result"] != true) refusing.push_back(minion.str());
  }
  if (!refusing.empty())
    return Dict{{"comment", "the following minions return False"}, {"result", false}, {"minions", refusing}};
  if (moves) remove(context, {a.name});
  return Dict{{"comment", moves ? fmt::format("Moved Job {} from schedule.", a.name)
                                : fmt::format("Copied Job {} from schedule to minion(s).", a.name)},
              {"result", true},
              {"minions", answers.as_dict().key_names()}};
}

Value save(Context& context, const NoArgs& /*a*/) {
  const auto lock = lock_schedule(context);
  const Schedule schedule(context);
  schedule.commit(true);
  return outcome(true, fmt::format("Schedule (non-pillar items) saved to {}.", schedule.path()));
}

Value reload(Context& context, const NoArgs& /*a*/) {
  const auto lock = lock_schedule(context);
  Schedule schedule(context);
  schedule.own =
      config::Config::load(config::Role::minion, context.config().text("config_dir")).get("schedule").as_dict();
  schedule.commit(false);
  if (DaemonData* daemon = context.services().daemon_data) daemon->refresh_pillar(true);
  return Dict{{"comment",
               Strings{"Reloaded schedule from pillar on minion.", "Reloaded schedule on minion from schedule.conf."}},
              {"result", true}};
}

/// Sets one entry or, given None, removes it.
Step store_entry(Context& context, const NameArgs& a, Value entry, Dict changes) {
  return {.changes = std::move(changes), .forecast = Dict(), .apply = [&context, &a, entry](Outcome&) {
            const auto lock = lock_schedule(context);
            Schedule schedule(context);
            schedule.own.erase(a.name);
            if (!entry.is_none()) schedule.own.set(a.name, entry);
            schedule.commit(a.persist);
          }};
}

Plan present(Context& context, const EntryArgs& a) {
  const Value old = Schedule(context).own.get(a.name);
  const Value entry = build_entry(context, a.name, a.options);
  if (old == entry) return Plan::nothing(fmt::format("Job {} in correct state", a.name));
  if (old.is_none()) {
    return Plan::of(fmt::format("Job: {} would be added to schedule.", a.name),
                    fmt::format("Adding new job {} to schedule", a.name),
                    store_entry(context, a, entry, {{a.name, "added"}}));
  }
  return Plan::of(fmt::format("Job: {} would be modified in schedule.", a.name),
                  fmt::format("Modifying job {} in schedule", a.name),
                  store_entry(context, a, entry, {{a.name, Dict{{"old", old}, {"new", entry}}}}));
}

Plan absent(Context& context, const NameArgs& a) {
  if (!Schedule(context).own.contains(a.name))
    return Plan::nothing(fmt::format("Job {} not present in schedule", a.name));
  return Plan::of(fmt::format("Job: {} would be deleted from schedule.", a.name),
                  fmt::format("Removed job {} from schedule", a.name),
                  store_entry(context, a, {}, {{a.name, "removed"}}));
}

template <bool enabled>
Plan switched(Context& context, const NameArgs& a) {
  Value entry = Schedule(context).own.get(a.name);
  const char* word = enabled ? "enabled" : "disabled";
  if (!entry.is_dict()) return Plan::nothing(fmt::format("Job {} not present in schedule", a.name));
  if ((entry["enabled"] != false) == enabled) return Plan::nothing(fmt::format("Job {} is already {}", a.name, word));
  entry.edit_dict().set("enabled", enabled);
  return Plan::of(fmt::format("Job: {} would be {} in schedule.", a.name, word),
                  fmt::format("{} job {} from schedule", enabled ? "Enabled" : "Disabled", a.name),
                  store_entry(context, a, entry, {{a.name, word}}));
}

constexpr std::string_view persist_doc = "Also write the schedule to `minion.d/_schedule.conf`.";
constexpr std::string_view test_doc = "Only say what would happen.";
constexpr std::string_view options_doc =
    "`function`, `job_args`, `job_kwargs`; one of `seconds`/`minutes`/`hours`/`days`, `when`, `cron` and `once`; and "
    "`splay`, `range`, `skip_during_range`, `after`, `until`, `maxrunning`, `run_on_start`, `return_job`, `metadata`, "
    "`returner`, `return_config`, `return_kwargs`, `run_after_skip_range`, `dry_run`, `enabled`.";
constexpr std::string_view format_doc = "How times are written, as for strftime.";

template <class A>
Declaration<A> named(Declaration<A> declaration) {
  declaration.required("name", &NameArgs::name, "The job's name.")
      .optional("persist", &NameArgs::persist, persist_doc)
      .inert({"offline"}, "It works whether or not the daemon is running.");
  return declaration;
}

void declare_switch(Declaration<SwitchArgs> declaration) {
  declaration.optional("persist", &SwitchArgs::persist, persist_doc).optional("test", &SwitchArgs::test, test_doc);
}

void declare_single_runs(Module& module) {
  const auto about_run = [&](std::string_view name, std::string_view doc) {
    return module.function(name, &skip_run, doc)
        .required("name", &TimeArgs::name, "The job's name.")
        .required("current_time", &TimeArgs::time, "When it would run.");
  };
  const auto with_options = [](Declaration<TimeArgs> declaration) {
    declaration.optional("time_fmt", &TimeArgs::format, format_doc).optional("test", &TimeArgs::test, test_doc);
  };
  with_options(about_run("schedule.skip_job", "Leave out one run of a scheduled job."));
  with_options(about_run("schedule.postpone_job", "Move one run of a scheduled job.")
                   .required("new_time", &TimeArgs::new_time, "When it runs instead."));
  module.function("schedule.show_next_fire_time", &show_next_fire_time, "Say when a job runs next.")
      .required("name", &TimeArgs::name, "The job's name.")
      .optional("time_fmt", &TimeArgs::format, format_doc);
  module.function("schedule.job_status", &job_status, "Return a job, with its last run and its next.")
      .required("name", &TimeArgs::name, "The job's name.")
      .optional("time_fmt", &TimeArgs::format, format_doc);
}

void declare_copy(Declaration<CopyArgs> declaration) {
  declaration.required("name", &CopyArgs::name, "The job's name.")
      .required("target", &CopyArgs::target, "The minions, on which `peer` must allow `schedule.add`.")
      .optional("test", &CopyArgs::test, test_doc);
}

}  // namespace

void declare_schedule(Module& module) {
  declare_single_runs(module);
  declare_copy(module.function("schedule.copy", &copy_job<false>, "Add a scheduled job to other minions."));
  declare_copy(
      module.function("schedule.move", &copy_job<true>, "Add a scheduled job to other minions, and remove it here."));
  module.function("schedule.build_schedule_item", &build_item, "Return the entry that `schedule.add` would make.")
      .required("name", &NameArgs::name, "The job's name.")
      .keywords("kwargs", &EntryArgs::options, options_doc);
  module.function("schedule.list", &list, "List the scheduled jobs.")
      .optional("show_all", &ListArgs::show_all, "Include those whose names start with two underscores.")
      .optional("show_disabled", &ListArgs::show_disabled, "Include those that are disabled.")
      .optional("where", &ListArgs::where, "Only those from `opts` or from `pillar`.")
      .optional("return_yaml", &ListArgs::return_yaml, "Return YAML text instead of data.")
      .inert({"offline"}, "It works whether or not the daemon is running.")
      .example("salt '*' schedule.list");
  named(module.function("schedule.add", &add, "Add a job to the schedule."))
      .optional("test", &NameArgs::test, test_doc)
      .keywords("kwargs", &EntryArgs::options, options_doc)
      .example("salt '*' schedule.add hourly function=state.apply hours=1 splay=300");
  named(module.function("schedule.modify", &modify, "Change a scheduled job."))
      .optional("test", &NameArgs::test, test_doc)
      .keywords("kwargs", &EntryArgs::options, options_doc);
  named(module.function("schedule.delete", &remove, "Remove a scheduled job."))
      .optional("test", &NameArgs::test, test_doc);
  named(module.function("schedule.enable_job", &switch_job<true>, "Enable a scheduled job."))
      .optional("test", &NameArgs::test, test_doc);
  named(module.function("schedule.disable_job", &switch_job<false>, "Disable a scheduled job."))
      .optional("test", &NameArgs::test, test_doc);
  declare_switch(module.function("schedule.purge", &purge, "Remove every scheduled job that is not from the pillar."));
  declare_switch(module.function("schedule.enable", &switch_all<true>, "Let scheduled jobs run."));
  declare_switch(module.function("schedule.disable", &switch_all<false>, "Stop all scheduled jobs from running."));
  module
      .function("schedule.is_enabled", &is_enabled,
                "Return one job, or without a name whether the schedule is enabled.")
      .optional("name", &NameArgs::name, "The job's name.");
  module.function("schedule.run_job", &run_job, "Start a scheduled job now.")
      .required("name", &RunArgs::name, "The job's name.")
      .optional("force", &RunArgs::force, "Even if it is disabled.");
  module.function("schedule.save", &save, "Write the schedule to `minion.d/_schedule.conf`.");
  module.function("schedule.reload", &reload, "Read the schedule from the settings and the pillar again.");

  named(module.state("schedule.present", &present, "Ensure that a job is scheduled."))
      .keywords("kwargs", &EntryArgs::options, options_doc);
  named(module.state("schedule.absent", &absent, "Ensure that a job is not scheduled."));
  named(module.state("schedule.enabled", &switched<true>, "Ensure that a scheduled job is enabled."));
  named(module.state("schedule.disabled", &switched<false>, "Ensure that a scheduled job is disabled."));
}

}  // namespace brine::modules
