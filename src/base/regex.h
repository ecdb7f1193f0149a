#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace brine {

struct RegexFlags {
  bool ignore_case = false;
  bool multiline = false;
  bool dot_all = false;
  bool verbose = false;
  bool ascii = false;
};

/// The groups of one match; group 0 is all of it. It points into the text that was searched.
struct RegexMatch {
  std::vector<std::optional<std::string_view>> groups;
  std::size_t start = 0;
  std::size_t end = 0;

  /// Empty for a group that took no part.
  std::string_view operator[](std::size_t group) const { return groups.at(group).value_or(""); }
};

/// A regular expression as Python's `re` reads it. A bad pattern, and a match that takes too much work, throw Error.
/// Copies are cheap, and threads may share one.
class Regex {
 public:
  explicit Regex(std::string_view pattern, RegexFlags flags = {});

  std::optional<RegexMatch> search(std::string_view text, std::size_t from = 0) const;
  /// Anchored at the start of `text`.
  std::optional<RegexMatch> match(std::string_view text) const;
  std::optional<RegexMatch> full_match(std::string_view text) const;
  /// Every match that overlaps no earlier one; at most `limit` of them unless that is 0.
  std::vector<RegexMatch> find_all(std::string_view text, std::size_t limit = 0) const;

  /// Python's re.sub: `replacement` may hold \1, \g<name> and string escapes.
  std::string replace(std::string_view text, std::string_view replacement, std::size_t limit = 0) const;
  /// `replacement` with the groups of `match` filled in.
  std::string expand(const RegexMatch& match, std::string_view replacement) const;

  std::size_t group_count() const;
  std::optional<std::size_t> group_number(std::string_view name) const;

  /// Python's re.escape.
  static std::string escape(std::string_view text);

 private:
  struct Compiled;
  std::optional<RegexMatch> run(std::string_view text, std::size_t from, unsigned options) const;

  std::shared_ptr<const Compiled> compiled_;
};

}  // namespace brine
