#include "base/data.h"

#include "base/log.h"
#include "modules/catalog.h"
#include "pillar/local_pillar.h"
#include "python/attachment.h"
#include "render/file_sources.h"
#include "render/top_file.h"
#include "runners/declarations.h"
#include "runners/runner_state.h"

/// Looking at what the master holds: minion data, the mine and pillar.
namespace brine::runners {
namespace {

/// Minion to its "grains", "pillar" or "mine".
Value cached(Context& context, const TargetArgs& a, std::string_view part) {
  Dict found;
  for (const std::string& id : a.minions(context)) {
    const Value data = master_of(context).request("minion_data", {{"id", id}, {"fresh", found.empty()}})[part];
    found.set(id, data.is_none() ? Value(Dict()) : data);
  }
  return found;
}

Value cached_grains(Context& context, const TargetArgs& a) { return cached(context, a, "grains"); }
Value cached_pillar(Context& context, const TargetArgs& a) { return cached(context, a, "pillar"); }
Value cached_mine(Context& context, const TargetArgs& a) { return cached(context, a, "mine"); }

struct MineArgs : TargetArgs {
  Value function;
};

Value clear(Context& context, const TargetArgs& a, const Strings& parts, const Value& function = {}) {
  for (const std::string& id : a.minions(context)) {
    master_of(context).request("clear_minion_data", {{"id", id}, {"parts", parts}, {"function", function}});
  }
  return true;
}

Value clear_grains(Context& context, const TargetArgs& a) { return clear(context, a, {"grains"}); }
Value clear_pillar(Context& context, const TargetArgs& a) { return clear(context, a, {"pillar"}); }
Value clear_mine(Context& context, const TargetArgs& a) { return clear(context, a, {"mine"}); }
Value clear_all(Context& context, const TargetArgs& a) { return clear(context, a, {"grains", "pillar", "mine"}); }
Value clear_mine_function(Context& context, const MineArgs& a) { return clear(context, a, {"mine"}, a.function); }

Value mine_get(Context& context, const MineArgs& a) {
  return master_of(context).request("mine_get", {{"tgt", a.target}, {"tgt_type", a.target_type}, {"fun", a.function}});
}

Value mine_update(Context& context, const TargetArgs& a) {
  client::JobFollower follower(master_of(context), a.patience(context.config()));
  follower.start(a.job("mine.update"));
  Dict values;
  for (const auto& [id, answer] : follower.collect()) values.set(id, answer.value);
  return values;
}

struct PillarArgs {
  std::string minion = "*";
  std::string saltenv;
  std::string pillarenv;
  Dict grains;
};

/// What the minion last reported, if a master is running to say, under those that are given.
Value grains_of(Context& context, const PillarArgs& a) {
  Dict grains;
  try {
    const Value known = master_of(context).request("minion_data", {{"id", a.minion}, {"fresh", true}})["grains"];
    if (known.is_dict()) grains = known.as_dict();
  } catch (const client::MasterUnreachable& error) {
    log::warning("The minion's grains are not known. {}", error.message());
  }
  grains.set("id", a.minion);
  grains.update(a.grains);
  return grains;
}

Value show_pillar(Context& context, const PillarArgs& a) {
  const PillarRequest request{a.minion, grains_of(context, a), a.saltenv, a.pillarenv};
  Value compiled = pillar::LocalPillar(context.config(), modules::catalog()).compile(request);
  if (compiled["_errors"].truthy()) context.set_retcode(1);
  return compiled;
}

Value show_top(Context& context, const PillarArgs& a) {
  const auto files = render::open_tree(context.config(), render::Tree::pillar);
  Context rendering(context.config().with({{"id", a.minion}}), {.registry = &modules::catalog(), .files = files.get()});
  rendering.set_grains(grains_of(context, a));
  rendering.set_pillar(Dict());
  const python::Attachment own_code(rendering);
  Dict assigned;
  for (const render::Assignment& assignment :
       render::match_top(rendering, render::read_pillar_top(rendering)).assignments) {
    if (!assigned.contains(assignment.saltenv)) assigned.set(assignment.saltenv, List());
    assigned.at(assignment.saltenv).edit_list().push_back(assignment.sls);
  }
  return assigned;
}

constexpr std::string_view target_doc = "The minions.";
constexpr std::string_view type_doc = "The type of the target.";

template <class A>
Declaration<A> of_target(Declaration<A> declaration) {
  declaration.required("tgt", &TargetArgs::target, target_doc).optional("tgt_type", &TargetArgs::target_type, type_doc);
  return declaration;
}

}  // namespace

void declare_cache_runners(Module& module) {
  of_target(module.function("cache.grains", &cached_grains, "Show the grains that minions last reported."))
      .example("salt-run cache.grains 'web*'");
  of_target(module.function("cache.pillar", &cached_pillar, "Show the pillar that minions were last sent."));
  of_target(module.function("cache.mine", &cached_mine, "Show minions' entries in the mine."));
  of_target(module.function("cache.clear_grains", &clear_grains,
                            "Forget minions' grains, and the pillar compiled from them."));
  of_target(module.function("cache.clear_pillar", &clear_pillar, "Forget the pillar that minions were last sent."));
  of_target(module.function("cache.clear_mine", &clear_mine, "Remove minions' entries from the mine."));
  of_target(module.function("cache.clear_all", &clear_all, "Forget minions' grains, pillar and mine."));
  of_target(
      module.function("cache.clear_mine_func", &clear_mine_function, "Remove one entry of some minions from the mine."))
      .required("clear_mine_func_flag", &MineArgs::function, "The entry's name.");
}

void declare_mine_runners(Module& module) {
  module.function("mine.get", &mine_get, "Return what the matching minions have sent to the mine.")
      .required("tgt", &TargetArgs::target, target_doc)
      .required("fun", &MineArgs::function, "The entry's name, or several.")
      .optional("tgt_type", &TargetArgs::target_type, type_doc)
      .example("salt-run mine.get '*' network.ip_addrs");
  of_target(module.function("mine.update", &mine_update, "Make minions update their entries in the mine."));
}

void declare_pillar_runners(Module& module) {
  constexpr std::string_view minion_doc = "The minion's id.";
  module
      .function("pillar.show_pillar", &show_pillar, "Compile a minion's pillar, from the grains that it last reported.")
      .optional("minion", &PillarArgs::minion, minion_doc)
      .optional("saltenv", &PillarArgs::saltenv, "The state environment that templates see.")
      .optional("pillarenv", &PillarArgs::pillarenv, "Only this pillar environment.")
      .keywords("kwargs", &PillarArgs::grains, "Grains to use in place of the minion's.")
      .example("salt-run pillar.show_pillar web1 os=Debian");
  module.function("pillar.show_top", &show_top, "List the pillar files that the top file gives a minion.")
      .optional("minion", &PillarArgs::minion, minion_doc);
}

}  // namespace brine::runners
