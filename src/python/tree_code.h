#pragma once

#include <deque>
#include <map>

#include "function/extensions.h"
#include "function/registry.h"
#include "python/attachment.h"
#include "python/functions.h"
#include "python/session.h"

namespace brine::python {

/// Decides who supplies each name: the tree, then Brine, then the Salt of `python_fallback`.
class TreeCode final : public FunctionSource, public Extensions, public Helper {
 public:
  TreeCode(Context& context, Use use);
  ~TreeCode() override;

  const Registry& registry() const { return registry_; }
  List grains();
  /// Null when the name is built in, or nobody's.
  const PythonCallable* find(std::string_view kind, std::string_view name);
  bool has_declined(std::string_view kind, std::string_view name);
  /// Runs a function that a lookup gave. `dunders` become globals of its module.
  Value invoke(Context& context, const PythonCallable& callable, const Args& args, const Dict& dunders = {});

  const Function* find_function(std::string_view name) const override;
  const StateFunction* find_state(std::string_view name) const override;
  Strings function_names() const override;
  Strings state_names() const override;

  bool has(std::string_view kind, const std::string& name) override;
  Value call(Context& context, std::string_view kind, const std::string& name, Args args) override;
  std::string why_missing(std::string_view kind, std::string_view name) override;
  bool extends_jinja() override;
  void reload() override;

  Context& current_context() override { return *current_; }
  Value answer(Context& context, const std::string& question, const List& details) override;

 private:
  /// What Python said of one module.
  struct Listing {
    Dict functions;  // by their full names
    std::string reason;
    bool has_declined = false;  // the reason lies with this machine, and not in the code
    unsigned machine_generation = 0;
  };

  struct Kind {
    Strings folders;
    std::optional<Dict> texts{};
    std::map<std::string, bool, std::less<>> may_supply{};
    std::map<std::string, Listing> listings{};
    std::map<std::string, Listing> fallback_listings{};
    std::map<std::string, const PythonCallable*, std::less<>> found{};
  };

  Kind& kind_named(std::string_view kind);
  const Dict& texts_of(std::string_view kind);
  bool is_built_in(std::string_view kind, std::string_view name) const;
  bool should_ask_tree(std::string_view kind, std::string_view name);
  bool has_fallback_for(std::string_view kind) const;
  bool should_ask_fallback(std::string_view kind, std::string_view name) const;
  const Listing& listing(std::string_view kind, std::string_view name, bool of_fallback);
  const PythonCallable* remember(std::string_view kind, std::string_view name, Value description, bool of_fallback);
  Strings names(std::string_view kind);
  Session& session(bool of_fallback);
  /// A request for what there is, which runs no function.
  Value inquire(bool of_fallback, std::string_view operation, List details);
  Value request(Context& context, bool of_fallback, std::string_view operation, List details, Pos pos = {});

  Context* current_;
  const Use use_;
  const Registry& built_in_;
  const Registry registry_;
  const bool has_fallback_;
  std::shared_ptr<Session> session_;
  std::shared_ptr<Session> fallback_session_;
  std::map<std::string, Kind, std::less<>> kinds_;
  std::deque<PythonCallable> callables_;  // also those of before a reload, which may still be running
  std::optional<bool> extends_jinja_;
};

}  // namespace brine::python
