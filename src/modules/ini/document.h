#pragma once

#include <optional>
#include <string>

#include "base/value.h"
#include "modules/shared/text_file.h"

namespace brine::modules {

/// An INI file in which every line that is not changed stays as it was written. The options before the first section
/// belong to the section "".
class IniDocument {
 public:
  /// With `padded`, new lines have spaces around the separator.
  IniDocument(std::string_view text, std::string separator, bool padded);

  Strings sections() const;
  bool has_section(const std::string& section) const { return !ranges_of(section).empty(); }
  Dict options(const std::string& section) const;

  void add_section(const std::string& section);
  void remove_section(const std::string& section);
  void set(const std::string& section, const std::string& key, const std::string& value);
  void remove(const std::string& section, const std::string& key);

  std::string text() const { return file_.text(); }

 private:
  /// Half-open, in lines.
  struct Range {
    std::size_t start;
    std::size_t end;
  };

  struct Option {
    std::string key;
    std::string value;
    Range lines;
  };

  /// Without the headers. A section may be opened several times.
  std::vector<Range> ranges_of(const std::string& section) const;
  std::vector<Option> options_in(const std::vector<Range>& ranges) const;
  void replace_lines(Range range, const Strings& lines);

  TextLines file_;
  std::string separator_;
  bool padded_;
};

}  // namespace brine::modules
