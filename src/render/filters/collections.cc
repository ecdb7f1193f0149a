#include <algorithm>

#include "base/aliasing.h"
#include "base/data.h"
#include "base/text.h"
#include "jinja/builtins.h"
#include "jinja/limits.h"
#include "jinja/objects.h"
#include "jinja/operators.h"
#include "render/filters/library.h"
#include "render/jmespath/query.h"

namespace brine::render {
namespace {

using jinja::Call;
using jinja::Collection;
using jinja::items_of;
using jinja::Operator;

/// Salt's set filters give a list for what Python cannot hash, and a set for the rest.
bool gives_set(const Value& value) {
  const auto* collection = object_cast<Collection>(value);
  return !value.is_list() && !value.is_dict() && !(collection && collection->is_set_like());
}

bool has(const Value& container, const Value& item) {
  jinja::spend_step();
  return jinja::holds(Operator::in, item, container);
}

Value distinct(const List& items, bool as_set) {
  if (as_set) return jinja::make_set(items);
  Dict seen;
  Value result = List();
  for (const Value& item : items) {
    const bool is_scalar = !item.is_sequence() && !item.is_dict() && !item.is_object();
    if (is_scalar ? seen.find_entry(item) != nullptr : has(result, item)) continue;
    if (is_scalar) seen.set(item, {});
    result.edit_list().push_back(item);
  }
  return result;
}

/// Keeps the items that are in the first list only, in both, or in the second only.
template <bool First, bool Both, bool Second>
Value set_operation(Call& call) {
  const auto [first, second] = call.bind({"lst1", "lst2"});
  const Value left = jinja::iterate(first);
  const Value right = jinja::iterate(second);
  List items;
  for (const Value& item : left.as_list()) {
    if (First == Both ? First : has(right, item) == Both) items.push_back(item);
  }
  for (const Value& item : right.as_list()) {
    if (Second && (Both || !has(left, item))) items.push_back(item);
  }
  return distinct(items, gives_set(first) && gives_set(second));
}

/// Jinja's filter of the same name, which Salt replaces by one that takes no options.
Value jinja_filter(Call& call) {
  static const jinja::Library plain;
  return plain.filters.find(call.name)(call);
}

bool has_options(const Call& call) { return call.args.positional.size() + call.args.keywords.size() > 1; }

Value unique(Call& call) {
  if (has_options(call)) return jinja_filter(call);
  const Value values = call.only();
  return distinct(items_of(values), gives_set(values));
}

Value extreme(Call& call) {
  if (!has_options(call)) call.args.positional.emplace_back(true);  // letter case counts
  return jinja_filter(call);
}

Value average(Call& call) {
  const Value values = call.only();
  if (values.is_string()) {
    if (const auto number = jinja::python_float(values.as_string())) return *number;
  }
  if (!jinja::is_iterable(values)) return jinja::number_of(values);
  double total = 0;
  for (const Value& value : items_of(values)) total += jinja::number_of(value);
  return jinja::calculate(Operator::divide, total, jinja::length(values));
}

bool is_container(const Value& value) { return !value.is_string() && jinja::is_iterable(value); }

void flatten_into(List& flat, const Value& data, std::int64_t levels, bool keeps_nulls) {
  const jinja::Nesting nesting;
  for (const Value& item : items_of(data)) {
    jinja::spend_step();
    if (!keeps_nulls && (item.is_none() || item == "None" || item == "null")) continue;
    if (levels != 0 && is_container(item)) {
      flatten_into(flat, item, levels - 1, keeps_nulls);
    } else {
      jinja::check_list_size(flat.size());
      flat.push_back(item);
    }
  }
}

Value flatten(Call& call) {
  const auto [data, levels, keeps_nulls] = call.bind({"data", {"levels", {}}, {"preserve_nulls", false}});
  List flat;
  flatten_into(flat, data, levels.is_none() ? -1 : std::max<std::int64_t>(jinja::int_of(levels), 0),
               keeps_nulls.truthy());
  return flat;
}

Value as_sequence(Call& call) {
  const Value value = call.only();
  return value.is_sequence() || value.is_dict() || object_cast<Collection>(value) ? value : List{value};
}

Value exactly_true(Call& call) {
  const auto [values, amount] = call.bind({"iterable", {"amount", 1}});
  const List items = items_of(values);
  return std::count_if(items.begin(), items.end(), std::mem_fn(&Value::truthy)) == jinja::int_of(amount);
}

Value is_in_any(Call& call) {
  const auto [piece, texts] = call.bind({"string_to_search_for", "list_to_search"});
  for (const Value& text : items_of(texts)) {
    if (has(text, piece)) return true;
  }
  return false;
}

Value sort_ignoring_case(Call& call) {
  const List items = items_of(call.only());
  List keys;
  for (const Value& item : items) keys.emplace_back(to_lower(jinja::string_of(item)));
  return jinja::sorted_by(items, keys);
}

Value is_sorted(Call& call) {
  const List items = items_of(call.only());
  return jinja::sorted_by(items, items) == items;
}

Value compare_lists(Call& call) {
  const auto [before, after] = call.bind({"old", "new"});
  Dict changes;
  const auto add_missing = [&changes](const char* key, const Value& from, const Value& other) {
    List items = items_of(from);
    std::erase_if(items, [&](const Value& item) { return has(other, item); });
    if (!items.empty()) changes.set(key, std::move(items));
  };
  add_missing("new", after, before);
  add_missing("old", before, after);
  return changes;
}

Value compare_dicts(Call& call) {
  const auto [before, after] = call.bind({"old", "new"});
  Dict changes;
  for (const auto& [key, value] : jinja::dict_of(after)) {
    const Dict::Entry* old = jinja::dict_of(before).find_entry(key);
    if (!old || old->value != value) changes.set(key, Dict{{"old", old ? old->value : ""}, {"new", value}});
  }
  for (const auto& [key, value] : jinja::dict_of(before)) {
    if (!after.as_dict().find_entry(key)) changes.set(key, Dict{{"new", ""}, {"old", value}});
  }
  return changes;
}

Value follow_path(Call& call) {
  const auto [data, key, fallback, delimiter] = call.bind({"data", "key", {"default", {}}, {"delimiter", ":"}});
  jinja::require_defined(data);
  constexpr std::string_view unlikely_delimiter = "\x1f";
  const Value* found = key.is_sequence() ? traverse(data, join(to_strings(key), unlikely_delimiter), unlikely_delimiter)
                                         : traverse(data, key.str(), jinja::string_of(delimiter));
  return found ? *found : fallback;
}

enum class Change { set, update, append, extend };

/// Changes the value at a path such as "a:b:c", making dicts on the way.
template <Change How>
Value change_at_path(Call& call) {
  const auto [data, path, value, delimiter, ordered] =
      call.bind({"in_dict", "keys", "value", {"delimiter", ":"}, {"ordered_dict", false}});
  if (jinja::string_of(delimiter).empty()) throw Error("the delimiter is empty");
  const Strings keys = split(jinja::string_of(path), delimiter.as_string());
  Value owner = data;
  for (auto key = keys.begin(); key + 1 != keys.end(); ++key) {
    if (!jinja::dict_of(owner).get(*key).is_dict()) aliased_dict(owner).set(*key, Dict());
    owner = owner[*key];
  }
  Value target = jinja::dict_of(owner).get(keys.back());
  if (How == Change::set || target.is_none()) {
    target = How == Change::set ? value : How == Change::update ? Value(Dict()) : Value(List());
    call.runtime.stored(owner, target);
    aliased_dict(owner).set(keys.back(), target);
  }
  if (How == Change::set) return data;
  if (How == Change::update ? !target.is_dict() : !target.is_list()) {
    throw Error("{}() found a value of type '{}' at '{}'", call.name, target.type_name(), path);
  }
  call.args = {{target, value}};
  jinja::methods_of(target)->find(How == Change::update ? "update" : How == Change::append ? "append" : "extend")(call);
  return data;
}

Value to_entries(Call& call) {
  const Value data = call.only();
  List entries;
  if (data.is_list()) {
    for (const Value& item : data.as_list()) entries.emplace_back(Dict{{"key", entries.size()}, {"value", item}});
  } else {
    for (const auto& [key, value] : jinja::dict_of(data)) entries.emplace_back(Dict{{"key", key}, {"value", value}});
  }
  return entries;
}

Value from_entries(Call& call) {
  Dict result;
  for (const Value& entry : items_of(call.only())) {
    Dict fields;
    for (const auto& [name, value] : jinja::dict_of(entry)) fields.set(to_lower(name.str()), value);
    const Value& key = fields.get(fields.get("key").is_none() ? "name" : "key");
    key.hash();
    if (!key.is_none()) result.set(key, fields.get("value"));
  }
  return result;
}

Value json_query(Call& call) {
  const auto [data, expression] = call.bind({"data", "expr"});
  return jmespath::evaluate(jmespath::parse(jinja::string_of(expression)),
                            data.is_object() ? data.as_object().to_data() : data);
}

Value call_method(Call& call) {
  const Value owner = call.shift();
  const auto method = jinja::find_own_attribute(owner, jinja::string_of(call.shift("f_name")));
  auto* callable = method ? object_cast<jinja::TemplateObject>(*method) : nullptr;
  return callable ? callable->call(call) : Value();
}

}  // namespace

void add_collection_filters(jinja::NativeTable& filters) {
  filters.add({
      {"append_dict_key_value", change_at_path<Change::append>},
      {"avg", average},
      {"compare_dicts", compare_dicts},
      {"compare_lists", compare_lists},
      {"difference", set_operation<true, false, false>},
      {"exactly_n_true", exactly_true},
      {"exactly_one_true", exactly_true},
      {"extend_dict_key_value", change_at_path<Change::extend>},
      {"flatten", flatten},
      {"from_entries", from_entries},
      {"intersect", set_operation<false, true, false>},
      {"is_iter", [](Call& call) -> Value { return is_container(call.only()); }},
      {"is_list", [](Call& call) -> Value { return call.only().is_list(); }},
      {"is_sorted", is_sorted},
      {"json_query", json_query},
      {"max", extreme},
      {"method_call", call_method},
      {"min", extreme},
      {"sequence", as_sequence},
      {"set_dict_key_value", change_at_path<Change::set>},
      {"sorted_ignorecase", sort_ignoring_case},
      {"substring_in_list", is_in_any},
      {"symmetric_difference", set_operation<true, false, true>},
      {"to_entries", to_entries},
      {"traverse", follow_path},
      {"union", set_operation<true, true, true>},
      {"unique", unique},
      {"update_dict_key_value", change_at_path<Change::update>},
  });
}

}  // namespace brine::render
