#include "function/context.h"

#include <utility>

#include "function/registry.h"
#include "function/salt_names.h"
#include "function/sources.h"
#include "os/timeline.h"

namespace brine {

struct Context::JobState {
  struct Cache {
    const void* key;
    std::unique_ptr<void, void (*)(void*)> object;
  };

  int retcode = 0;
  int call_depth = 0;
  unsigned machine_generation = 0;
  std::vector<Cache> caches;
};

Context::Context(config::Config config, const Services& services)
    : config_(std::move(config)), services_(services), job_(std::make_shared<JobState>()) {}
Context::Context(const Context& other) = default;
Context& Context::operator=(const Context& other) = default;
Context::~Context() = default;

void Context::set_config(config::Config config) { config_ = std::move(config); }

std::string Context::saltenv() const {
  if (!saltenv_.empty()) return saltenv_;
  return config_.get("saltenv").truthy() ? config_.text("saltenv") : "base";
}

std::string Context::set_saltenv(std::string saltenv) { return std::exchange(saltenv_, std::move(saltenv)); }

const Value& Context::grains() {
  if (!grains_.is_none()) return grains_;
  const os::Timed timed("grains");
  return grains_ = services_.load_grains ? services_.load_grains(config_) : Dict();
}

void Context::set_grains(Value grains) { grains_ = std::move(grains); }

const Value& Context::pillar() {
  if (!pillar_.is_none()) return pillar_;
  if (!services_.pillar) return pillar_ = Dict();
  const os::Timed timed("pillar");
  return pillar_ = services_.pillar->compile({.id = minion_id(),
                                              .grains = grains(),
                                              .saltenv = config_.text("saltenv"),
                                              .pillarenv = config_.text("pillarenv")});
}

void Context::set_pillar(Value pillar) { pillar_ = std::move(pillar); }

Value Context::call(std::string_view function, Args args) {
  const Function* found = registry().find_function(function);
  if (!found) {
    throw Error("{}", with_hint(fmt::format("'{}' is not available", function), NameKind::function, function, *this));
  }
  const BoundArguments arguments(found->signature, args);
  log_unknown_arguments(found->signature, arguments);
  // As when a state run starts itself.
  constexpr int deepest_call = 32;
  if (job_->call_depth == deepest_call)
    throw Error("functions call each other more than {} deep, at {}", deepest_call, function);
  ++job_->call_depth;
  const std::unique_ptr<JobState, void (*)(JobState*)> leave(job_.get(), [](JobState* job) { --job->call_depth; });
  return (*found)(*this, arguments);
}

int Context::retcode() const { return job_->retcode; }
void Context::set_retcode(int retcode) { job_->retcode = retcode; }
unsigned Context::machine_generation() const { return job_->machine_generation; }
void Context::machine_may_have_changed() {
  ++job_->machine_generation;
  if (services_.files) services_.files->forget();  // a change may reach the master's files too, or have waited for them
}

void* Context::cached(const void* key, void* (*make)(), void (*destroy)(void*)) {
  for (const JobState::Cache& cache : job_->caches) {
    if (cache.key == key) return cache.object.get();
  }
  return job_->caches.emplace_back(JobState::Cache{key, {make(), destroy}}).object.get();
}

}  // namespace brine
