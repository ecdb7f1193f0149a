#include "base/chance.h"
#include "base/digest.h"
#include "base/text.h"
#include "base/version.h"
#include "function/peer.h"
#include "function/registry.h"
#include "os/clock.h"

namespace brine::modules {
namespace {

Value always_true(Context&, const NoArgs&) { return true; }
Value always_false(Context&, const NoArgs&) { return false; }
Value version(Context&, const NoArgs&) { return fmt::format("{}.{}", salt_major_version, salt_minor_version); }
Value settings(Context& context, const NoArgs&) { return context.config().all().deep_copy(); }

Value versions_report(Context& context, const NoArgs&) {
  return fmt::format("Salt Version:\n  Salt: {}\n\nBrine Version:\n  Brine: {}\n  Commit: {}", version(context, {}),
                     brine_version(), brine_commit());
}

/// Salt names the file behind each module, such as aptpkg for pkg. Here a module has no other name.
Value providers(Context& context, const NoArgs&) {
  Dict modules;
  for (const std::string& name : context.registry().function_names()) {
    const std::string module = split(name, ".").front();
    modules.set(module, module);
  }
  return modules;
}

struct OneArg {
  Value value;
};

Value echo(Context&, const OneArg& args) { return args.value; }

struct ExceptionArgs {
  std::string message = "Test Exception";
};

Value raise(Context&, const ExceptionArgs& args) { throw Error("{}", args.message); }

struct RetcodeArgs {
  std::int64_t code = 42;
};

Value retcode(Context& context, const RetcodeArgs& args) {
  context.set_retcode(static_cast<int>(args.code));
  return true;
}

struct SleepArgs {
  double seconds = 60;
};

Value sleep(Context&, const SleepArgs& args) {
  os::sleep_seconds(args.seconds);
  return true;
}

Value random_sleep(Context& context, const SleepArgs& args) { return sleep(context, {args.seconds * random_share()}); }

struct AnyArgs {
  List positional;
  Dict keywords;
};

Value arguments(Context&, const AnyArgs& args) { return Dict{{"args", args.positional}, {"kwargs", args.keywords}}; }

/// Of what Salt tells a function about its job, scripts read this to see whom the master took them for.
Value keywords(Context& context, const AnyArgs& args) {
  Dict shown = args.keywords;
  if (const std::string& user = context.cache<AskingUser>().name; !user.empty()) shown.set("__pub_user", user);
  return shown;
}

Value arguments_and_user(Context& context, const AnyArgs& args) {
  return Dict{{"args", args.positional}, {"kwargs", keywords(context, args)}};
}

Value argument_reprs(Context&, const AnyArgs& args) {
  return Dict{{"args", Value::tuple(args.positional).repr()}, {"kwargs", Value(args.keywords).repr()}};
}

Value argument_types(Context& context, const AnyArgs& args) {
  AnyArgs types = args;
  for (Value& value : types.positional) value = fmt::format("<class '{}'>", value.type_name());
  for (auto& entry : types.keywords) entry.value = fmt::format("<class '{}'>", entry.value.type_name());
  return arguments(context, types);
}

struct HashArgs {
  std::string hash_type;
};

Value random_hash(Context& context, const HashArgs& args) {
  return hex_digest(args.hash_type.empty() ? context.config().text("hash_type") : args.hash_type, random_bytes(32));
}

struct CrossArgs {
  std::string function;
  List arguments;
};

Value cross_test(Context& context, const CrossArgs& args) { return context.call(args.function, {args.arguments}); }

struct FibArgs {
  std::int64_t index = 0;
};

Value fibonacci(Context&, const FibArgs& args) {
  constexpr std::int64_t last_in_64_bits = 92;
  if (args.index < 0 || args.index > last_in_64_bits) throw Error("num must be from 0 to {}", last_in_64_bits);
  const double started = os::monotonic_time();
  std::int64_t before = 1;
  std::int64_t number = 0;
  for (std::int64_t step = 0; step < args.index; ++step) before = std::exchange(number, number + before);
  return List{number, os::monotonic_time() - started};
}

void declare_echo(Module& module, std::string_view name, Value (*body)(Context&, const AnyArgs&),
                  std::string_view doc) {
  module.function(name, body, doc)
      .rest("args", &AnyArgs::positional, "Any arguments.")
      .keywords("kwargs", &AnyArgs::keywords, "Any keyword arguments.")
      .self_contained()
      .trivial();
}

}  // namespace

void declare_test_functions(Module& module) {
  module.function("test.ping", &always_true, "Answer True, to show that the minion is there.")
      .self_contained()
      .trivial()
      .example("salt '*' test.ping");
  module.function("test.true", &always_true, "Return True.").self_contained().trivial();
  module.function("test.false", &always_false, "Return False.").self_contained().trivial();
  module.function("test.version", &version, "Return the Salt version that Brine follows.").self_contained().trivial();
  module.function("test.versions_report", &versions_report, "Return that version and Brine's own.").trivial();
  module.function("test.providers", &providers, "List the modules, each as its own provider.");
  module.function_alias("test.versions", "test.versions_report");
  module.function("test.get_opts", &settings, "Return the minion's settings.").self_contained();
  module.function("test.echo", &echo, "Return the argument.")
      .required("text", &OneArg::value, "Anything.")
      .self_contained()
      .trivial()
      .example("salt '*' test.echo 'hello there'");
  module.function("test.outputter", &echo, "Return the argument, to try an outputter.")
      .required("data", &OneArg::value, "Anything.")
      .self_contained();
  module.function("test.exception", &raise, "Fail with a message.")
      .optional("message", &ExceptionArgs::message, "The message.")
      .self_contained();
  module.function("test.retcode", &retcode, "Set the job's return code.")
      .optional("code", &RetcodeArgs::code, "The code.");
  module.function("test.sleep", &sleep, "Wait, then return True.").required("length", &SleepArgs::seconds, "Seconds.");
  module.function("test.rand_sleep", &random_sleep, "Wait for a random time, then return True.")
      .optional("max", &SleepArgs::seconds, "At most this many seconds.");
  declare_echo(module, "test.arg", &arguments_and_user, "Return the arguments as the minion got them, and who asked.");
  declare_echo(module, "test.arg_clean", &arguments, "Return the arguments alone.");
  declare_echo(module, "test.kwarg", &keywords, "Return the keyword arguments.");
  declare_echo(module, "test.arg_repr", &argument_reprs, "Return the arguments as Python would print them.");
  declare_echo(module, "test.arg_type", &argument_types, "Return the types of the arguments.");
  module.function("test.random_hash", &random_hash, "Return the hash of random bytes.")
      .inert({"size"}, "The hash is of 32 random bytes, whatever the size.")
      .optional("hash_type", &HashArgs::hash_type, "The algorithm; the `hash_type` setting without it.");
  module.function_alias("test.rand_str", "test.random_hash");
  module.function("test.cross_test", &cross_test, "Call another function.")
      .required("func", &CrossArgs::function, "Its name.")
      .optional("args", &CrossArgs::arguments, "Its arguments.");
  module.function("test.fib", &fibonacci, "Return a Fibonacci number, and the seconds that it took.")
      .required("num", &FibArgs::index, "Which one.");
}

}  // namespace brine::modules
