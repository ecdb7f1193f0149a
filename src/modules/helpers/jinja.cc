// Looking at what a template would import.

#include "base/regex.h"
#include "formats/json.h"
#include "function/registry.h"
#include "render/render.h"

namespace brine::modules {
namespace {

struct ImportArgs {
  std::string path;
  std::string variable;
};

/// `statement` reads the file `imported_path` into `variable`.
Value imported(Context& context, const ImportArgs& args, const std::string& statement, const std::string& variable) {
  return formats::parse_json(
      render::render_jinja(context, {.saltenv = context.saltenv(),
                                     .text = "{% " + statement + " %}{{ " + variable + " | tojson }}",
                                     .variables = {{"imported_path", args.path}}}));
}

Value load_map(Context& context, const ImportArgs& args) {
  if (!Regex(R"([^\W\d]\w*)").full_match(args.variable))
    throw Error("'{}' is not the name of a variable", args.variable);
  return imported(context, args, "from imported_path import " + args.variable + " with context", args.variable);
}

Value import_yaml(Context& context, const ImportArgs& args) {
  return imported(context, args, "import_yaml imported_path as data", "data");
}

Value import_json(Context& context, const ImportArgs& args) {
  return imported(context, args, "import_json imported_path as data", "data");
}

}  // namespace

void declare_jinja(Module& module) {
  const auto declare = [&](std::string_view name, auto body, std::string_view doc) {
    return module.function(name, body, doc).required("path", &ImportArgs::path, "The file, in the roots.");
  };
  declare("jinja.load_map", &load_map, "Return a variable of a template, such as a formula's map.")
      .required("value", &ImportArgs::variable, "The variable.")
      .example("salt web1 jinja.load_map nginx/map.jinja nginx");
  declare("jinja.import_yaml", &import_yaml, "Return what `import_yaml` makes of a file.");
  declare("jinja.import_json", &import_json, "Return what `import_json` makes of a file.");
}

}  // namespace brine::modules
