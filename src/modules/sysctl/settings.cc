#include "modules/sysctl/settings.h"

#include <optional>

#include "base/text.h"

namespace brine::modules {
namespace {

struct Setting {
  std::string name;
  std::string value;
  bool may_fail;  // written with a minus before its name
};

std::optional<Setting> parse_setting(std::string_view line) {
  line = strip(line);
  const Strings parts = split(line, "=", 1);
  if (parts.size() < 2 || line.starts_with('#') || line.starts_with(';')) return std::nullopt;
  return Setting{std::string(strip(lstrip(parts[0], "-"))), std::string(strip(parts[1])), line.starts_with('-')};
}

}  // namespace

std::string sysctl_path(std::string name) {
  const std::size_t first = name.find_first_of("./");
  if (first != std::string::npos && name[first] == '.') {
    for (char& c : name) c = c == '.' ? '/' : c == '/' ? '.' : c;
  }
  return name;
}

std::string tidy_sysctl_value(std::string_view value) { return join(split_words(value), " "); }

Dict sysctl_settings(const Strings& lines) {
  Dict settings;
  for (const std::string& line : lines) {
    if (const auto setting = parse_setting(to_valid_utf8(line))) settings.set(setting->name, setting->value);
  }
  return settings;
}

bool put_sysctl_setting(Strings& lines, const std::string& name, const std::string& value) {
  const std::string wanted = fmt::format("{} = {}", name, tidy_sysctl_value(value));
  for (auto line = lines.rbegin(); line != lines.rend(); ++line) {
    const auto setting = parse_setting(*line);
    if (!setting || sysctl_path(setting->name) != sysctl_path(name)) continue;
    if (tidy_sysctl_value(setting->value) == tidy_sysctl_value(value)) return false;
    *line = (setting->may_fail ? "-" : "") + wanted;
    return true;
  }
  lines.push_back(wanted);
  return true;
}

}  // namespace brine::modules
