#include "modules/undo/file_restorer.h"

#include <sys/stat.h>

#include <algorithm>

#include "base/digest.h"
#include "base/error.h"
#include "base/text.h"
#include "modules/shared/diff.h"
#include "os/entries.h"
#include "os/path.h"

namespace brine::modules::undo {
namespace {

using Kind = RecordedStep::Kind;

bool is_temporary(const os::Place& place) {
  return glob_match(".brine-????????????????", os::base_name(place.path())) &&
         !place.status().value_or(os::FileStatus{}).is_directory();
}

/// Both are real paths.
bool lies_in(const std::string& tree, const std::string& path) {
  return path.starts_with(tree) && (path.size() == tree.size() || path[tree.size()] == '/');
}

bool is_mount_point(const std::string& path) {
  const auto place = path.empty() ? std::nullopt : find_place(path);
  const Image image = place ? examine(*place) : Image{};
  return image.is_folder() && image.device != examine(place->sibling(".")).device;
}

bool has_attributes_of(const Image& image, const Image& other) {
  return image.has_permissions_of(other) && image.extended == other.extended;
}

/// Whether what lies there needs at most other attributes.
bool can_stay(const RecordedStep& step, const Image& current) {
  const Image& before = step.before;
  if (!current.has_content_of(before)) return false;
  if (!current.is_file() || step.change == os::Change::content) return true;
  if (before.signature.empty() && current.inode != before.inode) return false;  // an archive gives any size and time
  return current.inode == before.inode ? current.links <= before.links : current.links == 1 && before.links == 1;
}

std::string saved_content(const RecordedStep& step) {
  std::string content = step.content.read();
  if (hex_digest("sha256", content) != step.before.signature)
    throw Error("The journal's copy of {} is damaged", step.path);
  return content;
}

/// In this order, since a new owner drops capabilities and the setuid bit, and an access list changes the mode.
void give_attributes(const os::Place& place, const Image& wanted) {
  const Image now = examine(place);
  if (now.uid != wanted.uid || now.gid != wanted.gid) os::set_attributes(place, {.uid = wanted.uid, .gid = wanted.gid});
  os::set_extended_attributes(place, wanted.extended);
  if (examine(place).mode != wanted.mode) os::set_attributes(place, {.mode = wanted.mode});
  if (!examine(place).has_permissions_of(wanted))
    throw Error("Putting back the mode and the owner of {} did not take effect", place.path());
}

/// Not into a file that somebody has put in its place, who could read the old content there or have linked it
/// elsewhere.
bool can_be_written_in_place(const RecordedStep& step, const Image& current) {
  const Image& before = step.before;
  if (step.change != os::Change::content || !before.is_file() || !current.is_file()) return false;
  if (current.inode == before.inode && current.uid == before.uid) return true;
  return current.has_permissions_of(before) && current.links <= before.links;
}

void put_back(const os::Place& place, const RecordedStep& step, const Image& current,
              const std::optional<std::string>& other_name) {
  const Image& before = step.before;
  const std::string content = before.is_file() ? saved_content(step) : "";
  const bool is_renamed_over = (before.is_file() || before.is_link()) && (current.is_file() || current.is_link());
  if (current.is_folder()) {
    os::remove_directory(place);
  } else if (current.exists() && !is_renamed_over) {
    os::remove_name(place);
  }
  if (!before.exists()) return;

  // It is private until it has its own access list, and not that of its folder or of the file that it replaces.
  const bool has_right_list = current.is_file() && current.extended == before.extended;
  const os::Attributes first{has_right_list ? before.mode : S_IRUSR | S_IWUSR, before.uid, before.gid};
  if (other_name) {
    os::make_hard_link(os::Place::without_links(*other_name), place);
  } else if (can_be_written_in_place(step, current)) {
    os::write_in_place(place, content);
    // A file of the kernel's makes of it what it likes.
    Image written = examine(place);
    if (read_content(place, written, std::max<std::uint64_t>(before.size, content.size())) != content)
      throw Error("Putting back the content of {} did not take effect", step.path);
  } else if (before.is_file()) {
    os::write_file(place, content, first);
  } else if (before.is_folder()) {
    os::make_directory(place, {S_IRWXU, before.uid, before.gid});
  } else if (before.is_link()) {
    os::make_symlink(before.signature, place);
  } else {
    os::make_node(place, before.type, before.device_number(), {0, before.uid, before.gid});
  }
  give_attributes(place, before);
  // A file that was overwritten keeps the time of the undo, because programs that read it again look for a later one.
  if (!current.is_file() && !before.is_folder()) os::set_times(place, before.accessed_ns, before.modified_ns);
}

}  // namespace

FileRestorer::FileRestorer(const RecordedRun& run, const Progress& progress, UndoOptions options)
    : run_(run), progress_(progress), options_(options), locations_(run.steps.size()) {
  locate_files();
  find_edits();
  for (std::size_t index = 0; index < run_.steps.size(); ++index) {
    const RecordedStep& step = run_.steps[index];
    if (step.kind == Kind::file) steps_by_path_.emplace(step.path, index);
    if (step.kind == Kind::file && step.before.is_file()) {
      steps_by_inode_.emplace(std::pair(step.before.device, step.before.inode), index);
    }
  }
}

bool FileRestorer::is_pending(const RecordedStep& step) const {
  return step.kind == Kind::file && !progress_.is_done(step);
}

bool FileRestorer::has_moved(const RecordedStep& move) const {
  if (progress_.was_interrupted(move)) return image_at(move.moved_to, false).exists();
  if (move.result) return true;
  // The run was killed before it could tell.
  const Image source = image_at(move.path, false);
  return source.inode != move.before.inode || source.type != move.before.type;
}

void FileRestorer::locate_files() {
  for (std::size_t index = 0; index < run_.steps.size(); ++index) {
    const RecordedStep& step = run_.steps[index];
    if (step.kind == Kind::file) locations_[index] = step.path;
    if (step.kind != Kind::move || progress_.is_done(step) || !has_moved(step)) continue;
    moves_to_take_back_.insert(index);
    for (std::size_t earlier = 0; earlier < index; ++earlier) {
      std::string& location = locations_[earlier];
      if (lies_in(step.moved_to, location)) {
        location.clear();
      } else if (lies_in(step.path, location)) {
        location.replace(0, step.path.size(), step.moved_to);
      }
    }
  }
}

/// A file counts as edited when its content, or its mode and owner, are none that the run found or left.
void FileRestorer::find_edits() {
  struct Question {
    std::set<std::string> paths;
    bool concerns_content = false;
    bool concerns_attributes = false;
    bool can_be_told = true;
  };
  std::map<std::string, Question> questions;
  for (std::size_t index = 0; index < run_.steps.size(); ++index) {
    const RecordedStep& step = run_.steps[index];
    if (step.kind != Kind::file || locations_[index].empty()) continue;
    Question& question = questions[locations_[index]];
    question.paths.insert(step.path);
    if (!is_pending(step)) continue;
    question.concerns_content = question.concerns_content || step.concerns_content();
    question.concerns_attributes = question.concerns_attributes || step.change == os::Change::attributes;
    question.can_be_told = question.can_be_told && step.after && !progress_.was_interrupted(step);
  }
  for (const auto& [location, question] : questions) {
    if (!question.can_be_told) continue;
    const Image current = image_at(location, question.concerns_content || question.concerns_attributes);
    bool knows_permissions = !question.concerns_content && !current.exists();
    // The old permissions were for the old content, and may show a secret that was added since.
    bool knows_content = !question.concerns_content && !(question.concerns_attributes && current.is_file());
    for (const std::string& path : question.paths) {
      for (const Image& known : run_.images.at(path)) {
        knows_permissions = knows_permissions || current.has_permissions_of(known);
        knows_content = knows_content || current.has_content_of(known);
      }
    }
    if (!knows_permissions || !knows_content) edited_.insert(location);
  }
}

void FileRestorer::clear_temporaries() const {
  if (options_.is_dry) return;
  std::set<std::string> folders;
  for (const RecordedStep& step : run_.steps) {
    if (is_pending(step) && (!step.after || progress_.was_interrupted(step))) folders.insert(os::dir_name(step.path));
  }
  const os::WriteAccess own_files(os::WriteAccess::allowed);
  for (const std::string& folder : folders) {
    if (!image_at(folder, false).is_folder()) continue;
    os::Place::without_links(folder).for_each_child([](const os::Place& child) {
      if (is_temporary(child)) os::remove_name(child);
    });
  }
}

Image FileRestorer::image_at(const std::string& path, bool with_content) const {
  const auto place = path.empty() ? std::nullopt : find_place(path);
  Image image = place ? examine(*place) : Image{};
  if (!image.exists()) return image;
  if (with_content) read_content(*place, image, run_.most_file_bytes);
  image.extended = os::extended_attributes(*place);
  return image;
}

Image FileRestorer::current_image(std::size_t index) const {
  const RecordedStep& step = run_.steps[index];
  if (!options_.is_dry) return image_at(step.path, step.concerns_content() || step.before.is_privileged());
  const auto planned = planned_.find(locations_[index]);
  return planned != planned_.end() && !locations_[index].empty() ? planned->second : image_at(locations_[index], true);
}

/// Whether an earlier step is going to replace the file anyway, as when the run made it itself.
bool FileRestorer::is_superseded(std::size_t index) const {
  const auto [first, last] = steps_by_path_.equal_range(run_.steps[index].path);
  for (auto entry = first; entry != last && entry->second < index; ++entry) {
    const RecordedStep& step = run_.steps[entry->second];
    if (is_pending(step) && step.change == os::Change::replace && locations_[entry->second] == locations_[index] &&
        !step.fields["lost"].truthy()) {
      return true;
    }
  }
  return false;
}

bool FileRestorer::would_be_empty(const std::string& folder) const {
  if (!image_at(folder, false).is_folder()) return true;
  bool is_empty = true;
  os::Place::without_links(folder).for_each_child([&](const os::Place& child) {
    const auto planned = planned_.find(child.path());
    const bool would_go = is_temporary(child) || moved_away_.contains(child.path()) ||
                          (planned != planned_.end() && !planned->second.exists());
    is_empty = is_empty && options_.is_dry && would_go;
  });
  return is_empty;
}

bool FileRestorer::has_lost_links(const RecordedStep& step) const {
  const Image& before = step.before;
  if (before.is_folder() || before.links <= 1 || step.change != os::Change::replace) return false;
  std::set<std::string> names;
  bool is_last_chance = !options_.is_dry;
  const auto [first, last] = steps_by_inode_.equal_range({before.device, before.inode});
  for (auto entry = first; entry != last; ++entry) {
    const RecordedStep& other = run_.steps[entry->second];
    names.insert(other.path);
    if (&other < &step && other.change == os::Change::replace) is_last_chance = false;
  }
  const Image current = image_at(step.path, false);
  return (names.size() < before.links || is_last_chance) && (options_.is_dry || current.links < before.links);
}

/// Of a file that had several, one that it has again, or still.
std::optional<std::string> FileRestorer::other_name_of(const RecordedStep& step) const {
  const Image& before = step.before;
  if (!before.is_file() || before.links <= 1 || step.change != os::Change::replace) return std::nullopt;
  const auto [first, last] = steps_by_inode_.equal_range({before.device, before.inode});
  for (auto entry = first; entry != last; ++entry) {
    const RecordedStep& other = run_.steps[entry->second];
    if (other.path == step.path) continue;
    const Image there = image_at(other.path, true);
    const bool is_same_file = progress_.is_done(other) || there.inode == before.inode;
    if (is_same_file && there.has_content_of(before) && has_attributes_of(there, before)) return other.path;
  }
  return std::nullopt;
}

/// Lines are shown only where they are those that the run itself showed.
Value FileRestorer::describe_restoring(std::size_t index, const Image& current) const {
  const RecordedStep& step = run_.steps[index];
  if (!step.before.exists()) return "removed";
  const RecordedState& state = run_.states[step.state];
  if (!state.shows_lines || !step.before.is_file() || !current.is_file() || !step.after ||
      os::base_name(step.path) != os::base_name(state.fields["name"].as_string())) {
    return "restored";
  }
  const auto place = find_place(options_.is_dry ? locations_[index] : step.path);
  Image image = place ? examine(*place) : Image{};
  const auto content = image.is_file() ? read_content(*place, image, max_diff_bytes) : std::nullopt;
  if (!content || !image.has_content_of(*step.after) || image.has_content_of(step.before)) return "restored";
  return Dict{{"diff", describe_change(*content, saved_content(step))}};
}

bool FileRestorer::take_back(std::size_t index, Findings& findings) {
  const RecordedStep& step = run_.steps[index];
  for (const std::string& tree : blocked_) {
    if (step.kind != Kind::file || !lies_in(tree, step.path)) continue;
    left_.insert(step.path);
    throw Error("{} is left alone, because {} could not be put back", step.path, tree);
  }
  try {
    if (step.kind == Kind::file) return restore(index, findings);
    if (moves_to_take_back_.contains(index)) move_back(step, findings);
    return true;
  } catch (const Error&) {
    left_.insert(step.path);
    if (step.kind == Kind::move) blocked_.insert(blocked_.end(), {step.path, step.moved_to});
    if (step.kind == Kind::file && step.change == os::Change::replace && step.before.is_folder())
      blocked_.push_back(step.path);
    throw;
  }
}

void FileRestorer::move_back(const RecordedStep& step, Findings& findings) {
  const auto refuse = [&](const std::string& reason) {
    throw Error("{} is not moved back to {}: {}", step.moved_to, step.path, reason);
  };
  for (const std::string& left : left_) {
    if (lies_in(step.moved_to, left) || lies_in(step.path, left)) refuse(left + " could not be put back first");
  }
  for (const std::string& tree : blocked_) {
    if (lies_in(tree, step.moved_to) || lies_in(tree, step.path)) refuse(tree + " could not be put back first");
  }
  const auto expected_at = [&](const std::string& path) {
    const auto planned = planned_.find(path);
    return planned != planned_.end() ? planned->second : image_at(path, false);
  };
  // A dry run cannot follow a file through several moves.
  if (!options_.is_dry || moves_to_take_back_.size() == 1) {
    if (expected_at(step.path).exists()) refuse("something else is there now");
    if (expected_at(step.moved_to).type != step.before.type) refuse("it is gone");
  }
  findings.before_change();
  if (!options_.is_dry) os::move_entry(os::Place::without_links(step.moved_to), os::Place::without_links(step.path));
  if (options_.is_dry) moved_away_.insert(step.moved_to);
  findings.changes.set(to_valid_utf8(step.path), "moved back from " + to_valid_utf8(step.moved_to));
}

bool FileRestorer::restore(std::size_t index, Findings& findings) {
  const RecordedStep& step = run_.steps[index];
  const Image& before = step.before;
  const std::string& location = locations_[index];
  if (!before.exists() && is_mount_point(options_.is_dry ? location : step.path)) {
    findings.remains.push_back(fmt::format("The folder {} stays, because something is mounted there", step.path));
    return false;
  }
  if (edited_.contains(location) && !options_.force) {
    throw Error("{} was edited since the run, and is left alone; force=True overwrites it", step.path);
  }
  const Image current = current_image(index);
  if (!step.concerns_content() || can_stay(step, current)) {
    restore_attributes(index, current, findings);
    return true;
  }
  if (const Value& reason = step.fields["lost"]; reason.truthy()) {
    if (is_superseded(index)) return true;
    lost_sizes_.insert(before.size);
    throw Error("{} cannot be brought back: {}", step.path, reason);
  }
  if (current.is_file() && lost_sizes_.contains(current.size) && !options_.force) {
    throw Error(
        "{} may be the only copy of a file that cannot be brought back, and is left alone; force=True goes ahead",
        step.path);
  }
  if (current.is_folder() && !would_be_empty(options_.is_dry ? location : step.path)) {
    if (before.exists())
      throw Error("{} cannot be brought back: a folder that is not empty is in its place", step.path);
    findings.remains.push_back(fmt::format("The folder {} stays, because it is not empty", step.path));
    return false;
  }
  Value description = describe_restoring(index, current);
  const auto other_name = other_name_of(step);
  findings.before_change();
  if (options_.is_dry) {
    planned_[location] = before;
  } else {
    put_back(place_to_restore(step.path), step, current, other_name);
    if (before.is_folder()) folder_owners_[step.path] = before.uid;
  }
  findings.changes.set(to_valid_utf8(step.path), std::move(description));
  return true;
}

void FileRestorer::restore_attributes(std::size_t index, const Image& current, Findings& findings) {
  const RecordedStep& step = run_.steps[index];
  const Image& before = step.before;
  if (!current.exists() || !before.exists()) return;
  const bool is_of_times = step.change == os::Change::times;
  if (is_of_times ? current.modified_ns == before.modified_ns : has_attributes_of(current, before)) return;
  // The old permissions were for the old content.
  const bool is_other_program = before.is_privileged() && !current.has_content_of(before);
  const bool is_linked_in = current.is_file() && current.inode != before.inode && current.links > before.links;
  if (current.type != before.type ||
      (!is_of_times && (left_.contains(step.path) || is_other_program || is_linked_in))) {
    if (is_superseded(index)) return;
    throw Error("{} does not get its old attributes, because it is not the file that had them", step.path);
  }
  findings.before_change();
  if (options_.is_dry) {
    Image planned = is_of_times ? current : before;
    planned.signature = current.signature;
    planned.size = current.size;
    planned.modified_ns = current.modified_ns;
    planned_[locations_[index]] = std::move(planned);
  } else if (is_of_times) {
    os::set_times(place_to_restore(step.path), before.accessed_ns, before.modified_ns);
  } else {
    give_attributes(place_to_restore(step.path), before);
    folder_owners_.erase(step.path);
  }
  const std::string key = to_valid_utf8(step.path);
  if (!findings.changes.contains(key))
    findings.changes.set(key, is_of_times ? "times restored" : "permissions restored");
}

/// Whoever owns the folder above could swap one that was just brought back for their own, to be given what it held.
os::Place FileRestorer::place_to_restore(const std::string& path) const {
  os::Place place = os::Place::without_links(path);
  const auto known = folder_owners_.find(os::dir_name(path));
  if (known != folder_owners_.end() && examine(place.sibling(".")).uid != known->second) {
    throw Error("{} is left alone, because its folder has just changed hands", path);
  }
  return place;
}

}  // namespace brine::modules::undo
