#pragma once

#include <string>

#include "base/value.h"

namespace brine::changes {

/// A drift report as one page that loads nothing else. It can be read without its script, which adds the filters.
/// `caption` says what was asked, and when.
std::string drift_page(const Value& report, const std::string& caption);

}  // namespace brine::changes
