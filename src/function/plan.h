#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "base/value.h"

namespace brine {

/// What a state reports. A step adds to it whatever is known only afterwards.
struct Outcome {
  std::optional<bool> result = true;  // nothing: it would change something
  std::string comment{};
  Dict changes{};
  Strings warnings{};

  /// Fails the state; later steps do not run.
  void fail(std::string reason);
};

/// One change to the machine. It runs while the state's arguments and Context are still alive, so it may refer to them.
struct Step {
  /// Reported by a dry run, and by a real one once `apply` has succeeded.
  Dict changes{};
  /// Reported by a dry run in place of `changes`.
  std::optional<Dict> forecast{};
  /// Throwing an Error fails the state with that message.
  std::function<void(Outcome&)> apply{};
};

/// What a state would do. A state only plans, under os::WriteAccess::forbidden, and never learns whether the run is
/// dry; the runner then describes the plan or performs it. Bad input throws, so it fails alike in both modes.
struct Plan {
  std::string would{};  // the comment of a dry run
  std::string did{};    // the comment of a real one, unless a step replaces it
  std::vector<Step> steps{};
  Strings warnings{};
  /// Amends the report of a dry run, where the steps do not say it all. It cannot write either.
  std::function<void(Outcome&)> rehearse{};
  /// Run `mod_watch` after a watched change even though this state changed something itself.
  bool force_mod_watch = false;
  /// The changes are reported, but are too slight for `onchanges`, `watch`, `listen` or `prereq` to react to.
  bool skips_requisites = false;

  /// The machine is as it should be.
  static Plan nothing(std::string comment);
  static Plan of(std::string would, std::string did, Step step);
};

Outcome describe(const Plan& plan);
Outcome perform(const Plan& plan);

}  // namespace brine
