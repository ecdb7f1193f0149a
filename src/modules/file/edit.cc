#include "modules/file/edit.h"

#include "base/error.h"
#include "modules/shared/diff.h"
#include "modules/shared/links.h"
#include "modules/shared/ownership.h"
#include "modules/shared/text_file.h"
#include "os/clock.h"

namespace brine::modules {
namespace {

std::string backup_suffix(const Value& backup) {
  if (!backup.truthy()) return "";
  return backup.is_bool() ? os::format_time(os::unix_time(), ".%Y-%m-%d-%H-%M-%S") : backup.str();
}

void save(const std::string& path, const std::string& bytes, const EditArgs& args) {
  const std::string file = expand_home(path);
  const std::string suffix = backup_suffix(args.backup);
  if (!args.preserve_inode.value_or(os::status(file).value_or(os::FileStatus{}).links > 1)) {
    return rewrite_file(file, bytes, suffix);
  }
  if (!suffix.empty()) back_up_beside(file, suffix);
  os::write_in_place(followed_place(file), bytes);
}

}  // namespace

std::string Edit::diff() const { return describe_change(before, after); }

Edit start_edit(const std::string& path, bool for_state, const std::string& encoding) {
  const std::string file = for_state ? absolute_name(path) : expand_home(path);
  if (!os::is_file(file)) throw for_state ? Error("{}: file not found", path) : Error("File not found: {}", path);
  const std::string bytes = os::read_file(for_state ? follow_link(file) : file);
  Edit edit{.path = path, .encoding = TextEncoding(bytes, encoding)};
  try {
    edit.after = edit.before = edit.encoding.decode(bytes);
  } catch (const Error& error) {
    throw Error("Cannot read {}: {}", path, error.message());
  }
  if (encoding.empty() && looks_binary(edit.before)) {
    throw Error("Cannot perform string replacements on a binary file: {}", path);
  }
  return edit;
}

Edit start_edit_or_creation(const std::string& path, bool for_state) {
  return os::exists(expand_home(path)) ? start_edit(path, for_state) : Edit{.path = path};
}

Step edit_step(const Edit& edit, const EditArgs& args) {
  return {.changes = {{"diff", args.show_changes ? Value(edit.diff()) : Value(true)}},
          .apply = [&args, path = edit.path, bytes = edit.encoding.encode(edit.after)](Outcome&) {
            save(path, bytes, args);
          }};
}

Plan plan_edit(const Edit& edit, const EditArgs& args, const char* would) {
  if (!edit.changes_anything()) return Plan::nothing("No changes needed to be made");
  return Plan::of(would, "Changes were made", edit_step(edit, args));
}

Value make_edit(const Edit& edit, const EditArgs& args) {
  if (edit.changes_anything() && !args.dry_run) save(edit.path, edit.encoding.encode(edit.after), args);
  if (!args.show_changes) return edit.changes_anything();
  return edit.changes_anything() ? edit.diff() : "";
}

}  // namespace brine::modules
