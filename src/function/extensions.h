#pragma once

#include <string>
#include <string_view>

#include "base/value.h"

namespace brine {

class Context;

/// A tree's own code. Its functions and states are in the Context's registry; this reaches the other kinds. A `kind` is
/// the name of a folder without its underscore, such as "renderers", and a `name` is "module.function".
class Extensions {
 public:
  virtual ~Extensions() = default;

  virtual bool has(std::string_view kind, const std::string& name) = 0;
  /// Under an Observer, the answer is a jinja::Unknown when the code would have asked or changed the machine.
  virtual Value call(Context& context, std::string_view kind, const std::string& name, Args args) = 0;
  /// A clause that says why a module of the tree does not supply `name`; empty when there is nothing to say.
  virtual std::string why_missing(std::string_view kind, std::string_view name) = 0;
  /// Whether any module seems to add to Jinja. They are then of the kinds "filters" and "tests".
  virtual bool extends_jinja() = 0;
  /// Has every module loaded anew when it is next needed.
  virtual void reload() = 0;
};

}  // namespace brine
