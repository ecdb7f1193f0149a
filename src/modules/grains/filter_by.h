#pragma once

#include <string>

#include "base/value.h"

namespace brine::modules {

/// The arguments of `grains.filter_by` and `pillar.filter_by`.
struct FilterByArgs {
  Dict choices;
  std::string path = "os_family";
  Value merge;
  Value fallback = "default";
  Value base;
};

/// The first choice whose key, a glob, matches what `data` has at the path; over `base` and under `merge`.
Value filter_by(const Value& data, const FilterByArgs& args);

/// Lays the dict `merge`, if there is one, over a choice.
Value with_merged(const Value& choice, const Value& merge, bool merge_lists = false);

}  // namespace brine::modules
