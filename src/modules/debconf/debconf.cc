#include <utility>

#include "base/data.h"
#include "base/regex.h"
#include "function/registry.h"
#include "modules/shared/packaged_tool.h"
#include "modules/shared/source.h"
#include "os/files.h"

namespace brine::modules {
namespace {

struct DebconfArgs {
  std::string name;
  Dict data;
  std::string question;
  std::string type;
  std::string value;
  Strings more_words;
  bool with_empty = true;
  std::string source;
  std::string template_name;
  Dict variables;
  Dict defaults;
  std::string saltenv;
};

using A = DebconfArgs;

struct Selection {
  std::string package;
  std::string question;
  std::string type;
  std::string value;

  std::string line() const {
    for (const std::string& word : {package, question, type}) {
      if (split_words(word) != Strings{word} || word.starts_with('#'))
        throw Error("'{}' cannot be a package, a question or a type of debconf", word);
    }
    if (value.ends_with('\\')) throw Error("The answer to {} may not end with a backslash", question);
    return fmt::format("{} {} {} {}\n", package, question, type, single_line(value, "answer to " + question));
  }
};

using Selections = std::vector<Selection>;

Selections parse_selections(std::string_view text) {
  static const Regex form(R"(\s*([^#\s]\S*)\s+(\S+)\s+(\S+)(?:\s(.*))?)");
  Selections selections;
  for (const std::string& line : split_lines(to_valid_utf8(text))) {
    if (const auto match = form.full_match(line)) {
      selections.push_back({std::string((*match)[1]), std::string((*match)[2]), std::string((*match)[3]),
                            std::string(strip((*match)[4]))});
    }
  }
  return selections;
}

const Selections& current_selections(Context& context) {
  auto& known = remembered<std::optional<Selections>>(context);
  if (!known) known = parse_selections(ask_output(tool_from("debconf-utils", {"debconf-get-selections"})));
  return *known;
}

/// The text goes to the standard input, as it may hold passwords. For the same reason, a complaint, which quotes the
/// line, is cut short.
void load_selections(Context& context, const std::string& text) {
  os::Command command = tool_from("debconf", {"debconf-set-selections"});
  command.input = text;
  const os::CommandResult result = attempt_change(context, command);
  static const Regex complaint(R"((?:error|warning): [^:\n]*)");
  if (const auto match = complaint.search(result.err); match && (result.status != 0 || contains((*match)[0], "line")))
    throw Error("debconf-set-selections: {}", (*match)[0]);
  if (result.status != 0) throw Error("debconf-set-selections failed: {}", complaint_of(result));
}

Selections wanted_selections(const A& args) {
  Selections wanted;
  for (const auto& [question, answer] : args.data) {
    if (!answer["type"].is_string() || !answer.as_dict().contains("value"))
      throw Error("The answer to {} needs a type and a value", question);
    const Value& value = answer["value"];
    std::string text = join(to_strings(value), ", ");
    if (answer["type"] == Value("boolean"))
      text = value.truthy() && !contains(Strings{"false", "no"}, to_lower(text)) ? "true" : "false";
    wanted.push_back({args.name, question.str(), answer["type"].str(), std::string(strip(text))});
  }
  return wanted;
}

/// A question that a package has brought keeps its own type, whatever type an answer names.
bool is_answered(Context& context, const Selection& wanted) {
  for (const Selection& now : current_selections(context)) {
    if (now.package == wanted.package && now.question == wanted.question && now.value == wanted.value) return true;
  }
  return false;
}

Plan plan_answers(Context& context, const Selections& wanted, const std::function<bool(const Selection&)>& is_known) {
  Step step{.forecast = Dict{}};
  std::string unchanged;
  std::string lines;
  for (const Selection& selection : wanted) {
    if (is_known(selection)) {
      unchanged += (unchanged.empty() ? "Unchanged answers: " : "") + selection.question + " ";
      continue;
    }
    const std::string shown = selection.type == "password" ? "(password hidden)" : selection.value;
    step.changes.set(selection.question, shown);
    step.forecast->set(selection.question, "New value: " + shown);
    lines += selection.line();
  }
  if (lines.empty()) return Plan::nothing("All specified answers are already set");
  step.apply = [&context, lines](Outcome&) { load_selections(context, lines); };
  return Plan::of(unchanged, unchanged, std::move(step));
}

Plan set_state(Context& context, const A& args) {
  const Selections wanted = wanted_selections(args);
  const Plan all = plan_answers(context, wanted, [](const Selection&) { return false; });
  const Change presumed{.changes = all.steps.empty() ? Dict{} : all.steps.front().forecast.value_or(Dict{})};
  // debconf-get-selections never lists these types, so afterwards they cannot be looked for.
  return plan_with_tool(context, presumed, [&context, wanted, is_afterwards = false]() mutable {
    const Strings unlisted = std::exchange(is_afterwards, true) ? Strings{"seen", "text", "title"} : Strings{};
    return plan_answers(context, wanted, [&](const Selection& selection) {
      return contains(unlisted, selection.type) || is_answered(context, selection);
    });
  });
}

std::string text_of_source(Context& context, const A& args) {
  const SourceFile source{.url = args.source, .saltenv = args.saltenv, .skip_verify = true};
  const std::string path = fetch_source(context, source);
  if (!is_set(args.template_name)) return os::read_file(path);
  return render_source(context, args.template_name, source, path, template_variables(args.defaults, args.variables));
}

/// As in Salt, it loads the file every time and reports no changes.
Plan set_file_state(Context& context, const A& args) {
  return Plan::of("Debconf selections would have been set.", "Debconf selections were set.",
                  {.apply = [&context, &args](Outcome&) { load_selections(context, text_of_source(context, args)); }});
}

Value get_selections(Context& context, const A& args) {
  Dict by_package;
  for (const Selection& selection : current_selections(context)) {
    if (!args.with_empty && selection.value.empty()) continue;
    if (!by_package.contains(selection.package)) by_package.set(selection.package, List{});
    by_package.at(selection.package)
        .edit_list()
        .emplace_back(Strings{selection.question, selection.type, selection.value});
  }
  return by_package;
}

Value show(Context& context, const A& args) { return get_selections(context, args)[args.name]; }

Value set_answer(Context& context, const A& args) {
  Strings words{args.type == "boolean" ? to_lower(args.value) : args.value};
  extend(words, args.more_words);
  load_selections(context, Selection{args.name, args.question, args.type, join(words, " ")}.line());
  return true;
}

Value set_file(Context& context, const A& args) {
  load_selections(context, text_of_source(context, args));
  return true;
}

}  // namespace

void declare_debconf(Module& module) {
  const std::string_view package_doc = "The package.";
  const std::string_view source_doc = "A file in the form of debconf-set-selections.";
  const std::string_view template_doc = "The template language of the file; only jinja.";
  const std::string_view variables_doc = "Variables of the template, over the defaults.";
  const std::string_view defaults_doc = "Default variables of the template.";
  const std::string_view saltenv_doc = "The environment of a salt:// file.";
  module.state("debconf.set", &set_state, "Answer the questions of a package.")
      .required("name", &A::name, package_doc)
      .required("data", &A::data, "By question, a dict of its type and its value.")
      .warns_of_unknown()
      .example("postfix:\n  debconf.set:\n    - data:\n        postfix/mailname: {type: string, value: example.com}");
  module.state("debconf.set_file", &set_file_state, "Load a file of answers.")
      .required("name", &A::name, "Any name.")
      .required("source", &A::source, source_doc)
      .optional("template", &A::template_name, template_doc)
      .optional("context", &A::variables, variables_doc)
      .optional("defaults", &A::defaults, defaults_doc)
      .optional("saltenv", &A::saltenv, saltenv_doc)
      .warns_of_unknown()
      .example("answers:\n  debconf.set_file:\n    - source: salt://postfix.seed");
  module.function("debconf.get_selections", &get_selections, "Return every answer, by package.")
      .optional("fetchempty", &A::with_empty, "Include those that are empty.")
      .example("salt '*' debconf.get_selections");
  module.function("debconf.show", &show, "Return the answers of one package.")
      .required("name", &A::name, package_doc)
      .example("salt '*' debconf.show postfix");
  module.function("debconf.set", &set_answer, "Answer one question.")
      .required("package", &A::name, package_doc)
      .required("question", &A::question, "The question.")
      .required("type", &A::type, "Its type, such as string or boolean.")
      .required("value", &A::value, "The answer.")
      .rest("extra", &A::more_words, "More words of the answer.")
      .example("salt '*' debconf.set postfix postfix/mailname string example.com");
  module.function("debconf.set_file", &set_file, "Load a file of answers.")
      .required("path", &A::source, source_doc)
      .optional("saltenv", &A::saltenv, saltenv_doc)
      .warns_of_unknown()
      .example("salt '*' debconf.set_file salt://postfix.seed");
  module.function("debconf.set_template", &set_file, "Render a file of answers, and load it.")
      .required("path", &A::source, source_doc)
      .required("template", &A::template_name, template_doc)
      .required("context", &A::variables, variables_doc)
      .required("defaults", &A::defaults, defaults_doc)
      .optional("saltenv", &A::saltenv, saltenv_doc)
      .warns_of_unknown()
      .example("salt '*' debconf.set_template salt://postfix.seed jinja None None");
}

}  // namespace brine::modules
