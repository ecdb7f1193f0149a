#include <set>

#include "base/text.h"
#include "function/plan.h"
#include "function/registry.h"
#include "modules/shared/confirm.h"
#include "modules/shared/tool.h"
#include "modules/undo/hooks.h"
#include "os/files.h"

namespace brine::modules {
namespace {

struct NameArgs {
  std::string name;
};

/// A kind of thing that Debian's a2en* and a2dis* commands switch.
struct Switchable {
  const char* command;  // what follows "a2en"
  const char* folder;
  const char* extension;
  const char* label;
};

constexpr Switchable site{"site", "sites-enabled", ".conf", "Site"};
constexpr Switchable conf{"conf", "conf-enabled", ".conf", "Conf"};
constexpr Switchable mod{"mod", "mods-enabled", ".load", "Mod"};

std::string control_program(Context& context) {
  const std::string family = context.grains()["os_family"].str();
  return family == "Debian" || family == "Suse" ? "apache2ctl" : "apachectl";
}

Strings control_output(Context& context, const char* option) {
  return split_lines(ask_output(tool({control_program(context), option})));
}

Value signal(Context& context, const NameArgs& args) {
  Strings argv{control_program(context)};
  if (contains(Strings{"start", "stop", "restart", "graceful", "graceful-stop"}, args.name)) {
    argv.push_back("-k");
  } else if (!contains(Strings{"configtest", "status", "fullstatus"}, args.name)) {
    throw Error("'{}' is not one of start, stop, restart, graceful, graceful-stop, configtest, status and fullstatus",
                args.name);
  }
  argv.push_back(args.name);
  const os::CommandResult result = attempt_change(context, {.argv = argv});
  if (result.status != 0) report_failure(context, result.status);
  if (result.status != 0 || !strip(result.err + result.out).empty()) return complaint_of(result);
  return fmt::format("Command: \"{}\" completed successfully!", join(argv, " "));
}

Value version(Context& context, const NameArgs&) {
  const Strings lines = control_output(context, "-v");
  return lines.empty() ? "" : split(lines.front(), ": ", 1).back();
}

Value loaded_modules(Context& context, const NameArgs&) {
  Dict found{{"static", List{}}, {"shared", List{}}};
  for (const std::string& line : control_output(context, "-M")) {
    const Strings words = split_words(line);
    if (Value* kind = words.size() == 2 ? found.find(strip(words[1], "()")) : nullptr)
      kind->edit_list().emplace_back(words[0]);
  }
  return found;
}

bool is_enabled(const Switchable& kind, const std::string& name) {
  const std::string file = operand(name, "name").ends_with(kind.extension) ? name : name + kind.extension;
  const std::string folder = fmt::format("/etc/apache2/{}/", kind.folder);
  return os::exists(folder + file) || (&kind == &site && os::exists(folder + "000-" + file));
}

os::Command switching(const Switchable& kind, const std::string& name, bool enable) {
  return tool({fmt::format("{}{}", enable ? "a2en" : "a2dis", kind.command), operand(name, "name")});
}

template <const Switchable& kind>
Value check_enabled(Context&, const NameArgs& args) {
  return is_enabled(kind, args.name);
}

template <const Switchable& kind, bool enable>
Value switch_function(Context& context, const NameArgs& args) {
  const bool done = attempt_change(context, switching(kind, args.name, enable)).status == 0;
  if (!done) report_failure(context);
  return Dict{{"Name", fmt::format("Apache2 {} {}", enable ? "Enable" : "Disable", kind.label)},
              {kind.label, args.name},
              {"Status", fmt::format("{} {} {}", kind.label, args.name,
                                     !done    ? "Not found"
                                     : enable ? "enabled"
                                              : "disabled")}};
}

/// Every link that the programs could make or remove, since a module takes those that it needs along.
Strings possible_links(const Switchable& kind) {
  const std::string folder = fmt::format("/etc/apache2/{}/", kind.folder);
  std::set<std::string> links;
  for (const std::string& listed : {folder, replace_all(folder, "-enabled", "-available")}) {
    for (const std::string& name : os::list_directory(listed)) links.insert(folder + name);
  }
  return {links.begin(), links.end()};
}

template <const Switchable& kind, bool enable>
Plan switch_state(Context& context, const NameArgs& args) {
  const char* word = enable ? "enabled" : "disabled";
  // Under a threaded server, a2enmod takes cgi to mean cgid.
  const bool has_substitute = enable && &kind == &mod && args.name == "cgi" && is_enabled(mod, "cgid");
  if (has_substitute || is_enabled(kind, args.name) == enable)
    return Plan::nothing(fmt::format("{} already {}.", args.name, word));
  const Value name = args.name;
  return Plan::of(
      fmt::format("Apache {} {} is set to be {}.", &kind == &mod ? "module" : kind.command, args.name, word), "",
      {.changes = {{"old", enable ? Value() : name}, {"new", enable ? name : Value()}},
       .apply = [&context, &args](Outcome&) {
         undo::changing_files(os::Change::replace, possible_links(kind),
                              [&] { make_change(context, switching(kind, args.name, enable)); });
       }});
}

template <const Switchable& kind>
void declare_switch_states(Module& module, std::string_view enabled, std::string_view enabled_example,
                           std::string_view disabled, std::string_view disabled_example) {
  module.state(enabled, &confirmed<NameArgs, &switch_state<kind, true>>, "Enable it with Debian's a2en command.")
      .required("name", &NameArgs::name, "Its name.")
      .example(enabled_example);
  module.state(disabled, &confirmed<NameArgs, &switch_state<kind, false>>, "Disable it with Debian's a2dis command.")
      .required("name", &NameArgs::name, "Its name.")
      .example(disabled_example);
}

}  // namespace

void declare_apache(Module& module) {
  const auto named = [&](std::string_view name, auto body, std::string_view parameter, std::string_view doc,
                         std::string_view example) {
    module.function(name, body, doc).required(parameter, &NameArgs::name, "Its name.").example(example);
  };
  named("apache.signal", &signal, "signal", "Start, stop, restart or test the server.",
        "salt '*' apache.signal graceful");
  named("apache.a2ensite", &switch_function<site, true>, "site", "Enable a site.", "salt '*' apache.a2ensite shop");
  named("apache.a2dissite", &switch_function<site, false>, "site", "Disable a site.", "salt '*' apache.a2dissite shop");
  named("apache.a2enmod", &switch_function<mod, true>, "mod", "Enable a module.", "salt '*' apache.a2enmod ssl");
  named("apache.a2dismod", &switch_function<mod, false>, "mod", "Disable a module.", "salt '*' apache.a2dismod ssl");
  named("apache.a2enconf", &switch_function<conf, true>, "conf", "Enable a configuration.",
        "salt '*' apache.a2enconf security");
  named("apache.a2disconf", &switch_function<conf, false>, "conf", "Disable a configuration.",
        "salt '*' apache.a2disconf security");
  named("apache.check_site_enabled", &check_enabled<site>, "site", "Return whether a site is enabled.",
        "salt '*' apache.check_site_enabled shop");
  named("apache.check_mod_enabled", &check_enabled<mod>, "mod", "Return whether a module is enabled.",
        "salt '*' apache.check_mod_enabled ssl");
  named("apache.check_conf_enabled", &check_enabled<conf>, "conf", "Return whether a configuration is enabled.",
        "salt '*' apache.check_conf_enabled security");
  module.function("apache.version", &version, "Return the server's version.").example("salt '*' apache.version");
  module.function("apache.modules", &loaded_modules, "List the static and the shared modules.")
      .example("salt '*' apache.modules");
}

void declare_apache_site(Module& module) {
  declare_switch_states<site>(module, "apache_site.enabled", "shop:\n  apache_site.enabled", "apache_site.disabled",
                              "000-default:\n  apache_site.disabled");
}

void declare_apache_conf(Module& module) {
  declare_switch_states<conf>(module, "apache_conf.enabled", "security:\n  apache_conf.enabled", "apache_conf.disabled",
                              "charset:\n  apache_conf.disabled");
}

void declare_apache_module(Module& module) {
  declare_switch_states<mod>(module, "apache_module.enabled", "ssl:\n  apache_module.enabled", "apache_module.disabled",
                             "status:\n  apache_module.disabled");
}

}  // namespace brine::modules
