#include <algorithm>

#include "jinja/builtins.h"
#include "jinja/expression_parser.h"
#include "jinja/print.h"
#include "jinja/renderer.h"

namespace brine::jinja {
namespace {

using Kind = Expr::Kind;

/// Whether an explanation shows the value of this expression as a whole.
bool is_reading(const Expr& expr) {
  return expr.kind == Kind::variable || expr.kind == Kind::attribute || expr.kind == Kind::item ||
         expr.kind == Kind::call;
}

const Value* find_unknown(const Args& args) {
  for (const Value& value : args.positional) {
    if (is_unknown(value)) return &value;
  }
  for (const auto& entry : args.keywords) {
    if (is_unknown(entry.value)) return &entry.value;
  }
  return nullptr;
}

void add_keyword(Args& args, const Value& name, Value value) {
  if (args.keywords.contains(string_of(name))) throw Error("the keyword argument '{}' is given twice", name);
  args.keywords.set(name, std::move(value));
}

}  // namespace

Value Renderer::evaluate(const Expr& expr) {
  if (expr.kind == Kind::literal) return expr.value;
  if (readings_ && is_reading(expr)) return evaluate_and_record(expr);
  try {
    const Nesting nesting;
    return evaluate_unplaced(expr);
  } catch (const Error&) {
    rethrow_at(expr.pos);
  }
}

Value Renderer::evaluate_and_record(const Expr& expr) {
  Readings& readings = *readings_;
  const Override pause(readings_, nullptr);
  Value value = evaluate(expr);
  std::string written = source_of(expr);
  if (std::none_of(readings.begin(), readings.end(), [&](const auto& known) { return known.expression == written; })) {
    readings.push_back({std::move(written), value});
  }
  return value;
}

Value Renderer::evaluate_on_text(const Expr& expr, Value text) {
  const Override subject(body_text_, std::move(text));
  return evaluate(expr);
}

Value Renderer::evaluate_unplaced(const Expr& expr) {
  switch (expr.kind) {
    case Kind::variable:
      return variable(expr);
    case Kind::list:
    case Kind::tuple:
      return sequence(expr);
    case Kind::dict:
      return dict(expr);
    case Kind::attribute:
    case Kind::item:
      return member(expr, evaluate(expr.operands[0]));
    case Kind::slice:
      return sliced(expr);
    case Kind::call:
      return call(expr);
    case Kind::filter:
    case Kind::test:
      return filter_or_test(expr);
    case Kind::binary:
      return binary(expr);
    case Kind::comparison:
      return comparison(expr);
    case Kind::concat:
      return concat(expr);
    case Kind::logical_and:
    case Kind::logical_or:
      return logical(expr);
    case Kind::logical_not:
    case Kind::negative:
    case Kind::positive:
      return unary(expr);
    case Kind::conditional:
      return conditional(expr);
    case Kind::body_text:
      return body_text_;
    default:
      return expr.value;
  }
}

std::optional<Value> Renderer::find_variable(const Name& name) {
  for (const Scope* scope = scope_; scope; scope = scope->parent) {
    if (const Scope::Variable* variable = scope->find(name)) return variable->value;
  }
  if (const Value* value = scope_->frame->defaults.find(name.text)) return *value;
  if (auto value = host_.global(name.text)) return value;
  if (const Native function = library_.functions.find(name.text)) return make_object<BoundNative>(name.text, function);
  if (name.text == "self") return blocks_of(*scope_->frame);
  return std::nullopt;
}

Value Renderer::variable(const Expr& expr) {
  if (auto value = find_variable(expr.name)) return std::move(*value);
  const auto explain = [renderer = link()](const Value& name) {
    return Error("'{}' is undefined", name)
        .suggest(name.str(), renderer.is_alive() ? renderer->visible_names() : Strings());
  };
  return make_object<Undefined>(expr.pos, options_.strict_undefined, explain, expr.name.text);
}

Value Renderer::sequence(const Expr& expr) {
  List items;
  items.reserve(expr.operands.size());
  for (const Expr& operand : expr.operands) items.push_back(evaluate(operand));
  return expr.kind == Kind::tuple ? Value::tuple(std::move(items)) : Value(std::move(items));
}

Value Renderer::dict(const Expr& expr) {
  Dict entries;
  for (std::size_t i = 0; i < expr.operands.size(); i += 2) {
    Value key = evaluate(expr.operands[i]);
    if (!key.is_string()) key.hash();
    entries.set(std::move(key), evaluate(expr.operands[i + 1]));
  }
  return entries;
}

Value Renderer::member(const Expr& expr, const Value& owner) {
  const bool is_item = expr.kind == Kind::item;
  const Value key = is_item ? evaluate(expr.operands[1]) : expr.value;
  if (is_unknown(key)) return key;
  if (auto value = is_item ? find_item(owner, key) : find_attribute(owner, key)) return std::move(*value);
  position_ = expr.pos;
  return missing(owner, key);
}

Value Renderer::sliced(const Expr& expr) {
  Args parts;
  for (const Expr& operand : expr.operands) parts.positional.push_back(evaluate_or_none(operand));
  if (const Value* unknown = find_unknown(parts)) return *unknown;
  const List& values = parts.positional;
  require_defined(values[0]);
  if (auto part = slice(values[0], values[1], values[2], values[3])) return std::move(*part);
  throw Error("a value of type '{}' cannot be sliced", values[0].type_name());
}

void Renderer::add_arguments(const Expr& expr, Args& args) {
  for (auto argument = expr.operands.begin() + 1; argument != expr.operands.end(); ++argument) {
    if (argument->kind == Kind::keyword) {
      add_keyword(args, argument->value, evaluate(argument->operands[0]));
    } else if (argument->kind == Kind::spread) {
      for (Value& item : items_of(evaluate(argument->operands[0]))) args.positional.push_back(std::move(item));
    } else if (argument->kind == Kind::spread_dict) {
      const Value entries = evaluate(argument->operands[0]);
      for (const auto& [key, value] : dict_of(entries)) add_keyword(args, key, value);
    } else {
      args.positional.push_back(evaluate(*argument));
    }
  }
  position_ = expr.pos;
  spend_step();
}

Value Renderer::call_native(const Expr& expr, std::string_view name, Native native, Value subject) {
  Call call{*this, name, {}};
  call.args.positional.reserve(expr.operands.size());
  call.args.positional.push_back(std::move(subject));
  add_arguments(expr, call.args);
  if (const Value* unknown = find_unknown(call.args)) {
    if (expr.kind == Kind::call) host_.skipped(expr.pos);  // the method might have changed its list or dict
    return *unknown;
  }
  return native(call);
}

Value Renderer::filter_or_test(const Expr& expr) {
  if (!expr.native) throw unknown_native(expr.kind, expr.name.text, library_);
  return call_native(expr, expr.name.text, expr.native, evaluate(expr.operands[0]));
}

Value Renderer::call(const Expr& expr, const Value* caller) {
  const Expr& callee = expr.operands[0];
  Value function;
  if (callee.kind == Kind::attribute) {
    Value owner = evaluate(callee.operands[0]);
    const NativeTable* methods = methods_of(owner);
    if (const Native method = methods && !caller ? methods->find(callee.value.as_string()) : nullptr) {
      return call_native(expr, callee.value.as_string(), method, std::move(owner));
    }
    function = member(callee, owner);
  } else {
    function = evaluate(callee);
  }
  Call call{*this, callee.name.text, {}};
  add_arguments(expr, call.args);
  if (caller) add_keyword(call.args, "caller", *caller);
  auto* object = object_cast<TemplateObject>(function);
  if (!object) throw Error("'{}' object is not callable", function.type_name());
  if (const Value* unknown = find_unknown(call.args); unknown && object_cast<BoundNative>(function)) return *unknown;
  return object->call(call);
}

Value Renderer::binary(const Expr& expr) {
  const Value left = evaluate(expr.operands[0]);
  const Value right = evaluate(expr.operands[1]);
  if (is_unknown(left) || is_unknown(right)) return is_unknown(left) ? left : right;
  return calculate(expr.op, left, right);
}

Value Renderer::unary(const Expr& expr) {
  const Value operand = evaluate(expr.operands[0]);
  if (is_unknown(operand)) return operand;
  if (expr.kind == Kind::logical_not) return !operand.truthy();
  number_of(operand);
  return calculate(Operator::multiply, operand, expr.kind == Kind::negative ? -1 : 1);
}

Value Renderer::comparison(const Expr& expr) {
  Value left = evaluate(expr.operands[0]);
  for (auto link = expr.operands.begin() + 1; link != expr.operands.end(); ++link) {
    Value right = evaluate(link->operands[0]);
    if (is_unknown(left) || is_unknown(right)) return is_unknown(left) ? left : right;
    if (!holds(link->op, left, right)) return false;
    left = std::move(right);
  }
  return true;
}

Value Renderer::concat(const Expr& expr) {
  const Value parts = sequence(expr);
  const List& values = parts.as_list();
  const bool is_markup = autoescape() && std::any_of(values.begin(), values.end(), std::mem_fn(&Value::is_markup));
  std::string text;
  for (const Value& value : values) {
    if (is_unknown(value)) return value;
    text += is_markup ? to_escaped(value) : to_text(value);
    check_text_size(text.size());
  }
  return is_markup ? Value::markup(std::move(text)) : Value(std::move(text));
}

Value Renderer::logical(const Expr& expr) {
  Value left = evaluate(expr.operands[0]);
  if (is_unknown(left) || left.truthy() == (expr.kind == Kind::logical_or)) return left;
  return evaluate(expr.operands[1]);
}

Value Renderer::conditional(const Expr& expr) {
  Value condition = evaluate(expr.operands[1]);
  if (is_unknown(condition)) return condition;
  if (condition.truthy()) return evaluate(expr.operands[0]);
  if (expr.operands[2]) return evaluate(expr.operands[2]);
  // Jinja lets this one print as nothing even when undefined values are strict.
  return make_object<Undefined>(expr.pos, false,
                                [](const Value&) { return Error("this 'if' was false and has no 'else'"); });
}

std::string Renderer::source_of(const Expr& expr) const {
  return source_at(expr.pos).text.substr(expr.begin, expr.end - expr.begin);
}

}  // namespace brine::jinja
