#pragma once

#include <string>
#include <string_view>

#include "base/value.h"
#include "jinja/library.h"

/// A Value as text, within the limits of the render.
namespace brine::jinja {

/// Python's str().
std::string to_text(const Value& value, EntrySpelling spell_entry = nullptr);
/// Python's repr().
std::string to_repr(const Value& value);
/// Python's pprint.pformat().
std::string pretty_print(const Value& value);

/// Refuses data that would be too large once written out, which sharing can make of a small value.
void check_data_size(const Value& value);

/// The text of `value` made safe for HTML, unless it is marked as safe already.
std::string to_escaped(const Value& value);
/// `text` as bytes, markup or a plain string, whichever `model` is.
Value text_like(const Value& model, std::string text);

}  // namespace brine::jinja
