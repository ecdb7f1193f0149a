#include <algorithm>
#include <cmath>
#include <functional>

#include "base/error.h"
#include "base/text.h"
#include "formats/json.h"
#include "jinja/builtins.h"
#include "jinja/limits.h"
#include "jinja/print.h"
#include "render/jmespath/query.h"

namespace brine::render::jmespath {
namespace {

using jinja::number_of;
using jinja::string_of;

/// The evaluated arguments. A reference stands as the list of its results on the items of the other argument.
using Arguments = const List&;

const List& array_of(const Value& value) {
  if (!value.is_sequence()) throw Error("expected an array, not {}", value.type_name());
  return value.as_list();
}

Value sum(Arguments given) {
  Value total = 0;
  for (const Value& item : array_of(given[0])) total = jinja::calculate(jinja::Operator::add, total, item);
  return total;
}

Value average(Arguments given) {
  return array_of(given[0]).empty() ? Value()
                                    : Value(number_of(sum(given)) / static_cast<double>(given[0].as_list().size()));
}

/// The keys are the last argument, which without a reference is the array itself.
Value sort(Arguments given) { return jinja::sorted_by(array_of(given[0]), array_of(given.back())); }

template <bool Largest>
Value extreme(Arguments given) {
  const List ordered = jinja::sorted_by(array_of(given[0]), array_of(given.back()), Largest);
  return ordered.empty() ? Value() : ordered[0];
}

Value has(Arguments given) {
  if (given[0].is_string()) return contains(given[0].as_string(), string_of(given[1]));
  const List& items = array_of(given[0]);
  return std::any_of(items.begin(), items.end(), [&](const Value& item) { return same_value(item, given[1]); });
}

Value joined(Arguments given) {
  std::string text;
  for (const Value& item : array_of(given[1])) {
    text.append(&item == given[1].as_list().data() ? "" : string_of(given[0])).append(string_of(item));
    jinja::check_text_size(text.size());
  }
  return text;
}

template <Value Dict::Entry::*Part>
Value parts_of(Arguments given) {
  List parts;
  for (const auto& entry : jinja::dict_of(given[0])) parts.push_back(entry.*Part);
  return parts;
}

Value merge(Arguments given) {
  Dict merged;
  for (const Value& object : given) merged.update(jinja::dict_of(object));
  return merged;
}

Value first_not_null(Arguments given) {
  const auto found = std::find_if_not(given.begin(), given.end(), std::mem_fn(&Value::is_none));
  return found == given.end() ? Value() : *found;
}

Value reverse(Arguments given) {
  if (!given[0].is_string()) array_of(given[0]);
  return *jinja::slice(given[0], {}, {}, -1);
}

Value to_number(Arguments given) {
  if (!given[0].is_string()) return given[0].is_number() ? given[0] : Value();
  if (const auto integer = jinja::python_int(given[0].as_string())) return *integer;
  const auto real = jinja::python_float(given[0].as_string());
  return real ? Value(*real) : Value();
}

Value to_text(Arguments given) {
  jinja::check_data_size(given[0]);
  return given[0].is_string() ? given[0] : formats::write_json(given[0], {.ensure_ascii = true, .compact = true});
}

Value type_of(Arguments given) {
  const Value& value = given[0];
  if (value.is_none() || value.is_bool()) return value.is_none() ? "null" : "boolean";
  if (value.is_dict() || value.is_sequence()) return value.is_dict() ? "object" : "array";
  return value.is_number() ? "number" : "string";
}

struct Function {
  std::string_view name;
  std::size_t arity;  // 0: one or more
  Value (*body)(Arguments);
  std::optional<std::size_t> reference{};  // which argument is one
};

constexpr Function functions[] = {
    {"abs", 1,
     [](Arguments given) {
       return jinja::calculate(jinja::Operator::multiply, given[0], number_of(given[0]) < 0 ? -1 : 1);
     }},
    {"avg", 1, average},
    {"ceil", 1, [](Arguments given) -> Value { return jinja::truncate_to_int(std::ceil(number_of(given[0]))); }},
    {"contains", 2, has},
    {"ends_with", 2, [](Arguments given) -> Value { return string_of(given[0]).ends_with(string_of(given[1])); }},
    {"floor", 1, [](Arguments given) -> Value { return jinja::truncate_to_int(std::floor(number_of(given[0]))); }},
    {"join", 2, joined},
    {"keys", 1, parts_of<&Dict::Entry::key>},
    {"length", 1, [](Arguments given) -> Value { return jinja::length(given[0]); }},
    {"map", 2, [](Arguments given) { return given[0]; }, 0},
    {"max", 1, extreme<true>},
    {"max_by", 2, extreme<true>, 1},
    {"merge", 0, merge},
    {"min", 1, extreme<false>},
    {"min_by", 2, extreme<false>, 1},
    {"not_null", 0, first_not_null},
    {"reverse", 1, reverse},
    {"sort", 1, sort},
    {"sort_by", 2, sort, 1},
    {"starts_with", 2, [](Arguments given) -> Value { return string_of(given[0]).starts_with(string_of(given[1])); }},
    {"sum", 1, sum},
    {"to_array", 1, [](Arguments given) { return given[0].is_sequence() ? given[0] : Value(given); }},
    {"to_number", 1, to_number},
    {"to_string", 1, to_text},
    {"type", 1, type_of},
    {"values", 1, parts_of<&Dict::Entry::value>},
};

}  // namespace

Value call_function(const Node& call, const Value& data) {
  const auto* function = std::find_if(std::begin(functions), std::end(functions),
                                      [&](const Function& known) { return known.name == call.value.as_string(); });
  if (function == std::end(functions)) throw Error("JMESPath has no function '{}'", call.value);
  if (call.parts.empty() || (function->arity != 0 && function->arity != call.parts.size())) {
    throw Error("JMESPath's {}() cannot take {} arguments", call.value, call.parts.size());
  }
  List given;
  for (std::size_t i = 0; i < call.parts.size(); ++i) {
    given.push_back(i == function->reference ? Value(List()) : evaluate(call.parts[i], data));
  }
  if (const auto index = function->reference) {
    if (call.parts[*index].kind != Node::Kind::reference)
      throw Error("JMESPath's {}() needs an &expression", call.value);
    for (const Value& item : array_of(given[1 - *index])) {
      given[*index].edit_list().push_back(evaluate(call.parts[*index].parts[0], item));
    }
  }
  return function->body(given);
}

}  // namespace brine::render::jmespath
