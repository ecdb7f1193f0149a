#include "base/data.h"
#include "base/regex.h"
#include "function/registry.h"
#include "modules/shared/answer.h"
#include "modules/shared/packaged_tool.h"
#include "modules/shared/source.h"
#include "modules/shared/text_file.h"
#include "os/files.h"

namespace brine::modules {
namespace {

constexpr const char* config_path = "/etc/selinux/config";
constexpr std::string_view core_package = "policycoreutils";

struct SelinuxArgs {
  std::string name;
  Value value;
  Value booleans;
  bool persist = false;
  Value module_state = "Enabled";
  std::string version = "any";
  bool installs = false;
  bool removes = false;
  std::string source;
};

using A = SelinuxArgs;

/// Empty while SELinux is disabled.
std::string kernel_folder() {
  for (const std::string folder : {"/sys/fs/selinux", "/selinux"}) {
    if (os::is_file(folder + "/enforce")) return folder;
  }
  return "";
}

std::string running_mode() {
  const std::string folder = kernel_folder();
  if (folder.empty()) return "Disabled";
  return strip(os::read_file(folder + "/enforce")) == "0" ? "Permissive" : "Enforcing";
}

/// Empty for a word that names none.
std::string mode_named(std::string_view word) {
  const std::string lower = to_lower(word);
  if (lower.starts_with('e') || contains(Strings{"1", "on", "true"}, lower)) return "Enforcing";
  if (lower.starts_with('p') || contains(Strings{"0", "off", "false"}, lower)) return "Permissive";
  return lower.starts_with('d') ? "Disabled" : "";
}

std::string accepted_mode(const std::string& word) {
  std::string mode = mode_named(word);
  if (mode.empty()) throw Error("{} is not an accepted mode", word);
  return mode;
}

bool sets_mode(const std::string& line) { return lstrip(line).starts_with("SELINUX="); }

std::string configured_mode() {
  for (const std::string& line : TextLines::read(config_path).lines) {
    if (sets_mode(line)) return mode_named(strip(split(line, "=", 1).back(), " \t\""));
  }
  return "";
}

/// Only a boot turns SELinux on or off. Until then, a disabled one is permissive.
void set_mode(const std::string& mode) {
  if (!os::is_file(config_path)) throw Error("{} does not exist: install a SELinux policy", config_path);
  if (const std::string folder = kernel_folder(); !folder.empty())
    os::overwrite_in_place(folder + "/enforce", mode == "Enforcing" ? "1" : "0");
  if (configured_mode() == mode) return;
  TextLines config = TextLines::read(config_path);
  const std::string setting = "SELINUX=" + to_lower(mode);
  for (std::string& line : config.lines) {
    if (sets_mode(line)) line = setting;
  }
  if (!contains(config.lines, setting)) config.lines.push_back(setting);
  rewrite_file(config_path, config.text());
}

bool runs_as(const std::string& mode) {
  return running_mode() == mode || (mode == "Disabled" && running_mode() == "Permissive");
}

Plan mode_state(Context&, const A& args) {
  const std::string wanted = accepted_mode(args.name);
  const std::string running = running_mode();
  const std::string configured = configured_mode().empty() && running == "Disabled" ? running : configured_mode();
  Plan plan = Plan::nothing(fmt::format("SELinux is already in {} mode", wanted));
  if (!runs_as(wanted) || configured != wanted) {
    const std::string old = running == wanted ? configured : running;
    plan =
        Plan::of(fmt::format("SELinux mode is set to be changed to {}", wanted),
                 fmt::format("SELinux has been set to {} mode", wanted),
                 {.forecast = Dict{{"old", old}, {"new", wanted}}, .apply = [old, wanted](Outcome& outcome) {
                    set_mode(wanted);
                    if (!runs_as(wanted))
                      throw Error("Failed to set SELinux to {} mode: it stays {} until a boot", wanted, running_mode());
                    outcome.changes = {{"old", old}, {"new", running_mode()}};
                  }});
  }
  if (wanted == "Disabled" && running != "Disabled")
    plan.warnings.emplace_back("SELinux is permissive, not disabled, until the next boot");
  return plan;
}

std::optional<bool> switch_of(const Value& value) {
  const std::string word = to_lower(value.str());
  if (contains(Strings{"1", "on", "yes", "true", "enabled"}, word)) return true;
  if (contains(Strings{"0", "off", "no", "false", "disabled"}, word)) return false;
  return std::nullopt;
}

const Dict& listed_booleans(Context& context) {
  struct Booleans {
    std::optional<Dict> by_name;
  };
  static const Regex row(R"(^(\S+) +\( *(on|off) *, *(on|off) *\) *(.*?) *$)", {.multiline = true});
  std::optional<Dict>& known = remembered<Booleans>(context).by_name;
  if (known) return *known;
  const std::string listing = ask_output(tool_from("policycoreutils-python-utils", {"semanage", "boolean", "--list"}));
  known.emplace();
  for (const RegexMatch& match : row.find_all(listing))
    known->set(match[1], Dict{{"State", match[2]}, {"Default", match[3]}, {"Description", match[4]}});
  return *known;
}

/// "on" or "off" by name.
Dict wanted_booleans(const A& args) {
  Dict wanted;
  for (const Value& item : args.booleans.truthy() ? to_list(args.booleans) : List{args.name})
    wanted.update(item.is_dict() ? item.as_dict() : Dict{{item, args.value}});
  for (auto& [name, value] : wanted) {
    const std::optional<bool> is_on = switch_of(value);
    if (!is_on) throw Error("{} is not a valid value for the boolean {}", value, name);
    value = *is_on ? "on" : "off";
  }
  return wanted;
}

void write_booleans(Context& context, const Dict& values, bool persist) {
  Strings argv{"setsebool"};
  if (persist) argv.emplace_back("-P");
  for (const auto& [name, value] : values) argv.push_back(fmt::format("{}={}", operand(name.str(), "boolean"), value));
  make_change(context, tool_from(core_package, argv));
}

std::string sentence(std::string_view what, const Strings& names) {
  return fmt::format("The following booleans {}: {}", what, join(sorted(names), ", "));
}

Plan boolean_state(Context& context, const A& args) {
  const Dict wanted = wanted_booleans(args);
  return plan_with_tool(
      context, {.would = sentence("would be changed", wanted.key_names())}, [&context, &args, wanted] {
        Strings correct;
        Dict values;
        Dict changes;
        for (const auto& [name, value] : wanted) {
          const Value& now = listed_booleans(context).get(name.str());
          if (now.is_none()) throw Error("Boolean {} is not available", name);
          const Value before = args.persist ? Value::tuple({now["State"], now["Default"]}) : now["State"];
          const Value after = args.persist ? Value::tuple({value, value}) : value;
          if (before == after) {
            correct.push_back(name.str());
            continue;
          }
          values.set(name, value);
          changes.set(name, Dict{{"old", before}, {"new", after}});
        }
        if (values.empty()) return Plan::nothing(sentence("were in the correct state", correct));
        const std::string start = correct.empty() ? "" : sentence("were in the correct state", correct) + "\n";
        return plan_of({start + sentence("would be changed", values.key_names()),
                        start + sentence("have been changed", values.key_names()), changes,
                        [&context, &args, values] { write_booleans(context, values, args.persist); }});
      });
}

/// A row is a priority, a name, a language and perhaps "disabled".
const Dict& listed_modules(Context& context) {
  struct Modules {
    std::optional<Dict> by_name;
  };
  std::optional<Dict>& known = remembered<Modules>(context).by_name;
  if (known) return *known;
  const std::string listing = ask_output(tool_from(core_package, {"semodule", "--list-modules=full"}));
  known.emplace();
  for (const std::string& line : split_lines(listing)) {
    if (const Strings words = split_words(line); words.size() >= 3)
      known->set(words[1], Dict{{"Enabled", words.back() != "disabled"}, {"Version", {}}});
  }
  return *known;
}

void semodule(Context& context, const char* action, const std::string& subject) {
  make_change(context, tool_from(core_package, {"semodule", action, operand(subject, "module")}));
}

bool wants_enabled(const A& args) {
  const std::optional<bool> enabled = switch_of(args.module_state);
  if (!enabled) throw Error("{} is not a valid state for the {} module.", args.module_state, args.name);
  return *enabled;
}

void switch_module(Context& context, const A& args) {
  semodule(context, wants_enabled(args) ? "--enable" : "--disable", args.name);
}

void install_module(Context& context, const A& args) {
  semodule(context, "--install", fetch_source(context, {.url = args.source.empty() ? args.name : args.source}));
}

void remove_module(Context& context, const A& args) { semodule(context, "--remove", args.name); }

/// Nothing tells whether the installed module is the one in the file, so, as in Salt, it is installed every time.
Plan module_install(Context& context, const A& args) {
  return plan_of({fmt::format("Module {} is set to be installed", args.name),
                  fmt::format("Module {} has been installed", args.name),
                  {},
                  [&context, &args] { install_module(context, args); }});
}

Plan module_remove(Context& context, const A& args) {
  return plan_absent(context, [&context, &args] { return listed_modules(context).contains(args.name); },
                     fmt::format("Module {} is not available", args.name),
                     {fmt::format("Module {} is set to be removed", args.name),
                      fmt::format("Module {} has been removed", args.name),
                      {},
                      [&context, &args] { remove_module(context, args); }});
}

Plan plan_switch(Context& context, const A& args) {
  const Change change{fmt::format("Module {} is set to be toggled to {}", args.name, args.module_state),
                      fmt::format("Module {} has been set to {}", args.name, args.module_state),
                      {},
                      [&context, &args] { switch_module(context, args); }};
  return plan_with_tool(context, change, [&context, &args, change] {
    const Value& now = listed_modules(context).get(args.name);
    if (now.is_none()) throw Error("Module {} is not available", args.name);
    if (now["Enabled"].truthy() != wants_enabled(args)) return plan_of(change);
    return Plan::nothing(fmt::format("Module {} is in the desired state", args.name));
  });
}

Plan module_state(Context& context, const A& args) {
  if (args.installs && args.removes) throw Error("Cannot install and remove at the same time");
  if (args.removes) return module_remove(context, args);
  if (args.version != "any") throw Error("semodule no longer shows versions, so `version` can only be any");
  wants_enabled(args);
  if (!args.installs) return plan_switch(context, args);
  Plan plan = module_install(context, args);
  plan.steps.push_back(
      {.apply = [&context, &args](Outcome& outcome) { outcome = perform(plan_switch(context, args)); }});
  return plan;
}

Value text_or_none(const std::string& text) { return text.empty() ? Value() : Value(text); }
Value entry_of(const Dict& listing, const A& args) {
  return listing.contains(args.name) ? listing.get(args.name) : Dict{};
}

Value fs_path(Context&, const NoArgs&) { return text_or_none(kernel_folder()); }
Value getenforce(Context&, const NoArgs&) { return running_mode(); }
Value getconfig(Context&, const NoArgs&) { return text_or_none(configured_mode()); }
Value list_sebool(Context& context, const NoArgs&) { return listed_booleans(context); }
Value getsebool(Context& context, const A& args) { return entry_of(listed_booleans(context), args); }
void setsebools(Context& context, const A& args) { write_booleans(context, wanted_booleans(args), args.persist); }
Value list_semod(Context& context, const NoArgs&) { return listed_modules(context); }
Value getsemod(Context& context, const A& args) { return entry_of(listed_modules(context), args); }

Value setenforce(Context&, const A& args) {
  set_mode(accepted_mode(args.name));
  return running_mode();
}

constexpr std::string_view mode_doc = "enforcing, permissive or disabled.";
constexpr std::string_view boolean_doc = "The boolean.";
constexpr std::string_view value_doc = "on or off.";
constexpr std::string_view persist_doc = "Keep it after a boot.";
constexpr std::string_view module_doc = "The policy module.";
constexpr std::string_view module_file_doc = "The module's file: a path or a salt:// address.";

void declare_functions(Module& module) {
  module.function("selinux.selinux_fs_path", &fs_path, "Return where SELinux's file system is mounted.")
      .example("salt '*' selinux.selinux_fs_path");
  module.function("selinux.getenforce", &getenforce, "Return the mode that is in force.")
      .example("salt '*' selinux.getenforce");
  module.function("selinux.getconfig", &getconfig, "Return the mode of the next boot.")
      .example("salt '*' selinux.getconfig");
  module.function("selinux.setenforce", &setenforce, "Set both, and return the one in force.")
      .required("mode", &A::name, mode_doc)
      .example("salt '*' selinux.setenforce enforcing");
  module.function("selinux.list_sebool", &list_sebool, "Return the booleans.").example("salt '*' selinux.list_sebool");
  module.function("selinux.getsebool", &getsebool, "Return one boolean.")
      .required("boolean", &A::name, boolean_doc)
      .example("salt '*' selinux.getsebool virt_use_usb");
  module.function("selinux.setsebool", &answering<A, &setsebools>, "Set a boolean.")
      .required("boolean", &A::name, boolean_doc)
      .required("value", &A::value, value_doc)
      .optional("persist", &A::persist, persist_doc)
      .example("salt '*' selinux.setsebool virt_use_usb off");
  module.function("selinux.setsebools", &answering<A, &setsebools>, "Set several booleans at once.")
      .required("pairs", &A::booleans, "on or off, by boolean.")
      .optional("persist", &A::persist, persist_doc)
      .example("salt '*' selinux.setsebools '{virt_use_usb: on}'");
  module.function("selinux.list_semod", &list_semod, "Return the policy modules.")
      .example("salt '*' selinux.list_semod");
  module.function("selinux.getsemod", &getsemod, "Return one policy module.")
      .required("module", &A::name, module_doc)
      .example("salt '*' selinux.getsemod mysql");
  module.function("selinux.setsemod", &answering<A, &switch_module>, "Enable or disable a policy module.")
      .required("module", &A::name, module_doc)
      .required("state", &A::module_state, "Enabled or Disabled.")
      .example("salt '*' selinux.setsemod nagios Enabled");
  module.function("selinux.install_semod", &answering<A, &install_module>, "Install a policy module.")
      .required("module_path", &A::name, module_file_doc)
      .example("salt '*' selinux.install_semod salt://app.pp");
  module.function("selinux.remove_semod", &answering<A, &remove_module>, "Remove a policy module.")
      .required("module", &A::name, module_doc)
      .example("salt '*' selinux.remove_semod app");
}

}  // namespace

void declare_selinux(Module& module) {
  declare_functions(module);
  module.state("selinux.mode", &mode_state, "Set the mode of SELinux, now and for the next boot.")
      .required("name", &A::name, mode_doc)
      .example("enforcing:\n  selinux.mode");
  module.state("selinux.boolean", &boolean_state, "Set booleans of the policy.")
      .required("name", &A::name, boolean_doc)
      .optional("value", &A::value, value_doc)
      .optional("booleans", &A::booleans, "Several in place of `name`: names that get `value`, or dicts.")
      .optional("persist", &A::persist, persist_doc)
      .example("httpd_can_network_connect:\n  selinux.boolean:\n    - value: True\n    - persist: True");
  module.state("selinux.module", &module_state, "Have a policy module enabled or disabled.")
      .required("name", &A::name, module_doc)
      .optional("module_state", &A::module_state, "Enabled or Disabled.")
      .optional("version", &A::version, "Only any.")
      .optional("install", &A::installs, "Install it first.")
      .optional("source", &A::source, module_file_doc)
      .optional("remove", &A::removes, "Remove it instead.")
      .warns_of_unknown()
      .example("nagios:\n  selinux.module:\n    - module_state: Disabled");
  module.state("selinux.module_install", &module_install, "Install a policy module.")
      .required("name", &A::name, module_file_doc)
      .example("salt://app.pp:\n  selinux.module_install");
  module.state("selinux.module_remove", &module_remove, "Remove a policy module.")
      .required("name", &A::name, module_doc)
      .example("app:\n  selinux.module_remove");
}

}  // namespace brine::modules
