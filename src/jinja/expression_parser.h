#pragma once

#include <initializer_list>
#include <optional>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "jinja/ast.h"
#include "jinja/lexer.h"

namespace brine::jinja {

/// Walks the tokens and parses expressions; the parser of statements builds on it.
class ExpressionParser {
 protected:
  /// How often each special name of a macro has been read so far.
  struct SpecialReads {
    int caller = 0;
    int varargs = 0;
    int kwargs = 0;
  };

  /// Counts one level of brackets or blocks for as long as it lives.
  class Level {
   public:
    explicit Level(ExpressionParser& parser);
    Level(const Level&) = delete;
    Level& operator=(const Level&) = delete;
    ~Level() { --parser_.depth_; }

   private:
    ExpressionParser& parser_;
  };

  ExpressionParser(const Source& source, const Syntax& syntax, const Library& library);

  const Token& peek(std::size_t ahead = 0) const;
  const Token& next();
  Pos here() const { return source_.at(peek().offset); }
  /// Whether the token is this name or symbol.
  bool at(std::string_view written, std::size_t ahead = 0) const;
  bool accept(std::string_view written);
  void expect(std::string_view written);
  const Token& expect(Token::Kind kind, std::string_view description);
  [[noreturn]] void fail_expected(std::string_view description) const;

  Expr expression(bool with_conditional = true);
  /// One expression, or several with commas between.
  Expr expressions(bool with_conditional = true, std::string_view stop_word = "");
  /// What may be assigned to: names, possibly in tuples.
  Expr targets(std::string_view stop_word = "");
  Expr plain_name();
  Expr filters(Expr subject);
  /// The filter whose name comes next.
  Expr filter(Expr subject);
  /// Fills in the extent and the height of a node whose last token has just been read.
  Expr node(Expr::Kind kind, Pos pos, std::vector<Expr> operands = {});

  const Source& source_;
  const Library& library_;
  SpecialReads special_reads_;
  /// Filters and tests that do not exist. Jinja forgives one until it runs if it stands under a condition.
  std::vector<Expr> unknown_natives_;

 private:
  using Rule = Expr (ExpressionParser::*)();

  Expr conditional();
  Expr logical_or();
  Expr logical_and();
  Expr logical_not();
  Expr comparison();
  Expr sum();
  Expr concat();
  Expr product();
  Expr power();
  Expr filtered();
  Expr unary();
  Expr primary();
  Expr list_literal();
  Expr dict_literal();
  Expr postfix(Expr subject);
  Expr attribute(Expr subject);
  Expr subscript(Expr subject);
  Expr call(Expr callee);
  Expr test(Expr subject);
  Expr native_call(Expr::Kind kind, const NativeTable& table, Expr subject);
  void arguments(std::vector<Expr>& operands);
  Expr argument();
  Expr logical(Expr::Kind kind, std::string_view word, Rule operand);
  Expr binary(std::initializer_list<Operator> operators, Rule operand);
  std::optional<Operator> accept_operator(std::initializer_list<Operator> operators);
  template <class Item>
  Expr comma_separated(std::string_view stop_word, Item item);

  std::vector<Token> tokens_;
  std::size_t index_ = 0;
  int depth_ = 0;
};

/// "no filter named 'x'", with a suggestion.
Error unknown_native(Expr::Kind kind, const std::string& name, const Library& library);

}  // namespace brine::jinja
