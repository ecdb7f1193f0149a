#pragma once

#include <optional>
#include <string_view>

#include "base/value.h"
#include "formats/yaml_watch.h"

/// The two readers behind parse_yaml().
namespace brine::formats {

/// Reads the YAML that most documents keep to: block and flow collections, scalars of every style, and comments. It
/// gives what read_any_yaml() would, positions included, or else nothing: for an anchor, a tag, a merge, an explicit
/// key, a tab or an unusual character in the layout, and for every mistake.
std::optional<Value> read_common_yaml(std::string_view text, const SourceMap& origin);

/// Through libyaml, which decides what is valid, as it does for Salt.
Value read_any_yaml(std::string_view text, const SourceMap& origin, const TypingWatcher& watcher = {});

}  // namespace brine::formats
