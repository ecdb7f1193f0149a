#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/value.h"

namespace brine::state {

/// From the weakest tie to the strongest, which matters for the run order.
enum class Requisite {
  onfail,
  onfail_any,
  onfail_all,
  require,
  require_any,
  onchanges,
  onchanges_any,
  watch,
  watch_any,
  prereq,
  listen,
};

std::string_view name_of(Requisite requisite);
std::optional<Requisite> find_requisite(std::string_view keyword);
/// The requisite that a keyword such as "require_in" attaches to other states.
std::optional<Requisite> find_reverse_requisite(std::string_view keyword);
/// Any of the above, `use` or `use_in`: a keyword whose value lists references to states.
bool lists_references(std::string_view keyword);

/// One item of a requisite: "pkg: nginx", "sls: web", or a bare "nginx".
struct Reference {
  std::string module;  // "id" for any module, "sls" for a whole file
  std::string name;    // an ID, a name, or a glob of either
  Pos pos;

  /// Nothing for an item without a name, as Jinja may leave. Throws for any other shape.
  static std::optional<Reference> parse(const Value& item);
};

}  // namespace brine::state
