#pragma once

#include <string_view>

#include "config/setting.h"

// A debug build does not see the tables, so that a new setting does not make it compile everything again.
#ifdef BRINE_CHECK_SETTING_NAMES
#include "config/setting_tables.h"
#endif

namespace brine::config {

/// The name of a setting. It is made from a literal while compiling, which fails for a name that does not exist.
class SettingName {
 public:
  consteval SettingName(const char* name) : name_(name) {
#ifdef BRINE_CHECK_SETTING_NAMES
    if (!is_setting_name(name_)) there_is_no_such_setting();
#endif
  }
  constexpr SettingName(const Setting& setting) : name_(setting.name) {}

  constexpr std::string_view text() const { return name_; }

 private:
  /// Not constexpr, so that the compiler stops at the call and prints this name.
  static void there_is_no_such_setting() {}

  std::string_view name_;
};

}  // namespace brine::config
