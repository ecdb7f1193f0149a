#include <yaml.h>

#include <algorithm>
#include <map>
#include <optional>

#include "base/digest.h"
#include "base/error.h"
#include "base/text.h"
#include "formats/recent_texts.h"
#include "formats/yaml.h"
#include "formats/yaml_readers.h"
#include "formats/yaml_scalar.h"
#include "formats/yaml_spaces.h"
#include "formats/yaml_watch.h"

namespace brine::formats {
namespace {

constexpr std::string_view standard_tags = "tag:yaml.org,2002:";
constexpr int max_depth = 200;
/// What aliases may add to a document, counting 1 for each value and 1 for each 16 bytes of text.
constexpr std::size_t max_aliased_weight = 5'000'000;
constexpr std::size_t bytes_per_weight = 16;

std::string_view view(const yaml_char_t* text) { return text ? reinterpret_cast<const char*>(text) : ""; }

/// "int" for !!int; any other tag as it is.
std::string_view tag_name(const yaml_char_t* tag) {
  const std::string_view name = view(tag);
  return name.starts_with(standard_tags) ? name.substr(standard_tags.size()) : name;
}

/// "id" for a text that starts with "id:web1".
std::string_view key_without_space(std::string_view text) {
  const std::string_view word = text.substr(0, text.find_first_of(ascii_whitespace));
  const std::size_t colon = word.find(':');
  const bool is_quoted = word.find_first_of("'\"[{") < colon;
  return colon == std::string_view::npos || word.ends_with(':') || is_quoted ? "" : word.substr(0, colon);
}

/// Builds a Value from libyaml's events.
class Reader {
 public:
  Reader(std::string_view text, const SourceMap& origin, const TypingWatcher& watcher)
      : text_(text), origin_(origin), watcher_(watcher), ascii_(is_ascii(text)) {
    if (yaml_parser_initialize(&parser_) == 0) throw std::bad_alloc();
    yaml_parser_set_input_string(&parser_, reinterpret_cast<const unsigned char*>(text.data()), text.size());
    if (text.starts_with("\xEF\xBB\xBF")) cursor_byte_ = 3;
  }
  Reader(const Reader&) = delete;
  Reader& operator=(const Reader&) = delete;
  ~Reader() {
    yaml_event_delete(&event_);
    yaml_parser_delete(&parser_);
  }

  Value document() {
    advance();
    if (advance() == YAML_STREAM_END_EVENT) return {};
    advance();
    Value value = node(0);
    advance();
    if (advance() != YAML_STREAM_END_EVENT) {
      throw Error(position(event_.start_mark), "expected a single YAML document, but another starts here");
    }
    return value;
  }

 private:
  struct Anchor {
    Value value;
    std::size_t weight = 0;
    int height = 0;
    bool complete = false;
  };

  yaml_event_type_t advance() {
    began_at_ = event_.start_mark.index;
    read_up_to_ = event_.end_mark.index;
    yaml_event_delete(&event_);
    if (yaml_parser_parse(&parser_, &event_) == 0) fail();
    return event_.type;
  }

  /// Marks count characters. They come nearly in order, so a cursor makes this linear overall.
  std::size_t byte_offset(std::size_t character) {
    if (ascii_) return std::min(character, text_.size());
    const auto continues = [&] { return cursor_byte_ < text_.size() && (text_[cursor_byte_] & 0xC0) == 0x80; };
    for (; cursor_character_ < character && cursor_byte_ < text_.size(); ++cursor_character_) {
      for (++cursor_byte_; continues();) ++cursor_byte_;
    }
    for (; cursor_character_ > character; --cursor_character_) {
      for (--cursor_byte_; cursor_byte_ > 0 && continues();) --cursor_byte_;
    }
    return cursor_byte_;
  }

  Pos position(const yaml_mark_t& mark) { return origin_.origin_of(byte_offset(mark.index), origin_hint_); }

  [[noreturn]] void fail() {
    const std::string_view problem = parser_.problem ? parser_.problem : "out of memory";
    if (parser_.error == YAML_READER_ERROR) {
      throw Error(origin_.origin_of(parser_.problem_offset), "invalid YAML: {}", problem);
    }
    const std::size_t offset = byte_offset(parser_.problem_mark.index);
    if (!ascii_) refuse(false_space_in_lines(text_, std::min(byte_offset(read_up_to_), offset), offset));
    const Pos context = parser_.context ? position(parser_.context_mark) : Pos{};
    const bool at_end = strip(text_.substr(offset)).empty() && parser_.context;
    Pos pos = origin_.origin_of(offset);
    std::string message = fmt::format("invalid YAML: {}", problem);
    if (parser_.context) message += fmt::format(" {}", parser_.context);
    if (text_.substr(offset).starts_with('\t')) message += "; indent with spaces, not tabs";
    const std::string_view line = line_around(offset);
    if (find_typographic_quote(line)) message += "; a typographic quote on this line does not quote as ' and \" do";
    if (lstrip(line).starts_with("```") || lstrip(text_).starts_with("```")) {
      message += "; ``` is a code fence of Markdown, and does not belong in the file";
    }
    if (!pos)
      message += fmt::format(" (line {}, column {})", parser_.problem_mark.line + 1, parser_.problem_mark.column + 1);
    if (at_end) pos = context;
    Error error(pos, "{}", message);
    if (context && context != pos) error.note(context, "{} that starts here", parser_.context);
    // Such a key is read as the start of a long string, which the next line's colon then spoils.
    const std::size_t suspect = byte_offset(parser_.context ? parser_.context_mark.index : began_at_);
    if (const std::string_view key = key_without_space(text_.substr(suspect)); !key.empty()) {
      error.note(origin_.origin_of(suspect), "if '{}' is a key, its colon needs a space after it", key);
    }
    if (const auto written = locate(pos); written && !at_end && strip(written->line_text) != strip(line)) {
      constexpr std::size_t longest_shown = 200;
      error.note({}, "the line was rendered as: {}", to_valid_utf8(line.substr(0, longest_shown)));
    }
    throw error;
  }

  /// Only one that the author wrote: in what a template printed, or in a command's argument, it is data.
  void refuse(const std::optional<FalseSpace>& space) const {
    const Pos pos = space ? origin_.origin_of(space->offset) : Pos();
    const auto written = pos ? locate(pos) : std::nullopt;
    if (written && contains(written->line_text, space->character)) throw Error(pos, "invalid YAML: {}", space->problem);
  }

  std::string_view line_around(std::size_t offset) const {
    const std::size_t start = offset == 0 ? 0 : text_.rfind('\n', offset - 1) + 1;
    return text_.substr(start, text_.find('\n', start) - start);
  }

  /// Reads the node that the current event starts.
  Value node(int depth) {
    const Pos pos = position(event_.start_mark);
    if (event_.type == YAML_ALIAS_EVENT) return alias(pos, depth);
    reach(depth, pos);
    const yaml_char_t* anchor = event_.type == YAML_SCALAR_EVENT           ? event_.data.scalar.anchor
                                : event_.type == YAML_SEQUENCE_START_EVENT ? event_.data.sequence_start.anchor
                                                                           : event_.data.mapping_start.anchor;
    return anchor ? anchored(view(anchor), pos, depth) : content(pos, depth);
  }

  Value content(Pos pos, int depth) {
    ++weight_;
    Value value = event_.type == YAML_SCALAR_EVENT           ? scalar(pos)
                  : event_.type == YAML_SEQUENCE_START_EVENT ? sequence(pos, depth)
                                                             : mapping(pos, depth);
    value.set_pos(pos);
    return value;
  }

  void reach(int depth, Pos pos) {
    if (depth > max_depth) throw Error(pos, "YAML is nested more than {} levels deep", max_depth);
    deepest_ = std::max(deepest_, depth);
  }

  Value anchored(std::string_view name, Pos pos, int depth) {
    const auto [place, is_new] = anchors_.try_emplace(std::string(name));
    Anchor& anchor = place->second;
    if (!is_new) throw Error(pos, "found duplicate anchor '{}'", name).note(anchor.value.pos(), "first declared here");
    anchor.value.set_pos(pos);
    const std::size_t weight_before = weight_;
    const int deepest_outside = std::exchange(deepest_, depth);
    Value value = content(pos, depth);
    anchor = {value, weight_ - weight_before, deepest_ - depth, true};
    deepest_ = std::max(deepest_, deepest_outside);
    return value;
  }

  Value alias(Pos pos, int depth) {
    const std::string name(view(event_.data.alias.anchor));
    const auto found = anchors_.find(name);
    if (found == anchors_.end()) {
      throw Error(pos, "found undefined alias '{}'; a string that starts with * needs quotes", name);
    }
    const Anchor& anchor = found->second;
    if (!anchor.complete) throw Error(pos, "the alias '{}' is inside the value that it refers to", name);
    reach(depth + anchor.height, pos);
    weight_ += anchor.weight;
    aliased_weight_ += anchor.weight;
    if (aliased_weight_ > max_aliased_weight) {
      throw Error(pos, "YAML aliases expand to more than {} values", max_aliased_weight);
    }
    return anchor.value;
  }

  std::string_view scalar_text() const {
    return {reinterpret_cast<const char*>(event_.data.scalar.value), event_.data.scalar.length};
  }

  Value scalar(Pos pos) {
    const std::string_view text = scalar_text();
    weight_ += text.size() / bytes_per_weight;
    if (event_.data.scalar.plain_implicit) {
      if (!ascii_ && !is_ascii(text)) {
        const std::size_t start = byte_offset(event_.start_mark.index);
        refuse(false_space_in_scalar(text_, start, byte_offset(event_.end_mark.index)));
      }
      auto typed = typed_yaml_scalar(text);
      if (!typed) return recent_.share(text);
      typed->set_pos(pos);
      if (watcher_) watcher_(text, *typed);
      return std::move(*typed);
    }
    return event_.data.scalar.tag ? tagged_scalar(tag_name(event_.data.scalar.tag), text, pos) : recent_.share(text);
  }

  static Value tagged_scalar(std::string_view tag, std::string_view text, Pos pos) {
    if (tag == "str" || tag == "python/unicode" || tag == "timestamp" || tag == "!") return text;
    if (tag == "null") return {};
    if (tag == "binary") {
      std::string padded = join(split_words(text), "");
      padded.append((4 - padded.size() % 4) % 4, '=');
      if (auto data = base64_decode(padded)) return Value::bytes(std::move(*data));
    } else if (tag == "bool") {
      if (auto typed = typed_yaml_scalar(to_lower(text)); typed && typed->is_bool()) return *typed;
    } else if (tag == "int") {
      if (auto typed = typed_yaml_scalar(text); typed && typed->is_int()) return *typed;
      if (const auto number = parse_int(text)) return *number;
    } else if (tag == "float") {
      if (const auto number = parse_float(text)) return *number;
      if (auto typed = typed_yaml_scalar(text); typed && typed->is_number()) return typed->as_float();
    } else {
      throw unsupported_tag(tag, pos);
    }
    throw Error(pos, "'{}' is not a valid !!{}", text, tag);
  }

  static Error unsupported_tag(std::string_view tag, Pos pos) {
    return Error(pos, "the YAML tag '{}' is not supported here; a string that starts with ! needs quotes", tag);
  }

  Value sequence(Pos pos, int depth) {
    return event_.data.sequence_start.tag ? tagged_sequence(pos, depth) : items(depth);
  }

  List items(int depth) {
    const auto first = std::ssize(open_items_);
    while (advance() != YAML_SEQUENCE_END_EVENT) open_items_.push_back(node(depth + 1));
    List own(std::make_move_iterator(open_items_.begin() + first), std::make_move_iterator(open_items_.end()));
    open_items_.resize(first);
    return own;
  }

  List tagged_sequence(Pos pos, int depth) {
    const std::string tag(tag_name(event_.data.sequence_start.tag));
    if (tag == "seq" || tag == "!") return items(depth);
    if (tag != "omap" && tag != "pairs") throw unsupported_tag(tag, pos);
    List pairs = items(depth);
    for (Value& item : pairs) {
      if (!item.is_dict() || item.as_dict().size() != 1) {
        throw Error(item.pos(), "each item of !!{} must be a mapping with one key", tag);
      }
      item = Value::tuple({item.as_dict().begin()->key, item.as_dict().begin()->value});
    }
    return pairs;
  }

  bool at_merge_key() const {
    if (event_.type != YAML_SCALAR_EVENT) return false;
    return event_.data.scalar.plain_implicit ? scalar_text() == "<<" : tag_name(event_.data.scalar.tag) == "merge";
  }

  Value mapping(Pos pos, int depth) {
    return event_.data.mapping_start.tag ? tagged_mapping(pos, depth) : entries(depth);
  }

  Value tagged_mapping(Pos pos, int depth) {
    const std::string tag(tag_name(event_.data.mapping_start.tag));
    if (tag == "map" || tag == "omap" || tag == "!") return entries(depth);
    if (tag != "set") throw unsupported_tag(tag, pos);
    List members;
    for (const auto& entry : entries(depth)) members.push_back(entry.key);
    return members;
  }

  Dict entries(int depth) {
    Dict own;
    std::optional<Dict> merged;
    while (advance() != YAML_MAPPING_END_EVENT) {
      if (at_merge_key()) {
        advance();
        merge(merged ? *merged : merged.emplace(), node(depth + 1));
        continue;
      }
      Value key = node(depth + 1);
      check_key(own, key);
      advance();
      own.set(std::move(key), node(depth + 1));
    }
    if (merged) own = over(*merged, own);
    return own;
  }

  static void check_key(const Dict& earlier, const Value& key) {
    if (key.is_dict() || key.is_list()) {
      throw Error(key.pos(), "a {} cannot be a key{}", key.type_name(),
                  key.is_dict() ? "; is this {{ ... }} in text that Jinja did not render?" : "");
    }
    if (const Dict::Entry* first = earlier.find_entry(key)) {
      throw Error(key.pos(), "found conflicting ID '{}'", key)
          .note(first->key.pos(), "{}",
                first->key.pos() == key.pos() ? "this line wrote it twice" : "first given here");
    }
  }

  /// Of several mappings to merge, the first wins.
  static void merge(Dict& merged, const Value& source) {
    const List sources = source.is_list() ? source.as_list() : List{source};
    for (auto one = sources.rbegin(); one != sources.rend(); ++one) {
      if (!one->is_dict()) {
        throw Error(one->pos(), "<< takes a mapping or a list of mappings, not a {}", one->type_name());
      }
      merged.update(one->as_dict());
    }
  }

  /// The merged entries that `own` does not replace, then those of `own`.
  static Dict over(const Dict& merged, const Dict& own) {
    Dict all;
    for (const auto& [key, value] : merged) {
      if (!own.find_entry(key)) all.set(key, value);
    }
    all.update(own);
    return all;
  }

  std::string_view text_;
  const SourceMap& origin_;
  const TypingWatcher& watcher_;
  bool ascii_;
  std::size_t origin_hint_ = 0;
  // The characters at which the last event began and ended.
  std::size_t began_at_ = 0;
  std::size_t read_up_to_ = 0;
  RecentTexts recent_;
  std::size_t cursor_character_ = 0;
  std::size_t cursor_byte_ = 0;
  yaml_parser_t parser_{};
  yaml_event_t event_{};
  List open_items_;  // of the unfinished sequences, so that each is allocated once, at its final size
  std::map<std::string, Anchor> anchors_;
  std::size_t weight_ = 0;
  std::size_t aliased_weight_ = 0;
  int deepest_ = 0;
};

}  // namespace

Value read_any_yaml(std::string_view text, const SourceMap& origin, const TypingWatcher& watcher) {
  return text.empty() ? Value() : Reader(text, origin, watcher).document();
}

Value parse_watched_yaml(std::string_view text, const SourceMap& origin, const TypingWatcher& watcher) {
  // A watcher must not be told twice, as it would be of a document that the first reader gives up on.
  std::optional<Value> common = watcher ? std::nullopt : read_common_yaml(text, origin);
  return common ? std::move(*common) : read_any_yaml(text, origin, watcher);
}

Value parse_yaml(std::string_view text, const SourceMap& origin) { return parse_watched_yaml(text, origin, {}); }

Value parse_yaml_file(std::string bytes, const std::string& name) {
  const auto source = register_source(name, decode_text(std::move(bytes), name));
  return parse_yaml(source->text, SourceMap::identity(*source));
}

}  // namespace brine::formats
