#pragma once

#include "function/plan.h"
#include "modules/pkg/packages.h"

namespace brine::modules {

struct PackageStateArgs : PackageArgs {
  std::optional<bool> hold;
  bool replace = false;
  bool all = false;
  std::string watching_function;
};

/// Whether `pkgs` is an empty list, as a template may well make it.
bool asks_for_nothing(const PackageArgs& args);
Plan plan_installed(Context& context, const PackageStateArgs& args);
Plan plan_latest(Context& context, const PackageStateArgs& args);

}  // namespace brine::modules
