#pragma once

#include "modules/pkg/states.h"

/// Neighbouring `pkg.installed` states share a transaction where each can still report what it would have by itself.
/// The first state runs it, and the others find their part done when their turn comes.
namespace brine::modules {

/// Whether a neighbour's transaction has installed this package for the state at hand, which has yet to report it.
bool is_installed_ahead(Context& context, const std::string& name);

/// Renews the index if that is due, and installs. It adds only this state's own part to `changes`, also when it throws.
void install_with_neighbours(Context& context, const Packages& missing, const PackageStateArgs& args, Dict& changes);

}  // namespace brine::modules
