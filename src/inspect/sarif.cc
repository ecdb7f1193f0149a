#include <cctype>

#include "base/text.h"
#include "base/version.h"
#include "inspect/check.h"
#include "inspect/text_report.h"

namespace brine::inspect {
namespace {

std::string uri_of(const std::string& file) {
  const std::string path = relative_to_here(file);
  std::string uri = path.starts_with('/') ? "file://" : "";
  for (const unsigned char c : path) {
    const bool is_plain = (c < 0x80 && std::isalnum(c)) || c == '/' || c == '.' || c == '-' || c == '_';
    uri += is_plain ? std::string(1, static_cast<char>(c)) : fmt::format("%{:02X}", c);
  }
  return uri;
}

Dict location_of(const Value& place) {
  return {{"physicalLocation", Dict{{"artifactLocation", Dict{{"uri", uri_of(place["file"].str())}}},
                                    {"region", Dict{{"startLine", place["line"]}, {"startColumn", place["column"]}}}}}};
}

Value result_of(const Value& problem) {
  std::string text = problem["message"].str();
  if (problem["minions"].truthy()) text += fmt::format(" (on {})", some_of(problem["minions"]));
  List related;
  for (const Value& note : problem["notes"].as_list()) {
    if (note["at"].is_none()) continue;
    Dict location = location_of(note["at"]);
    location.update({{"id", related.size()}, {"message", Dict{{"text", note["text"]}}}});
    related.emplace_back(std::move(location));
  }
  return Dict{{"ruleId", problem["rule"]},
              {"level", problem["severity"] == "unchecked" ? "note" : problem["severity"]},
              {"message", Dict{{"text", text}}},
              {"locations", problem["at"].is_none() ? List() : List{location_of(problem["at"])}},
              {"relatedLocations", std::move(related)},
              {"properties", Dict{{"minions", problem["minions"]}}}};
}

}  // namespace

Value to_sarif(const Value& report) {
  List descriptions;
  for (const Rule* rule : rules::all) {
    descriptions.emplace_back(Dict{{"id", rule->id}, {"shortDescription", Dict{{"text", rule->summary}}}});
  }
  List results;
  for (const Value& problem : report["problems"].as_list()) results.push_back(result_of(problem));
  const Dict driver{{"name", "brine check"}, {"version", brine_version()}, {"rules", std::move(descriptions)}};
  const Dict run{
      {"tool", Dict{{"driver", driver}}}, {"columnKind", "unicodeCodePoints"}, {"results", std::move(results)}};
  return Dict{{"$schema", "https://json.schemastore.org/sarif-2.1.0.json"}, {"version", "2.1.0"}, {"runs", List{run}}};
}

}  // namespace brine::inspect
