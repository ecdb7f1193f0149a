#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "base/text.h"

namespace brine::modules {

/// Larger files are replaced without showing how they differ.
inline constexpr std::size_t max_diff_bytes = std::size_t{2} << 20;

/// Whether a file that starts with these bytes is not text.
bool looks_binary(std::string_view bytes);

/// A unified diff with three lines of context, cut into the same hunks as Salt's. Empty when nothing differs.
std::string unified_diff(std::string_view before, std::string_view after, std::string_view before_name = "",
                         std::string_view after_name = "");

/// unified_diff(), or one line for content that is binary or too large.
std::string describe_change(std::string_view before, std::string_view after);

/// The kinds of difference that do not count. With any of them, the order of lines does not count either.
struct IgnoreArgs {
  bool ignore_ordering = false;
  bool ignore_whitespace = false;
  Strings ignore_comment_characters;

  bool ignores_anything() const { return ignore_ordering || ignore_whitespace || !ignore_comment_characters.empty(); }
  bool are_alike(std::string_view before, std::string_view after) const;
};

}  // namespace brine::modules
