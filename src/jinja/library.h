#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>

#include "base/value.h"

namespace brine::jinja {

class Host;
class Library;

/// What a filter may ask of the render that calls it.
class Runtime {
 public:
  virtual Host& host() = 0;
  virtual const Library& library() const = 0;
  virtual bool autoescape() const = 0;
  /// An undefined value that fails with `message` when it is used.
  virtual Value undefined(std::string message) = 0;
  /// The undefined value for a key or an attribute that `owner` lacks.
  virtual Value missing(const Value& owner, const Value& key) = 0;
  /// Where the stretches of a text were written, as far as that is known.
  virtual SourceMap origin_of(const Value& text) const = 0;
  virtual Pos position() const = 0;
  /// Every variable that the template can read at this point.
  virtual Dict variables() = 0;
  /// Must be told when `container` is given `item`, so that a cycle can be undone when the render ends.
  virtual void stored(const Value& container, const Value& item) = 0;

 protected:
  ~Runtime() = default;
};

struct Param {
  Param(const char* required_name) : name(required_name) {}
  Param(const char* optional_name, Value default_value) : name(optional_name), fallback(std::move(default_value)) {}

  std::string_view name;
  std::optional<Value> fallback;
};

/// One call of a filter, test, method or function. The value before `|`, `is` or `.` is the first argument.
struct Call {
  Runtime& runtime;
  std::string_view name;
  Args args;

  /// The arguments by Python's rules:  const auto [text, width] = call.bind({"text", {"width", 80}});
  template <std::size_t N>
  std::array<Value, N> bind(const Param (&params)[N]) {
    std::array<Value, N> values;
    bind_into(params, values);
    return values;
  }

  /// The argument of a call that takes just one.
  Value only();
  /// Removes the first positional argument, which is required.
  Value shift(std::string_view parameter = "value");
  /// Removes a keyword argument.
  Value take_keyword(std::string_view keyword, Value fallback = {});
  /// The positional arguments, of a call that takes no further keywords.
  List& rest();

 private:
  void bind_into(std::span<const Param> params, std::span<Value> values);
};

using Native = Value (*)(Call&);

/// Natives by name. The names are string literals.
class NativeTable {
 public:
  NativeTable() = default;
  NativeTable(std::initializer_list<std::pair<std::string_view, Native>> natives) { add(natives); }

  /// Replaces any of the same name.
  void add(std::initializer_list<std::pair<std::string_view, Native>> natives);
  /// Null for an unknown name.
  Native find(std::string_view name) const;
  Strings names() const;

  /// Stands for every name that the table lacks, and finds out which from its Call.
  Native fallback = nullptr;

 private:
  std::unordered_map<std::string_view, Native> natives_;
};

/// Spells a string that is a value of a dict which `{{ }}` prints.
using EntrySpelling = std::string (*)(const Value& text);

/// All that a template can use by name. A new one has what Jinja has.
class Library {
 public:
  Library();

  NativeTable filters;
  NativeTable tests;
  NativeTable functions;
  /// Each X gives the tags `load_X as name` and `import_X path as name`, which apply the filter load_X to the text.
  Strings data_formats;
  /// Each X gives `X as label ... endX`, which only runs its body.
  Strings labelled_blocks;
  EntrySpelling spell_entry = nullptr;  // null: Python's repr()
};

}  // namespace brine::jinja
