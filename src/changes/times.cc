#include "changes/times.h"

#include <algorithm>
#include <ctime>

#include "base/duration.h"
#include "base/text.h"
#include "os/clock.h"

namespace brine::changes {
namespace {

std::optional<std::int64_t> parse_with(const std::string& text, const std::string& format, bool to_its_end) {
  std::tm fields{};
  if (to_its_end) {
    fields.tm_hour = 23;
    fields.tm_min = fields.tm_sec = 59;
  }
  const char* end = strptime(text.c_str(), format.c_str(), &fields);
  constexpr int first_year = 1970 - 1900;
  if (end == nullptr || *end != '\0' || fields.tm_year < first_year) return std::nullopt;
  const int day = fields.tm_mday;
  const std::int64_t offset = fields.tm_gmtoff;
  fields.tm_isdst = -1;
  const std::int64_t time = format.ends_with("%z") ? timegm(&fields) - offset : std::mktime(&fields);
  return fields.tm_mday == day ? std::optional(time) : std::nullopt;  // the 30th of February has become March
}

}  // namespace

std::string iso_time(std::int64_t time) {
  return os::format_time(static_cast<double>(time), "%Y-%m-%dT%H:%M:%SZ", os::Zone::utc);
}

std::optional<std::int64_t> parse_time(const std::string& text, std::int64_t now, bool to_its_end) {
  if (parse_float(text)) return std::nullopt;  // it could be a year as well as seconds
  if (const auto span = parse_duration(text); span && *span >= 0)
    return now - static_cast<std::int64_t>(std::min(*span, static_cast<double>(now)));
  for (const char* format : {"%Y-%m-%d", "%Y-%m-%d %R", "%Y-%m-%d %T", "%Y-%m-%d %R%z", "%Y-%m-%d %T%z"}) {
    if (const auto time = parse_with(replace_all(text, "T", " "), format, to_its_end)) return time;
  }
  return std::nullopt;
}

}  // namespace brine::changes
