#pragma once

#include "jinja/library.h"

namespace brine::render {

/// Jinja's library with Salt's filters, tests, functions and tags.
const jinja::Library& salt_library();
/// The same, but any other filter or test is looked for in the tree's own Python.
const jinja::Library& extended_library();

void add_collection_filters(jinja::NativeTable& filters);
void add_iteration_filters(jinja::NativeTable& filters);
void add_machine_filters(jinja::NativeTable& filters);
void add_network_filters(jinja::NativeTable& filters);
void add_random_filters(jinja::NativeTable& filters);
void add_serializer_filters(jinja::NativeTable& filters);
void add_text_filters(jinja::NativeTable& filters);

/// The test `match`.
Value matches_regex(jinja::Call& call);
/// Python's repr() of a string, unless YAML would read that differently.
std::string yaml_safe_repr(const Value& text);

/// Gives a jinja::Unknown in place of the answer of `native`, where an Observer forbids asking the machine.
Value ask_machine(jinja::Call& call, jinja::Native native);

template <jinja::Native Filter>
Value from_machine(jinja::Call& call) {
  return ask_machine(call, Filter);
}

}  // namespace brine::render
