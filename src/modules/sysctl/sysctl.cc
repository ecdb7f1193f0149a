#include "base/text.h"
#include "function/plan.h"
#include "function/registry.h"
#include "modules/ini/document.h"
#include "modules/shared/tool.h"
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

/// The kernel separates numbers with tabs, and people with spaces.
std::string tidy(std::string_view value) { return join(split_words(value), " "); }

/// In a dotted name, a slash stands for a dot within a part, as in net.ipv4.conf.eth0/100.forwarding.
std::string path_of(std::string name) {
  const std::size_t first = name.find_first_of("./");
  if (first != std::string::npos && name[first] == '.') {
    for (char& c : name) c = c == '.' ? '/' : c == '/' ? '.' : c;
  }
  const std::string path = os::normalize_path("/proc/sys/" + name);
  if (!os::is_within("/proc/sys", path) || !os::is_file(path)) throw Error("sysctl {} does not exist", name);
  return path;
}

std::string running_value(const std::string& name) { return tidy(os::read_file(path_of(name))); }
std::string default_file() {
  return os::is_directory("/etc/sysctl.d") ? "/etc/sysctl.d/99-salt.conf" : "/etc/sysctl.conf";
}
std::string file_of(const A& args) { return args.config.empty() ? default_file() : args.config; }
IniDocument read_settings(const std::string& file) { return {os::read_file_if_exists(file).value_or(""), "=", true}; }

bool is_saved(const A& args) {
  const Value saved = read_settings(file_of(args)).options("").get(args.name);
  return !saved.is_none() && tidy(saved.str()) == tidy(args.value);
}

/// A setting may appear only once an earlier state has loaded its module.
bool is_in_force(const A& args) {
  try {
    return running_value(args.name) == tidy(args.value);
  } catch (const Error&) {
    return false;
  }
}

Value get(Context&, const A& args) { return rstrip(os::read_file(path_of(args.name))); }
Value default_config(Context&, const NoArgs&) { return default_file(); }

Value assign(Context&, const A& args) {
  os::overwrite_in_place(path_of(args.name), single_line(args.value, "value") + "\n");
  return Dict{{args.name, args.value}};
}

Value persist(Context& context, const A& args) {
  const bool saved = is_saved(args);
  const bool in_force = is_in_force(args);
  if (!in_force) assign(context, args);  // first, so that a value which the kernel refuses is not saved
  if (!saved) {
    IniDocument settings = read_settings(file_of(args));
    settings.set("", args.name, tidy(args.value));
    os::make_directories(os::dir_name(file_of(args)));
    rewrite_file(file_of(args), settings.text());
  }
  return saved && in_force ? "Already set" : "Updated";
}

Value show(Context&, const A& args) {
  if (!args.config.empty()) return read_settings(args.config).options("");
  return IniDocument(to_valid_utf8(ask({"sysctl", "-a"}).out), "=", true).options("");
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
  return Plan::of(would, fmt::format("Updated sysctl value {} = {}", args.name, args.value),
                  {.changes = {{args.name, args.value}}, .forecast = Dict{}, .apply = [&context, &args](Outcome&) {
                     persist(context, args);
                   }});
}

Declaration<A> with_value(Declaration<A> declaration, std::string_view example) {
  return declaration.required("name", &A::name, "The setting.")
      .required("value", &A::value, "Its value.")
      .example(example);
}

}  // namespace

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
