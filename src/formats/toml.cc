#include "formats/toml.h"

#include <algorithm>
#include <cmath>
#include <deque>
#include <limits>

#include "base/error.h"
#include "base/regex.h"
#include "base/text.h"

namespace brine::formats {
namespace {

constexpr std::string_view bare_characters = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_-";
constexpr std::string_view escaped_characters = "\b\t\n\f\r\"\\";
constexpr std::string_view escape_letters = "btnfr\"\\";

void check_depth(std::size_t depth) {
  if (depth > max_value_depth) throw Error("The TOML data is nested too deeply");
}

std::string quoted(std::string_view text) {
  if (!is_utf8(text)) throw Error("TOML cannot hold bytes that are not UTF-8");
  std::string result = "\"";
  for (const char character : text) {
    if (const std::size_t place = escaped_characters.find(character); place != std::string_view::npos) {
      result += {'\\', escape_letters[place]};
    } else if (static_cast<unsigned char>(character) < ' ' || character == '\x7f') {
      result += fmt::format("\\u{:04x}", static_cast<int>(character));
    } else {
      result += character;
    }
  }
  return result + '"';
}

std::string key_text(const Value& key) {
  const std::string text = key.str();
  return !text.empty() && strip(text, bare_characters).empty() ? text : quoted(std::string_view(text));
}

std::string inline_text(const Value& value, std::size_t depth) {
  check_depth(depth);
  if (value.is_none()) throw Error("TOML cannot hold None in a list");
  if (value.is_bool()) return value.truthy() ? "true" : "false";
  if (value.is_number()) return value.str();
  std::string text;
  if (value.is_sequence()) {
    for (const Value& item : value.as_list()) text += " " + inline_text(item, depth + 1) + ",";
    return "[" + text + "]";
  }
  if (!value.is_dict()) return quoted(std::string_view(value.is_bytes() ? value.as_string() : value.str()));
  for (const auto& [key, item] : value.as_dict()) {
    if (!item.is_none())
      text += fmt::format("{} {} = {}", text.empty() ? "" : ",", key_text(key), inline_text(item, depth + 1));
  }
  return "{" + text + " }";
}

bool is_table_list(const Value& value) {
  return value.is_sequence() && value.truthy() &&
         std::all_of(value.as_list().begin(), value.as_list().end(), [](const Value& item) { return item.is_dict(); });
}

class Writer {
 public:
  /// A table's own values come first, then its lists of tables, then the tables under it, level by level.
  void write(const Dict& root, const std::string& prefix, std::size_t depth) {
    const bool is_item = !prefix.empty();
    std::deque<Table> waiting{{prefix, &root, depth}};
    for (bool is_root = true; !waiting.empty(); waiting.pop_front(), is_root = false) {
      const Table table = waiting.front();
      check_depth(table.depth);
      const auto is_nested = [](const Dict::Entry& entry) { return entry.value.is_dict(); };
      if (!is_root &&
          (table.entries->empty() || !std::all_of(table.entries->begin(), table.entries->end(), is_nested))) {
        if (!is_item && !text.empty() && !text.ends_with("\n\n")) text += '\n';
        text += "[" + table.prefix.substr(0, table.prefix.size() - 1) + "]\n";
      }
      for (const auto& [key, value] : *table.entries) {
        if (value.is_dict()) {
          waiting.push_back({table.prefix + key_text(key) + ".", &value.as_dict(), table.depth + 1});
        } else if (!value.is_none() && !is_table_list(value)) {
          text += fmt::format("{} = {}\n", key_text(key), inline_text(value, table.depth));
        }
      }
      if (is_root && is_item) text += '\n';
      write_table_lists(table);
    }
  }

  std::string text;

 private:
  struct Table {
    std::string prefix;  // its name and a dot
    const Dict* entries;
    std::size_t depth;
  };

  void write_table_lists(const Table& table) {
    for (const auto& [key, value] : *table.entries) {
      if (!is_table_list(value)) continue;
      for (const Value& item : value.as_list()) {
        text += "[[" + table.prefix + key_text(key) + "]]\n";
        write(item.as_dict(), table.prefix + key_text(key) + ".", table.depth + 1);
      }
    }
  }
};

class Reader {
 public:
  explicit Reader(std::string_view text) : whole_(text), rest_(text) {}

  Value document() {
    Value root = Dict{};
    Strings current;
    while (skip_blank_lines(), !rest_.empty()) {
      if (take("[")) {
        current = header(root);
      } else {
        assignment(table_at(root, current), 0);
      }
      skip_spaces();
      if (!rest_.empty() && std::string_view("#\r\n").find(rest_.front()) == std::string_view::npos)
        fail("the end of the line");
    }
    return root;
  }

 private:
  [[noreturn]] void fail(std::string_view expected) const {
    const auto line = std::count(whole_.begin(), whole_.end() - static_cast<std::ptrdiff_t>(rest_.size()), '\n') + 1;
    throw Error("Line {} of the TOML text: expected {}", line, expected);
  }

  bool take(std::string_view piece) {
    if (!rest_.starts_with(piece)) return false;
    rest_.remove_prefix(piece.size());
    return true;
  }

  std::string_view take_count(std::size_t count) {
    const std::string_view piece = rest_.substr(0, count);
    rest_.remove_prefix(piece.size());
    return piece;
  }

  void expect(std::string_view piece) {
    if (!take(piece)) fail(fmt::format("'{}'", piece));
  }

  void skip_spaces() { rest_ = lstrip(rest_, " \t"); }

  void skip_blank_lines() {
    while (rest_ = lstrip(rest_), rest_.starts_with('#')) take_count(rest_.find('\n'));
  }

  Strings dotted_key() {
    Strings parts;
    do {
      skip_spaces();
      const bool is_quoted = rest_.starts_with('"') || rest_.starts_with('\'');
      parts.push_back(is_quoted ? string() : std::string(take_count(rest_.find_first_not_of(bare_characters))));
      if (!is_quoted && parts.back().empty()) fail("a key");
      check_depth(parts.size());
      skip_spaces();
    } while (take("."));
    return parts;
  }

  /// Makes what is missing. Of a list of tables, a path means the last.
  Value& table_at(Value& root, const Strings& path) {
    Value* table = &root;
    for (const std::string& name : path) {
      Dict& entries = table->edit_dict();
      table = entries.contains(name) ? &entries.at(name) : &entries.set(name, Dict{});
      if (is_table_list(*table)) table = &table->edit_list().back();
      if (!table->is_dict()) fail(fmt::format("'{}' to be a table", name));
    }
    return *table;
  }

  Strings header(Value& root) {
    const bool adds_item = take("[");
    Strings path = dotted_key();
    expect(adds_item ? "]]" : "]");
    if (adds_item) {
      Dict& parent = table_at(root, {path.begin(), path.end() - 1}).edit_dict();
      Value& items = parent.contains(path.back()) ? parent.at(path.back()) : parent.set(path.back(), List{});
      if (!items.is_list()) fail(fmt::format("'{}' to be a list", path.back()));
      items.edit_list().emplace_back(Dict{});
    }
    table_at(root, path);
    return path;
  }

  void assignment(Value& table, std::size_t depth) {
    const Strings path = dotted_key();
    expect("=");
    Dict& entries = table_at(table, {path.begin(), path.end() - 1}).edit_dict();
    if (entries.contains(path.back())) fail(fmt::format("a new key, not '{}' again", path.back()));
    entries.set(path.back(), value(depth + path.size()));
  }

  void escape(std::string& text, bool is_long) {
    if (is_long && lstrip(rest_, " \t\r").starts_with('\n')) {
      rest_ = lstrip(rest_);
    } else if (const bool is_short = take("u"); is_short || take("U")) {
      constexpr std::int64_t last_character = 0x10ffff;
      const auto code = parse_int(take_count(is_short ? 4 : 8), 16);
      if (!code || *code < 0 || *code > last_character) fail("the number of a character");
      append_character(text, static_cast<char32_t>(*code));
    } else {
      const std::size_t place = rest_.empty() ? std::string_view::npos : escape_letters.find(take_count(1));
      if (place == std::string_view::npos) fail("an escape");
      text += escaped_characters[place];
    }
  }

  std::string string() {
    const char quote = rest_.front();
    const bool is_long = rest_.starts_with(std::string(3, quote));
    const std::string end(take_count(is_long ? 3 : 1));
    if (is_long && !take("\n")) take("\r\n");
    std::string text;
    // A long string may end with quotes of its own.
    while ((is_long && rest_.starts_with(end + quote)) || !take(end)) {
      if (rest_.empty() || (!is_long && rest_.front() == '\n')) fail("the end of the string");
      if (quote == '"' && take("\\")) {
        escape(text, is_long);
      } else {
        text += take("\r\n") ? "\n" : take_count(1);
      }
    }
    return text;
  }

  Value number_or_word() {
    static const Regex real(R"([+-]?\d+(\.\d+)?([eE][+-]?\d+)?)");
    const std::string word = replace_all(take_count(rest_.find_first_of(" \t\r\n,]}#")), "_", "");
    if (word == "true" || word == "false") return word == "true";
    if (strip(word, "+-") == "nan") return std::numeric_limits<double>::quiet_NaN();
    if (strip(word, "+-") == "inf")
      return std::copysign(std::numeric_limits<double>::infinity(), word[0] == '-' ? -1 : 1);
    const int base = word.starts_with("0x") ? 16 : word.starts_with("0o") ? 8 : word.starts_with("0b") ? 2 : 10;
    if (const auto whole = parse_int(base == 10 ? word : word.substr(2), base)) return *whole;
    if (const auto number = real.full_match(word) ? parse_float(word) : std::nullopt) return *number;
    fail("a string, a number, a boolean, a list or a table; dates and times are not supported");
  }

  Value value(std::size_t depth) {
    check_depth(depth);
    skip_spaces();
    if (rest_.starts_with('"') || rest_.starts_with('\'')) return string();
    const bool is_list = take("[");
    if (!is_list && !take("{")) return number_or_word();
    Value container = is_list ? Value(List{}) : Value(Dict{});
    const std::string_view end = is_list ? "]" : "}";
    while (skip_blank_lines(), !take(end)) {
      if (is_list) {
        container.edit_list().push_back(value(depth + 1));
      } else {
        assignment(container, depth);
      }
      skip_blank_lines();
      if (!rest_.starts_with(end)) expect(",");
    }
    return container;
  }

  std::string_view whole_;
  std::string_view rest_;
};

}  // namespace

Value parse_toml(std::string_view text) { return Reader(text).document(); }

std::string write_toml(const Value& table) {
  if (!table.is_dict()) throw Error("TOML can only hold a dictionary, not a {}", table.type_name());
  Writer writer;
  writer.write(table.as_dict(), "", 0);
  return writer.text;
}

}  // namespace brine::formats
