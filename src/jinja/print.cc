#include "jinja/print.h"

#include "base/data.h"
#include "base/text.h"
#include "jinja/characters.h"
#include "jinja/limits.h"
#include "jinja/objects.h"

namespace brine::jinja {
namespace {

struct ReprStyle {
  EntrySpelling spell_entry = nullptr;
  bool sort_keys = false;
};

std::vector<const Dict::Entry*> entries_of(const Dict& dict, bool sort_keys) {
  if (sort_keys) return sorted_entries(dict);
  std::vector<const Dict::Entry*> entries;
  for (const Dict::Entry& entry : dict) entries.push_back(&entry);
  return entries;
}

std::string_view closer_of(const Value& sequence) {
  return sequence.is_list() ? "]" : sequence.as_list().size() == 1 ? ",)" : ")";
}

void append_repr(std::string& text, const Value& value, const ReprStyle& style) {
  const Nesting nesting;
  check_text_size(text.size());
  std::string_view separator;
  if (value.is_sequence()) {
    text += value.is_list() ? '[' : '(';
    for (const Value& item : value.as_list()) {
      text += std::exchange(separator, ", ");
      append_repr(text, item, style);
    }
    text += closer_of(value);
  } else if (value.is_dict()) {
    text += '{';
    for (const Dict::Entry* entry : entries_of(value.as_dict(), style.sort_keys)) {
      text += std::exchange(separator, ", ");
      append_repr(text, entry->key, style);
      text += ": ";
      if (style.spell_entry && (entry->value.is_string() || is_undefined(entry->value))) {
        text += style.spell_entry(entry->value);
      } else {
        append_repr(text, entry->value, style);
      }
    }
    text += '}';
  } else {
    text += value.repr();
  }
}

std::string repr_in(const Value& value, const ReprStyle& style) {
  std::string text;
  append_repr(text, value, style);
  return text;
}

void add_data_size(const Value& value, std::size_t& size) {
  const Nesting nesting;
  size += 2 + (value.is_string() || value.is_bytes() ? value.as_string().size() : 0);
  check_text_size(size);
  if (const auto* collection = object_cast<Collection>(value)) add_data_size(collection->held, size);
  if (value.is_sequence()) {
    for (const Value& item : value.as_list()) add_data_size(item, size);
  } else if (value.is_dict()) {
    for (const auto& entry : value.as_dict()) {
      add_data_size(entry.key, size);
      add_data_size(entry.value, size);
    }
  }
}

/// Puts a value on one line where it fits, and otherwise each of its items on a line of its own.
class PrettyPrinter {
 public:
  std::string run(const Value& value) {
    print(value, 0, 0);
    return std::move(text_);
  }

 private:
  static constexpr std::size_t width = 80;

  static bool fits(std::string_view line, std::size_t taken) { return count_characters(line) + taken <= width; }

  /// `closers` counts the characters that will follow on the last line.
  void print(const Value& value, std::size_t indent, std::size_t closers) {
    const Nesting nesting;
    check_text_size(text_.size());
    const std::string line = repr_in(value, {.sort_keys = true});
    if (fits(line, indent + closers) || !(value.is_dict() || value.is_sequence() || value.is_string()) ||
        !value.truthy()) {
      text_ += line;
    } else if (value.is_dict()) {
      print_dict(value.as_dict(), indent + 1, closers + 1);
    } else if (value.is_sequence()) {
      print_sequence(value, indent + 1, closers + closer_of(value).size());
    } else {
      print_string(value.as_string(), indent, closers);
    }
  }

  void new_line(std::size_t indent) { text_.append("\n").append(indent, ' '); }

  void print_dict(const Dict& dict, std::size_t indent, std::size_t closers) {
    text_ += '{';
    const auto entries = sorted_entries(dict);
    for (const Dict::Entry* entry : entries) {
      const std::string key = to_repr(entry->key) + ": ";
      const bool is_last = entry == entries.back();
      text_ += key;
      print(entry->value, indent + count_characters(key), is_last ? closers : 1);
      text_ += is_last ? '}' : ',';
      if (!is_last) new_line(indent);
    }
  }

  void print_sequence(const Value& sequence, std::size_t indent, std::size_t closers) {
    text_ += sequence.is_list() ? '[' : '(';
    for (const Value& item : sequence.as_list()) {
      const bool is_last = &item == &sequence.as_list().back();
      print(item, indent, is_last ? closers : 1);
      text_ += is_last ? closer_of(sequence) : ",";
      if (!is_last) new_line(indent);
    }
  }

  /// Adjacent literals, cut after line ends and between words.
  void print_string(const std::string& string, std::size_t indent, std::size_t closers) {
    const std::size_t bracket = indent == 0 ? 1 : 0;
    Strings pieces;
    const Strings lines = python_lines(string, true);
    for (const std::string& line : lines) {
      pieces.emplace_back();
      for (std::size_t start = 0, end = 0; start < line.size(); start = end) {
        end = std::min(line.find_first_not_of(ascii_whitespace, line.find_first_of(ascii_whitespace, start)),
                       line.size());
        const std::string word = line.substr(start, end - start);
        const std::size_t after = &line == &lines.back() && end == line.size() ? closers + bracket : 0;
        if (start > 0 && !fits(Value(pieces.back() + word).repr(), indent + bracket + after)) pieces.emplace_back();
        pieces.back() += word;
      }
    }
    const bool is_bracketed = bracket == 1 && pieces.size() > 1;
    if (is_bracketed) text_ += '(';
    for (const std::string& piece : pieces) {
      if (&piece != &pieces.front()) new_line(indent + bracket);
      text_ += Value(piece).repr();
    }
    if (is_bracketed) text_ += ')';
  }

  std::string text_;
};

}  // namespace

std::string to_text(const Value& value, EntrySpelling spell_entry) {
  return value.is_dict() || value.is_sequence() ? repr_in(value, {.spell_entry = spell_entry}) : value.str();
}

std::string to_repr(const Value& value) { return repr_in(value, {}); }

std::string pretty_print(const Value& value) { return PrettyPrinter().run(value); }

void check_data_size(const Value& value) {
  std::size_t size = 0;
  add_data_size(value, size);
}

std::string to_escaped(const Value& value) {
  if (value.is_markup()) return value.as_string();
  constexpr std::string_view special = "&<>'\"";
  constexpr std::string_view entities[] = {"&amp;", "&lt;", "&gt;", "&#39;", "&#34;"};
  std::string escaped;
  for (const char c : to_text(value)) {
    const std::size_t index = special.find(c);
    escaped += index == std::string_view::npos ? std::string_view(&c, 1) : entities[index];
  }
  check_text_size(escaped.size());
  return escaped;
}

Value text_like(const Value& model, std::string text) {
  if (model.is_bytes()) return Value::bytes(std::move(text));
  return model.is_markup() ? Value::markup(std::move(text)) : Value(std::move(text));
}

}  // namespace brine::jinja
