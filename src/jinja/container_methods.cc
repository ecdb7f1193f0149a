#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

#include "base/aliasing.h"
#include "jinja/builtins.h"
#include "jinja/limits.h"
#include "jinja/objects.h"
#include "jinja/operators.h"
#include "jinja/print.h"

namespace brine::jinja {
namespace {

void insert_item(Call& call, const Value& list, std::size_t index, const Value& item) {
  check_list_size(list.as_list().size() + 1);
  call.runtime.stored(list, item);
  aliased_list(list).insert(list.as_list().begin() + static_cast<std::ptrdiff_t>(index), item);
}

Value append(Call& call) {
  const auto [self, item] = call.bind({"self", "object"});
  insert_item(call, self, self.as_list().size(), item);
  return {};
}

Value extend(Call& call) {
  const auto [self, items] = call.bind({"self", "iterable"});
  for (const Value& item : items_of(items)) insert_item(call, self, self.as_list().size(), item);
  return {};
}

Value insert(Call& call) {
  const auto [self, index, item] = call.bind({"self", "index", "object"});
  const auto size = static_cast<std::int64_t>(self.as_list().size());
  insert_item(call, self, std::clamp<std::int64_t>(int_of(index) + (int_of(index) < 0 ? size : 0), 0, size), item);
  return {};
}

Value pop_item(Call& call) {
  const auto [self, index] = call.bind({"self", {"index", -1}});
  List& items = aliased_list(self);
  const std::optional<Value> item = find_item(self, int_of(index));
  if (!item) throw Error("{}", items.empty() ? "pop from empty list" : "pop index out of range");
  items.erase((index.as_int() < 0 ? items.end() : items.begin()) + index.as_int());
  return *item;
}

std::size_t position_of(const List& items, const Value& item) {
  const auto found = std::find(items.begin(), items.end(), item);
  if (found == items.end()) throw Error("{} is not in the list", to_repr(item));
  return found - items.begin();
}

Value remove(Call& call) {
  const auto [self, item] = call.bind({"self", "value"});
  aliased_list(self).erase(self.as_list().begin() + static_cast<std::ptrdiff_t>(position_of(self.as_list(), item)));
  return {};
}

Value index(Call& call) {
  const auto [self, item, start, stop] = call.bind({"self", "value", {"start", 0}, {"stop", {}}});
  return length(*slice(self, {}, start, {})) + position_of(slice(self, start, stop, {})->as_list(), item);
}

Value count(Call& call) {
  const auto [self, item] = call.bind({"self", "value"});
  return std::count(self.as_list().begin(), self.as_list().end(), item);
}

Value sort(Call& call) {
  const auto [self, key, reverse] = call.bind({"self", {"key", {}}, {"reverse", false}});
  const List items = self.as_list();
  List keys = items;
  auto* function = object_cast<TemplateObject>(key);
  if (!function && !key.is_none()) throw Error("'{}' object is not callable", key.type_name());
  for (std::size_t i = 0; function && i < items.size(); ++i) {
    Call inner{call.runtime, "key", {{items[i]}}};
    keys[i] = function->call(inner);
  }
  aliased_list(self) = sorted_by(items, keys, reverse.truthy());
  return {};
}

Value reverse(Call& call) {
  const Value self = call.only();
  std::ranges::reverse(aliased_list(self));
  return {};
}

Value clear(Call& call) {
  const Value self = call.only();
  self.is_dict() ? aliased_dict(self).clear() : aliased_list(self).clear();
  return {};
}

Value copy(Call& call) {
  const Value self = call.only();
  return self.is_dict() ? Value(self.as_dict()) : Value(self.as_list());
}

const Dict::Entry* entry_for(const Value& dict, const Value& key) {
  if (!key.is_string()) key.hash();
  return dict.as_dict().find_entry(key);
}

void set_entry(Runtime& runtime, const Value& dict, const Value& key, const Value& value) {
  if (!key.is_string()) key.hash();
  runtime.stored(dict, key);
  runtime.stored(dict, value);
  aliased_dict(dict).set(key, value);
}

Value get(Call& call) {
  const auto [self, key, fallback] = call.bind({"self", "key", {"default", {}}});
  const Dict::Entry* entry = entry_for(self, key);
  return entry ? entry->value : fallback;
}

Value set_default(Call& call) {
  const auto [self, key, fallback] = call.bind({"self", "key", {"default", {}}});
  if (const Dict::Entry* entry = entry_for(self, key)) return entry->value;
  set_entry(call.runtime, self, key, fallback);
  return fallback;
}

Value pop_entry(Call& call) {
  const bool has_fallback = call.args.positional.size() + call.args.keywords.size() > 2;
  const auto [self, key, fallback] = call.bind({"self", "key", {"default", {}}});
  const Dict::Entry* entry = entry_for(self, key);
  if (!entry && !has_fallback) throw Error("there is no key {}", to_repr(key));
  Value value = entry ? entry->value : fallback;
  aliased_dict(self).erase_key(key);
  return value;
}

Value pop_pair(Call& call) {
  const auto [self, last] = call.bind({"self", {"last", true}});
  Dict& entries = aliased_dict(self);
  if (entries.empty()) throw Error("popitem(): the dictionary is empty");
  const Dict::Entry entry = last.truthy() ? entries.end()[-1] : *entries.begin();
  entries.erase_key(entry.key);
  return Value::tuple({entry.key, entry.value});
}

Value update(Call& call) {
  const Value self = call.shift();
  if (call.args.positional.size() > 1) throw Error("{}() takes at most one positional argument", call.name);
  if (!call.args.positional.empty()) update_dict(call.runtime, self, call.args.positional[0]);
  for (const auto& [key, value] : call.args.keywords) set_entry(call.runtime, self, key, value);
  return {};
}

Value from_keys(Call& call) {
  const auto [self, keys, value] = call.bind({"self", "iterable", {"value", {}}});
  Value result = Dict();
  for (const Value& key : items_of(keys)) set_entry(call.runtime, result, key, value);
  return result;
}

template <Collection::Kind View>
Value view(Call& call) {
  const Value self = call.only();
  List items;
  items.reserve(self.as_dict().size());
  for (const auto& [key, value] : self.as_dict()) {
    items.push_back(View == Collection::Kind::dict_items  ? Value::tuple({key, value})
                    : View == Collection::Kind::dict_keys ? key
                                                          : value);
  }
  return make_object<Collection>(View, std::move(items));
}

Value set_union(Call& call) {
  List items;
  for (const Value& other : call.rest()) {
    for (Value& item : items_of(other)) items.push_back(std::move(item));
    check_list_size(items.size());
  }
  return make_set(items);
}

Value set_difference(Call& call) {
  Value result = call.shift();
  for (const Value& other : call.rest()) result = calculate(Operator::subtract, result, other);
  return result;
}

Value common(const Value& set, const Value& other) {
  return calculate(Operator::subtract, set, calculate(Operator::subtract, set, other));
}

Value set_intersection(Call& call) {
  Value result = call.shift();
  for (const Value& other : call.rest()) result = common(result, other);
  return result;
}

Value set_symmetric_difference(Call& call) {
  const auto [self, other] = call.bind({"self", "other"});
  call.args = {{self, other}};
  return calculate(Operator::subtract, set_union(call), common(self, other));
}

template <Operator Order>
Value set_relation(Call& call) {
  const auto [self, other] = call.bind({"self", "other"});
  return holds(Order, self, make_set(items_of(other)));
}

Value set_is_disjoint(Call& call) { return !set_intersection(call).truthy(); }

/// Makes a method that changes a set out of one that makes a new set. `Single` takes one item instead of several.
template <Native Operation, bool Single>
Value set_in_place(Call& call) {
  List& arguments = call.rest();
  const Value self = arguments[0];
  if (Single && arguments.size() != 2) throw Error("{}() takes exactly one argument", call.name);
  if (Single) arguments[1] = List{arguments[1]};
  const Value members = iterate(Operation(call));
  call.runtime.stored(self, members);
  object_cast<Collection>(self)->held = members;
  return {};
}

const NativeTable& list_methods() {
  static const NativeTable methods{{"append", append}, {"clear", clear},     {"copy", copy},     {"count", count},
                                   {"extend", extend}, {"index", index},     {"insert", insert}, {"pop", pop_item},
                                   {"remove", remove}, {"reverse", reverse}, {"sort", sort}};
  return methods;
}

const NativeTable& tuple_methods() {
  static const NativeTable methods{{"count", count}, {"index", index}};
  return methods;
}

const NativeTable& dict_methods() {
  static const NativeTable methods{{"clear", clear},
                                   {"copy", copy},
                                   {"fromkeys", from_keys},
                                   {"get", get},
                                   {"items", view<Collection::Kind::dict_items>},
                                   {"keys", view<Collection::Kind::dict_keys>},
                                   {"pop", pop_entry},
                                   {"popitem", pop_pair},
                                   {"setdefault", set_default},
                                   {"update", update},
                                   {"values", view<Collection::Kind::dict_values>}};
  return methods;
}

const NativeTable& set_methods() {
  static const NativeTable methods{{"add", set_in_place<set_union, true>},
                                   {"copy", set_union},
                                   {"difference", set_difference},
                                   {"difference_update", set_in_place<set_difference, false>},
                                   {"discard", set_in_place<set_difference, true>},
                                   {"intersection", set_intersection},
                                   {"intersection_update", set_in_place<set_intersection, false>},
                                   {"isdisjoint", set_is_disjoint},
                                   {"issubset", set_relation<Operator::less_equal>},
                                   {"issuperset", set_relation<Operator::greater_equal>},
                                   {"remove", set_in_place<set_difference, true>},
                                   {"symmetric_difference", set_symmetric_difference},
                                   {"union", set_union},
                                   {"update", set_in_place<set_union, false>}};
  return methods;
}

std::uint64_t magnitude(Call& call) {
  const std::int64_t number = int_of(call.only());
  return number < 0 ? 0 - static_cast<std::uint64_t>(number) : number;
}

const NativeTable& number_methods() {
  static const NativeTable methods{
      {"bit_count", [](Call& call) -> Value { return std::popcount(magnitude(call)); }},
      {"bit_length", [](Call& call) -> Value { return std::bit_width(magnitude(call)); }},
      {"is_integer", [](Call& call) -> Value { return std::fmod(call.only().as_float(), 1) == 0; }}};
  return methods;
}

}  // namespace

const NativeTable* methods_of(const Value& value) {
  if (value.is_dict()) return &dict_methods();
  if (value.is_string() || value.is_bytes()) return &string_methods();
  if (value.is_list()) return &list_methods();
  if (value.is_tuple()) return &tuple_methods();
  if (value.is_number()) return &number_methods();
  const auto* collection = object_cast<Collection>(value);
  return collection && collection->kind() == Collection::Kind::set ? &set_methods() : nullptr;
}

void update_dict(Runtime& runtime, const Value& target, const Value& source) {
  if (source.same_as(target)) return;
  if (source.is_dict()) {
    for (const auto& [key, value] : source.as_dict()) set_entry(runtime, target, key, value);
    return;
  }
  for (const Value& item : items_of(source)) {
    const List pair = items_of(item);
    if (pair.size() != 2) throw Error("a dictionary is made from pairs, not from {}", to_repr(item));
    set_entry(runtime, target, pair[0], pair[1]);
  }
}

Value make_dict(Call& call) {
  Value result = Dict();
  call.args.positional.insert(call.args.positional.begin(), result);
  update(call);
  return result;
}

List sorted_by(const List& items, const List& keys, bool reverse) {
  std::vector<std::size_t> order(items.size());
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(), [&](std::size_t left, std::size_t right) {
    spend_step();
    return holds(Operator::less, keys[reverse ? right : left], keys[reverse ? left : right]);
  });
  List result;
  result.reserve(items.size());
  for (const std::size_t at : order) result.push_back(items[at]);
  return result;
}

}  // namespace brine::jinja
