#include "runners/job_times.h"

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "wire/names.h"

namespace brine::runners {
namespace {

const Strings& months() {
  static const Strings names =
      split_words("January February March April May June July August September October November December");
  return names;
}

/// From 1. Three letters are enough.
std::optional<std::int64_t> month_number(const std::string& word) {
  for (std::size_t month = 0; month < months().size(); ++month) {
    if (word.size() >= 3 && to_lower(months()[month]).starts_with(to_lower(word))) return month + 1;
  }
  return std::nullopt;
}

/// Year, month, day, and what there is of hour, minute, second and its fraction.
Strings parts_of(std::string text) {
  if (glob_match("*-*-*[0-9]T[0-9]*", text)) text[text.find('T')] = ' ';
  std::ranges::replace_if(
      text,
      [](char character) {
        return contains("-/,:.", {&character, 1});
      },
      ' ');
  Strings parts = split_words(text);
  if (parts.size() >= 3 && month_number(parts[0])) std::rotate(parts.begin(), parts.begin() + 2, parts.begin() + 3);
  if (const auto month = parts.size() >= 3 ? month_number(parts[1]) : std::nullopt) parts[1] = std::to_string(*month);
  return parts;
}

}  // namespace

std::string start_time(const std::string& jid) {
  const auto month = static_cast<std::size_t>(parse_int(jid.substr(4, 2)).value_or(0) - 1);
  return fmt::format("{}, {} {} {}:{}:{}.{}", jid.substr(0, 4),
                     month < months().size() ? months()[month].substr(0, 3) : "?", jid.substr(6, 2), jid.substr(8, 2),
                     jid.substr(10, 2), jid.substr(12, 2), jid.substr(14, 6));
}

std::string time_digits(const std::string& text) {
  if (text.empty() || wire::is_valid_jid(text)) return text;
  constexpr std::size_t fraction = 6;
  const Strings parts = parts_of(text);
  const auto is_number = [](const std::string& part) {
    return part.find_first_not_of("0123456789") == std::string::npos;
  };
  if (parts.size() < 3 || parts.size() > fraction + 1 || parts[0].size() != 4 ||
      !std::ranges::all_of(parts, is_number)) {
    throw Error("'{}' is not a time in UTC such as '2030-01-31 12:00' or '2030, Jan 31 12:00'", text);
  }
  std::string digits;
  for (std::size_t index = 0; index < parts.size(); ++index) {
    digits += index == fraction ? fmt::format("{:0<6}", parts[index]) : fmt::format("{:0>2}", parts[index]);
  }
  return digits;
}

}  // namespace brine::runners
