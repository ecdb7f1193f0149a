#include "state/amend.h"

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "state/requisite.h"

namespace brine::state {
namespace {

/// A declaration, by where it stands, since blocks gain declarations as they are extended.
struct Place {
  std::size_t block;
  std::string module;

  bool operator==(const Place&) const = default;
};

/// Finds declarations the way `extend` and the `_in` requisites name them.
class Index {
 public:
  explicit Index(HighState& high) : high_(high) {
    for (std::size_t block = 0; block < high.blocks.size(); ++block) by_id_.emplace(high.blocks[block].id.str(), block);
  }

  Block* find_id(const std::string& id) const {
    const auto found = by_id_.find(id);
    return found == by_id_.end() ? nullptr : &high_.blocks[found->second];
  }

  std::vector<Place> find(const Reference& reference) {
    if (Block* block = reference.module == "sls" ? nullptr : find_id(reference.name)) {
      if (auto places = places_in(*block, reference.module); !places.empty()) return places;
    }
    if (!indexed_) index_names();
    const auto& table = reference.module == "sls" ? by_sls_ : by_name_;
    std::vector<Place> places;
    const auto take = [&](const std::vector<Place>& candidates) {
      for (const Place& place : candidates) {
        const bool any_module = reference.module == "sls" || reference.module == "id";
        if (any_module || place.module == reference.module) places.push_back(place);
      }
    };
    if (const auto exact = table.find(reference.name); exact != table.end()) take(exact->second);
    return places.empty() ? find_by_any_argument(reference) : places;
  }

  Declaration& at(const Place& place) const { return *high_.blocks[place.block].find(place.module); }

  Strings ids() const {
    Strings all;
    for (const Block& block : high_.blocks) all.push_back(block.id.str());
    return all;
  }

 private:
  std::vector<Place> places_in(const Block& block, const std::string& module) const {
    std::vector<Place> places;
    for (const Declaration& declaration : block.declarations) {
      if (module != "id" && module != declaration.module) continue;
      places.push_back({static_cast<std::size_t>(&block - high_.blocks.data()), declaration.module});
    }
    return places;
  }

  void index_names() {
    indexed_ = true;
    for (const Block& block : high_.blocks) {
      for (const Place& place : places_in(block, "id")) {
        by_sls_[block.sls].push_back(place);
        if (const Value* name = at(place).find("name")) by_name_[name->str()].push_back(place);
        const Value* names = at(place).find("names");
        for (const Value& name : names ? names->as_list() : List()) {
          by_name_[name.is_dict() && name.truthy() ? name.as_dict().begin()->key.str() : name.str()].push_back(place);
        }
      }
    }
  }

  /// As a last resort, Salt takes a state of the module in which any argument has that value.
  std::vector<Place> find_by_any_argument(const Reference& reference) const {
    const Value wanted = reference.name;
    const auto has_value = [&](const Value& item) {
      return item.is_dict() && item.as_dict().size() == 1 && item.as_dict().begin()->value == wanted;
    };
    std::vector<Place> places;
    if (reference.module == "id") return places;
    for (const Block& block : high_.blocks) {
      for (const Place& place : places_in(block, reference.module)) {
        if (std::any_of(at(place).items.begin(), at(place).items.end(), has_value)) places.push_back(place);
      }
    }
    return places;
  }

  HighState& high_;
  std::unordered_map<std::string, std::size_t> by_id_;
  std::unordered_map<std::string, std::vector<Place>> by_name_;
  std::unordered_map<std::string, std::vector<Place>> by_sls_;
  bool indexed_ = false;
};

/// Gives an argument a new value. Other states that share the item through a YAML anchor keep theirs.
void set_argument(Declaration& declaration, const Value& name, const Value& value) {
  for (auto item = declaration.items.rbegin(); item != declaration.items.rend(); ++item) {
    if (!item->is_dict() || !item->as_dict().find_entry(name)) continue;
    *item->edit_dict().find_entry(name) = {name, value};
    return;
  }
  declaration.items.emplace_back(Dict{{name, value}});
}

/// A requisite's items, from the list or the dict in which they are written.
List items_of(const Value& requisite) {
  if (!requisite.is_dict()) return requisite.is_none() ? List() : requisite.as_list();
  List items;
  for (const Dict::Entry& entry : requisite.as_dict()) items.emplace_back(Dict{entry});
  return items;
}

void add_requisites(Declaration& declaration, const Value& keyword, const List& added) {
  const Value* present = declaration.find(keyword.as_string());
  List items = present ? items_of(*present) : List();
  items.insert(items.end(), added.begin(), added.end());
  set_argument(declaration, keyword, std::move(items));
}

void extend_declaration(Declaration& target, const Declaration& extension) {
  for (const Value& item : extension.items) {
    if (item.is_string()) {
      std::replace_if(
          target.items.begin(), target.items.end(), [](const Value& old) { return old.is_string(); }, item);
      continue;
    }
    for (const auto& [name, value] : item.as_dict()) {
      if (name == Value("name")) {
        std::erase_if(target.items, [](const Value& old) { return !old["names"].is_none(); });
      }
      if (lists_references(name.as_string())) {
        add_requisites(target, name, items_of(value));
      } else {
        set_argument(target, name, value);
      }
    }
  }
}

bool excludes_sls(const HighState& high, const std::string& sls) {
  return std::any_of(high.exclusions.begin(), high.exclusions.end(), [&](const Value& exclusion) {
    return exclusion["sls"].truthy() && glob_match(exclusion["sls"].str(), sls);
  });
}

Block& block_to_extend(HighState& high, Index& index, const Block& extension) {
  const std::string id = extension.id.str();
  if (Block* block = index.find_id(id)) return *block;
  const auto places = index.find({extension.declarations.front().module, id, {}});
  if (places.size() == 1) return high.blocks[places.front().block];
  throw Error(extension.id.pos(),
              "Cannot extend ID '{}' in '{}:{}'. It is not part of the high state. This is likely due to a missing "
              "include statement or an incorrectly typed ID",
              id, extension.saltenv, extension.sls)
      .suggest(id, index.ids());
}

void apply_extension(HighState& high, Index& index, const Block& extension) {
  if (extension.declarations.empty() || excludes_sls(high, extension.sls)) return;
  Block& block = block_to_extend(high, index, extension);
  block.extended_at.push_back(extension.id.pos());
  for (const Declaration& declaration : extension.declarations) {
    if (Declaration* target = block.find(declaration.module)) {
      extend_declaration(*target, declaration);
    } else if (declaration.function().is_none()) {
      throw Error(declaration.pos, "ID '{}' has no '{}' state to extend, and this names no function", block.id,
                  declaration.module);
    } else {
      block.declarations.push_back(declaration);
    }
  }
}

void apply_extensions(HighState& high) {
  Index index(high);
  for (const Block& extension : std::exchange(high.extensions, {})) {
    try {
      apply_extension(high, index, extension);
    } catch (const Error& error) {
      high.errors.push_back(error);
    }
  }
}

/// Collects what states hand to each other, and gives it out at the end, so that nothing is passed along a chain.
class Exchange {
 public:
  Exchange(HighState& high, Index& index) : high_(high), index_(index) {}

  void collect(const Place& source, const Value& keyword, const Value& references) {
    const std::string_view name = keyword.as_string();
    const auto reverse = find_reverse_requisite(name);
    if (!reverse && name != "use" && name != "use_in") return;
    for (const Value& item : items_of(references)) {
      const auto reference = Reference::parse(item);
      if (!reference) continue;
      for (const Place& other : resolve(source, keyword, *reference)) {
        if (reverse) {
          attach(other, *reverse, source, reference->pos);
        } else if (name == "use") {
          lend_arguments(other, source);
        } else {
          lend_arguments(source, other);
        }
      }
    }
  }

  void give_out() {
    for (const auto& [key, gifts] : gifts_) {
      const List& parts = key.as_list();
      Declaration& declaration = index_.at({static_cast<std::size_t>(parts[0].as_int()), parts[1].as_string()});
      if (lists_references(parts[2].as_string())) {
        add_requisites(declaration, parts[2], gifts.as_list());
      } else {
        set_argument(declaration, parts[2], gifts.as_list().back());
      }
    }
  }

 private:
  std::vector<Place> resolve(const Place& source, const Value& keyword, const Reference& reference) {
    auto places = index_.find(reference);
    if (!places.empty() || (reference.module == "sls" && high_.includer_of.contains(reference.name))) return places;
    const Block& block = high_.blocks[source.block];
    Error error(reference.pos, "Referenced state does not exist for requisite [{}: ({}: {})] in state [{}] in SLS [{}]",
                keyword, reference.module, reference.name, block.id, block.sls);
    error.suggest(reference.name, index_.ids());
    // Trees rely on Salt passing over these forms when the state that they name is not part of the run.
    const bool optional = reference.module == "id" || reference.module == "sls" || keyword.str().starts_with("use") ||
                          keyword == Value("listen_in");
    if (!optional) throw std::move(error);
    high_.passed_over.push_back(std::move(error));
    return places;
  }

  void give(const Place& receiver, const Value& argument, const Value& value) {
    const Value key = Value::tuple({receiver.block, receiver.module, argument});
    Dict::Entry* known = gifts_.find_entry(key);
    (known ? known->value : gifts_.set(key, List())).edit_list().push_back(value);
  }

  void attach(const Place& receiver, Requisite requisite, const Place& source, Pos pos) {
    Value module = source.module;
    module.set_pos(pos);
    give(receiver, name_of(requisite), Dict{{module, high_.blocks[source.block].id}});
  }

  void lend_arguments(const Place& lender, const Place& borrower) {
    for (const Value& item : index_.at(lender).items) {
      if (!item.is_dict()) continue;
      for (const auto& [name, value] : item.as_dict()) {
        const std::string& text = name.as_string();
        if (text == "name" || text == "names" || lists_references(text) || index_.at(borrower).find(text)) continue;
        give(borrower, name, value);
      }
    }
  }

  HighState& high_;
  Index& index_;
  Dict gifts_;  // (block, module, argument) to the values given
};

void exchange_arguments(HighState& high, Index& index) {
  Exchange exchange(high, index);
  for (std::size_t block = 0; block < high.blocks.size(); ++block) {
    for (const Declaration& declaration : high.blocks[block].declarations) {
      for (const Value& item : declaration.items) {
        if (!item.is_dict()) continue;
        try {
          for (const auto& [name, value] : item.as_dict()) exchange.collect({block, declaration.module}, name, value);
        } catch (const Error& error) {
          high.errors.push_back(error);
        }
      }
    }
  }
  exchange.give_out();
}

void apply_exclusions(HighState& high) {
  if (high.exclusions.empty()) return;
  std::erase_if(high.blocks, [&](const Block& block) {
    return excludes_sls(high, block.sls) || std::any_of(high.exclusions.begin(), high.exclusions.end(),
                                                        [&](const Value& item) { return item["id"] == block.id; });
  });
  // Unlike a file that renders to nothing, one that is excluded cannot be required.
  std::erase_if(high.includer_of, [&](const auto& entry) { return excludes_sls(high, entry.first); });
  high.exclusions.clear();
}

}  // namespace

void amend(HighState& high) {
  if (!high.extensions.empty()) apply_extensions(high);
  Index index(high);  // a new one, because extensions may have changed names
  exchange_arguments(high, index);
  apply_exclusions(high);
}

}  // namespace brine::state
