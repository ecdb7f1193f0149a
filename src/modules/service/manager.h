#pragma once

#include <memory>
#include <string>

#include "function/context.h"

namespace brine::modules {

/// One init system, driven through its own commands. What fails throws.
class ServiceManager {
 public:
  /// `fixed` is for a unit that can be neither enabled nor disabled.
  enum class Boot { enabled, disabled, fixed };

  explicit ServiceManager(Context& context) : context_(context) {}
  virtual ~ServiceManager() = default;

  virtual Strings all() = 0;
  virtual bool is_available(const std::string& name) = 0;
  virtual bool is_running(const std::string& name) = 0;
  /// Whether it is starting, stopping or waiting to be restarted, and so neither running nor dead.
  virtual bool is_in_transition(const std::string& /*name*/) { return false; }
  virtual Boot boot_setting(const std::string& name) = 0;
  /// Whether the init system keeps track of processes itself, so that a `sig` is of no use.
  virtual bool tracks_processes() const = 0;

  /// `action` is start, stop, restart, reload, force-reload or full-restart.
  virtual void act(const std::string& action, const std::string& name, bool wait) = 0;
  virtual void set_enabled(const std::string& name, bool enabled) = 0;

 protected:
  Context& context_;
};

std::unique_ptr<ServiceManager> make_systemd(Context& context);
std::unique_ptr<ServiceManager> make_sysv(Context& context);
/// The manager that is in charge of `name`, or of the machine when it is empty. Throws for an unfit name.
std::unique_ptr<ServiceManager> service_manager(Context& context, const std::string& name);

// ServiceManager::act(), set_enabled() and set_masked(), so that a state run can undo them.
void act_on_service(Context& context, ServiceManager& manager, const std::string& action, const std::string& name,
                    bool wait, const std::string& signature);
void set_service_enabled(Context& context, ServiceManager& manager, const std::string& name, bool enabled);
void set_service_masked(Context& context, const std::string& name, bool masked, bool runtime);

/// By `signature`, a pattern for command lines, when one is given and of use.
bool service_is_running(ServiceManager& manager, const std::string& name, const std::string& signature);

bool systemd_is_running();
/// Whether systemd is installed and no init system is running, as in a chroot or an image being built.
bool services_are_offline();
/// Under systemd, puts a command in a scope of its own, so that it survives a restart of the minion that it causes.
Strings outside_own_unit(const Context& context, Strings argv);

// Only systemd has these.
bool is_masked(const std::string& name, bool runtime);
void set_masked(Context& context, const std::string& name, bool masked, bool runtime);
Dict unit_properties(const std::string& name);
/// The names of the service units whose file has this state, such as "static".
Strings units_in_state(const std::string& state);

}  // namespace brine::modules
