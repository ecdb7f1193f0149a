// The functions that file.replace and file.search have taken the place of.

#include "base/regex.h"
#include "function/registry.h"
#include "modules/shared/links.h"
#include "modules/shared/ownership.h"
#include "modules/shared/packaged_tool.h"
#include "modules/shared/text_file.h"
#include "modules/undo/hooks.h"

namespace brine::modules {
namespace {

struct SedArgs {
  std::string name;
  std::string before;
  std::string after;
  std::string limit;
  std::optional<std::string> backup;
  std::string options = "-r -e";
  std::optional<std::string> flags;
  bool escapes_all = false;
  bool negates = false;
  bool by_line = false;

  std::string path() const { return absolute_name(name); }
  std::string backup_suffix() const { return backup == "False" ? "" : backup.value_or(".bak"); }
};

using A = SedArgs;

std::string escaped(const std::string& text, const A& args) {
  return Regex(args.escapes_all ? R"([/^.\[$()|*+?{])" : "/").replace(text, R"(\\\g<0>)");
}

std::string script_of(const A& args) {
  return fmt::format("{}{}s/{}/{}/{}", args.limit.empty() ? "" : "/" + escaped(args.limit, args) + "/ ",
                     args.negates ? "!" : "", escaped(args.before, args), escaped(args.after, args),
                     args.flags.value_or("g"));
}

Value sed(Context& context, const A& args) {
  if (!os::exists(args.path())) return false;
  Strings argv{"sed", "-i" + args.backup_suffix()};
  extend(argv, shell_split(args.options));
  const std::string path = follow_link(args.path());
  extend(argv, {script_of(args), path});
  os::CommandResult result;
  undo::changing_files(os::Change::replace, {path, path + args.backup_suffix()},
                       [&] { result = attempt_change(context, tool_from("sed", argv)); });
  return as_run_all(result);
}

Value sed_contains(Context&, const A& args) {
  if (!os::exists(args.path())) return false;
  // In its sandbox, sed refuses the flags that write a file or run a command.
  return !ask_output(tool_from("sed", {"sed", "--sandbox", "-n", "-r", "-e", script_of(args) + "p", args.path()}))
              .empty();
}

Value psed(Context&, const A& args) {
  const std::string flags = args.flags.value_or("gMS");
  if (!strip(flags, "gILMSUX").empty()) throw Error("flags may hold only g, I, L, M, S, U and X");
  const Regex pattern(escaped(args.before, args), {.ignore_case = contains(flags, "I"),
                                                   .multiline = contains(flags, "M"),
                                                   .dot_all = contains(flags, "S"),
                                                   .verbose = contains(flags, "X")});
  const Regex limit(escaped(args.limit, args));
  const std::string text = os::read_file(args.path());
  std::string result;
  for (const std::string& piece : args.by_line || !args.limit.empty() ? split_lines(text, true) : Strings{text})
    result += limit.search(piece) ? pattern.replace(piece, args.after, contains(flags, "g") ? 0 : 1) : piece;
  rewrite_file(args.path(), result, args.backup_suffix());
  return {};
}

constexpr std::string_view path_doc = "The path.";
constexpr std::string_view pattern_doc = "A regular expression.";
constexpr std::string_view limit_doc = "Only lines that match this too.";
constexpr std::string_view flags_doc = "The flags of sed's s command; g by default.";
constexpr std::string_view escape_doc = "Take the texts literally.";

Declaration<A> replacing(Declaration<A> declaration) {
  return declaration.required("path", &A::name, path_doc)
      .required("before", &A::before, pattern_doc)
      .required("after", &A::after, "What takes its place.")
      .optional("limit", &A::limit, limit_doc)
      .optional("backup", &A::backup, "The suffix of a copy of the old file; .bak by default.");
}

}  // namespace

void declare_file_sed(Module& module) {
  replacing(module.function("file.sed", &sed, "Edit a file with sed."))
      .optional("options", &A::options, "The options of sed.")
      .optional("flags", &A::flags, flags_doc)
      .optional("escape_all", &A::escapes_all, escape_doc)
      .optional("negate_match", &A::negates, "Only lines that do not match `limit`.")
      .example("salt '*' file.sed /etc/app.conf 'level=warn' 'level=info'");
  replacing(module.function("file.psed", &psed, "Edit a file with a regular expression of Python's."))
      .optional("flags", &A::flags, "g for every match, and I, M, S or X; gMS by default.")
      .optional("escape_all", &A::escapes_all, escape_doc)
      .optional("multi", &A::by_line, "Treat each line by itself.")
      .example("salt '*' file.psed /etc/app.conf 'level=warn' 'level=info'");
  module.function("file.sed_contains", &sed_contains, "Return whether sed finds a pattern in a file.")
      .required("path", &A::name, path_doc)
      .required("text", &A::before, pattern_doc)
      .optional("limit", &A::limit, limit_doc)
      .optional("flags", &A::flags, flags_doc)
      .example("salt '*' file.sed_contains /etc/hosts db1");
}

}  // namespace brine::modules
