#pragma once

#include <string>
#include <vector>

#include "modules/pkg/apt_sources.h"
#include "modules/pkg/repositories.h"

/// Launchpad's personal package archives, which are named "ppa:OWNER/ARCHIVE".
namespace brine::modules {

/// The name of the one that `args` is about; empty when it is about another kind of source.
std::string ppa_name(const RepositoryArgs& args);
/// Its entries, under any of the addresses that Launchpad has had; those in use come first.
std::vector<AptEntry> ppa_entries(const std::string& name);

RepositoryChange configure_ppa(Context& context, const RepositoryArgs& args);
/// Removes the credentials that configure_ppa() saved and, with `keyid_ppa`, the key.
void forget_ppa(const RepositoryArgs& args);

}  // namespace brine::modules
