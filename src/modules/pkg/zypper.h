#pragma once

#include "modules/pkg/manager.h"

/// What the rest of `pkg` needs of zypper beyond a PackageManager.
namespace brine::modules {

bool uses_zypper(Context& context);
/// Whether the name is that of a pattern, a product or a patch, as in "pattern:lamp_server".
bool has_zypper_kind(std::string_view name);
/// Fetches one repository's index, and trusts the key that signs it.
void import_zypper_key(Context& context, const std::string& alias);
/// The packages whose name or description matches any of the words, each with its summary.
Dict search_with_zypper(const Strings& words);

}  // namespace brine::modules
