#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/value.h"

/// Python's operators and protocols on a Value. Errors have no position: the renderer gives them the expression's.
namespace brine::jinja {

enum class Operator : std::uint8_t {
  add,
  subtract,
  multiply,
  divide,
  floor_divide,
  modulo,
  power,
  equal,
  not_equal,
  less,
  less_equal,
  greater,
  greater_equal,
  in,
  not_in,
};

std::string_view spelling(Operator op);
/// From `add` to `power`.
Value calculate(Operator op, const Value& left, const Value& right);
/// From `equal` to `not_in`.
bool holds(Operator op, const Value& left, const Value& right);
/// An int, a float or a bool.
inline bool is_numeric(const Value& value) { return value.is_number() || value.is_bool(); }

/// `owner.name`: a method or an attribute, else an item.
std::optional<Value> find_attribute(const Value& owner, const Value& name);
/// The same without the items.
std::optional<Value> find_own_attribute(const Value& owner, std::string_view name);
/// `owner[key]`: an item, else a method or an attribute.
std::optional<Value> find_item(const Value& owner, const Value& key);
/// `owner[start:stop:step]`, with None for what is left out. Nothing for what cannot be sliced.
std::optional<Value> slice(const Value& owner, const Value& start, const Value& stop, const Value& step);

bool is_iterable(const Value& value);
/// What a loop goes through, as a list or a tuple: `value` itself when it is one.
Value iterate(const Value& value);
/// Python's list().
List items_of(const Value& value);
std::size_t length(const Value& value);

// An argument that must be of this type.
const std::string& string_of(const Value& value);
std::int64_t int_of(const Value& value);
double number_of(const Value& value);
const Dict& dict_of(const Value& value);
/// Python's int() of a float.
std::int64_t truncate_to_int(double number);

}  // namespace brine::jinja
