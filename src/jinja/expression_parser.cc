#include "jinja/expression_parser.h"

#include <algorithm>

#include "base/text.h"

namespace brine::jinja {
namespace {

using Kind = Expr::Kind;

constexpr int max_depth = 100;
constexpr int max_height = 500;

template <class... T>
std::vector<Expr> operands_of(T&&... parts) {
  std::vector<Expr> operands;
  operands.reserve(sizeof...(parts));
  (operands.push_back(std::forward<T>(parts)), ...);
  return operands;
}

std::optional<Value> constant_named(std::string_view name) {
  if (name == "true" || name == "True") return Value(true);
  if (name == "false" || name == "False") return Value(false);
  if (name == "none" || name == "None") return Value();
  return std::nullopt;
}

}  // namespace

Error unknown_native(Kind kind, const std::string& name, const Library& library) {
  const bool is_filter = kind == Kind::filter;
  return Error("no {} named '{}'", is_filter ? "filter" : "test", name)
      .suggest(name, (is_filter ? library.filters : library.tests).names());
}

ExpressionParser::Level::Level(ExpressionParser& parser) : parser_(parser) {
  if (parser.depth_ >= max_depth) throw Error(parser.here(), "this is nested more than {} levels deep", max_depth);
  ++parser.depth_;
}

ExpressionParser::ExpressionParser(const Source& source, const Syntax& syntax, const Library& library)
    : source_(source), library_(library), tokens_(tokenize(source, syntax)) {}

const Token& ExpressionParser::peek(std::size_t ahead) const {
  return tokens_[std::min(index_ + ahead, tokens_.size() - 1)];
}

const Token& ExpressionParser::next() {
  const Token& token = peek();
  if (token.kind != Token::Kind::end) ++index_;
  return token;
}

bool ExpressionParser::at(std::string_view written, std::size_t ahead) const {
  const Token& token = peek(ahead);
  const bool is_word = token.kind == Token::Kind::name || token.kind == Token::Kind::symbol;
  return is_word && written.starts_with(token.written.front()) && token.written == written;
}

bool ExpressionParser::accept(std::string_view written) {
  if (!at(written)) return false;
  ++index_;
  return true;
}

void ExpressionParser::expect(std::string_view written) {
  if (!accept(written)) fail_expected(fmt::format("'{}'", written));
}

const Token& ExpressionParser::expect(Token::Kind kind, std::string_view description) {
  if (peek().kind != kind) fail_expected(description);
  return next();
}

void ExpressionParser::fail_expected(std::string_view description) const {
  const std::string_view written = strip(peek().written);
  std::string_view hint;
  if (at("{") && at("{", 1)) hint = "; inside a tag, write a variable without braces";
  // A string that was opened with a plain quote and "closed" with a typographic one runs on to the next plain quote.
  const Token& before = tokens_[index_ > 0 ? index_ - 1 : 0];
  if (before.kind == Token::Kind::literal && find_typographic_quote(before.written)) {
    hint = "; the string before it holds a typographic quote, which does not close it";
  }
  throw Error(here(), "expected {}, not {}{}", description,
              written.empty() ? "the end of the line" : fmt::format("'{}'", written), hint);
}

Expr ExpressionParser::node(Kind kind, Pos pos, std::vector<Expr> operands) {
  Expr expr{.kind = kind, .pos = pos, .begin = pos.offset};
  const Token& last = tokens_[index_ > 0 ? index_ - 1 : 0];
  expr.end = static_cast<std::uint32_t>(last.offset + last.written.size());
  for (const Expr& operand : operands) {
    if (operand) expr.begin = std::min(expr.begin, operand.begin);
    expr.height = std::max<std::uint16_t>(expr.height, operand.height + 1);
  }
  if (expr.height > max_height) throw Error(pos, "this expression chains more than {} operations", max_height);
  expr.operands = std::move(operands);
  return expr;
}

template <class Item>
Expr ExpressionParser::comma_separated(std::string_view stop_word, Item item) {
  const Pos pos = here();
  Expr first = item();
  if (!at(",")) return first;
  std::vector<Expr> items = operands_of(std::move(first));
  while (accept(",")) {
    const bool ends = peek().kind == Token::Kind::print_end || peek().kind == Token::Kind::tag_end;
    if (ends || at(")") || at(stop_word)) break;
    items.push_back(item());
  }
  return node(Kind::tuple, pos, std::move(items));
}

Expr ExpressionParser::expression(bool with_conditional) {
  const Level level(*this);
  return with_conditional ? conditional() : logical_or();
}

Expr ExpressionParser::expressions(bool with_conditional, std::string_view stop_word) {
  return comma_separated(stop_word, [&] { return expression(with_conditional); });
}

Expr ExpressionParser::targets(std::string_view stop_word) {
  const Level level(*this);
  return comma_separated(stop_word, [&] {
    if (accept("(")) {
      Expr inner = targets();
      expect(")");
      return inner;
    }
    Expr name = plain_name();
    return at(".") && peek(1).kind == Token::Kind::name ? attribute(std::move(name)) : name;
  });
}

Expr ExpressionParser::plain_name() {
  const Pos pos = here();
  const std::string_view written = expect(Token::Kind::name, "a name").written;
  if (constant_named(written)) throw Error(pos, "cannot assign to '{}'", written);
  Expr expr = node(Kind::variable, pos);
  expr.name = Name(written);
  return expr;
}

Expr ExpressionParser::conditional() {
  const std::size_t unknown_before = unknown_natives_.size();
  Expr result = logical_or();
  for (Pos pos = here(); accept("if"); pos = here()) {
    Expr condition = logical_or();
    Expr otherwise = accept("else") ? expression() : Expr();
    result = node(Kind::conditional, pos, operands_of(std::move(result), std::move(condition), std::move(otherwise)));
    unknown_natives_.resize(unknown_before);
  }
  return result;
}

Expr ExpressionParser::logical(Kind kind, std::string_view word, Rule operand) {
  Expr left = (this->*operand)();
  for (Pos pos = here(); accept(word); pos = here()) {
    Expr right = (this->*operand)();
    left = node(kind, pos, operands_of(std::move(left), std::move(right)));
  }
  return left;
}

Expr ExpressionParser::logical_or() { return logical(Kind::logical_or, "or", &ExpressionParser::logical_and); }
Expr ExpressionParser::logical_and() { return logical(Kind::logical_and, "and", &ExpressionParser::logical_not); }

Expr ExpressionParser::logical_not() {
  const Pos pos = here();
  if (!accept("not")) return comparison();
  const Level level(*this);
  return node(Kind::logical_not, pos, operands_of(logical_not()));
}

std::optional<Operator> ExpressionParser::accept_operator(std::initializer_list<Operator> operators) {
  if (peek().kind != Token::Kind::name && peek().kind != Token::Kind::symbol) return std::nullopt;
  for (const Operator op : operators) {
    if (op == Operator::not_in && at("not") && at("in", 1)) {
      index_ += 2;
      return op;
    }
    if (accept(spelling(op))) return op;
  }
  return std::nullopt;
}

Expr ExpressionParser::comparison() {
  using enum Operator;
  Expr first = sum();
  std::vector<Expr> links;
  Pos pos = here();
  while (const auto op = accept_operator({equal, not_equal, less, less_equal, greater, greater_equal, in, not_in})) {
    links.push_back(node(Kind::compared, pos, operands_of(sum())));
    links.back().op = *op;
    pos = here();
  }
  if (links.empty()) return first;
  pos = links.front().pos;
  links.insert(links.begin(), std::move(first));
  return node(Kind::comparison, pos, std::move(links));
}

Expr ExpressionParser::binary(std::initializer_list<Operator> operators, Rule operand) {
  Expr left = (this->*operand)();
  for (Pos pos = here(); const auto op = accept_operator(operators); pos = here()) {
    Expr right = (this->*operand)();
    left = node(Kind::binary, pos, operands_of(std::move(left), std::move(right)));
    left.op = *op;
  }
  return left;
}

Expr ExpressionParser::sum() { return binary({Operator::add, Operator::subtract}, &ExpressionParser::concat); }

Expr ExpressionParser::concat() {
  Expr first = product();
  if (!at("~")) return first;
  const Pos pos = here();
  std::vector<Expr> parts = operands_of(std::move(first));
  while (accept("~")) parts.push_back(product());
  return node(Kind::concat, pos, std::move(parts));
}

Expr ExpressionParser::product() {
  return binary({Operator::multiply, Operator::divide, Operator::floor_divide, Operator::modulo},
                &ExpressionParser::power);
}

Expr ExpressionParser::power() { return binary({Operator::power}, &ExpressionParser::filtered); }

Expr ExpressionParser::filtered() {
  Expr result = unary();
  while (at("|") || at("is") || at("(")) {
    if (at("|")) {
      result = filters(std::move(result));
    } else if (at("is")) {
      result = test(std::move(result));
    } else {
      result = call(std::move(result));
    }
  }
  return result;
}

Expr ExpressionParser::unary() {
  if (!at("-") && !at("+")) return postfix(primary());
  const Level level(*this);
  const Pos pos = here();
  const Kind kind = next().written == "-" ? Kind::negative : Kind::positive;
  return node(kind, pos, operands_of(unary()));
}

Expr ExpressionParser::primary() {
  const Pos pos = here();
  const auto literal = [&](Value value) {
    Expr expr = node(Kind::literal, pos);
    expr.value = std::move(value);
    return expr;
  };
  if (peek().kind == Token::Kind::name) {
    if (const auto constant = constant_named(peek().written)) {
      next();
      return literal(*constant);
    }
    special_reads_.caller += at("caller") ? 1 : 0;
    special_reads_.varargs += at("varargs") ? 1 : 0;
    special_reads_.kwargs += at("kwargs") ? 1 : 0;
    return plain_name();
  }
  if (peek().kind == Token::Kind::literal) {
    if (!peek().value.is_string()) return literal(next().value);
    std::string text;
    while (peek().kind == Token::Kind::literal && peek().value.is_string()) text += next().value.as_string();
    return literal(std::move(text));
  }
  if (at("[")) return list_literal();
  if (at("{") && !at("{", 1)) return dict_literal();
  if (!accept("(")) fail_expected("an expression");
  Expr inner = at(")") ? node(Kind::tuple, pos) : expressions();
  inner.begin = pos.offset;
  inner.end = peek().offset + 1;
  expect(")");
  return inner;
}

Expr ExpressionParser::list_literal() {
  const Pos pos = source_.at(next().offset);
  std::vector<Expr> items;
  while (!at("]")) {
    items.push_back(expression());
    if (!at("]")) expect(",");
  }
  next();
  return node(Kind::list, pos, std::move(items));
}

Expr ExpressionParser::dict_literal() {
  const Pos pos = source_.at(next().offset);
  std::vector<Expr> items;
  while (!at("}")) {
    items.push_back(expression());
    expect(":");
    items.push_back(expression());
    if (!at("}")) expect(",");
  }
  next();
  return node(Kind::dict, pos, std::move(items));
}

Expr ExpressionParser::postfix(Expr subject) {
  while (at(".") || at("[") || at("(")) {
    if (at(".")) {
      subject = attribute(std::move(subject));
    } else if (at("[")) {
      subject = subscript(std::move(subject));
    } else {
      subject = call(std::move(subject));
    }
  }
  return subject;
}

Expr ExpressionParser::attribute(Expr subject) {
  next();
  const Pos pos = here();
  if (peek().kind == Token::Kind::literal && peek().value.is_int()) {
    Expr index = primary();
    return node(Kind::item, pos, operands_of(std::move(subject), std::move(index)));
  }
  const std::string_view name = expect(Token::Kind::name, "a name or a number").written;
  Expr expr = node(Kind::attribute, pos, operands_of(std::move(subject)));
  expr.value = name;
  return expr;
}

Expr ExpressionParser::subscript(Expr subject) {
  next();
  const Pos pos = here();
  std::vector<Expr> operands = operands_of(std::move(subject));
  if (at("]")) fail_expected("a key or an index");
  operands.push_back(at(":") ? Expr() : comma_separated("]", [&] { return expression(); }));
  const bool is_slice = at(":");
  while (is_slice && operands.size() < 4) {
    operands.push_back(accept(":") && !at(":") && !at("]") ? expression() : Expr());
  }
  expect("]");
  return node(is_slice ? Kind::slice : Kind::item, pos, std::move(operands));
}

Expr ExpressionParser::argument() {
  const Pos pos = here();
  if (accept("*")) return node(Kind::spread, pos, operands_of(expression()));
  if (accept("**")) return node(Kind::spread_dict, pos, operands_of(expression()));
  if (peek().kind != Token::Kind::name || !at("=", 1)) return expression();
  const std::string_view name = next().written;
  next();
  Expr keyword = node(Kind::keyword, pos, operands_of(expression()));
  keyword.value = name;
  return keyword;
}

void ExpressionParser::arguments(std::vector<Expr>& operands) {
  expect("(");
  bool after_keyword = false;
  while (!at(")")) {
    operands.push_back(argument());
    const Kind kind = operands.back().kind;
    if (kind == Kind::keyword || kind == Kind::spread_dict) {
      after_keyword = true;
    } else if (after_keyword && kind != Kind::spread) {
      throw Error(operands.back().pos, "a positional argument cannot follow a keyword argument");
    }
    if (!at(")")) expect(",");
  }
  next();
}

Expr ExpressionParser::call(Expr callee) {
  const Pos pos = callee.pos;
  std::vector<Expr> operands = operands_of(std::move(callee));
  arguments(operands);
  return node(Kind::call, pos, std::move(operands));
}

Expr ExpressionParser::native_call(Kind kind, const NativeTable& table, Expr subject) {
  const Pos pos = here();
  std::string name(expect(Token::Kind::name, kind == Kind::filter ? "a filter" : "a test").written);
  while (accept(".")) name.append(".").append(expect(Token::Kind::name, "a name").written);
  std::vector<Expr> operands = operands_of(std::move(subject));
  const bool starts_value =
      peek().kind == Token::Kind::name || peek().kind == Token::Kind::literal || at("[") || at("{");
  if (at("(")) {
    arguments(operands);
  } else if (kind == Kind::test && starts_value && !at("else") && !at("or") && !at("and") && !at("if")) {
    if (at("is")) throw Error(here(), "tests cannot be chained with 'is'");
    operands.push_back(postfix(primary()));
  }
  Expr expr = node(kind, pos, std::move(operands));
  expr.name = Name(name);
  expr.native = table.find(name);
  if (!expr.native) unknown_natives_.push_back({.kind = kind, .pos = pos, .name = expr.name});
  return expr;
}

Expr ExpressionParser::filter(Expr subject) { return native_call(Kind::filter, library_.filters, std::move(subject)); }

Expr ExpressionParser::filters(Expr subject) {
  while (accept("|")) subject = filter(std::move(subject));
  return subject;
}

Expr ExpressionParser::test(Expr subject) {
  const Pos pos = source_.at(next().offset);
  const bool negated = accept("not");
  Expr expr = native_call(Kind::test, library_.tests, std::move(subject));
  return negated ? node(Kind::logical_not, pos, operands_of(std::move(expr))) : expr;
}

}  // namespace brine::jinja
