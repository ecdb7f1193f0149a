#include "base/regex.h"
#include "base/text.h"
#include "function/registry.h"
#include "modules/file/edit.h"
#include "modules/shared/ownership.h"
#include "modules/shared/text_file.h"

namespace brine::modules {
namespace {

struct LineArgs : EditArgs {
  LineArgs() { backup = false; }

  std::optional<std::string> content;
  std::string match;
  std::string mode;
  std::string location;
  std::string before;
  std::string after;
  bool quiet = false;
  bool indent = true;
  bool create = false;
  Value user;
  Value group;
  Value file_mode;
};

/// Puts one line into a file, or takes it out.
class LineEditor {
 public:
  LineEditor(Strings& lines, const LineArgs& args)
      : lines_(lines), args_(args), content_(rstrip(args.content.value_or(""), "\r\n")) {}

  void edit() {
    const std::string mode = to_lower(args_.mode);
    if (mode.empty()) throw Error("Mode was not defined. How to process the file?");
    if (!contains(Strings{"delete", "replace", "insert", "ensure"}, mode)) throw Error("Unknown mode: \"{}\"", mode);
    if (mode != "delete" && !args_.content) throw Error("Content can only be empty if mode is delete");
    if (mode == "insert") return insert();
    if (mode == "ensure") return ensure();
    const std::vector<std::size_t> found = matching(args_.match.empty() ? content_ : args_.match);
    if (mode == "replace" && !found.empty()) lines_[found.front()] = indented_like(found.front());
    if (mode != "delete") return;
    for (auto index = found.rbegin(); index != found.rend(); ++index)
      lines_.erase(lines_.begin() + static_cast<long>(*index));
  }

 private:
  /// A pattern matches as a regular expression or as plain text.
  std::vector<std::size_t> matching(const std::string& pattern) const {
    std::vector<std::size_t> found;
    if (pattern.empty()) return found;
    const Regex regex(pattern);
    for (std::size_t i = 0; i < lines_.size(); ++i) {
      if (contains(lines_[i], pattern) || regex.search(lines_[i])) found.push_back(i);
    }
    return found;
  }

  std::size_t only_match(const std::string& pattern, std::string_view argument) const {
    const std::vector<std::size_t> found = matching(pattern);
    if (found.empty()) throw Error("Found no occurrence of \"{}\" expression", argument);
    if (found.size() > 1) throw Error("Found more than expected occurrences in \"{}\" expression", argument);
    return found.front();
  }

  std::string indented_like(std::size_t model) const {
    if (!args_.indent || model >= lines_.size()) return content_;
    const std::string& line = lines_[model];
    return line.substr(0, line.size() - lstrip(line, " \t").size()) + std::string(lstrip(content_));
  }

  /// Whether the content, which may have several lines, stands from `start` on.
  bool is_at(std::size_t start) const {
    for (const std::string& line : split(content_, "\n")) {
      if (start >= lines_.size() || strip(lines_[start++]) != strip(line)) return false;
    }
    return true;
  }

  bool ends_at(std::size_t end) const {
    const std::size_t height = split(content_, "\n").size();
    return end >= height && is_at(end - height);
  }

  void put(std::size_t position, std::string line) {
    lines_.insert(lines_.begin() + static_cast<long>(position), std::move(line));
  }

  void put_beside_marker() {
    if (!args_.before.empty()) {
      const std::size_t next = only_match(args_.before, "before");
      if (!ends_at(next)) put(next, indented_like(next));
      return;
    }
    const std::size_t previous = only_match(args_.after, "after");
    if (!is_at(previous + 1)) put(previous + 1, indented_like(previous));
  }

  void insert() {
    if (args_.location == "start") {
      if (!is_at(0)) put(0, content_);
    } else if (args_.location == "end") {
      if (!ends_at(lines_.size())) put(lines_.size(), indented_like(lines_.size() - 1));
    } else if (args_.before.empty() && args_.after.empty()) {
      throw Error("On insert either \"location\" or \"before/after\" conditions are required.");
    } else {
      if (!args_.after.empty()) only_match(args_.after, "after");
      put_beside_marker();
    }
  }

  void ensure() {
    if (args_.before.empty() && args_.after.empty()) {
      throw Error("Wrong conditions? Unable to ensure line without knowing where to put it before and/or after.");
    }
    if (args_.before.empty() || args_.after.empty()) return put_beside_marker();
    const std::size_t previous = only_match(args_.after, "after");
    const std::size_t next = only_match(args_.before, "before");
    if (next <= previous) throw Error("The line \"before\" does not come after the line \"after\".");
    if (is_at(previous + 1) && ends_at(next)) return;
    if (next > previous + 2) throw Error("Found more than one line between boundaries \"before\" and \"after\".");
    if (next == previous + 1) return put(next, indented_like(previous));
    lines_[previous + 1] = indented_like(previous + 1);
  }

  Strings& lines_;
  const LineArgs& args_;
  std::string content_;
};

Edit edit_of(const LineArgs& args, const std::string& text) {
  TextLines file = TextLines::parse(text);
  const Strings original = file.lines;
  LineEditor(file.lines, args).edit();
  return {args.path, text, file.lines == original ? text : file.text()};
}

Value line(Context&, const LineArgs& args) {
  if (args.quiet && !os::is_file(expand_home(args.path))) return false;
  return make_edit(edit_of(args, read_for_edit(args.path, false)), args);
}

Plan line_state(Context& context, const LineArgs& args) {
  const std::string path = os::real_path(absolute_name(args.path));
  const Ownership ownership{args.user, args.group, parse_mode(args.file_mode)};
  const auto status = os::status(path);
  if (!status && !args.create && args.quiet) return Plan::nothing("No changes needed to be made");
  Plan plan = plan_edit(edit_of(args, !status && args.create ? "" : read_for_edit(args.path, true)), args,
                        "Changes would be made");
  const Dict changes = status ? ownership.differences(context, *status) : Dict{};
  if (changes.empty() && (status || plan.steps.empty())) return plan;
  plan.would = "Changes would be made";
  plan.did = "Changes were made";
  plan.steps.insert(plan.steps.begin(), {.changes = changes, .apply = [&context, path, ownership](Outcome&) {
                                           if (os::exists(path)) return ownership.apply(context, path);
                                           os::write_file(path, "", ownership.resolve(context));
                                         }});
  return plan;
}

Declaration<LineArgs> declare_line(Declaration<LineArgs> declaration, std::string_view path_name) {
  using A = LineArgs;
  declaration.required(path_name, &A::path, "The file.")
      .optional("content", &A::content, "The line.")
      .optional("match", &A::match, "Text or a regular expression that finds the line to replace or delete.")
      .optional("mode", &A::mode, "ensure, replace, delete or insert.")
      .optional("location", &A::location, "Where to insert: start or end.")
      .optional("before", &A::before, "Finds the line that it must precede.")
      .optional("after", &A::after, "Finds the line that it must follow.");
  return declare_edit_options(declaration)
      .optional("quiet", &A::quiet, "A missing file is no error.")
      .optional("indent", &A::indent, "Take the indentation of the line that it is placed by.");
}

}  // namespace

void declare_file_lines(Module& module) {
  declare_line(module.function("file.line", &line, "Replace, delete, insert or ensure one line."), "path")
      .example("salt '*' file.line /etc/hosts match=oldhost mode=delete");
  declare_line(module.state("file.line", &line_state, "Replace, delete, insert or ensure one line."), "name")
      .optional("create", &LineArgs::create, "Create the file when it is missing.")
      .optional("user", &LineArgs::user, "The file's owner.")
      .optional("group", &LineArgs::group, "Its group.")
      .optional("file_mode", &LineArgs::file_mode, "Its permissions.")
      .example("/etc/app.conf:\n  file.line:\n    - mode: replace\n    - match: ^workers\n    - content: workers 8");
}

}  // namespace brine::modules
