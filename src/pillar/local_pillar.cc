#include "pillar/local_pillar.h"

#include <mutex>

#include "base/log.h"
#include "os/clock.h"
#include "pillar/compiler.h"
#include "python/attachment.h"
#include "render/file_sources.h"

namespace brine::pillar {
namespace {

/// What `pillar_cache` keeps. A minion names the environment, so it gets one place however many it tries.
class Cache {
 public:
  Value find(const PillarRequest& request, double lifetime) {
    const std::lock_guard lock(mutex_);
    const auto found = by_minion_.find(request.id);
    if (found == by_minion_.end() || found->second.environments != environments(request)) return {};
    return os::monotonic_time() - found->second.stored < lifetime ? found->second.pillar.deep_copy() : Value();
  }

  void store(const PillarRequest& request, const Value& pillar) {
    const std::lock_guard lock(mutex_);
    by_minion_[request.id] = {environments(request), os::monotonic_time(), pillar.deep_copy()};
  }

 private:
  struct Stored {
    std::string environments;
    double stored = 0;
    Value pillar;
  };

  static std::string environments(const PillarRequest& request) { return request.pillarenv + "\n" + request.saltenv; }

  std::mutex mutex_;
  std::map<std::string, Stored> by_minion_;
};

Value text_or_none(const std::string& text) { return text.empty() ? Value() : Value(text); }

config::Config settings_for(const config::Config& config, const PillarRequest& request) {
  std::string pillarenv = request.pillarenv;
  if (pillarenv.empty() && config.flag("pillarenv_from_saltenv")) pillarenv = request.saltenv;
  if (pillarenv.empty()) pillarenv = config.text("pillarenv");
  return config.with(
      {{"id", request.id}, {"saltenv", text_or_none(request.saltenv)}, {"pillarenv", text_or_none(pillarenv)}});
}

List report(const std::vector<Problem>& problems, const config::Config& config, const std::string& id) {
  const bool on_master = config.role() == config::Role::master;
  List errors;
  for (const Problem& problem : problems) {
    if (on_master) log::error("Pillar of {}: {}\n{}", id, problem.summary, problem.error.report());
    const bool hide = on_master && config.flag("pillar_safe_render_error");
    errors.emplace_back(problem.summary +
                        (hide ? " Please see master log for details." : "\n" + problem.error.report()));
  }
  return errors;
}

}  // namespace

struct LocalPillar::Parts {
  Parts(config::Config settings, const Registry& registry, std::shared_ptr<git::Reading> commits)
      : config(std::move(settings)),
        files(render::open_tree(config, render::Tree::pillar)),
        reading(std::move(commits)),
        services{.registry = &registry, .files = files.get()} {}

  config::Config config;
  std::unique_ptr<FileSource> files;
  std::shared_ptr<git::Reading> reading;
  Services services;
  Cache cache;
};

LocalPillar::LocalPillar(config::Config config, const Registry& registry, std::shared_ptr<git::Reading> reading)
    : parts_(std::make_shared<Parts>(std::move(config), registry, std::move(reading))) {}

void LocalPillar::replace_settings(const config::Config& config) {
  const std::shared_ptr<Parts> old = parts_.get();
  parts_.replace(std::make_shared<Parts>(config, *old->services.registry, old->reading));
}

LocalPillar::~LocalPillar() = default;

Value LocalPillar::compile(const PillarRequest& request) {
  const std::shared_ptr<Parts> parts = parts_.get();
  const config::Config& config = parts->config;
  const bool cacheable = config.flag("pillar_cache") && !request.overrides.truthy() && !request.external.truthy();
  if (cacheable && !request.bypass_cache) {
    if (Value cached = parts->cache.find(request, config.number("pillar_cache_ttl")); cached.is_dict()) return cached;
  }

  Context context(settings_for(config, request), parts->services);
  context.set_grains(request.grains.is_dict() ? request.grains.deep_copy() : Dict());  // a template may change them
  const python::Attachment own_code(context, {.is_isolated = config.role() == config::Role::master});
  Compiler compiler(context, request.reading ? request.reading : parts->reading);
  Value pillar = compiler.compile(request.overrides, request.external);
  if (config.flag("pillar_opts")) pillar.edit_dict().set("master", config.all().deep_copy());
  if (!compiler.problems().empty()) {
    pillar.edit_dict().set("_errors", report(compiler.problems(), config, request.id));
  } else if (cacheable) {
    parts->cache.store(request, pillar);
  }
  return pillar;
}

}  // namespace brine::pillar
