#include "inspect/diff.h"

#include <algorithm>
#include <map>
#include <mutex>
#include <set>

#include "base/data.h"
#include "base/digest.h"
#include "base/text.h"
#include "inspect/managed_files.h"
#include "inspect/mask.h"
#include "modules/shared/diff.h"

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

/// All that one side gives one minion, as texts.
struct Snapshot {
  Snapshot(const DiffSide& side, const Minion& minion) {
    Compilation compilation(side.trees, minion, Trace::Detail::results);
    compilation.compile_states();
    is_broken = compilation.has_errors();
    pillar = compilation.pillar;
    for (const Dict::Entry* entry : sorted_entries(pillar.as_dict()))
      write_outline(pillar_text, entry->key.str() + ":", entry->value, 0);
    add_states(compilation.graph);
    render_files(compilation, [&](const std::string& name, const std::string& content) { files[name] += content; });
    for (const Finding& finding : compilation.all_findings()) {
      is_partial |= finding.rule->severity == Severity::unchecked;
      if (finding.rule->severity != Severity::error) continue;
      // The line of source is left out: it may hold a secret that never reached the pillar.
      const std::string place = to_string(finding.error.pos());
      errors.insert(replace_all(place + (place.empty() ? "" : ": ") + finding.error.message(), side.folder + "/", ""));
    }
  }

  void add_states(const state::Graph& graph) {
    for (std::size_t turn = 0; turn < (graph.run_order.empty() ? graph.states.size() : graph.run_order.size());
         ++turn) {
      const std::size_t index = graph.run_order.empty() ? turn : graph.run_order[turn];
      if (index >= graph.states.size()) continue;  // the dry run for a prereq
      const state::LowState& state = graph.states[index];
      Dict arguments = state.arguments;
      arguments.erase("order");  // the place in the list shows it
      arguments.set("name", state.name);
      write_outline(states_text, fmt::format("{}: {}", state.id, state.full_function()), arguments, 0);
    }
  }

  Value pillar;
  std::string pillar_text;
  std::string states_text;
  std::map<std::string, std::string> files;
  std::set<std::string> errors;
  bool is_broken = false;
  bool is_partial = false;
};

struct Change {
  std::string kind;
  std::string name;
  std::string diff;
};

std::string hunks(const std::string& before, const std::string& after) {
  const auto is_opaque = [](const std::string& text) {
    return modules::looks_binary(text) || text.size() > modules::max_diff_bytes;
  };
  if (is_opaque(before) || is_opaque(after)) {
    return fmt::format("-(binary or large, SHA-256 {})\n+(binary or large, SHA-256 {})\n", hex_digest("sha256", before),
                       hex_digest("sha256", after));
  }
  const std::string whole = modules::unified_diff(before, after);
  return whole.substr(std::min(whole.find("@@"), whole.size()));
}

std::vector<Change> changes_between(const Snapshot& before, const Snapshot& after) {
  std::vector<Change> changes;
  const auto compare = [&](const char* kind, const std::string& name, const std::string& old_text,
                           const std::string& new_text) {
    if (old_text != new_text) changes.push_back({kind, name, hunks(old_text, new_text)});
  };
  compare("pillar", "", before.pillar_text, after.pillar_text);
  compare("states", "", before.states_text, after.states_text);
  for (const auto& [name, content] : before.files) {
    if (!after.files.contains(name)) compare("file", name, content, "");
  }
  for (const auto& [name, content] : after.files)
    compare("file", name, before.files.contains(name) ? before.files.at(name) : "", content);
  if (before.is_broken)
    changes.push_back({"errors", "", hunks(join({before.errors.begin(), before.errors.end()}, "\n") + "\n", "")});
  return changes;
}

/// Two minions have the same change when the same lines go and come, whatever stands around them.
std::string signature_of(const std::vector<Change>& changes) {
  Digest digest("sha256");
  for (const Change& change : changes) {
    digest.update(fmt::format("{} {}\n", change.kind, change.name));
    for (const std::string& line : split_lines(change.diff, true)) {
      if (line.starts_with('+') || line.starts_with('-')) digest.update(line);
    }
  }
  return digest.finish();
}

std::string masked_diff(const Mask& mask, const std::string& diff) {
  std::string masked;
  for (const std::string& line : split_lines(diff, true)) {
    masked += line.starts_with("@@") ? line : line.substr(0, 1) + mask.apply(std::string_view(line).substr(1));
  }
  return masked;
}

/// Gathers the differences of all minions. Threads may share one.
class Comparison {
 public:
  explicit Comparison(bool masked) : masked_(masked) {}

  void add(const std::string& id, const Snapshot& before, const Snapshot& after) {
    const std::vector<Change> changes = after.is_broken ? std::vector<Change>() : changes_between(before, after);
    const std::string signature = signature_of(changes);
    const Value pillars = List{before.pillar, after.pillar};
    const std::lock_guard lock(mutex_);
    if (before.is_partial || after.is_partial) partial_.insert(id);
    if (!changes.empty() || before.errors != after.errors || before.pillar_text != after.pillar_text)
      changed_.insert(id);
    for (const std::string& error : after.errors) {
      if (after.is_broken || !before.errors.contains(error)) errors_[mask_of(pillars).apply(error)].insert(id);
    }
    if (!changes.empty()) groups_[signature].join({{id}, changes, pillars});
  }

  Dict report() const {
    std::vector<Group> ordered = shown_groups();
    std::sort(ordered.begin(), ordered.end(), [](const Group& left, const Group& right) {
      return left.minions.size() != right.minions.size() ? left.minions.size() > right.minions.size()
                                                         : left.minions < right.minions;
    });
    List groups;
    for (const Group& group : ordered) groups.push_back(describe(group));
    List errors;
    for (const auto& [message, minions] : errors_)
      errors.emplace_back(Dict{{"message", message}, {"minions", listed(minions)}});
    return {{"changed", listed(changed_)},
            {"unchecked", listed(partial_)},
            {"groups", std::move(groups)},
            {"errors", std::move(errors)}};
  }

 private:
  struct Group {
    std::set<std::string> minions;
    std::vector<Change> changes;  // with the context and the pillars of its first minion
    Value pillars;

    void join(Group other) {
      if (minions.empty() || *other.minions.begin() < *minions.begin()) std::swap(*this, other);
      minions.merge(other.minions);
    }
  };

  static Strings listed(const std::set<std::string>& ids) { return {ids.begin(), ids.end()}; }

  Mask mask_of(const Value& pillars) const {
    Mask mask;
    if (masked_) mask.add(pillars);
    return mask;
  }

  /// Masked. Changes that differ only in what is hidden then become one.
  std::vector<Group> shown_groups() const {
    std::map<std::string, Group> by_signature;
    for (auto [signature, group] : groups_) {
      const Mask mask = mask_of(group.pillars);
      for (Change& change : group.changes)
        change = {change.kind, mask.apply(change.name), masked_diff(mask, change.diff)};
      Group& alike = by_signature[signature_of(group.changes)];
      alike.join(std::move(group));
    }
    std::vector<Group> groups;
    for (auto& entry : by_signature) groups.push_back(std::move(entry.second));
    return groups;
  }

  static Value describe(const Group& group) {
    List changes;
    for (const Change& change : group.changes) {
      changes.emplace_back(Dict{{"kind", change.kind}, {"name", change.name}, {"diff", to_valid_utf8(change.diff)}});
    }
    return Dict{{"minions", listed(group.minions)}, {"changes", std::move(changes)}};
  }

  bool masked_;
  std::mutex mutex_;
  std::set<std::string> changed_;
  std::set<std::string> partial_;
  std::map<std::string, Group> groups_;
  std::map<std::string, std::set<std::string>> errors_;
};

}  // namespace

Value diff(const DiffSide& before, const DiffSide& after, const Fleet& fleet, bool masked, const Progress& progress) {
  Comparison comparison(masked);
  for_each_minion(fleet, progress, [&](const Minion& minion) {
    const Snapshot result(after, minion);
    comparison.add(minion.id, {before, minion}, result);
    return !result.is_broken;
  });
  Dict report{{"old", before.label}, {"new", after.label}, {"minions", fleet.size()}, {"masked", masked}};
  report.update(comparison.report());
  return report;
}

}  // namespace brine::inspect
