#include "base/value.h"

#include <cmath>
#include <functional>
#include <utility>

#include "base/error.h"
#include "base/object.h"
#include "base/text.h"

// glibc has it since 2.32. Being weak, it is found on a machine that has it, whatever the program was built on.
extern "C" [[gnu::weak]] char __libc_single_threaded;  // NOLINT(bugprone-reserved-identifier,readability-*)

namespace brine {
namespace {

bool is_single_threaded() { return &__libc_single_threaded != nullptr && __libc_single_threaded != 0; }

static_assert(sizeof(Value) == 16);

/// A template can nest a list a million deep, so past some depth containers wait their turn instead of recursing.
thread_local int destruction_depth = 0;
thread_local List* waiting_for_destruction = nullptr;

void check_depth(int depth) {
  if (depth > max_value_depth) throw Error("data is nested more than {} deep, or contains itself", max_value_depth);
}

Value copy_deeply(const Value& value, int depth) {
  if (!value.is_dict() && !value.is_sequence()) return value;
  check_depth(depth);
  Value copy;
  if (value.is_dict()) {
    Dict entries = value.as_dict();
    for (auto& entry : entries) entry.value = copy_deeply(entry.value, depth + 1);
    copy = std::move(entries);
  } else {
    List items = value.as_list();
    for (Value& item : items) item = copy_deeply(item, depth + 1);
    copy = value.is_tuple() ? Value::tuple(std::move(items)) : Value(std::move(items));
  }
  copy.set_pos(value.pos());
  return copy;
}

bool is_numeric(const Value& value) { return value.is_number() || value.is_bool(); }

/// Exact for every int64 and every double, which a comparison of doubles would not be.
long double exact_number(const Value& value) {
  return value.is_float() ? static_cast<long double>(value.as_float()) : static_cast<long double>(value.as_int());
}

bool equal(const Value& left, const Value& right, int depth) {
  if (left.is_object()) return left.as_object().equals(right);
  if (right.is_object()) return right.as_object().equals(left);
  if (is_numeric(left) && is_numeric(right)) return exact_number(left) == exact_number(right);
  if (left.kind() != right.kind()) return false;
  if (left.is_string() || left.is_bytes()) return left.as_string() == right.as_string();
  if (left.same_as(right)) return true;
  check_depth(depth);
  if (left.is_dict()) {
    if (left.as_dict().size() != right.as_dict().size()) return false;
    for (const auto& [key, value] : left.as_dict()) {
      const Dict::Entry* other = right.as_dict().find_entry(key);
      if (!other || !equal(value, other->value, depth + 1)) return false;
    }
    return true;
  }
  const List& ours = left.as_list();
  const List& theirs = right.as_list();
  if (ours.size() != theirs.size()) return false;
  for (std::size_t index = 0; index < ours.size(); ++index) {
    if (!equal(ours[index], theirs[index], depth + 1)) return false;
  }
  return true;
}

template <class T>
int sign_of_difference(T left, T right) {
  return static_cast<int>(left > right) - static_cast<int>(left < right);
}

int order(const Value& left, const Value& right, int depth) {
  if (is_numeric(left) && is_numeric(right)) return sign_of_difference(exact_number(left), exact_number(right));
  if (left.kind() == right.kind() && (left.is_string() || left.is_bytes())) {
    return left.as_string().compare(right.as_string());
  }
  if (left.kind() != right.kind() || !left.is_sequence()) {
    throw Error("'<' not supported between instances of '{}' and '{}'", left.type_name(), right.type_name());
  }
  check_depth(depth);
  const List& ours = left.as_list();
  const List& theirs = right.as_list();
  for (std::size_t index = 0; index < ours.size() && index < theirs.size(); ++index) {
    if (!equal(ours[index], theirs[index], depth + 1)) return order(ours[index], theirs[index], depth + 1);
  }
  return sign_of_difference(ours.size(), theirs.size());
}

std::size_t hash_integer(std::int64_t number) {
  const std::uint64_t mixed = static_cast<std::uint64_t>(number) * 0x9e3779b97f4a7c15U;
  return mixed ^ (mixed >> 32);
}

std::size_t hash_value(const Value& value, int depth) {
  if (value.is_string() || value.is_bytes()) return std::hash<std::string_view>{}(value.as_string());
  if (value.is_none()) return 0;
  if (value.is_object()) return value.as_object().hash();
  if (value.is_float()) {
    // 1.0 equals 1, so they must hash alike.
    const double number = value.as_float();
    const bool whole = std::trunc(number) == number && std::abs(number) < 0x1p63;
    return whole ? hash_integer(static_cast<std::int64_t>(number)) : std::hash<double>{}(number);
  }
  if (is_numeric(value)) return hash_integer(value.as_int());
  if (!value.is_tuple()) throw Error(value.pos(), "unhashable type: '{}'", value.type_name());
  check_depth(depth);
  std::size_t hash = 1;
  for (const Value& item : value.as_list()) hash = hash * 1000003 + hash_value(item, depth + 1);
  return hash;
}

}  // namespace

Value::Value(Kind kind, Shared* shared) : kind_(kind), payload_{.shared = shared} { shared->references_ = 1; }
Value::Value(const char* text) : Value(std::string_view(text)) {}
Value::Value(std::string_view text) : Value(Kind::string, new SharedText(text)) {}
Value::Value(std::string text) : Value(Kind::string, new SharedText(std::move(text))) {}
Value::Value(List items) : Value(Kind::list, new SharedList(std::move(items))) {}
Value::Value(const Strings& items) : Value(List(items.begin(), items.end())) {}
Value::Value(Dict entries) : Value(Kind::dict, new SharedDict(std::move(entries))) {}

Value Value::bytes(std::string data) { return {Kind::bytes, new SharedText(std::move(data))}; }
Value Value::tuple(List items) { return {Kind::tuple, new SharedList(std::move(items))}; }
Value Value::markup(std::string text) { return {Kind::string, new SharedText(std::move(text), true)}; }

Value Value::text_or_bytes(std::string data) {
  const Kind kind = is_utf8(data) ? Kind::string : Kind::bytes;
  return {kind, new SharedText(std::move(data))};
}

Value Value::object(Object* object) {
  Value value;
  value.kind_ = Kind::object;
  value.payload_.shared = object;
  value.retain();
  return value;
}

Value& Value::operator=(const Value& other) { return *this = Value(other); }

Value& Value::operator=(Value&& other) noexcept {
  // `other` may live inside what this holds, so it is taken before the old content goes.
  Value incoming(std::move(other));
  const Value old(std::move(*this));
  kind_ = incoming.kind_;
  file_ = incoming.file_;
  offset_ = incoming.offset_;
  payload_ = incoming.payload_;
  incoming.kind_ = Kind::none;
  return *this;
}

void Value::retain() const {
  int& references = payload_.shared->references_;
  if (is_single_threaded()) {
    ++references;
  } else {
    __atomic_add_fetch(&references, 1, __ATOMIC_RELAXED);
  }
}

void Value::release() const {
  int& references = payload_.shared->references_;
  const int left = is_single_threaded() ? --references : __atomic_sub_fetch(&references, 1, __ATOMIC_ACQ_REL);
  if (left == 0) destroy();
}

void Value::destroy() const {
  if (is_string() || is_bytes()) return delete static_cast<SharedText*>(payload_.shared);
  if (destruction_depth >= max_value_depth) {
    if (!waiting_for_destruction) waiting_for_destruction = new List;
    waiting_for_destruction->push_back(*this);
    return;
  }
  ++destruction_depth;
  if (is_dict()) {
    delete static_cast<SharedDict*>(payload_.shared);
  } else if (is_sequence()) {
    delete static_cast<SharedList*>(payload_.shared);
  } else {
    delete static_cast<Object*>(payload_.shared);
  }
  // Each batch may leave another waiting.
  while (destruction_depth == 1 && waiting_for_destruction) delete std::exchange(waiting_for_destruction, nullptr);
  --destruction_depth;
}

void Value::refuse_as(const char* wanted) const {
  throw Error(pos(), "expected {}, not {}", wanted, is_none() ? "None" : type_name());
}

bool Value::is_markup() const { return is_string() && static_cast<SharedText*>(payload_.shared)->markup; }

bool Value::as_bool() const {
  if (!is_bool()) refuse_as("True or False");
  return payload_.integer != 0;
}

std::int64_t Value::as_int() const {
  if (!is_int() && !is_bool()) refuse_as("a whole number");
  return payload_.integer;
}

double Value::as_float() const {
  if (!is_numeric(*this)) refuse_as("a number");
  return is_float() ? payload_.real : static_cast<double>(payload_.integer);
}

Object& Value::as_object() const {
  if (!is_object()) refuse_as("an object");
  return *static_cast<Object*>(payload_.shared);
}

const Value& Value::operator[](std::string_view key) const {
  static const Value none;
  return is_dict() ? as_dict().get(key) : none;
}

bool Value::truthy() const {
  switch (kind_) {
    case Kind::none:
      return false;
    case Kind::boolean:
    case Kind::integer:
      return payload_.integer != 0;
    case Kind::real:
      return payload_.real != 0;
    case Kind::string:
    case Kind::bytes:
      return !as_string().empty();
    case Kind::list:
    case Kind::tuple:
      return !as_list().empty();
    case Kind::dict:
      return !as_dict().empty();
    case Kind::object:
      break;
  }
  return as_object().truthy();
}

std::string_view Value::type_name() const {
  static constexpr std::string_view names[] = {"NoneType", "bool", "int",   "float", "str",
                                               "bytes",    "list", "tuple", "dict"};
  return is_object() ? as_object().type_name() : names[static_cast<int>(kind_)];
}

bool Value::has_other_owners() const { return __atomic_load_n(&payload_.shared->references_, __ATOMIC_ACQUIRE) > 1; }

List& Value::edit_list() {
  if (const List& items = as_list(); has_other_owners()) {
    Value own = is_tuple() ? tuple(items) : Value(items);
    std::swap(payload_, own.payload_);
  }
  return static_cast<SharedList*>(payload_.shared)->items;
}

Dict& Value::edit_dict() {
  if (const Dict& entries = as_dict(); has_other_owners()) {
    Value own = entries;
    std::swap(payload_, own.payload_);
  }
  return static_cast<SharedDict*>(payload_.shared)->entries;
}

Value Value::deep_copy() const { return copy_deeply(*this, 0); }

bool Value::same_as(const Value& other) const {
  if (kind_ != other.kind_) return false;
  if (is_shared()) return payload_.shared == other.payload_.shared;
  return is_none() || (is_float() ? payload_.real == other.payload_.real : payload_.integer == other.payload_.integer);
}

std::size_t Value::hash() const { return hash_value(*this, 0); }

bool operator==(const Value& left, const Value& right) { return equal(left, right, 0); }
int compare(const Value& left, const Value& right) { return order(left, right, 0); }

std::string Object::repr() const { return fmt::format("<{}>", type_name()); }
bool Object::equals(const Value& other) const { return other.is_object() && &other.as_object() == this; }
std::size_t Object::hash() const { return std::hash<const void*>{}(this); }
Value Object::to_data() const { throw Error("an object of type '{}' cannot be written as data", type_name()); }

}  // namespace brine
