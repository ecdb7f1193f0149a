#include "modules/pkg/deb_control.h"

#include <algorithm>

#include "base/error.h"
#include "base/regex.h"
#include "base/text.h"
#include "os/files.h"

namespace brine::modules {
namespace {

constexpr std::string_view::size_type nowhere = std::string_view::npos;

/// Cuts the first line, without its end, off `text`.
std::string_view take_line(std::string_view& text) {
  const std::string_view line = text.substr(0, text.find('\n'));
  text.remove_prefix(std::min(line.size() + 1, text.size()));
  return line;
}

/// Cuts the first paragraph off `text`.
DpkgEntry take_entry(std::string_view& text) {
  DpkgEntry entry;
  for (std::string_view line = take_line(text); !line.empty(); line = take_line(text)) {
    const auto read = [line](std::string_view label, std::string_view& field) {
      if (line.starts_with(label)) field = line.substr(label.size());
    };
    if (line.front() == ' ') continue;
    read("Package: ", entry.package);
    read("Status: ", entry.status);
    read("Version: ", entry.version);
    read("Architecture: ", entry.architecture);
    read("Provides: ", entry.provides);
  }
  return entry;
}

/// "libc6:any (>= 2.34)"
Alternative parse_alternative(std::string_view text) {
  text = strip(text);
  Alternative alternative{std::string(text.substr(0, text.find_first_of(" (")))};
  for (const std::string_view any : {":any", ":native"}) {
    if (alternative.name.ends_with(any)) alternative.name.resize(alternative.name.size() - any.size());
  }
  if (const std::size_t open = text.find('('); open != nowhere) {
    const std::string rule = join(split_words(strip(text.substr(open), "()")), "");
    const std::size_t version = rule.find_first_not_of("<>=");
    if (version == nowhere) throw Error("'{}' is not a dependency", text);
    // Without an epoch, a rule would disregard that of the package.
    alternative.rule = replace_all(replace_all(rule.substr(0, version), "<<", "<"), ">>", ">") +
                       (contains(rule, ":") ? "" : "0:") + rule.substr(version);
  }
  return alternative;
}

void add_dependencies(NewPackage& package, std::string_view field, bool are_optional) {
  for (const std::string& item : split(field, ",")) {
    if (strip(item).empty()) continue;
    Dependency& dependency = package.dependencies.emplace_back(Dependency{{}, are_optional});
    for (const std::string& part : split(item, "|")) dependency.alternatives.push_back(parse_alternative(part));
  }
}

}  // namespace

std::optional<DpkgListing> read_dpkg_status() {
  if (os::get_env("DPKG_ADMINDIR") || os::get_env("DPKG_ROOT") || os::which("dpkg-query") != "/usr/bin/dpkg-query")
    return std::nullopt;
  try {
    // In this order: dpkg empties its journal only after it has replaced the file.
    if (!os::list_directory("/var/lib/dpkg/updates").empty()) return std::nullopt;
    return parse_dpkg_status(os::read_file("/var/lib/dpkg/status"));
  } catch (const Error&) {
    return std::nullopt;
  }
}

std::optional<DpkgListing> parse_dpkg_status(std::string_view text) {
  if (!text.ends_with("\n\n")) return std::nullopt;
  std::vector<DpkgEntry> entries;
  std::string_view native_architecture;
  while (!text.empty()) {
    const DpkgEntry& entry = entries.emplace_back(take_entry(text));
    if (entry.package.empty() || entry.status.empty()) return std::nullopt;
    if (entry.package == "dpkg" && entry.status.ends_with(" installed")) native_architecture = entry.architecture;
  }
  if (native_architecture.empty()) return std::nullopt;
  DpkgListing listing;
  for (const DpkgEntry& entry : entries) {
    if (!entry.status.ends_with(" not-installed")) listing.add(entry, native_architecture);
  }
  return listing;
}

NewPackage parse_deb_info(std::string_view text, bool with_recommends) {
  static const Regex script(R"(^ +\d+ bytes, +\d+ lines +\*? +(?:preinst|postinst|config)\b)", {.multiline = true});
  static const Regex field(R"(^ ([\w-]+):(.*(?:\n [ \t].*)*))", {.multiline = true});
  const std::string valid = to_valid_utf8(text);
  NewPackage package{.has_scripts = !script.find_all(valid).empty()};
  for (const RegexMatch& match : field.find_all(valid)) {
    const std::string name = to_lower(match[1]);
    const std::string value = join(split_words(match[2]), " ");
    if (name == "version") package.version = value;
    if (name == "depends" || name == "pre-depends") add_dependencies(package, value, false);
    if (name == "recommends" && with_recommends) add_dependencies(package, value, true);
    for (const std::string& item : name == "provides" ? split(value, ",") : Strings())
      package.provides.push_back(parse_alternative(item).name);
  }
  return package;
}

}  // namespace brine::modules
