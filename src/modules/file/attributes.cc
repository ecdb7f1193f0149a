#include "modules/file/attributes.h"

#include <array>

#include "function/registry.h"
#include "modules/shared/answer.h"
#include "modules/shared/links.h"
#include "modules/shared/ownership.h"
#include "modules/shared/packaged_tool.h"
#include "modules/undo/hooks.h"

namespace brine::modules {
namespace {

/// Those that chattr can change, and `e`, which it only shows.
constexpr std::string_view known_flags = "aAcCdDeijPsStTu";

std::string only(std::string letters, std::string_view kept) {
  std::erase_if(letters, [&](char letter) { return kept.find(letter) == std::string_view::npos; });
  return letters;
}

std::string except(std::string letters, std::string_view dropped) {
  std::erase_if(letters, [&](char letter) { return dropped.find(letter) != std::string_view::npos; });
  return letters;
}

std::string flags_of(const std::string& path) {
  const std::string listing = ask_output(tool_from("e2fsprogs", {"lsattr", "-d", "--", path}));
  return only(listing.substr(0, listing.find(' ')), known_flags);
}

bool are_alike(const std::string& flags, const std::string& others) {
  return except(flags, others + "e").empty() && except(others, flags + "e").empty();
}

void set_flags(Context& context, const std::string& path, const std::string& wanted) {
  const std::string now = flags_of(path);
  if (are_alike(now, wanted)) return;
  Strings argv{"chattr"};
  if (const std::string added = except(wanted, now + "e"); !added.empty()) argv.push_back("+" + added);
  if (const std::string removed = except(now, wanted + "e"); !removed.empty()) argv.push_back("-" + removed);
  argv.push_back(path);
  make_change(context, tool_from("e2fsprogs", argv));
  if (!are_alike(flags_of(path), wanted)) throw Error("Failed to change attributes to {}", wanted);
}

void unlock_during(Context& context, const std::string& path, const std::string& flags, Step& step) {
  step.apply = [&context, path, flags, apply = std::move(step.apply)](Outcome& outcome) {
    set_flags(context, path, except(flags, "ia"));
    try {
      apply(outcome);
    } catch (const Error&) {
      set_flags(context, path, flags);
      throw;
    }
  };
}

bool is_plain_file(const std::string& path) { return os::link_status(path).value_or(os::FileStatus{}).is_file(); }

void plan_flags(Context& context, const std::string& path, const std::string& wanted, Plan& plan) {
  if (!except(wanted, known_flags).empty()) throw Error("attrs may hold only the letters {}", known_flags);
  const std::string before = is_plain_file(path) ? flags_of(path) : "";
  const bool differs = !are_alike(before, wanted);
  // A file that is replaced starts without flags.
  if (!differs && plan.steps.empty()) return;
  if (!only(before, "ia").empty() && !plan.steps.empty()) unlock_during(context, path, before, plan.steps.front());
  Step step{.apply = [&context, path, wanted](Outcome&) {
    if (is_plain_file(path)) set_flags(context, path, wanted);
  }};
  if (differs) step.changes.set("attrs", Dict{{"old", before}, {"new", wanted}});
  step.forecast = differs && os::exists(path) ? Dict{{"attrs", wanted}} : Dict{};
  plan.steps.push_back(std::move(step));
}

std::optional<std::string> label_of(const std::string& path) {
  const os::CommandResult result = ask({"stat", "-c", "%C", "--", path});
  return result.status == 0 ? std::optional<std::string>(strip(result.out)) : std::nullopt;
}

std::array<std::string, 4> label_parts(const AttributeArgs& args) {
  return {args.selinux_user, args.selinux_role, args.selinux_type, args.selinux_range};
}

Strings label_parts_of(const std::string& path) {
  Strings parts = split(label_of(path).value_or(""), ":", 3);
  if (parts.size() < 3) throw Error("Failed to get selinux attributes of {}", path);
  parts.resize(4);
  return parts;
}

/// In Salt's form; empty when the file has the label.
Dict label_change(const std::string& path, const AttributeArgs& args) {
  const Strings titles{"User", "Role", "Type", "Range"};
  const Strings now = label_parts_of(path);
  Strings before;
  Strings after;
  for (std::size_t i = 0; i < titles.size(); ++i) {
    const std::string wanted = label_parts(args).at(i);
    if (wanted.empty() || wanted == now[i]) continue;
    before.push_back(titles[i] + ": " + now[i]);
    after.push_back(titles[i] + ": " + wanted);
  }
  return after.empty() ? Dict{} : Dict{{"selinux", Dict{{"Old", join(before, " ")}, {"New", join(after, " ")}}}};
}

void set_label(Context& context, const std::string& path, const AttributeArgs& args, bool persists) {
  if (persists) {
    const std::string type = args.selinux_type.empty() ? label_parts_of(path)[2] : args.selinux_type;
    const Value rule = context.call(
        "selinux.fcontext_add_policy",
        {{path}, {{"sel_type", type}, {"sel_user", args.selinux_user}, {"sel_level", args.selinux_range}}});
    if (rule["retcode"].truthy()) throw Error("Problem setting fcontext: {}", rule["stderr"]);
  }
  const Strings options{"-u", "-r", "-t", "-l"};
  Strings argv{"chcon"};
  for (std::size_t i = 0; i < options.size(); ++i) {
    if (const std::string part = label_parts(args).at(i); !part.empty()) extend(argv, {options[i], part});
  }
  extend(argv, {"--no-dereference", "--", path});
  undo::changing_files(os::Change::attributes, {path}, [&] { make_change(context, tool(argv)); });
}

void plan_label(Context& context, const std::string& path, const AttributeArgs& args, Plan& plan) {
  const Dict foreseen = os::exists(path) ? label_change(path, args) : Dict{};
  if (foreseen.empty() && plan.steps.empty()) return;
  plan.steps.push_back({.forecast = foreseen, .apply = [&context, path, args](Outcome& outcome) {
                          const Dict change = label_change(path, args);
                          if (change.empty()) return;
                          set_label(context, path, args, true);
                          if (!label_change(path, args).empty()) throw Error("Failed to set selinux attributes");
                          outcome.changes.update(change);
                        }});
}

struct ToolArgs : AttributeArgs {
  std::string path;
  Strings paths;
  std::string operation;
  std::string options;
  std::string version;
  bool persists = false;
  bool recursive = false;
};

using A = ToolArgs;

Value lsattr(Context&, const A& args) {
  if (!os::which("lsattr")) return {};
  if (!os::exists(args.path)) throw Error("File or directory does not exist: {}", args.path);
  Dict by_path;
  for (const std::string& line : split_lines(ask({"lsattr", "--", args.path}).out)) {
    const Strings parts = split(line, " ", 1);
    Strings flags;
    for (const char letter : only(parts.front(), known_flags)) flags.emplace_back(1, letter);
    by_path.set(parts.back(), flags);
  }
  return by_path;
}

Value chattr(Context& context, const A& args) {
  if (args.operation != "add" && args.operation != "remove")
    throw Error("Need an operator: 'add' or 'remove' to modify attributes.");
  if (args.flags.value_or("").empty()) throw Error("Need attributes: [{}]", known_flags);
  Strings argv{"chattr", (args.operation == "add" ? "+" : "-") + args.flags.value_or("")};
  if (!args.options.empty()) argv.push_back("-" + args.options);
  if (!args.version.empty()) extend(argv, {"-v", args.version});
  for (const std::string& path : args.paths) argv.push_back(absolute_name(path));
  return answer(context, [&] { make_change(context, tool_from("e2fsprogs", argv)); });
}

Value get_context(Context&, const A& args) {
  return label_of(args.path).value_or("No selinux context information is available for " + args.path);
}

Value set_context(Context& context, const A& args) {
  if (!args.names_label()) return false;
  set_label(context, follow_link(args.path), args, args.persists);
  return get_context(context, args);
}

void restorecon(Context& context, const A& args) {
  make_change(context,
              tool_from("policycoreutils", {"restorecon", args.recursive ? "-FR" : "-F", operand(args.path, "path")}));
}

}  // namespace

AttributeArgs with_label(AttributeArgs args, const Value& selinux) {
  if (args.flags == "False") args.flags.reset();
  if (!selinux.truthy()) return args;
  for (const auto& [key, value] : selinux.as_dict()) {
    std::string* part = key == Value("seuser")    ? &args.selinux_user
                        : key == Value("serole")  ? &args.selinux_role
                        : key == Value("setype")  ? &args.selinux_type
                        : key == Value("serange") ? &args.selinux_range
                                                  : nullptr;
    if (part == nullptr) throw Error(key.pos(), "'{}' is none of seuser, serole, setype and serange", key);
    if (value.truthy()) *part = value.str();
  }
  return args;
}

void plan_attributes(Context& context, const std::string& path, const AttributeArgs& args, Plan& plan) {
  const bool was_at_rest = plan.steps.empty();
  // A link that stays has neither, and the tools would follow it.
  if (was_at_rest && os::link_status(path).value_or(os::FileStatus{}).is_symlink()) return;
  if (args.names_label()) plan_label(context, path, args, plan);
  if (args.flags && !os::is_directory(path)) plan_flags(context, path, *args.flags, plan);
  if (!was_at_rest || plan.steps.empty()) return;
  plan.would = fmt::format("The file {} is set to be changed", path);
  plan.did = fmt::format("File {} updated", path);
}

void declare_file_attributes(Module& module) {
  const std::string_view path_doc = "The path.";
  module.function("file.lsattr", &lsattr, "Return the flags of a file, or of those in a folder.")
      .required("path", &A::path, path_doc)
      .example("salt '*' file.lsattr /etc/resolv.conf");
  module.function("file.chattr", &chattr, "Add or remove flags of files.")
      .rest("files", &A::paths, "The paths.")
      .optional("operator", &A::operation, "add or remove.")
      .optional("attributes", &A::flags, "The flags, such as i.")
      .optional("flags", &A::options, "Letters of chattr's options, such as R.")
      .optional("version", &A::version, "The generation number.")
      .example("salt '*' file.chattr /etc/resolv.conf operator=add attributes=i");
  module.function("file.get_selinux_context", &get_context, "Return the SELinux label of a file.")
      .required("path", &A::path, path_doc)
      .example("salt '*' file.get_selinux_context /etc/hosts");
  module.function("file.set_selinux_context", &set_context, "Change parts of the SELinux label of a file.")
      .required("path", &A::path, path_doc)
      .optional("user", &A::selinux_user, "The SELinux user.")
      .optional("role", &A::selinux_role, "The role.")
      .optional("type", &A::selinux_type, "The type.")
      .optional("range", &A::selinux_range, "The range.")
      .optional("persist", &A::persists, "Add a rule, so that it outlasts a relabelling.")
      .example("salt '*' file.set_selinux_context /srv/index.html type=httpd_sys_content_t");
  module.function("file.restorecon", &answering<A, &restorecon>, "Give a file the label that the policy has for it.")
      .required("path", &A::path, path_doc)
      .optional("recursive", &A::recursive, "And all under it.")
      .example("salt '*' file.restorecon /root/.ssh recursive=True");
}

}  // namespace brine::modules
