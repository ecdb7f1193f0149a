#pragma once

#include <string>
#include <string_view>

#include "os/place.h"

/// Being told of each change before it is made, which is how a state run can be undone.
namespace brine::os {

enum class Change {
  replace,     // the name is made, removed, or comes to stand for another file
  content,     // it stays the same file
  attributes,  // the mode, the owner or extended attributes
  times,
  remove_tree,
};

/// What it throws keeps the change from being made.
class ChangeWatcher {
 public:
  virtual ~ChangeWatcher() = default;

  virtual void before_change(Change change, const Place& place) = 0;
  virtual void before_move(const std::string& from, const std::string& to) = 0;
  virtual void after_move(bool has_moved) = 0;
  virtual void before_program(std::string_view program) = 0;
  /// For whatever else calls require_write_access().
  virtual void before_other_change(std::string_view subject) = 0;
  /// Whether the watcher will sync the folder of a file that has just been replaced, so that the writer need not.
  virtual bool takes_over_sync(const Place& place) = 0;
};

/// While it lives, `watcher` is told of this thread's changes. It is not told of those in a TemporaryDirectory, nor
/// of those under a WriteAccess that is made meanwhile, which are Brine's own housekeeping.
class Watching {
 public:
  explicit Watching(ChangeWatcher* watcher);
  Watching(const Watching&) = delete;
  Watching& operator=(const Watching&) = delete;
  ~Watching();

 private:
  ChangeWatcher* outer_watcher_;
  int outer_depth_;
};

/// Null when nobody is to be told at this moment.
ChangeWatcher* current_watcher();
/// The same, and null for a path in a TemporaryDirectory.
ChangeWatcher* watcher_of(const std::string& path);

/// For a program that is about to change the machine. Throws while writes are forbidden, and tells the watcher.
void announce_program(std::string_view program);

// For the functions of `os` that write.
/// Throws while writes are forbidden, and tells nobody.
void check_write_access(std::string_view subject);
/// Throws while writes are forbidden, and tells the watcher.
void announce_change(Change change, const Place& place);
/// Renames, and tells the watcher. False, with errno set, when that fails.
bool watched_rename(const Place& from, const Place& to);
/// Whatever has a path that starts with this one is scratch, or no longer is.
void set_scratch(const std::string& path, bool is_scratch);

}  // namespace brine::os
