#pragma once

#include <string>
#include <string_view>
#include <utility>

#include "base/value.h"

namespace brine {

/// A Value that is not plain data: a macro, a loop variable, a set, a date, the `salt` object of a template.
class Object : public Shared {
 public:
  virtual ~Object() = default;

  virtual std::string_view type_name() const = 0;
  virtual std::string repr() const;
  virtual std::string str() const { return repr(); }
  virtual bool truthy() const { return true; }
  /// By identity unless overridden, like hash().
  virtual bool equals(const Value& other) const;
  virtual std::size_t hash() const;
  /// What JSON, YAML and msgpack write in its place. Throws unless overridden.
  virtual Value to_data() const;
};

template <class T, class... Parts>
Value make_object(Parts&&... parts) {
  return Value::object(new T(std::forward<Parts>(parts)...));
}

/// Null unless `value` holds a T.
template <class T>
T* object_cast(const Value& value) {
  return value.is_object() ? dynamic_cast<T*>(&value.as_object()) : nullptr;
}

}  // namespace brine
