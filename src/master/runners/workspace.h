#pragma once

#include <functional>
#include <optional>
#include <string_view>

#include "function/context.h"
#include "master/client/job_follower.h"
#include "pillar/local_pillar.h"
#include "render/file_roots.h"

namespace brine::master {

/// What code that runs on the master itself works with: the master's roots, and a minion's functions.
class Workspace {
 public:
  explicit Workspace(const config::Config& master_config, Orchestrator* orchestrator = nullptr);

  Context& context() { return context_; }

 private:
  render::FileRoots files_;
  pillar::LocalPillar pillar_;
  Context context_;
};

/// What the runners of one call share. Get it with `context.cache<RunnerState>()`.
struct RunnerState {
  std::optional<Client> client;
  std::function<void(std::string_view text)> print;
};

/// Connects on first use.
Client& master_of(Context& context);

/// The arguments of runners that take a target.
struct TargetArgs {
  Value target = "*";
  std::string target_type = "glob";
  std::optional<double> timeout;
  std::optional<double> gather_job_timeout;

  JobSpec job(const std::string& function, List arguments = {}) const {
    return {target, target_type, function, std::move(arguments)};
  }
  Patience patience(const config::Config& config) const;
  /// The accepted minions that it means.
  Strings minions(Context& context) const;
};

}  // namespace brine::master
