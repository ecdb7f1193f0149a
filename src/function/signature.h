#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/value.h"

namespace brine {

/// The types that a member of an argument struct may have. None leaves a string, number or list at its default and
/// an optional empty; a bool takes Python's truth; a string takes any scalar; Strings take a list or one scalar.
enum class FieldType : std::uint8_t {
  value,
  given_value,  // std::optional<Value>: empty only when the argument is left out
  text,
  optional_text,
  flag,
  optional_flag,
  integer,
  optional_integer,
  number,
  optional_number,
  strings,
  list,
  dict,
};

constexpr FieldType field_type(const Value*) { return FieldType::value; }
constexpr FieldType field_type(const std::optional<Value>*) { return FieldType::given_value; }
constexpr FieldType field_type(const std::string*) { return FieldType::text; }
constexpr FieldType field_type(const std::optional<std::string>*) { return FieldType::optional_text; }
constexpr FieldType field_type(const bool*) { return FieldType::flag; }
constexpr FieldType field_type(const std::optional<bool>*) { return FieldType::optional_flag; }
constexpr FieldType field_type(const std::int64_t*) { return FieldType::integer; }
constexpr FieldType field_type(const std::optional<std::int64_t>*) { return FieldType::optional_integer; }
constexpr FieldType field_type(const double*) { return FieldType::number; }
constexpr FieldType field_type(const std::optional<double>*) { return FieldType::optional_number; }
constexpr FieldType field_type(const Strings*) { return FieldType::strings; }
constexpr FieldType field_type(const List*) { return FieldType::list; }
constexpr FieldType field_type(const Dict*) { return FieldType::dict; }

struct Parameter {
  enum class Role : std::uint8_t {
    required,
    optional,
    rest,         // Python's *args; the parameters after it are given by name only
    keywords,     // Python's **kwargs
    inert,        // accepted, because it has no effect in Salt on Linux either; `doc` says why
    unsupported,  // Salt honours it and Brine does not: refused unless it is None or False
  };

  std::string_view name;
  std::string_view doc;
  Role role = Role::optional;
  FieldType type = FieldType::value;
  std::size_t offset = 0;  // of the member in the argument struct
};

/// All that is known about a function, state, filter or runner apart from its code. Binding, `sys.doc`, `brine check`
/// and the reference pages read this. The texts are string literals.
struct Signature {
  std::string_view name;
  std::string_view doc;
  std::vector<Parameter> parameters;
  std::vector<std::string_view> examples;
  Dict defaults;               // of a function that is not compiled in; others have theirs in the argument struct
  std::string_view outputter;  // empty: nested
  /// Its answer depends only on its arguments, grains, pillar, settings and the trees, and it changes nothing.
  bool self_contained = false;
  /// So quick and harmless that the minion daemon runs it in its own process.
  bool trivial = false;
  /// Salt ignores arguments that this one does not know, so trees have them: they get a warning, not an error.
  bool warns_of_unknown = false;

  // The argument struct, whose type is known only where the function is declared.
  void* (*make_arguments)() = nullptr;
  void (*destroy_arguments)(void*) = nullptr;

  const Parameter* find(std::string_view parameter) const;
  /// The default of an optional parameter.
  Value fallback(const Parameter& parameter) const;
};

/// An argument struct filled from a call. Throws an Error that names any argument that is missing, unknown,
/// unsupported, repeated or of the wrong type. Keywords that start with "__" are Salt's own, and are dropped.
class BoundArguments {
 public:
  BoundArguments(const Signature& signature, const Args& args);
  BoundArguments(const BoundArguments&) = delete;
  BoundArguments& operator=(const BoundArguments&) = delete;
  ~BoundArguments();

  const void* get() const { return arguments_; }
  /// Keywords that were passed over under `warns_of_unknown`, each with its position.
  const List& unknown() const { return unknown_; }

 private:
  void bind(const Args& args);

  const Signature& signature_;
  void* arguments_;
  List unknown_;
};

/// "'x' is not an argument of 'f'", with a suggestion.
std::string unknown_argument_message(const Signature& signature, std::string_view argument);
/// Warns of each of `arguments.unknown()`.
void log_unknown_arguments(const Signature& signature, const BoundArguments& arguments);

}  // namespace brine
