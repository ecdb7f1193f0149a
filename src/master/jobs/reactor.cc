#include "master/jobs/reactor.h"

#include "base/data.h"
#include "base/log.h"
#include "base/text.h"
#include "function/job.h"
#include "function/reaction.h"
#include "master/jobs/publishing.h"
#include "messages/runner_job.h"
#include "modules/local_trees.h"
#include "os/files.h"
#include "python/attachment.h"
#include "render/render.h"

namespace brine::master {
namespace {

constexpr std::size_t max_waiting_bytes = std::size_t{32} << 20;
constexpr const char* reactor_user = "Reactor";

/// A reaction to the events of runners would otherwise feed on those of its own.
bool is_of_own_runner(const PackedEvent& event) {
  return (event.tag.starts_with("salt/run/") || event.tag.starts_with("salt/wheel/")) &&
         store::unpack(event.packed)["user"] == reactor_user;
}

Strings local_paths(Context& context, const std::string& file) {
  const auto url = SaltUrl::parse(file, "base");
  if (!url) return os::glob_paths(file);
  const auto path = context.files().fetch(url->saltenv, url->path);
  return path ? Strings{*path} : Strings();
}

}  // namespace

Reactor::Rules::Rules(config::Config settings) : config(std::move(settings)) {
  for (const Value& entry : config.get("reactor").as_list()) {
    if (!entry.is_dict()) throw Error(entry.pos(), "Each entry of 'reactor' must map a tag to a list of files");
    for (const auto& [pattern, files] : entry.as_dict()) all.push_back({pattern.str(), to_strings(files)});
  }
}

Reactor::Reactor(Core& core)
    : core_(core),
      queue_("reactor",
             {static_cast<std::size_t>(std::max<std::int64_t>(core.config.integer("reactor_worker_threads"), 1)),
              max_waiting_bytes}) {
  replace_rules(Rules(core.config));
}

void Reactor::replace_rules(Rules rules) {
  Strings patterns;
  for (const Rules::Rule& rule : rules.all) patterns.push_back(rule.pattern);
  if (rules_) take_events();
  rules_ = std::make_shared<const Rules>(std::move(rules));
  core_.events.listen_only(mailbox_, patterns, EventBus::Scope::this_master);
}

Reactor::~Reactor() { core_.events.forget(mailbox_); }

void Reactor::take_events() {
  const auto limit = static_cast<std::size_t>(std::max<std::int64_t>(core_.config.integer("reactor_worker_hwm"), 1));
  while (const SharedEvent event = mailbox_.take()) {
    if (queue_.depth() >= limit ||
        !queue_.submit({[this, rules = rules_, event] { react(*rules, *event); }, event->packed.size()})) {
      ++core_.metrics.dropped_requests;
      warn_sparingly(
          fmt::format("The reactor is too far behind, and drops the event '{}'; see reactor_worker_hwm", event->tag));
    }
  }
}

void Reactor::react(const Rules& rules, const PackedEvent& event) {
  if (is_of_own_runner(event)) return;
  for (const Rules::Rule& rule : rules.all) {
    if (!glob_match(rule.pattern, event.tag)) continue;
    for (const std::string& file : rule.files) {
      try {
        run_file(rules.config, file, event);
      } catch (const std::exception& error) {
        log::error("The reactor {} failed on '{}': {}", file, event.tag, describe(error));
      }
    }
  }
}

void Reactor::run_file(const config::Config& config, const std::string& file, const PackedEvent& event) {
  modules::LocalTrees trees(config);
  Context context(modules::as_local_minion(config), trees.services());
  const python::Attachment own_code(context, {.is_isolated = true});
  const Strings paths = local_paths(context, file);
  if (paths.empty()) throw Error("There is no such file");
  for (const std::string& path : paths) {
    const Value reactions = render::render_pipeline(
        context, {.local_path = path, .variables = {{"tag", event.tag}, {"data", store::unpack(event.packed)}}});
    if (reactions.is_none()) continue;
    for (const auto& [id, actions] : reactions.as_dict()) {
      for (const auto& [name, arguments] : actions.is_string() ? Dict{{actions, nullptr}} : actions.as_dict()) {
        run_action(name, arguments);
      }
    }
  }
}

void Reactor::start_runner(Job job) {
  job.user = reactor_user;
  try {
    core_.runners.submit({std::move(job)});
  } catch (const Error& error) {
    ++core_.metrics.dropped_requests;
    warn_sparingly("A reaction is dropped: " + error.message());
  }
}

void Reactor::run_action(const Value& name, const Value& arguments) {
  Reaction reaction = Reaction::parse(name, arguments);
  List job_arguments = to_job_arguments(std::move(reaction.args));
  if (reaction.is_runner) {
    const RunnerKind kind = name.str().starts_with("wheel.") ? RunnerKind::wheel : RunnerKind::runner;
    return start_runner(runner_job(reaction.function, std::move(job_arguments), kind));
  }
  Job job = Job::from_load(reaction.options);
  job.function = reaction.function;
  job.arguments = std::move(job_arguments);
  job.user = reactor_user;
  if (publish_job(core_, {job}).jid.empty()) {
    log::warning("No minion matches '{}', the target of the reaction {}", job.target, name);
  }
}

}  // namespace brine::master
