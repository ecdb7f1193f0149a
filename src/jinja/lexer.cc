#include "jinja/lexer.h"

#include <algorithm>
#include <array>

#include "base/error.h"
#include "base/text.h"
#include "jinja/characters.h"
#include "jinja/literals.h"

namespace brine::jinja {
namespace {

constexpr std::size_t none = std::string_view::npos;

bool is_digit(char c) { return c >= '0' && c <= '9'; }

class Lexer {
 public:
  Lexer(const Source& source, const Syntax& syntax) : source_(source), syntax_(syntax), text_(source.text) {
    if (!syntax.keep_trailing_newline) {
      if (text_.ends_with('\n')) text_.remove_suffix(1);
      if (text_.ends_with('\r')) text_.remove_suffix(1);
    }
    openers_ = {{{Opens::print, syntax.variable_start},
                 {Opens::tag, syntax.block_start},
                 {Opens::comment, syntax.comment_start},
                 {Opens::line_tag, syntax.line_statement_prefix},
                 {Opens::line_comment, syntax.line_comment_prefix}}};
    for (Opener& opener : openers_) locate_next(opener);
    constexpr std::size_t usual_token_count = 256;
    tokens_.reserve(usual_token_count);
  }

  std::vector<Token> run() {
    while (const Opener* opener = next_opener()) {
      const std::size_t start = opener->start;
      const std::size_t after = opener->found + opener->marker.size();
      const char sign = sign_at(after);
      add_text(start, sign, opener->opens != Opens::print);
      at_ = after + (sign ? 1 : 0);
      read_construct(opener->opens, opener->found);
    }
    add_text(text_.size(), 0, false);
    add(Token::Kind::end, text_.size(), text_.size());
    return std::move(tokens_);
  }

 private:
  enum class Opens { print, tag, comment, line_tag, line_comment };

  struct Opener {
    Opens opens;
    std::string_view marker;
    std::size_t found = none;  // the next place of the marker
    std::size_t start = none;  // the same, less the blanks that belong to it
  };

  void locate_next(Opener& opener) const {
    const bool by_line = opener.opens == Opens::line_tag || opener.opens == Opens::line_comment;
    opener.start = none;
    if (opener.marker.empty()) return;
    for (std::size_t from = at_; (opener.found = text_.find(opener.marker, from)) != none; from = opener.found + 1) {
      std::size_t start = opener.found;
      while (by_line && start > at_ && contains(" \t\v", text_.substr(start - 1, 1))) --start;
      if (opener.opens != Opens::line_tag || starts_line(start)) {
        opener.start = start;
        return;
      }
    }
  }

  const Opener* next_opener() {
    const Opener* first = nullptr;
    for (Opener& opener : openers_) {
      if (opener.start < at_) locate_next(opener);
      if (opener.start == none) continue;
      const bool is_longer = first && opener.start == first->start && opener.marker.size() > first->marker.size();
      if (!first || opener.start < first->start || is_longer) first = &opener;
    }
    return first;
  }

  bool starts_line(std::size_t offset) const { return offset == 0 || text_[offset - 1] == '\n'; }
  std::string_view rest() const { return text_.substr(at_); }

  char sign_at(std::size_t offset) const {
    return offset < text_.size() && (text_[offset] == '-' || text_[offset] == '+') ? text_[offset] : '\0';
  }

  bool skip(std::string_view expected) {
    if (!rest().starts_with(expected)) return false;
    at_ += expected.size();
    return true;
  }

  void skip_space() { at_ = text_.size() - trim_start(rest()).size(); }

  void add(Token::Kind kind, std::size_t start, std::size_t end, Value value = {}) {
    tokens_.push_back({kind, static_cast<std::uint32_t>(start), text_.substr(start, end - start), std::move(value)});
  }

  /// The text from here to `end`, less the white space that the tag after it takes.
  void add_text(std::size_t end, char sign, bool before_block) {
    std::string_view text = text_.substr(at_, end - at_);
    if (sign == '-') {
      text = trim_end(text);
    } else if (sign != '+' && before_block && syntax_.lstrip_blocks) {
      const std::size_t line = text.rfind('\n') + 1;
      if (starts_line(at_ + line) && trim_start(text.substr(line)).empty()) text = text.substr(0, line);
    }
    if (!text.empty()) add(Token::Kind::text, at_, at_ + text.size(), with_newlines(text, syntax_.newline_sequence));
  }

  void read_construct(Opens opens, std::size_t start) {
    switch (opens) {
      case Opens::comment:
        return read_comment(start);
      case Opens::line_comment:
        at_ = std::min(text_.find('\n', at_), text_.size());
        return;
      case Opens::tag:
        if (skip_word_tag("raw", false)) return read_raw(start);
        break;
      default:
        break;
    }
    read_code(opens, start);
  }

  /// Skips a closing delimiter with its sign, and the white space that it takes.
  bool skip_closer(std::string_view closer, bool is_block) {
    const char sign = sign_at(at_);
    if (sign && (is_block || sign == '-') && rest().substr(1).starts_with(closer)) {
      at_ += 1 + closer.size();
      if (sign == '-') skip_space();
      return true;
    }
    if (!skip(closer)) return false;
    if (is_block && syntax_.trim_blocks) skip("\n") || skip("\r\n");
    return true;
  }

  /// Skips the rest of a tag that holds just `word`.
  bool skip_word_tag(std::string_view word, bool is_block) {
    const std::size_t start = at_;
    skip_space();
    if (skip(word)) {
      skip_space();
      if (skip_closer(syntax_.block_end, is_block)) return true;
    }
    at_ = start;
    return false;
  }

  void read_comment(std::size_t start) {
    const std::size_t end = text_.find(syntax_.comment_end, at_);
    if (end == none) {
      throw Error(source_.at(start), "this comment has no closing '{}'{}", syntax_.comment_end,
                  start > 0 && text_[start - 1] == '$' ? "; put shell code such as ${#name} in a raw block" : "");
    }
    at_ = end > at_ && sign_at(end - 1) ? end - 1 : end;
    skip_closer(syntax_.comment_end, true);
  }

  void read_raw(std::size_t start) {
    const std::size_t content = at_;
    for (std::size_t tag = text_.find(syntax_.block_start, at_); tag != none;
         tag = text_.find(syntax_.block_start, tag + 1)) {
      const char sign = sign_at(tag + syntax_.block_start.size());
      at_ = tag + syntax_.block_start.size() + (sign ? 1 : 0);
      if (!skip_word_tag("endraw", true)) continue;
      const std::size_t after = std::exchange(at_, content);
      add_text(tag, sign, true);
      at_ = after;
      return;
    }
    throw Error(source_.at(start), "this 'raw' has no 'endraw'");
  }

  /// A line statement ends with its line, and takes the blank lines after it.
  bool skip_line_end() {
    const std::size_t blank = rest().size() - trim_start(rest()).size();
    const std::size_t last_newline = rest().substr(0, blank).rfind('\n');
    if (blank < rest().size() && last_newline == none) return false;
    at_ += blank == rest().size() ? blank : last_newline + 1;
    return true;
  }

  bool skip_code_end(Opens opens) {
    if (opens == Opens::line_tag) return skip_line_end();
    return skip_closer(opens == Opens::print ? syntax_.variable_end : syntax_.block_end, opens == Opens::tag);
  }

  void read_code(Opens opens, std::size_t start) {
    add(opens == Opens::print ? Token::Kind::print_start : Token::Kind::tag_start, start, at_);
    while (true) {
      const std::size_t before = at_;
      if (brackets_.empty() && skip_code_end(opens)) {
        return add(opens == Opens::print ? Token::Kind::print_end : Token::Kind::tag_end, before, at_);
      }
      if (at_ == text_.size()) {
        const std::size_t open = brackets_.empty() ? start : brackets_.back();
        throw Error(source_.at(open), "unexpected end of template: this {} is never closed",
                    brackets_.empty() ? "tag" : "bracket");
      }
      skip_space();
      if (at_ == before) read_token();
    }
  }

  void read_token() {
    const std::size_t start = at_;
    const char first = text_[at_];
    if (first == '\'' || first == '"') {
      Value value = read_string(source_, text_, at_, syntax_.newline_sequence);
      add(Token::Kind::literal, start, at_, std::move(value));
    } else if (is_digit(first)) {
      Value value = read_number(source_, text_, at_);
      add(Token::Kind::literal, start, at_, std::move(value));
    } else if (skip_name()) {
      add(Token::Kind::name, start, at_);
    } else {
      read_symbol();
    }
  }

  bool skip_name() {
    const std::size_t start = at_;
    for (std::size_t next = at_; next < text_.size() && is_word_character(next_character(text_, next));) at_ = next;
    return at_ > start;
  }

  void read_symbol() {
    const std::size_t start = at_;
    if (!(skip("//") || skip("**") || skip("==") || skip("!=") || skip("<=") || skip(">="))) {
      if (!contains("+-*/%~[](){}<>=.:|,;", rest().substr(0, 1))) refuse_character();
      balance(text_[at_]);
      ++at_;
    }
    add(Token::Kind::symbol, start, at_);
  }

  void balance(char symbol) {
    constexpr std::string_view opening = "([{";
    constexpr std::string_view closing = ")]}";
    if (opening.find(symbol) != none) brackets_.push_back(at_);
    if (closing.find(symbol) == none) return;
    if (brackets_.empty()) throw Error(source_.at(at_), "unexpected '{}'", symbol);
    const char expected = closing[opening.find(text_[brackets_.back()])];
    if (symbol != expected) {
      throw Error(source_.at(at_), "unexpected '{}', expected '{}'", symbol, expected)
          .note(source_.at(brackets_.back()), "the bracket was opened here");
    }
    brackets_.pop_back();
  }

  [[noreturn]] void refuse_character() const {
    const std::string_view character = rest().substr(0, offset_of_character(rest(), 1));
    if (find_typographic_quote(character)) {
      throw Error(source_.at(at_), "{} is a typographic quote; Jinja needs a plain ' or \"", character);
    }
    throw Error(source_.at(at_), "unexpected character {}", Value(character).repr());
  }

  const Source& source_;
  const Syntax& syntax_;
  std::string_view text_;
  std::size_t at_ = 0;
  std::array<Opener, 5> openers_{};
  std::vector<std::size_t> brackets_;
  std::vector<Token> tokens_;
};

}  // namespace

std::vector<Token> tokenize(const Source& source, const Syntax& syntax) { return Lexer(source, syntax).run(); }

}  // namespace brine::jinja
