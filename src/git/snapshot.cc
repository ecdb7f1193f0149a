#include "git/snapshot.h"

#include "base/text.h"

namespace brine::git {

bool looks_like_commit(const std::string& name) {
  constexpr std::size_t shortest = 7;
  constexpr std::size_t longest = 64;
  return name.size() >= shortest && name.size() <= longest &&
         name.find_first_not_of("0123456789abcdefABCDEF") == std::string::npos;
}

std::optional<Commit> find_commit(const std::shared_ptr<const Objects>& objects, const std::string& revision) {
  if (contains(revision, "\n")) return std::nullopt;
  // What it lacks is answered with the question and a word, and is no failure.
  const Strings lines = split_lines(objects->repository().run({"cat-file", "--batch-check=%(objectname)"},
                                                              fmt::format("{0}^{{commit}}\n{0}^{{tree}}\n", revision)));
  if (lines.size() != 2 || !looks_like_commit(lines[0]) || !looks_like_commit(lines[1])) return std::nullopt;
  return Commit{lines[0], lines[1], objects};
}

Snapshot::Snapshot(std::string_view refs, std::shared_ptr<const Objects> objects, os::Descriptor hold)
    : objects_(std::move(objects)), hold_(std::move(hold)) {
  for (const std::string& line : split_lines(refs)) {
    const Strings fields = split(line, " ");
    if (fields.size() != 5) continue;
    // An annotated tag has no tree of its own, but points to a commit that has.
    Tip tip = fields[2].empty() ? Tip{fields[3], fields[4]} : Tip{fields[1], fields[2]};
    if (tip.tree.empty()) continue;
    const std::string& ref = fields[0];
    if (ref.starts_with("refs/tags/")) {
      tags_.emplace(split(ref, "/", 2).back(), std::move(tip));
    } else if (ref.starts_with("refs/remotes/")) {
      branches_.emplace(split(ref, "/", 3).back(), std::move(tip));
    }
  }
}

std::optional<Commit> Snapshot::find(const std::string& ref, const Strings& types) const {
  for (const std::string& type : types) {
    if (type == "sha") {
      if (auto commit = find_by_id(ref)) return commit;
      continue;
    }
    const Tips& tips = type == "branch" ? branches_ : tags_;
    if (const auto tip = tips.find(ref); tip != tips.end())
      return Commit{tip->second.commit, tip->second.tree, objects_};
  }
  return std::nullopt;
}

std::optional<Commit> Snapshot::find_by_id(const std::string& id) const {
  constexpr std::size_t most_remembered = 1000;
  if (!looks_like_commit(id)) return std::nullopt;
  const std::lock_guard lock(mutex_);
  if (by_id_.size() > most_remembered) by_id_.clear();
  if (!by_id_.contains(id)) by_id_.emplace(id, find_commit(objects_, id));
  return by_id_.at(id);
}

Strings Snapshot::names(const Strings& types) const {
  Strings names;
  for (const std::string& type : types) {
    if (type == "sha") continue;
    for (const auto& entry : type == "branch" ? branches_ : tags_) names.push_back(entry.first);
  }
  return names;
}

std::set<std::string> Snapshot::commits() const {
  std::set<std::string> commits;
  for (const Tips* tips : {&branches_, &tags_}) {
    for (const auto& entry : *tips) commits.insert(entry.second.commit);
  }
  return commits;
}

}  // namespace brine::git
