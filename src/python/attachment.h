#pragma once

#include <memory>

#include "function/context.h"

namespace brine::python {

class TreeCode;

struct Use {
  /// What the Context's functions are: "modules", or "runners".
  std::string_view functions = "modules";
  /// Nothing passes between this and any other use, as one minion's pillar needs. Otherwise a thread has one Python.
  bool is_isolated = false;
};

/// While this lives, the Context has the tree's own code in front of its built-in functions. It costs next to nothing
/// until some is needed.
class Attachment {
 public:
  explicit Attachment(Context& context, Use use = {});
  Attachment(const Attachment&) = delete;
  Attachment& operator=(const Attachment&) = delete;
  ~Attachment();

  /// What the tree's `_grains` give, in the order in which they count. A failure is logged.
  List grains();

 private:
  Context& context_;
  const Registry* built_in_;
  Extensions* outer_;
  std::shared_ptr<TreeCode> code_;
};

/// Whether the tree may have put its own in the place of a built-in function.
bool may_replace(const config::Config& config, std::string_view function);

}  // namespace brine::python
