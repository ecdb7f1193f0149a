#include "state/high_state.h"

#include <algorithm>

#include "base/data.h"
#include "base/text.h"
#include "state/requisite.h"

namespace brine::state {
namespace {

Value positioned(Value value, Pos pos) {
  value.set_pos(pos);
  return value;
}

class BlockParser {
 public:
  BlockParser(const Value& id, const Block& origin, bool is_extension, Errors& passed_over)
      : block_{id, origin.sls, origin.saltenv, origin.included_from},
        is_extension_(is_extension),
        passed_over_(passed_over) {}

  Block parse(const Value& body) {
    if (!block_.id.is_string()) {
      throw Error(block_.id.pos(),
                  "ID '{}' in SLS '{}' is not formed as a string, but is type {}. It may need to be quoted.", block_.id,
                  block_.sls, block_.id.type_name());
    }
    if (body.is_string() && contains(body.as_string(), ".")) {
      add_declaration(body, List());
    } else if (body.is_dict()) {
      add_declarations(body.as_dict());
    } else {
      throw Error(block_.id.pos(), "ID {} in SLS {} is not a dictionary", block_.id, block_.sls);
    }
    return std::move(block_);
  }

 private:
  Error describe(Pos pos, std::string_view problem) const {
    return Error(pos ? pos : block_.id.pos(), "ID '{}' in SLS '{}' {}", block_.id, block_.sls, problem);
  }

  [[noreturn]] void fail(Pos pos, std::string_view problem) const { throw describe(pos, problem); }
  void pass_over(Pos pos, std::string_view problem) const { passed_over_.push_back(describe(pos, problem)); }

  void add_declarations(const Dict& body) {
    if (body.contains("__sls__")) block_.sls = body.get("__sls__").str();
    if (body.contains("__env__")) block_.saltenv = body.get("__env__").str();
    // Under one ID, Salt runs "module: [function]" before "module.function:", whichever was written first.
    for (const bool dotted : {false, true}) {
      for (const auto& [key, items] : body) {
        const std::string name = key.str();
        if (!name.starts_with("__") && contains(name, ".") == dotted) add_declaration(key, items);
      }
    }
  }

  void add_declaration(const Value& key, const Value& items) {
    if (items.is_none()) {
      fail(key.pos(), fmt::format("contains a short declaration ({}) with a trailing colon. When not passing any "
                                  "arguments to a state, the colon must be omitted.",
                                  key));
    }
    if (!items.is_list())
      fail(key.pos(), fmt::format("is not formed as a list: each argument of '{}' needs a '- '", key));
    const Strings parts = split(key.str(), ".", 1);
    if (block_.find(parts[0])) fail(key.pos(), "contains multiple state declarations of the same type");

    Declaration declaration{parts[0], key.pos(), {}};
    declaration.items.reserve(items.as_list().size() + 2);  // the function and the order are yet to come
    declaration.items = items.as_list();
    if (parts.size() == 2) declaration.items.push_back(positioned(parts[1], key.pos()));
    std::erase_if(declaration.items, [this](const Value& item) { return says_nothing(item); });
    check_items(declaration);
    block_.declarations.push_back(std::move(declaration));
  }

  /// Whether an item is neither a function nor an argument. A list may hold arguments that were meant, so it stays.
  bool says_nothing(const Value& item) const {
    if (item.is_string() || item.is_dict() || (item.is_sequence() && item.truthy())) return false;
    if (!item.is_none())
      pass_over(item.pos(), fmt::format("has {} among its arguments, which is ignored", item.repr()));
    return true;
  }

  void check_items(Declaration& declaration) const {
    Strings functions;
    for (Value& item : declaration.items) {
      if (item.is_dict()) {
        check_arguments(item);
      } else if (!item.is_string()) {
        fail(item.pos(), fmt::format("has {} where an argument of the form 'name: value' must be", item.repr()));
      } else if (const Strings parts = split(item.as_string(), ":", 1); parts.size() == 2) {
        fail(item.pos(),
             fmt::format("has \"{}\", whose colon needs a space after it: \"{}: {}\"", item, parts[0], parts[1]));
      } else if (contains(strip(item.as_string()), " ")) {
        fail(item.pos(), fmt::format("names the function \"{}\", which has whitespace; perhaps this is an argument "
                                     "that is missing a \":\"",
                                     item));
      } else {
        functions.push_back(item.as_string());
      }
    }
    if (functions.empty() && !is_extension_) fail(declaration.pos, "has no function declared");
    if (functions.size() > 1) {
      fail(declaration.pos,
           "has too many functions declared. Please choose one of the following: " + join(functions, ", "));
    }
  }

  void check_arguments(Value& item) const {
    Dict mended;
    for (const auto& [key, value] : item.as_dict()) {
      if (!key.is_string()) fail(key.pos(), fmt::format("has {} as the name of an argument; it may need quotes", key));
      const std::string_view name = key.as_string();
      if (name == "names" || find_requisite(name)) {
        if (!value.is_list())
          fail(key.pos(), fmt::format("has a '{}' statement that needs to be formed as a list", name));
        if (name != "names") check_references(key, value.as_list());
      } else if (lists_references(name) && !value.is_none() && !value.is_dict()) {
        List usable = usable_references(key, value);
        check_references(key, usable);
        if (value != Value(usable)) mended.set(key, std::move(usable));
      }
    }
    if (!mended.empty()) item.edit_dict().update(mended);
  }

  /// Salt is lenient with `use` and the `_in` requisites: it takes what it understands.
  List usable_references(const Value& key, const Value& value) const {
    if (!value.is_list()) {
      pass_over(key.pos(), fmt::format("has a '{}' that is not a list, so it is ignored; write '- {}' on the next line",
                                       key, value));
      return {};
    }
    List usable;
    for (const Value& item : value.as_list()) {
      if (item.is_dict() && item.as_dict().size() > 1) {
        pass_over(item.pos(), fmt::format("has several states in one item of '{}', and only the first counts", key));
        usable.emplace_back(Dict{*item.as_dict().begin()});
      } else if (item.is_string() || (item.truthy() && (item.is_dict() || item.is_list()))) {
        usable.push_back(item);
      } else {
        pass_over(item.pos(), fmt::format("has {} in '{}', which names no state and is ignored", item.repr(), key));
      }
    }
    return usable;
  }

  void check_references(const Value& key, const List& items) const {
    try {
      for (const Value& item : items) Reference::parse(item);
    } catch (Error& error) {
      error.at(key.pos()).note(block_.id.pos(), "in state '{}' in SLS '{}'", block_.id, block_.sls);
      throw;
    }
  }

  Block block_;
  bool is_extension_;
  Errors& passed_over_;
};

void add_exclusion(HighState& high, const Value& item) {
  if (item.is_string()) {
    high.exclusions.emplace_back(Dict{{"sls", item}});
  } else if (item.is_dict() && item.as_dict().size() == 1 && (item["sls"].truthy() || item["id"].truthy())) {
    high.exclusions.push_back(item);
  } else {
    high.passed_over.push_back(
        Error(item.pos(), "an exclusion must be 'sls: name' or 'id: name', so {} excludes nothing", item.repr()));
  }
}

Value block_to_value(const Block& block) {
  Dict body;
  for (const Declaration& declaration : block.declarations) body.set(declaration.module, declaration.items);
  body.update({{"__sls__", block.sls}, {"__env__", block.saltenv}});
  if (!block.included_from.empty()) body.set("__sls_included_from__", block.included_from);
  return body;
}

}  // namespace

Value Declaration::function() const {
  const auto found = std::find_if(items.begin(), items.end(), [](const Value& item) { return item.is_string(); });
  return found == items.end() ? Value() : *found;
}

const Value* Declaration::find(std::string_view argument) const {
  for (auto item = items.rbegin(); item != items.rend(); ++item) {
    if (const Value* value = item->is_dict() ? item->as_dict().find(argument) : nullptr) return value;
  }
  return nullptr;
}

Declaration* Block::find(std::string_view module) {
  for (Declaration& declaration : declarations) {
    if (declaration.module == module) return &declaration;
  }
  return nullptr;
}

void HighState::add_document(const Dict& document, const Block& origin) {
  const auto add_block = [&](std::vector<Block>& list, const Dict::Entry& entry) {
    try {
      list.push_back(BlockParser(entry.key, origin, &list == &extensions, passed_over).parse(entry.value));
    } catch (const Error& error) {
      errors.push_back(error);
    }
  };
  for (const Dict::Entry& entry : document) {
    const std::string name = entry.key.str();
    if (name == "extend") {
      if (!entry.value.is_dict())
        throw Error(entry.key.pos(), "Extension value in SLS '{}' is not a dictionary", origin.sls);
      for (const Dict::Entry& extension : entry.value.as_dict()) add_block(extensions, extension);
    } else if (name == "exclude") {
      if (!entry.value.is_list()) {
        throw Error(entry.key.pos(), "Exclude Declaration in SLS {} is not formed as a list", origin.sls);
      }
      for (const Value& item : entry.value.as_list()) add_exclusion(*this, item);
    } else if (name != "include" && !name.starts_with("__")) {
      add_block(blocks, entry);
    }
  }
}

void HighState::check_unique_ids() {
  std::unordered_map<std::string_view, const Block*> seen;
  for (const Block& block : blocks) {
    const auto [place, is_new] = seen.emplace(block.id.as_string(), &block);
    if (is_new) continue;
    const Block& first = *place->second;
    errors.push_back(Error(block.id.pos(),
                           "Detected conflicting IDs, SLS IDs need to be globally unique. The conflicting ID is '{}' "
                           "and is found in SLS '{}:{}' and SLS '{}:{}'",
                           block.id, first.saltenv, first.sls, block.saltenv, block.sls)
                         .note(first.id.pos(), "first declared here"));
  }
}

Value HighState::to_value() const {
  Dict high;
  for (const Block& block : blocks) high.set(block.id, block_to_value(block));
  List extended;
  for (const Block& block : extensions) extended.emplace_back(Dict{{block.id, block_to_value(block)}});
  if (!extended.empty()) high.set("__extend__", std::move(extended));
  if (!exclusions.empty()) high.set("__exclude__", exclusions);
  return high;
}

}  // namespace brine::state
