#pragma once

#include "os/place.h"

/// Changing the names in folders that are held open. Neither follows a link, nor takes anything else with it.
namespace brine::os {

/// Of anything but a folder.
void remove_name(const Place& place);
/// Throws when something lies at `to`.
void move_entry(const Place& from, const Place& to);

}  // namespace brine::os
