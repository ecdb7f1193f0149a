#include "match/target.h"

#include <algorithm>

#include "base/data.h"
#include "base/error.h"
#include "base/text.h"
#include "match/node.h"

namespace brine::match {
namespace {

/// A quote that a shell or YAML would have removed, had it been a plain one. Inside a value it is only text.
void refuse_typographic_quotes(const std::string& text) {
  for (const std::string& word : split_words(text)) {
    if (find_typographic_quote(word) == 0) {
      throw Error("the target {} has a typographic quote, as pasted from a web page; use ' or \" instead", text);
    }
  }
}

Node parse_node(const Value& expression, std::string_view type, const TargetOptions& options) {
  if (type == "compound") return parse_compound(expression, options);
  if (type == "list" && expression.is_sequence()) return {.term = Term(to_strings(expression))};
  if (expression.is_sequence() || expression.is_dict() || expression.is_none()) {
    throw Error("a target of type '{}' must be text, not {}", type, expression.repr());
  }
  if (type == "nodegroup") return parse_nodegroup(expression.str(), options);

  // In the order of Term::Kind.
  const Strings types = {"glob",   "pcre",        "list",         "grain", "grain_pcre",
                         "pillar", "pillar_pcre", "pillar_exact", "ipcidr"};
  const auto found = std::find(types.begin(), types.end(), type);
  if (found == types.end()) throw Error("Brine does not support targets of type '{}'", type).suggest(type, types);
  return {.term = Term(static_cast<Term::Kind>(found - types.begin()), expression.str(), options.delimiter)};
}

bool evaluate(const Node& node, const Subject& subject) {
  const auto holds = [&](const Node& operand) { return evaluate(operand, subject); };
  switch (node.op) {
    case Node::Operator::all:
      return std::all_of(node.operands.begin(), node.operands.end(), holds);
    case Node::Operator::any:
      return std::any_of(node.operands.begin(), node.operands.end(), holds);
    case Node::Operator::negation:
      return !holds(node.operands.front());
    case Node::Operator::term:
      break;
  }
  return node.term->matches(subject);
}

/// Whether the node can come out as `wanted` for this id, when each term that reads data may come out either way.
bool can_be(const Node& node, std::string_view id, bool wanted) {
  const auto can = [&](const Node& operand) { return can_be(operand, id, wanted); };
  if (node.term) {
    return node.term->reads_grains() || node.term->reads_pillar() ||
           node.term->matches({id, Value(), Value()}) == wanted;
  }
  if (node.op == Node::Operator::negation) return can_be(node.operands.front(), id, !wanted);
  const bool needs_all = (node.op == Node::Operator::all) == wanted;
  return needs_all ? std::ranges::all_of(node.operands, can) : std::ranges::any_of(node.operands, can);
}

void collect_terms(const Node& node, std::vector<const Term*>& terms) {
  if (node.term) terms.push_back(&*node.term);
  for (const Node& operand : node.operands) collect_terms(operand, terms);
}

std::vector<const Term*> terms_of(const Node& root) {
  std::vector<const Term*> terms;
  collect_terms(root, terms);
  return terms;
}

void write_words(const Node& node, Strings& words) {
  if (node.term) words.push_back(node.term->word());
  if (node.op == Node::Operator::negation) words.emplace_back("not");
  for (const Node& operand : node.operands) {
    if (&operand != node.operands.data()) words.emplace_back(node.op == Node::Operator::all ? "and" : "or");
    if (!operand.term) words.emplace_back("(");
    write_words(operand, words);
    if (!operand.term) words.emplace_back(")");
  }
}

}  // namespace

Target Target::parse(const Value& expression, std::string_view type, const TargetOptions& options) {
  try {
    if (expression.is_string()) refuse_typographic_quotes(expression.as_string());
    Node root = parse_node(expression, type, options);
    for (const Term* term : terms_of(root)) {
      root.reads_grains = root.reads_grains || term->reads_grains();
      root.reads_pillar = root.reads_pillar || term->reads_pillar();
      if (!term->reads_grains() || !root.grain_names) continue;
      const auto name = term->grain_name();
      name ? root.grain_names->push_back(*name) : root.grain_names.reset();
    }
    Target target;
    target.root_ = std::make_shared<const Node>(std::move(root));
    return target;
  } catch (Error& error) {
    error.at(expression.pos());
    throw;
  }
}

bool Target::matches(const Subject& subject) const { return evaluate(*root_, subject); }

std::vector<Verdict> Target::explain(const Subject& subject) const {
  std::vector<Verdict> verdicts;
  for (const Term* term : terms_of(*root_)) {
    verdicts.push_back({term->word(), term->matches(subject), term->compared_with(subject)});
  }
  return verdicts;
}

bool Target::may_match(std::string_view id) const { return can_be(*root_, id, true); }

std::optional<Strings> Target::named_ids() const { return root_->term ? root_->term->named_ids() : std::nullopt; }

bool Target::reads_grains() const { return root_->reads_grains; }
bool Target::reads_pillar() const { return root_->reads_pillar; }
const std::optional<Strings>& Target::grain_names() const { return root_->grain_names; }

Strings Target::compound_words() const {
  Strings words;
  write_words(*root_, words);
  return words;
}

}  // namespace brine::match
