#include "render/sls_files.h"

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "function/observer.h"

namespace brine::render {

Strings sls_paths(const std::string& name) {
  Strings parts = split(replace_all(name, ".", "/"), "/");
  const bool names_folder = parts.back().empty();
  std::erase(parts, "");
  const std::string stem = join(parts, "/");
  return names_folder ? Strings{stem + "/init.sls"} : Strings{stem + ".sls", stem + "/init.sls"};
}

std::optional<Template> find_sls(FileSource& files, const std::string& saltenv, const std::string& name) {
  for (const std::string& path : sls_paths(name)) {
    if (auto local_path = files.fetch(saltenv, path)) {
      return Template{.saltenv = saltenv, .path = path, .local_path = std::move(*local_path), .sls = name};
    }
  }
  return std::nullopt;
}

Value render_sls(Context& context, const Template& source, Pos wanted_at) {
  Observer* observer = context.services().observer;
  if (!observer) return render_pipeline(context, source);
  observer->starts_file();
  try {
    Value document = render_pipeline(context, source);
    observer->rendered(source.sls, wanted_at, document);
    return document;
  } catch (const Error& error) {
    observer->failed(error);
    throw;
  }
}

Strings list_sls(FileSource& files, const std::string& saltenv) {
  Strings names;
  for (std::string_view path : files.list_files(saltenv, "")) {
    if (!path.ends_with(".sls")) continue;
    path.remove_suffix(std::string_view(path.ends_with("/init.sls") ? "/init.sls" : ".sls").size());
    names.push_back(replace_all(path, "/", "."));
  }
  names = sorted(std::move(names));
  names.erase(std::unique(names.begin(), names.end()), names.end());
  return names;
}

Error& suggest_sls(Error& error, const std::string& name, const Strings& known) {
  std::string dotted = replace_all(name, "/", ".");
  for (const std::string_view ending : {".sls", ".init"}) {
    if (dotted.ends_with(ending)) dotted.resize(dotted.size() - ending.size());
  }
  // Folders in front may be those of the roots, as in /srv/salt/web.sls.
  for (std::string_view rest = dotted; name.ends_with(".sls") || name.starts_with('/');
       rest.remove_prefix(rest.find('.') + 1)) {
    if (contains(known, rest))
      return error.note({}, "an SLS is named by its path in the roots, without '.sls': write '{}'", rest);
    if (!contains(name, "/") || !contains(rest, ".")) break;
  }
  return error.suggest(dotted, known);
}

Strings expand_sls_pattern(FileSource& files, const std::string& saltenv, const std::string& pattern) {
  if (!has_glob_characters(pattern)) return {pattern};
  Strings names = list_sls(files, saltenv);
  std::erase_if(names, [&](const std::string& name) { return !glob_match(pattern, name); });
  return names.empty() ? Strings{pattern} : names;
}

std::string resolve_include(const Value& written, const Template& including) {
  std::string name = written.str();
  if (!name.starts_with('.')) return name;
  const std::size_t levels = name.size() - lstrip(name, ".").size();
  Strings parts = split(replace_all(including.sls, "/", "."), ".");
  if (including.path.ends_with("/init.sls") && parts.back() != "init") parts.emplace_back("init");
  if (levels > parts.size()) {
    throw Error(written.pos(), "the relative include '{}' in SLS '{}' goes beyond the top of the roots", name,
                including.sls);
  }
  parts.resize(parts.size() - levels);
  if (levels < name.size()) parts.push_back(name.substr(levels));
  return join(parts, ".");
}

}  // namespace brine::render
