#pragma once

#include <functional>
#include <optional>
#include <string_view>

#include "client/job_follower.h"
#include "function/context.h"

namespace brine::runners {

/// What the runners of one call share. Get it with `context.cache<RunnerState>()`.
struct RunnerState {
  std::optional<client::Client> client;
  bool started_by_master = false;
  std::function<void(std::string_view text)> print;
};

/// Connects on first use.
client::Client& master_of(Context& context);

/// The arguments of runners that take a target.
struct TargetArgs {
  Value target = "*";
  std::string target_type = "glob";
  std::optional<double> timeout;
  std::optional<double> gather_job_timeout;

  Job job(const std::string& function, List arguments = {}) const {
    return {target, target_type, function, std::move(arguments)};
  }
  client::Patience patience(const config::Config& config) const;
  /// The accepted minions that it means.
  Strings minions(Context& context) const;
};

}  // namespace brine::runners
