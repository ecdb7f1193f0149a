#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/value.h"

/// apt's lists of sources: one line each in *.list, or deb822 paragraphs in *.sources.
namespace brine::modules {

struct AptSource {
  bool disabled = false;
  std::string type;
  Dict options;  // as on one line: arch, signed-by, trusted...
  std::string uri;
  std::string suite;
  Strings components;

  /// Nothing for a line that is no source, commented out or not.
  static std::optional<AptSource> parse(std::string_view line);
  std::string line() const;
  std::string paragraph() const;
  /// The same type, address and suite, and a component in common.
  bool overlaps(const AptSource& other) const;
};

/// A source and the lines of its file that define it.
struct AptEntry {
  AptSource source;
  std::string file;
  std::size_t first_line = 0;
  std::size_t end_line = 0;
  bool is_shared = false;  // its paragraph defines other sources too
};

bool is_deb822(std::string_view file);
std::vector<AptEntry> parse_apt_sources(const std::string& file, const Strings& lines);
/// Of /etc/apt/sources.list and sources.list.d.
std::vector<AptEntry> read_apt_sources();

/// The bytes inside an ASCII-armoured OpenPGP block; any other key as it is.
std::string dearmor(const std::string& key);

}  // namespace brine::modules
