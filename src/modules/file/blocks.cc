#include <algorithm>

#include "base/data.h"
#include "base/text.h"
#include "function/registry.h"
#include "modules/file/edit.h"
#include "modules/file/file_pattern.h"
#include "modules/file/managed.h"
#include "modules/shared/text_file.h"
#include "modules/shared/tool.h"

namespace brine::modules {
namespace {

/// Text that is written in the state, or comes from templates.
struct TextArgs : EditArgs, TemplateArgs {
  TextArgs() { template_name = "jinja"; }

  Value source;
  std::string source_hash;
  Strings sources;
  Strings source_hashes;
};

struct AppendArgs : TextArgs {
  Strings text;
  bool makedirs = false;
  bool ignore_whitespace = true;
  bool header = false;
};

struct BlockArgs : TextArgs {
  std::string marker_start = "#-- start managed zone --";
  std::string marker_end = "#-- end managed zone --";
  std::string content;
  bool append_if_not_found = false;
  bool prepend_if_not_found = false;
  std::optional<bool> append_newline;
  std::string insert_before_match;
  std::string insert_after_match;
  std::string id;
};

struct AccumulatedArgs {
  std::string name;
  std::string filename;
  Strings text;
  Dict low_state;
};

Strings texts_of_sources(Context& context, const TextArgs& args) {
  if (args.source.truthy() && !args.sources.empty()) throw Error("source and sources are mutually exclusive");
  std::vector<SourceFile> files;
  if (args.source.truthy())
    files.push_back(choose_source(context, {.source = args.source, .source_hash = args.source_hash}));
  for (std::size_t i = 0; i < args.sources.size(); ++i) {
    files.push_back({.url = args.sources[i], .hash = i < args.source_hashes.size() ? args.source_hashes[i] : ""});
  }
  Strings texts;
  for (const SourceFile& file : files) {
    Dict variables{{"source", file.url}};
    variables.update(template_variables(args.defaults, args.variables));
    const std::string path = fetch_source(context, file);
    texts.push_back(is_set(args.template_name) ? render_source(context, args.template_name, file, path, variables)
                                               : os::read_file(path));
  }
  return texts;
}

Strings without_whitespace(const Strings& lines) {
  Strings bare;
  for (const std::string& line : lines) {
    if (std::string joined = join(split_words(line), ""); !joined.empty()) bare.push_back(std::move(joined));
  }
  return bare;
}

bool holds_chunk(const Strings& lines, const Strings& chunk, bool ignore_whitespace) {
  if (!ignore_whitespace) return contains(join(lines, "\n"), join(chunk, "\n"));
  const Strings all = without_whitespace(lines);
  const Strings wanted = without_whitespace(chunk);
  return wanted.empty() || std::search(all.begin(), all.end(), wanted.begin(), wanted.end()) != all.end();
}

Strings lines_to_add(Context& context, const AppendArgs& args, const Strings& present) {
  Strings chunks = texts_of_sources(context, args);
  if (chunks.empty()) chunks = args.text;
  Strings added;
  for (const std::string& chunk : chunks) {
    const Strings lines = split_lines(chunk);
    if (args.header || !holds_chunk(present, lines, args.ignore_whitespace)) extend(added, lines);
  }
  const bool has_header =
      args.header && present.size() >= added.size() && std::equal(added.begin(), added.end(), present.begin());
  return has_header ? Strings{} : added;
}

template <bool at_end>
Plan add_text(Context& context, const AppendArgs& args) {
  const std::string path = absolute_name(args.path);
  Edit edit = start_edit_or_creation(path, true);
  TextLines file = TextLines::parse(edit.before);
  const Strings added = lines_to_add(context, args, file.lines);
  const bool exists = os::exists(path);
  if (added.empty() && exists) return Plan::nothing(fmt::format("File {} is in correct state", path));
  // As in Salt, the diff does not show that the last line gains an end.
  if (at_end && !edit.before.empty() && !edit.before.ends_with('\n')) edit.before += file.line_end;
  edit.after = TextLines{added, file.line_end}.text();
  edit.after.insert(at_end ? 0 : edit.after.size(), edit.before);
  return Plan::of(fmt::format("File {} is set to be {}", path, exists ? "updated" : "created"),
                  fmt::format("{} {} lines", at_end ? "Appended" : "Prepended", added.size()),
                  {.changes = {{"diff", args.show_changes ? edit.diff() : "<show_changes=False>"}},
                   .forecast = exists ? std::nullopt : std::optional(Dict{{"new", path}}),
                   .apply = [&context, &args, added, edit](Outcome&) {
                     if (!provide_parent(context, edit.path, args.makedirs, {}))
                       throw Error("Directory not present to touch file {}", edit.path);
                     at_end ? append_lines(edit.path, added)
                            : rewrite_file(edit.path, edit.encoding.encode(edit.after));
                   }});
}

/// What stands between the line of the start marker and the end marker.
std::string block_body(const BlockArgs& args, const std::string& content, const std::string& line_end) {
  std::string body = replace_all(replace_all(content, "\r\n", "\n"), "\n", line_end);
  if (args.append_newline.value_or(!body.ends_with('\n'))) body += line_end;
  return body;
}

/// Where a block goes in a file that has none.
std::size_t place_for_block(const BlockArgs& args, const Strings& lines) {
  if (args.prepend_if_not_found) return 0;
  if (args.append_if_not_found) return lines.size();
  const bool after = !args.insert_after_match.empty();
  if (after || !args.insert_before_match.empty()) {
    const FilePattern pattern(after ? args.insert_after_match : args.insert_before_match);
    for (std::size_t i = 0; i < lines.size(); ++i) {
      if (pattern.is_in(lines[i])) return after ? i + 1 : i;
    }
  }
  throw Error("Cannot edit marked block. Markers were not found in file.");
}

/// Nothing when the text has no block.
std::optional<std::string> with_blocks_replaced(std::string_view text, const BlockArgs& args, const std::string& body) {
  std::string result;
  bool found = false;
  for (std::size_t start = 0; (start = text.find(args.marker_start)) != std::string_view::npos; found = true) {
    const std::size_t line_end = text.find('\n', start);
    const std::string_view inside = line_end == std::string_view::npos ? "" : text.substr(line_end + 1);
    // The content may itself hold the text of the end marker.
    const std::size_t end = inside.starts_with(body + args.marker_end) ? body.size() : inside.find(args.marker_end);
    if (end == std::string_view::npos) throw Error("Unterminated marked block. End of file reached before marker_end.");
    const std::size_t next_line = std::min(inside.find('\n', end), inside.size() - 1) + 1;
    result.append(text.substr(0, line_end + 1)).append(body).append(inside.substr(end, next_line - end));
    text = inside.substr(next_line);
  }
  return found ? std::optional(result.append(text)) : std::nullopt;
}

Edit replacing_block(const BlockArgs& args, const std::string& content, bool for_state) {
  const bool placements[] = {args.append_if_not_found, args.prepend_if_not_found, !args.insert_before_match.empty(),
                             !args.insert_after_match.empty()};
  if (std::count(std::begin(placements), std::end(placements), true) > 1) {
    throw Error(
        "Only one of append_if_not_found, prepend_if_not_found, insert_before_match, and insert_after_match is "
        "permitted");
  }
  if (args.marker_start.empty() || args.marker_end.empty()) throw Error("A marker is empty");
  Edit edit = start_edit(args.path, for_state);
  TextLines file = TextLines::parse(edit.before);
  const std::string body = block_body(args, content, file.line_end);
  if (auto replaced = with_blocks_replaced(edit.before, args, body)) {
    edit.after = std::move(*replaced);
    return edit;
  }
  const auto place = static_cast<long>(place_for_block(args, file.lines));
  file.lines.insert(file.lines.begin() + place, args.marker_start + file.line_end + body + args.marker_end);
  edit.after = file.text();
  return edit;
}

Value blockreplace(Context&, const BlockArgs& args) {
  return make_edit(replacing_block(args, args.content, false), args);
}

/// The lines of the accumulators that name this state, or of all those of its file when none does.
Strings accumulated_lines(Context& context, const BlockArgs& args) {
  const Accumulators& all = context.cache<Accumulators>();
  const Value& of_file = all.lines.get(args.path);
  if (of_file.is_none()) return {};
  Strings every;
  Strings own;
  for (const auto& [name, lines] : of_file.as_dict()) {
    extend(every, to_strings(lines));
    if (contains(to_strings(all.readers.get(args.path)[name.str()]), args.id)) extend(own, to_strings(lines));
  }
  return own.empty() ? every : own;
}

Plan blockreplace_state(Context& context, const BlockArgs& args) {
  std::string content = args.content;
  for (const std::string& line : accumulated_lines(context, args)) content += (content.empty() ? "" : "\n") + line;
  content += join(texts_of_sources(context, args), "");
  return plan_edit(replacing_block(args, content, true), args, "Changes would be made");
}

List& entry_of(Dict& by_file, const AccumulatedArgs& args) {
  if (!by_file.contains(args.filename)) by_file.set(args.filename, Dict{});
  Dict& by_name = by_file.at(args.filename).edit_dict();
  if (!by_name.contains(args.name)) by_name.set(args.name, List{});
  return by_name.at(args.name).edit_list();
}

Plan accumulated(Context& context, const AccumulatedArgs& args) {
  Accumulators& all = context.cache<Accumulators>();
  List& readers = entry_of(all.readers, args);
  bool is_read = false;
  for (const char* kind : {"require_in", "watch_in"}) {
    if (!args.low_state.get(kind).is_sequence()) continue;
    for (const Value& requisite : args.low_state.get(kind).as_list()) {
      readers.push_back(requisite.is_dict() ? requisite["file"] : requisite);
      is_read = true;
    }
  }
  if (!is_read) {
    throw Error("Orphaned accumulator {} in {}:{}", args.name, args.low_state.get("__sls__"),
                args.low_state.get("__id__"));
  }
  List& lines = entry_of(all.lines, args);
  for (const std::string& line : args.text) {
    if (std::find(lines.begin(), lines.end(), Value(line)) == lines.end()) lines.emplace_back(line);
  }
  return Plan::nothing(fmt::format("Accumulator {} for file {} was charged by text", args.name, args.filename));
}

template <class A>
Declaration<A>& declare_text_sources(Declaration<A>& declaration) {
  return declare_template_options(declaration)
      .optional("source", &A::source, "A template that gives the text.")
      .optional("source_hash", &A::source_hash, "Its digest, when it is downloaded.")
      .optional("sources", &A::sources, "Several templates.")
      .optional("source_hashes", &A::source_hashes, "Their digests.");
}

Declaration<BlockArgs> declare_block(Declaration<BlockArgs> declaration, std::string_view path_name) {
  using A = BlockArgs;
  declaration.required(path_name, &A::path, "The file.")
      .optional("marker_start", &A::marker_start, "Text in the line that opens the block.")
      .optional("marker_end", &A::marker_end, "Text that closes it.")
      .optional("content", &A::content, "What goes between them.")
      .optional("append_if_not_found", &A::append_if_not_found, "Without markers, add the block at the end.")
      .optional("prepend_if_not_found", &A::prepend_if_not_found, "Without markers, add it at the start.");
  return declare_edit_options(declaration)
      .optional("append_newline", &A::append_newline, "End the content with a newline; by default, when it has none.")
      .optional("insert_before_match", &A::insert_before_match, "Without markers, add it before the line that matches.")
      .optional("insert_after_match", &A::insert_after_match, "Without markers, add it after the line that matches.");
}

}  // namespace

void declare_file_blocks(Module& module) {
  using A = AppendArgs;
  const auto adding = [&](std::string_view name, auto body, std::string_view doc, std::string_view example) {
    auto state = module.state(name, body, doc);
    state.required("name", &A::path, "The file, which is created if need be.")
        .optional("text", &A::text, "The text, or a list of texts.")
        .optional("makedirs", &A::makedirs, "Create missing parent folders.")
        .optional("show_changes", &A::show_changes, "Report a diff.");
    return declare_text_sources(state).example(example);
  };
  adding("file.append", &add_text<true>, "Add to the end of a file the text that it lacks.",
         "/etc/profile:\n  file.append:\n    - text: export EDITOR=vi")
      .optional("ignore_whitespace", &A::ignore_whitespace, "Differences in white space do not count.");
  adding("file.prepend", &add_text<false>, "Add to the start of a file the text that it lacks.",
         "/etc/app.conf:\n  file.prepend:\n    - text: '# Managed centrally'")
      .optional("header", &A::header, "The text must be at the very start, not just anywhere.");

  declare_block(module.function("file.blockreplace", &blockreplace, "Replace the text between two markers."), "path")
      .optional("dry_run", &BlockArgs::dry_run, "Change nothing.")
      .example("salt '*' file.blockreplace /etc/hosts '# BEGIN' '# END' '10.0.0.5 db'");
  auto block = declare_block(
      module.state("file.blockreplace", &blockreplace_state, "Own the text between two markers."), "name");
  declare_text_sources(block)
      .optional("__id__", &BlockArgs::id, "Given by the state runner.")
      .example("/etc/hosts:\n  file.blockreplace:\n    - content: 10.0.0.5 db\n    - append_if_not_found: True");
  module.state("file.accumulated", &accumulated, "Gather lines for a block, or for a template's `accumulator`.")
      .required("name", &AccumulatedArgs::name, "The accumulator.")
      .required("filename", &AccumulatedArgs::filename, "The file that the lines are for.")
      .required("text", &AccumulatedArgs::text, "A line or a list of lines.")
      .optional("__low__", &AccumulatedArgs::low_state, "Given by the state runner.")
      .warns_of_unknown()
      .example(
          "db:\n  file.accumulated:\n    - filename: /etc/hosts\n    - text: 10.0.0.5 db\n    - require_in:\n      - "
          "file: /etc/hosts");
}

}  // namespace brine::modules
