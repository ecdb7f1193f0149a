#pragma once

#include <string_view>

#include "base/value.h"

namespace brine {

/// Follows a path such as "users:0:name" through dicts and lists, as Salt does: a step may be a key, a number that
/// is a key, an index, or a key of a dict inside a list. Null when something on the way is missing.
const Value* traverse(const Value& data, std::string_view path, std::string_view delimiter = ":");

/// Lays `incoming` over `target`, dicts key by key. Lists are replaced or, with `merge_lists`, gain the
/// items that they lack. `target` may come to share containers with `incoming`.
void merge_into(Dict& target, const Dict& incoming, bool merge_lists = false);

/// Merges by one of Salt's strategies (smart, recurse, overwrite, list, aggregate, none) and changes neither input.
Value merge_by_strategy(const Value& base, const Value& incoming, std::string_view strategy, bool merge_lists);

/// For what may be written as one item or as a list of them. None gives no items.
List to_list(const Value& value);

/// The str() of each item of a list; a scalar gives one item and None gives none.
Strings to_strings(const Value& value);

/// Like to_strings(), but a string is first split at commas, and each piece is trimmed.
Strings comma_list(const Value& value);

/// A dict's entries ordered by key; by their text where the keys cannot be compared.
std::vector<const Dict::Entry*> sorted_entries(const Dict& dict);

}  // namespace brine
