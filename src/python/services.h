#pragma once

#include <string>

#include "function/context.h"

/// What Brine does for Python: its `__salt__` and `__states__`, and the work behind the `salt` package.
namespace brine::python {

class Session;

/// `part` is "opts", "grains" or "pillar".
Value data_for_python(Context& context, Session& session, const std::string& part);

/// Throws for a question that it does not know.
Value serve(Context& context, const Registry& built_in, const std::string& question, const List& details);

/// Gives the setting `test` a value for a while.
class DryRunSetting {
 public:
  DryRunSetting(Context& context, bool is_dry);
  DryRunSetting(const DryRunSetting&) = delete;
  DryRunSetting& operator=(const DryRunSetting&) = delete;
  ~DryRunSetting();

 private:
  Context& context_;
  config::Config outer_;
};

}  // namespace brine::python
