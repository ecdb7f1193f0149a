#include "inspect/finding.h"

#include <algorithm>

namespace brine::inspect {

Value place_of(Pos pos) {
  const auto location = locate(pos);
  if (!location) return {};
  return Dict{
      {"file", location->file}, {"line", location->line}, {"column", location->column}, {"text", location->line_text}};
}

Value to_value(const Finding& finding) {
  static constexpr std::string_view severities[] = {"error", "warning", "unchecked"};
  List notes;
  for (const Error::Note& note : finding.error.notes())
    notes.emplace_back(Dict{{"at", place_of(note.pos)}, {"text", note.text}});
  return Dict{{"severity", severities[static_cast<int>(finding.rule->severity)]},
              {"rule", finding.rule->id},
              {"message", finding.error.message()},
              {"at", place_of(finding.error.pos())},
              {"notes", std::move(notes)}};
}

List to_values(const Findings& findings) {
  List values;
  for (const Finding& finding : findings) {
    Value value = to_value(finding);
    if (std::find(values.begin(), values.end(), value) == values.end()) values.push_back(std::move(value));
  }
  return values;
}

}  // namespace brine::inspect
