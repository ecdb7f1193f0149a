#include "inspect/snapshot.h"

#include "base/data.h"
#include "base/digest.h"
#include "base/text.h"
#include "function/passed_over.h"
#include "git/view.h"
#include "inspect/managed_files.h"

namespace brine::inspect {
namespace {

/// Writes data much as YAML does, but never quotes or folds a string, so that a Mask finds it.
void write_outline(std::string& text, const std::string& label, const Value& value, std::size_t indent) {
  text.append(indent, ' ').append(label);
  if (value.is_dict() && value.truthy()) {
    text += '\n';
    for (const Dict::Entry* entry : sorted_entries(value.as_dict()))
      write_outline(text, entry->key.str() + ":", entry->value, indent + 2);
  } else if (value.is_sequence() && value.truthy()) {
    text += '\n';
    for (const Value& item : value.as_list()) {
      const Dict::Entry* only = item.is_dict() && item.as_dict().size() == 1 ? item.as_dict().begin() : nullptr;
      write_outline(text, only ? fmt::format("- {}:", only->key) : "-", only ? only->value : item, indent + 2);
    }
  } else if (value.is_string() && contains(value.as_string(), "\n")) {
    text += value.as_string().ends_with('\n') ? " |\n" : " |-\n";
    for (const std::string& line :
         split(value.as_string().substr(0, value.as_string().size() - (value.as_string().ends_with('\n') ? 1 : 0)),
               "\n")) {
      text.append(indent + 2, ' ').append(line).append("\n");
    }
  } else if (value.is_bytes()) {
    text += fmt::format(" (binary, SHA-256 {})\n", hex_digest("sha256", value.as_string()));
  } else {
    text += value.is_string() ? fmt::format(" '{}'\n", value) : fmt::format(" {}\n", value);
  }
}

std::string outline_of(const state::Graph& graph) {
  std::string text;
  for (std::size_t turn = 0; turn < (graph.run_order.empty() ? graph.states.size() : graph.run_order.size()); ++turn) {
    const std::size_t index = graph.run_order.empty() ? turn : graph.run_order[turn];
    if (index >= graph.states.size()) continue;  // the dry run for a prereq
    const state::LowState& state = graph.states[index];
    Dict arguments = state.arguments;
    arguments.erase("order");  // the place in the list shows it
    arguments.set("name", state.name);
    write_outline(text, fmt::format("{}: {}", state.id, state.full_function()), arguments, 0);
  }
  return text;
}

}  // namespace

Snapshot::Snapshot(const DiffSide& side, const Minion& minion) {
  Compilation compilation(side.trees, minion, Trace::Detail::results);
  compilation.compile_states();
  is_broken = compilation.has_errors();
  pillar = compilation.pillar;
  for (const Dict::Entry* entry : sorted_entries(pillar.as_dict()))
    write_outline(pillar_text, entry->key.str() + ":", entry->value, 0);
  states_text = outline_of(compilation.graph);
  render_files(compilation, [&](const std::string& name, const std::string& content) { files[name] += content; });

  const std::string prefix = side.folder + "/";
  for (const Finding& finding : compilation.all_findings(false)) {
    if (finding.rule->severity == Severity::warning) continue;
    // The line of source is left out: it may hold a secret that never reached the pillar.
    const std::string text = side.trees.with_lasting_paths(as_warning(finding.error));
    (finding.rule->severity == Severity::error ? errors : gaps)
        .insert(side.folder.empty() ? text : replace_all(text, prefix, ""));
  }
  for (const Trace* trace : {&compilation.state_trace, &compilation.pillar_trace}) {
    for (const std::string& path : trace->partly_rendered) {
      Strings names = side.trees.reading->names_of(path);
      if (names.empty() && !side.folder.empty() && path.starts_with(prefix)) names = {path.substr(prefix.size())};
      for (const std::string& name : names) partly_rendered[name] = trace == &compilation.pillar_trace;
    }
  }
}

}  // namespace brine::inspect
