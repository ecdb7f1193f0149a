#pragma once

#include <map>
#include <optional>
#include <vector>

#include "modules/undo/image.h"
#include "modules/undo/journals.h"
#include "modules/undo/records.h"
#include "os/change_watch.h"

/// A journal, read. Each process of the run has left a file "changes-...", whose records say in `is` what they are:
///
///     head, finish      its first, and the last of a run that was not killed
///     state, end        around the steps of a state, which they name by its number in the file
///     file, move, setting, command, note, share      the steps
///     after             what lay at a path once a state, or the run, was done with it
///     result            what came of a move or a setting, which it names by its number among the file's steps
///     words             what was asked of such a setting
namespace brine::modules::undo {

inline constexpr std::string_view changes_prefix = "changes-";

/// As journals have it.
std::string_view name_of(os::Change change);

struct RecordedState {
  /// id, name, module, sls, no_log, is_reaction, and the services that watch it.
  Value fields;
  bool has_ended = false;
  bool reported_changes = false;
  bool shows_lines = false;

  bool may_have_changed() const { return reported_changes || !has_ended; }
};

struct RecordedStep {
  enum class Kind {
    file,
    move,
    setting,
    command,  // an undo_cmd
    note,     // of something that cannot be undone
    share,    // the state's change was made by the package transaction of an earlier one
  };

  Kind kind;
  std::string key;  // unique in the run
  std::size_t state;
  Value fields;
  ContentPlace content;
  std::optional<Value> result{};  // nothing when the run was killed first
  Strings words{};

  // Of a file or a move.
  std::string path{};
  std::string moved_to{};
  os::Change change = os::Change::replace;
  Image before{};
  std::optional<Image> after{};

  bool concerns_content() const { return change == os::Change::replace || change == os::Change::content; }
};

struct RecordedRun {
  explicit RecordedRun(Journal journal);

  bool changed_anything() const;

  Journal journal;
  double time = 0;
  std::string undone_jid;  // if it is an undo
  std::uint64_t most_file_bytes = 0;
  bool is_finished = true;
  bool is_torn = false;
  std::vector<RecordedState> states;
  /// In the order in which they were made, without those that came to nothing.
  std::vector<RecordedStep> steps;
  /// All that the run found or left at each path.
  std::map<std::string, std::vector<Image>> images;

 private:
  void read_part(const std::string& name);
};

}  // namespace brine::modules::undo
