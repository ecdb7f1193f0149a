#include <algorithm>
#include <cctype>

#include "base/error.h"
#include "base/text.h"
#include "formats/json.h"
#include "jinja/limits.h"
#include "render/jmespath/query.h"

namespace brine::render::jmespath {
namespace {

using Kind = Node::Kind;

constexpr std::size_t longest_expression = 1000;

// How tightly each operator binds. One that binds less than `continues_projection` ends a projection.
enum Power {
  loosest,
  pipe,
  either,
  both,
  comparison,
  flatten,
  continues_projection,
  star,
  filter,
  dot,
  negation,
  bracket
};

template <class... Parts>
Node node_of(Kind kind, Parts&&... parts) {
  Node node{kind};
  (node.parts.push_back(std::forward<Parts>(parts)), ...);
  return node;
}

class Parser {
 public:
  explicit Parser(std::string_view text) : whole_(text), rest_(lstrip(text)) {}

  Node run() {
    if (whole_.size() > longest_expression)
      throw Error("a JMESPath expression has at most {} bytes", longest_expression);
    Node root = expression(loosest);
    if (!rest_.empty()) fail();
    return root;
  }

 private:
  [[noreturn]] void fail() const {
    throw Error("invalid JMESPath expression '{}' at {}", whole_,
                rest_.empty() ? "its end" : fmt::format("'{}'", rest_));
  }

  bool at(std::string_view symbol) const { return rest_.starts_with(symbol); }

  std::string_view take(std::size_t size) {
    const std::string_view taken = rest_.substr(0, size);
    rest_ = lstrip(rest_.substr(taken.size()));
    return taken;
  }

  bool accept(std::string_view symbol) { return at(symbol) && !take(symbol.size()).empty(); }

  void expect(std::string_view symbol) {
    if (!accept(symbol)) fail();
  }

  /// With its quotes.
  std::string_view quoted() {
    std::size_t end = 1;
    while (end < rest_.size() && rest_[end] != rest_[0]) end += rest_[end] == '\\' ? 2 : 1;
    if (end >= rest_.size()) fail();
    return take(end + 1);
  }

  std::string unquoted() {
    const std::string_view text = quoted();
    return replace_all(text.substr(1, text.size() - 2), std::string{'\\', text[0]}, text.substr(0, 1));
  }

  Value name() {
    if (at("\"")) return formats::parse_json(quoted());
    const auto end =
        std::find_if_not(rest_.begin(), rest_.end(), [](unsigned char c) { return std::isalnum(c) || c == '_'; });
    if (end == rest_.begin() || std::isdigit(static_cast<unsigned char>(rest_[0]))) fail();
    return take(end - rest_.begin());
  }

  Value optional_number() {
    const std::size_t size = rest_.find_first_not_of("-0123456789");
    if (size == 0) return {};
    const auto number = parse_int(take(size));
    if (!number) fail();
    return *number;
  }

  Power next_power() const {
    static constexpr std::pair<std::string_view, Power> powers[] = {
        {"||", either},    {"|", pipe},     {"&&", both},   {"==", comparison}, {"!=", comparison}, {"<", comparison},
        {">", comparison}, {"[]", flatten}, {"[?", filter}, {"[", bracket},     {".", dot}};
    for (const auto& [symbol, power] : powers) {
      if (at(symbol)) return power;
    }
    return loosest;
  }

  Node expression(Power power) {
    const jinja::Nesting nesting;
    Node left = operand();
    while (next_power() > power) left = continuation(std::move(left));
    return left;
  }

  Node operand() {
    if (at("`")) return {.kind = Kind::literal, .value = literal(unquoted())};
    if (at("'")) return {.kind = Kind::literal, .value = unquoted()};
    if (accept("@")) return {};
    if (accept("*")) return project(node_of(Kind::values, Node()), star);
    if (accept("!")) return node_of(Kind::negation, expression(negation));
    if (accept("&")) return node_of(Kind::reference, expression(loosest));
    if (accept("{")) return object();
    if (accept("(")) {
      Node inner = expression(loosest);
      expect(")");
      return inner;
    }
    if (at("[")) {
      const std::string_view inside = lstrip(rest_.substr(1));
      const bool selects = !inside.empty() && contains("]?:-0123456789", inside.substr(0, 1));
      if (selects || (inside.starts_with('*') && lstrip(inside.substr(1)).starts_with(']'))) return continuation({});
      take(1);
      return {Kind::list, expressions_until("]")};
    }
    Value identifier = name();
    return accept("(") ? Node{Kind::function, expressions_until(")"), identifier} : Node{Kind::field, {}, identifier};
  }

  /// What is not JSON counts as a string, as it did in the first edition of the language.
  static Value literal(const std::string& text) {
    try {
      return formats::parse_json(text);
    } catch (const Error&) {
      return lstrip(text);
    }
  }

  std::vector<Node> expressions_until(std::string_view closer) {
    std::vector<Node> parts;
    while (!accept(closer)) {
      if (!parts.empty()) expect(",");
      parts.push_back(expression(loosest));
    }
    return parts;
  }

  Node object() {
    Node node{.kind = Kind::object, .value = List()};
    do {
      node.value.edit_list().push_back(name());
      expect(":");
      node.parts.push_back(expression(loosest));
    } while (accept(","));
    expect("}");
    return node;
  }

  Node after_dot(Power power) {
    if (accept("[")) return {Kind::list, expressions_until("]")};
    return accept("{") ? object() : expression(power);
  }

  /// Applies what follows to each of `items`.
  Node project(Node items, Power power) {
    Node each = next_power() < continues_projection ? Node() : accept(".") ? after_dot(power) : expression(power);
    return node_of(Kind::projection, std::move(items), std::move(each));
  }

  Node continuation(Node left) {
    using enum jinja::Operator;
    if (accept("||")) return node_of(Kind::either, std::move(left), expression(either));
    if (accept("&&")) return node_of(Kind::both, std::move(left), expression(both));
    if (accept("|")) return node_of(Kind::chain, std::move(left), expression(pipe));
    if (accept("[]")) return project(node_of(Kind::flatten, std::move(left)), flatten);
    if (accept("[?")) {
      Node condition = expression(loosest);
      expect("]");
      return project(node_of(Kind::filter, std::move(left), std::move(condition)), filter);
    }
    if (accept("[")) return subscript(std::move(left));
    if (accept(".")) {
      if (accept("*")) return project(node_of(Kind::values, std::move(left)), dot);
      return node_of(Kind::chain, std::move(left), after_dot(dot));
    }
    for (const jinja::Operator op : {equal, not_equal, less_equal, greater_equal, less, greater}) {
      if (!accept(jinja::spelling(op))) continue;
      Node node = node_of(Kind::comparison, std::move(left), expression(comparison));
      node.op = op;
      return node;
    }
    fail();
  }

  Node subscript(Node left) {
    if (accept("*")) {
      expect("]");
      return project(std::move(left), star);
    }
    List bounds = {optional_number()};
    while (bounds.size() < 3 && accept(":")) bounds.push_back(optional_number());
    if (bounds == List{Value()}) fail();
    expect("]");
    if (bounds.size() == 1) return node_of(Kind::chain, std::move(left), Node{Kind::index, {}, bounds[0]});
    bounds.resize(3);
    return project(node_of(Kind::chain, std::move(left), Node{Kind::slice, {}, bounds}), star);
  }

  std::string_view whole_;
  std::string_view rest_;
};

}  // namespace

Node parse(std::string_view expression) { return Parser(expression).run(); }

}  // namespace brine::render::jmespath
