#include "modules/pkg/listings.h"

#include "base/regex.h"
#include "base/text.h"

namespace brine::modules {
namespace {

void add_version(Versions& versions, const std::string& name, std::string_view version) {
  Strings& known = versions.try_emplace(versions.end(), name)->second;  // listings are mostly sorted
  if (!contains(known, version)) known.emplace_back(version);
}

std::string without_entities(std::string_view text) {
  constexpr std::pair<const char*, const char*> entities[] = {
      {"&lt;", "<"}, {"&gt;", ">"}, {"&quot;", "\""}, {"&apos;", "'"}, {"&amp;", "&"}};
  std::string plain(text);
  for (const auto& [entity, character] : entities) plain = replace_all(plain, entity, character);
  return plain;
}

}  // namespace

void DpkgListing::add(const DpkgEntry& entry, std::string_view native_architecture) {
  const auto& [status, package, version, architecture, provides] = entry;
  const bool is_native = architecture.empty() || architecture == "all" || architecture == native_architecture;
  const std::string name = is_native ? std::string(package) : fmt::format("{}:{}", package, architecture);
  if (status.starts_with("hold ")) held.push_back(name);
  if (status.ends_with(" config-files")) add_version(leftovers, name, version);
  if (status.ends_with(" unpacked") || contains(status, " half-")) add_version(unfinished, name, version);
  if (status == "purge ok installed") add_version(to_be_purged, name, version);
  if (!status.ends_with(" installed") && !contains(status, " triggers-")) return;
  add_version(installed, name, version);
  if (provides.empty()) return;
  for (const std::string& item : split(provides, ", ")) provided.insert(item.substr(0, item.find(' ')));
}

DpkgListing parse_dpkg_query(std::string_view text, std::string_view native_architecture) {
  constexpr std::size_t field_count = 5;
  DpkgListing listing;
  for (const std::string& line : split_lines(text)) {
    const Strings fields = split(line, "\t");
    if (fields.size() == field_count)
      listing.add({fields[0], fields[1], fields[2], fields[3], fields[4]}, native_architecture);
  }
  return listing;
}

Versions parse_apt_policy(std::string_view text) {
  Versions candidates;
  std::string name;
  for (const std::string& line : split_lines(text)) {
    const Strings words = split_words(line);
    if (!line.starts_with(' ') && line.ends_with(':')) name = line.substr(0, line.size() - 1);
    if (words.size() == 2 && words[0] == "Candidate:" && words[1] != "(none)") candidates[name] = {words[1]};
  }
  return candidates;
}

Versions parse_apt_madison(std::string_view text) {
  Versions offered;
  for (const std::string& line : split_lines(text)) {
    const Strings fields = split(line, "|");
    if (fields.size() == 3 && !line.ends_with("Sources"))
      add_version(offered, std::string(strip(fields[0])), strip(fields[1]));
  }
  return offered;
}

Versions parse_apt_simulation(std::string_view text, std::string_view action) {
  static const Regex row(R"(^(\w+) (\S+)(?: \[\S+\])?(?: \((\S+))?)", {.multiline = true});
  Versions packages;
  for (const RegexMatch& match : row.find_all(text)) {
    if (match[1] == action) packages[std::string(match[2])] = {std::string(match[3])};
  }
  return packages;
}

Dict parse_apt_update(std::string_view text) {
  static const Regex row(R"(^(Get|Hit|Ign|Err):\d+ (.*?)(?: \[[\d.,]+ \w*B\])?$)", {.multiline = true});
  Dict sources;
  for (const RegexMatch& match : row.find_all(text))
    sources.set(match[2], match[1] == "Hit" ? Value() : Value(match[1] == "Get"));
  return sources;
}

Versions parse_yum_list(std::string_view text, std::string_view native_architecture) {
  static const Regex row(R"(^(\S+)\.(\w+)\s+(?:0:)?(\S+-\S+)\s+\S+ *$)", {.multiline = true});
  Versions packages;
  for (const RegexMatch& match : row.find_all(text.substr(0, text.find("Obsoleting ")))) {
    if (match[2] == "src") continue;
    const bool is_native = match[2] == "noarch" || match[2] == native_architecture;
    add_version(packages, is_native ? std::string(match[1]) : fmt::format("{}.{}", match[1], match[2]), match[3]);
  }
  return packages;
}

Strings parse_version_locks(std::string_view text) {
  // yum: "0:NAME-1-1.*"; dnf: "NAME-0:1-1.*"; dnf 5: "Package name: NAME", and its conditions below.
  // What only shuts out one version, with "!" or "evr !=", is no hold.
  static const Regex row(R"(^(?:Package name: (\S+)(?!\nevr !=)|(?:\d+:)?([^\s!]\S*)-[^-\s]+-[^-\s]+)$)",
                         {.multiline = true});
  Strings names;
  for (const RegexMatch& match : row.find_all(text)) names.emplace_back(match[1].empty() ? match[2] : match[1]);
  return names;
}

std::vector<Dict> parse_zypper_elements(std::string_view xml, std::string_view element) {
  static const Regex tag(R"(<([\w-]+) ([^>]*)>)");
  static const Regex attribute(R"re(([\w-]+)="([^"]*)")re");
  std::vector<Dict> elements;
  for (const RegexMatch& match : tag.find_all(xml)) {
    if (match[1] != element) continue;
    Dict& attributes = elements.emplace_back();
    for (const RegexMatch& pair : attribute.find_all(match[2])) attributes.set(pair[1], without_entities(pair[2]));
  }
  return elements;
}

Versions parse_zypper_versions(std::string_view xml, std::string_view element, std::string_view native_architecture) {
  Versions packages;
  for (const Dict& item : parse_zypper_elements(xml, element)) {
    if (item.get("kind") != Value("package") || item.get("repository") == Value("(System Packages)")) continue;
    const std::string architecture = item.get("arch").str();
    const bool is_native = architecture == "noarch" || architecture == native_architecture;
    add_version(packages, item.get("name").str() + (is_native ? "" : "." + architecture), item.get("edition").str());
  }
  return packages;
}

Dict parse_zypper_info(std::string_view text) {
  Dict packages;
  for (const std::string& record : split("\n" + std::string(text), "\nInformation for ")) {
    if (!record.starts_with("package ")) continue;
    Dict fields = parse_fields(record.substr(std::min(record.find('\n'), record.size())));
    if (!fields.contains("name") || !fields.contains("version")) continue;
    Strings description;
    for (const std::string& line : split_lines(split(record, "\nDescription", 1).back())) {
      if (line.starts_with("    ") && !strip(line).starts_with(':')) description.emplace_back(strip(line));
    }
    fields.set("description", join(description, "\n"));
    fields.set("installed", fields.get("installed").str().starts_with("Yes"));
    packages.set(fields.get("name"), fields);
  }
  return packages;
}

Dict parse_zypper_refresh(std::string_view text) {
  static const Regex row(R"(^(?:Repository '(.*)' is up to date|Building repository '(.*)' cache))",
                         {.multiline = true});
  Dict repositories;
  for (const RegexMatch& match : row.find_all(text))
    repositories.set(match[1].empty() ? match[2] : match[1], match[1].empty());
  return repositories;
}

std::vector<Dict> parse_zypper_locks(std::string_view text) {
  std::vector<Dict> locks;
  for (const std::string& paragraph : split(join(split_lines(text), "\n"), "\n\n")) {
    if (Dict lock = parse_fields(paragraph); lock.contains("solvable_name")) locks.push_back(std::move(lock));
  }
  return locks;
}

Versions parse_pacman_upgrades(std::string_view text, bool ignored) {
  Strings rows = split_lines(text);
  std::erase_if(rows, [&](const std::string& row) { return row.ends_with(" [ignored]") != ignored; });
  return parse_columns(join(rows, "\n"), 0, 3);
}

Dict parse_fields(std::string_view text) {
  Dict fields;
  for (const std::string& line : split_lines(text)) {
    const Strings parts = split(line, ":", 1);
    if (parts.size() < 2 || line.starts_with(' ')) continue;
    fields.set(replace_all(to_lower(strip(parts[0])), " ", "_"), to_valid_utf8(strip(parts[1])));
  }
  return fields;
}

Versions parse_columns(std::string_view text, std::size_t name_column, std::size_t version_column) {
  Versions packages;
  for (const std::string& line : split_lines(text)) {
    const Strings words = split_words(line);
    if (words.size() > version_column) add_version(packages, words[name_column], words[version_column]);
  }
  return packages;
}

}  // namespace brine::modules
