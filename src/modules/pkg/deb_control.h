#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "modules/pkg/attribution.h"
#include "modules/pkg/listings.h"

/// Reading Debian's control format.
namespace brine::modules {

/// What dpkg-query would list, from dpkg's status file, which takes a tenth of the time. Nothing whenever dpkg-query
/// could know better: with a journal pending, another database or another dpkg-query, or a file that looks wrong.
std::optional<DpkgListing> read_dpkg_status();
/// Nothing for a text that dpkg did not write so, or that lacks dpkg's own entry, which tells the architecture.
std::optional<DpkgListing> parse_dpkg_status(std::string_view text);

/// What `dpkg-deb --info` prints. Recommended packages are optional dependencies `with_recommends`, and else none.
NewPackage parse_deb_info(std::string_view text, bool with_recommends);

}  // namespace brine::modules
