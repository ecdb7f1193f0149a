#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/value.h"

namespace brine::match {

/// What a target is compared with. It only refers to these; they must outlive it.
struct Subject {
  std::string_view id;
  const Value& grains;
  const Value& pillar;
};

struct TargetOptions {
  std::string delimiter = ":";
  Value nodegroups{};  // name to expression, list of ids or list of words
};

/// How one term of a target fared against one minion.
struct Verdict {
  std::string term;
  bool matched = false;
  std::string compared;  // what it was compared with, such as "grain os is 'Debian'"
};

struct Node;

/// A parsed target of any type. The master, the minion, top files and `match.*` all decide with this.
/// Copies are cheap, and threads may share one.
class Target {
 public:
  /// `type` is Salt's tgt_type: glob, pcre, list, grain, grain_pcre, pillar, pillar_pcre, pillar_exact, ipcidr,
  /// compound or nodegroup. Throws an Error that names the cause when any part is malformed, an empty regular
  /// expression or an unknown group; the caller then lets the whole target match nobody.
  static Target parse(const Value& expression, std::string_view type, const TargetOptions& options = {});

  bool matches(const Subject& subject) const;
  /// Whether some grains and pillar could make it match this id. It may err towards true.
  bool may_match(std::string_view id) const;
  /// The sorted ids that it names, if it is a list or a single id.
  std::optional<Strings> named_ids() const;
  /// Every term's verdict, in the order written.
  std::vector<Verdict> explain(const Subject& subject) const;

  bool reads_grains() const;
  bool reads_pillar() const;
  /// The only grains with text for a name that it reads. Nothing when it may read any.
  const std::optional<Strings>& grain_names() const;
  /// The words of an equivalent compound target that names no node group, which minions could not resolve.
  Strings compound_words() const;

 private:
  std::shared_ptr<const Node> root_;
};

}  // namespace brine::match
