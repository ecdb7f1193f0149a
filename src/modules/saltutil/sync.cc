// Copying a tree's own Python to where it is run from.

#include "modules/saltutil/sync.h"

#include <utility>

#include "base/data.h"
#include "base/log.h"
#include "base/text.h"
#include "function/extensions.h"
#include "function/plan.h"
#include "function/registry.h"
#include "function/sources.h"
#include "os/files.h"
#include "os/path.h"
#include "python/folders.h"
#include "render/top_file.h"

namespace brine::modules {
namespace {

/// Brine loads only some of these, but an operator's hooks sync them all.
constexpr std::string_view minion_kinds =
    "beacons clouds engines executors grains log_handlers matchers modules output proxymodules renderers returners sdb "
    "serializers states thorium tops utils wrapper";
constexpr std::string_view master_kinds =
    "cache clouds engines executors fileserver grains modules output pillar proxymodules queues renderers returners "
    "roster runners sdb serializers states thorium tokens tops utils wheel wrapper";

struct SyncArgs {
  std::string name;
  Value environments;
  bool refresh = true;
  Value allowed;
  Value denied;
};

bool is_master(const Context& context) { return context.config().get("__role") == "master"; }

Strings all_kinds(const Context& context) {
  Strings kinds = split_words(is_master(context) ? master_kinds : minion_kinds);
  if (python::reads_roots(context.config())) kinds.emplace_back("pillar");
  return kinds;
}

/// Those in which the top file gives this minion something.
Strings usual_environments(Context& context) {
  if (context.config().flag("saltenv")) return {context.config().text("saltenv")};
  Strings environments;
  try {
    if (!is_master(context) && context.files().environments().size() > 1) {
      for (const render::Assignment& assignment :
           render::match_top(context, render::read_state_top(context)).assignments) {
        if (!contains(environments, assignment.saltenv)) environments.push_back(assignment.saltenv);
      }
    }
  } catch (const Error& error) {
    log::warning("Only 'base' is synced, because the top file failed: {}", error.message());
  }
  return environments.empty() ? Strings{"base"} : environments;
}

/// What was copied, by kind; a kind in which nothing changed is left out.
Dict copy_code(Context& context, const Strings& kinds, const SyncArgs& args) {
  const python::SyncChoice choice{
      args.environments.truthy() ? comma_list(args.environments) : usual_environments(context), args.allowed,
      args.denied};
  // One question to the file server tells that most trees have nothing.
  Strings served;
  for (const std::string& saltenv : choice.environments) {
    for (const std::string& path : context.files().list_files(saltenv, "_"))
      served.push_back(path.substr(1, path.find('/') - 1));
  }
  const Strings held = os::list_directory(os::dir_name(python::synced_folder(context.config(), "modules")));
  Dict changed;
  for (const std::string& kind : kinds) {
    if (!contains(served, kind) && !contains(held, kind)) continue;
    if (const python::Synced synced = python::sync_kind(context, kind, choice); synced.has_changed)
      changed.set(kind, synced.copied);
  }
  if (!changed.empty() && context.services().extensions != nullptr) context.services().extensions->reload();
  return changed;
}

Dict sync_kinds(Context& context, const Strings& kinds, const SyncArgs& args) {
  const Dict changed = copy_code(context, kinds, args);
  if (args.refresh && !is_master(context)) context.call("saltutil.refresh_grains");
  Dict copied;
  for (const std::string& kind : kinds) copied.set(kind, changed.contains(kind) ? changed.get(kind) : Value(List()));
  return copied;
}

Value sync_all(Context& context, const SyncArgs& args) { return sync_kinds(context, all_kinds(context), args); }

Plan plan_sync(Context& context, Strings kinds, const SyncArgs& args) {
  // A dry run copies too, as a dry highstate does: the copies are a cache, and later states need them.
  const Dict changed = copy_code(context, kinds, args);
  if (changed.empty()) return Plan::nothing("No updates to sync");
  const Dict changes = kinds.size() == 1 ? Dict{{"updates", changed.get(kinds.front())}} : changed;
  return Plan::of("The tree's Python was synced, and grains would be refreshed", "Updates synced",
                  {.changes = changes, .apply = [&context, &args](Outcome&) {
                     if (args.refresh && !is_master(context)) context.call("saltutil.refresh_grains");
                   }});
}

Plan sync_all_state(Context& context, const SyncArgs& args) { return plan_sync(context, all_kinds(context), args); }

constexpr std::string_view single_names[] = {
    "saltutil.sync_beacons",   "saltutil.sync_clouds",       "saltutil.sync_engines",      "saltutil.sync_executors",
    "saltutil.sync_grains",    "saltutil.sync_log_handlers", "saltutil.sync_matchers",     "saltutil.sync_modules",
    "saltutil.sync_output",    "saltutil.sync_pillar",       "saltutil.sync_proxymodules", "saltutil.sync_renderers",
    "saltutil.sync_returners", "saltutil.sync_sdb",          "saltutil.sync_serializers",  "saltutil.sync_states",
    "saltutil.sync_thorium",   "saltutil.sync_tops",         "saltutil.sync_utils",        "saltutil.sync_wrapper"};

template <std::size_t number>
std::string kind_number() {
  return split(single_names[number], "_", 1).back();
}

template <std::size_t number>
Value sync_one(Context& context, const SyncArgs& args) {
  return sync_kinds(context, {kind_number<number>()}, args).get(kind_number<number>());
}

template <std::size_t number>
Plan sync_one_state(Context& context, const SyncArgs& args) {
  return plan_sync(context, {kind_number<number>()}, args);
}

Value list_copies(Context& context, const NoArgs&) {
  Dict by_kind;
  for (const std::string& kind : os::list_directory(os::dir_name(python::synced_folder(context.config(), "modules"))))
    by_kind.set(kind, python::module_texts({python::synced_folder(context.config(), kind)}).key_names());
  return by_kind;
}

Value reload(Context& context, const NoArgs&) {
  if (context.services().extensions != nullptr) context.services().extensions->reload();
  return true;
}

void declare_pair(Module& module, std::string_view name, Value (*function)(Context&, const SyncArgs&),
                  Plan (*state)(Context&, const SyncArgs&), std::string_view doc) {
  const auto with_arguments = [](Declaration<SyncArgs> declaration) {
    declaration.optional("saltenv", &SyncArgs::environments, "The environments; those of the top file without it.")
        .optional("refresh", &SyncArgs::refresh, "Then refresh grains and pillar.")
        .optional("extmod_whitelist", &SyncArgs::allowed, "Only these modules.")
        .optional("extmod_blacklist", &SyncArgs::denied, "Not these.")
        .inert({"clean_pillar_cache"}, "The pillar is always compiled anew.");
  };
  with_arguments(module.function(name, function, doc));
  with_arguments(module.state(name, state, doc).required("name", &SyncArgs::name, "Any name."));
}

template <std::size_t... numbers>
void declare_single_kinds(Module& module, std::index_sequence<numbers...> /*all*/) {
  (declare_pair(module, single_names[numbers], &sync_one<numbers>, &sync_one_state<numbers>,
                "Copy one kind of the tree's own Python, and list what was new."),
   ...);
}

}  // namespace

void sync_before_run(Context& context, const Strings& kinds, const std::string& saltenv) {
  const Dict changed =
      copy_code(context, contains(kinds, "all") ? all_kinds(context) : kinds, {.environments = saltenv});
  if (changed.contains("grains") && !is_master(context)) context.call("saltutil.refresh_grains");
  if (changed.contains("beacons") && !is_master(context)) context.call("saltutil.refresh_beacons");
}

Value sync_on_master(Context& context, const std::string& kind, const Dict& choices) {
  const SyncArgs args{
      .environments = choices.get("saltenv"), .allowed = choices.get("allowed"), .denied = choices.get("denied")};
  return kind == "all" ? sync_all(context, args) : sync_kinds(context, {kind}, args).get(kind);
}

void declare_saltutil_sync(Module& module) {
  declare_pair(module, "saltutil.sync_all", &sync_all, &sync_all_state,
               "Copy all of the tree's own Python, and list what was new.");
  declare_single_kinds(module, std::make_index_sequence<std::size(single_names)>());
  module.function_alias("saltutil.sync_outputters", "saltutil.sync_output");
  module.state_alias("saltutil.sync_outputters", "saltutil.sync_output");
  module.function("saltutil.list_extmods", &list_copies, "List the modules that have been copied, by kind.");
  module.function("saltutil.refresh_modules", &reload, "Load the tree's own Python anew, as every job does anyway.")
      .inert({"async"}, "There is nothing to wait for.");
  module.function_alias("saltutil.refresh_matchers", "saltutil.refresh_modules");
}

}  // namespace brine::modules
