#pragma once

#include "base/value.h"

/// Python's aliasing: a change that every copy of a Value sees, as with `{% do settings.update(more) %}`. It is for
/// the template language, and for the functions that templates call to change their argument. So whoever hands data to
/// a template gives it a deep_copy() of anything that must stay as it is.
namespace brine {

inline List& aliased_list(const Value& value) { return const_cast<List&>(value.as_list()); }
inline Dict& aliased_dict(const Value& value) { return const_cast<Dict&>(value.as_dict()); }

/// merge_into() of base/data.h, but every copy of `target`, and of the dicts inside it, sees the result.
void merge_into_aliased(const Value& target, const Dict& incoming, bool merge_lists);

}  // namespace brine
