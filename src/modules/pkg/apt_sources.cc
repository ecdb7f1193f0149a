#include "modules/pkg/apt_sources.h"

#include <algorithm>

#include "base/digest.h"
#include "base/error.h"
#include "base/regex.h"
#include "base/text.h"
#include "modules/shared/text_file.h"
#include "modules/shared/tool.h"
#include "os/files.h"

namespace brine::modules {
namespace {

/// The options whose deb822 field is not just their name.
const Dict& field_names() {
  static const Dict names{{"arch", "Architectures"},
                          {"lang", "Languages"},
                          {"target", "Targets"},
                          {"signed-by", "Signed-By"},
                          {"trusted", "Trusted"}};
  return names;
}

std::string option_of_field(const std::string& field) {
  for (const auto& [option, name] : field_names()) {
    if (to_lower(name.str()) == field) return option.str();
  }
  return field;
}

void add_paragraph(std::vector<AptEntry>& entries, AptEntry entry, Dict fields) {
  const auto take = [&](std::string_view field) {
    const Strings words = fields.contains(field) ? split_words(fields.get(field).str()) : Strings{};
    fields.erase(field);
    return words;
  };
  const Strings types = take("types");
  const Strings uris = take("uris");
  const Strings suites = take("suites");
  entry.source.components = take("components");
  entry.source.disabled = take("enabled") == Strings{"no"};
  for (const std::string& field : fields.key_names())
    entry.source.options.set(option_of_field(field), join(take(field), ","));
  entry.is_shared = types.size() * uris.size() * suites.size() > 1;
  for (const std::string& type : types) {
    for (const std::string& uri : uris) {
      for (const std::string& suite : suites) {
        entry.source.type = type;
        entry.source.uri = uri;
        entry.source.suite = suite;
        entries.push_back(entry);
      }
    }
  }
}

std::vector<AptEntry> parse_paragraphs(const std::string& file, const Strings& lines) {
  std::vector<AptEntry> entries;
  for (std::size_t start = 0, end = 0; start < lines.size(); start = ++end) {
    Dict fields;
    std::string field;
    for (; end < lines.size() && !strip(lines[end]).empty(); ++end) {
      const std::string& line = lines[end];
      if (line.starts_with('#')) continue;
      const bool continues = line.starts_with(' ') || line.starts_with('\t');
      if (!continues) field = to_lower(line.substr(0, line.find(':')));
      fields.set(field, continues ? fields.get(field).str() + line : line.substr(line.find(':') + 1));
    }
    add_paragraph(entries, {.file = file, .first_line = start, .end_line = end}, fields);
  }
  return entries;
}

}  // namespace

std::optional<AptSource> AptSource::parse(std::string_view line) {
  static const Regex form(R"(\s*(#*)\s*(deb|deb-src)\s+(?:\[([^\]]*)\]\s*)?([a-z][\w+.-]*:\S+)\s+([^\s#]+)([^#]*))");
  const auto match = form.match(line);
  if (!match) return std::nullopt;
  AptSource source{!(*match)[1].empty(),     std::string((*match)[2]), {},
                   std::string((*match)[4]), std::string((*match)[5]), split_words((*match)[6])};
  for (const std::string& option : split_words((*match)[3])) {
    const Strings parts = split(option, "=", 1);
    source.options.set(parts.front(), parts.back());
  }
  return source;
}

std::string AptSource::line() const {
  Strings settings;
  for (const auto& [name, value] : options) settings.push_back(fmt::format("{}={}", name, value));
  Strings words{disabled ? "# " + type : type};
  if (!settings.empty()) words.push_back("[" + join(settings, " ") + "]");
  extend(words, {uri, suite});
  extend(words, components);
  return join(words, " ");
}

std::string AptSource::paragraph() const {
  std::string text = fmt::format("Types: {}\nURIs: {}\nSuites: {}", type, uri, suite);
  if (!components.empty()) text += "\nComponents: " + join(components, " ");
  for (const auto& [name, value] : options) {
    const Value* field = field_names().find(name.str());
    text += fmt::format("\n{}: {}", field != nullptr ? *field : name, replace_all(value.str(), ",", " "));
  }
  return disabled ? text + "\nEnabled: no" : text;
}

bool AptSource::overlaps(const AptSource& other) const {
  if (type != other.type || rstrip(uri, "/") != rstrip(other.uri, "/") || suite != other.suite) return false;
  return components.empty() || std::any_of(components.begin(), components.end(),
                                           [&](const std::string& name) { return contains(other.components, name); });
}

bool is_deb822(std::string_view file) { return file.ends_with(".sources"); }

std::vector<AptEntry> parse_apt_sources(const std::string& file, const Strings& lines) {
  if (is_deb822(file)) return parse_paragraphs(file, lines);
  std::vector<AptEntry> entries;
  for (std::size_t i = 0; i < lines.size(); ++i) {
    if (auto source = AptSource::parse(lines[i])) entries.push_back({std::move(*source), file, i, i + 1});
  }
  return entries;
}

std::vector<AptEntry> read_apt_sources() {
  std::vector<AptEntry> entries;
  for (const char* pattern :
       {"/etc/apt/sources.list", "/etc/apt/sources.list.d/*.list", "/etc/apt/sources.list.d/*.sources"}) {
    for (const std::string& file : os::glob_paths(pattern)) {
      for (AptEntry& entry : parse_apt_sources(file, TextLines::read(file).lines)) entries.push_back(std::move(entry));
    }
  }
  return entries;
}

std::string dearmor(const std::string& key) {
  if (!contains(key, "-----BEGIN PGP")) return key;
  std::string bytes;
  std::optional<std::string> block;
  for (const std::string& raw : split_lines(key)) {
    const std::string_view line = strip(raw);
    if (contains(line, "-----BEGIN PGP")) {
      block.emplace();
    } else if (block && line.starts_with("-----END PGP")) {
      const auto decoded = base64_decode(*block);
      if (!decoded) throw Error("The key is not valid ASCII armour");
      bytes += *decoded;
      block.reset();
    } else if (block && !contains(line, ":") &&
               !(line.starts_with('=') && line.size() == 5)) {  // no header, no checksum
      *block += line;
    }
  }
  return bytes;
}

}  // namespace brine::modules
