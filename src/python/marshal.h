#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "base/value.h"

/// Version 2 of Python's `marshal` format, which every Python 3 reads and writes in C, and which keeps tuples, bytes,
/// the order of dicts and integers of any size. A tuple that starts with `...` stands for an object that stays in
/// Python.
namespace brine::python {

struct Marshalling {
  /// Is given the rest of such a tuple.
  std::function<Value(const List& description)> object_from{};
  /// The number that Python knows an object by; nothing for one that is to be sent as data.
  std::function<std::optional<std::int64_t>(const Value& object)> number_of{};
};

std::string write_marshal(const Value& value, const Marshalling& how = {});
/// Every value gets `pos`. Throws for what is malformed or nested too deeply.
Value parse_marshal(std::string_view data, const Marshalling& how = {}, Pos pos = {});

}  // namespace brine::python
