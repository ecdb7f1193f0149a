#pragma once

#include "formats/json.h"
#include "jinja/library.h"

/// Jinja's own filters, tests and functions, and the methods of Python's types.
namespace brine::jinja {

void add_text_filters(NativeTable& filters);
void add_html_filters(NativeTable& filters);
void add_number_filters(NativeTable& filters);
void add_sequence_filters(NativeTable& filters);
void add_tests(NativeTable& tests);
void add_functions(NativeTable& functions);

const NativeTable& string_methods();
/// Null for a kind of value that has none.
const NativeTable* methods_of(const Value& value);

/// Python's dict(*args, **kwargs).
Value make_dict(Call& call);
/// Python's dict.update() with a mapping or with pairs.
void update_dict(Runtime& runtime, const Value& target, const Value& source);
/// Python's sorted(): `items` in the order of `keys`, which has one for each.
List sorted_by(const List& items, const List& keys, bool reverse = false);
/// Python's int(text, base) and float(text); nothing where Python raises an error.
std::optional<Value> python_int(std::string_view text, int base = 10);
std::optional<double> python_float(std::string_view text);
/// The `indent` argument of a filter that writes JSON.
std::optional<int> json_indent(const Value& indent);
/// JSON that can stand inside HTML.
std::string html_safe_json(const Value& value, const formats::JsonStyle& style);
/// A number below `bound`, from the kernel's generator.
std::uint64_t random_below(std::uint64_t bound);

}  // namespace brine::jinja
