#include <algorithm>

#include "base/text.h"
#include "function/documentation.h"
#include "function/registry.h"

namespace brine::modules {
namespace {

struct SysArgs {
  Strings patterns;
};

/// The names that a pattern picks: a function, a glob, or a whole module.
Strings picked(Strings names, const Strings& patterns) {
  if (patterns.empty()) return names;
  std::erase_if(names, [&](const std::string& name) {
    return std::none_of(patterns.begin(), patterns.end(), [&](const std::string& pattern) {
      return glob_match(pattern, name) || name.starts_with(std::string(rstrip(pattern, ".")) + ".");
    });
  });
  return names;
}

enum class Subject { functions, states };

template <Subject subject>
Strings names_of(const Context& context) {
  return subject == Subject::states ? context.registry().state_names() : context.registry().function_names();
}

template <Subject subject>
const Signature& signature_of(const Context& context, const std::string& name) {
  return subject == Subject::states ? context.registry().find_state(name)->signature
                                    : context.registry().find_function(name)->signature;
}

template <Subject subject>
Value list_functions(Context& context, const SysArgs& args) {
  return picked(names_of<subject>(context), args.patterns);
}

template <Subject subject>
Value list_modules(Context& context, const SysArgs& args) {
  Dict modules;
  for (const std::string& name : names_of<subject>(context)) modules.set(name.substr(0, name.find('.')), {});
  return picked(modules.key_names(), args.patterns);
}

template <Subject subject>
Value documentation(Context& context, const SysArgs& args) {
  Dict texts;
  for (const std::string& name : picked(names_of<subject>(context), args.patterns)) {
    texts.set(name, plain_documentation(signature_of<subject>(context, name)));
  }
  return texts;
}

template <Subject subject>
Value argument_lists(Context& context, const SysArgs& args) {
  Dict specifications;
  for (const std::string& name : picked(names_of<subject>(context), args.patterns)) {
    specifications.set(name, argument_specification(signature_of<subject>(context, name)));
  }
  return specifications;
}

Value reload_modules(Context& context, const NoArgs&) {
  context.machine_may_have_changed();
  return context.call("saltutil.refresh_modules");
}

Declaration<SysArgs> declare(Module& module, std::string_view name, Value (*body)(Context&, const SysArgs&),
                             std::string_view doc) {
  return module.function(name, body, doc)
      .rest("names", &SysArgs::patterns, "Modules, functions or globs; all without any.")
      .self_contained();
}

}  // namespace

void declare_sys(Module& module) {
  using enum Subject;
  declare(module, "sys.doc", &documentation<functions>, "Describe execution functions.")
      .example("salt-call sys.doc pkg.install");
  declare(module, "sys.state_doc", &documentation<states>, "Describe states.")
      .example("salt-call sys.state_doc file.managed");
  declare(module, "sys.list_functions", &list_functions<functions>, "List execution functions.");
  declare(module, "sys.list_state_functions", &list_functions<states>, "List states.");
  declare(module, "sys.list_modules", &list_modules<functions>, "List the modules that have execution functions.");
  declare(module, "sys.list_state_modules", &list_modules<states>, "List the modules that have states.");
  declare(module, "sys.argspec", &argument_lists<functions>, "List the arguments of execution functions.");
  declare(module, "sys.state_argspec", &argument_lists<states>, "List the arguments of states.");
  module.function("sys.reload_modules", &reload_modules,
                  "Forget what this job knows of the machine, and load the tree's own Python anew.");
}

}  // namespace brine::modules
