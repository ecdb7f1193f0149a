#pragma once

#include <optional>
#include <string>

#include "base/error.h"
#include "function/sources.h"
#include "render/render.h"

/// SLS names, such as "apache.config", and the files that they stand for.
namespace brine::render {

/// apache/config.sls and apache/config/init.sls. Slashes may stand for the dots, and one in front changes nothing.
Strings sls_paths(const std::string& name);
/// The first of those that exists.
std::optional<Template> find_sls(FileSource& files, const std::string& saltenv, const std::string& name);

/// render_pipeline(), in view of the Observer if there is one. `wanted_at` is the include or the top entry.
Value render_sls(Context& context, const Template& source, Pos wanted_at);

/// Every SLS name of an environment, sorted.
Strings list_sls(FileSource& files, const std::string& saltenv);

/// Adds a hint to the error about a missing SLS: the name of the file whose path was given, or else the nearest name.
Error& suggest_sls(Error& error, const std::string& name, const Strings& known);

/// The names that a pattern matches; the pattern itself when it is a plain name or matches nothing.
Strings expand_sls_pattern(FileSource& files, const std::string& saltenv, const std::string& pattern);

/// The full name of an include: ".x" lies beside `including`, and each further dot goes up one folder.
std::string resolve_include(const Value& written, const Template& including);

}  // namespace brine::render
