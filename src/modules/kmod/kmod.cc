#include <algorithm>

#include "function/registry.h"
#include "modules/shared/packaged_tool.h"
#include "modules/shared/text_file.h"
#include "os/kernel.h"
#include "os/path.h"

namespace brine::modules {
namespace {

struct KmodArgs {
  std::string name;
  Strings several;
  bool persist = false;
  bool comment = true;

  Strings names() const { return several.empty() ? Strings{name} : several; }
};

using A = KmodArgs;

/// The first word of a line, as the kernel spells it: to modprobe, "-" and "_" are the same.
std::string kernel_name(std::string_view line) {
  const Strings words = split_words(line);
  return words.empty() ? "" : replace_all(words.front(), "-", "_");
}

const List& loaded_table(Context& context) {
  struct Loaded {
    std::optional<List> rows;
  };
  std::optional<List>& known = remembered<Loaded>(context).rows;
  if (known) return *known;
  List rows;
  for (const std::string& line : split_lines(ask_output(tool_from("kmod", {"lsmod"})))) {
    const Strings words = split_words(line);
    if (words.size() < 3 || words[0] == "Module") continue;
    rows.emplace_back(Dict{{"size", words[1]},
                           {"module", words[0]},
                           {"depcount", words[2]},
                           {"deps", words.size() > 3 ? split(words[3], ",") : Strings{}}});
  }
  return known.emplace(std::move(rows));
}

Strings loaded_names(Context& context) {
  Strings names;
  for (const Value& row : loaded_table(context)) names.push_back(row["module"].str());
  return sorted(names);
}

std::string modules_folder() { return os::real_path("/lib/modules/" + os::kernel().release); }

std::string module_of_file(const std::string& path) {
  const std::string file = os::base_name(path);
  return kernel_name(file.substr(0, file.find(".ko")));
}

Strings built_in_names() {
  Strings names;
  for (const std::string& line : TextLines::read(modules_folder() + "/modules.builtin").lines)
    names.push_back(module_of_file(line));
  return names;
}

Strings available_names() {
  Strings names = built_in_names();
  os::walk(modules_folder(), [&](const os::Place& place, const os::FileStatus& status, int) {
    if (!status.is_directory() && contains(os::base_name(place.path()), ".ko"))
      names.push_back(module_of_file(place.path()));
    return true;
  });
  return sorted(names);
}

bool is_in_kernel(Context& context, const std::string& name) {
  return contains(loaded_names(context), kernel_name(name)) || contains(built_in_names(), kernel_name(name));
}

std::string boot_file(Context& context) {
  return context.grains().as_dict().contains("systemd") ? "/etc/modules-load.d/salt_managed.conf" : "/etc/modules";
}

Strings boot_names(Context& context) {
  Strings names;
  for (const std::string& line : TextLines::read(boot_file(context)).lines) {
    if (const std::string name = kernel_name(line); !name.empty() && name[0] != '#' && name[0] != ';')
      names.push_back(name);
  }
  return sorted(names);
}

bool loads_at_boot(Context& context, const std::string& name) {
  return contains(boot_names(context), kernel_name(name));
}

void add_to_boot(Context& context, const std::string& line) {
  const std::string path = boot_file(context);
  TextLines file = TextLines::read(path);
  const auto commented = std::find_if(file.lines.begin(), file.lines.end(), [&](const std::string& other) {
    return other.starts_with('#') && strip(other, "# \t") == line;
  });
  (commented == file.lines.end() ? file.lines.emplace_back() : *commented) = line;
  os::make_directories(os::dir_name(path));
  rewrite_file(path, file.text());
}

void remove_from_boot(Context& context, const std::string& name, bool as_comment) {
  TextLines file = TextLines::read(boot_file(context));
  const auto is_entry = [&](const std::string& line) { return kernel_name(line) == kernel_name(name); };
  if (!as_comment) std::erase_if(file.lines, is_entry);
  for (std::string& line : file.lines) {
    if (is_entry(line)) line.insert(0, "#");
  }
  rewrite_file(boot_file(context), file.text());
}

Strings without(Strings names, const Strings& others) {
  std::erase_if(names, [&](const std::string& name) { return contains(others, name); });
  return names;
}

/// Returns the modules that this loaded or listed for the boot. Parameters may follow the name.
Strings load_module(Context& context, const std::string& line, bool persist) {
  const Strings before = loaded_names(context);
  Strings argv{"modprobe"};
  for (const std::string& word : split_words(operand(line, "module"))) argv.push_back(operand(word, "module"));
  make_change(context, tool_from("kmod", argv));
  Strings changed = without(loaded_names(context), before);
  if (!persist || loads_at_boot(context, line)) return changed;
  add_to_boot(context, line);
  if (!contains(changed, kernel_name(line))) changed.push_back(kernel_name(line));
  return sorted(changed);
}

Strings remove_module(Context& context, const std::string& name, const A& args) {
  const Strings before = loaded_names(context);
  if (contains(before, kernel_name(name))) make_change(context, tool_from("kmod", {"rmmod", operand(name, "module")}));
  Strings changed = without(before, loaded_names(context));
  if (!args.persist || !loads_at_boot(context, name)) return changed;
  remove_from_boot(context, name, args.comment);
  if (!contains(changed, kernel_name(name))) changed.push_back(kernel_name(name));
  return sorted(changed);
}

/// "module a", or "modules a, b".
std::string listed(const Strings& names) { return (names.size() == 1 ? "module " : "modules ") + join(names, ", "); }

std::string sentence(const Strings& names, std::string_view condition) {
  return fmt::format("Kernel {} {} {}", listed(names), names.size() == 1 ? "is" : "are", condition);
}

/// One module that fails does not keep the others from being tried.
Step for_each_module(Strings names, std::string verb, const char* result,
                     std::function<Strings(const std::string&)> change) {
  return {.apply = [names = std::move(names), verb = std::move(verb), result,
                    change = std::move(change)](Outcome& outcome) {
    Strings failures;
    for (const std::string& name : names) {
      try {
        for (const std::string& changed : change(name)) outcome.changes.set(changed, result);
      } catch (const Unavailable& missing) {
        failures.push_back(missing.message());
      } catch (const Error& error) {
        failures.push_back(fmt::format("Failed to {} kernel module {}: {}", verb, name, error.message()));
      }
    }
    if (!failures.empty()) outcome.fail(join(failures, "\n"));
  }};
}

Plan present(Context& context, const A& args) {
  for (const std::string& name : args.names()) operand(name, "module");
  return plan_with_tool(context, {.would = sentence(args.names(), "set to be loaded")}, [&context, &args] {
    Strings missing = args.names();
    std::erase_if(missing, [&](const std::string& name) {
      return is_in_kernel(context, name) && (!args.persist || loads_at_boot(context, name));
    });
    const Strings already = without(args.names(), missing);
    if (missing.empty()) return Plan::nothing(sentence(already, "already present"));
    const std::string start = already.empty() ? "" : sentence(already, "already present") + "\n";
    return Plan::of(start + sentence(missing, "set to be loaded"), start + "Loaded kernel " + listed(missing),
                    for_each_module(missing, "load", "loaded", [&context, &args](const std::string& name) {
                      try {
                        return load_module(context, name, args.persist);
                      } catch (const Error&) {
                        if (contains(available_names(), kernel_name(name))) throw;
                        throw Unavailable("{}", sentence({name}, "unavailable"));
                      }
                    }));
  });
}

Plan absent(Context& context, const A& args) {
  return plan_with_tool(context, {.would = sentence(args.names(), "set to be removed")}, [&context, &args] {
    Strings unwanted = args.names();
    std::erase_if(unwanted, [&](const std::string& name) {
      return !contains(loaded_names(context), kernel_name(name)) && !(args.persist && loads_at_boot(context, name));
    });
    if (unwanted.empty()) return Plan::nothing(sentence(args.names(), "already removed"));
    return Plan::of(sentence(unwanted, "set to be removed"), "Removed kernel " + listed(unwanted),
                    for_each_module(unwanted, "remove", "removed", [&context, &args](const std::string& name) {
                      return remove_module(context, name, args);
                    }));
  });
}

Value available(Context&, const NoArgs&) { return available_names(); }
Value check_available(Context&, const A& args) { return contains(available_names(), kernel_name(args.name)); }
Value lsmod(Context& context, const NoArgs&) { return loaded_table(context); }
Value mod_list(Context& context, const A& args) { return args.persist ? boot_names(context) : loaded_names(context); }
Value is_loaded(Context& context, const A& args) { return contains(loaded_names(context), kernel_name(args.name)); }
Value load(Context& context, const A& args) { return load_module(context, args.name, args.persist); }
Value unload(Context& context, const A& args) { return remove_module(context, args.name, args); }

}  // namespace

void declare_kmod(Module& module) {
  const std::string_view name_doc = "The module.";
  const std::string_view several_doc = "Several modules, in place of `name`.";
  const std::string_view load_doc = "Load it at boot too.";
  const std::string_view unload_doc = "Stop loading it at boot too.";
  const std::string_view comment_doc = "Turn its line into a comment rather than remove it.";
  module.state("kmod.present", &present, "Have a kernel module loaded.")
      .required("name", &A::name, name_doc)
      .optional("persist", &A::persist, load_doc)
      .optional("mods", &A::several, several_doc)
      .example("br_netfilter:\n  kmod.present:\n    - persist: True");
  module.state("kmod.absent", &absent, "Have a kernel module unloaded.")
      .required("name", &A::name, name_doc)
      .optional("persist", &A::persist, unload_doc)
      .optional("comment", &A::comment, comment_doc)
      .optional("mods", &A::several, several_doc)
      .example("pcspkr:\n  kmod.absent");
  module.function("kmod.load", &load, "Load a module, and return those that came with it.")
      .required("mod", &A::name, "The module, and any parameters.")
      .optional("persist", &A::persist, load_doc)
      .example("salt '*' kmod.load kvm");
  module.function("kmod.remove", &unload, "Unload a module.")
      .required("mod", &A::name, name_doc)
      .optional("persist", &A::persist, unload_doc)
      .optional("comment", &A::comment, comment_doc)
      .example("salt '*' kmod.remove kvm");
  module.function("kmod.is_loaded", &is_loaded, "Return whether a module is loaded.")
      .required("mod", &A::name, name_doc)
      .example("salt '*' kmod.is_loaded kvm");
  module.function("kmod.check_available", &check_available, "Return whether the running kernel has a module.")
      .required("mod", &A::name, name_doc)
      .example("salt '*' kmod.check_available kvm");
  module.function("kmod.mod_list", &mod_list, "Return the names of the loaded modules.")
      .optional("only_persist", &A::persist, "Return those that are listed for the boot instead.")
      .example("salt '*' kmod.mod_list");
  module.function("kmod.lsmod", &lsmod, "Return the loaded modules, with their sizes and users.")
      .example("salt '*' kmod.lsmod");
  module.function("kmod.available", &available, "Return the modules of the running kernel.")
      .example("salt '*' kmod.available");
}

}  // namespace brine::modules
