#include "base/mask.h"

namespace brine {
namespace {

void mask_in_place(Value& value) {
  if (value.is_dict()) {
    for (auto& entry : value.edit_dict()) mask_in_place(entry.value);
  } else if (value.is_sequence()) {
    for (Value& item : value.edit_list()) mask_in_place(item);
  } else if ((value.is_string() || value.is_bytes()) && value.truthy()) {
    value = "**********";
  }
}

}  // namespace

Value masked(const Value& value) {
  Value copy = value.deep_copy();
  mask_in_place(copy);
  return copy;
}

}  // namespace brine
