#pragma once

#include <string>

#include "function/context.h"

namespace brine {
class Module;
}

namespace brine::modules {

/// What an address such as sdb://profile/key stands for. The profile is a setting or a pillar key that names a
/// `driver`. As in Salt, an address with no such profile stands for itself.
Value look_up_sdb(Context& context, const std::string& address);

/// The settings with the value of each address whose profile is among them. Throws when one of Brine's drivers fails.
config::Config with_sdb_values(const config::Config& config);

/// The same functions serve as runners.
void declare_sdb(Module& module);

}  // namespace brine::modules
