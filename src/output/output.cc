#include "output/output.h"

#include "base/data.h"
#include "base/text.h"
#include "formats/json.h"
#include "formats/yaml.h"
#include "output/page.h"

namespace brine::output {
namespace {

formats::JsonStyle json_style(const Options& options) {
  const int indent = options.indent.value_or(4);
  return {.indent = indent < 0 ? std::nullopt : std::optional(indent)};
}

std::string_view chosen(const Options& options, std::string_view preferred) {
  return options.outputter.empty() ? preferred : options.outputter;
}

std::string as_yaml(const Value& data, const Options& options) {
  using Flow = formats::YamlStyle::Flow;
  const int indent = options.indent.value_or(2);
  return formats::write_yaml(data, {.flow = indent < 0 ? Flow::always : Flow::never, .indent = std::max(indent, 2)});
}

/// Python's pprint: keys sorted, and one item a line in whatever does not fit.
std::string pretty(const Value& value, std::size_t column, bool on_one_line = false) {
  constexpr std::size_t width = 80;
  if (!value.is_dict() && !value.is_list()) return value.repr();
  if (!on_one_line) {
    if (std::string line = pretty(value, column, true); column + count_characters(line) < width) return line;
  }
  Strings items;
  if (value.is_dict()) {
    for (const Dict::Entry* entry : sorted_entries(value.as_dict())) {
      const std::string key = entry->key.repr() + ": ";
      items.push_back(key + pretty(entry->value, column + 1 + count_characters(key), on_one_line));
    }
  } else {
    for (const Value& item : value.as_list()) items.push_back(pretty(item, column + 1, on_one_line));
  }
  const std::string body = join(items, on_one_line ? ", " : ",\n" + std::string(column + 1, ' '));
  return value.is_dict() ? "{" + body + "}" : "[" + body + "]";
}

/// "minion: line" for each line, to suit grep.
void write_text(Page& page, const Value& data) {
  if (!data.is_dict()) return page.line(0, Color::none, data.str());
  for (const auto& [minion, value] : data.as_dict()) {
    for (const std::string& line : value.is_string() ? split_lines(value.as_string()) : Strings{value.str()}) {
      page.line(0, Color::none, fmt::format("{}: {}", minion, line));
    }
  }
}

void write_values(Page& page, const Value& data) {
  if (!data.is_dict()) return page.line(0, Color::none, data.str());
  for (const auto& [minion, value] : data.as_dict()) {
    for (const std::string& line : value.is_list() ? to_strings(value) : Strings{value.str()})
      page.line(0, Color::none, line);
  }
}

/// The lists of `salt-key`: ids, or ids with their fingerprints, under each state that a key can have.
void write_keys(Page& page, const Value& data) {
  struct Section {
    std::string_view key;
    std::string_view heading;
    Color color;
  };
  constexpr Section sections[] = {{"local", "Local Keys:", Color::magenta},
                                  {"minions", "Accepted Keys:", Color::green},
                                  {"minions_denied", "Denied Keys:", Color::magenta},
                                  {"minions_pre", "Unaccepted Keys:", Color::red},
                                  {"minions_rejected", "Rejected Keys:", Color::blue}};
  for (const auto& [key, heading, color] : sections) {
    const Value& keys = data[key];
    if (keys.is_none()) continue;
    page.line(0, color, heading);
    if (keys.is_dict()) {
      for (const Dict::Entry* entry : sorted_entries(keys.as_dict()))
        page.line(0, color, fmt::format("{}:  {}", entry->key, entry->value));
    } else {
      for (const std::string& id : sorted(to_strings(keys))) page.line(0, color, id);
    }
  }
}

}  // namespace

Strings outputter_names() {
  return {"nested", "highstate", "json",  "yaml",  "txt",    "raw", "pprint", "newline_values_only",
          "key",    "no_return", "quiet", "table", "profile"};
}

std::string format(const Value& data, const Options& options, std::string_view preferred, bool failed) {
  const std::string_view name = chosen(options, preferred);
  if (name == "json") return formats::write_json(data, json_style(options)) + "\n";
  if (name == "yaml") return as_yaml(data, options);
  if (name == "raw") return data.repr() + "\n";
  if (name == "pprint") return pretty(data.deep_copy(), 0) + "\n";  // copying refuses data that contains itself
  Page page(options.color);
  if (name == "highstate") {
    write_highstate(page, data, options);
  } else if (name == "txt") {
    write_text(page, data);
  } else if (name == "newline_values_only") {
    write_values(page, data);
  } else if (name == "table") {
    write_tables(page, data, options.table);
  } else if (name == "profile") {
    write_profile(page, data, options.table, failed);
  } else if (name == "key") {
    write_keys(page, data);
  } else if (name != "quiet") {
    write_nested(page, data, 0, failed || name == "no_return");
  }
  return page.take();
}

void write(const Value& data, const Options& options, std::string_view preferred, bool failed,
           const std::function<void(std::string_view)>& take) {
  if (chosen(options, preferred) != "json") return take(format(data, options, preferred, failed));
  // The last piece goes with its newline, so that a short return is one write.
  std::string held;
  formats::write_json(data, json_style(options), [&](std::string_view piece) {
    if (!held.empty()) take(held);
    held = piece;
  });
  take(held += '\n');
}

}  // namespace brine::output
