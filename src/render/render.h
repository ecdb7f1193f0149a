#pragma once

#include <optional>
#include <string>

#include "function/context.h"

namespace brine::render {

/// What to render. Imports and includes come from `context.files()`, in `saltenv`.
struct Template {
  std::string saltenv = "base";
  std::string path{};                 // relative to the roots; it gives tpldir and the like. Empty for anything else
  std::string local_path{};           // where the text is on this machine
  std::optional<std::string> text{};  // in place of `local_path`
  std::string sls{};                  // the SLS name, when the file is one; `jinja_sls_env` then applies
  Dict variables{};                   // beside Salt's own, and over them
};

/// Runs the renderers that the file's "#!" line names, else `default_pipeline`, else the `renderer` setting. Gives
/// data whose values have their positions, or text when the last renderer is Jinja. An empty file gives None.
Value render_pipeline(Context& context, const Template& source, const std::string& default_pipeline = "");

/// Jinja alone, as for a managed file: a "#!" line is content, and a binary file is returned as it is.
std::string render_jinja(Context& context, const Template& source);

/// The same by `engine`, which is "jinja", or "py" or "mako" in Python.
std::string render_template(Context& context, const std::string& engine, const Template& source);

}  // namespace brine::render
