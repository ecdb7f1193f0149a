#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/ip.h"
#include "base/regex.h"
#include "match/target.h"

namespace brine::match {

/// One test of a minion: the smallest part of a target.
class Term {
 public:
  enum class Kind { glob, pcre, list, grain, grain_pcre, pillar, pillar_pcre, pillar_exact, ipcidr };

  /// Throws for an expression that cannot mean anything.
  Term(Kind kind, std::string expression, std::string delimiter);
  /// A list whose ids may hold commas.
  explicit Term(Strings ids);

  bool matches(const Subject& subject) const;
  /// What matches() looks at, in words.
  std::string compared_with(const Subject& subject) const;
  /// The term as a word of a compound target.
  std::string word() const;

  std::optional<Strings> named_ids() const;
  /// For a term that reads grains. Nothing when it may read any.
  std::optional<std::string> grain_name() const;
  bool reads_grains() const { return kind_ == Kind::grain || kind_ == Kind::grain_pcre || kind_ == Kind::ipcidr; }
  bool reads_pillar() const { return kind_ >= Kind::pillar && kind_ <= Kind::pillar_exact; }

 private:
  /// The part of a key:value expression from some step onwards, read as a pattern for a value.
  struct Tail {
    std::string text;
    std::string lower_case;
    std::optional<Regex> regex;
  };

  void prepare_path();
  bool matches_path(const Value& data, std::size_t step) const;
  bool matches_below(const Value& value, std::size_t step) const;
  bool is_wildcard(std::size_t step) const;
  bool matches_dict(const Value& dict, std::size_t step) const;
  bool has_key_or_path(const Value& dict, std::size_t step) const;
  bool matches_under_any_key(const Value& dict, std::size_t step) const;
  bool matches_value(const Value& value, std::size_t step) const;
  std::string path_between(std::size_t first_step, std::size_t end_step) const;
  bool matches_address(const Value& grains) const;

  Kind kind_;
  std::string expression_;
  std::string delimiter_;
  std::optional<Regex> id_regex_;
  Strings ids_;  // sorted
  IpNetwork network_;
  Strings steps_;
  std::vector<Tail> tails_;
};

struct Node {
  enum class Operator { term, all, any, negation };

  Operator op = Operator::term;
  std::optional<Term> term{};
  std::vector<Node> operands{};
  // Of the whole target; set on its root alone.
  bool reads_grains = false;
  bool reads_pillar = false;
  std::optional<Strings> grain_names = Strings();
};

/// A compound expression, given as text or as a list of words.
Node parse_compound(const Value& expression, const TargetOptions& options);
Node parse_nodegroup(const std::string& name, const TargetOptions& options);

}  // namespace brine::match
