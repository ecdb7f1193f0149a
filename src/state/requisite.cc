#include "state/requisite.h"

#include "base/error.h"

namespace brine::state {
namespace {

constexpr std::string_view keywords[] = {"onfail",      "onfail_any", "onfail_all",    "require",
                                         "require_any", "onchanges",  "onchanges_any", "watch",
                                         "watch_any",   "prereq",     "listen"};

}  // namespace

std::string_view name_of(Requisite requisite) { return keywords[static_cast<int>(requisite)]; }

std::optional<Requisite> find_requisite(std::string_view keyword) {
  for (const std::string_view& known : keywords) {
    if (known.size() == keyword.size() && known.front() == keyword.front() && known == keyword)
      return static_cast<Requisite>(&known - keywords);
  }
  return std::nullopt;
}

std::optional<Requisite> find_reverse_requisite(std::string_view keyword) {
  constexpr std::string_view suffix = "_in";
  if (!keyword.ends_with(suffix)) return std::nullopt;
  return find_requisite(keyword.substr(0, keyword.size() - suffix.size()));
}

bool lists_references(std::string_view keyword) {
  return find_requisite(keyword) || find_reverse_requisite(keyword) || keyword == "use" || keyword == "use_in";
}

std::optional<Reference> Reference::parse(const Value& item) {
  if (item.is_string()) return Reference{"id", item.as_string(), item.pos()};
  if (!item.is_dict() || item.as_dict().size() != 1) {
    throw Error(item.pos(), "the requisite {} is not formed as a single key dictionary", item.repr());
  }
  const auto& [module, name] = *item.as_dict().begin();
  const std::string module_name = module.str();
  if (const std::size_t dot = module_name.find('.'); dot != std::string::npos) {
    throw Error(module.pos(), "Invalid requisite type '{}'. Requisite types must not contain dots, did you mean '{}'?",
                module_name, module_name.substr(0, dot));
  }
  if (name.is_none()) return std::nullopt;
  if (name.is_dict() || name.is_sequence()) {
    throw Error(name.pos(), "the requisite '{}' must have a string as the value, not {}", module_name, name.repr());
  }
  return Reference{module_name, name.str(), module.pos() ? module.pos() : name.pos()};
}

}  // namespace brine::state
