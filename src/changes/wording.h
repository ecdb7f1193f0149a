#pragma once

#include <string>
#include <vector>

#include "base/value.h"

/// What the text and the page of a report have in common.
namespace brine::changes {

struct DetailLine {
  enum class Kind { plain, added, removed, hunk };

  std::string text;
  Kind kind = Kind::plain;
};

/// A state's changes, after the comment if one is given.
std::vector<DetailLine> detail_lines(const Value& changes, const std::string& comment = "");

/// "file.managed /etc/motd", without the name where that is the id.
std::string describe_state(const Value& state);
/// The id of one of a drift report's `differences`, or words for those that have none.
std::string title_of(const Value& difference);

/// The minions of a drift report that have one verdict: converged, drifted, failed or silent.
Strings minions_with(const Value& report, std::string_view verdict);
inline constexpr std::string_view verdict_names[] = {"converged", "drifted", "failed", "silent"};

/// Something that holds for some minions.
struct Remark {
  std::string text;
  Strings minions;
};

struct Remarks {
  std::string heading;
  std::vector<Remark> remarks;
};

/// What a drift report says beyond its differences. None of them is empty.
std::vector<Remarks> remarks_of(const Value& report);
/// Which runs a report from the store rests on. Empty for another.
std::string age_of(const Value& report);

/// A time of iso_time() as this machine's clock shows it.
std::string local_time(const Value& iso);

}  // namespace brine::changes
