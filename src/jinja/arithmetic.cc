#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "jinja/big_integer.h"
#include "jinja/characters.h"
#include "jinja/format.h"
#include "jinja/limits.h"
#include "jinja/objects.h"
#include "jinja/operators.h"
#include "jinja/print.h"

namespace brine::jinja {
namespace {

/// Nothing when it needs more than 64 bits on the way, or is a power.
std::optional<std::int64_t> on_small_integers(Operator op, std::int64_t left, std::int64_t right) {
  if (op == Operator::floor_divide || op == Operator::modulo) {
    if (right == -1) return std::nullopt;
    const bool rounded_up = left % right != 0 && (left < 0) != (right < 0);
    return op == Operator::modulo ? left % right + (rounded_up ? right : 0) : left / right - (rounded_up ? 1 : 0);
  }
  std::int64_t result = 0;
  const bool overflows = op == Operator::add ? __builtin_add_overflow(left, right, &result)
                         : op == Operator::subtract
                             ? __builtin_sub_overflow(left, right, &result)
                             : op == Operator::power || __builtin_mul_overflow(left, right, &result);
  return overflows ? std::nullopt : std::optional(result);
}

double float_power(double base, double exponent) {
  if (base == 0 && exponent < 0) throw Error("0 cannot be raised to a negative power");
  const double result = std::pow(base, exponent);
  if (!std::isfinite(result) && std::isfinite(base) && std::isfinite(exponent)) {
    throw Error("the result of ** is {}", std::isnan(result) ? "not a real number" : "out of range");
  }
  return result;
}

double on_floats(Operator op, double left, double right) {
  switch (op) {
    case Operator::add:
      return left + right;
    case Operator::subtract:
      return left - right;
    case Operator::multiply:
      return left * right;
    case Operator::divide:
      return left / right;
    case Operator::power:
      return float_power(left, right);
    default:
      break;
  }
  double remainder = std::fmod(left, right);
  if (remainder != 0 && (remainder < 0) != (right < 0)) remainder += right;
  if (op == Operator::modulo) return remainder == 0 ? std::copysign(0.0, right) : remainder;
  const double quotient = std::round((left - remainder) / right);
  return quotient == 0 ? std::copysign(0.0, left / right) : quotient;
}

Value on_numbers(Operator op, const Value& left, const Value& right) {
  const bool divides = op == Operator::divide || op == Operator::floor_divide || op == Operator::modulo;
  if (divides && number_of(right) == 0) throw Error("division by zero");
  if (left.is_float() || right.is_float() || op == Operator::divide ||
      (op == Operator::power && number_of(right) < 0)) {
    return on_floats(op, number_of(left), number_of(right));
  }
  const auto small =
      left.is_object() || right.is_object() ? std::nullopt : on_small_integers(op, left.as_int(), right.as_int());
  return small ? Value(*small) : calculate_wholes(op, left, right);
}

bool is_any_number(const Value& value) { return is_numeric(value) || is_big(value); }
bool is_text(const Value& value) { return value.is_string() || value.is_bytes(); }
bool is_integer(const Value& value) { return value.is_int() || value.is_bool(); }

Value joined(const Value& left, const Value& right) {
  if (left.is_sequence()) {
    check_list_size(left.as_list().size() + right.as_list().size());
    List items = left.as_list();
    items.insert(items.end(), right.as_list().begin(), right.as_list().end());
    return left.is_tuple() ? Value::tuple(std::move(items)) : Value(std::move(items));
  }
  check_text_size(left.as_string().size() + right.as_string().size());
  if (left.is_markup() || right.is_markup()) return Value::markup(to_escaped(left) + to_escaped(right));
  return text_like(left, left.as_string() + right.as_string());
}

Value repeated(const Value& value, std::int64_t count) {
  if (is_text(value)) return text_like(value, repeat(value.as_string(), count));
  const List& once = value.as_list();
  const std::size_t size = saturating_product(once.size(), std::max<std::int64_t>(count, 0));
  check_list_size(size);
  List items;
  while (items.size() < size) items.insert(items.end(), once.begin(), once.end());
  return value.is_tuple() ? Value::tuple(std::move(items)) : Value(std::move(items));
}

Collection* as_set(const Value& value) {
  auto* collection = object_cast<Collection>(value);
  return collection && collection->is_set_like() ? collection : nullptr;
}

/// The items of `left` that `right` lacks.
List without(const Value& left, const Value& right) {
  List items = items_of(left);
  const Value unwanted = iterate(right);
  std::erase_if(items, [&](const Value& item) {
    spend_step();
    return holds(Operator::in, item, unwanted);
  });
  return items;
}

bool is_in(const Value& item, const Value& container) {
  if (container.is_dict()) {
    item.hash();
    return container.as_dict().find_entry(item) != nullptr;
  }
  if (container.is_sequence()) {
    return std::find(container.as_list().begin(), container.as_list().end(), item) != container.as_list().end();
  }
  if (is_text(container)) {
    require_defined(item);
    if (item.kind() != container.kind()) {
      throw Error("'in <{0}>' requires a {0} on its left, not {1}", container.type_name(), item.type_name());
    }
    return contains(container.as_string(), item.as_string());
  }
  if (auto* object = object_cast<TemplateObject>(container)) return object->contains(item);
  throw Error("argument of type '{}' is not iterable", container.type_name());
}

bool is_ordered(Operator op, const Value& left, const Value& right) {
  const bool wants_less = op == Operator::less || op == Operator::less_equal;
  const bool allows_equal = op == Operator::less_equal || op == Operator::greater_equal;
  if (is_numeric(left) && is_numeric(right)) {
    if (std::isnan(left.as_float()) || std::isnan(right.as_float())) return false;
  } else if (is_any_number(left) && is_any_number(right)) {
    const bool has_float = left.is_float() || right.is_float();
    return has_float ? is_ordered(op, number_of(left), number_of(right))
                     : is_ordered(op, compare_wholes(left, right), 0);
  } else if (as_set(left) && as_set(right)) {
    return (wants_less ? without(left, right) : without(right, left)).empty() && (allows_equal || left != right);
  } else if (left.kind() != right.kind() || !(is_text(left) || left.is_sequence())) {
    require_defined(left);
    require_defined(right);
    throw Error("'{}' not supported between instances of '{}' and '{}'", spelling(op), left.type_name(),
                right.type_name());
  }
  const int order = compare(left, right);
  return order == 0 ? allows_equal : wants_less == (order < 0);
}

}  // namespace

std::string_view spelling(Operator op) {
  static constexpr std::string_view spellings[] = {
      "+", "-", "*", "/", "//", "%", "**", "==", "!=", "<", "<=", ">", ">=", "in", "not in"};
  return spellings[static_cast<int>(op)];
}

Value calculate(Operator op, const Value& left, const Value& right) {
  if (is_any_number(left) && is_any_number(right)) return on_numbers(op, left, right);
  const auto is_row = [](const Value& value) { return is_text(value) || value.is_sequence(); };
  if (op == Operator::add && left.kind() == right.kind() && is_row(left)) return joined(left, right);
  if (op == Operator::modulo && left.is_string()) return percent_format(left, right);
  if (op == Operator::multiply && is_row(left) && is_integer(right)) return repeated(left, right.as_int());
  if (op == Operator::multiply && is_integer(left) && is_row(right)) return repeated(right, left.as_int());
  require_defined(left);
  require_defined(right);
  if (op == Operator::subtract && (as_set(left) || as_set(right))) return make_set(without(left, right));
  const bool meant_concat = op == Operator::add && (left.is_string() || right.is_string());
  throw Error("unsupported operand types for {}: '{}' and '{}'{}", spelling(op), left.type_name(), right.type_name(),
              meant_concat ? "; ~ joins any values as text" : "");
}

bool holds(Operator op, const Value& left, const Value& right) {
  // Comparing walks both values whole, with no eye on the clock.
  if ((left.is_sequence() || left.is_dict()) && (right.is_sequence() || right.is_dict())) check_data_size(left);
  switch (op) {
    case Operator::equal:
      return left == right;
    case Operator::not_equal:
      return left != right;
    case Operator::in:
      return is_in(left, right);
    case Operator::not_in:
      return !is_in(left, right);
    default:
      return is_ordered(op, left, right);
  }
}

std::int64_t truncate_to_int(double number) {
  if (!std::isfinite(number)) throw Error("cannot convert {} to an integer", float_repr(number));
  if (std::abs(number) >= 0x1p63) throw Error("{} is too large for this use", float_repr(number));
  return static_cast<std::int64_t>(number);
}

}  // namespace brine::jinja
