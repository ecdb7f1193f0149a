#include "modules/shared/mount_table.h"

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "os/path.h"

namespace brine::modules {
namespace {

/// The backslash comes first, so that escaping does not meet its own output.
constexpr std::pair<std::string_view, std::string_view> escapes[] = {
    {"\\", "\\134"}, {" ", "\\040"}, {"\t", "\\011"}, {"\n", "\\012"}};

std::string escaped(std::string field) {
  if (field.empty()) throw Error("A field of the mount table may not be empty");
  for (const auto& [character, code] : escapes) field = replace_all(field, character, code);
  return field;
}

bool same_point(const std::string& left, const std::string& right) {
  return os::normalize_path(left) == os::normalize_path(right);
}

bool agrees(const MountEntry& left, const MountEntry& right, const std::string& field) {
  if (field == "name") return same_point(left.point, right.point);
  if (field == "device") return left.device == right.device;
  if (field == "fstype") return left.type == right.type;
  if (field == "opts") return sorted(left.options) == sorted(right.options);
  if (field == "dump") return left.dump == right.dump;
  if (field == "pass_num") return left.pass == right.pass;
  // Swap areas all have the same mount point, and anything else is known by its own.
  if (field == "auto")
    return os::is_absolute(right.point) ? same_point(left.point, right.point) : left.device == right.device;
  throw Error("match_on cannot be '{}'; use auto, name, device, fstype, opts, dump or pass_num", field);
}

}  // namespace

std::string unescaped_mount_field(std::string field) {
  field = replace_all(field, "\\ ", " ");
  for (auto escape = std::rbegin(escapes); escape != std::rend(escapes); ++escape)
    field = replace_all(field, escape->second, escape->first);
  return field;
}

std::string device_path(const std::string& device) {
  const Strings parts = split(device, "=", 1);
  if (parts.size() < 2 || !contains(Strings{"UUID", "LABEL", "PARTUUID", "PARTLABEL"}, parts[0])) return device;
  return fmt::format("/dev/disk/by-{}/{}", to_lower(parts[0]), strip(parts[1], "\""));
}

std::optional<MountEntry> MountEntry::parse(std::string_view line) {
  Strings words = split_words(line);
  words.erase(std::find_if(words.begin(), words.end(), [](const std::string& word) { return word.starts_with('#'); }),
              words.end());
  if (words.size() < 3) return std::nullopt;
  if (words.size() == 3) words.emplace_back("defaults");
  words.resize(6, "0");
  return MountEntry{unescaped_mount_field(words[0]),
                    unescaped_mount_field(words[1]),
                    words[2],
                    split(unescaped_mount_field(words[3]), ","),
                    words[4],
                    words[5]};
}

std::string MountEntry::line() const {
  return fmt::format("{}\t\t{}\t{}\t{}\t{} {}", escaped(device), escaped(point), escaped(type),
                     escaped(join(options, ",")), escaped(dump), escaped(pass));
}

std::vector<MountEntry> MountTable::entries() const {
  std::vector<MountEntry> found;
  for (const std::string& line : file_.lines) {
    if (auto entry = MountEntry::parse(line)) found.push_back(std::move(*entry));
  }
  return found;
}

std::optional<MountEntry> MountTable::find(const std::string& point) const {
  std::optional<MountEntry> last;
  for (MountEntry& entry : entries()) {
    if (same_point(entry.point, point)) last = std::move(entry);
  }
  return last;
}

MountTable::Verdict MountTable::set(const MountEntry& entry, const Strings& match_on) {
  if (match_on.empty()) throw Error("match_on names no field, so it would match any entry");
  for (std::string& line : file_.lines) {
    auto old = MountEntry::parse(line);
    if (!old || !std::all_of(match_on.begin(), match_on.end(),
                             [&](const std::string& field) { return agrees(*old, entry, field); }))
      continue;
    if (sorted(old->options) == sorted(entry.options)) old->options = entry.options;
    if (old->line() == entry.line()) return Verdict::present;
    line = entry.line();
    return Verdict::changed;
  }
  file_.lines.push_back(entry.line());
  return Verdict::added;
}

bool MountTable::remove(const std::string& point, const std::string& device) {
  return std::erase_if(file_.lines, [&](const std::string& line) {
           const auto entry = MountEntry::parse(line);
           return entry && same_point(entry->point, point) && (device.empty() || entry->device == device);
         }) > 0;
}

}  // namespace brine::modules
