#include "inspect/diff.h"

#include <algorithm>
#include <map>
#include <mutex>
#include <set>

#include "base/digest.h"
#include "base/text.h"
#include "git/view.h"
#include "inspect/mask.h"
#include "inspect/snapshot.h"
#include "modules/shared/diff.h"
#include "os/files.h"
#include "os/path.h"

namespace brine::inspect {
namespace {

struct Change {
  std::string kind;
  std::string name;
  std::string diff;
  Strings keys{};  // of the pillar, such as "changed nginx:port"
};

void add_changed_keys(Strings& keys, const std::string& prefix, const Dict& before, const Dict& after) {
  for (const auto& [key, value] : before) {
    if (!after.find_entry(key)) keys.push_back(fmt::format("removed {}{}", prefix, key));
  }
  for (const auto& [key, value] : after) {
    const Dict::Entry* old = before.find_entry(key);
    if (old && old->value.is_dict() && value.is_dict()) {
      add_changed_keys(keys, fmt::format("{}{}:", prefix, key), old->value.as_dict(), value.as_dict());
    } else if (!old || old->value != value || old->value.kind() != value.kind()) {
      keys.push_back(fmt::format("{} {}{}", old ? "changed" : "added", prefix, key));
    }
  }
}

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
  if (!changes.empty()) add_changed_keys(changes.back().keys, "", before.pillar.as_dict(), after.pillar.as_dict());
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

bool have_same_files(FileSource& before, FileSource& after, const std::string& saltenv) {
  const Strings paths = before.list_files(saltenv, "");
  return paths == after.list_files(saltenv, "") &&
         std::all_of(paths.begin(), paths.end(), [&](const std::string& path) {
           const auto old_path = before.fetch(saltenv, path);
           const auto new_path = after.fetch(saltenv, path);
           return old_path == new_path || (old_path && new_path && os::same_content(*old_path, *new_path));
         });
}

bool have_same_files(FileSource& before, FileSource& after) {
  const Strings environments = before.environments();
  return environments == after.environments() && std::ranges::all_of(environments, [&](const std::string& saltenv) {
           return have_same_files(before, after, saltenv);
         });
}

/// Of a template that one side has rendered, by the name that a Snapshot gives it.
std::string text_of(const DiffSide& side, const std::string& name) {
  std::string path = side.trees.reading->file_named(name);
  if (path.empty() && !side.folder.empty()) path = os::join_path(side.folder, name);
  return path.empty() ? "" : os::read_file_if_exists(path).value_or("");
}

/// Two minions have the same change when the same lines go and come, whatever stands around them.
std::string signature_of(const std::vector<Change>& changes) {
  Digest digest("sha256");
  for (const Change& change : changes) {
    digest.update(fmt::format("{} {}\n", change.kind, change.name));
    for (const std::string& key : sorted(change.keys)) digest.update(key + "\n");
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
  Comparison(const DiffSide& before, const DiffSide& after, const Masking& masking)
      : before_(before), after_(after), masking_(masking) {}

  void add(const std::string& id, const Snapshot& before, const Snapshot& after) {
    std::vector<Change> changes;
    if (!after.is_broken) {
      changes = changes_between(before, after);
      add_edited_sources(changes, before, after);
    }
    const std::string signature = signature_of(changes);
    const Value pillars = List{before.pillar, after.pillar};
    const std::lock_guard lock(mutex_);
    // An edit moves the gaps of the old side, so naming both would name each twice.
    for (const std::string& gap : after.gaps.empty() ? before.gaps : after.gaps) {
      partial_.insert(id);
      const bool may_quote_pillar = !gap.ends_with("was not checked");
      gaps_[may_quote_pillar ? mask_of(pillars).apply(gap) : gap].insert(id);
    }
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
    return {{"changed", listed(changed_)},      {"unchecked", listed(partial_)},
            {"groups", std::move(groups)},      {"errors", described(errors_)},
            {"not_compared", described(gaps_)}, {"undecided", changed_.empty() && !gaps_.empty() && !has_same_trees()}};
  }

 private:
  using MinionsByMessage = std::map<std::string, std::set<std::string>>;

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

  static List described(const MinionsByMessage& problems) {
    List all;
    for (const auto& [message, minions] : problems)
      all.emplace_back(Dict{{"message", message}, {"minions", listed(minions)}});
    return all;
  }

  bool has_same_trees() const {
    if (before_.folder.empty()) return before_.git_tree == after_.git_tree;
    return have_same_files(*before_.trees.state_files, *after_.trees.state_files) &&
           have_same_files(*before_.trees.pillar_files, *after_.trees.pillar_files);
  }

  /// Where the output of a template is not all known, any edit of the template counts as a change.
  void add_edited_sources(std::vector<Change>& changes, const Snapshot& before, const Snapshot& after) const {
    std::map<std::string, bool> sources = before.partly_rendered;
    sources.insert(after.partly_rendered.begin(), after.partly_rendered.end());
    for (const auto& [path, is_pillar] : sources) {
      const std::string old_text = text_of(before_, path);
      const std::string new_text = text_of(after_, path);
      // A mask knows only the secrets that reached this minion's pillar.
      const bool is_withheld = is_pillar && masking_.level != Masking::Level::none;
      if (old_text != new_text) changes.push_back({"source", path, is_withheld ? "" : hunks(old_text, new_text)});
    }
  }

  Mask mask_of(const Value& pillars) const {
    Mask mask;
    if (masking_.level != Masking::Level::none) mask.add_secrets(pillars, masking_.secret_keys);
    if (masking_.level == Masking::Level::all) mask.add(pillars);
    return mask;
  }

  /// Masked. Changes that differ only in what is hidden then become one.
  std::vector<Group> shown_groups() const {
    std::map<std::string, Group> by_signature;
    for (auto [signature, group] : groups_) {
      const Mask mask = mask_of(group.pillars);
      for (Change& change : group.changes) {
        if (change.kind != "source") change.name = mask.apply(change.name);
        change.diff = masked_diff(mask, change.diff);
      }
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
      changes.emplace_back(Dict{
          {"kind", change.kind}, {"name", change.name}, {"diff", to_valid_utf8(change.diff)}, {"keys", change.keys}});
    }
    return Dict{{"minions", listed(group.minions)}, {"changes", std::move(changes)}};
  }

  const DiffSide& before_;
  const DiffSide& after_;
  const Masking& masking_;
  std::mutex mutex_;
  std::set<std::string> changed_;
  std::set<std::string> partial_;
  std::map<std::string, Group> groups_;
  MinionsByMessage errors_;
  MinionsByMessage gaps_;
};

}  // namespace

Value diff(const DiffSide& before, const DiffSide& after, const Fleet& fleet, const Masking& masking,
           const Progress& progress) {
  Comparison comparison(before, after, masking);
  for_each_minion(fleet, progress, [&](const Minion& minion) {
    const Snapshot result(after, minion);
    comparison.add(minion.id, {before, minion}, result);
    return !result.is_broken;
  });
  constexpr std::string_view level_names[] = {"all", "secrets", "none"};
  Dict report{{"old", before.label},
              {"new", after.label},
              {"minions", fleet.size()},
              {"masked", masking.level != Masking::Level::none},
              {"mask", level_names[static_cast<int>(masking.level)]}};
  report.update(comparison.report());
  return report;
}

}  // namespace brine::inspect
