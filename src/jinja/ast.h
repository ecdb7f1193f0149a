#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "base/value.h"
#include "jinja/library.h"
#include "jinja/operators.h"

namespace brine::jinja {

/// An identifier, hashed once so that scopes are quick to search.
struct Name {
  Name() = default;
  explicit Name(std::string_view written) : text(written), hash(std::hash<std::string_view>{}(written)) {}
  bool operator==(const Name& other) const { return hash == other.hash && text == other.text; }

  std::string text;
  std::size_t hash = 0;
};

struct Expr {
  enum class Kind : std::uint8_t {
    absent,       // an optional part that was left out
    literal,      // value
    variable,     // name
    list,         // [operands...]
    tuple,        // (operands...)
    dict,         // {operands[0]: operands[1], ...}
    attribute,    // operands[0].value
    item,         // operands[0][operands[1]]
    slice,        // operands[0][operands[1]:operands[2]:operands[3]]
    call,         // operands[0](operands[1]...)
    filter,       // operands[0] | name(operands[1]...)
    test,         // operands[0] is name(operands[1]...)
    keyword,      // the argument value=operands[0]
    spread,       // the argument *operands[0]
    spread_dict,  // the argument **operands[0]
    binary,       // operands[0] op operands[1]
    comparison,   // operands[0], then a `compared` for each further link of the chain
    compared,     // op operands[0]
    concat,       // operands[0] ~ operands[1] ~ ...
    logical_and,
    logical_or,
    logical_not,
    negative,
    positive,
    conditional,  // operands[0] if operands[1] else operands[2]
    body_text,    // what the body of a `set` or `filter` block wrote
  };

  explicit operator bool() const { return kind != Kind::absent; }

  Kind kind = Kind::absent;
  Operator op = Operator::add;
  std::uint16_t height = 0;
  Pos pos;                  // where an error points
  std::uint32_t begin = 0;  // the stretch of source that it was parsed from
  std::uint32_t end = 0;
  Value value;
  Name name;
  Native native = nullptr;
  std::vector<Expr> operands;
};

struct Stmt;
using Body = std::vector<Stmt>;

/// A macro's parameter and its default, a name that `with` sets and its value, or an imported name and its alias.
struct Binding {
  Expr target;
  Expr value;
};

struct Stmt {
  enum class Kind : std::uint8_t {
    text,         // value.value
    print,        // {{ value }}
    evaluate,     // do value
    choice,       // body holds a `branch` for each if, elif and else
    branch,       // value: the condition, absent for else
    loop,         // for target in value if condition: body, else otherwise
    stop_loop,    // break
    next_turn,    // continue
    assign,       // set target = value
    assign_body,  // set target: body; value holds a body_text
    filter_body,  // filter: body; value holds a body_text
    with,         // with bindings: body
    autoescape,   // autoescape value: body
    group,        // body, in the same scope
    macro,        // macro target(bindings): body
    call_body,    // call(bindings) value: body
    block,        // block target: body
    extends,      // extends value
    include,      // include value
    import,       // import value as target; condition, if any, is a filter on the module as body_text
    import_names  // from value import bindings
  };

  Kind kind = Kind::text;
  Pos pos;
  std::uint32_t end = 0;  // of a branch
  Expr target;
  Expr value;
  Expr condition;
  std::vector<Binding> bindings;
  Body body;
  Body otherwise;

  bool recursive = false;       // loop
  bool scoped = false;          // block
  bool required = false;        // block
  bool with_context = false;    // include and imports
  bool ignore_missing = false;  // include
  // Which of its special names a macro's body mentions.
  bool reads_caller = false;
  bool reads_varargs = false;
  bool reads_kwargs = false;
};

struct Template {
  std::shared_ptr<const Source> source;
  const Library* library = nullptr;
  Body body;
  std::vector<const Stmt*> blocks;
};

}  // namespace brine::jinja
