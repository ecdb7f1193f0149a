#pragma once

#include <optional>
#include <string>

#include "function/declaration.h"
#include "function/plan.h"
#include "modules/shared/text_encoding.h"

/// What the states and functions that edit part of a file share.
namespace brine::modules {

struct EditArgs {
  std::string path;
  Value backup = ".bak";
  bool show_changes = true;
  bool dry_run = false;
  /// Write over the file rather than replace it. Nothing: when it has other names, which would keep the old content.
  std::optional<bool> preserve_inode = false;
};

/// A file's text before and after an edit.
struct Edit {
  std::string path;
  std::string before;
  std::string after;
  TextEncoding encoding{};

  bool changes_anything() const { return before != after; }
  std::string diff() const;
};

/// An edit that changes nothing yet. Throws for a file that is missing or binary, with the words of a state or of a
/// function. `encoding` is as for TextEncoding.
Edit start_edit(const std::string& path, bool for_state, const std::string& encoding = "");
/// The same, but a file that is missing is empty.
Edit start_edit_or_creation(const std::string& path, bool for_state);

Step edit_step(const Edit& edit, const EditArgs& args);
/// With the comments that file.replace, file.line and file.blockreplace share.
Plan plan_edit(const Edit& edit, const EditArgs& args, const char* would);
/// Makes the edit for a function, and returns the diff or, without `show_changes`, whether anything changed.
Value make_edit(const Edit& edit, const EditArgs& args);

template <class A>
Declaration<A>& declare_edit_options(Declaration<A>& declaration) {
  return declaration.optional("backup", &A::backup, "The suffix of a copy of the old file, or False for none.")
      .optional("show_changes", &A::show_changes, "Report a diff.");
}

}  // namespace brine::modules
