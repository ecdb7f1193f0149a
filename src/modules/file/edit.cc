#include "modules/file/edit.h"

#include "base/error.h"
#include "modules/shared/diff.h"
#include "modules/shared/ownership.h"
#include "modules/shared/text_file.h"
#include "os/clock.h"

namespace brine::modules {
namespace {

std::string backup_suffix(const Value& backup) {
  if (!backup.truthy()) return "";
  return backup.is_bool() ? os::format_time(os::unix_time(), ".%Y-%m-%d-%H-%M-%S") : backup.str();
}

}  // namespace

std::string Edit::diff() const { return describe_change(before, after); }

std::string read_for_edit(const std::string& path, bool for_state) {
  const std::string file = for_state ? absolute_name(path) : expand_home(path);
  if (!os::is_file(file)) throw for_state ? Error("{}: file not found", path) : Error("File not found: {}", path);
  std::string text = os::read_file(file);
  if (looks_binary(text)) throw Error("Cannot perform string replacements on a binary file: {}", path);
  return text;
}

Step edit_step(const Edit& edit, const EditArgs& args) {
  return {.changes = {{"diff", args.show_changes ? Value(edit.diff()) : Value(true)}},
          .apply = [path = expand_home(edit.path), text = edit.after, suffix = backup_suffix(args.backup)](Outcome&) {
            rewrite_file(path, text, suffix);
          }};
}

Plan plan_edit(const Edit& edit, const EditArgs& args, const char* would) {
  if (!edit.changes_anything()) return Plan::nothing("No changes needed to be made");
  return Plan::of(would, "Changes were made", edit_step(edit, args));
}

Value make_edit(const Edit& edit, const EditArgs& args) {
  if (edit.changes_anything() && !args.dry_run)
    rewrite_file(expand_home(edit.path), edit.after, backup_suffix(args.backup));
  if (!args.show_changes) return edit.changes_anything();
  return edit.changes_anything() ? edit.diff() : "";
}

}  // namespace brine::modules
