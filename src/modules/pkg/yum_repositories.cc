#include "base/data.h"
#include "base/error.h"
#include "base/text.h"
#include "modules/ini/document.h"
#include "modules/pkg/repositories.h"
#include "modules/shared/tool.h"
#include "os/files.h"

namespace brine::modules {
namespace {

constexpr std::string_view repository_folder = "/etc/yum.repos.d";

IniDocument read_document(const std::string& file) { return {os::read_file_if_exists(file).value_or(""), "=", false}; }

Dict list() {
  Dict repositories;
  for (const std::string& file : os::glob_paths(fmt::format("{}/*.repo", repository_folder))) {
    const IniDocument document = read_document(file);
    for (const std::string& name : document.sections())
      repositories.set(name, document.options(name)).edit_dict().set("file", file);
  }
  return repositories;
}

Dict find(const std::string& name) {
  const Value found = list().get(name);
  return found.is_dict() ? found.as_dict() : Dict{};
}

std::string setting_text(const Value& value) {
  if (value.is_bool()) return value.truthy() ? "1" : "0";
  return join(split_words(join(to_strings(value), " ")), " ");
}

/// An empty value takes a setting away.
Dict wanted_settings(const RepositoryArgs& args, const Dict& current) {
  Dict wanted;
  if (!args.humanname.empty() || !current.contains("name"))
    wanted.set("name", args.humanname.empty() ? args.name : args.humanname);
  if (args.wants_enabled() || args.enables_by_default || current.empty())
    wanted.set("enabled", args.wants_enabled().value_or(true) ? "1" : "0");
  for (const auto& [key, value] : args.settings) wanted.set(key, setting_text(value));
  if (wanted.get("baseurl").truthy() && wanted.get("mirrorlist").truthy())
    throw Error("Only one of 'mirrorlist' and 'baseurl' can be specified");
  if (wanted.get("baseurl").truthy()) wanted.set("mirrorlist", "");
  if (wanted.get("mirrorlist").truthy()) wanted.set("baseurl", "");
  Dict result = current;
  result.update(wanted);
  if (!result.get("baseurl").truthy() && !result.get("mirrorlist").truthy() && !result.get("metalink").truthy()) {
    throw Error("One of baseurl, mirrorlist and metalink must be given");
  }
  return wanted;
}

RepositoryChange configure(Context&, const RepositoryArgs& args) {
  if (contains(operand(args.name, "repository name"), "/"))
    throw Error("The repository name '{}' may not hold '/'", args.name);
  const Dict current = find(args.name);
  const std::string own_file =
      args.file.ends_with(".repo") ? args.file : fmt::format("{}/{}.repo", repository_folder, args.name);
  const std::string file = current.empty() ? own_file : current.get("file").str();
  IniDocument document = read_document(file);
  RepositoryChange change;
  for (const auto& [key, value] : wanted_settings(args, current)) {
    const Value& old = current.get(key.str());
    if (setting_text(old) == value.str() ||
        (key == Value("enabled") && old.is_none() && !current.empty() && value == Value("1")))
      continue;
    change.changes.set(key, Dict{{"old", old}, {"new", value.truthy() ? value : Value()}});
    if (value.truthy()) {
      document.set(args.name, key.str(), value.str());
    } else {
      document.remove(args.name, key.str());
    }
  }
  if (change.changes.empty()) return change;
  std::string text = document.text();
  if (current.empty()) {
    change.changes = {{"repo", args.name}};
    TextLines lines = TextLines::parse(text);
    for (const std::string& comment : args.comments) lines.lines.push_back("# " + single_line(comment, "comment"));
    lines.lines.emplace_back();
    text = lines.text();
  }
  change.apply = [file, text] { rewrite_file(file, text); };
  return change;
}

void remove_from(const std::string& file, const std::string& name) {
  IniDocument document = read_document(file);
  document.remove_section(name);
  if (!document.sections().empty()) return rewrite_file(file, document.text());
  os::remove_file(file);
}

RepositoryChange remove(Context&, const RepositoryArgs& args) {
  const std::string& name = operand(args.name, "repository name");
  if (find(name).empty()) return {};
  return {{{"repo", name}}, [name] {
            // Several files may define it.
            for (Dict current = find(name); !current.empty(); current = find(name))
              remove_from(current.get("file").str(), name);
          }};
}

}  // namespace

const RepositoryFormat yum_repositories{&list, &find, &configure, &remove};

}  // namespace brine::modules
