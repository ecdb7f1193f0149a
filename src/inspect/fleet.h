#pragma once

#include <cstddef>
#include <functional>
#include <string>
#include <vector>

#include "base/value.h"

/// Answers about the trees before anything runs: `brine explain`, `brine check` and `brine diff`.
namespace brine::inspect {

struct Minion {
  std::string id;
  Value grains;
  Value held_pillar{};  // what a master last gave it; None when that is not known
};

/// Sorted by id.
using Fleet = std::vector<Minion>;

/// Reads a YAML or JSON map from minion id to grains.
Fleet read_fleet(const std::string& path);
/// Throws, with a suggestion, for an id that the fleet lacks.
const Minion& find_minion(const Fleet& fleet, const std::string& id);

/// Told how many minions are done and how many of those failed, by one thread at a time.
using Progress = std::function<void(std::size_t done, std::size_t failed, std::size_t total)>;

/// Calls `work` for each minion, on all cores; it says whether all was well. The first exception ends the work and is
/// thrown again.
void for_each_minion(const Fleet& fleet, const Progress& progress, const std::function<bool(const Minion&)>& work);

}  // namespace brine::inspect
