#include "modules/state/run_context.h"

#include "base/data.h"
#include "config/settings.h"
#include "formats/yaml.h"
#include "function/sources.h"
#include "os/clock.h"
#include "os/files.h"
#include "os/journal.h"
#include "os/path.h"
#include "os/process.h"
#include "os/timeline.h"
#include "os/write.h"
#include "render/gpg.h"

namespace brine::modules {
namespace {

/// Whether this job holds the lock already, as when a state starts another run.
struct HeldLock {
  bool held = false;
};

std::string lock_path(const config::Config& config) { return os::join_path(config.text("cachedir"), "state.lock"); }
std::string holder_path(const config::Config& config) {
  return os::join_path(config.text("cachedir"), run_description_name);
}

std::string describe_holder(const config::Config& config) {
  const auto holder = os::read_file_if_exists(holder_path(config));
  return holder && !holder->empty() ? *holder : "Another state run is under way";
}

Dict settings_of_master(Context& context) {
  Dict settings;
  for (const auto& [name, value] : context.files().master_settings()) {
    if (name != Value("file_roots") && config::find_setting(config::Role::minion, name.str()))
      settings.set(name, value);
  }
  if (context.config().flag("failhard")) settings.erase("failhard");
  return settings;
}

}  // namespace

void compile_fresh_pillar(Context& context, const Value& overrides) {
  const config::Config& config = context.config();
  if (PillarSource* source = context.services().pillar) {
    const os::Timed timed("pillar");
    std::string pillarenv = config.text("pillarenv");
    if (pillarenv.empty() && config.flag("pillarenv_from_saltenv")) pillarenv = config.text("saltenv");
    context.set_pillar(
        source->compile({context.minion_id(), context.grains(), config.text("saltenv"), pillarenv, overrides}));
  } else if (overrides.truthy()) {
    context.set_pillar(merge_by_strategy(context.pillar(), overrides, "recurse", config.flag("pillar_merge_lists")));
  }
}

Value pillar_overrides(Context& context, const CompileArgs& args) {
  Value overrides = args.pillar;
  if (!args.pillar_enc.empty()) {
    if (args.pillar_enc != "gpg") throw Error("pillar_enc must be gpg, not '{}'", args.pillar_enc);
    overrides = render::decrypt_messages(context, overrides);
    if (overrides.is_string()) overrides = formats::parse_yaml(overrides.as_string());
  }
  if (!overrides.is_none() && !overrides.is_dict()) {
    throw Error("Pillar data must be formatted as a dictionary, such as pillar='{{\"key\": \"value\"}}'");
  }
  return overrides;
}

Context make_run_context(Context& caller, const CompileArgs& args) {
  const config::Config& config = caller.config();
  Dict settings = settings_of_master(caller);
  if (!args.saltenv.empty()) {
    if (config.flag("lock_saltenv") && args.saltenv != config.text("saltenv")) {
      throw Error("lock_saltenv is enabled, saltenv cannot be changed");
    }
    settings.set("saltenv", args.saltenv);
  }
  if (!args.pillarenv.empty()) settings.set("pillarenv", args.pillarenv);
  if (args.failhard) settings.set("failhard", *args.failhard);
  if (args.state_events) settings.set("state_events", *args.state_events);

  caller.grains();  // loaded once, and shared, so that the caller sees what states set
  Context context = caller;
  context.nested = true;
  context.set_saltenv("");
  context.set_config(config.with(settings));
  compile_fresh_pillar(context, pillar_overrides(context, args));
  // A `test: True` grain or pillar key makes runs dry too.
  const Value yes = true;
  const bool dry_by_default =
      config.flag("test") || context.grains()["test"].same_as(yes) || context.pillar()["test"].same_as(yes);
  context.set_config(context.config().with({{"test", args.test.value_or(dry_by_default)}}));
  return context;
}

RunLock::RunLock(Context& context, const CompileArgs& args) : context_(context) {
  const config::Config& config = context.config();
  if (args.concurrent || config.role() == config::Role::master || context.cache<HeldLock>().held) return;
  const os::WriteAccess own_files(os::WriteAccess::allowed);
  const Value& queue = args.queue.is_none() ? config.get("state_queue") : args.queue;
  try {
    os::make_directories(config.text("cachedir"), {.mode = 0700});
    lock_ = os::lock_file(lock_path(config), queue.truthy());
    if (!lock_) {
      constexpr double probe_seconds = 0.05;  // `state.running` holds the lock for an instant, to see if it is free
      os::sleep_seconds(probe_seconds);
      lock_ = os::lock_file(lock_path(config), false);
    }
  } catch (Error& error) {
    error.note({}, "A state run keeps its lock there. Run it as root, or give salt-call a --cachedir of your own");
    throw;
  }
  if (!lock_) {
    conflict_ = describe_holder(config) + ". Add queue=True to wait for it";
    return;
  }
  context.cache<HeldLock>().held = true;
  os::AtomicFile holder(holder_path(config));
  holder.write(fmt::format("The function \"state.apply\" is running as PID {} and was started at {}{}",
                           os::process_id(), os::format_time(os::unix_time(), "%Y, %b %d %H:%M:%S.%f"),
                           context.jid.empty() ? "" : " with jid " + context.jid));
  holder.commit(false);
}

RunLock::~RunLock() {
  if (lock_) context_.cache<HeldLock>().held = false;
}

std::optional<std::string> running_state_run(const config::Config& config) {
  if (!os::is_locked(lock_path(config))) return std::nullopt;
  return describe_holder(config);
}

}  // namespace brine::modules
