#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "base/error.h"
#include "function/context.h"
#include "python/marshal.h"
#include "python/process.h"

namespace brine::python {

/// Under an Observer: the code would have asked or changed the machine.
struct NeedsMachine {
  std::string what;
};

/// Python has called one of Brine's functions with arguments that it does not take.
struct WrongArguments {
  std::string message;
};

/// Answers what Python asks while it works.
class Helper : public std::enable_shared_from_this<Helper> {
 public:
  /// For what is asked of one of Python's objects, long after the call that gave it.
  virtual Context& current_context() = 0;
  virtual Value answer(Context& context, const std::string& question, const List& details) = 0;

 protected:
  ~Helper() = default;
};

/// A conversation with one Python, which starts when it is first needed, and again after a crash. Requests nest: while
/// one is under way, Python's questions may lead to more.
class Session : public std::enable_shared_from_this<Session> {
 public:
  explicit Session(Launch launch) : launch_(std::move(launch)) {}
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  ~Session();

  /// What comes back is said to be written at `pos`. Throws NeedsMachine, or an Error for an exception or a crash.
  Value request(Helper& helper, Context& context, std::string_view operation, List details, Pos pos = {});

  /// Notes that Python now has a copy of "opts", "grains" or "pillar", and is to be told when it is outdated.
  const Value& lend(Context& context, std::string_view part);
  /// Has Python drop its modules, at the next message.
  void forget_code() { is_code_stale_ = true; }
  /// For a Helper that ends, since the next may have its address.
  void forget(const Helper& helper);

 private:
  friend class PythonObject;

  struct Caller {
    Helper& helper;
    Context& context;
  };

  void start(Context& context);
  Marshalling marshalling(const Caller& caller);
  Strings outdated(const Caller& caller);
  void send(const Caller& caller, std::string_view operation, List details);

  Launch launch_;
  std::unique_ptr<Process> process_;
  unsigned life_ = 0;  // counts the processes, whose objects end with them
  std::optional<double> patience_;

  // The last exception. If it makes its way back to Python, it is raised again as the same object.
  Value raised_;
  std::string raised_message_;

  // What Python was last told.
  const Helper* helper_ = nullptr;
  Dict lent_;
  unsigned machine_generation_ = 0;
  bool is_code_stale_ = false;
};

/// The position of the start of a line of a file of this machine; unknown when it cannot be read.
Pos position_of(const std::string& path, std::int64_t line);

}  // namespace brine::python
