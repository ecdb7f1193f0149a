#pragma once

#include <memory>
#include <string>

#include "function/context.h"

/// Beacons watch something on the minion, and report it as events.
namespace brine::beacons {

class Beacon {
 public:
  virtual ~Beacon() = default;

  /// What there is to report now: the data of each event, which may have the end of its tag under `tag`.
  virtual List look(Context& context) = 0;
  /// Whether it reports what has happened since it last looked, so that its first look only marks the start.
  virtual bool follows() const { return false; }
  /// When this is readable, look() is called at once, and what it gives is kept for the next report.
  virtual int descriptor() const { return -1; }
  /// A state run begins, during which nothing is reported.
  virtual void pause(Context& /*context*/) {}
};

/// One entry of `beacons`.
struct Definition {
  /// Throws for what is not a list of dicts.
  Definition(std::string beacon_name, Value as_written);

  std::string name;
  Value written;
  Dict options;  // its own, as one dict
  std::string module;
  bool is_enabled = true;
  bool runs_once = false;
  bool pauses_for_states = false;
  double interval = 0;  // 0: `loop_interval`
};

/// Throws for a module that nobody has, and for options that it cannot use. Nothing is watched before the first look().
std::unique_ptr<Beacon> make_beacon(Context& context, const Definition& definition);

/// Brine's own, and those that the tree has files for. Sorted.
Strings available_beacons(const config::Config& config);

/// The beacons of the pillar under the minion's own. Either may be None.
Dict all_beacons(const Value& own, const Value& pillar);

}  // namespace brine::beacons
