#include "base/text.h"
#include "function/plan.h"
#include "function/registry.h"
#include "modules/shared/confirm.h"
#include "modules/shared/tool.h"
#include "os/files.h"

namespace brine::modules {
namespace {

struct AlternativeArgs {
  std::string name;
  std::string link;
  std::string path;
  std::int64_t priority = 0;
};

using A = AlternativeArgs;

os::Command alternatives(const char* action, const Strings& words) {
  Strings argv{os::which("update-alternatives") ? "update-alternatives" : "alternatives", action};
  extend(argv, words);
  return tool(argv);
}

const std::string& name_of(const A& args) { return operand(args.name, "name of the alternative"); }
std::string description_of(const A& args) { return os::run(alternatives("--display", {name_of(args)})).out; }

/// Empty when there is none.
std::string current_path(const A& args) {
  const std::string link = "/etc/alternatives/" + name_of(args);
  const auto status = os::link_status(link);
  return status && status->is_symlink() ? os::read_link(link) : "";
}

/// From a line such as "/usr/bin/vim - priority 50". Nothing for a path that is not registered.
std::optional<std::int64_t> priority_of(const A& args) {
  for (const std::string& line : split_lines(description_of(args))) {
    if (line.starts_with(args.path + " - ")) return parse_int(split_words(line).back());
  }
  return std::nullopt;
}

Value display(Context&, const A& args) { return rstrip(description_of(args)); }
Value check_exists(Context&, const A& args) { return priority_of(args).has_value(); }
Value check_installed(Context&, const A& args) { return current_path(args) == args.path; }

Value show_current(Context&, const A& args) {
  const std::string path = current_path(args);
  return path.empty() ? Value(false) : Value(path);
}

Value show_link(Context&, const A& args) {
  for (const char* folder : {"/var/lib/dpkg/alternatives/", "/var/lib/alternatives/"}) {
    const Strings lines = split_lines(os::read_file_if_exists(folder + name_of(args)).value_or(""));
    if (lines.size() > 1) return lines[1];
  }
  return false;
}

Value change(Context& context, const char* action, const Strings& words) {
  return rstrip(make_change(context, alternatives(action, words)));
}

Value install(Context& context, const A& args) {
  return change(context, "--install",
                {operand(args.link, "link"), name_of(args), operand(args.path, "path"), std::to_string(args.priority)});
}

Value withdraw(Context& context, const A& args) {
  return change(context, "--remove", {name_of(args), operand(args.path, "path")});
}
Value choose(Context& context, const A& args) {
  return change(context, "--set", {name_of(args), operand(args.path, "path")});
}
Value automate(Context& context, const A& args) { return change(context, "--auto", {name_of(args)}); }

Plan plan_call(Context& context, const A& args, Value (*work)(Context&, const A&), std::string would, std::string did,
               Dict changes) {
  return Plan::of(std::move(would), std::move(did),
                  {.changes = std::move(changes), .forecast = Dict{}, .apply = [&context, &args, work](Outcome&) {
                     work(context, args);
                   }});
}

Plan install_state(Context& context, const A& args) {
  const Value link = show_link(context, args);
  if (priority_of(args) == args.priority && (!link.truthy() || link == Value(args.link)))
    return Plan::nothing(fmt::format("Alternative {} for {} is already registered", args.path, args.name));
  return plan_call(
      context, args, &install,
      fmt::format("Alternative will be set for {} to {} with priority {}", args.name, args.path, args.priority),
      fmt::format("Alternative for {} set to path {} with priority {}", args.name, args.path, args.priority),
      {{"name", args.name}, {"link", args.link}, {"path", args.path}, {"priority", args.priority}});
}

Plan remove_state(Context& context, const A& args) {
  if (!priority_of(args))
    return Plan::nothing(fmt::format("Alternative {} for {} is not registered", args.path, args.name));
  return plan_call(context, args, &withdraw, fmt::format("Alternative for {} will be removed", args.name),
                   fmt::format("Alternative for {} removed", args.name), {{"path", args.path}});
}

Plan set_state(Context& context, const A& args) {
  if (current_path(args) == args.path)
    return Plan::nothing(fmt::format("Alternative for {} already set to {}", args.name, args.path));
  return plan_call(context, args, &choose,
                   fmt::format("Alternative for {} will be set to path {}", args.name, args.path),
                   fmt::format("Alternative for {} set to path {}", args.name, args.path), {{"path", args.path}});
}

Plan auto_state(Context& context, const A& args) {
  const std::string heading = split(description_of(args), "\n").front();
  if (heading.ends_with(" auto mode") || heading.ends_with(" is auto."))
    return Plan::nothing(fmt::format("{} already in auto mode", args.name));
  return plan_call(context, args, &automate, fmt::format("{} will be put in auto mode", args.name),
                   fmt::format("{} was put in auto mode", args.name), {{"result", "auto"}});
}

Declaration<A> named(Declaration<A> declaration, std::string_view example) {
  return declaration.required("name", &A::name, "The group of alternatives, such as editor.").example(example);
}

Declaration<A> with_path(Declaration<A> declaration) { return declaration.required("path", &A::path, "The program."); }

void with_registration(Declaration<A> declaration) {
  with_path(declaration.required("link", &A::link, "The link that users run."))
      .required("priority", &A::priority, "The highest is chosen in auto mode.");
}

}  // namespace

void declare_alternatives(Module& module) {
  named(module.function("alternatives.display", &display, "Describe a group."), "salt '*' alternatives.display editor");
  named(module.function("alternatives.show_current", &show_current, "Return the chosen program, or False."),
        "salt '*' alternatives.show_current editor");
  named(module.function("alternatives.show_link", &show_link, "Return the link that users run, or False."),
        "salt '*' alternatives.show_link editor");
  named(module.function("alternatives.auto", &automate, "Let the highest priority win."),
        "salt '*' alternatives.auto editor");
  with_path(
      named(module.function("alternatives.check_exists", &check_exists, "Return whether a program is registered."),
            "salt '*' alternatives.check_exists editor /usr/bin/vim"));
  with_path(named(
      module.function("alternatives.check_installed", &check_installed, "Return whether a program is the chosen one."),
      "salt '*' alternatives.check_installed editor /usr/bin/vim"));
  with_path(named(module.function("alternatives.set", &choose, "Choose a program."),
                  "salt '*' alternatives.set editor /usr/bin/vim"));
  with_path(named(module.function("alternatives.remove", &withdraw, "Withdraw a program."),
                  "salt '*' alternatives.remove editor /usr/bin/vim"));
  with_registration(named(module.function("alternatives.install", &install, "Register a program."),
                          "salt '*' alternatives.install editor /usr/bin/editor /usr/bin/vim 50"));

  with_registration(named(
      module.state("alternatives.install", &confirmed<A, &install_state>, "Register a program."),
      "editor:\n  alternatives.install:\n    - link: /usr/bin/editor\n    - path: /usr/bin/vim\n    - priority: 50"));
  with_path(named(module.state("alternatives.set", &confirmed<A, &set_state>, "Choose a program."),
                  "editor:\n  alternatives.set:\n    - path: /usr/bin/vim"));
  with_path(named(module.state("alternatives.remove", &confirmed<A, &remove_state>, "Withdraw a program."),
                  "editor:\n  alternatives.remove:\n    - path: /usr/bin/vim"));
  named(module.state("alternatives.auto", &confirmed<A, &auto_state>, "Let the highest priority win."),
        "editor:\n  alternatives.auto");
}

}  // namespace brine::modules
