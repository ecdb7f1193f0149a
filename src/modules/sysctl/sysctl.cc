#include "base/text.h"
#include "function/plan.h"
#include "function/registry.h"
#include "modules/shared/text_file.h"
#include "modules/shared/tool.h"
#include "modules/sysctl/settings.h"
#include "modules/undo/hooks.h"
#include "os/files.h"
#include "os/path.h"

namespace brine::modules {
namespace {

struct SysctlArgs {
  std::string name;
  std::string value;
  std::string config;
};

using A = SysctlArgs;

std::string path_of(const std::string& name) {
  const std::string path = os::normalize_path("/proc/sys/" + sysctl_path(name));
  if (!os::is_within("/proc/sys", path) || !os::is_file(path))
    throw Error("sysctl {} does not exist", sysctl_path(name));
  return path;
}

/// Nothing for a setting that can only be written, or that appears once an earlier state has loaded its module.
std::optional<std::string> running_value(const std::string& name) {
  try {
    return tidy_sysctl_value(os::read_file(path_of(name)));
  } catch (const Error&) {
    return std::nullopt;
  }
}

std::string default_file() {
  return os::is_directory("/etc/sysctl.d") ? "/etc/sysctl.d/99-salt.conf" : "/etc/sysctl.conf";
}
std::string file_of(const A& args) { return args.config.empty() ? default_file() : args.config; }

bool is_saved(const A& args) {
  Strings lines = TextLines::read(file_of(args)).lines;
  return !put_sysctl_setting(lines, args.name, args.value);
}

bool is_number_list(std::string_view value) { return !value.empty() && strip(value, "-0123456789 ").empty(); }

/// Of a list of numbers, the kernel keeps those that are not given.
bool is_in_force(const A& args) {
  const std::string wanted = tidy_sysctl_value(args.value);
  const auto running = running_value(args.name);
  return running && (*running == wanted || (is_number_list(*running) && running->starts_with(wanted + " ")));
}

/// The kernel may take a number and settle for another, as it does with huge pages. Other values it may only reword.
void check_in_force(const A& args, Outcome& outcome) {
  const auto running = running_value(args.name);
  if (!running || is_in_force(args)) return;
  const std::string finding = fmt::format("{} was set to {}, but the kernel has {}", args.name, args.value, *running);
  if (is_number_list(*running) && is_number_list(tidy_sysctl_value(args.value))) throw Error("{}", finding);
  outcome.warnings.push_back(finding);
}

Value get(Context&, const A& args) { return rstrip(os::read_file(path_of(args.name))); }
Value default_config(Context&, const NoArgs&) { return default_file(); }

Value assign(Context& context, const A& args) {
  const auto write = [&] { os::overwrite_in_place(path_of(args.name), single_line(args.value, "value") + "\n"); };
  running_value(args.name) ? undo::changing(context, undo::sysctl_value, args.name, write) : write();
  return Dict{{args.name, args.value}};
}

Value persist(Context& context, const A& args) {
  const bool saved = is_saved(args);
  const bool in_force = is_in_force(args);
  if (!in_force) assign(context, args);  // first, so that a value which the kernel refuses is not saved
  if (!saved) {
    TextLines settings = TextLines::read(file_of(args));
    put_sysctl_setting(settings.lines, args.name, args.value);
    os::make_directories(os::dir_name(file_of(args)));
    rewrite_file(file_of(args), settings.text());
  }
  return saved && in_force ? "Already set" : "Updated";
}

Value show(Context&, const A& args) {
  if (!args.config.empty()) return sysctl_settings(TextLines::read(args.config).lines);
  return sysctl_settings(split_lines(ask({"sysctl", "-a"}).out));
}

Plan present(Context& context, const A& args) {
  const bool saved = is_saved(args);
  const bool in_force = is_in_force(args);
  if (saved && in_force)
    return Plan::nothing(fmt::format("Sysctl value {} = {} is already set", args.name, args.value));
  std::string would = fmt::format("Sysctl option {} set to be changed to {}", args.name, args.value);
  if (in_force)
    would =
        "Sysctl value is currently set on the running system but not in a config file. " + would + " in config file.";
  return Plan::of(
      would, fmt::format("Updated sysctl value {} = {}", args.name, args.value),
      {.changes = {{args.name, args.value}}, .forecast = Dict{}, .apply = [&context, &args](Outcome& outcome) {
         persist(context, args);
         check_in_force(args, outcome);
       }});
}

Declaration<A> with_value(Declaration<A> declaration, std::string_view example) {
  return declaration.required("name", &A::name, "The setting.")
      .required("value", &A::value, "Its value.")
      .example(example);
}

Value read_for_undo(Context&, const Value& name) {
  const auto value = running_value(name.str());
  return value ? Value(*value) : Value();
}

void write_for_undo(Context& context, const undo::Reversal& reversal) {
  assign(context, {reversal.key.str(), reversal.wanted.str(), ""});
}

}  // namespace

const undo::SettingKind undo::sysctl_value{"sysctl", [](const Value& name) { return name.str(); }, &read_for_undo,
                                           &write_for_undo};

void declare_sysctl(Module& module) {
  const std::string_view file_doc = "The file to save it in; /etc/sysctl.d/99-salt.conf by default.";
  module.function("sysctl.get", &get, "Return a kernel setting.")
      .required("name", &A::name, "The setting.")
      .example("salt '*' sysctl.get vm.swappiness");
  module.function("sysctl.show", &show, "Return all kernel settings.")
      .optional("config_file", &A::config, "Return those of this file instead.")
      .example("salt '*' sysctl.show");
  module.function("sysctl.default_config", &default_config, "Return the file that settings are saved in.")
      .example("salt '*' sysctl.default_config");
  with_value(module.function("sysctl.assign", &assign, "Change a kernel setting until the next boot."),
             "salt '*' sysctl.assign vm.swappiness 10");
  with_value(module.function("sysctl.persist", &persist, "Change a kernel setting, and save it."),
             "salt '*' sysctl.persist vm.swappiness 10")
      .optional("config", &A::config, file_doc);
  with_value(module.state("sysctl.present", &present, "Give a kernel setting its value, now and after a boot."),
             "vm.swappiness:\n  sysctl.present:\n    - value: 10")
      .optional("config", &A::config, file_doc);
}

}  // namespace brine::modules
