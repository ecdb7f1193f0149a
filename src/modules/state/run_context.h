#pragma once

#include <optional>
#include <string>

#include "function/registry.h"
#include "os/descriptor.h"

namespace brine::modules {

/// What the `state.*` functions that compile SLS files have in common.
struct CompileArgs {
  std::optional<bool> test;
  Value queue;
  Value pillar;
  std::string pillar_enc;
  std::string saltenv;
  std::string pillarenv;
  bool concurrent = false;
  bool force = false;
  std::optional<bool> failhard;
  std::optional<bool> state_events;
};

/// A Context for compiling and running states: the master's settings, the chosen environments and a fresh pillar.
Context make_run_context(Context& caller, const CompileArgs& args);
/// The `pillar` argument, decrypted with this machine's keys if `pillar_enc` says so.
Value pillar_overrides(Context& context, const CompileArgs& args);
void compile_fresh_pillar(Context& context, const Value& overrides);

/// Lets one state run at a time change this machine. It ends with the process, so it cannot go stale.
class RunLock {
 public:
  RunLock(Context& context, const CompileArgs& args);
  RunLock(const RunLock&) = delete;
  RunLock& operator=(const RunLock&) = delete;
  ~RunLock();

  /// Empty when the run may go ahead; else who holds the lock, in Salt's words.
  const std::string& conflict() const { return conflict_; }

 private:
  Context& context_;
  std::optional<os::Descriptor> lock_;
  std::string conflict_;
};

/// The file in the `cachedir` that each run writes anew, once it has the lock.
inline constexpr std::string_view run_description_name = "state.lock.holder";

/// Describes the state run that is under way on this machine, if one is.
std::optional<std::string> running_state_run(const config::Config& config);

}  // namespace brine::modules
