#include "function/salt_names.h"

#include <algorithm>

#include "base/text.h"
#include "function/extensions.h"
#include "function/registry.h"

namespace brine {
namespace {

#include "function/salt_names.inc"

std::string_view table_of(NameKind kind) {
  return kind == NameKind::function ? salt_functions : kind == NameKind::state ? salt_states : salt_runners;
}

}  // namespace

std::vector<SaltName> salt_names(NameKind kind) {
  std::vector<SaltName> names;
  std::string prefix;
  bool only_in_3006 = false;
  for (const std::string& word : split_words(table_of(kind))) {
    if (word.ends_with(':')) {
      prefix = replace_all(word, ":", ".");
      only_in_3006 = false;
    } else if (word == "|") {
      only_in_3006 = true;
    } else {
      names.push_back({prefix + word, only_in_3006});
    }
  }
  return names;
}

std::string hint_for_missing(NameKind kind, std::string_view name, const Strings& known) {
  const std::string module(name.substr(0, name.find('.')));
  const auto is_in_module = [&](const std::string& other) { return other.starts_with(module + "."); };
  Strings siblings;
  for (const SaltName& salts : salt_names(kind)) {
    if (salts.name == name) return fmt::format("Salt{} has it, but Brine does not", salts.only_in_3006 ? " 3006" : "");
    if (is_in_module(salts.name)) siblings.push_back(salts.name);
  }
  // The name of one of Salt's modules is no slip for that of another.
  Strings candidates = known;
  if (!siblings.empty()) std::erase_if(candidates, [&](const std::string& other) { return !is_in_module(other); });
  if (!siblings.empty() && candidates.empty()) return fmt::format("Brine does not have Salt's module '{}'", module);
  candidates.insert(candidates.end(), siblings.begin(), siblings.end());
  const auto nearest = nearest_name(name, candidates);
  if (!nearest) return "";
  if (contains(known, *nearest)) return fmt::format("did you mean '{}'?", *nearest);
  return fmt::format("Salt has '{}', but Brine does not", *nearest);
}

std::string hint_for_missing(NameKind kind, std::string_view name, const Context& context) {
  const Registry& registry = context.registry();
  if (Extensions* extensions = context.services().extensions) {
    const std::string_view folder = kind == NameKind::state    ? "states"
                                    : kind == NameKind::runner ? "runners"
                                                               : "modules";
    if (std::string reason = extensions->why_missing(folder, name); !reason.empty()) return reason;
  }
  std::string hint =
      hint_for_missing(kind, name, kind == NameKind::state ? registry.state_names() : registry.function_names());
  const bool is_salts = hint.starts_with("Salt") || hint.starts_with("Brine");
  if (is_salts) {
    hint += context.config().flag("python_fallback") ? " (nor does the Salt of python_fallback)"
                                                     : " (python_fallback can take it from an installed Salt)";
  }
  return hint;
}

std::string with_hint(std::string message, NameKind kind, std::string_view name, const Context& context) {
  if (const std::string hint = hint_for_missing(kind, name, context); !hint.empty()) message += "; " + hint;
  return message;
}

std::string with_hint(std::string message, NameKind kind, std::string_view name, const Strings& known) {
  if (const std::string hint = hint_for_missing(kind, name, known); !hint.empty()) message += "; " + hint;
  return message;
}

}  // namespace brine
