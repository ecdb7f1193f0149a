#pragma once

#include <string>
#include <string_view>

#include "base/value.h"
#include "output/output.h"

namespace brine::output {

enum class Color { none, red, bright_red, green, yellow, bright_yellow, blue, magenta, cyan };

/// Lines of output, coloured or not. What minions return is only ever text: their escape sequences are defused.
class Page {
 public:
  explicit Page(bool colored) : colored_(colored) {}

  /// Each line of `text` gets the indent.
  void line(int indent, Color color, std::string_view text);
  void append(const Page& other, int indent = 0);
  bool colored() const { return colored_; }
  std::string take() { return std::move(text_); }

 private:
  bool colored_;
  std::string text_;
};

/// Salt's default form: keys sorted, four spaces a level.
void write_nested(Page& page, const Value& data, int indent, bool failed);
/// Each list in `data` as a table.
void write_tables(Page& page, const Value& data, const Dict& settings);

struct DurationRow {
  Strings cells;
  double milliseconds;
};

/// A table whose last column is the duration, with the slowest last. `headings` are those of the cells.
void write_durations(Page& page, const Strings& headings, std::vector<DurationRow> rows, Dict settings);
/// The states of all minions in one such table. A return that is no state run is written nested.
void write_profile(Page& page, const Value& data, const Dict& settings, bool failed);
/// A dict from minion id to the return of a state run.
void write_highstate(Page& page, const Value& data, const Options& options);

}  // namespace brine::output
