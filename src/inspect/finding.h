#pragma once

#include <string_view>
#include <vector>

#include "base/error.h"
#include "base/value.h"

namespace brine::inspect {

enum class Severity { error, warning, unchecked };

/// A kind of finding.
struct Rule {
  std::string_view id;
  Severity severity;
  std::string_view summary;
};

namespace rules {
inline constexpr Rule pillar{"pillar", Severity::error, "The pillar does not compile."};
inline constexpr Rule sls{"sls", Severity::error, "An SLS or top file is missing or malformed, or repeats an ID."};
inline constexpr Rule target{"target", Severity::error, "A target in a top file is malformed."};
inline constexpr Rule requisite{"requisite", Severity::error,
                                "A requisite or an extend names nothing, or forms a cycle."};
inline constexpr Rule function{"function", Severity::error, "Brine has no such state, function or runner."};
inline constexpr Rule argument{"argument", Severity::error,
                               "An argument is missing, unknown, unsupported or of the wrong type."};
inline constexpr Rule source{"source", Severity::error, "A salt:// source or a pillar key for a file is missing."};
inline constexpr Rule file_template{"template", Severity::error, "The template of a managed file does not render."};
inline constexpr Rule schedule{"schedule", Severity::error, "A scheduled job is malformed, so it would never run."};
inline constexpr Rule reactor{"reactor", Severity::error, "A reactor's file is missing or malformed."};
inline constexpr Rule setting{"setting", Severity::error, "A daemon would not start with this setting."};
inline constexpr Rule ignored_setting{"ignored-setting", Severity::warning, "A setting has no effect."};
inline constexpr Rule passed_over{"passed-over", Severity::warning, "A run passes over this slip, as Salt does."};
inline constexpr Rule ignored_argument{"ignored-argument", Severity::warning, "An argument has no effect."};
inline constexpr Rule unmatched{"unmatched", Severity::warning, "An entry of a top file matches no minion."};
inline constexpr Rule retyped{"retyped", Severity::warning, "YAML gives a value another type than it seems to have."};
inline constexpr Rule custom_code{"custom-code", Severity::warning,
                                  "The tree has a kind of Python module that Brine does not run."};
inline constexpr Rule unchecked{"unchecked", Severity::unchecked,
                                "This depends on the machine, so it was not checked."};

inline constexpr const Rule* all[] = {
    &pillar,        &sls,      &target,      &requisite, &function,        &argument,    &source,
    &file_template, &schedule, &reactor,     &setting,   &ignored_setting, &passed_over, &ignored_argument,
    &unmatched,     &retyped,  &custom_code, &unchecked};
}  // namespace rules

struct Finding {
  const Rule* rule;
  Error error;
};

using Findings = std::vector<Finding>;

/// {file, line, column, text}, or None for an unknown position.
Value place_of(Pos pos);
/// {severity, rule, message, at, notes: [{at, text}]}
Value to_value(const Finding& finding);
/// One for each distinct finding.
List to_values(const Findings& findings);

}  // namespace brine::inspect
