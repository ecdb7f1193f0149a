#pragma once

#include <string_view>

namespace brine {

/// The Salt release whose behaviour Brine follows. The `saltversion` grain reports it, so trees that test it work.
inline constexpr int salt_major_version = 3008;
inline constexpr int salt_minor_version = 2;

std::string_view brine_version();
/// The commit that was built, or "unknown" outside a checkout.
std::string_view brine_commit();

}  // namespace brine
