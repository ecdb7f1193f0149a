#include "base/data.h"

#include <algorithm>

#include "base/aliasing.h"
#include "base/error.h"
#include "base/text.h"

namespace brine {
namespace {

/// YAML reads keys such as 443 and true as numbers and booleans, yet a path can only spell them.
std::optional<Value> typed_key(std::string_view step) {
  if (const auto number = parse_int(step)) return *number;
  if (const auto number = parse_float(step)) return *number;
  const std::string word = to_lower(step);
  if (word == "true" || word == "yes" || word == "on") return true;
  if (word == "false" || word == "no" || word == "off") return false;
  return std::nullopt;
}

const Value* step_into_dict(const Dict& dict, std::string_view step) {
  if (const Value* found = dict.find(step)) return found;
  const auto key = typed_key(step);
  const Dict::Entry* entry = key ? dict.find_entry(*key) : nullptr;
  return entry ? &entry->value : nullptr;
}

const Value* step_into_list(const List& list, std::string_view step) {
  const auto index = parse_int(step);
  for (const Value& item : list) {
    if (!item.is_dict()) continue;
    if (const Dict::Entry* entry = item.as_dict().find_entry(index ? Value(*index) : Value(step))) return &entry->value;
  }
  const auto size = static_cast<std::int64_t>(list.size());
  if (!index || *index >= size || *index < -size) return nullptr;
  return &list[*index < 0 ? *index + size : *index];
}

Value with_missing_items(const List& base, const List& incoming, Pos pos) {
  Value merged = base;
  for (const Value& item : incoming) {
    if (std::find(base.begin(), base.end(), item) == base.end()) merged.edit_list().push_back(item);
  }
  merged.set_pos(pos);
  return merged;
}

struct Merging {
  bool lists;
  bool aliased;
};

void merge_at_depth(Dict& target, const Dict& incoming, Merging how, int depth) {
  if (depth > max_value_depth) throw Error("data is nested more than {} deep, or contains itself", max_value_depth);
  for (std::size_t number = 0; number < incoming.size(); ++number) {
    // Copies, because the two sides may share containers, so that changing one moves the other's entries.
    const Dict::Entry entry = incoming.begin()[number];
    Dict::Entry* old = target.find_entry(entry.key);
    if (old && old->value.is_dict() && entry.value.is_dict()) {
      Dict& inner = how.aliased ? aliased_dict(old->value) : old->value.edit_dict();
      const Value held = old->value;  // an alias inside it may replace the entry meanwhile
      merge_at_depth(inner, entry.value.as_dict(), how, depth + 1);
    } else if (how.lists && old && old->value.is_list() && entry.value.is_list()) {
      old->value = with_missing_items(old->value.as_list(), entry.value.as_list(), entry.value.pos());
    } else {
      target.set(entry.key, entry.value);
    }
  }
}

/// Salt's "list" keeps both values of a shared key, and only the keys of the first.
void pair_up(Dict& target, const Dict& incoming) {
  for (auto& [key, value] : target) {
    if (const Dict::Entry* other = incoming.find_entry(key)) value = List{value, other->value};
  }
}

}  // namespace

const Value* traverse(const Value& data, std::string_view path, std::string_view delimiter) {
  if (delimiter.empty()) throw Error("the delimiter is empty");
  const Value* at = &data;
  while (true) {
    const std::size_t end = path.find(delimiter);
    const std::string_view step = path.substr(0, end);
    if (at->is_dict()) {
      at = step_into_dict(at->as_dict(), step);
    } else {
      at = at->is_sequence() ? step_into_list(at->as_list(), step) : nullptr;
    }
    if (!at || end == std::string_view::npos) return at;
    path.remove_prefix(end + delimiter.size());
  }
}

void merge_into(Dict& target, const Dict& incoming, bool merge_lists) {
  merge_at_depth(target, incoming, {.lists = merge_lists, .aliased = false}, 0);
}

void merge_into_aliased(const Value& target, const Dict& incoming, bool merge_lists) {
  merge_at_depth(aliased_dict(target), incoming, {.lists = merge_lists, .aliased = true}, 0);
}

Value merge_by_strategy(const Value& base, const Value& incoming, std::string_view strategy, bool merge_lists) {
  Value merged = base.deep_copy();
  if (strategy == "smart" || strategy == "recurse" || strategy == "none") {
    merge_into(merged.edit_dict(), incoming.as_dict(), merge_lists);
  } else if (strategy == "overwrite" || strategy == "aggregate") {
    // Without the yamlex renderer's !aggregate tags, "aggregate" merges the top level alone.
    merged.edit_dict().update(incoming.as_dict());
  } else if (strategy == "list") {
    pair_up(merged.edit_dict(), incoming.as_dict());
  } else {
    throw Error("'{}' is not a merging strategy", strategy)
        .suggest(strategy, {"smart", "recurse", "overwrite", "list", "aggregate", "none"});
  }
  return merged;
}

List to_list(const Value& value) {
  if (value.is_none()) return {};
  return value.is_sequence() ? value.as_list() : List{value};
}

Strings to_strings(const Value& value) {
  if (value.is_none()) return {};
  if (!value.is_sequence()) return {value.str()};
  Strings items;
  for (const Value& item : value.as_list()) items.push_back(item.str());
  return items;
}

Strings comma_list(const Value& value) {
  if (!value.is_string()) return to_strings(value);
  Strings items;
  for (const std::string& piece : split(value.as_string(), ",")) {
    if (!strip(piece).empty()) items.emplace_back(strip(piece));
  }
  return items;
}

std::vector<const Dict::Entry*> sorted_entries(const Dict& dict) {
  std::vector<const Dict::Entry*> entries;
  bool all_strings = true;
  bool all_numbers = true;
  for (const Dict::Entry& entry : dict) {
    entries.push_back(&entry);
    all_strings = all_strings && entry.key.is_string();
    all_numbers = all_numbers && (entry.key.is_number() || entry.key.is_bool());
  }
  std::stable_sort(entries.begin(), entries.end(), [&](const Dict::Entry* left, const Dict::Entry* right) {
    return all_strings || all_numbers ? compare(left->key, right->key) < 0 : left->key.str() < right->key.str();
  });
  return entries;
}

}  // namespace brine
