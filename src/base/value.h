#pragma once

#include <fmt/core.h>

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "base/source.h"

namespace brine {

class Dict;
class Object;
class Value;
using List = std::vector<Value>;
using Strings = std::vector<std::string>;

/// Recursive operations on a Value refuse data nested deeper than this, which also ends them on a cycle.
inline constexpr int max_value_depth = 256;

/// The reference-counted part of a Value, whose kind says what else it holds.
class Shared {
 public:
  Shared(const Shared&) = delete;
  Shared& operator=(const Shared&) = delete;

 protected:
  Shared() = default;
  ~Shared() = default;

 private:
  friend class Value;
  int references_ = 0;
};

/// Python's data model. Copies share a list or dict until one of them is edited, so a copy is cheap, an edit never
/// reaches another Value, and threads may hold copies of the same data. Only templates get Python's aliasing, through
/// base/aliasing.h. Each Value remembers where it was written.
class Value {
 public:
  enum class Kind : std::uint8_t { none, boolean, integer, real, string, bytes, list, tuple, dict, object };

  Value() = default;
  Value(std::nullptr_t) {}
  template <class T, std::enable_if_t<std::is_integral_v<T> && !std::is_same_v<T, char>, int> = 0>
  Value(T number)
      : kind_(std::is_same_v<T, bool> ? Kind::boolean : Kind::integer),
        payload_{.integer = static_cast<std::int64_t>(number)} {}
  Value(double number) : kind_(Kind::real), payload_{.real = number} {}
  Value(const char* text);
  Value(std::string_view text);
  Value(std::string text);
  Value(List items);
  Value(const Strings& items);
  Value(Dict entries);

  static Value bytes(std::string data);
  static Value tuple(List items);
  /// Text if `data` is valid UTF-8, else bytes.
  static Value text_or_bytes(std::string data);
  /// A string that Jinja does not escape again.
  static Value markup(std::string text);
  /// Shares an Object that was made with `new`; see make_object() in base/object.h.
  static Value object(Object* object);

  Value(const Value& other) : kind_(other.kind_), file_(other.file_), offset_(other.offset_), payload_(other.payload_) {
    if (is_shared()) retain();
  }
  Value(Value&& other) noexcept
      : kind_(other.kind_), file_(other.file_), offset_(other.offset_), payload_(other.payload_) {
    other.kind_ = Kind::none;
  }
  Value& operator=(const Value& other);
  Value& operator=(Value&& other) noexcept;
  ~Value() {
    if (is_shared()) release();
  }

  Kind kind() const { return kind_; }
  bool is_none() const { return kind_ == Kind::none; }
  bool is_bool() const { return kind_ == Kind::boolean; }
  bool is_int() const { return kind_ == Kind::integer; }
  bool is_float() const { return kind_ == Kind::real; }
  bool is_number() const { return is_int() || is_float(); }
  bool is_string() const { return kind_ == Kind::string; }
  bool is_bytes() const { return kind_ == Kind::bytes; }
  bool is_list() const { return kind_ == Kind::list; }
  bool is_tuple() const { return kind_ == Kind::tuple; }
  bool is_sequence() const { return is_list() || is_tuple(); }
  bool is_dict() const { return kind_ == Kind::dict; }
  bool is_object() const { return kind_ == Kind::object; }
  bool is_markup() const;

  // Each accessor throws an Error, at this value's position, when the kind is another.
  bool as_bool() const;
  std::int64_t as_int() const;           // also of a bool
  double as_float() const;               // also of an int or a bool
  const std::string& as_string() const;  // also of bytes
  const List& as_list() const;           // also of a tuple
  const Dict& as_dict() const;
  Object& as_object() const;

  // The container to change, which is first copied, one level deep, if another Value shares it. Do not keep the
  // reference while this Value is copied.
  List& edit_list();
  Dict& edit_dict();

  /// The entry of a dict; None when it is missing or this is no dict.
  const Value& operator[](std::string_view key) const;

  /// Python's bool(), str(), repr() and type name.
  bool truthy() const;
  std::string str() const;
  std::string repr() const;
  std::string_view type_name() const;

  Value deep_copy() const;
  /// Python's `is`.
  bool same_as(const Value& other) const;
  /// Throws for a list or a dict, which cannot be keys.
  std::size_t hash() const;

  Pos pos() const { return {file_, offset_}; }
  void set_pos(Pos pos) {
    file_ = pos.file & 0xffffffU;
    offset_ = pos.offset;
  }

 private:
  union Payload {
    std::int64_t integer;
    double real;
    Shared* shared;
  };

  struct SharedText;
  struct SharedList;
  struct SharedDict;

  Value(Kind kind, Shared* shared);
  [[noreturn]] void refuse_as(const char* wanted) const;
  void destroy() const;
  bool is_shared() const { return kind_ >= Kind::string; }
  bool has_other_owners() const;
  void retain() const;
  void release() const;

  Kind kind_ : 8 = Kind::none;
  std::uint32_t file_ : 24 = 0;
  std::uint32_t offset_ = 0;
  Payload payload_{.integer = 0};
};

/// Python's ==.
bool operator==(const Value& left, const Value& right);
/// Python's ordering: negative, zero or positive. Throws where Python does, as for a str and an int.
int compare(const Value& left, const Value& right);
/// Python's repr() of a float.
std::string float_repr(double number);

/// A mapping that keeps insertion order. Changing it invalidates pointers and iterators into it.
class Dict {
 public:
  struct Entry {
    Value key;
    Value value;
  };

  Dict() = default;
  Dict(std::initializer_list<Entry> entries);
  Dict(const Dict& other);
  Dict(Dict&& other) noexcept = default;
  Dict& operator=(const Dict& other);
  Dict& operator=(Dict&& other) noexcept;
  ~Dict();

  std::size_t size() const { return entries_.size(); }
  bool empty() const { return entries_.empty(); }
  const Entry* begin() const { return entries_.data(); }
  const Entry* end() const { return entries_.data() + entries_.size(); }
  /// Values may be changed through these; a key may only be replaced by an equal one.
  Entry* begin() { return entries_.data(); }
  Entry* end() { return entries_.data() + entries_.size(); }

  // By a string key.
  const Value* find(std::string_view key) const;
  Value* find(std::string_view key);
  bool contains(std::string_view key) const { return find(key) != nullptr; }
  /// None when it is missing.
  const Value& get(std::string_view key) const;
  /// Throws when it is missing.
  Value& at(std::string_view key);
  bool erase(std::string_view key);

  // By a key of any hashable kind.
  const Entry* find_entry(const Value& key) const;
  Entry* find_entry(const Value& key);
  bool erase_key(const Value& key);

  /// Adds an entry, or replaces the value of one where it stands. Returns the stored value.
  Value& set(Value key, Value value);
  /// set() for each entry of `other`.
  void update(const Dict& other);
  /// Makes room for this many entries.
  void reserve(std::size_t count) { entries_.reserve(count); }
  void clear();
  /// The str() of each key.
  Strings key_names() const;

 private:
  template <class Hash, class Matches>
  const Entry* probe(Hash hash, Matches matches) const;
  const Entry* find_text(std::string_view key) const;
  void index_entry(std::size_t number);
  void rebuild_index();

  std::vector<Entry> entries_;
  /// Open addressing, entry number + 1. Null while the dict is small, as most are.
  std::unique_ptr<std::vector<std::uint32_t>> index_;
};

struct Value::SharedText final : Shared {
  template <class Text>
  explicit SharedText(Text content, bool is_markup = false) : markup(is_markup), text(std::move(content)) {}
  bool markup;
  std::string text;
};

struct Value::SharedList final : Shared {
  explicit SharedList(List&& content) : items(std::move(content)) {}
  List items;
};

struct Value::SharedDict final : Shared {
  explicit SharedDict(Dict&& content) : entries(std::move(content)) {}
  Dict entries;
};

inline const std::string& Value::as_string() const {
  if (!is_string() && !is_bytes()) refuse_as("a string");
  return static_cast<SharedText*>(payload_.shared)->text;
}

inline const List& Value::as_list() const {
  if (!is_sequence()) refuse_as("a list");
  return static_cast<SharedList*>(payload_.shared)->items;
}

inline const Dict& Value::as_dict() const {
  if (!is_dict()) refuse_as("a dictionary");
  return static_cast<SharedDict*>(payload_.shared)->entries;
}

/// The arguments of a call.
struct Args {
  List positional{};
  Dict keywords{};
};

}  // namespace brine

/// "{}" prints a Value as Python's str() does.
template <>
struct fmt::formatter<brine::Value> {
  static constexpr auto parse(fmt::format_parse_context& context) { return context.begin(); }
  static fmt::appender format(const brine::Value& value, fmt::format_context& context);
};
