#include "os/entries.h"

#include <unistd.h>

#include <cerrno>

#include "base/error.h"
#include "os/change_watch.h"

namespace brine::os {

void remove_name(const Place& place) {
  announce_change(Change::replace, place);
  if (unlinkat(place.folder(), place.name(), 0) != 0 && errno != ENOENT) throw_errno("remove", place.path());
}

void move_entry(const Place& from, const Place& to) {
  if (to.status()) throw Error("Cannot move {} to {}: File exists", from.path(), to.path());
  if (!watched_rename(from, to)) throw_errno("move", fmt::format("{} to {}", from.path(), to.path()));
}

}  // namespace brine::os
