#include <algorithm>
#include <functional>
#include <set>

#include "base/text.h"
#include "function/registry.h"
#include "modules/file/edit.h"
#include "modules/file/file_pattern.h"
#include "modules/shared/links.h"
#include "modules/shared/ownership.h"
#include "modules/shared/text_file.h"
#include "state/call.h"

namespace brine::modules {
namespace {

struct LineArgs : EditArgs {
  LineArgs() { backup = false; }

  std::optional<std::string> content;
  std::string match;
  std::string mode;
  Value location;  // only `insert` reads it, and trees give the other modes all kinds of things
  std::string before;
  std::string after;
  bool quiet = false;
  bool indent = true;
  bool create = false;
  Value user;
  Value group;
  Value file_mode;
};

/// Gives the lines that the states of this run keep in the same file, without their indentation.
using FindNeighbours = std::function<std::set<std::string>()>;

/// Puts one line into a file, or takes it out. Several states may want their lines beside one anchor, so a line is also
/// in place when only such neighbours lie between.
class LineEditor {
 public:
  LineEditor(Strings& lines, const LineArgs& args, FindNeighbours find_neighbours)
      : lines_(lines),
        args_(args),
        content_(replace_all(rstrip(args.content.value_or(""), "\r\n"), "\r\n", "\n")),
        content_lines_(split(content_, "\n")),
        find_neighbours_(std::move(find_neighbours)) {}

  void edit() {
    const std::string mode = to_lower(args_.mode);
    if (mode.empty()) throw Error("Mode was not defined. How to process the file?");
    if (!contains(Strings{"delete", "replace", "insert", "ensure"}, mode)) throw Error("Unknown mode: \"{}\"", mode);
    if (mode != "delete" && !args_.content) throw Error("Content can only be empty if mode is delete");
    if (mode == "insert") return insert();
    if (mode == "ensure") return ensure();
    const std::vector<std::size_t> found = matching(args_.match.empty() ? content_ : args_.match);
    if (mode == "replace" && !found.empty()) replace(found.front());
    if (mode != "delete") return;
    for (auto index = found.rbegin(); index != found.rend(); ++index)
      lines_.erase(lines_.begin() + static_cast<long>(*index));
  }

 private:
  /// A pattern matches as a regular expression or as plain text.
  std::vector<std::size_t> matching(const std::string& pattern) const {
    std::vector<std::size_t> found;
    if (pattern.empty()) return found;
    const FilePattern regex(pattern);
    for (std::size_t i = 0; i < lines_.size(); ++i) {
      if (contains(lines_[i], pattern) || regex.is_in(lines_[i])) found.push_back(i);
    }
    return found;
  }

  std::size_t only_match(const std::string& pattern, std::string_view argument) const {
    std::vector<std::size_t> found = matching(pattern);
    // The pattern of an anchor may also fit the line that an earlier run put beside it.
    const auto is_own = [&](std::size_t index) { return is_part_of_content(index); };
    if (!std::all_of(found.begin(), found.end(), is_own)) std::erase_if(found, is_own);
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
    for (const std::string& line : content_lines_) {
      if (start >= lines_.size() || strip(lines_[start++]) != strip(line)) return false;
    }
    return true;
  }

  bool is_part_of_content(std::size_t index) const {
    for (std::size_t above = 0; above < content_lines_.size() && above <= index; ++above) {
      if (is_at(index - above)) return true;
    }
    return false;
  }

  bool is_neighbour(std::size_t index) {
    if (!neighbours_) neighbours_ = find_neighbours_();
    return neighbours_->contains(std::string(strip(lines_[index])));
  }

  bool stands_from(std::size_t start) {
    while (start < lines_.size() && !is_at(start) && is_neighbour(start)) ++start;
    return is_at(start);
  }

  bool stands_before(std::size_t end) {
    for (; end >= content_lines_.size(); --end) {
      if (is_at(end - content_lines_.size())) return true;
      if (!is_neighbour(end - 1)) break;
    }
    return false;
  }

  void put(std::size_t position, const std::string& text) {
    const Strings added = split(text, "\n");
    lines_.insert(lines_.begin() + static_cast<long>(position), added.begin(), added.end());
  }

  void replace(std::size_t index) {
    // The pattern may fit any line of a content that has several, and is already there.
    if (content_lines_.size() > 1 && is_part_of_content(index)) return;
    const std::string text = indented_like(index);
    lines_.erase(lines_.begin() + static_cast<long>(index));
    put(index, text);
  }

  void put_beside_marker() {
    if (!args_.before.empty()) {
      const std::size_t next = only_match(args_.before, "before");
      if (!stands_before(next)) put(next, indented_like(next));
      return;
    }
    const std::size_t previous = only_match(args_.after, "after");
    if (!stands_from(previous + 1)) put(previous + 1, indented_like(previous));
  }

  void insert() {
    if (args_.location == Value("start")) {
      if (!stands_from(0)) put(0, content_);
    } else if (args_.location == Value("end")) {
      if (!stands_before(lines_.size())) put(lines_.size(), indented_like(lines_.size() - 1));
    } else if (args_.before.empty() && args_.after.empty()) {
      if (args_.location.truthy()) throw Error("The location must be start or end, not {}", args_.location.repr());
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
    if (stands_from(previous + 1) && stands_before(next)) return;
    std::vector<std::size_t> strangers;
    for (std::size_t index = previous + 1; index < next; ++index) {
      if (!is_neighbour(index)) strangers.push_back(index);
    }
    if (strangers.size() > 1) throw Error("Found more than one line between boundaries \"before\" and \"after\".");
    strangers.empty() ? put(next, indented_like(previous)) : replace(strangers.front());
  }

  Strings& lines_;
  const LineArgs& args_;
  std::string content_;
  Strings content_lines_;
  FindNeighbours find_neighbours_;
  std::optional<std::set<std::string>> neighbours_;
};

/// What the other file.line states of this run add to the file.
std::set<std::string> neighbours_of(Context& context, const LineArgs& args) {
  std::set<std::string> lines;
  for (const Value& state : context.cache<state::CurrentRun>().low_states().as_list()) {
    if (state["state"] != Value("file") || state["fun"] != Value("line") || state["name"] != Value(args.path)) continue;
    if (!contains(Strings{"ensure", "insert"}, to_lower(state["mode"].str()))) continue;
    if (state["content"].str() == args.content) continue;
    for (const std::string& line : split_lines(state["content"].str())) lines.emplace(strip(line));
  }
  return lines;
}

Edit edited(Edit edit, const LineArgs& args, FindNeighbours find_neighbours) {
  TextLines file = TextLines::parse(edit.before);
  LineEditor(file.lines, args, std::move(find_neighbours)).edit();
  edit.after = file.text();
  return edit;
}

Value line(Context&, const LineArgs& args) {
  if (args.quiet && !os::is_file(expand_home(args.path))) return false;
  return make_edit(edited(start_edit(args.path, false), args, [] { return std::set<std::string>(); }), args);
}

Plan line_state(Context& context, const LineArgs& args) {
  const std::string path = follow_link(absolute_name(args.path));
  const Ownership ownership{args.user, args.group, parse_mode(args.file_mode)};
  const auto status = os::status(path);
  if (!status && !args.create && args.quiet) return Plan::nothing("No changes needed to be made");
  const Edit edit = edited(args.create ? start_edit_or_creation(args.path, true) : start_edit(args.path, true), args,
                           [&] { return neighbours_of(context, args); });
  Plan plan = plan_edit(edit, args, "Changes would be made");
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
