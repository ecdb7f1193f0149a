#include "modules/grains/filter_by.h"

#include "base/aliasing.h"
#include "base/data.h"
#include "base/error.h"
#include "base/text.h"

namespace brine::modules {
namespace {

Value choose(const Value& data, const FilterByArgs& args) {
  const Value* found = traverse(data, args.path);
  for (const Value& candidate : !found ? List() : found->is_list() ? found->as_list() : List{*found}) {
    for (const auto& [pattern, choice] : args.choices) {
      if (!glob_match(pattern.str(), candidate.str())) continue;
      if (!choice.is_none()) return choice;
      break;
    }
  }
  const Dict::Entry* fallback = args.choices.find_entry(args.fallback);
  return fallback ? fallback->value : Value();
}

}  // namespace

Value with_merged(const Value& choice, const Value& merge, bool merge_lists) {
  if (!merge.truthy()) return choice;
  if (!merge.is_dict()) throw Error("filter_by merge argument must be a dictionary.");
  if (choice.is_none()) return merge;
  merge_into_aliased(choice, merge.deep_copy().as_dict(), merge_lists);  // in place: formulas rely on it
  return choice;
}

Value filter_by(const Value& data, const FilterByArgs& args) {
  Value choice = choose(data, args);
  if (const Dict::Entry* base = args.base.truthy() ? args.choices.find_entry(args.base) : nullptr) {
    if (choice.is_none()) {
      choice = base->value;
    } else if (base->value.is_dict()) {
      if (!choice.is_dict()) throw Error("filter_by default and look-up values must both be dictionaries.");
      choice = merge_by_strategy(base->value, choice, "recurse", false);
    }
  }
  return with_merged(choice, args.merge);
}

}  // namespace brine::modules
