#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "base/value.h"
#include "config/config.h"

namespace brine {

class Context;
class DaemonData;
class DaemonJobs;
class DaemonSchedule;
class Extensions;
class FileSource;
class MasterLink;
class Observer;
class Orchestrator;
class PillarSource;
class Registry;

/// What a function can reach. None of it is owned: it must outlive the Context.
struct Services {
  const Registry* registry = nullptr;
  FileSource* files = nullptr;
  PillarSource* pillar = nullptr;
  MasterLink* master = nullptr;  // null without a master
  // Null where no minion daemon could be running, as on the master.
  DaemonData* daemon_data = nullptr;
  DaemonJobs* daemon_jobs = nullptr;
  DaemonSchedule* daemon_schedule = nullptr;
  Extensions* extensions = nullptr;      // null where the tree's own code is not run
  Orchestrator* orchestrator = nullptr;  // null outside an orchestration
  Observer* observer = nullptr;          // null unless somebody wants decisions explained
  /// Called on first use of grains, unless set_grains() came before.
  Value (*load_grains)(const config::Config&) = nullptr;
};

/// All that one job runs in: Salt's __opts__, __grains__, __pillar__, __salt__ and __context__. It belongs to one
/// thread. A copy may be given other settings, grains or pillar, and shares the return code and the caches.
class Context {
 public:
  Context(config::Config config, const Services& services);
  Context(const Context& other);
  Context& operator=(const Context& other);
  ~Context();

  const config::Config& config() const { return config_; }
  void set_config(config::Config config);
  const Services& services() const { return services_; }
  Services& services() { return services_; }
  const Registry& registry() const { return *services_.registry; }
  FileSource& files() const { return *services_.files; }

  std::string minion_id() const { return config_.text("id"); }
  /// The environment of the state or template at hand; else the `saltenv` setting; else "base".
  std::string saltenv() const;
  /// Returns what it replaces.
  std::string set_saltenv(std::string saltenv);

  const Value& grains();
  void set_grains(Value grains);
  /// Compiled on first use, unless set_pillar() came before.
  const Value& pillar();
  void set_pillar(Value pillar);

  /// Calls an execution function such as "grains.get".
  Value call(std::string_view function, Args args = {});

  /// The job's return code, which a function sets when it fails without throwing.
  int retcode() const;
  void set_retcode(int retcode);

  /// One T for the whole job, made on first use.
  template <class T>
  T& cache() {
    static const char key = 0;
    return *static_cast<T*>(cached(
        &key, []() -> void* { return new T(); }, [](void* object) { delete static_cast<T*>(object); }));
  }

  /// Grows whenever a state has changed something or a command has run. What is remembered about the machine, such
  /// as the installed packages, holds only while this stays the same.
  unsigned machine_generation() const;
  void machine_may_have_changed();

  std::string jid;            // empty outside a job
  std::string default_runas;  // the `runas` of the state at hand
  /// True while a template or a state is the caller, rather than a person.
  bool nested = false;

 private:
  struct JobState;
  void* cached(const void* key, void* (*make)(), void (*destroy)(void*));

  config::Config config_;
  Services services_;
  std::string saltenv_;
  Value grains_;
  Value pillar_;
  std::shared_ptr<JobState> job_;
};

}  // namespace brine
