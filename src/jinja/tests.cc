#include "jinja/big_integer.h"
#include "jinja/builtins.h"
#include "jinja/objects.h"
#include "jinja/operators.h"
#include "jinja/print.h"

namespace brine::jinja {
namespace {

template <bool (Value::*Holds)() const>
Value is_kind(Call& call) {
  return (call.only().*Holds)();
}

template <Operator Op>
Value compares(Call& call) {
  const auto [value, other] = call.bind({"value", Op == Operator::in ? "seq" : "other"});
  return holds(Op, value, other);
}

template <bool Wanted>
Value is_constant(Call& call) {
  return call.only().same_as(Wanted);
}

template <int Remainder>
Value has_parity(Call& call) {
  return calculate(Operator::modulo, call.only(), 2) == Remainder;
}

Value is_integer(Call& call) {
  const Value value = call.only();
  return value.is_int() || is_big(value);
}

Value is_number(Call& call) {
  const Value value = call.only();
  return is_numeric(value) || is_big(value);
}

Value is_divisible(Call& call) {
  const auto [value, divisor] = call.bind({"value", "num"});
  return calculate(Operator::modulo, value, divisor) == 0;
}

Value is_same(Call& call) {
  const auto [value, other] = call.bind({"value", "other"});
  // Python keeps one copy of equal string literals, which templates rely on.
  return value.same_as(other) || (value.is_string() && other.is_string() && value == other);
}

Value has_case(Call& call) {
  call.args = {{to_text(call.only())}};
  return string_methods().find(call.name == "lower" ? "islower" : "isupper")(call);
}

Value is_sequence(Call& call) {
  const Value value = call.only();
  if (const auto* collection = object_cast<Collection>(value)) return collection->is_indexed();
  return !value.is_object() && is_iterable(value);
}

Value is_callable(Call& call) {
  const Value value = call.only();
  const auto* object = object_cast<TemplateObject>(value);
  return object && object->is_callable();
}

template <NativeTable Library::*Table>
Value is_in_library(Call& call) {
  return (call.runtime.library().*Table).find(to_text(call.only())) != nullptr;
}

}  // namespace

void add_tests(NativeTable& tests) {
  tests.add({
      {"boolean", is_kind<&Value::is_bool>},
      {"callable", is_callable},
      {"defined", [](Call& call) -> Value { return !is_undefined(call.only()); }},
      {"divisibleby", is_divisible},
      {"escaped", is_kind<&Value::is_markup>},
      {"even", has_parity<0>},
      {"false", is_constant<false>},
      {"filter", is_in_library<&Library::filters>},
      {"float", is_kind<&Value::is_float>},
      {"in", compares<Operator::in>},
      {"integer", is_integer},
      {"iterable", [](Call& call) -> Value { return is_iterable(call.only()); }},
      {"lower", has_case},
      {"mapping", is_kind<&Value::is_dict>},
      {"none", is_kind<&Value::is_none>},
      {"number", is_number},
      {"odd", has_parity<1>},
      {"sameas", is_same},
      {"sequence", is_sequence},
      {"string", is_kind<&Value::is_string>},
      {"test", is_in_library<&Library::tests>},
      {"true", is_constant<true>},
      {"undefined", [](Call& call) -> Value { return is_undefined(call.only()); }},
      {"upper", has_case},
  });
  for (const auto* name : {"==", "eq", "equalto"}) tests.add({{name, compares<Operator::equal>}});
  for (const auto* name : {"!=", "ne"}) tests.add({{name, compares<Operator::not_equal>}});
  for (const auto* name : {"<", "lt", "lessthan"}) tests.add({{name, compares<Operator::less>}});
  for (const auto* name : {"<=", "le"}) tests.add({{name, compares<Operator::less_equal>}});
  for (const auto* name : {">", "gt", "greaterthan"}) tests.add({{name, compares<Operator::greater>}});
  for (const auto* name : {">=", "ge"}) tests.add({{name, compares<Operator::greater_equal>}});
}

}  // namespace brine::jinja
