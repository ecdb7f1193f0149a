#pragma once

#include <string>

#include "modules/pkg/apt_sources.h"
#include "modules/pkg/repositories.h"

/// The keys with which apt checks a source.
namespace brine::modules {

/// The bytes inside an ASCII-armoured OpenPGP block; any other key as it is.
std::string dearmor(const std::string& key);
/// Writes `key` in the form that the name of the file calls for.
void save_keyring(const std::string& keyring, const std::string& key);

/// What makes the source's keyring hold the key that `args` gives, if it gives one.
RepositoryChange configure_apt_key(Context& context, const AptSource& source, const RepositoryArgs& args);
/// Removes the file that configure_apt_key() makes for `keyid`, and whatever apt-key once added.
void remove_apt_keys(Context& context, const RepositoryArgs& args);

}  // namespace brine::modules
