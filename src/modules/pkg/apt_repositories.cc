#include <algorithm>

#include "base/data.h"
#include "base/digest.h"
#include "base/error.h"
#include "base/text.h"
#include "modules/pkg/apt_sources.h"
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
  if (name.starts_with("ppa:"))
    throw Error("PPAs are not supported by name: give the 'deb ...' line of {} and its key", name);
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

/// Those in use come first.
std::vector<AptEntry> entries_like(const AptSource& source) {
  std::vector<AptEntry> entries = read_apt_sources();
  std::erase_if(entries, [&](const AptEntry& entry) { return !source.overlaps(entry.source); });
  std::stable_partition(entries.begin(), entries.end(), [](const AptEntry& entry) { return !entry.source.disabled; });
  return entries;
}

/// Puts `source`, or nothing, in the place of an entry.
void replace_entry(const AptEntry& entry, const std::optional<AptSource>& source) {
  if (entry.is_shared)
    throw Error("{} defines this source together with others; edit it with a file state", entry.file);
  TextLines file = TextLines::read(entry.file);
  const auto first = file.lines.begin() + static_cast<long>(entry.first_line);
  const auto place = file.lines.erase(first, file.lines.begin() + static_cast<long>(entry.end_line));
  if (source) {
    const Strings lines = split(is_deb822(entry.file) ? source->paragraph() : source->line(), "\n");
    file.lines.insert(place, lines.begin(), lines.end());
  }
  if (entry.file != main_list && strip(file.text()).empty()) {
    os::remove_file(entry.file);
    return;
  }
  rewrite_file(entry.file, file.text());
}

void add_entry(const std::string& path, const AptSource& source, const RepositoryArgs& args) {
  TextLines file = args.clean_file ? TextLines{} : TextLines::read(path);
  if (is_deb822(path) && !file.lines.empty()) file.lines.emplace_back();
  for (const std::string& comment : args.comments) file.lines.push_back("# " + single_line(comment, "comment"));
  extend(file.lines, split(is_deb822(path) ? source.paragraph() : source.line(), "\n"));
  os::write_file(os::real_path(path), file.text(),
                 {.mode = os::exists(path) ? std::nullopt : std::optional(readable_by_apt)});
}

/// Empty when no key is given. Without signed-by, the key is trusted for every source, as apt-key would have it.
std::string keyring_of(const AptSource& source, const RepositoryArgs& args) {
  const bool origins[] = {!args.key_url.empty(), !args.key_text.empty(), !args.keyid.empty()};
  const auto count = std::count(std::begin(origins), std::end(origins), true);
  if (count > 1) throw Error("You may use only one of \"keyid\"/\"keyserver\", \"key_url\" and \"key_text\".");
  if (count == 0) return "";
  if (args.key_url.starts_with("http:") && !args.allow_insecure_key) {
    throw Error("Cannot have 'key_url' using http unless 'allow_insecure_key' is set to True");
  }
  if (source.options.contains("signed-by")) return source.options.get("signed-by").str();
  constexpr std::size_t name_digits = 16;
  return fmt::format("/etc/apt/trusted.gpg.d/brine-{}.gpg",
                     hex_digest("sha256", args.key_url + args.key_text + join(args.keyid, ",")).substr(0, name_digits));
}

std::string fetch_key(Context& context, const RepositoryArgs& args) {
  if (!args.key_text.empty()) return args.key_text;
  if (!args.key_url.empty())
    return os::read_file(fetch_source(context, {.url = args.key_url, .saltenv = args.saltenv, .skip_verify = true}));
  if (args.keyserver.empty()) throw Error("both keyserver and keyid options required.");
  const os::TemporaryDirectory home;
  Strings argv{"gpg", "--batch", "--homedir", home.path(), "--keyserver", args.keyserver, "--recv-keys", "--"};
  extend(argv, args.keyid);
  make_change(context, tool(argv));
  return ask_output(tool({"gpg", "--batch", "--homedir", home.path(), "--armor", "--export"}));
}

void install_key(Context& context, const RepositoryArgs& args, const std::string& keyring) {
  if (!os::is_absolute(keyring))
    throw Error("signed-by must name a file for the key to be saved in, not '{}'", keyring);
  const std::string key = fetch_key(context, args);
  os::make_directories(os::dir_name(keyring), {.mode = 0755});
  os::write_file(keyring, keyring.ends_with(".asc") ? key : dearmor(key), {.mode = readable_by_apt});
}

Dict differences(const AptEntry& before, const AptEntry& after) {
  Dict changes;
  const Dict old_facts = facts_of(before);
  for (const auto& [key, value] : facts_of(after)) {
    if (old_facts.get(key.str()) != value) changes.set(key, Dict{{"old", old_facts.get(key.str())}, {"new", value}});
  }
  return changes;
}

RepositoryChange configure(Context& context, const RepositoryArgs& args) {
  AptSource wanted = wanted_source(args);
  const std::string keyring = keyring_of(wanted, args);
  const std::string path = args.file.empty() ? main_list : args.file;
  const bool cleans = args.clean_file && !args.file.empty();
  std::vector<AptEntry> found = entries_like(wanted);
  if (cleans) std::erase_if(found, [&](const AptEntry& entry) { return entry.file != path; });

  RepositoryChange change{.changes = {{"repo", args.name}}};
  std::function<void()> write = [path, wanted, &args] { add_entry(path, wanted, args); };
  if (!found.empty() && !(cleans && parse_apt_sources(path, TextLines::read(path).lines).size() > 1)) {
    const AptEntry& entry = found.front();
    // Components that the line has beyond those asked for may be another state's.
    Strings components = cleans || args.comps.truthy() ? Strings{} : entry.source.components;
    for (const std::string& name : wanted.components) {
      if (!contains(components, name)) components.push_back(name);
    }
    wanted.components = components;
    wanted.uri = entry.source.uri;
    if (Value(wanted.options) == Value(entry.source.options)) wanted.options = entry.source.options;
    change.changes = differences(entry, {wanted, entry.file});
    write = [entry, wanted, needed = !change.changes.empty()] {
      if (needed) replace_entry(entry, wanted);
    };
  }
  if (change.changes.empty() && !keyring.empty() && !os::exists(keyring)) change.changes.set("key", keyring);
  if (change.changes.empty()) return change;
  change.apply = [&context, &args, keyring, write] {
    if (!keyring.empty()) install_key(context, args, keyring);
    write();
  };
  return change;
}

/// The file that configure() makes for these ids, and whatever apt-key once added.
void remove_keys(Context& context, const RepositoryArgs& args) {
  if (args.keyid.empty()) return;
  os::remove_file(keyring_of({}, args));
  if (!os::which("apt-key")) return;
  for (const std::string& id : args.keyid) make_change(context, tool({"apt-key", "del", operand(id, "key id")}));
}

RepositoryChange remove(Context& context, const RepositoryArgs& args) {
  const AptSource unwanted = source_named(args.name);
  if (entries_like(unwanted).empty()) return {};
  return {{{"repo", args.name}}, [&context, &args, unwanted] {
            for (auto found = entries_like(unwanted); !found.empty(); found = entries_like(unwanted)) {
              AptSource rest = found.front().source;
              std::erase_if(rest.components, [&](const std::string& component) {
                return unwanted.components.empty() || contains(unwanted.components, component);
              });
              replace_entry(found.front(), rest.components.empty() ? std::nullopt : std::optional(rest));
            }
            remove_keys(context, args);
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
  const std::vector<AptEntry> found = entries_like(source_named(name));
  return found.empty() ? Dict{} : facts_of(found.front());
}

}  // namespace

const RepositoryFormat apt_repositories{&list, &find, &configure, &remove};

}  // namespace brine::modules
