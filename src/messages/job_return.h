#pragma once

#include <string>
#include <string_view>

#include "base/value.h"

namespace brine {

/// What one minion answers to a job.
struct JobReturn {
  std::string jid{};
  std::string minion{};  // filled in by the master, which knows who sent it
  Value value{};
  // For a job of several functions, each is a dict with an entry for each function. Old minions send neither.
  Value retcode{};
  Value success{};
  std::string outputter{};

  // Of the job.
  Value function{};
  Value arguments{};
  std::string schedule{};
  bool unpublished = false;

  /// The fields that Brine does not act on, such as `user` and `metadata`.
  Dict other{};

  /// From and to Salt's "load", which is the form on the wire, in the spool and the store, and in events.
  static JobReturn from_load(const Value& load);
  Dict to_load() const;

  /// Of several return codes, the furthest from 0.
  int worst_retcode() const;
};

std::string return_tag(std::string_view jid, std::string_view minion);

}  // namespace brine
