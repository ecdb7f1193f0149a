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
  /// The same address and suite. apt wants all such sources signed by the same keyring.
  bool has_release_of(const AptSource& other) const;
  /// The same type, address and suite, and a component in common.
  bool overlaps(const AptSource& other) const;
};

/// A source and the lines of its file that define it.
struct AptEntry {
  AptSource source;
  std::string file;
  std::size_t first_line = 0;
  std::size_t end_line = 0;
};

bool is_deb822(std::string_view file);
std::vector<AptEntry> parse_apt_sources(const std::string& file, const Strings& lines);
/// Of /etc/apt/sources.list and sources.list.d, and of `other_file` if that is given.
std::vector<AptEntry> read_apt_sources(const std::string& other_file = "");

/// Puts `source`, or nothing, in the place of an entry. Its comments, and the fields that stay the same, keep their
/// text. A paragraph that defines other sources too is split, so that those are left as they were.
void replace_apt_entry(Strings& lines, const AptEntry& entry, const std::optional<AptSource>& source);

}  // namespace brine::modules
