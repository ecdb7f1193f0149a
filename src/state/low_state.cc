#include "state/low_state.h"

#include <unordered_set>

#include "base/data.h"
#include "state/requisite.h"

namespace brine::state {
namespace {

void set_arguments(LowState& state, const Dict& arguments, Errors& passed_over) {
  for (const auto& [key, value] : arguments) {
    const std::string_view name = key.as_string();
    if (name == "name") {
      state.name = value.is_string() ? value : state.id;
      if (!value.is_string() && !value.is_none()) {
        passed_over.push_back(Error(value.pos(),
                                    "the name {} is not a string, so the ID '{}' stands in for it; it may need quotes",
                                    value.repr(), state.id));
      }
    } else if (name != "names" && name != "state") {
      state.arguments.set(key, value);
    }
  }
}

/// An entry of `names` is a name, or {name: [arguments of its own]}.
LowState with_name(const LowState& common, const Value& entry, Errors& passed_over) {
  LowState state = common;
  if (!entry.is_dict()) {
    state.name = entry;
    return state;
  }
  if (entry.as_dict().empty()) throw Error(entry.pos(), "an entry of 'names' in '{}' is empty", common.id);
  const auto& [name, overrides] = *entry.as_dict().begin();
  state.name = name;
  for (const Value& item : to_list(overrides)) {
    set_arguments(state, item.as_dict(), passed_over);
    for (const auto& [key, value] : item.as_dict()) {
      if (!lists_references(key.str()) || find_requisite(key.str())) continue;
      passed_over.push_back(Error(key.pos(), "'{}' has no effect under an entry of 'names', in Salt either", key));
    }
  }
  return state;
}

void watch_to_require(LowState& state, const Registry& registry) {
  for (const auto& [watch, require] : {std::pair("watch", "require"), std::pair("watch_any", "require_any")}) {
    const Value* watched = state.arguments.find(watch);
    if (!watched || registry.find_state(state.module + ".mod_watch")) continue;
    List items = state.arguments.contains(require) ? state.arguments.get(require).as_list() : List();
    items.insert(items.end(), watched->as_list().begin(), watched->as_list().end());
    state.arguments.erase(watch);
    state.arguments.set(require, std::move(items));
  }
}

void add_declaration(std::vector<LowState>& states, const Block& block, const Declaration& declaration,
                     const Registry& registry, Errors& passed_over) {
  LowState common{block.id,
                  block.id,
                  declaration.module,
                  declaration.function().str(),
                  declaration.pos,
                  block.sls,
                  block.saltenv,
                  block.included_from,
                  {}};
  common.arguments.reserve(declaration.items.size());
  List names;
  for (const Value& item : declaration.items) {
    if (!item.is_dict()) continue;
    set_arguments(common, item.as_dict(), passed_over);
    if (const Value* more = item.as_dict().find("names")) {
      names.insert(names.end(), more->as_list().begin(), more->as_list().end());
    }
  }
  if (names.empty()) {
    watch_to_require(states.emplace_back(std::move(common)), registry);
    return;
  }
  std::unordered_set<std::string> seen;
  for (const Value& entry : names) {
    LowState state = with_name(common, entry, passed_over);
    if (!seen.insert(state.name.str()).second) continue;
    state.place_in_names = static_cast<int>(seen.size());
    watch_to_require(states.emplace_back(std::move(state)), registry);
  }
}

}  // namespace

std::string LowState::tag() const { return module + "_|-" + id.str() + "_|-" + name.str() + "_|-" + function; }

Value LowState::to_value() const {
  static const struct {
    Value state = "state", name = "name", sls = "__sls__", saltenv = "__env__", id = "__id__", function = "fun";
  } keys;
  Dict chunk;
  chunk.reserve(arguments.size() + sizeof keys / sizeof(Value));
  chunk.set(keys.state, module);
  chunk.set(keys.name, name);
  chunk.set(keys.sls, sls);
  chunk.set(keys.saltenv, saltenv);
  if (!included_from.empty()) chunk.set("__sls_included_from__", included_from);
  chunk.set(keys.id, id);
  chunk.update(arguments);
  chunk.set(keys.function, function);
  return chunk;
}

std::vector<LowState> flatten(HighState& high, const Registry& registry) {
  std::vector<LowState> states;
  states.reserve(high.blocks.size());
  for (const Block& block : high.blocks) {
    try {
      for (const Declaration& declaration : block.declarations)
        add_declaration(states, block, declaration, registry, high.passed_over);
    } catch (Error& error) {
      high.errors.push_back(error.note(block.id.pos(), "in state '{}' in SLS '{}'", block.id, block.sls));
    }
  }
  return states;
}

}  // namespace brine::state
