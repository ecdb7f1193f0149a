#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include "base/regex.h"

namespace brine::modules {

/// A regular expression for what files hold. It matches UTF-8 text by the character, and any other by the byte, so that
/// a dot does not stop at a Latin-1 letter. To it a line ends with LF also where the file has CRLF, unless it names CR.
class FilePattern {
 public:
  explicit FilePattern(std::string pattern, RegexFlags flags = {});

  /// Whether it has an escape such as \xef, which makes it one for bytes whatever the text.
  bool names_bytes() const { return names_bytes_; }

  bool is_in(std::string_view text) const;
  bool starts(std::string_view text) const;
  /// As Regex::replace(). What does not match stays byte for byte, and new lines end as the first of `text` does.
  std::string replace(std::string_view text, std::string_view replacement, std::size_t limit) const;
  /// What `replacement` stands for where nothing matched: its escapes are read, and its groups are empty.
  std::string expand_alone(std::string_view replacement) const;

 private:
  /// A text as the regular expression sees it.
  struct Subject {
    std::string text;
    bool by_byte;
    bool hides_returns;
  };

  Subject subject_of(std::string_view text, bool hides_returns) const;
  const Regex& regex_for(const Subject& subject) const;

  std::string pattern_;
  RegexFlags flags_;
  bool names_bytes_;
  bool names_return_;
  Regex by_character_;
  mutable std::optional<Regex> by_byte_;
};

}  // namespace brine::modules
