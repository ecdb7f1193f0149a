#pragma once

#include <string>

#include "base/value.h"

/// The reports as text for a terminal.
namespace brine::changes {

struct TextStyle {
  bool color = false;
  bool is_whole = false;  // or else what is long is cut short, with a word of that
};

std::string drift_text(const Value& report, TextStyle style);
std::string history_text(const List& runs, TextStyle style);

}  // namespace brine::changes
