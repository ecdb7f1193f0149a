#include "base/error.h"
#include "jinja/limits.h"
#include "render/jmespath/query.h"

namespace brine::render::jmespath {
namespace {

using Kind = Node::Kind;

bool is_true(const Value& value) { return value.is_number() || value.truthy(); }

Value compared(jinja::Operator op, const Value& left, const Value& right) {
  if (op == jinja::Operator::equal) return same_value(left, right);
  if (op == jinja::Operator::not_equal) return !same_value(left, right);
  const bool comparable = (left.is_number() && right.is_number()) || (left.is_string() && right.is_string());
  return comparable ? Value(jinja::holds(op, left, right)) : Value();
}

/// A projection, a filter or a flattening.
Value over_items(const Node& node, const Value& items) {
  if (!items.is_sequence()) return {};
  List results;
  for (const Value& item : items.as_list()) {
    jinja::check_list_size(results.size());
    if (node.kind == Kind::flatten && item.is_sequence()) {
      results.insert(results.end(), item.as_list().begin(), item.as_list().end());
    } else if (node.kind == Kind::projection) {
      if (Value result = evaluate(node.parts[1], item); !result.is_none()) results.push_back(std::move(result));
    } else if (node.kind == Kind::flatten || is_true(evaluate(node.parts[1], item))) {
      results.push_back(item);
    }
  }
  return results;
}

Value values_of(const Value& object) {
  if (!object.is_dict()) return {};
  List values;
  for (const auto& entry : object.as_dict()) values.push_back(entry.value);
  return values;
}

Value selection(const Node& node, const Value& data) {
  if (data.is_none()) return {};
  List values;
  for (const Node& part : node.parts) values.push_back(evaluate(part, data));
  if (node.kind == Kind::list) return values;
  Dict entries;
  for (std::size_t i = 0; i < values.size(); ++i) entries.set(node.value.as_list()[i], values[i]);
  return entries;
}

}  // namespace

bool same_value(const Value& left, const Value& right) { return left.is_bool() == right.is_bool() && left == right; }

Value evaluate(const Node& node, const Value& data) {
  const jinja::Nesting nesting;
  jinja::spend_step();
  const auto part = [&](std::size_t index) { return evaluate(node.parts[index], data); };
  switch (node.kind) {
    case Kind::current:
      return data;
    case Kind::literal:
      return node.value;
    case Kind::field:
      return data[node.value.as_string()];
    case Kind::index:
      return data.is_sequence() ? jinja::find_item(data, node.value).value_or(Value()) : Value();
    case Kind::slice: {
      const List& bounds = node.value.as_list();
      return data.is_sequence() ? *jinja::slice(data, bounds[0], bounds[1], bounds[2]) : Value();
    }
    case Kind::chain:
      return evaluate(node.parts[1], part(0));
    case Kind::projection:
    case Kind::flatten:
    case Kind::filter:
      return over_items(node, part(0));
    case Kind::values:
      return values_of(part(0));
    case Kind::comparison:
      return compared(node.op, part(0), part(1));
    case Kind::either:
    case Kind::both: {
      Value left = part(0);
      return is_true(left) == (node.kind == Kind::either) ? left : part(1);
    }
    case Kind::negation:
      return !is_true(part(0));
    case Kind::list:
    case Kind::object:
      return selection(node, data);
    case Kind::function:
      return call_function(node, data);
    case Kind::reference:
      break;
  }
  throw Error("in JMESPath, & belongs only in the arguments of map, max_by, min_by and sort_by");
}

}  // namespace brine::render::jmespath
