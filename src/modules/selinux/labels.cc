#include "base/regex.h"
#include "function/registry.h"
#include "modules/shared/packaged_tool.h"

/// The rules by which SELinux labels files and ports.
namespace brine::modules {
namespace {

struct LabelArgs {
  std::string name;
  std::string file_type;
  std::string type;
  std::string user;
  std::string level;
  std::string protocol;
  std::string port;
  bool recursive = false;

  std::string file_type_or_all() const { return file_type.empty() ? "a" : file_type; }
};

using A = LabelArgs;

os::Command semanage(Strings argv) {
  argv.insert(argv.begin(), "semanage");
  return tool_from("policycoreutils-python-utils", argv);
}

/// semanage takes seconds to start, so each of its listings is asked for once.
const std::string& listing_of(Context& context, const char* subject) {
  struct Listings {
    Dict by_subject;
  };
  Dict& known = remembered<Listings>(context).by_subject;
  if (!known.contains(subject)) known.set(subject, ask_output(semanage({subject, "--list"})));
  return known.get(subject).as_string();
}

void add_option(Strings& argv, const char* option, const std::string& value) {
  if (!value.empty()) extend(argv, {option, operand(value, option)});
}

std::string file_type_name(const std::string& code) {
  const Dict names{{"a", "all files"},    {"f", "regular file"}, {"d", "directory"},     {"c", "character device"},
                   {"b", "block device"}, {"s", "socket"},       {"l", "symbolic link"}, {"p", "named pipe"}};
  if (!names.contains(code)) throw Error("Invalid filetype given: {}", code);
  return names.get(code).str();
}

/// A level may hold colons of its own.
Dict parts_of_label(std::string_view label) {
  Strings parts = split(label, ":", 3);
  parts.resize(4);
  return {{"sel_user", parts[0]}, {"sel_role", parts[1]}, {"sel_type", parts[2]}, {"sel_level", parts[3]}};
}

bool agrees(const Value& found, const std::string& wanted) { return wanted.empty() || found == Value(wanted); }

/// None when there is none. Local rules are listed last, and win.
Value file_rule(Context& context, const A& args) {
  const Regex row(fmt::format(R"(^{} +({}) +(\S+)[ \t]*$)", Regex::escape(args.name),
                              args.file_type.empty() ? "[a-z][a-z ]*?" : file_type_name(args.file_type)),
                  {.multiline = true});
  const std::vector<RegexMatch> rows = row.find_all(listing_of(context, "fcontext"));
  if (rows.empty()) return {};
  Dict rule{{"filespec", args.name}, {"filetype", rows.back()[1]}};
  rule.update(parts_of_label(rows.back()[2]));
  if (rows.back()[2] == "<<None>>") rule.update({{"sel_user", ""}, {"sel_type", "<<none>>"}});
  const bool is_wanted = agrees(rule.get("sel_type"), args.type) && agrees(rule.get("sel_user"), args.user) &&
                         agrees(rule.get("sel_level"), args.level);
  return is_wanted ? Value(rule) : Value();
}

os::Command file_rule_command(const char* action, const A& args) {
  Strings argv{"fcontext", action};
  if (args.file_type_or_all() != "a") add_option(argv, "--ftype", args.file_type);
  add_option(argv, "--type", args.type);
  add_option(argv, "--seuser", args.user);
  add_option(argv, "--range", args.level);
  argv.push_back(operand(args.name, "file pattern"));
  return semanage(argv);
}

Value file_rule_of_any_label(Context& context, const A& args) {
  return file_rule(context, {.name = args.name, .file_type = args.file_type_or_all()});
}

os::Command adding_file_rule(Context& context, const A& args) {
  return file_rule_command(file_rule_of_any_label(context, args).is_none() ? "--add" : "--modify", args);
}

A for_all_files_by_default(A args) {
  args.file_type = args.file_type_or_all();
  return args;
}

Plan fcontext_present(Context& context, const A& args) {
  const std::string file_type = file_type_name(args.file_type_or_all());
  const std::string would = fmt::format("SELinux policy for \"{}\" is set to be added", args.name);
  return plan_with_tool(context, {.would = would}, [&context, &args, file_type, would] {
    if (!file_rule(context, for_all_files_by_default(args)).is_none()) {
      return Plan::nothing(
          fmt::format(R"(SELinux policy for "{}" already present with specified filetype "{}" and sel_type "{}".)",
                      args.name, file_type, args.type));
    }
    const Value old = file_rule_of_any_label(context, args);
    const Dict before = old.is_none() ? Dict{} : Dict{{args.name, Dict{{"sel_type", old["sel_type"]}}}};
    const Dict after{{args.name, Dict{{"filetype", file_type}, {"sel_type", args.type}}}};
    return plan_of({would, "", {{"old", before}, {"new", after}}, [&context, &args] {
                      make_change(context, adding_file_rule(context, args));
                    }});
  });
}

Plan fcontext_absent(Context& context, const A& args) {
  const std::string would = fmt::format("SELinux policy for \"{}\" is set to be removed", args.name);
  return plan_with_tool(context, {.would = would}, [&context, &args, would] {
    const Value rule = file_rule(context, for_all_files_by_default(args));
    if (rule.is_none()) {
      return Plan::nothing(
          fmt::format(R"(SELinux policy for "{}" already absent with specified filetype "{}" and sel_type "{}".)",
                      args.name, args.file_type_or_all(), args.type.empty() ? "None" : args.type));
    }
    return plan_of({would, "", {{"old", Dict{{args.name, rule}}}, {"new", Dict{}}}, [&context, &args] {
                      make_change(context, file_rule_command("--delete", args));
                    }});
  });
}

os::Command restorecon(const A& args, const char* manner) {
  Strings argv{"restorecon", manner, "-v"};
  if (args.recursive) argv.emplace_back("-R");
  argv.push_back(operand(args.name, "path"));
  return tool_from("policycoreutils", argv);
}

/// By path, the old and new parts of each label that restorecon would change.
Dict pending_labels(const A& args) {
  static const Regex line(R"(^(?|Would relabel (.*) from (\S+) to (\S+)|restorecon reset (.*) context (\S+)->(\S+))$)",
                          {.multiline = true});
  const std::string said = ask_output(restorecon(args, "-n"));
  Dict changes;
  for (const RegexMatch& match : line.find_all(said)) {
    Dict before;
    Dict after;
    for (const auto& [part, change] : differences(parts_of_label(match[2]), parts_of_label(match[3]))) {
      before.set(part, change["old"]);
      after.set(part, change["new"]);
    }
    changes.set(match[1], Dict{{"old", before}, {"new", after}});
  }
  return changes;
}

Plan fcontext_applied(Context& context, const A& args) {
  const std::string would = fmt::format("SELinux policies are set to be applied for filespec \"{}\"", args.name);
  return plan_with_tool(context, {.would = would}, [&context, &args, would] {
    const Dict changes = pending_labels(args);
    if (changes.empty())
      return Plan::nothing(fmt::format("SElinux policies are already applied for filespec \"{}\"", args.name));
    return plan_of({would, "", changes, [&context, &args] { make_change(context, restorecon(args, "-F")); }});
  });
}

/// The protocol, and the port or range.
Strings port_of(const A& args) {
  static const Regex form(R"((tcp|udp|dccp|sctp)/\d+(-\d+)?)");
  for (const std::string& text : {args.name, args.protocol + "/" + args.port}) {
    if (form.full_match(text)) return split(text, "/");
  }
  throw Error(R"(Invalid name "{}" format and protocol and port not provided or invalid: "{}" "{}".)", args.name,
              args.protocol, args.port);
}

Value port_rule(Context& context, const A& args, const std::string& type) {
  static const Regex row(R"(^(\w+) +(\w+) +(\d[\d, -]*?) *$)", {.multiline = true});
  const Strings port = port_of(args);
  for (const RegexMatch& match : row.find_all(listing_of(context, "port"))) {
    if (match[2] == port[0] && agrees(match[1], type) && contains(split(match[3], ", "), port[1]))
      return Dict{{"sel_type", match[1]}, {"protocol", match[2]}, {"port", match[3]}};
  }
  return {};
}

os::Command port_command(std::string_view action, const A& args) {
  const Strings port = port_of(args);
  Strings argv{"port", std::string(action), "--proto", port[0]};
  if (action == "--add" && args.type.empty()) throw Error("SELinux Type is required to add a policy");
  if (action != "--delete") add_option(argv, "--type", args.type);
  add_option(argv, "--range", args.level);
  argv.push_back(port[1]);
  return semanage(argv);
}

template <bool present>
Plan port_state(Context& context, const A& args) {
  port_of(args);
  const std::string would =
      fmt::format("SELinux policy for \"{}\" is set to be {}", args.name, present ? "added" : "removed");
  return plan_with_tool(context, {.would = would}, [&context, &args, would] {
    const auto or_none = [](const std::string& text) { return text.empty() ? "None" : text; };
    if (port_rule(context, args, args.type).is_none() != present) {
      return Plan::nothing(fmt::format(
          R"(SELinux policy for "{}" already {} with specified sel_type "{}", protocol "{}" and port "{}".)", args.name,
          present ? "present" : "absent", or_none(args.type), or_none(args.protocol), or_none(args.port)));
    }
    const Value old = port_rule(context, args, present ? "" : args.type);
    return Plan::of(
        would, "", {.apply = [&context, &args, old](Outcome& outcome) {
          make_change(context, port_command(!present ? "--delete" : old.is_none() ? "--add" : "--modify", args));
          outcome.changes = {{"old", old}, {"new", port_rule(context, args, args.type)}};
        }});
  });
}

Value run(Context& context, const os::Command& command) { return as_run_all(attempt_change(context, command)); }

Value filetype_name(Context&, const A& args) { return file_type_name(args.file_type_or_all()); }
Value fcontext_add(Context& context, const A& args) { return run(context, adding_file_rule(context, args)); }
Value fcontext_delete(Context& context, const A& args) { return run(context, file_rule_command("--delete", args)); }
Value fcontext_is_applied(Context&, const A& args) { return rstrip(os::run(restorecon(args, "-n")).out); }
Value port_get(Context& context, const A& args) { return port_rule(context, args, args.type); }
Value port_add(Context& context, const A& args) { return run(context, port_command("--add", args)); }
Value port_modify(Context& context, const A& args) { return run(context, port_command("--modify", args)); }
Value port_delete(Context& context, const A& args) { return run(context, port_command("--delete", args)); }

Value fcontext_apply(Context& context, const A& args) {
  const Dict changes = pending_labels(args);
  Value result = run(context, restorecon(args, "-F"));
  if (!result["retcode"].truthy() && !changes.empty()) result.edit_dict().set("changes", changes);
  return result;
}

constexpr std::string_view pattern_doc = "A regular expression for paths.";
constexpr std::string_view file_type_doc = "a for all files, or one of f, d, c, b, s, l and p.";
constexpr std::string_view type_doc = "The SELinux type.";
constexpr std::string_view level_doc = "The range of MLS or MCS.";
constexpr std::string_view port_name_doc = "PROTOCOL/PORT, unless those are given by themselves.";

Declaration<A> with_user_and_level(Declaration<A> declaration) {
  return declaration.optional("sel_user", &A::user, "The SELinux user.").optional("sel_level", &A::level, level_doc);
}

Declaration<A> of_file_rule(Declaration<A> declaration) {
  return with_user_and_level(declaration.required("name", &A::name, pattern_doc)
                                 .optional("filetype", &A::file_type, file_type_doc)
                                 .optional("sel_type", &A::type, type_doc));
}

Declaration<A> of_path(Declaration<A> declaration) {
  return declaration.required("name", &A::name, "The path.").optional("recursive", &A::recursive, "And all under it.");
}

Declaration<A> with_port(Declaration<A> declaration) {
  return declaration.optional("protocol", &A::protocol, "Such as tcp.")
      .optional("port", &A::port, "A port or a range.");
}

Declaration<A> of_port_rule(Declaration<A> declaration) {
  return with_port(declaration.required("name", &A::name, port_name_doc).optional("sel_type", &A::type, type_doc));
}

}  // namespace

void declare_selinux_labels(Module& module) {
  with_user_and_level(
      module.state("selinux.fcontext_policy_present", &fcontext_present, "Have a rule that labels files.")
          .required("name", &A::name, pattern_doc)
          .required("sel_type", &A::type, type_doc)
          .optional("filetype", &A::file_type, file_type_doc))
      .example("/srv/www(/.*)?:\n  selinux.fcontext_policy_present:\n    - sel_type: httpd_sys_content_t");
  of_file_rule(module.state("selinux.fcontext_policy_absent", &fcontext_absent, "Remove a rule that labels files."))
      .example("/srv/www(/.*)?:\n  selinux.fcontext_policy_absent");
  of_path(module.state("selinux.fcontext_policy_applied", &fcontext_applied, "Have files labelled as the rules say."))
      .example("/srv/www:\n  selinux.fcontext_policy_applied:\n    - recursive: True");
  with_port(module.state("selinux.port_policy_present", &port_state<true>, "Give a port a type.")
                .required("name", &A::name, port_name_doc)
                .required("sel_type", &A::type, type_doc))
      .optional("sel_range", &A::level, level_doc)
      .example("tcp/8080:\n  selinux.port_policy_present:\n    - sel_type: http_port_t");
  of_port_rule(module.state("selinux.port_policy_absent", &port_state<false>, "Take a port's type away."))
      .example("tcp/8080:\n  selinux.port_policy_absent");

  module
      .function("selinux.filetype_id_to_string", &filetype_name, "Return what a letter for a type of file stands for.")
      .optional("filetype", &A::file_type, file_type_doc)
      .example("salt '*' selinux.filetype_id_to_string d");
  of_file_rule(module.function("selinux.fcontext_get_policy", &file_rule, "Return the rule for a pattern, or None."))
      .example("salt '*' selinux.fcontext_get_policy '/srv/www(/.*)?'");
  of_file_rule(module.function("selinux.fcontext_add_policy", &fcontext_add, "Add or change a rule that labels files."))
      .example("salt '*' selinux.fcontext_add_policy '/srv/www(/.*)?' sel_type=httpd_sys_content_t");
  of_file_rule(module.function("selinux.fcontext_delete_policy", &fcontext_delete, "Remove a rule that labels files."))
      .example("salt '*' selinux.fcontext_delete_policy '/srv/www(/.*)?'");
  of_path(module.function("selinux.fcontext_policy_is_applied", &fcontext_is_applied,
                          "Return what restorecon would change."))
      .example("salt '*' selinux.fcontext_policy_is_applied /srv/www");
  of_path(module.function("selinux.fcontext_apply_policy", &fcontext_apply, "Label files as the rules say."))
      .example("salt '*' selinux.fcontext_apply_policy /srv/www");
  of_port_rule(module.function("selinux.port_get_policy", &port_get, "Return the rule for a port, or None."))
      .example("salt '*' selinux.port_get_policy tcp/80");
  of_port_rule(module.function("selinux.port_add_policy", &port_add, "Give a port a type."))
      .optional("sel_range", &A::level, level_doc)
      .example("salt '*' selinux.port_add_policy tcp/8080 http_port_t");
  of_port_rule(module.function("selinux.port_modify_policy", &port_modify, "Give a port another type."))
      .optional("sel_range", &A::level, level_doc)
      .example("salt '*' selinux.port_modify_policy tcp/8080 http_port_t");
  with_port(module.function("selinux.port_delete_policy", &port_delete, "Take a port's type away.")
                .required("name", &A::name, port_name_doc))
      .example("salt '*' selinux.port_delete_policy tcp/8080");
}

}  // namespace brine::modules
