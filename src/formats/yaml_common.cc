#include <iterator>

#include "formats/recent_texts.h"
#include "formats/yaml_cursor.h"
#include "formats/yaml_readers.h"
#include "formats/yaml_scalar.h"

namespace brine::formats {
namespace {

// Both are well within the limits of read_any_yaml(), which is left to enforce those.
constexpr int max_depth = 100;
constexpr std::size_t longest_key = 1000;

/// A function that reads part of a block starts at its first character, and leaves the cursor at the first of what
/// follows it. `indent` is the column of the enclosing collection.
class CommonReader {
 public:
  CommonReader(std::string_view text, const SourceMap& origin) : cursor_(text), origin_(origin) {}

  Value document() {
    cursor_.skip_heading();
    if (cursor_.at_end()) return {};
    Value value = block_node(-1, 0, true);
    if (!cursor_.at_end()) throw UncommonYaml();
    return value;
  }

 private:
  /// A scalar that has been scanned, and may yet turn out to be a key.
  struct Scalar {
    std::size_t start;
    Pos pos;
    bool is_quoted;
    std::string_view text;
  };

  Pos position() { return origin_.origin_of(cursor_.offset(), origin_hint_); }

  static Value placed(Value value, Pos pos) {
    value.set_pos(pos);
    return value;
  }

  Scalar scan_scalar(bool in_flow) {
    Scalar scalar{cursor_.offset(), position(), cursor_.at_quote(), {}};
    scalar.text = scalar.is_quoted ? cursor_.quoted() : cursor_.plain(in_flow);
    return scalar;
  }

  Value value_of(const Scalar& scalar) {
    if (!scalar.is_quoted) {
      if (auto typed = typed_yaml_scalar(scalar.text)) return placed(std::move(*typed), scalar.pos);
    }
    return placed(recent_.share(scalar.text), scalar.pos);
  }

  /// Moves past the colon that must follow the key.
  void open_entry(const Scalar& key) {
    cursor_.skip_spaces();
    const bool is_simple = cursor_.is_on_line_of(key.start) && cursor_.offset() - key.start <= longest_key;
    if (cursor_.peek() != ':' || !is_simple || key.text == "<<") throw UncommonYaml();
    cursor_.step();
    open_.push_back(value_of(key));
  }

  Value close_list(std::size_t first, Pos pos) {
    const auto start = open_.begin() + static_cast<std::ptrdiff_t>(first);
    List items(std::make_move_iterator(start), std::make_move_iterator(open_.end()));
    open_.resize(first);
    return placed(std::move(items), pos);
  }

  Value close_dict(std::size_t first, Pos pos) {
    const std::size_t count = (open_.size() - first) / 2;
    Dict entries;
    entries.reserve(count);
    for (std::size_t key = first; key < open_.size(); key += 2)
      entries.set(std::move(open_[key]), std::move(open_[key + 1]));
    if (entries.size() != count) throw UncommonYaml();  // a key stands twice
    open_.resize(first);
    return placed(std::move(entries), pos);
  }

  /// No block collection may start on the line of a key.
  Value block_node(int indent, int depth, bool may_be_collection) {
    if (depth > max_depth) throw UncommonYaml();
    if (may_be_collection && cursor_.at_indicator('-')) return block_sequence(depth);
    if (cursor_.peek() == '[' || cursor_.peek() == '{') {
      Value collection = flow_node(depth);
      cursor_.finish_line();
      return collection;
    }
    if (cursor_.peek() == '|' || cursor_.peek() == '>') {
      const Pos pos = position();
      Value text = placed(recent_.share(cursor_.block_scalar(indent)), pos);
      cursor_.skip_layout();
      return text;
    }
    const int column = cursor_.column();
    Scalar scalar = scan_scalar(false);
    cursor_.skip_spaces();
    if (may_be_collection && cursor_.at_indicator(':')) return block_mapping(scalar, column, depth);
    if (!scalar.is_quoted) scalar.text = cursor_.continue_plain(scalar.text, indent);
    cursor_.finish_line();
    return value_of(scalar);
  }

  /// What follows the dash of an item, or the colon of a key, in a collection at `indent`.
  Value block_member(int indent, int depth, bool follows_key) {
    const std::size_t after_indicator = cursor_.offset();
    cursor_.skip_layout();
    if (!cursor_.at_end()) {
      if (cursor_.is_on_line_of(after_indicator)) return block_node(indent, depth, !follows_key);
      // The items of a key need no more indentation than it has.
      const int least_column = follows_key && cursor_.at_indicator('-') ? indent : indent + 1;
      if (cursor_.column() >= least_column) return block_node(indent, depth, true);
    }
    return placed({}, origin_.origin_of(after_indicator, origin_hint_));
  }

  bool continues_at(int column) const {
    if (cursor_.at_end() || cursor_.column() < column) return false;
    if (cursor_.column() > column) throw UncommonYaml();
    return true;
  }

  Value block_sequence(int depth) {
    const Pos pos = position();
    const int column = cursor_.column();
    const std::size_t first = open_.size();
    do {
      cursor_.step();
      open_.push_back(block_member(column, depth + 1, false));
    } while (continues_at(column) && cursor_.at_indicator('-'));
    return close_list(first, pos);
  }

  Value block_mapping(const Scalar& first_key, int column, int depth) {
    const std::size_t first = open_.size();
    for (Scalar key = first_key;;) {
      open_entry(key);
      open_.push_back(block_member(column, depth + 1, true));
      if (!continues_at(column)) return close_dict(first, first_key.pos);
      key = scan_scalar(false);
      cursor_.skip_spaces();
      if (!cursor_.at_indicator(':')) throw UncommonYaml();
    }
  }

  /// Leaves the cursor just after the node.
  Value flow_node(int depth) {
    if (depth > max_depth) throw UncommonYaml();
    const bool is_mapping = cursor_.peek() == '{';
    if (!is_mapping && cursor_.peek() != '[') return value_of(scan_scalar(true));
    const char closer = is_mapping ? '}' : ']';
    const Pos pos = position();
    const std::size_t first = open_.size();
    do {
      cursor_.step();
      cursor_.skip_layout();
      if (cursor_.peek() == closer) break;
      if (is_mapping) {
        open_entry(scan_scalar(true));
        cursor_.skip_layout();
      }
      open_.push_back(flow_node(depth + 1));
      cursor_.skip_layout();
    } while (cursor_.peek() == ',');
    if (cursor_.peek() != closer) throw UncommonYaml();
    cursor_.step();
    return is_mapping ? close_dict(first, pos) : close_list(first, pos);
  }

  YamlCursor cursor_;
  const SourceMap& origin_;
  std::size_t origin_hint_ = 0;
  RecentTexts recent_;
  List open_;  // the items, or keys and values, of unfinished collections, so that each is allocated once
};

}  // namespace

std::optional<Value> read_common_yaml(std::string_view text, const SourceMap& origin) {
  try {
    return CommonReader(text, origin).document();
  } catch (const UncommonYaml&) {
    return std::nullopt;
  }
}

}  // namespace brine::formats
