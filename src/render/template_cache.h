#pragma once

#include <memory>
#include <string>

#include "jinja/template.h"

namespace brine::render {

/// Parses the bytes of the file `name`, unless the same bytes were parsed before. Comparing the content costs about as
/// much as asking for the file's times, and cannot miss a quick change. Threads share the cache, which is bounded.
std::shared_ptr<const jinja::Template> parsed_template(const std::string& name, std::string bytes,
                                                       const jinja::Syntax& syntax, const jinja::Library& library);

}  // namespace brine::render
