#include <algorithm>

#include "base/text.h"
#include "jinja/big_integer.h"
#include "jinja/builtins.h"
#include "jinja/characters.h"
#include "jinja/limits.h"
#include "jinja/objects.h"
#include "jinja/operators.h"
#include "jinja/print.h"

namespace brine::jinja {
namespace {

[[noreturn]] void wrong_type(const Value& value, std::string_view wanted) {
  require_defined(value);
  throw Error("expected {}, not {}", wanted, value.is_none() ? "None" : value.type_name());
}

/// The list behind a list, a tuple, a range or a group.
const List* indexed_items(const Value& value) {
  if (value.is_sequence()) return &value.as_list();
  const auto* collection = object_cast<Collection>(value);
  return collection && collection->is_indexed() ? &collection->held.as_list() : nullptr;
}

std::optional<std::size_t> resolve_index(std::int64_t index, std::size_t size) {
  if (index < 0) index += static_cast<std::int64_t>(size);
  if (index < 0 || static_cast<std::size_t>(index) >= size) return std::nullopt;
  return index;
}

std::optional<Value> find_by_index(const Value& owner, std::int64_t wanted) {
  const List* items = indexed_items(owner);
  if (!items && !owner.is_string() && !owner.is_bytes()) return std::nullopt;
  const auto index = resolve_index(wanted, length(owner));
  if (!index) return std::nullopt;
  if (items) return (*items)[*index];
  if (owner.is_bytes()) return static_cast<unsigned char>(owner.as_string()[*index]);
  const std::string_view tail =
      std::string_view(owner.as_string()).substr(offset_of_character(owner.as_string(), *index));
  return text_like(owner, std::string(tail.substr(0, offset_of_character(tail, 1))));
}

std::optional<Value> find_entry(const Value& owner, const Value& key) {
  if (key.is_list() || key.is_dict()) return std::nullopt;
  if (key.is_object()) key.hash();
  const Dict::Entry* entry = owner.as_dict().find_entry(key);
  return entry ? std::optional(entry->value) : std::nullopt;
}

template <class Row>
Row sliced(const Row& row, const Value& start, const Value& stop, const Value& step) {
  const auto size = static_cast<std::int64_t>(row.size());
  const std::int64_t stride = step.is_none() ? 1 : std::clamp(step.as_int(), -size - 1, size + 1);
  if (stride == 0) throw Error("the step of a slice cannot be zero");
  const std::int64_t lowest = stride > 0 ? 0 : -1;
  const auto bound = [&](const Value& given, bool is_low) {
    if (given.is_none()) return is_low ? lowest : size + lowest;
    return std::clamp(given.as_int() + (given.as_int() < 0 ? size : 0), lowest, size + lowest);
  };
  Row part;
  const std::int64_t end = bound(stop, stride < 0);
  for (std::int64_t at = bound(start, stride > 0); stride > 0 ? at < end : at > end; at += stride)
    part.push_back(row[at]);
  return part;
}

}  // namespace

std::optional<Value> find_own_attribute(const Value& owner, std::string_view name) {
  if (const NativeTable* methods = methods_of(owner)) {
    if (const Native method = methods->find(name)) return make_object<BoundNative>(name, method, owner);
  }
  if (is_numeric(owner) && (name == "real" || name == "imag")) {
    return calculate(Operator::multiply, owner, name == "real" ? 1 : 0);
  }
  auto* object = object_cast<TemplateObject>(owner);
  return object ? object->attribute(name) : std::nullopt;
}

std::optional<Value> find_attribute(const Value& owner, const Value& name) {
  if (auto attribute = find_own_attribute(owner, name.as_string())) return attribute;
  return owner.is_dict() ? find_entry(owner, name) : std::nullopt;
}

std::optional<Value> find_item(const Value& owner, const Value& key) {
  if (owner.is_dict()) {
    if (auto value = find_entry(owner, key)) return value;
  } else if (key.is_int() || key.is_bool()) {
    if (auto value = find_by_index(owner, key.as_int())) return value;
  }
  if (auto* object = object_cast<TemplateObject>(owner)) return object->item(key);
  return key.is_string() ? find_own_attribute(owner, key.as_string()) : std::nullopt;
}

std::optional<Value> slice(const Value& owner, const Value& start, const Value& stop, const Value& step) {
  for (const Value* bound : {&start, &stop, &step}) {
    if (!bound->is_none()) int_of(*bound);
  }
  if (const List* items = indexed_items(owner)) {
    List part = sliced(*items, start, stop, step);
    return owner.is_tuple() ? Value::tuple(std::move(part)) : Value(std::move(part));
  }
  if (!owner.is_string() && !owner.is_bytes()) return std::nullopt;
  const std::string& text = owner.as_string();
  if (owner.is_bytes() || is_ascii(text)) return text_like(owner, sliced(text, start, stop, step));
  return text_like(owner, from_characters(sliced(to_characters(text), start, stop, step)));
}

bool is_iterable(const Value& value) {
  if (auto* object = object_cast<TemplateObject>(value)) return object->items().has_value();
  return value.is_sequence() || value.is_dict() || value.is_string() || value.is_bytes();
}

Value iterate(const Value& value) {
  if (value.is_sequence()) return value;
  List items;
  if (value.is_dict()) {
    items.reserve(value.as_dict().size());
    for (const auto& entry : value.as_dict()) items.push_back(entry.key);
  } else if (value.is_bytes()) {
    check_list_size(length(value));
    for (const char byte : value.as_string()) items.emplace_back(static_cast<unsigned char>(byte));
  } else if (value.is_string()) {
    check_list_size(length(value));
    const std::string_view text = value.as_string();
    for (std::size_t start = 0, end = 0; start < text.size(); start = end) {
      next_character(text, end);
      items.emplace_back(text.substr(start, end - start));
    }
  } else {
    auto* object = object_cast<TemplateObject>(value);
    if (auto all = object ? object->items() : std::nullopt) return *all;
    throw Error("'{}' object is not iterable", value.type_name());
  }
  return items;
}

List items_of(const Value& value) { return iterate(value).as_list(); }

std::size_t length(const Value& value) {
  if (value.is_string()) return count_characters(value.as_string());
  if (value.is_bytes()) return value.as_string().size();
  if (value.is_dict()) return value.as_dict().size();
  if (!is_iterable(value)) throw Error("object of type '{}' has no length", value.type_name());
  return iterate(value).as_list().size();
}

const std::string& string_of(const Value& value) {
  if (!value.is_string() && !value.is_bytes()) wrong_type(value, "a string");
  return value.as_string();
}

std::int64_t int_of(const Value& value) {
  if (is_big(value)) throw Error("{} is too large for this use", value);
  if (!value.is_int() && !value.is_bool()) wrong_type(value, "an integer");
  return value.as_int();
}

double number_of(const Value& value) {
  if (is_big(value)) return *python_float(value.str());
  if (!is_numeric(value)) wrong_type(value, "a number");
  return value.as_float();
}

const Dict& dict_of(const Value& value) {
  if (!value.is_dict()) wrong_type(value, "a dictionary");
  return value.as_dict();
}

}  // namespace brine::jinja
