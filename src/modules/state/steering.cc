// Steering state runs from outside: pausing or ending one that is under way, and asking for one that a person approves.

#include "modules/state/steering.h"

#include <algorithm>

#include "base/text.h"
#include "function/registry.h"
#include "modules/shared/stored_dict.h"
#include "os/clock.h"
#include "os/files.h"
#include "os/path.h"
#include "os/write.h"

namespace brine::modules {
namespace {

constexpr const char* every_state = "__all__";

struct PauseArgs {
  std::string jid;
  std::string id = every_state;
  std::optional<double> seconds;
  Strings jids;
};

bool is_jid(const std::string& text) {
  return !text.empty() && text.find_first_not_of("0123456789_") == std::string::npos;
}

/// By the id of a state: {duration, kill}, both optional.
StoredDict pauses_of(const Context& context, const std::string& jid) {
  if (!is_jid(jid)) throw Error("'{}' is not the id of a job", jid);
  return {context, "state_pause/" + jid};
}

Value pause(Context& context, const PauseArgs& args) {
  const Dict hold = args.seconds.value_or(0) > 0 ? Dict{{"duration", *args.seconds}} : Dict();
  pauses_of(context, args.jid).edit([&](Dict& pauses) { pauses.set(args.id, hold); });
  return {};
}

Value soft_kill(Context& context, const PauseArgs& args) {
  pauses_of(context, args.jid).edit([&](Dict& pauses) { pauses.set(args.id, Dict{{"kill", true}}); });
  return {};
}

Value resume(Context& context, const PauseArgs& args) {
  pauses_of(context, args.jid).edit([&](Dict& pauses) {
    if (args.id == every_state) pauses.clear();
    pauses.erase(args.id);
  });
  return {};
}

Value list_pauses(Context& context, const PauseArgs& args) {
  const Value running = context.call("saltutil.is_running", {{"state.*"}});
  Dict by_job;
  for (const Value& job : running.as_list()) {
    const std::string jid = job["jid"].str();
    const Dict pauses = is_jid(jid) ? pauses_of(context, jid).read() : Dict();
    if (args.jids.empty() ? !pauses.empty() : contains(args.jids, jid)) by_job.set(jid, pauses);
  }
  return by_job;
}

struct RequestArgs {
  Value mods;
  std::string name;
  Dict keywords;

  std::string key() const { return name.empty() ? "default" : name; }
};

StoredDict requests_of(const Context& context) { return {context, "req_state.p"}; }

Value request(Context& context, const RequestArgs& args) {
  Dict keywords = args.keywords;
  keywords.set("test", true);
  Value forecast = context.call("state.apply", {{args.mods}, keywords});
  requests_of(context).edit([&](Dict& requests) {
    requests.set(args.key(), Dict{{"test_run", forecast}, {"mods", args.mods}, {"kwargs", keywords}});
  });
  return forecast;
}

Value check_request(Context& context, const RequestArgs& args) {
  const Dict requests = requests_of(context).read();
  return args.name.empty() ? Value(requests) : requests.contains(args.name) ? requests.get(args.name) : Value(Dict());
}

Value clear_request(Context& context, const RequestArgs& args) {
  bool is_cleared = true;
  requests_of(context).edit([&](Dict& requests) {
    if (args.name.empty()) requests.clear();
    is_cleared = args.name.empty() || requests.erase(args.name);
  });
  return is_cleared;
}

Value run_request(Context& context, const RequestArgs& args) {
  const Value asked = requests_of(context).read().get(args.key());
  if (asked.is_none()) return Dict();
  Dict keywords = asked["kwargs"].as_dict();
  // Salt keeps the request's name, and what the job was published with, among these.
  for (const std::string& key : keywords.key_names()) {
    if (key == "test" || key == "name" || key.starts_with("__")) keywords.erase(key);
  }
  keywords.update(args.keywords);
  Value report = context.call("state.apply", {{asked["mods"]}, keywords});
  if (!keywords.get("test").truthy()) clear_request(context, {.name = args.key()});
  return report;
}

/// Brine caches no compiled states, so this finds only what Salt left.
Value clear_cache(Context& context, const NoArgs&) {
  const std::string folder = context.config().text("cachedir");
  Strings names = os::list_directory(folder);
  std::erase_if(names, [](const std::string& name) { return !name.ends_with(".cache.p"); });
  for (const std::string& name : names) os::remove_file(os::join_path(folder, name));
  return names;
}

}  // namespace

bool may_start_state(Context& context, const std::string& id) {
  constexpr double seconds_between_looks = 0.2;
  if (!is_jid(context.jid)) return true;
  const StoredDict stored = pauses_of(context, context.jid);
  for (const double start = os::monotonic_time();; os::sleep_seconds(seconds_between_looks)) {
    const Dict pauses = stored.read();
    const Value& hold = pauses.get(pauses.contains(id) ? id : every_state);
    if (hold.is_none()) return true;
    if (hold["kill"].truthy()) return false;
    if (hold["duration"].truthy() && os::monotonic_time() - start > hold["duration"].as_float()) return true;
  }
}

bool is_steered(Context& context) { return is_jid(context.jid) && !pauses_of(context, context.jid).read().empty(); }

void forget_pauses(Context& context) {
  if (is_steered(context)) resume(context, {.jid = context.jid});
}

void declare_state_steering(Module& module) {
  const auto of_job = [&](std::string_view name, auto body, std::string_view doc) {
    return module.function(name, body, doc)
        .required("jid", &PauseArgs::jid, "The job.")
        .optional("state_id", &PauseArgs::id, "The ID of a state; whichever is next without it.");
  };
  of_job("state.pause", &pause, "Hold a state run before a state.")
      .optional("duration", &PauseArgs::seconds, "Only for so many seconds.")
      .example("salt '*' state.pause 20300131120000123456 restart-nginx");
  of_job("state.resume", &resume, "Let a paused run go on.");
  of_job("state.soft_kill", &soft_kill, "End a state run before a state, with the results so far.");
  module.function("state.get_pauses", &list_pauses, "Return where the running jobs are to pause.")
      .optional("jid", &PauseArgs::jids, "Only these jobs.");

  constexpr std::string_view name_doc = "The request's name.";
  module.function("state.request", &request, "Make a dry run, and keep it for somebody to approve.")
      .optional("mods", &RequestArgs::mods, "As for `state.apply`.")
      .optional("name", &RequestArgs::name, name_doc)
      .keywords("kwargs", &RequestArgs::keywords, "As for `state.apply`.")
      .outputter("highstate");
  module.function("state.run_request", &run_request, "Apply what was requested.")
      .optional("name", &RequestArgs::name, name_doc)
      .keywords("kwargs", &RequestArgs::keywords, "Arguments in place of the request's.")
      .outputter("highstate");
  module.function("state.check_request", &check_request, "Return the requests.")
      .optional("name", &RequestArgs::name, "Only this one.");
  module.function("state.clear_request", &clear_request, "Drop the requests.")
      .optional("name", &RequestArgs::name, "Only this one.");
  module.function("state.clear_cache", &clear_cache, "Remove the compiled states that Salt cached; Brine caches none.");
}

}  // namespace brine::modules
