#include "master/reactor.h"

#include "base/data.h"
#include "base/log.h"
#include "base/text.h"
#include "master/jobs.h"
#include "master/runners/runners.h"
#include "master/runners/workspace.h"
#include "os/files.h"
#include "render/render.h"

namespace brine::master {
namespace {

constexpr std::size_t max_waiting_bytes = std::size_t{32} << 20;

/// A reaction's arguments are written as a list of one-entry maps.
Dict gather(const Value& arguments) {
  Dict gathered;
  if (arguments.is_dict()) return arguments.as_dict();
  for (const Value& entry : arguments.is_none() ? List() : arguments.as_list()) gathered.update(entry.as_dict());
  return gathered;
}

/// Takes `arg`, `kwarg` and `args` out of `fields`, and makes a job's arguments of them. With `rest_are_keywords`, the
/// other fields join them.
List take_arguments(Dict& fields, bool rest_are_keywords) {
  const Value listed = fields.get("arg");
  List arguments = listed.is_sequence() ? listed.as_list() : listed.is_none() ? List() : List{listed};
  Dict keywords = gather(fields.get("kwarg"));
  const Value mixed = fields.get("args");
  for (const Value& entry : mixed.is_sequence() ? mixed.as_list() : mixed.is_none() ? List() : List{mixed}) {
    entry.is_dict() ? keywords.update(entry.as_dict()) : arguments.push_back(entry);
  }
  for (const char* name : {"arg", "kwarg", "args"}) fields.erase(name);
  if (rest_are_keywords) keywords.update(fields);
  if (!keywords.empty()) {
    keywords.set("__kwarg__", true);
    arguments.emplace_back(std::move(keywords));
  }
  return arguments;
}

Strings local_paths(Context& context, const std::string& file) {
  const auto url = SaltUrl::parse(file, "base");
  if (!url) return os::glob_paths(file);
  const auto path = context.files().fetch(url->saltenv, url->path);
  return path ? Strings{*path} : Strings();
}

}  // namespace

Reactor::Reactor(Core& core)
    : core_(core),
      queue_("reactor",
             {static_cast<std::size_t>(std::max<std::int64_t>(core.config.integer("reactor_worker_threads"), 1)),
              max_waiting_bytes}) {
  for (const Value& entry : core.config.get("reactor").as_list()) {
    if (!entry.is_dict()) throw Error(entry.pos(), "Each entry of 'reactor' must map a tag to a list of files");
    for (const auto& [pattern, files] : entry.as_dict()) rules_.push_back({pattern.str(), to_strings(files)});
  }
  for (const Rule& rule : rules_) core.events.listen(mailbox_, rule.pattern, EventBus::Scope::this_master);
}

Reactor::~Reactor() { core_.events.forget(mailbox_); }

void Reactor::take_events() {
  while (const SharedEvent event = mailbox_.take()) {
    if (!queue_.submit({[this, event] { react(*event); }, event->packed.size()})) {
      ++core_.metrics.dropped_requests;
      warn_sparingly(fmt::format("The reactor is too far behind, and drops the event '{}'", event->tag));
    }
  }
}

void Reactor::react(const Event& event) {
  for (const Rule& rule : rules_) {
    if (!glob_match(rule.pattern, event.tag)) continue;
    for (const std::string& file : rule.files) {
      try {
        run_file(file, event);
      } catch (const std::exception& error) {
        log::error("The reactor {} failed on '{}': {}", file, event.tag, describe(error));
      }
    }
  }
}

void Reactor::run_file(const std::string& file, const Event& event) {
  Workspace workspace(core_.config);
  const Strings paths = local_paths(workspace.context(), file);
  if (paths.empty()) throw Error("There is no such file");
  for (const std::string& path : paths) {
    const Value reactions = render::render_pipeline(
        workspace.context(),
        {.local_path = path, .variables = {{"tag", event.tag}, {"data", store::unpack(event.packed)}}});
    if (reactions.is_none()) continue;
    for (const auto& [id, actions] : reactions.as_dict()) {
      for (const auto& [name, arguments] : actions.is_string() ? Dict{{actions, nullptr}} : actions.as_dict()) {
        run_action(name.str(), arguments);
      }
    }
  }
}

void Reactor::run_action(const std::string& name, const Value& arguments) {
  const Strings parts = split(name, ".", 1);
  const std::string& kind = parts.front();
  const std::string& function = parts.back();
  Dict fields = gather(arguments);
  if (kind == "runner" || kind == "wheel") {
    const JobResult result = run_runner(core_.config, function, take_arguments(fields, true));
    if (result.threw) throw Error("{}", result.value);
    return;
  }
  if (kind != "local" && kind != "cmd") throw Error("'{}' must start with local., runner. or wheel.", name);

  const List job_arguments = take_arguments(fields, false);
  if (fields.contains("expr_form")) fields.set("tgt_type", Value(fields.get("expr_form")));
  for (const auto& [field, value] : fields) {
    if (!contains({"tgt", "tgt_type", "expr_form", "delimiter", "metadata", "timeout"}, field.str())) {
      throw Error(field.pos(), "'{}' is not supported in a reaction; arguments of {} go under 'args'", field, function);
    }
  }
  if (!fields.contains("tgt")) throw Error(arguments.pos(), "'{}' needs a tgt", name);
  fields.update({{"fun", function}, {"arg", job_arguments}});
  if (publish_job(core_, {fields, "Reactor"})["jid"].is_none()) {
    log::warning("No minion matches '{}', the target of the reaction {}", fields.get("tgt"), name);
  }
}

}  // namespace brine::master
