#include "function/signature.h"

#include <cmath>
#include <memory>
#include <utility>

#include "base/data.h"
#include "base/error.h"
#include "base/log.h"
#include "base/text.h"
#include "function/declaration.h"

namespace brine {
namespace {

using Role = Parameter::Role;

std::string to_text(const Value& value) {
  if (value.is_bytes()) return value.as_string();
  if (value.is_dict() || value.is_sequence()) throw Error("expected text, not the {} {}", value.type_name(), value);
  return value.str();
}

std::int64_t to_integer(const Value& value) {
  if (value.is_string()) {
    if (const auto number = parse_int(strip(value.as_string()))) return *number;
  } else if (value.is_float() && std::trunc(value.as_float()) == value.as_float() &&
             std::abs(value.as_float()) < 1e18) {
    return static_cast<std::int64_t>(value.as_float());
  } else if (value.is_int() || value.is_bool()) {
    return value.as_int();
  }
  throw Error("expected a whole number, not {}", value.repr());
}

double to_number(const Value& value) {
  if (!value.is_string()) return value.as_float();
  if (const auto number = parse_float(strip(value.as_string()))) return *number;
  throw Error("expected a number, not {}", value.repr());
}

Strings to_texts(const Value& value) {
  if (!value.is_sequence()) return {to_text(value)};
  Strings texts;
  for (const Value& item : value.as_list()) texts.push_back(to_text(item));
  return texts;
}

template <class T>
T& member(void* arguments, const Parameter& parameter) {
  return *reinterpret_cast<T*>(static_cast<char*>(arguments) + parameter.offset);
}

/// Calls `visit` with the member of the argument struct that `parameter` stands for.
template <class Visitor>
auto with_member(void* arguments, const Parameter& parameter, Visitor visit) {
  switch (parameter.type) {
    case FieldType::given_value:
      return visit(member<std::optional<Value>>(arguments, parameter));
    case FieldType::text:
      return visit(member<std::string>(arguments, parameter));
    case FieldType::optional_text:
      return visit(member<std::optional<std::string>>(arguments, parameter));
    case FieldType::flag:
      return visit(member<bool>(arguments, parameter));
    case FieldType::optional_flag:
      return visit(member<std::optional<bool>>(arguments, parameter));
    case FieldType::integer:
      return visit(member<std::int64_t>(arguments, parameter));
    case FieldType::optional_integer:
      return visit(member<std::optional<std::int64_t>>(arguments, parameter));
    case FieldType::number:
      return visit(member<double>(arguments, parameter));
    case FieldType::optional_number:
      return visit(member<std::optional<double>>(arguments, parameter));
    case FieldType::strings:
      return visit(member<Strings>(arguments, parameter));
    case FieldType::list:
      return visit(member<List>(arguments, parameter));
    case FieldType::dict:
      return visit(member<Dict>(arguments, parameter));
    case FieldType::value:
      break;
  }
  return visit(member<Value>(arguments, parameter));
}

struct Assign {
  const Value& value;

  void operator()(Value& field) const { field = value; }
  void operator()(std::optional<Value>& field) const { field = value; }
  void operator()(bool& field) const { field = value.truthy(); }
  void operator()(std::string& field) const { unless_none(field, to_text); }
  void operator()(std::int64_t& field) const { unless_none(field, to_integer); }
  void operator()(double& field) const { unless_none(field, to_number); }
  void operator()(Strings& field) const { unless_none(field, to_texts); }
  void operator()(List& field) const {
    unless_none(field, [](const Value& given) { return to_list(given); });
  }
  void operator()(Dict& field) const {
    unless_none(field, [](const Value& given) { return given.as_dict(); });
  }

  template <class T>
  void operator()(std::optional<T>& field) const {
    field.reset();
    if (!value.is_none()) (*this)(field.emplace());
  }

  template <class T, class Convert>
  void unless_none(T& field, Convert convert) const {
    if (!value.is_none()) field = convert(value);
  }
};

struct Read {
  template <class T>
  Value operator()(const T& field) const {
    return field;
  }

  template <class T>
  Value operator()(const std::optional<T>& field) const {
    return field ? Value(*field) : Value();
  }
};

bool is_variadic(const Parameter& parameter) {
  return parameter.role == Role::rest || parameter.role == Role::keywords;
}

void assign(const Signature& signature, const Parameter& parameter, void* arguments, const Value& value) {
  if (parameter.role == Role::inert) return;
  if (parameter.role == Role::unsupported) {
    if (value.is_none() || (value.is_bool() && !value.truthy())) return;
    throw Error(value.pos(), "Brine does not support the argument '{}' of {}", parameter.name, signature.name);
  }
  try {
    with_member(arguments, parameter, Assign{value});
  } catch (const Error& error) {
    throw Error(value.pos(), "the argument '{}' of {}: {}", parameter.name, signature.name, error.message());
  }
}

}  // namespace

void add_parameter(Signature& signature, const Parameter& parameter) { signature.parameters.push_back(parameter); }

void add_without_member(Signature& signature, std::initializer_list<std::string_view> names, Role role,
                        std::string_view doc) {
  for (const std::string_view name : names) signature.parameters.push_back({.name = name, .doc = doc, .role = role});
}

const Parameter* Signature::find(std::string_view parameter) const {
  for (const Parameter& candidate : parameters) {
    if (candidate.name == parameter && !is_variadic(candidate)) return &candidate;
  }
  return nullptr;
}

Value Signature::fallback(const Parameter& parameter) const {
  if (parameter.role != Role::optional) return {};
  if (const Value* declared = defaults.find(parameter.name)) return *declared;
  const std::unique_ptr<void, void (*)(void*)> arguments(make_arguments(), destroy_arguments);
  return with_member(arguments.get(), parameter, Read{});
}

BoundArguments::BoundArguments(const Signature& signature, const Args& args)
    : signature_(signature), arguments_(signature.make_arguments()) {
  try {
    bind(args);
  } catch (...) {
    signature_.destroy_arguments(arguments_);
    throw;
  }
}

BoundArguments::~BoundArguments() { signature_.destroy_arguments(arguments_); }

void BoundArguments::bind(const Args& args) {
  const std::vector<Parameter>& parameters = signature_.parameters;
  std::vector<bool> given(parameters.size());
  const Parameter* other_keywords = nullptr;

  auto next = args.positional.begin();
  for (const Parameter& parameter : parameters) {
    if (parameter.role == Role::keywords) {
      other_keywords = &parameter;
    } else if (parameter.role == Role::rest) {
      assign(signature_, parameter, arguments_,
             List(std::exchange(next, args.positional.end()), args.positional.end()));
    } else if (next != args.positional.end() && !parameter.name.starts_with("__")) {
      assign(signature_, parameter, arguments_, *next++);
      given[&parameter - parameters.data()] = true;
    }
  }
  if (next != args.positional.end()) {
    throw Error(next->pos(), "{} takes at most {} positional arguments, but {} were given", signature_.name,
                next - args.positional.begin(), args.positional.size());
  }

  for (const auto& [key, value] : args.keywords) {
    if (!key.is_string())
      throw Error(key.pos(), "{} is not the name of an argument of {}", key.repr(), signature_.name);
    const std::string& name = key.as_string();
    if (const Parameter* parameter = signature_.find(name)) {
      const std::size_t number = parameter - parameters.data();
      if (given[number]) throw Error(key.pos(), "{} got multiple values for the argument '{}'", signature_.name, name);
      given[number] = true;
      assign(signature_, *parameter, arguments_, value);
    } else if (name.starts_with("__")) {
      continue;
    } else if (other_keywords) {
      member<Dict>(arguments_, *other_keywords).set(key, value);
    } else if (signature_.warns_of_unknown) {
      unknown_.push_back(key);
    } else {
      throw Error(key.pos(), "{}", unknown_argument_message(signature_, name));
    }
  }

  for (const Parameter& parameter : parameters) {
    if (parameter.role == Role::required && !given[&parameter - parameters.data()]) {
      throw Error("{} is missing the required argument '{}'", signature_.name, parameter.name);
    }
  }
}

std::string unknown_argument_message(const Signature& signature, std::string_view argument) {
  Strings known;
  for (const Parameter& parameter : signature.parameters) known.emplace_back(parameter.name);
  return Error("'{}' is an invalid keyword argument for '{}'", argument, signature.name)
      .suggest(argument, known)
      .message();
}

void log_unknown_arguments(const Signature& signature, const BoundArguments& arguments) {
  for (const Value& name : arguments.unknown()) log::warning("{}", unknown_argument_message(signature, name.str()));
}

}  // namespace brine
