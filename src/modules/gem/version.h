#pragma once

#include <string_view>

namespace brine::modules::gem {

/// Whether `version` meets a RubyGems requirement, such as "1.2", "~> 1.2" or ">= 1, < 3". Throws for one that is none.
bool meets(std::string_view version, std::string_view requirement);

}  // namespace brine::modules::gem
