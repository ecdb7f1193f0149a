#pragma once

#include <string>

#include "function/context.h"

namespace brine::modules {

/// Writes top-level grains to the grains file, and tells this job and the daemon. With `destructive`, None removes one.
void store_grains(Context& context, const Dict& changed, bool destructive = false, bool refresh_pillar = true);

struct GrainEdit {
  std::string path;
  Value value;
  std::string delimiter = ":";
  bool force = false;
  bool destructive = false;
};

/// The top-level grain as the edit would leave it, for store_grains(); empty when it is already so. Throws when the
/// edit would overwrite a list or a dict, or put one in place of a plain value, without `force`.
Dict edited_grain(const Value& grains, const GrainEdit& edit);

}  // namespace brine::modules
