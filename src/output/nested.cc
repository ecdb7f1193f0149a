#include "base/data.h"
#include "base/error.h"
#include "base/text.h"
#include "output/page.h"

namespace brine::output {
namespace {

class NestedWriter {
 public:
  NestedWriter(Page& page, bool failed) : page_(page), failed_(failed) {}

  void write(const Value& value, int indent, std::string_view prefix) {
    if (indent > 4 * max_value_depth) throw Error("data is nested more than {} deep", max_value_depth);
    if (value.is_dict()) {
      write_dict(value.as_dict(), indent, prefix);
    } else if (value.is_sequence()) {
      write_list(value.as_list(), indent);
    } else if (value.is_string() || value.is_bytes()) {
      write_text(is_utf8(value.as_string()) ? value.as_string() : "Not string data", indent, prefix);
    } else {
      page_.line(indent, Color::bright_yellow, std::string(prefix) + value.str());
    }
  }

 private:
  void write_text(const std::string& text, int indent, std::string_view prefix) {
    std::string lead(prefix);
    for (const std::string& line : split_lines(replace_all(replace_all(text, "\r\n", "\n"), "\r", "\n"))) {
      page_.line(indent, Color::green, lead + line);
      lead.assign(prefix.size(), ' ');
    }
  }

  void write_list(const List& items, int indent) {
    for (const Value& item : items) {
      if (item.is_dict() || item.is_sequence()) {
        page_.line(indent, failed_ ? Color::red : Color::green, "|_");
        write(item, indent + 2, item.is_dict() ? "" : "- ");
      } else {
        write(item, indent, "- ");
      }
    }
  }

  void write_dict(const Dict& entries, int indent, std::string_view prefix) {
    const Color color = failed_ ? Color::red : Color::cyan;
    if (indent > 0) page_.line(indent, color, "----------");
    for (const Dict::Entry* entry : sorted_entries(entries)) {
      page_.line(indent, color, fmt::format("{}{}:", prefix, entry->key));
      write(entry->value, indent + 4, "");
    }
  }

  Page& page_;
  bool failed_;
};

}  // namespace

void write_nested(Page& page, const Value& data, int indent, bool failed) {
  NestedWriter(page, failed).write(data, indent, "");
}

}  // namespace brine::output
