#pragma once

#include <string>

#include "base/value.h"

/// How a network interface is written down: in ifupdown's interfaces(5), or in one of RedHat's ifcfg files.
namespace brine::modules {

/// The arguments of network.managed. It remembers which settings were read, so that the others can be warned of.
class InterfaceSettings {
 public:
  InterfaceSettings(std::string interface, std::string kind, bool is_enabled, Dict settings);

  bool has(std::string_view key) const { return !settings_.get(key).is_none(); }
  Value value(std::string_view key);
  /// One line: a list is joined by spaces. Empty when it is not given.
  std::string text(std::string_view key);
  /// `on` or `off` for a setting that is a yes or a no; empty when it is not given.
  std::string choice(std::string_view key, const char* on, const char* off);
  /// Throws when it is not given.
  std::string required(std::string_view key);
  Strings unread() const;

  /// By the kernel's names for them, with the mode as a number.
  Dict bonding_options();

  const std::string name;
  const std::string type;
  const bool enabled;

 private:
  Dict settings_;
  Strings read_;
};

/// Its `auto`, `allow-hotplug` and `iface` stanzas.
Strings ifupdown_stanzas(InterfaceSettings& settings);
/// Takes what the lines of a file say about an interface out of them, and returns it. `place` becomes the line where
/// its first stanza stood, and is left alone when there is none.
Strings take_ifupdown_stanzas(Strings& lines, const std::string& name, std::size_t& place);

/// `hardware_address` is the one that the interface has, if it exists.
Strings ifcfg_lines(InterfaceSettings& settings, const std::string& hardware_address);

}  // namespace brine::modules
