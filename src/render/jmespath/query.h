#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "base/value.h"
#include "jinja/operators.h"

/// JMESPath (jmespath.org), the language of the filter `json_query`.
namespace brine::render::jmespath {

struct Node {
  enum class Kind : std::uint8_t {
    current,
    literal,     // value
    field,       // value is the name
    index,       // value
    slice,       // value is [start, stop, step]
    chain,       // parts[1] on the result of parts[0]
    projection,  // parts[1] on each item of parts[0]
    values,      // of the object parts[0]
    flatten,     // parts[0]
    filter,      // the items of parts[0] for which parts[1] holds
    comparison,  // parts[0] op parts[1]
    either,
    both,
    negation,
    list,       // parts
    object,     // value has the keys of parts
    function,   // value is the name, and parts are the arguments
    reference,  // &parts[0]
  };

  Kind kind = Kind::current;
  std::vector<Node> parts{};
  Value value{};
  jinja::Operator op = jinja::Operator::equal;
};

Node parse(std::string_view expression);
Value evaluate(const Node& node, const Value& data);
Value call_function(const Node& call, const Value& data);
/// Unlike in Python, True is not 1.
bool same_value(const Value& left, const Value& right);

}  // namespace brine::render::jmespath
