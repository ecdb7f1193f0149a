#include <algorithm>

#include "base/data.h"
#include "base/error.h"
#include "base/text.h"
#include "modules/pkg/apt_keys.h"
#include "modules/pkg/apt_sources.h"
#include "modules/pkg/ppa.h"
#include "modules/pkg/repositories.h"
#include "modules/shared/source.h"
#include "modules/shared/text_file.h"
#include "modules/shared/tool.h"
#include "os/files.h"
#include "os/path.h"

namespace brine::modules {
namespace {

constexpr const char* main_list = "/etc/apt/sources.list";
constexpr unsigned readable_by_apt = 0644;

AptSource source_named(const std::string& name) {
  auto source = AptSource::parse(single_line(name, "repository"));
  if (!source) throw Error("'{}' is not of the form 'deb [OPTIONS] URI SUITE [COMPONENT...]'", name);
  return std::move(*source);
}

AptSource wanted_source(const RepositoryArgs& args) {
  AptSource source = source_named(args.name);
  source.disabled = !args.wants_enabled().value_or(!source.disabled);
  if (!args.dist.empty()) source.suite = args.dist;
  if (args.comps.truthy()) source.components = split_words(join(comma_list(args.comps), " "));
  if (args.architectures.truthy()) source.options.set("arch", join(comma_list(args.architectures), ","));
  if (!args.signedby.empty()) source.options.set("signed-by", args.signedby);
  single_line(source.line(), "repository");
  return source;
}

Dict facts_of(const AptEntry& entry) {
  const AptSource& source = entry.source;
  return {{"file", entry.file},
          {"comps", source.components},
          {"disabled", source.disabled},
          {"dist", source.suite},
          {"type", source.type},
          {"uri", source.uri},
          {"line", source.line()},
          {"architectures", comma_list(source.options.get("arch"))},
          {"signedby", source.options.contains("signed-by") ? source.options.get("signed-by") : ""}};
}

bool is_for_same_machines(const AptSource& left, const AptSource& right) {
  return sorted(comma_list(left.options.get("arch"))) == sorted(comma_list(right.options.get("arch")));
}

/// Those in use come first, and among them those for the same architectures.
std::vector<AptEntry> entries_like(const AptSource& source, const std::string& other_file = "") {
  std::vector<AptEntry> entries = read_apt_sources(other_file);
  std::erase_if(entries, [&](const AptEntry& entry) { return !source.overlaps(entry.source); });
  std::stable_partition(entries.begin(), entries.end(),
                        [&](const AptEntry& entry) { return is_for_same_machines(entry.source, source); });
  std::stable_partition(entries.begin(), entries.end(), [](const AptEntry& entry) { return !entry.source.disabled; });
  return entries;
}

/// Empty when apt can read its sources.
std::string complaint_of_apt() {
  const std::string said = ask({"apt-get", "--print-uris", "update"}).err;
  return contains(said, "could not be read") ? to_valid_utf8(strip(said)) : "";
}

/// One source that apt cannot read stops it altogether, so an edit that brings that about is taken back.
void save_sources(const std::string& path, const TextLines& file) {
  const bool was_readable = complaint_of_apt().empty();
  const auto before = os::read_file_if_exists(path);
  os::write_file(os::real_path(path), file.text(), {.mode = before ? std::nullopt : std::optional(readable_by_apt)});
  const std::string complaint = was_readable ? complaint_of_apt() : "";
  if (complaint.empty()) return;
  if (before) {
    rewrite_file(path, *before);
  } else {
    os::remove_file(os::real_path(path));
  }
  throw Error("apt could not read its sources with this one, so {} is left as it was: {}", path, complaint);
}

void replace_entry(const AptEntry& entry, const std::optional<AptSource>& source) {
  TextLines file = TextLines::read(entry.file);
  replace_apt_entry(file.lines, entry, source);
  if (entry.file != main_list && strip(file.text()).empty()) {
    os::remove_file(entry.file);
    return;
  }
  save_sources(entry.file, file);
}

void add_entry(const std::string& path, const AptSource& source, const Strings& comments, bool cleans) {
  TextLines file = cleans ? TextLines{} : TextLines::read(path);
  if (is_deb822(path) && !file.lines.empty()) file.lines.emplace_back();
  for (const std::string& comment : comments) file.lines.push_back("# " + single_line(comment, "comment"));
  extend(file.lines, split(is_deb822(path) ? source.paragraph() : source.line(), "\n"));
  save_sources(path, file);
}

/// A source that names no keyring takes that of the others of its release, except for those that it replaces.
void inherit_keyring(AptSource& source, const std::function<bool(const AptEntry&)>& is_replaced) {
  if (source.options.contains("signed-by")) return;
  for (const AptEntry& entry : read_apt_sources()) {
    const Value& keyring = entry.source.options.get("signed-by");
    if (!entry.source.disabled && entry.source.has_release_of(source) && keyring.str().starts_with('/') &&
        !is_replaced(entry))
      source.options.set("signed-by", keyring);
  }
}

/// What `entry` is to become.
AptSource merged(const AptEntry& entry, AptSource wanted, bool keeps_components) {
  // Components that the entry has beyond those asked for may be another state's.
  Strings components = keeps_components ? entry.source.components : Strings{};
  for (const std::string& name : wanted.components) {
    if (!contains(components, name)) components.push_back(name);
  }
  wanted.components = components;
  wanted.uri = entry.source.uri;
  if (is_deb822(entry.file)) {
    // A line cannot say all that a paragraph can, so the other fields stay.
    Dict options = entry.source.options;
    options.update(wanted.options);
    wanted.options = std::move(options);
  }
  if (Value(wanted.options) == Value(entry.source.options)) wanted.options = entry.source.options;
  return wanted;
}

Dict differences(const AptEntry& before, const AptEntry& after) {
  const auto shown = [](const Value& fact) { return fact.is_string() ? without_credentials(fact.as_string()) : fact; };
  Dict changes;
  const Dict old_facts = facts_of(before);
  for (const auto& [key, value] : facts_of(after)) {
    const Value& old = old_facts.get(key.str());
    if (old != value) changes.set(key, Dict{{"old", shown(old)}, {"new", shown(value)}});
  }
  return changes;
}

/// A source is off only when every entry for it is.
void disable_repeats(const AptSource& source) {
  for (auto found = entries_like(source); !found.empty() && !found.front().source.disabled;
       found = entries_like(source)) {
    if (!is_for_same_machines(found.front().source, source)) return;
    AptSource off = found.front().source;
    off.disabled = true;
    replace_entry(found.front(), off);
  }
}

RepositoryChange configure_source(AptSource wanted, const RepositoryArgs& args) {
  const std::string path = args.file.empty() ? main_list : os::normalize_path(args.file);
  const bool cleans = args.clean_file && !args.file.empty();
  std::vector<AptEntry> found = entries_like(wanted, path);
  if (cleans) std::erase_if(found, [&](const AptEntry& entry) { return entry.file != path; });
  if (cleans && parse_apt_sources(path, TextLines::read(path).lines).size() > 1) found.clear();
  inherit_keyring(wanted, [&](const AptEntry& entry) {
    return (cleans && entry.file == path) ||
           (!found.empty() && entry.file == found.front().file && entry.first_line == found.front().first_line);
  });
  if (found.empty())
    return {{{"repo", args.name}}, [path, wanted, &args, cleans] { add_entry(path, wanted, args.comments, cleans); }};

  const AptEntry& entry = found.front();
  wanted = merged(entry, wanted, !cleans && !args.comps.truthy());
  const Dict changes = differences(entry, {wanted, entry.file});
  if (changes.empty()) return {};
  return {changes, [entry, wanted] {
            replace_entry(entry, wanted);
            if (wanted.disabled) disable_repeats(wanted);
          }};
}

RepositoryChange configure(Context& context, const RepositoryArgs& args) {
  if (!ppa_name(args).empty()) return configure_ppa(context, args);
  const AptSource wanted = wanted_source(args);
  RepositoryChange change = configure_apt_key(context, wanted, args);
  if (args.consolidate) change.warnings.emplace_back("'consolidate' is passed over: repeated entries are not merged");
  const RepositoryChange of_source = configure_source(wanted, args);
  if (!of_source.apply) return change;
  change.changes = of_source.changes;
  change.apply = [save_key = change.apply, save_source = of_source.apply] {
    if (save_key) save_key();
    save_source();
  };
  return change;
}

/// A source that names its architectures does not stand for the entries of others.
std::vector<AptEntry> entries_to_remove(const AptSource& unwanted) {
  std::vector<AptEntry> found = entries_like(unwanted);
  std::erase_if(found, [&](const AptEntry& entry) {
    return unwanted.options.contains("arch") && !is_for_same_machines(entry.source, unwanted);
  });
  return found;
}

RepositoryChange remove_ppa(Context& context, const RepositoryArgs& args) {
  const std::string name = ppa_name(args);
  if (ppa_entries(name).empty()) return {};
  return {{{"repo", name}}, [&context, &args, name] {
            for (auto found = ppa_entries(name); !found.empty(); found = ppa_entries(name))
              replace_entry(found.front(), std::nullopt);
            forget_ppa(args);
            remove_apt_keys(context, args);
          }};
}

RepositoryChange remove(Context& context, const RepositoryArgs& args) {
  if (!ppa_name(args).empty()) return remove_ppa(context, args);
  const AptSource unwanted = source_named(args.name);
  if (entries_to_remove(unwanted).empty()) return {};
  return {{{"repo", args.name}}, [&context, &args, unwanted] {
            for (auto found = entries_to_remove(unwanted); !found.empty(); found = entries_to_remove(unwanted)) {
              AptSource rest = found.front().source;
              std::erase_if(rest.components, [&](const std::string& component) {
                return unwanted.components.empty() || contains(unwanted.components, component);
              });
              replace_entry(found.front(), rest.components.empty() ? std::nullopt : std::optional(rest));
            }
            remove_apt_keys(context, args);
          }};
}

Dict list() {
  Dict by_uri;
  for (const AptEntry& entry : read_apt_sources()) {
    if (!by_uri.contains(entry.source.uri)) by_uri.set(entry.source.uri, List{});
    by_uri.at(entry.source.uri).edit_list().emplace_back(facts_of(entry));
  }
  return by_uri;
}

Dict find(const std::string& name) {
  const std::vector<AptEntry> found = name.starts_with("ppa:") ? ppa_entries(name) : entries_like(source_named(name));
  return found.empty() ? Dict{} : facts_of(found.front());
}

}  // namespace

const RepositoryFormat apt_repositories{&list, &find, &configure, &remove};

}  // namespace brine::modules
