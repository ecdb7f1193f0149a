#pragma once

#include <map>
#include <set>

#include "modules/undo/findings.h"
#include "modules/undo/progress.h"

namespace brine::modules::undo {

struct UndoOptions {
  bool is_dry = false;
  bool force = false;
};

/// Takes back the file and move steps of a run, which it is to be given last first.
class FileRestorer {
 public:
  /// It finds out now which files were edited since the run, before the undo's own commands can touch any.
  FileRestorer(const RecordedRun& run, const Progress& progress, UndoOptions options);

  /// Removes the half-written files of a run or an undo that was killed.
  void clear_temporaries() const;
  /// Returns whether the step is done with. Throws for a failure.
  bool take_back(std::size_t index, Findings& findings);
  /// Of a step that is done: whether the file had other names to which the undo cannot link it again.
  bool has_lost_links(const RecordedStep& step) const;

 private:
  bool is_pending(const RecordedStep& step) const;
  bool has_moved(const RecordedStep& move) const;
  void locate_files();
  void find_edits();
  Image image_at(const std::string& path, bool with_content) const;
  Image current_image(std::size_t index) const;
  bool is_superseded(std::size_t index) const;
  bool would_be_empty(const std::string& folder) const;
  std::optional<std::string> other_name_of(const RecordedStep& step) const;
  Value describe_restoring(std::size_t index, const Image& current) const;

  void move_back(const RecordedStep& step, Findings& findings);
  bool restore(std::size_t index, Findings& findings);
  void restore_attributes(std::size_t index, const Image& current, Findings& findings);
  os::Place place_to_restore(const std::string& path) const;

  const RecordedRun& run_;
  const Progress& progress_;
  const UndoOptions options_;
  /// For each step, where the run's later moves have put its file; empty when one of them overwrote it.
  Strings locations_;
  std::set<std::size_t> moves_to_take_back_;
  std::set<std::string> edited_;  // locations
  std::multimap<std::pair<std::uint64_t, std::uint64_t>, std::size_t> steps_by_inode_;
  std::multimap<std::string_view, std::size_t> steps_by_path_;

  std::set<std::string> left_;  // paths at which a step failed
  Strings blocked_;             // trees that are not the ones that earlier steps knew
  std::set<std::uint64_t> lost_sizes_;
  std::map<std::string, unsigned> folder_owners_;  // of those that were brought back
  std::map<std::string, Image> planned_;           // by location, what a dry run would have put there
  std::set<std::string> moved_away_;               // by a dry run
};

}  // namespace brine::modules::undo
