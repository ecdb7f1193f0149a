#include "modules/ini/document.h"

#include "base/error.h"
#include "base/text.h"
#include "modules/shared/tool.h"

namespace brine::modules {
namespace {

std::optional<std::string> header_of(std::string_view line) {
  line = strip(line);
  const std::size_t end = line.rfind(']');
  if (!line.starts_with('[') || end == std::string_view::npos) return std::nullopt;
  return std::string(line.substr(1, end - 1));
}

bool says_nothing(std::string_view line) {
  line = strip(line);
  return line.empty() || line.starts_with('#') || line.starts_with(';');
}

std::size_t indentation_of(std::string_view line) { return line.size() - lstrip(line).size(); }

}  // namespace

IniDocument::IniDocument(std::string_view text, std::string separator, bool padded)
    : file_(TextLines::parse(text)), separator_(std::move(separator)), padded_(padded) {
  if (separator_.empty()) throw Error("The separator is empty");
}

Strings IniDocument::sections() const {
  Strings names;
  for (const std::string& line : file_.lines) {
    if (auto name = header_of(line); name && !contains(names, *name)) names.push_back(std::move(*name));
  }
  return names;
}

std::vector<IniDocument::Range> IniDocument::ranges_of(const std::string& section) const {
  std::vector<Range> ranges;
  bool is_inside = section.empty();
  if (is_inside) ranges.push_back({0, 0});
  for (std::size_t i = 0; i < file_.lines.size(); ++i) {
    if (const auto name = header_of(file_.lines[i])) {
      is_inside = !section.empty() && *name == section;
      if (is_inside) ranges.push_back({i + 1, i + 1});
    } else if (is_inside) {
      ++ranges.back().end;
    }
  }
  return ranges;
}

std::vector<IniDocument::Option> IniDocument::options_in(const std::vector<Range>& ranges) const {
  std::vector<Option> found;
  for (const Range& range : ranges) {
    for (std::size_t i = range.start; i < range.end; ++i) {
      const std::string& line = file_.lines[i];
      if (says_nothing(line)) continue;
      // A line that is indented more than the option before it continues that option's value.
      if (!found.empty() && found.back().lines.end == i &&
          indentation_of(line) > indentation_of(file_.lines[found.back().lines.start])) {
        found.back().value.append("\n").append(strip(line));
        ++found.back().lines.end;
        continue;
      }
      const Strings parts = split(strip(line), separator_, 1);
      found.push_back(
          {std::string(strip(parts.front())), std::string(parts.size() == 2 ? strip(parts.back()) : ""), {i, i + 1}});
    }
  }
  return found;
}

Dict IniDocument::options(const std::string& section) const {
  Dict values;
  for (const Option& option : options_in(ranges_of(section)))
    values.set(option.key, Value::text_or_bytes(option.value));
  return values;
}

void IniDocument::replace_lines(Range range, const Strings& lines) {
  const auto start = file_.lines.begin() + static_cast<long>(range.start);
  file_.lines.insert(file_.lines.erase(start, start + static_cast<long>(range.end - range.start)), lines.begin(),
                     lines.end());
}

void IniDocument::add_section(const std::string& section) {
  if (has_section(section)) return;
  if (!file_.lines.empty() && !strip(file_.lines.back()).empty()) file_.lines.emplace_back();
  file_.lines.push_back("[" + single_line(section, "section name") + "]");
}

void IniDocument::remove_section(const std::string& section) {
  while (!section.empty() && has_section(section)) {
    Range range = ranges_of(section).back();
    --range.start;
    const bool is_last = range.end == file_.lines.size();
    while (is_last && range.start > 0 && strip(file_.lines[range.start - 1]).empty()) --range.start;
    // The comments just above the next header are about that section.
    while (!is_last && says_nothing(file_.lines[range.end - 1]) && !strip(file_.lines[range.end - 1]).empty())
      --range.end;
    replace_lines(range, {});
  }
}

void IniDocument::set(const std::string& section, const std::string& key, const std::string& value) {
  add_section(section);
  const std::vector<Range> ranges = ranges_of(section);
  const std::vector<Option> present = options_in(ranges);
  const std::size_t end = present.empty() ? ranges.front().start : present.back().lines.end;
  Range place{end, end};
  std::string indentation;
  for (const Option& option : present) {
    if (option.key != key) continue;
    place = option.lines;
    indentation = file_.lines[place.start].substr(0, indentation_of(file_.lines[place.start]));
  }
  const std::string separator = padded_ && separator_ != " " ? " " + separator_ + " " : separator_;
  const std::string continued = replace_all(value, "\n", "\n" + indentation + "    ");
  replace_lines(place, split(indentation + single_line(key, "option name") + separator + continued, "\n"));
}

void IniDocument::remove(const std::string& section, const std::string& key) {
  const std::vector<Option> present = options_in(ranges_of(section));
  for (auto option = present.rbegin(); option != present.rend(); ++option) {
    if (option->key == key) replace_lines(option->lines, {});
  }
}

}  // namespace brine::modules
