#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>

#include "function/registry.h"

namespace brine::python {

class TreeCode;

/// The functions and states that were taken from Python, by where they come from. Threads may share one.
class Origins {
 public:
  void add(const std::string& origin, const std::string& name);
  /// {origin: [names]}, all sorted.
  Dict all() const;

 private:
  mutable std::mutex mutex_;
  std::map<std::string, std::set<std::string>> names_;
};

struct Use {
  /// What the Context's functions are: "modules", or "runners".
  std::string_view functions = "modules";
  /// Nothing passes between this and any other use, as one minion's pillar needs. Otherwise a thread has one Python.
  bool is_isolated = false;
  /// What the code prints goes to standard output, and not to standard error.
  bool prints = false;
  Origins* origins = nullptr;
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
  /// One of the tree's `_runners`, whatever the Context's functions are; null when it has none of that name.
  const Function* find_runner(std::string_view name);
  /// After a lookup has failed: whether the module only declined to load here, and so may be there on a minion.
  bool has_declined(std::string_view kind, std::string_view name);

 private:
  Context& context_;
  const Registry* built_in_;
  Extensions* outer_;
  std::shared_ptr<TreeCode> code_;
};

/// Says whether the tree may have put its own in the place of a built-in function. It reads the modules again only
/// when one of their files has changed.
class Replacements {
 public:
  bool may_replace(const config::Config& config, std::string_view function);

 private:
  std::optional<std::string> versions_;
  std::map<std::string, bool> by_module_;
};

}  // namespace brine::python
