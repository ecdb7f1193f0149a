#include <algorithm>
#include <deque>
#include <utility>

#include "base/text.h"
#include "jinja/expression_parser.h"

namespace brine::jinja {
namespace {

using Kind = Stmt::Kind;

class Parser : ExpressionParser {
 public:
  Parser(const Source& source, const Syntax& syntax, const Library& library)
      : ExpressionParser(source, syntax, library) {}

  Body run() {
    Body body = statements();
    if (!unknown_natives_.empty()) {
      const Expr& first = unknown_natives_.front();
      throw unknown_native(first.kind, first.name.text, library_).at(first.pos);
    }
    return body;
  }

 private:
  struct Tag {
    std::string_view name;
    Kind kind;
    void (Parser::*parse)(Stmt&);
  };

  /// A tag whose body is being read.
  struct OpenTag {
    std::string_view name;
    Pos pos;
    Strings closers{};
  };

  static std::span<const Tag> tags() {
    static constexpr Tag table[] = {
        {"if", Kind::choice, &Parser::choice},
        {"set", Kind::assign, &Parser::assignment},
        {"for", Kind::loop, &Parser::loop},
        {"do", Kind::evaluate, &Parser::values},
        {"from", Kind::import_names, &Parser::import_names},
        {"import", Kind::import, &Parser::import},
        {"include", Kind::include, &Parser::include},
        {"macro", Kind::macro, &Parser::macro},
        {"call", Kind::call_body, &Parser::call_body},
        {"filter", Kind::filter_body, &Parser::filter_body},
        {"with", Kind::with, &Parser::with},
        {"block", Kind::block, &Parser::block},
        {"extends", Kind::extends, &Parser::extends},
        {"autoescape", Kind::autoescape, &Parser::autoescape},
        {"break", Kind::stop_loop, &Parser::loop_control},
        {"continue", Kind::next_turn, &Parser::loop_control},
        {"print", Kind::print, &Parser::values},
    };
    return table;
  }

  Body take_statements(std::size_t first) {
    const auto start = open_statements_.begin() + static_cast<std::ptrdiff_t>(first);
    Body body(std::make_move_iterator(start), std::make_move_iterator(open_statements_.end()));
    open_statements_.resize(first);
    return body;
  }

  /// Reads to the end of the template or, inside a tag, up to the name of a tag that closes it.
  Body statements() {
    const std::size_t first = open_statements_.size();
    while (peek().kind != Token::Kind::end) {
      const Pos pos = here();
      const Token& token = next();
      if (token.kind == Token::Kind::tag_start && !open_.empty() && contains(open_.back().closers, peek().written)) {
        last_closer_ = pos;
        return take_statements(first);
      }
      Stmt stmt;
      stmt.pos = pos;
      if (token.kind == Token::Kind::text) {
        stmt.value.value = token.value;
      } else if (token.kind == Token::Kind::print_start) {
        stmt.kind = Kind::print;
        stmt.value = expressions();
        expect(Token::Kind::print_end, "the end of the expression");
      } else {
        statement(stmt);
        expect(Token::Kind::tag_end, "the end of the tag");
      }
      open_statements_.push_back(std::move(stmt));
    }
    if (!open_.empty()) {
      throw Error(open_.back().pos, "unexpected end of template: this '{}' has no '{}'", open_.back().name,
                  open_.back().closers.back());
    }
    return take_statements(first);
  }

  void statement(Stmt& stmt) {
    const Level level(*this);
    const Pos pos = here();
    const std::string_view name = expect(Token::Kind::name, "the name of a tag").written;
    open_.push_back({name, stmt.pos});
    const auto tag = std::find_if(tags().begin(), tags().end(), [&](const Tag& known) { return known.name == name; });
    if (tag != tags().end()) {
      stmt.kind = tag->kind;
      (this->*tag->parse)(stmt);
    } else if (!library_tag(name, stmt)) {
      open_.pop_back();
      refuse_tag(name, pos);
    }
    open_.pop_back();
  }

  [[noreturn]] void refuse_tag(std::string_view name, Pos pos) const {
    Strings known = open_.empty() ? Strings() : open_.back().closers;
    for (const Tag& tag : tags()) known.emplace_back(tag.name);
    for (const std::string& format : library_.data_formats)
      known.insert(known.end(), {"load_" + format, "import_" + format});
    const bool is_closer = name.starts_with("end") || name == "else" || name == "elif";
    Error error(pos, "{} tag '{}'", is_closer ? "unexpected" : "unknown", name);
    if (!is_closer || !open_.empty()) error.suggest(name, is_closer ? open_.back().closers : known);
    if (!open_.empty()) {
      error.note(open_.back().pos, "this '{}' is still open, until '{}'", open_.back().name,
                 open_.back().closers.back());
    }
    throw error;
  }

  /// Ends the opening tag and reads the body, up to the name of one of `closers`.
  Body body_before(Strings closers) {
    accept(":");
    expect(Token::Kind::tag_end, "the end of the tag");
    open_.back().closers = std::move(closers);
    return statements();
  }

  Body body_through(std::string closer) {
    Body body = body_before({std::move(closer)});
    next();
    return body;
  }

  /// The body of something that is called, which `break` cannot leave.
  Body callable_body(std::string closer) {
    const int loops_outside = std::exchange(open_loops_, 0);
    Body body = body_through(std::move(closer));
    open_loops_ = loops_outside;
    return body;
  }

  Expr body_text(const Stmt& stmt) { return node(Expr::Kind::body_text, stmt.pos); }

  void values(Stmt& stmt) { stmt.value = expressions(); }

  void choice(Stmt& stmt) {
    const std::size_t unknown_before = unknown_natives_.size();
    Pos pos = stmt.pos;
    for (std::string_view word = "if"; word != "endif"; word = next().written) {
      Stmt& branch = stmt.body.emplace_back();
      branch.kind = Kind::branch;
      branch.pos = pos;
      if (word != "else") branch.value = expressions(false);
      branch.body = body_before(word == "else" ? Strings{"endif"} : Strings{"elif", "else", "endif"});
      pos = last_closer_;
      branch.end = pos.offset;
    }
    unknown_natives_.resize(unknown_before);
  }

  void loop(Stmt& stmt) {
    stmt.target = targets("in");
    if (stmt.target.name.text == "loop") throw Error(stmt.target.pos, "'loop' cannot be the target of a loop");
    expect("in");
    stmt.value = expressions(false, "recursive");
    if (accept("if")) stmt.condition = expression();
    stmt.recursive = accept("recursive");
    ++open_loops_;
    stmt.body = body_before({"else", "endfor"});
    --open_loops_;
    if (next().written == "else") stmt.otherwise = body_through("endfor");
  }

  void loop_control(Stmt& stmt) {
    if (open_loops_ == 0) throw Error(stmt.pos, "'{}' is outside a loop", open_.back().name);
  }

  void assignment(Stmt& stmt) {
    stmt.target = targets();
    if (at("[")) throw Error(here(), "'set' cannot assign to an item; use 'do' with update() or append()");
    if (accept("=")) return values(stmt);
    stmt.kind = Kind::assign_body;
    stmt.value = filters(body_text(stmt));
    stmt.body = body_through("endset");
  }

  void filter_body(Stmt& stmt) {
    stmt.value = filters(filter(body_text(stmt)));
    stmt.body = body_through("endfilter");
  }

  void with(Stmt& stmt) {
    while (peek().kind != Token::Kind::tag_end) {
      if (!stmt.bindings.empty()) expect(",");
      Expr target = targets();
      expect("=");
      stmt.bindings.push_back({std::move(target), expression()});
    }
    stmt.body = body_through("endwith");
  }

  void autoescape(Stmt& stmt) {
    stmt.value = expression();
    stmt.body = body_through("endautoescape");
  }

  void parameters(Stmt& stmt) {
    expect("(");
    while (!accept(")")) {
      Expr name = plain_name();
      for (const Binding& earlier : stmt.bindings) {
        if (earlier.target.name == name.name) throw Error(name.pos, "duplicate parameter '{}'", name.name.text);
      }
      Expr fallback = accept("=") ? expression() : Expr();
      if (!fallback && !stmt.bindings.empty() && stmt.bindings.back().value) {
        throw Error(name.pos, "a parameter without a default cannot follow one that has a default");
      }
      stmt.bindings.push_back({std::move(name), std::move(fallback)});
      if (!at(")")) expect(",");
    }
  }

  void macro_body(Stmt& stmt, std::string closer) {
    const SpecialReads before = special_reads_;
    stmt.body = callable_body(std::move(closer));
    const auto is_special = [&](std::string_view name) {
      return std::none_of(stmt.bindings.begin(), stmt.bindings.end(),
                          [&](const Binding& parameter) { return parameter.target.name.text == name; });
    };
    stmt.reads_caller = special_reads_.caller > before.caller && is_special("caller");
    stmt.reads_varargs = special_reads_.varargs > before.varargs && is_special("varargs");
    stmt.reads_kwargs = special_reads_.kwargs > before.kwargs && is_special("kwargs");
  }

  void macro(Stmt& stmt) {
    stmt.target = plain_name();
    parameters(stmt);
    macro_body(stmt, "endmacro");
  }

  void call_body(Stmt& stmt) {
    stmt.target.name = Name("caller");
    if (at("(")) parameters(stmt);
    stmt.value = expression();
    if (stmt.value.kind != Expr::Kind::call) throw Error(stmt.value.pos, "'call' needs a call of a macro");
    macro_body(stmt, "endcall");
  }

  void block(Stmt& stmt) {
    stmt.target = plain_name();
    stmt.scoped = accept("scoped");
    stmt.required = accept("required");
    if (at("-")) throw Error(here(), "a block's name cannot hold a hyphen; use an underscore");
    stmt.body = callable_body("endblock");
    accept(stmt.target.name.text);
    for (const Stmt& inner : stmt.body) {
      if (stmt.required && (inner.kind != Kind::text || !strip(inner.value.value.as_string()).empty())) {
        throw Error(inner.pos, "a required block can only hold comments and white space");
      }
    }
  }

  void extends(Stmt& stmt) {
    if (std::any_of(open_.begin(), open_.end() - 1, [](const OpenTag& tag) { return tag.name != "if"; })) {
      throw Error(stmt.pos, "'extends' must be at the top level");
    }
    stmt.value = expression();
  }

  bool accept_context(Stmt& stmt) {
    if (!(at("with") || at("without")) || !at("context", 1)) return false;
    stmt.with_context = next().written == "with";
    next();
    return true;
  }

  void include(Stmt& stmt) {
    stmt.value = expression();
    stmt.ignore_missing = accept("ignore");
    if (stmt.ignore_missing) expect("missing");
    stmt.with_context = true;
    accept_context(stmt);
  }

  void import(Stmt& stmt) {
    stmt.value = expression();
    expect("as");
    stmt.target = plain_name();
    accept_context(stmt);
  }

  void import_names(Stmt& stmt) {
    stmt.value = expression();
    expect("import");
    while (!accept_context(stmt)) {
      Expr name = plain_name();
      if (name.name.text.starts_with('_')) throw Error(name.pos, "a name that starts with '_' cannot be imported");
      Expr alias = accept("as") ? plain_name() : name;
      stmt.bindings.push_back({std::move(alias), std::move(name)});
      if (accept_context(stmt) || !accept(",")) break;
    }
  }

  Expr data_filter(const Stmt& stmt, const std::string& format) {
    Expr expr = node(Expr::Kind::filter, stmt.pos, {body_text(stmt)});
    expr.name = Name("load_" + format);
    expr.native = library_.filters.find(expr.name.text);
    return expr;
  }

  bool library_tag(std::string_view name, Stmt& stmt) {
    for (const std::string& format : library_.data_formats) {
      if (name == "import_" + format) {
        stmt.kind = Kind::import;
        import(stmt);
        stmt.condition = data_filter(stmt, format);
        return true;
      }
      if (name == "load_" + format) {
        stmt.kind = Kind::assign_body;
        expect("as");
        stmt.target = targets();
        stmt.value = data_filter(stmt, format);
        stmt.body = callable_body("endload");
        return true;
      }
    }
    if (!contains(library_.labelled_blocks, name)) return false;
    stmt.kind = Kind::group;
    expect("as");
    expression();
    stmt.body = body_through(fmt::format("end{}", name));
    return true;
  }

  /// Of the unfinished bodies, so that each is allocated once, at its final size.
  std::deque<Stmt> open_statements_;
  std::vector<OpenTag> open_;
  Pos last_closer_;
  int open_loops_ = 0;
};

void collect_blocks(const Body& body, std::vector<const Stmt*>& blocks) {
  for (const Stmt& stmt : body) {
    if (stmt.kind == Kind::block) {
      for (const Stmt* earlier : blocks) {
        if (earlier->target.name != stmt.target.name) continue;
        throw Error(stmt.pos, "block '{}' is defined twice", stmt.target.name.text).note(earlier->pos, "first here");
      }
      blocks.push_back(&stmt);
    }
    collect_blocks(stmt.body, blocks);
    collect_blocks(stmt.otherwise, blocks);
  }
}

}  // namespace

std::shared_ptr<const Template> parse(std::shared_ptr<const Source> source, const Syntax& syntax,
                                      const Library& library) {
  auto parsed = std::make_shared<Template>();
  parsed->body = Parser(*source, syntax, library).run();
  parsed->source = std::move(source);
  parsed->library = &library;
  collect_blocks(parsed->body, parsed->blocks);
  return parsed;
}

}  // namespace brine::jinja
