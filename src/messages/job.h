#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/value.h"

namespace brine {

/// A function to run, and who is to run it.
struct Job {
  Value target{};
  std::string target_type = "glob";
  Value function{};  // a name, or a list of names
  List arguments{};  // for a list of names, a list of lists
  std::string delimiter = ":";
  Value metadata{};
  bool start_event = false;

  // Given by the master.
  std::string jid{};
  std::string user{};
  std::string peer{};      // the minion that asked for it
  std::string returner{};  // modules of `_returners`, joined by commas

  // Given by the daemon that runs it.
  std::string schedule{};    // the entry that it comes from
  bool unpublished = false;  // no master has heard of it
  bool wants_return = true;
  std::string master{};  // the endpoint that it came from, when there are several
  std::optional<int> pid{};

  /// The fields that Brine does not act on.
  Dict other{};

  /// From and to Salt's "load", which is the form on the wire, in the store and in what users see.
  static Job from_load(const Value& load);
  Dict to_load() const;

  /// The same job for exactly these minions.
  Job for_minions(const Strings& ids) const;
};

/// The job's event "salt/job/JID/`what`".
std::string job_tag(std::string_view jid, std::string_view what);

}  // namespace brine
