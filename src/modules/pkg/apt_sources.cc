#include "modules/pkg/apt_sources.h"

#include <algorithm>
#include <utility>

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

std::string field_of_option(const std::string& option) {
  const Value* field = field_names().find(option);
  return field != nullptr ? field->str() : option;
}

/// The names in lower case, each with the text of its lines.
Dict fields_of(const Strings& paragraph) {
  Dict fields;
  std::string field;
  for (const std::string& line : paragraph) {
    if (line.starts_with('#')) continue;
    const bool continues = line.starts_with(' ') || line.starts_with('\t');
    if (!continues) field = to_lower(strip(line.substr(0, line.find(':'))));
    fields.set(field, continues ? fields.get(field).str() + line : line.substr(line.find(':') + 1));
  }
  return fields;
}

Strings words_of(const Dict& fields, const std::string& name) {
  const Value* text = fields.find(to_lower(name));
  return text == nullptr ? Strings{} : split_words(text->str());
}

/// No words take the field away.
void set_field(Strings& paragraph, const std::string& name, const Strings& words) {
  if (words_of(fields_of(paragraph), name) == words) return;
  Strings kept;
  bool is_within = false;
  bool is_set = words.empty();
  for (const std::string& line : paragraph) {
    const bool is_comment = line.starts_with('#');
    if (!is_comment && lstrip(line).size() == line.size()) is_within = fields_of({line}).contains(to_lower(name));
    if (is_comment || !is_within) {
      kept.push_back(line);
    } else if (!std::exchange(is_set, true)) {
      kept.push_back(name + ": " + join(words, " "));
    }
  }
  if (!is_set) kept.push_back(name + ": " + join(words, " "));
  paragraph = std::move(kept);
}

void change_fields(Strings& paragraph, const AptSource& before, const AptSource& after) {
  set_field(paragraph, "Components", after.components);
  for (const std::string& option : before.options.key_names()) {
    if (!after.options.contains(option)) set_field(paragraph, field_of_option(option), {});
  }
  for (const auto& [option, value] : after.options) {
    if (before.options.get(option.str()) != value)
      set_field(paragraph, field_of_option(option.str()), split(value.str(), ","));
  }
  if (before.disabled != after.disabled) set_field(paragraph, "Enabled", {after.disabled ? "no" : "yes"});
}

/// A paragraph stands for each combination of its types, addresses and suites. One field after another is narrowed to
/// the entry's word, and a copy of the paragraph takes the others.
Strings replace_in_paragraph(Strings paragraph, const AptSource& before, const std::optional<AptSource>& after) {
  Strings result;
  const auto add = [&](const Strings& lines) {
    if (!result.empty()) result.emplace_back();
    extend(result, lines);
  };
  const std::pair<const char*, const std::string&> own_words[] = {
      {"Suites", before.suite}, {"URIs", before.uri}, {"Types", before.type}};
  for (const auto& [field, word] : own_words) {
    Strings others = words_of(fields_of(paragraph), field);
    std::erase(others, word);
    if (others.empty()) continue;
    Strings rest = paragraph;
    set_field(rest, field, others);
    add(rest);
    std::erase_if(paragraph, [](const std::string& line) { return line.starts_with('#'); });
    set_field(paragraph, field, {word});
  }
  if (after) {
    change_fields(paragraph, before, *after);
  } else {
    std::erase_if(paragraph, [](const std::string& line) { return !line.starts_with('#'); });
  }
  if (!paragraph.empty()) add(paragraph);
  return result;
}

Strings replace_in_line(const std::string& line, const std::optional<AptSource>& after) {
  if (!after) return {};
  const std::size_t remark = line.find(" #", line.find("deb"));
  return {after->line() + (remark == std::string::npos ? "" : line.substr(remark))};
}

void add_paragraph(std::vector<AptEntry>& entries, AptEntry entry, Dict fields) {
  const auto take = [&](std::string_view field) {
    const Strings words = words_of(fields, std::string(field));
    fields.erase(field);
    return words;
  };
  const Strings types = take("types");
  const Strings uris = take("uris");
  const Strings suites = take("suites");
  entry.source.components = take("components");
  entry.source.disabled =
      contains(Strings{"no", "false", "off", "0", "disable", "without"}, to_lower(join(take("enabled"), " ")));
  for (const std::string& field : fields.key_names())
    entry.source.options.set(option_of_field(field), join(take(field), ","));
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
    Strings paragraph;
    for (; end < lines.size() && !strip(lines[end]).empty(); ++end) paragraph.push_back(lines[end]);
    add_paragraph(entries, {.file = file, .first_line = start, .end_line = end}, fields_of(paragraph));
  }
  return entries;
}

}  // namespace

std::optional<AptSource> AptSource::parse(std::string_view line) {
  static const Regex form(R"(\s*(#*)\s*(deb|deb-src)\s+(?:\[([^\]]*)\]\s*)?([a-z][\w+.-]*:\S+)\s+([^\s#]+)([^#]*))");
  const auto match = form.match(line);
  if (!match || match->start != 0) return std::nullopt;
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
    text += fmt::format("\n{}: {}", field_of_option(name.str()), replace_all(value.str(), ",", " "));
  }
  return disabled ? text + "\nEnabled: no" : text;
}

bool AptSource::has_release_of(const AptSource& other) const {
  return rstrip(uri, "/") == rstrip(other.uri, "/") && suite == other.suite;
}

bool AptSource::overlaps(const AptSource& other) const {
  if (type != other.type || !has_release_of(other)) return false;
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

std::vector<AptEntry> read_apt_sources(const std::string& other_file) {
  Strings files;
  for (const char* pattern :
       {"/etc/apt/sources.list", "/etc/apt/sources.list.d/*.list", "/etc/apt/sources.list.d/*.sources"}) {
    extend(files, os::glob_paths(pattern));
  }
  if (!other_file.empty() && !contains(files, other_file)) files.push_back(other_file);
  std::vector<AptEntry> entries;
  for (const std::string& file : files) {
    for (AptEntry& entry : parse_apt_sources(file, TextLines::read(file).lines)) entries.push_back(std::move(entry));
  }
  return entries;
}

void replace_apt_entry(Strings& lines, const AptEntry& entry, const std::optional<AptSource>& source) {
  const auto first = lines.begin() + static_cast<long>(entry.first_line);
  const auto end = lines.begin() + static_cast<long>(entry.end_line);
  const Strings replacement = is_deb822(entry.file) ? replace_in_paragraph({first, end}, entry.source, source)
                                                    : replace_in_line(*first, source);
  lines.insert(lines.erase(first, end), replacement.begin(), replacement.end());
}

}  // namespace brine::modules
