#include <algorithm>

#include "base/text.h"
#include "jinja/builtins.h"
#include "jinja/expression_parser.h"
#include "jinja/limits.h"
#include "jinja/objects.h"
#include "jinja/operators.h"
#include "jinja/print.h"

namespace brine::jinja {
namespace {

Value folded(const Value& value) { return value.is_string() ? Value(to_lower(value.as_string())) : value; }

/// Follows the `attribute` argument of a filter, such as "address.0.city", into an item.
class Getter {
 public:
  Getter(Runtime& runtime, const Value& attribute, bool folds_case = false, Value fallback = {})
      : runtime_(runtime), folds_case_(folds_case), fallback_(std::move(fallback)) {
    if (!attribute.is_string()) {
      if (!attribute.is_none()) path_.push_back(attribute);
      return;
    }
    for (const std::string& step : split(attribute.as_string(), ".")) {
      const auto index = step.find_first_not_of("0123456789") == std::string::npos ? parse_int(step) : std::nullopt;
      path_.push_back(index ? Value(*index) : Value(step));
    }
  }

  Value operator()(Value item) const {
    for (const Value& step : path_) {
      const std::optional<Value> found = find_item(item, step);
      item = found ? *found : fallback_.is_none() ? runtime_.missing(item, step) : fallback_;
    }
    return folds_case_ ? folded(item) : item;
  }

  List operator()(const List& items) const {
    List values;
    values.reserve(items.size());
    for (const Value& item : items) values.push_back((*this)(item));
    return values;
  }

 private:
  Runtime& runtime_;
  List path_;
  bool folds_case_;
  Value fallback_;
};

/// Applies the filter or test whose name is the first argument of a call, with the other arguments.
class Applier {
 public:
  Applier(Call& call, Expr::Kind kind) : call_(call), name_(string_of(call.shift("name"))) {
    const Library& library = call.runtime.library();
    native_ = (kind == Expr::Kind::filter ? library.filters : library.tests).find(name_);
    if (!native_) throw unknown_native(kind, name_, library);
  }

  Value operator()(const Value& item) const {
    if (is_unknown(item)) return item;
    const Nesting nesting;
    spend_step();
    Call inner{call_.runtime, name_, call_.args};
    inner.args.positional.insert(inner.args.positional.begin(), item);
    return native_(inner);
  }

 private:
  Call& call_;
  std::string name_;
  Native native_;
};

/// As in Jinja, anything false counts as having no items.
List items_or_none(const Value& value) { return value.truthy() ? items_of(value) : List(); }

Value map(Call& call) {
  List items = items_or_none(call.shift());
  if (call.args.positional.empty() && call.args.keywords.contains("attribute")) {
    const auto [attribute, fallback] = call.bind({"attribute", {"default", {}}});
    return make_generator(Getter(call.runtime, attribute, false, fallback)(items));
  }
  if (!items.empty()) std::transform(items.begin(), items.end(), items.begin(), Applier(call, Expr::Kind::filter));
  return make_generator(std::move(items));
}

template <bool Keeps, bool ByAttribute>
Value select(Call& call) {
  List items = items_or_none(call.shift());
  if (items.empty()) return make_generator({});
  const Getter subject(call.runtime, ByAttribute ? call.shift("attribute") : Value());
  std::optional<Applier> test;
  if (!call.args.positional.empty()) test.emplace(call, Expr::Kind::test);
  std::erase_if(items,
                [&](const Value& item) { return (test ? (*test)(subject(item)) : subject(item)).truthy() != Keeps; });
  return make_generator(std::move(items));
}

Value join_items(Call& call) {
  const auto [value, separator, attribute] = call.bind({"value", {"d", ""}, {"attribute", {}}});
  const List items = Getter(call.runtime, attribute)(items_of(value));
  const bool is_markup =
      call.runtime.autoescape() &&
      (separator.is_markup() || std::any_of(items.begin(), items.end(), std::mem_fn(&Value::is_markup)));
  const std::string between = is_markup ? to_escaped(separator) : to_text(separator);
  std::string text;
  for (const Value& item : items) {
    if (&item != &items.front()) text += between;
    text += is_markup ? to_escaped(item) : to_text(item);
    check_text_size(text.size());
  }
  return is_markup ? Value::markup(std::move(text)) : Value(std::move(text));
}

Value sort(Call& call) {
  const auto [value, reverse, by_case, attribute] =
      call.bind({"value", {"reverse", false}, {"case_sensitive", false}, {"attribute", {}}});
  const List items = items_of(value);
  std::vector<Getter> getters;
  for (const Value& path :
       attribute.is_string() ? Value(split(attribute.as_string(), ",")).as_list() : List{attribute}) {
    getters.emplace_back(call.runtime, path, !by_case.truthy());
  }
  List keys;
  for (const Value& item : items) {
    List key;
    for (const Getter& getter : getters) key.push_back(getter(item));
    keys.emplace_back(std::move(key));
  }
  return sorted_by(items, keys, reverse.truthy());
}

List pairs_of(const Value& dict) {
  List pairs;
  for (const auto& [key, value] : dict_of(dict)) pairs.push_back(Value::tuple({key, value}));
  return pairs;
}

Value sort_dict(Call& call) {
  const auto [value, by_case, by, reverse] =
      call.bind({"value", {"case_sensitive", false}, {"by", "key"}, {"reverse", false}});
  if (by != "key" && by != "value") throw Error("dictsort() sorts by 'key' or by 'value'");
  const List pairs = pairs_of(value);
  return sorted_by(pairs, Getter(call.runtime, by == "key" ? 0 : 1, !by_case.truthy())(pairs), reverse.truthy());
}

Value items(Call& call) {
  const Value value = call.only();
  return make_generator(is_undefined(value) ? List() : pairs_of(value));
}

Value unique(Call& call) {
  const auto [value, by_case, attribute] = call.bind({"value", {"case_sensitive", false}, {"attribute", {}}});
  const Getter key_of(call.runtime, attribute, !by_case.truthy());
  Dict first_with_key;
  List result;
  for (const Value& item : items_of(value)) {
    const Value key = key_of(item);
    key.hash();
    if (first_with_key.find_entry(key)) continue;
    first_with_key.set(key, {});
    result.push_back(item);
  }
  return make_generator(std::move(result));
}

Value no_item(Call& call) {
  return call.runtime.undefined(fmt::format("there is no {} item: the sequence is empty", call.name));
}

template <Operator Beats>
Value extreme(Call& call) {
  const auto [value, by_case, attribute] = call.bind({"value", {"case_sensitive", false}, {"attribute", {}}});
  const List items = items_of(value);
  if (items.empty()) return no_item(call);
  const List keys = Getter(call.runtime, attribute, !by_case.truthy())(items);
  std::size_t best = 0;
  for (std::size_t i = 1; i < keys.size(); ++i) {
    if (holds(Beats, keys[i], keys[best])) best = i;
  }
  return items[best];
}

Value first(Call& call) {
  const Value items = iterate(call.only());
  return items.truthy() ? items.as_list().front() : no_item(call);
}

Value last(Call& call) {
  const Value items = iterate(call.only());
  return items.truthy() ? items.as_list().back() : no_item(call);
}

Value random_item(Call& call) {
  const Value items = iterate(call.only());
  return items.truthy() ? items.as_list()[random_below(items.as_list().size())] : no_item(call);
}

Value reverse(Call& call) {
  const Value value = call.only();
  if (value.is_string()) return *slice(value, {}, {}, -1);
  List items = items_of(value);
  std::reverse(items.begin(), items.end());
  const auto* collection = object_cast<Collection>(value);
  return collection && collection->kind() == Collection::Kind::generator ? Value(std::move(items))
                                                                         : make_generator(std::move(items));
}

Value sum(Call& call) {
  auto [value, attribute, total] = call.bind({"iterable", {"attribute", {}}, {"start", 0}});
  for (const Value& item : Getter(call.runtime, attribute)(items_of(value))) {
    spend_step();
    total = calculate(Operator::add, total, item);
  }
  return total;
}

std::size_t count_of(Call& call, const Value& count) {
  if (int_of(count) < 1) throw Error("{}() needs a count of at least 1", call.name);
  return count.as_int();
}

Value batch(Call& call) {
  const auto [value, count, fill] = call.bind({"value", "linecount", {"fill_with", {}}});
  const std::size_t size = count_of(call, count);
  List rows;
  for (const Value& item : items_of(value)) {
    if (rows.empty() || rows.back().as_list().size() == size) rows.emplace_back(List());
    rows.back().edit_list().push_back(item);
  }
  if (!rows.empty() && !fill.is_none()) {
    check_list_size(size);
    rows.back().edit_list().resize(size, fill);
  }
  return make_generator(std::move(rows));
}

Value slice_into(Call& call) {
  const auto [value, count, fill] = call.bind({"value", "slices", {"fill_with", {}}});
  const std::size_t slices = count_of(call, count);
  check_list_size(slices);
  const List items = items_of(value);
  List columns;
  auto next = items.begin();
  for (std::size_t i = 0; i < slices; ++i) {
    const bool is_longer = i < items.size() % slices;
    const auto start =
        std::exchange(next, next + static_cast<std::ptrdiff_t>(items.size() / slices + (is_longer ? 1 : 0)));
    columns.emplace_back(List(start, next));
    if (!is_longer && !fill.is_none()) columns.back().edit_list().push_back(fill);
  }
  return make_generator(std::move(columns));
}

Value group_by(Call& call) {
  const auto [value, attribute, fallback, by_case] =
      call.bind({"value", "attribute", {"default", {}}, {"case_sensitive", false}});
  const Getter key_of(call.runtime, attribute, !by_case.truthy(), fallback);
  const Getter label_of(call.runtime, attribute, false, fallback);
  const List items = items_of(value);
  std::vector<List> runs;
  for (const Value& item : sorted_by(items, key_of(items))) {
    if (runs.empty() || key_of(item) != key_of(runs.back().front())) runs.emplace_back();
    runs.back().push_back(item);
  }
  List groups;
  for (const List& members : runs) {
    groups.push_back(make_object<Collection>(Collection::Kind::group, List{label_of(members.front()), members}));
  }
  return groups;
}

}  // namespace

void add_sequence_filters(NativeTable& filters) {
  constexpr Native count = [](Call& call) -> Value { return length(call.only()); };
  filters.add({
      {"batch", batch},
      {"count", count},
      {"dictsort", sort_dict},
      {"first", first},
      {"groupby", group_by},
      {"items", items},
      {"join", join_items},
      {"last", last},
      {"length", count},
      {"list", [](Call& call) -> Value { return items_of(call.only()); }},
      {"map", map},
      {"max", extreme<Operator::greater>},
      {"min", extreme<Operator::less>},
      {"random", random_item},
      {"reject", select<false, false>},
      {"rejectattr", select<false, true>},
      {"reverse", reverse},
      {"select", select<true, false>},
      {"selectattr", select<true, true>},
      {"slice", slice_into},
      {"sort", sort},
      {"sum", sum},
      {"unique", unique},
  });
}

}  // namespace brine::jinja
