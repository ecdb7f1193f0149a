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

struct FileArgs {
  std::string name;
  Value user;
  Value group;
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
};

struct WantedFile {
  std::string path{};
  Ownership ownership{};
  std::optional<Content> content{};  // nothing: whatever it holds may stay
  /// Given the old text and the new, says whether they are alike enough to leave the file alone.
  std::function<bool(const std::string&, const std::string&)> equivalent{};
};

/// `args` must outlive the plan.
Plan plan_file(Context& context, const FileArgs& args, WantedFile wanted);

/// Makes the missing parents of `path` if `makedirs` allows it. Returns whether they now exist.
bool provide_parent(Context& context, const std::string& path, bool makedirs, const Ownership& ownership);

/// Where the earlier versions of a file are kept, each as NAME_TIME.
std::string backup_folder_of(const Context& context, const std::string& path);
void back_up_on_minion(const Context& context, const std::string& path);

}  // namespace brine::modules
