#pragma once

#include <map>
#include <string>

#include "os/place.h"

/// Access lists, SELinux labels, capabilities and the like. Those of a link are its own.
namespace brine::os {

using ExtendedAttributes = std::map<std::string, std::string>;

/// Without those that the kernel derives from the content. None where the file system has none.
ExtendedAttributes extended_attributes(const Place& place);
/// Gives the file these and no others, but for a label that the kernel insists on.
void set_extended_attributes(const Place& place, const ExtendedAttributes& wanted);

}  // namespace brine::os
