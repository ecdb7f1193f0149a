#include "modules/mount/options.h"

#include <algorithm>
#include <cstdint>
#include <optional>

#include "base/regex.h"
#include "base/text.h"

namespace brine::modules {
namespace {

struct Flag {
  std::string_view shown;
  std::string_view opposite;
};

constexpr Flag flags[] = {{"ro", "rw"},         {"noexec", "exec"},         {"nosuid", "suid"}, {"nodev", "dev"},
                          {"noatime", "atime"}, {"nodiratime", "diratime"}, {"sync", "async"}};

/// The kernel rounds a size up to whole pages, which have at most this many bytes.
constexpr std::int64_t largest_page = 65536;

std::optional<std::int64_t> size_in(const std::string& option) {
  static const Regex form(R"(size=(\d{1,6})([kmgt])|size=(\d{1,15})(k?))", {.ignore_case = true});
  const auto match = form.full_match(option);
  if (!match) return std::nullopt;
  const std::size_t group = (*match)[1].empty() ? 3 : 1;
  const std::string unit = to_lower((*match)[group + 1]);
  const std::size_t steps = unit.empty() ? 0 : std::string_view("kmgt").find(unit) + 1;
  return parse_int((*match)[group]).value_or(0) << (10 * steps);
}

bool is_missing(const Strings& active, const std::string& option, const Strings& later) {
  for (const auto& [shown, opposite] : flags) {
    // Of two options that disagree, mount(8) takes the last.
    if (option == shown) return !contains(later, opposite) && !contains(active, shown);
    if (option == opposite) return !contains(later, shown) && contains(active, shown);
  }
  const auto size = size_in(option);
  return size && std::any_of(active.begin(), active.end(), [&](const std::string& other) {
           const auto present = size_in(other);
           return present && (*present < *size || *present >= *size + largest_page);
         });
}

}  // namespace

std::string missing_mount_option(const Strings& active, const Strings& wanted) {
  for (auto option = wanted.begin(); option != wanted.end(); ++option) {
    if (is_missing(active, *option, {option + 1, wanted.end()})) return *option;
  }
  return "";
}

}  // namespace brine::modules
