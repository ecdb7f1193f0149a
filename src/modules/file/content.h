#pragma once

#include <functional>
#include <optional>
#include <string>

#include "function/context.h"
#include "function/plan.h"
#include "modules/shared/ownership.h"

/// Making one file hold what it should: the part that file.managed, file.recurse and file.serialize share.
namespace brine::modules {

/// Bytes in memory, or in a file that is streamed.
struct Content {
  std::optional<std::string> text{};
  /// Gives the path of that file. It is asked as late as can be, since it may have to be downloaded.
  std::function<std::string()> locate{};
};

struct OwnerArgs {
  Value user;
  Value owner;
  Value group;

  const Value& wanted_user() const { return user.is_int() || user.truthy() ? user : owner; }
};

struct FileArgs : OwnerArgs {
  std::string name;
  Value mode;
  bool makedirs = false;
  Value dir_mode;
  std::string backup;
  bool show_changes = true;
  bool create = true;
  bool follow_symlinks = true;
  std::string check_cmd;
  std::string tmp_dir;
  std::string tmp_ext;
  std::string encoding;
  std::string encoding_errors = "strict";
  bool new_file_diff = false;
  /// Where `name` really lies, for a state that has resolved the links on the way by rules of its own.
  std::string real_name;
};

struct WantedFile {
  std::string path{};
  Ownership ownership{};
  std::optional<Content> content{};  // nothing: whatever it holds may stay
  /// Given the old text and the new, says whether they are so alike that other states need not react to the change.
  std::function<bool(const std::string&, const std::string&)> equivalent{};
};

/// `args` must outlive the plan.
Plan plan_file(Context& context, const FileArgs& args, WantedFile wanted);

/// Makes the missing parents of `path` if `makedirs` allows it. Returns whether they now exist.
bool provide_parent(Context& context, const std::string& path, bool makedirs, const Ownership& ownership);

/// Text as `encoding` and `encoding_errors` ask for it.
std::string encoded(std::string_view text, const FileArgs& args);

/// Whether `backup`, or else the minion's settings, ask for backups.
bool keeps_backups(const Context& context, const FileArgs& args);
/// Where the earlier versions of a file are kept, each as NAME_TIME.
std::string backup_folder_of(const Context& context, const std::string& path);
/// Does nothing unless it is a regular file.
void back_up_on_minion(const Context& context, const os::Place& place);

}  // namespace brine::modules
