// The .repo files of dnf, yum and zypper.

#include "base/data.h"
#include "base/error.h"
#include "base/regex.h"
#include "base/text.h"
#include "modules/ini/document.h"
#include "modules/pkg/repositories.h"
#include "modules/pkg/zypper.h"
#include "modules/shared/source.h"
#include "modules/shared/tool.h"
#include "os/files.h"
#include "os/write.h"

namespace brine::modules {
namespace {

constexpr std::string_view yum_folder = "/etc/yum.repos.d";
constexpr std::string_view zypper_folder = "/etc/zypp/repos.d";

IniDocument read_document(const std::string& file) { return {os::read_file_if_exists(file).value_or(""), "=", false}; }

Dict list_in(std::string_view folder) {
  Dict repositories;
  for (const std::string& file : os::glob_paths(fmt::format("{}/*.repo", folder))) {
    const IniDocument document = read_document(file);
    for (const std::string& name : document.sections())
      repositories.set(name, document.options(name)).edit_dict().set("file", file);
  }
  return repositories;
}

Dict find_in(std::string_view folder, const std::string& name) {
  const Value found = list_in(folder).get(name);
  return found.is_dict() ? found.as_dict() : Dict{};
}

std::string setting_text(const Value& value) {
  if (value.is_bool()) return value.truthy() ? "1" : "0";
  return join(split_words(join(to_strings(value), " ")), " ");
}

/// An empty value takes a setting away.
Dict wanted_settings(const RepositoryArgs& args, const Dict& current) {
  Dict wanted;
  if (!args.humanname.empty()) wanted.set("name", args.humanname);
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

/// One repository's file, as it would be with the wanted settings.
struct RepositoryEdit {
  std::string file;
  std::string text;
  Dict changes;  // empty when the file is as it should be
};

/// Whether a setting, which is None when the file lacks it, means the same as the wanted text.
using SameSetting = bool (*)(const std::string& key, const Value& old, const std::string& wanted);

RepositoryEdit edit_in(std::string_view folder, const RepositoryArgs& args, SameSetting is_same) {
  if (contains(operand(args.name, "repository name"), "/"))
    throw Error("The repository name '{}' may not hold '/'", args.name);
  const Dict current = find_in(folder, args.name);
  const std::string own_file = args.file.ends_with(".repo") ? args.file : fmt::format("{}/{}.repo", folder, args.name);
  const std::string file = current.empty() ? own_file : current.get("file").str();
  IniDocument document = read_document(file);
  const auto shown = [](const Value& value) {
    return value.truthy() ? Value(without_credentials(value.str())) : Value();
  };
  Dict changes;
  for (const auto& [key, value] : wanted_settings(args, current)) {
    const Value& old = current.get(key.str());
    if (setting_text(old) == value.str() || (!current.empty() && is_same(key.str(), old, value.str()))) continue;
    changes.set(key, Dict{{"old", shown(old)}, {"new", shown(value)}});
    if (value.truthy()) {
      document.set(args.name, key.str(), value.str());
    } else {
      document.remove(args.name, key.str());
    }
  }
  if (!current.empty()) return {file, document.text(), changes};
  TextLines lines = TextLines::parse(document.text());
  for (const std::string& comment : args.comments) lines.lines.push_back("# " + single_line(comment, "comment"));
  lines.lines.emplace_back();
  return {file, lines.text(), {{"repo", args.name}}};
}

void remove_from(const std::string& file, const std::string& name) {
  IniDocument document = read_document(file);
  document.remove_section(name);
  if (!document.sections().empty()) return rewrite_file(file, document.text());
  os::remove_file(file);
}

RepositoryChange remove_in(std::string_view folder, const RepositoryArgs& args) {
  const std::string& name = operand(args.name, "repository name");
  if (find_in(folder, name).empty()) return {};
  return {{{"repo", name}}, [folder, name] {
            // Several files may define it.
            for (Dict current = find_in(folder, name); !current.empty(); current = find_in(folder, name))
              remove_from(current.get("file").str(), name);
          }};
}

bool is_same_to_yum(const std::string& key, const Value& old, const std::string& wanted) {
  return key == "enabled" && old.is_none() && wanted == "1";
}

RepositoryChange configure_yum(Context&, const RepositoryArgs& given) {
  RepositoryArgs args = given;
  if (args.humanname.empty() && !find_in(yum_folder, args.name).contains("name")) args.humanname = args.name;
  const RepositoryEdit edit = edit_in(yum_folder, args, &is_same_to_yum);
  if (edit.changes.empty()) return {};
  return {edit.changes, [edit] { rewrite_file(edit.file, edit.text); }};
}

/// In Salt's form: with an alias, and booleans for 0 and 1.
Dict list_zypper() {
  Dict repositories;
  for (const auto& [alias, settings] : list_in(zypper_folder)) {
    Dict typed{{"alias", alias}};
    for (const auto& [key, value] : settings.as_dict()) {
      const bool is_switch = key != Value("priority") && (value == Value("0") || value == Value("1"));
      typed.set(key, is_switch ? Value(value == Value("1")) : value == Value("NONE") ? Value() : value);
    }
    typed.erase("file");
    repositories.set(alias, typed);
  }
  return repositories;
}

Dict find_zypper(const std::string& name) {
  const Value found = list_zypper().get(name);
  return found.is_dict() ? found.as_dict() : Dict{};
}

/// zypper writes these files too. It then leaves out some defaults, and spells addresses in its own way.
bool is_same_to_zypper(const std::string& key, const Value& old, const std::string& wanted) {
  const Dict defaults{{"enabled", "1"}, {"autorefresh", "0"}, {"keeppackages", "0"}, {"priority", "99"}, {"path", "/"}};
  if (old.is_none()) return defaults.get(key) == Value(wanted);
  const auto plain = [](const std::string& address) {
    return replace_all(replace_all(rstrip(address, "/"), ":///", ":/"), "%3A", ":");
  };
  return plain(setting_text(old)) == plain(wanted);
}

/// With Salt's names for settings turned into those of the file. zypper would drop any that it does not know.
RepositoryArgs in_zyppers_terms(RepositoryArgs args, Strings& warnings) {
  const Dict renamed{{"url", "baseurl"}, {"cache", "keeppackages"}};
  const Strings known = split_words(
      "name autorefresh baseurl mirrorlist metalink path type priority keeppackages service "
      "gpgcheck repo_gpgcheck pkg_gpgcheck gpgkey");
  if (args.settings.get("root").truthy()) throw Error("The argument 'root' is not supported");
  Dict settings;
  if (args.refresh) settings.set("autorefresh", *args.refresh);
  for (const auto& [given, value] : args.settings) {
    const std::string key = (renamed.contains(given.str()) ? renamed.get(given.str()) : given).str();
    if (contains(known, key)) {
      settings.set(key, value);
    } else if (key != "gpgautoimport") {
      warnings.push_back(fmt::format("'{}' is no setting of a zypper repository, and has no effect", key));
    }
  }
  args.settings = settings;
  return args;
}

void write_zypper_file(const std::string& file, const std::string& text) {
  static const Regex password(R"(://[^/@\s]*:[^/@\s]*@)");
  constexpr unsigned private_file = 0600;
  if (password.search(text)) return os::write_file(file, text, {.mode = private_file});
  rewrite_file(file, text);
}

RepositoryChange configure_zypper(Context& context, const RepositoryArgs& given) {
  RepositoryChange change;
  const RepositoryEdit edit = edit_in(zypper_folder, in_zyppers_terms(given, change.warnings), &is_same_to_zypper);
  const bool imports_key = given.settings.get("gpgautoimport").truthy() && given.wants_enabled().value_or(true);
  // pkg.mod_repo imports the key whenever it is told to, and a state only along with a change.
  if (edit.changes.empty() && (!imports_key || given.enables_by_default)) return change;
  change.changes = edit.changes;
  change.apply = [&context, edit, imports_key, alias = given.name] {
    const std::optional<std::string> before = os::read_file_if_exists(edit.file);
    os::make_directories(std::string(zypper_folder));
    write_zypper_file(edit.file, edit.text);
    try {
      if (imports_key) import_zypper_key(context, alias);
    } catch (const Error&) {
      // Or else the next try would find nothing to do, and the key would stay unknown.
      if (before) write_zypper_file(edit.file, *before);
      if (!before) os::remove_file(edit.file);
      throw;
    }
  };
  return change;
}

}  // namespace

constexpr RepositoryFormat yum_repositories{
    [] { return list_in(yum_folder); }, [](const std::string& name) { return find_in(yum_folder, name); },
    &configure_yum, [](Context&, const RepositoryArgs& args) { return remove_in(yum_folder, args); }};

constexpr RepositoryFormat zypper_repositories{
    &list_zypper, &find_zypper, &configure_zypper,
    [](Context&, const RepositoryArgs& args) { return remove_in(zypper_folder, args); }};

}  // namespace brine::modules
