#include "base/data.h"
#include "base/regex.h"
#include "base/text.h"
#include "function/registry.h"
#include "modules/file/edit.h"
#include "modules/file/file_pattern.h"
#include "modules/shared/ownership.h"
#include "modules/shared/text_file.h"

namespace brine::modules {
namespace {

// The values of Python's re.I, re.M and the rest, which trees give as numbers too.
enum PythonFlag { ignore_case = 2, locale = 4, multiline = 8, dot_all = 16, unicode = 32, verbose = 64, ascii = 256 };

struct ReplaceArgs : EditArgs {
  ReplaceArgs() { preserve_inode.reset(); }

  std::string pattern;
  std::string encoding;
  std::string replacement;
  std::int64_t count = 0;
  Value flags = static_cast<int>(multiline);
  Value buffer_size = 1;
  bool append_if_not_found = false;
  bool prepend_if_not_found = false;
  std::optional<std::string> not_found_content;
  bool ignore_if_missing = false;
  bool backslash_literal = false;
  bool search_only = false;
  bool force_multiline = false;
};

struct CommentArgs : EditArgs {
  std::string regex;
  std::string mark = "#";
  bool ignore_missing = false;
  bool add = true;
};

std::int64_t flag_number(const std::string& name) {
  if (const auto number = parse_int(name)) return *number;
  const std::pair<std::string_view, PythonFlag> names[] = {{"I", ignore_case}, {"IGNORECASE", ignore_case},
                                                           {"L", locale},      {"LOCALE", locale},
                                                           {"M", multiline},   {"MULTILINE", multiline},
                                                           {"S", dot_all},     {"DOTALL", dot_all},
                                                           {"U", unicode},     {"UNICODE", unicode},
                                                           {"X", verbose},     {"VERBOSE", verbose},
                                                           {"A", ascii},       {"ASCII", ascii}};
  for (const auto& [known, flag] : names) {
    if (known == to_upper(name)) return flag;
  }
  throw Error("Invalid re flag given: {}", name);
}

FilePattern pattern_of(const ReplaceArgs& args) {
  std::int64_t bits = args.force_multiline ? multiline : 0;
  for (const std::string& name : to_strings(args.flags)) bits |= flag_number(name);
  return FilePattern(args.pattern, {(bits & ignore_case) != 0, (bits & multiline) != 0, (bits & dot_all) != 0,
                                    (bits & verbose) != 0, (bits & ascii) != 0});
}

bool is_ignored(const ReplaceArgs& args) { return args.ignore_if_missing && !os::exists(expand_home(args.path)); }

/// What is added when nothing matches: the line that a later run would leave alone.
std::string addition_of(const ReplaceArgs& args, const FilePattern& pattern) {
  if (args.not_found_content) return *args.not_found_content;
  if (args.backslash_literal) return args.replacement;
  static const Regex group_reference(R"((?<!\\)(?:\\\\)*\\[1-9g])");
  std::string expanded = pattern.expand_alone(args.replacement);
  // Without what its groups stand for, it may be no such line at all. Salt adds it as it is written.
  return group_reference.search(args.replacement) && !pattern.is_in(expanded) ? args.replacement : expanded;
}

std::string with_added_line(const std::string& text, const std::string& line, bool at_start) {
  const auto with_line_feeds = [](const std::string& lines) { return replace_all("\n" + lines + "\n", "\r\n", "\n"); };
  if (!text.empty() && contains(with_line_feeds(text), with_line_feeds(line))) return text;
  const std::string line_end(line_end_of(text));
  const std::string addition = (contains(line, "\r") ? line : replace_all(line, "\n", line_end)) + line_end;
  if (at_start) return addition + text;
  return text + (text.empty() || text.ends_with('\n') ? "" : line_end) + addition;
}

Edit start_edit_for(const ReplaceArgs& args, const FilePattern& pattern, bool for_state) {
  Edit edit = start_edit(args.path, for_state, args.encoding);
  if (!pattern.names_bytes() || !args.encoding.empty()) return edit;
  // Such a pattern may be after the byte order mark.
  const std::string bytes = edit.encoding.encode(edit.before);
  return {args.path, bytes, bytes};
}

Edit replacing(const ReplaceArgs& args, bool for_state) {
  if (args.append_if_not_found && args.prepend_if_not_found)
    throw Error("Only one of append and prepend_if_not_found is permitted");
  const FilePattern pattern = pattern_of(args);
  if (is_ignored(args)) return {};
  Edit edit = start_edit_for(args, pattern, for_state);
  if (pattern.is_in(edit.before)) {
    const std::string replacement =
        args.backslash_literal ? replace_all(args.replacement, "\\", "\\\\") : args.replacement;
    edit.after = pattern.replace(edit.before, replacement, std::max<std::int64_t>(args.count, 0));
  } else if (args.append_if_not_found || args.prepend_if_not_found) {
    edit.after = with_added_line(edit.before, addition_of(args, pattern), args.prepend_if_not_found);
  }
  return edit;
}

Value search(Context&, const ReplaceArgs& args) {
  if (is_ignored(args)) return false;
  const FilePattern pattern = pattern_of(args);
  return pattern.is_in(start_edit_for(args, pattern, false).before);
}

Value replace(Context& context, const ReplaceArgs& args) {
  if (args.search_only || is_ignored(args)) return search(context, args);
  return make_edit(replacing(args, false), args);
}

Plan replace_state(Context&, const ReplaceArgs& args) {
  return plan_edit(replacing(args, true), args, "Changes would have been made");
}

std::string unanchored(const CommentArgs& args) { return std::string(rstrip(lstrip(args.regex, "^"), "$")); }

/// The pattern, for a line once its comment marks and indentation are gone.
FilePattern line_pattern(const CommentArgs& args) {
  if (args.mark.empty()) throw Error("The comment character is empty");
  return FilePattern(std::string(lstrip(args.regex, "^")));
}

/// What follows the marks at the start of a line; nothing when it is no comment.
std::optional<std::string> uncommented(std::string_view line, const std::string& mark) {
  std::string_view rest = lstrip(line, " \t");
  const std::string indentation(line.substr(0, line.size() - rest.size()));
  if (!rest.starts_with(mark)) return std::nullopt;
  while (rest.starts_with(mark)) rest.remove_prefix(mark.size());
  return indentation + std::string(rest);
}

struct CommentEdit : Edit {
  bool has_other_form = false;  // some line matches, and is already as it should be
};

CommentEdit commenting(const CommentArgs& args, bool add, bool for_state) {
  const FilePattern pattern = line_pattern(args);
  CommentEdit edit{start_edit(args.path, for_state)};
  edit.after.clear();
  for (const std::string& full_line : split_lines(edit.before, true)) {
    const std::string line(rstrip(full_line, "\r\n"));
    const auto bare = uncommented(line, args.mark);
    const bool is_match = pattern.starts(bare.value_or(line)) || (bare && pattern.starts(lstrip(*bare, " \t")));
    if (is_match && bare.has_value() != add) {
      edit.after += add ? args.mark + full_line : *bare + full_line.substr(line.size());
      continue;
    }
    edit.has_other_form = edit.has_other_form || is_match;
    edit.after += full_line;
  }
  return edit;
}

template <bool add>
Plan comment_state(Context&, const CommentArgs& args) {
  const CommentEdit edit = commenting(args, add, true);
  if (edit.changes_anything()) {
    Step step = edit_step(edit, args);
    step.forecast = Dict{{args.path, "updated"}};
    return Plan::of(fmt::format("File {} is set to be updated", args.path),
                    add ? "Commented lines successfully" : "Uncommented lines successfully", std::move(step));
  }
  if (edit.has_other_form) return Plan::nothing(add ? "Pattern already commented" : "Pattern already uncommented");
  if (args.ignore_missing) return Plan::nothing("Pattern not found and ignore_missing set to True");
  throw Error("{}: Pattern not found", add ? unanchored(args) : args.regex);
}

Value change_comments(const CommentArgs& args, bool add) {
  const Edit edit = commenting(args, add, false);
  return edit.changes_anything() ? make_edit(edit, args) : false;
}

Value comment(Context&, const CommentArgs& args) { return change_comments(args, true); }
Value uncomment(Context&, const CommentArgs& args) { return change_comments(args, false); }
Value comment_line(Context&, const CommentArgs& args) { return change_comments(args, args.add); }

constexpr std::string_view flags_doc = "Python's flags, as names or a number; MULTILINE by default.";
constexpr std::string_view buffer_doc = "Of no effect: the file is always searched as a whole.";

Declaration<ReplaceArgs> declare_replace(Declaration<ReplaceArgs> declaration, std::string_view path_name) {
  using A = ReplaceArgs;
  declaration.required(path_name, &A::path, "The file.")
      .required("pattern", &A::pattern, "A regular expression.")
      .required("repl", &A::replacement, "The replacement, with \\1 or \\g<name> for groups.")
      .optional("count", &A::count, "The most matches to replace; 0 for all.")
      .optional("flags", &A::flags, flags_doc)
      .optional("bufsize", &A::buffer_size, buffer_doc)
      .optional("append_if_not_found", &A::append_if_not_found, "When nothing matches, add the replacement at the end.")
      .optional("prepend_if_not_found", &A::prepend_if_not_found, "When nothing matches, add it at the start.")
      .optional("not_found_content", &A::not_found_content, "What to add instead of the replacement.");
  return declare_edit_options(declaration)
      .optional("ignore_if_missing", &A::ignore_if_missing, "A missing file is no error.")
      .optional("backslash_literal", &A::backslash_literal, "Backslashes in the replacement stand for themselves.")
      .optional("encoding", &A::encoding, "The file's encoding, where no byte order mark tells it.");
}

Declaration<CommentArgs> declare_comment(Declaration<CommentArgs> declaration, std::string_view path_name) {
  declaration.required(path_name, &CommentArgs::path, "The file.")
      .required("regex", &CommentArgs::regex, "Matches the start of the lines, without the comment character.")
      .optional("char", &CommentArgs::mark, "The comment character.");
  return declare_edit_options(declaration);
}

}  // namespace

void declare_file_patterns(Module& module) {
  using A = ReplaceArgs;
  declare_replace(module.state("file.replace", &replace_state, "Replace what a regular expression matches."), "name")
      .example("/etc/ssh/sshd_config:\n  file.replace:\n    - pattern: '^#?Port .*'\n    - repl: Port 2222");
  declare_replace(
      module.function("file.replace", &replace, "Replace what a regular expression matches; return the diff."), "path")
      .optional("dry_run", &A::dry_run, "Change nothing.")
      .optional("search_only", &A::search_only, "Only return whether it matches.")
      .optional("preserve_inode", &A::preserve_inode,
                "Write over the file rather than replace it; by default, when it has other hard links.")
      .example("salt '*' file.replace /etc/app.conf pattern='port=\\d+' repl='port=80'");
  module.function("file.search", &search, "Return whether a regular expression matches in a file.")
      .required("path", &A::path, "The file.")
      .required("pattern", &A::pattern, "A regular expression.")
      .optional("flags", &A::flags, flags_doc)
      .optional("bufsize", &A::buffer_size, buffer_doc)
      .optional("ignore_if_missing", &A::ignore_if_missing, "A missing file is no error.")
      .optional("multiline", &A::force_multiline, "Add the flag MULTILINE.")
      .example("salt '*' file.search /etc/fstab swap");

  declare_comment(module.state("file.comment", &comment_state<true>, "Comment out matching lines."), "name")
      .optional("ignore_missing", &CommentArgs::ignore_missing, "A pattern that matches nothing is no error.")
      .example("/etc/fstab:\n  file.comment:\n    - regex: ^/swapfile");
  declare_comment(module.state("file.uncomment", &comment_state<false>, "Uncomment matching lines."), "name")
      .example("/etc/locale.gen:\n  file.uncomment:\n    - regex: en_GB.UTF-8");
  declare_comment(module.function("file.comment", &comment, "Comment out matching lines."), "path")
      .example("salt '*' file.comment /etc/fstab '^/swapfile'");
  declare_comment(module.function("file.uncomment", &uncomment, "Uncomment matching lines."), "path")
      .example("salt '*' file.uncomment /etc/locale.gen en_GB");
  declare_comment(module.function("file.comment_line", &comment_line, "Comment or uncomment matching lines."), "path")
      .optional("cmnt", &CommentArgs::add, "False to uncomment.")
      .example("salt '*' file.comment_line /etc/fstab '^/swapfile'");
}

}  // namespace brine::modules
