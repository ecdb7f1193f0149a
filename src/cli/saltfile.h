#pragma once

#include <string>

#include "base/value.h"

namespace brine::cli {

/// The options that a Saltfile gives `program`. The file is `chosen`, else $SALT_SALTFILE, else ./Saltfile, else
/// ~/.salt/Saltfile.
Dict read_saltfile(const std::string& program, const std::string& chosen);

/// The long flag for which a Saltfile has this name.
std::string flag_for_saltfile_key(const std::string& key);

}  // namespace brine::cli
