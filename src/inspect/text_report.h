#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "base/value.h"

/// The reports of this layer as text for a person.
namespace brine::inspect {

std::string pillar_text(const Value& report, bool color);
std::string state_text(const Value& report, bool color);
std::string target_text(const Value& report, bool color);
std::string check_text(const Value& report, bool color);
std::string diff_text(const Value& report, bool color);

// Wording that other forms of the reports share.
/// "1 minion", "1,200 minions".
std::string counted(std::size_t count, std::string_view noun);
/// "a, b, c and 7 more".
std::string some_of(const Value& names);
/// A path without the current folder in front.
std::string relative_to_here(const std::string& path);
std::string diff_headline(const Value& report);
Strings diff_remarks(const Value& report);
std::string title_of_change(const Value& change);

}  // namespace brine::inspect
