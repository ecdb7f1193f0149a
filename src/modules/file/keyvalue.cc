#include <map>

#include "base/text.h"
#include "function/plan.h"
#include "function/registry.h"
#include "modules/file/edit.h"
#include "modules/shared/ownership.h"
#include "modules/shared/text_file.h"
#include "modules/shared/tool.h"

namespace brine::modules {
namespace {

struct KeyValueArgs {
  std::string name;
  std::string key;
  Value value;
  Dict key_values;
  std::string separator = "=";
  bool append_if_not_found = false;
  bool prepend_if_not_found = false;
  bool search_only = false;
  bool show_changes = true;
  bool ignore_if_missing = false;
  std::int64_t count = 1;
  std::string uncomment;
  bool key_ignore_case = false;
  bool value_ignore_case = false;
  bool create_if_missing = false;
  bool prune = false;
};

class KeyValueEditor {
 public:
  KeyValueEditor(const KeyValueArgs& args, const Strings& old_lines) : args_(args), wanted_(wanted_of(args)) {
    for (const std::string& line : old_lines) take(line);
    add_missing();
  }

  Strings lines;
  std::string diff;
  int changed = 0;
  int deleted = 0;

 private:
  static Dict wanted_of(const KeyValueArgs& args) {
    const bool has_pair = !args.key.empty() && !args.value.is_none();
    if (has_pair && !args.key_values.empty())
      throw Error("file.keyvalue can not combine key_values with key and value");
    if (!has_pair && args.key_values.empty())
      throw Error("file.keyvalue key and value not supplied and key_values is empty");
    if (args.separator.empty()) throw Error("The separator is empty");
    Dict wanted = has_pair ? Dict{{args.key, args.value}} : args.key_values;
    for (const auto& [key, value] : wanted) single_line(key.str() + value.str(), "key or value");
    return wanted;
  }

  static bool same(std::string_view left, std::string_view right, bool ignore_case) {
    return ignore_case ? to_lower(left) == to_lower(right) : left == right;
  }

  const Dict::Entry* entry_for(std::string_view key) const {
    for (const Dict::Entry& entry : wanted_) {
      if (same(rstrip(entry.key.str()), key, args_.key_ignore_case)) return &entry;
    }
    return nullptr;
  }

  /// The key and the value, or one part when there is no separator. A wanted key may itself hold the separator.
  Strings parts_of(std::string_view line) const {
    for (const Dict::Entry& entry : wanted_) {
      const std::string key = entry.key.str();
      const std::size_t length = key.size() + args_.separator.size();
      if (same(line.substr(0, length), key + args_.separator, args_.key_ignore_case)) {
        return {std::string(line.substr(0, key.size())), std::string(line.substr(length))};
      }
    }
    return split(line, args_.separator, 1);
  }

  void take(const std::string& line) {
    const std::string_view bare = lstrip(line, args_.uncomment);
    const bool is_commented = bare.size() != line.size();
    const Strings parts = parts_of(is_commented ? lstrip(bare) : bare);
    const std::string key(rstrip(parts.front()));  // an indented key belongs to some block, and is another
    const Dict::Entry* entry = parts.size() == 2 ? entry_for(key) : nullptr;
    if (entry == nullptr) {
      const bool is_pair = parts.size() == 2 && !is_commented && !key.starts_with('#');
      return args_.prune && is_pair ? drop(line) : lines.push_back(line);
    }
    std::int64_t& seen = seen_[entry->key.str()];
    const bool is_surplus = args_.count >= 0 && seen >= args_.count;
    if (is_commented && (is_surplus || args_.count < 0)) return lines.push_back(line);
    if (is_surplus) return drop(line);
    ++seen;
    if (!is_commented && same(strip(parts.back()), strip(entry->value.str()), args_.value_ignore_case))
      return lines.push_back(line);
    lines.push_back(key + args_.separator + entry->value.str());
    const Value& value = entry->value;
    diff += fmt::format("- {}\n+ {}{}\n", line, lines.back(),
                        value.is_string() ? "" : fmt::format(" (from {} type)", value.type_name()));
    ++changed;
  }

  void drop(const std::string& line) {
    diff += fmt::format("- {}\n", line);
    ++deleted;
  }

  void add_missing() {
    Strings added;
    std::string shown;
    for (const auto& [key, value] : wanted_) {
      if (args_.count == 0 || seen_[key.str()] > 0) continue;
      added.push_back(key.str() + args_.separator + value.str());
      shown += fmt::format("+ {}\n", added.back());
    }
    if (added.empty() || !(args_.append_if_not_found || args_.prepend_if_not_found)) return;
    lines.insert(args_.append_if_not_found ? lines.end() : lines.begin(), added.begin(), added.end());
    diff = args_.append_if_not_found ? diff + "- <EOF>\n" + shown + "+ <EOF>\n" : "  <SOF>\n" + shown + diff;
    changed += static_cast<int>(added.size());
  }

  const KeyValueArgs& args_;
  Dict wanted_;
  std::map<std::string, std::int64_t> seen_;
};

Plan keyvalue(Context&, const KeyValueArgs& args) {
  const std::string path = expand_home(args.name);
  if (!os::exists(path) && !args.create_if_missing) {
    if (args.ignore_if_missing) return Plan::nothing(fmt::format("unable to open {}", path));
    throw Error("unable to open {}", path);
  }
  const Edit edit = start_edit_or_creation(path, false);
  TextLines file = TextLines::parse(edit.before);
  KeyValueEditor editor(args, file.lines);
  editor.diff = to_valid_utf8(editor.diff);
  if (editor.diff.empty()) return Plan::nothing("");
  if (args.search_only)
    return Plan::nothing(fmt::format("File {} differs, and is only searched:\n{}", path, editor.diff));
  file.lines = editor.lines;
  std::string would =
      fmt::format("File {} is set to be changed ({} lines modified, {} deleted)", path, editor.changed, editor.deleted);
  if (args.show_changes) would += "\nPredicted diff:\n\r\t\t" + join(split_lines(editor.diff, true), "\r\t\t");
  return Plan::of(would, fmt::format("Changed {}, deleted {} lines", editor.changed, editor.deleted),
                  {.changes = {{"diff", args.show_changes ? editor.diff : "<show_changes=False>"}},
                   .apply = [path, text = edit.encoding.encode(file.text())](Outcome&) { rewrite_file(path, text); }});
}

}  // namespace

void declare_file_keyvalue(Module& module) {
  using A = KeyValueArgs;
  module.state("file.keyvalue", &keyvalue, "Set keys in a file of KEY=VALUE lines.")
      .required("name", &A::name, "The file.")
      .optional("key", &A::key, "One key.")
      .optional("value", &A::value, "Its value.")
      .optional("key_values", &A::key_values, "Several keys and their values.")
      .optional("separator", &A::separator, "What stands between a key and its value.")
      .optional("append_if_not_found", &A::append_if_not_found, "Add missing keys at the end.")
      .optional("prepend_if_not_found", &A::prepend_if_not_found, "Add missing keys at the start.")
      .optional("search_only", &A::search_only, "Only report what differs.")
      .optional("show_changes", &A::show_changes, "Report the lines that change.")
      .optional("ignore_if_missing", &A::ignore_if_missing, "A missing file is no error.")
      .optional("count", &A::count, "How often a key may occur; more are removed. -1 for any number.")
      .optional("uncomment", &A::uncomment, "Characters that a commented-out key starts with.")
      .optional("key_ignore_case", &A::key_ignore_case, "Keys match in any letter case.")
      .optional("value_ignore_case", &A::value_ignore_case, "Values match in any letter case.")
      .optional("create_if_missing", &A::create_if_missing, "Create the file when it is missing.")
      .optional("prune", &A::prune, "Remove the keys that are not given.")
      .example("/etc/default/grub:\n  file.keyvalue:\n    - key: GRUB_TIMEOUT\n    - value: 1");
}

}  // namespace brine::modules
