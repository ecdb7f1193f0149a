#pragma once

#include <optional>
#include <string>

#include "inspect/compilation.h"

/// Each explanation is plain data, which is printed as JSON or by inspect/text_report.h. Its `found` says whether
/// there is such a key, state or match.
namespace brine::inspect {

/// `key` is a path such as "users:ada:shell"; empty for the whole pillar.
Value explain_pillar(Trees& trees, const Minion& minion, const std::string& key);

/// `id` is an ID or a name; empty for the whole highstate. `compilation` has its states, with Detail::reasons.
Value explain_state(const Compilation& compilation, const std::string& id);
/// The requisites in Graphviz's language: all of them, or those that lead to and from `id`.
std::string requisite_graph(const state::Graph& graph, const std::string& id);

/// With one minion, each term's verdict. With several, how many each term picks.
Value explain_target(Trees& trees, const Fleet& fleet, const Minion* minion, const std::string& expression,
                     const std::string& type);

}  // namespace brine::inspect
