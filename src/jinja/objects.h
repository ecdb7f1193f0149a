#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "base/error.h"
#include "base/object.h"
#include "jinja/library.h"

namespace brine::jinja {

/// An Object that a template can look into.
class TemplateObject : public Object {
 public:
  /// `object.name`; nothing when there is none.
  virtual std::optional<Value> attribute(std::string_view name);
  /// `object[key]`, which by default is the attribute.
  virtual std::optional<Value> item(const Value& key);
  /// For "did you mean".
  virtual Strings attribute_names() { return {}; }
  /// Why `key` is missing; empty when there is nothing special to say.
  virtual std::string explain_missing(const Value& /*key*/) { return ""; }
  /// What the test `defined` and the filter `default` ask.
  virtual bool is_defined() { return true; }
  virtual bool is_callable() const { return false; }
  virtual Value call(Call& call);
  /// What a loop goes through, as a list; nothing when it cannot be iterated.
  virtual std::optional<Value> items() { return std::nullopt; }
  virtual bool contains(const Value& item);

  /// Every Value that it holds lies in this one, where the search for cycles finds it.
  Value held;
};

/// An Error that already points at the expression that caused it.
class PlacedError : public Error {
 public:
  explicit PlacedError(Error error) : Error(std::move(error)) {}
};

/// What a missing name, key or attribute gives. A strict one fails when it is used; another acts as an empty value.
class Undefined final : public TemplateObject {
 public:
  /// Given the owner of the missing key, if any. It runs only on failure, so that `is defined` costs little.
  using Explanation = std::function<Error(const Value& owner)>;

  Undefined(Pos pos, bool strict, Explanation explain, Value owner = {});

  [[noreturn]] void fail() const;

  std::string_view type_name() const override { return "Undefined"; }
  bool is_defined() override { return false; }
  std::string repr() const override { return "Undefined"; }
  std::string str() const override;
  bool truthy() const override;
  bool equals(const Value& other) const override;
  std::size_t hash() const override;
  Value to_data() const override;
  std::optional<Value> attribute(std::string_view /*name*/) override { fail(); }
  std::optional<Value> item(const Value& /*key*/) override { fail(); }
  Value call(Call& /*call*/) override { fail(); }
  bool is_callable() const override { return true; }
  std::optional<Value> items() override;

 private:
  void fail_if_strict() const;

  Pos pos_;
  bool strict_;
  Explanation explain_;
};

bool is_undefined(const Value& value);
/// Throws the error of an undefined value, and does nothing for any other.
void require_defined(const Value& value);

/// An answer that was not fetched, in a render that must not touch the machine. Whatever is computed from one is
/// unknown too, and statements that depend on one are skipped.
class Unknown final : public TemplateObject {
 public:
  /// How it is printed: plain in YAML, and easy to find again in the data.
  static constexpr std::string_view placeholder = "NOT_CHECKED";

  std::string_view type_name() const override { return "unknown"; }
  std::string repr() const override { return std::string(placeholder); }
  Value to_data() const override { return placeholder; }
  std::optional<Value> attribute(std::string_view /*name*/) override { return Value::object(this); }
  std::optional<Value> item(const Value& /*key*/) override { return Value::object(this); }
  Value call(Call& /*call*/) override { return Value::object(this); }
  std::optional<Value> items() override { return List(); }
};

inline bool is_unknown(const Value& value) { return value.is_object() && object_cast<Unknown>(value); }

/// Python's iterables other than str, list, tuple and dict. `held` is the list of items.
class Collection final : public TemplateObject {
 public:
  enum class Kind { generator, range, set, dict_keys, dict_values, dict_items, group };

  Collection(Kind kind, List items, std::string printed = "");

  Kind kind() const { return kind_; }
  bool is_set_like() const { return kind_ == Kind::set || kind_ == Kind::dict_keys || kind_ == Kind::dict_items; }
  bool is_indexed() const { return kind_ == Kind::range || kind_ == Kind::group; }

  std::string_view type_name() const override;
  std::string repr() const override;
  bool truthy() const override { return kind_ == Kind::generator || held.truthy(); }
  bool equals(const Value& other) const override;
  Value to_data() const override { return held; }
  std::optional<Value> attribute(std::string_view name) override;
  std::optional<Value> items() override { return held; }

 private:
  Kind kind_;
  std::string printed_;  // of a range
};

Value make_generator(List items);
/// Keeps the first of equal items, in their order.
Value make_set(const List& items);

/// What `namespace()` makes. `held` is the dict of its attributes.
class Namespace final : public TemplateObject {
 public:
  explicit Namespace(Value attributes) { held = std::move(attributes); }

  std::string_view type_name() const override { return "Namespace"; }
  std::string repr() const override;
  std::optional<Value> attribute(std::string_view name) override;
  Strings attribute_names() override { return held.as_dict().key_names(); }
};

/// A native as a value: a global function, or a method with the value that it belongs to.
class BoundNative final : public TemplateObject {
 public:
  BoundNative(std::string_view name, Native native) : name_(name), native_(native) {}
  BoundNative(std::string_view name, Native native, Value self);

  std::string_view type_name() const override { return "function"; }
  std::string repr() const override { return fmt::format("<function {}>", name_); }
  bool is_callable() const override { return true; }
  Value call(Call& call) override;

 private:
  std::string name_;
  Native native_;
  bool is_method_ = false;
};

/// Undoes every cycle that can be reached from `containers`, so that reference counts can free them.
void break_cycles(const List& containers);

}  // namespace brine::jinja
