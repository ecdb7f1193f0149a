// The grammar of compound targets and node groups:
//
//     any      = all { "or" all }
//     all      = negation { ["and"] negation }     "and" may be left out only before "not"
//     negation = "not" negation | "(" any ")" | term

#include <algorithm>

#include "base/data.h"
#include "base/error.h"
#include "base/text.h"
#include "match/node.h"

namespace brine::match {
namespace {

constexpr int deepest_nesting = 100;
/// Groups that each name the next one twice would otherwise double at every level.
constexpr int most_terms = 100'000;

bool is_operator(std::string_view word) {
  return word == "and" || word == "or" || word == "not" || word == "(" || word == ")";
}

struct Prefixed {
  char letter;
  std::string delimiter;
  std::string expression;
};

/// Reads "G@os:Debian" and "G/@os/Debian".
std::optional<Prefixed> split_prefix(const std::string& word) {
  if (word.size() >= 2 && word[1] == '@' && contains("GPIJLNSER", word.substr(0, 1))) {
    return Prefixed{word[0], ":", word.substr(2)};
  }
  if (word.size() >= 3 && word[2] == '@' && contains("GPIJ", word.substr(0, 1))) {
    return Prefixed{word[0], word.substr(1, 1), word.substr(3)};
  }
  return std::nullopt;
}

/// What the parsers of one target and of the groups within it have in common.
struct Expansion {
  const TargetOptions& options;
  Strings open_groups{};
  int depth = 0;
  int terms = 0;
};

Node expand_group(const std::string& name, Expansion& expansion);

class Parser {
 public:
  Parser(Strings words, Expansion& expansion) : words_(std::move(words)), expansion_(expansion) {}

  Node parse() {
    if (words_.empty()) throw Error("the target is empty");
    Node root = parse_any();
    if (at_end()) return root;
    if (words_[next_] == ")") fail("a ')' closes nothing");
    const std::string lower_case = to_lower(words_[next_]);
    if (is_operator(lower_case) && lower_case != words_[next_])
      fail(fmt::format("write '{}' in lower case", lower_case));
    fail(fmt::format("'and' or 'or' is missing before '{}'", words_[next_]));
  }

 private:
  bool at_end() const { return next_ == words_.size(); }
  bool next_is(std::string_view word) const { return !at_end() && words_[next_] == word; }

  bool take(std::string_view word) {
    if (!next_is(word)) return false;
    ++next_;
    return true;
  }

  [[noreturn]] void fail(std::string_view problem) const {
    throw Error("malformed target '{}': {}", join(words_, " "), problem);
  }

  static Node simplified(Node node) { return node.operands.size() == 1 ? std::move(node.operands.front()) : node; }

  Node parse_any() {
    Node any{Node::Operator::any};
    do {
      any.operands.push_back(parse_all());
    } while (take("or"));
    return simplified(std::move(any));
  }

  Node parse_all() {
    Node all{Node::Operator::all};
    do {
      all.operands.push_back(parse_negation());
    } while (take("and") || next_is("not"));
    return simplified(std::move(all));
  }

  Node parse_negation() {
    if (++expansion_.depth > deepest_nesting) throw Error("a target may nest only {} deep", deepest_nesting);
    Node node;
    if (take("not")) {
      node.op = Node::Operator::negation;
      node.operands.push_back(parse_negation());
    } else if (take("(")) {
      node = parse_any();
      if (!take(")")) fail(at_end() ? "a '(' is never closed" : "'and', 'or' or ')' is missing");
    } else {
      node = parse_term();
    }
    --expansion_.depth;
    return node;
  }

  Node parse_term() {
    if (at_end()) fail(fmt::format("something must follow '{}'", words_.back()));
    const std::string& word = words_[next_++];
    if (is_operator(word)) fail(fmt::format("'{}' stands where a term must be", word));
    if (++expansion_.terms > most_terms) throw Error("a target may have only {} terms", most_terms);
    const auto prefixed = split_prefix(word);
    if (!prefixed) {
      // As globs these match nobody, and so after "not" they would match everybody.
      if (word.starts_with('(') || word.ends_with(')')) fail("parentheses need a space on each side");
      if (word.size() > 2 && word[1] == '@' && contains("gpijlnse", word.substr(0, 1))) {
        fail(fmt::format("write the '{}@' of '{}' in upper case", word[0], word));
      }
      return {.term = Term(Term::Kind::glob, word, ":")};
    }
    if (prefixed->letter == 'R') fail("Brine does not support range targets (R@)");
    if (prefixed->expression.empty()) fail(fmt::format("the expression after '{}' is empty", word));
    if (prefixed->letter == 'N') return expand_group(prefixed->expression, expansion_);
    return {.term = Term(kind_of(prefixed->letter), prefixed->expression, prefixed->delimiter)};
  }

  static Term::Kind kind_of(char letter) {
    using enum Term::Kind;
    constexpr Term::Kind kinds[] = {grain, grain_pcre, pillar, pillar_pcre, list, ipcidr, pcre};
    return kinds[std::string_view("GPIJLSE").find(letter)];
  }

  Strings words_;
  std::size_t next_ = 0;
  Expansion& expansion_;
};

Strings words_of(const Value& expression) {
  return expression.is_sequence() ? to_strings(expression) : split_words(expression.str());
}

/// A group without operators or prefixes names its minions: by id, by glob or, as Salt allows, by regular expression.
std::optional<Node> plain_members(const Strings& words) {
  const auto is_plain = [](const std::string& word) { return !is_operator(word) && !split_prefix(word); };
  if (words.empty() || !std::all_of(words.begin(), words.end(), is_plain)) return std::nullopt;
  Node any{Node::Operator::any};
  Strings ids;
  for (const std::string& word : words) {
    if (contains(word, "*")) {
      any.operands.push_back({.term = Term(Term::Kind::glob, word, ":")});
    } else if (word.find_first_of("([{\\?}])") != std::string::npos) {
      any.operands.push_back({.term = Term(Term::Kind::pcre, word, ":")});
    } else {
      for (std::string& id : split(word, ",")) ids.push_back(std::move(id));
    }
  }
  if (!ids.empty()) any.operands.push_back({.term = Term(std::move(ids))});
  return any;
}

Node expand_group(const std::string& name, Expansion& expansion) {
  const Value& groups = expansion.options.nodegroups;
  const Value* definition = groups.is_dict() ? traverse(groups, name, std::string_view("\0", 1)) : nullptr;
  if (!definition) {
    throw Error("there is no node group '{}'", name)
        .suggest(name, groups.is_dict() ? groups.as_dict().key_names() : Strings());
  }
  if (contains(expansion.open_groups, name)) {
    throw Error("node groups name each other: {} -> {}", join(expansion.open_groups, " -> "), name);
  }
  if (!definition->is_string() && !definition->is_sequence()) {
    throw Error(definition->pos(), "the node group '{}' must be an expression or a list", name);
  }
  expansion.open_groups.push_back(name);
  try {
    Strings words = words_of(*definition);
    if (find_typographic_quote(join(words, " "))) throw Error("this has a typographic quote; use ' or \" instead");
    expansion.terms += static_cast<int>(words.size());
    auto members = plain_members(words);
    Node node = members ? std::move(*members) : Parser(std::move(words), expansion).parse();
    expansion.open_groups.pop_back();
    return node;
  } catch (Error& error) {
    error.note(definition->pos(), "in the node group '{}'", name);
    throw;
  }
}

}  // namespace

Node parse_compound(const Value& expression, const TargetOptions& options) {
  Expansion expansion{options};
  return Parser(words_of(expression), expansion).parse();
}

Node parse_nodegroup(const std::string& name, const TargetOptions& options) {
  Expansion expansion{options};
  return expand_group(name, expansion);
}

}  // namespace brine::match
