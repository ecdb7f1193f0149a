#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "function/context.h"
#include "function/declaration.h"

namespace brine {

struct Plan;

/// A declared function, with its type erased.
template <class Result>
struct Callable {
  Signature signature;
  void (*body)() = nullptr;
  Result (*trampoline)(const Callable& self, Context&, const void* arguments) = nullptr;

  Result operator()(Context& context, const BoundArguments& arguments) const {
    return trampoline(*this, context, arguments.get());
  }
};

using Function = Callable<Value>;
using StateFunction = Callable<Plan>;

/// The functions and states of one module, such as "file", while they are being declared:
///
///     module.function("grains.get", &get, "Return one grain.")
///         .required("key", &GetArgs::key, "Name or path of the grain.")
///         .optional("default", &GetArgs::fallback, "Returned when the grain is missing.")
///         .example("salt '*' grains.get os");
///
/// A state named "<module>.mod_watch" answers `watch` and `listen`. It is given those arguments of the watching state
/// that it declares, and may declare `sfun` (that state's function) and `__reqs__` (what changed).
class Module {
 public:
  template <class A>
  Declaration<A> function(std::string_view name, Value (*body)(Context&, const A&), std::string_view doc) {
    return declare(add_function(name, doc), body);
  }

  template <class A>
  Declaration<A> state(std::string_view name, Plan (*body)(Context&, const A&), std::string_view doc) {
    return declare(add_state(name, doc), body);
  }

  /// Gives a function or a state that is already declared a second name.
  void function_alias(std::string_view alias, std::string_view name);
  void state_alias(std::string_view alias, std::string_view name);

 private:
  friend class Registry;

  template <class Result, class A>
  static Declaration<A> declare(Callable<Result>& callable, Result (*body)(Context&, const A&)) {
    callable.body = reinterpret_cast<void (*)()>(body);
    callable.trampoline = [](const Callable<Result>& self, Context& context, const void* arguments) -> Result {
      return reinterpret_cast<Result (*)(Context&, const A&)>(self.body)(context, *static_cast<const A*>(arguments));
    };
    return Declaration<A>(callable.signature);
  }

  Function& add_function(std::string_view name, std::string_view doc);
  StateFunction& add_state(std::string_view name, std::string_view doc);

  std::vector<std::unique_ptr<Function>> functions_;
  std::vector<std::unique_ptr<StateFunction>> states_;
};

/// Something that has functions and states, which live as long as it does.
class FunctionSource {
 public:
  virtual ~FunctionSource() = default;

  virtual const Function* find_function(std::string_view name) const = 0;
  virtual const StateFunction* find_state(std::string_view name) const = 0;
  /// Sorted.
  virtual Strings function_names() const = 0;
  virtual Strings state_names() const = 0;
};

/// The functions and states of some built-in modules. A module is declared when it is first asked for, so that a short
/// command does not pay for them all. Threads may share one.
class Registry final : public FunctionSource {
 public:
  struct Entry {
    std::string_view module;  // several entries may name the same one
    void (*declare)(Module&);
  };

  /// `fallback` is asked for each name that the entries lack, and must outlive the registry.
  explicit Registry(const std::vector<Entry>& entries, const FunctionSource* fallback = nullptr);
  Registry(const Registry&) = delete;
  Registry& operator=(const Registry&) = delete;
  ~Registry() override;

  const Function* find_function(std::string_view name) const override;
  const StateFunction* find_state(std::string_view name) const override;
  Strings function_names() const override;
  Strings state_names() const override;

 private:
  struct Modules;
  const Module* find_module(std::string_view function) const;

  std::unique_ptr<Modules> modules_;
  const FunctionSource* fallback_;
};

}  // namespace brine
