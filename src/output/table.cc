// The `table` outputter.

#include <algorithm>
#include <cctype>

#include "base/data.h"
#include "base/error.h"
#include "base/text.h"
#include "output/page.h"

namespace brine::output {
namespace {

constexpr int step = 4;
using Row = std::vector<Strings>;  // the lines of each cell

/// "mount_point" becomes "Mount Point".
std::string heading_of(const std::string& key) {
  std::string heading = replace_all(key, "_", " ");
  bool is_in_word = false;
  for (char& character : heading) {
    const auto letter = static_cast<unsigned char>(character);
    character = static_cast<char>(is_in_word ? std::tolower(letter) : std::toupper(letter));
    is_in_word = std::isalpha(letter) != 0 || !std::isprint(letter);
  }
  return heading;
}

class TableWriter {
 public:
  TableWriter(Page& page, const Dict& settings) : page_(page), settings_(settings) {
    if (!contains(Strings{"center", "left", "right"}, justify_))
      throw Error("out.table.justify must be center, left or right, not '{}'", justify_);
  }

  void write(const Value& data) {
    const int indent = static_cast<int>(number("nested_indent", 0));
    if (const std::string title = text("title", ""); !title.empty() && !rows_key_.empty())
      page_.line(indent, Color::none, title + "\n");
    find_tables(data, indent, 0);
  }

 private:
  std::string text(std::string_view name, std::string_view fallback) const {
    return settings_.get(name).is_none() ? std::string(fallback) : settings_.get(name).str();
  }

  std::int64_t number(std::string_view name, std::int64_t fallback) const {
    constexpr std::int64_t largest = 10'000;
    return std::clamp<std::int64_t>(settings_.get(name).is_none() ? fallback : settings_.get(name).as_int(), 0,
                                    largest);
  }

  /// Each list is a table. As in Salt, the other values of a dict are left out; a whole return never is.
  void find_tables(const Value& data, int indent, int depth) {
    if (depth > max_value_depth) throw Error("data is nested more than {} deep", max_value_depth);
    if (data.is_sequence()) {
      if (rows_key_.empty()) write_table(data.as_list(), {}, indent);
    } else if (!data.is_dict()) {
      if (depth <= 1 && rows_key_.empty()) page_.line(indent, Color::none, data.str());
    } else if (!rows_key_.empty() && data[rows_key_].is_sequence()) {
      write_table(data[rows_key_].as_list(), data[text("labels_key", "")], indent);
    } else {
      for (const Dict::Entry* entry : sorted_entries(data.as_dict())) {
        if (rows_key_.empty()) page_.line(indent, Color::cyan, entry->key.str() + ":\n----------");
        const bool goes_deeper = rows_key_.empty() && !entry->value.is_sequence();
        find_tables(entry->value, indent + (goes_deeper ? step : 0), depth + 1);
      }
    }
  }

  /// Broken at spaces, where a line would reach `width`.
  Strings lines_of(const std::string& cell) const {
    const auto width = static_cast<std::size_t>(number("width", 50));
    Strings lines;
    for (const std::string& paragraph : split(cell, "\n")) {
      const std::size_t first = lines.size();
      for (const std::string& word : split(paragraph, " ")) {
        if (lines.size() > first && count_characters(lines.back()) + count_characters(word) < width) {
          lines.back() += " " + word;
        } else {
          lines.push_back(word);
        }
      }
    }
    return lines;
  }

  Row row_of(const Strings& cells) const {
    Row row;
    for (const std::string& cell : cells) row.push_back(lines_of(cell));
    return row;
  }

  /// The headings come first, if there are any.
  std::vector<Row> rows_of(const List& items, Strings& headings) const {
    Dict columns;
    for (const Value& item : items) {
      if (item.is_dict()) columns.update(item.as_dict());
    }
    const std::vector<const Dict::Entry*> keys = sorted_entries(columns);
    for (std::size_t index = headings.size(); index < keys.size(); ++index)
      headings.push_back(heading_of(keys[index]->key.str()));
    std::vector<Row> rows;
    if (!headings.empty()) rows.push_back(row_of(headings));
    for (const Value& item : items) {
      Strings cells = item.is_dict() ? Strings() : item.is_sequence() ? to_strings(item) : Strings{item.str()};
      for (std::size_t index = 0; item.is_dict() && index < keys.size(); ++index) {
        const Dict::Entry* cell = item.as_dict().find_entry(keys[index]->key);
        cells.push_back(cell != nullptr ? cell->value.str() : "");
      }
      rows.push_back(row_of(cells));
    }
    return rows;
  }

  std::string padded(const std::string& line, std::size_t width) const {
    const std::size_t room = width - count_characters(line);
    const std::size_t half = room / 2 + (room % 2 == 1 && width % 2 == 1 ? 1 : 0);  // as Python's str.center()
    const std::size_t left = justify_ == "left" ? 0 : justify_ == "right" ? room : half;
    return std::string(left, ' ') + line + std::string(room - left, ' ');
  }

  std::string line_of(const Row& row, std::size_t number, const std::vector<std::size_t>& widths) const {
    Strings cells;
    for (std::size_t column = 0; column < widths.size(); ++column)
      cells.push_back(
          padded(column < row.size() && number < row[column].size() ? row[column][number] : "", widths[column]));
    return text("prefix", "| ") + join(cells, text("delim", " | ")) + text("suffix", " |");
  }

  void write_table(const List& items, const Value& labels, int indent) {
    if (items.empty()) return;
    Strings headings = labels.is_dict() ? Strings() : to_strings(labels);
    if (labels.is_dict()) {
      for (const Dict::Entry* label : sorted_entries(labels.as_dict())) headings.push_back(label->value.str());
    }
    const std::vector<Row> rows = rows_of(items, headings);
    std::vector<std::size_t> widths;
    for (const Row& row : rows) {
      widths.resize(std::max(widths.size(), row.size()));
      for (std::size_t column = 0; column < row.size(); ++column) {
        for (const std::string& line : row[column]) widths[column] = std::max(widths[column], count_characters(line));
      }
    }
    std::string rule;
    for (std::size_t left = count_characters(line_of({}, 0, widths)); left > 0; --left)
      rule += text("row_delimiter", "-");
    const bool separates_rows = settings_.get("separate_rows") != false;
    if (separates_rows) page_.line(indent + step, Color::none, rule);
    for (const Row& row : rows) {
      std::size_t height = 1;
      for (const Strings& cell : row) height = std::max(height, cell.size());
      for (std::size_t number = 0; number < height; ++number)
        page_.line(indent + step, Color::none, line_of(row, number, widths));
      const bool is_header = &row == rows.data() && !headings.empty() && settings_.get("has_header") != false;
      if (separates_rows || is_header) page_.line(indent + step, Color::none, rule);
    }
  }

  Page& page_;
  const Dict& settings_;
  const std::string rows_key_ = text("rows_key", "");
  const std::string justify_ = to_lower(text("justify", "center"));
};

}  // namespace

void write_tables(Page& page, const Value& data, const Dict& settings) { TableWriter(page, settings).write(data); }

}  // namespace brine::output
