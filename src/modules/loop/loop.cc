#include <algorithm>

#include "base/data.h"
#include "base/text.h"
#include "function/plan.h"
#include "function/registry.h"
#include "jinja/library.h"
#include "jinja/operators.h"
#include "jinja/template.h"
#include "match/target.h"
#include "os/clock.h"

/// Waiting until a function returns what is expected.
namespace brine::modules {
namespace {

struct LoopArgs {
  std::string name;
  List positional;
  Dict keywords;
  std::optional<std::string> condition;
  Value expected;
  std::string compare_operator = "eq";
  double period = 1;
  double timeout = 60;
  double init_wait = 0;
};

using A = LoopArgs;

bool is_true(const Value& value) { return value.truthy(); }

Value to_float(jinja::Call& call) {
  const Value value = call.only();
  if (!value.is_string()) return value.as_float();
  if (const auto number = parse_float(strip(value.as_string()))) return *number;
  throw Error("could not convert {} to a number", value.repr());
}

/// Jinja's expressions are nearly Python's. This adds the names of Python's that a condition is likely to use.
const jinja::Library& python_library() {
  using jinja::Call;
  static const auto& library = *[] {
    auto* made = new jinja::Library();
    made->functions.add(
        {{"len", [](Call& call) -> Value { return jinja::length(call.only()); }},
         {"str", [](Call& call) -> Value { return call.only().str(); }},
         {"bool", [](Call& call) -> Value { return call.only().truthy(); }},
         {"float", &to_float},
         {"int", [](Call& call) -> Value { return jinja::truncate_to_int(to_float(call).as_float()); }},
         {"any", [](Call& call) -> Value { return std::ranges::any_of(jinja::items_of(call.only()), is_true); }},
         {"all", [](Call& call) -> Value { return std::ranges::all_of(jinja::items_of(call.only()), is_true); }},
         {"list", made->filters.find("list")},
         {"sorted", made->filters.find("sort")},
         {"sum", made->filters.find("sum")},
         {"abs", made->filters.find("abs")}});
    made->tests.add(
        {{"None", made->tests.find("none")}, {"True", made->tests.find("true")}, {"False", made->tests.find("false")}});
    return made;
  }();
  return library;
}

/// A Python expression about `m_ret`.
class Condition : private jinja::Host {
 public:
  Condition(Context& context, const std::string& expression) : context_(context) {
    try {
      parsed_ = jinja::parse(register_source("<condition>", "{% if (" + expression + ") %}met{% endif %}"), {},
                             python_library());
    } catch (const Error& error) {
      throw Error("Brine cannot read the condition {}: {}", expression, error.message());
    }
  }

  bool is_met_by(Value returned) {
    returned_ = std::move(returned);
    return !jinja::render(parsed_, *this).text.empty();
  }

 private:
  std::optional<Loaded> load(const std::string&, const Source&) override { return std::nullopt; }

  std::optional<Value> global(std::string_view name) override {
    if (name == "m_ret") return returned_.deep_copy();
    if (name == "__grains__") return context_.grains().deep_copy();
    if (name == "__pillar__") return context_.pillar().deep_copy();
    return std::nullopt;
  }

  Context& context_;
  std::shared_ptr<const jinja::Template> parsed_;
  Value returned_;
};

struct Wait {
  bool succeeded = false;
  int attempts = 0;
};

Wait wait_until(Context& context, const A& args, const std::function<bool(const Value&)>& is_expected) {
  os::sleep_seconds(args.init_wait);
  Wait wait;
  for (const double deadline = os::monotonic_time() + args.timeout; os::monotonic_time() < deadline;) {
    ++wait.attempts;
    context.machine_may_have_changed();  // or a function that remembers its answer would repeat it
    wait.succeeded = is_expected(context.call(args.name, {args.positional, args.keywords}));
    if (wait.succeeded) break;
    os::sleep_seconds(args.period);
  }
  return wait;
}

Plan until(Context& context, const A& args) {
  if (!context.registry().find_function(args.name)) throw Error("Cannot find module {}", args.name);
  if (!args.condition) throw Error("An exit condition must be specified");
  const auto condition = std::make_shared<Condition>(context, *args.condition);
  return Plan::of(
      fmt::format("The execution module {} will be run", args.name),
      fmt::format("Condition {} was met", *args.condition), {.apply = [&context, &args, condition](Outcome& outcome) {
        if (!wait_until(context, args, [&](const Value& got) { return condition->is_met_by(got); }).succeeded)
          outcome.fail("Timed out while waiting for condition " + *args.condition);
      }});
}

std::function<bool(const Value&)> comparison_of(Context& context, const A& args) {
  using jinja::Operator;
  const std::string& name = args.compare_operator;
  if (context.registry().find_function(name)) {
    return [&](const Value& got) { return context.call(name, {{got, args.expected}}).truthy(); };
  }
  if (name == "data.subdict_match") {
    return [target = match::Target::parse(args.expected, "grain")](const Value& got) {
      return target.matches({"", got, Value()});
    };
  }
  if (name == "contains") return [&](const Value& got) { return jinja::holds(Operator::in, args.expected, got); };
  if (name == "is_") return [&](const Value& got) { return got.same_as(args.expected); };
  if (name == "is_not") return [&](const Value& got) { return !got.same_as(args.expected); };
  for (const auto& [known, comparison] : {std::pair{"eq", Operator::equal},
                                          {"ne", Operator::not_equal},
                                          {"lt", Operator::less},
                                          {"le", Operator::less_equal},
                                          {"gt", Operator::greater},
                                          {"ge", Operator::greater_equal}}) {
    if (name == known)
      return [&args, op = comparison](const Value& got) { return jinja::holds(op, got, args.expected); };
  }
  throw Error("Invalid operator \"{}\" supplied.", name);
}

Plan until_no_eval(Context& context, const A& args) {
  if (!context.registry().find_function(args.name)) throw Error("Module.function \"{}\" is unavailable.", args.name);
  return Plan::of(
      fmt::format("Would have waited for \"{}\" to produce \"{}\".", args.name, args.expected), {},
      {.apply = [&context, &args, is_expected = comparison_of(context, args)](Outcome& outcome) {
        try {
          const Wait wait = wait_until(context, args, is_expected);
          outcome.result = wait.succeeded;
          outcome.comment =
              wait.succeeded ? fmt::format("Call provided the expected results in {} attempts", wait.attempts)
                             : fmt::format("Call did not produce the expected result after {} attempts", wait.attempts);
        } catch (const Error& error) {
          outcome.fail(fmt::format("Exception occurred while executing {}: {}", args.name, error.message()));
        }
      }});
}

}  // namespace

void declare_loop(Module& module) {
  constexpr std::string_view period_doc = "Seconds between calls.";
  constexpr std::string_view timeout_doc = "Seconds after which to give up.";
  module.state("loop.until", &until, "Call a function until a condition holds.")
      .required("name", &A::name, "The function.")
      .optional("m_args", &A::positional, "Its arguments.")
      .optional("m_kwargs", &A::keywords, "Its arguments by name.")
      .optional("condition", &A::condition, "An expression about `m_ret`, which is what the function returned.")
      .optional("period", &A::period, period_doc)
      .optional("timeout", &A::timeout, timeout_doc)
      .example("service.status:\n  loop.until:\n    - m_args: [nginx]\n    - condition: m_ret == True");
  module.state("loop.until_no_eval", &until_no_eval, "Call a function until it returns what is expected.")
      .required("name", &A::name, "The function.")
      .required("expected", &A::expected, "What to compare its return with.")
      .optional("compare_operator", &A::compare_operator,
                "eq, ne, lt, le, gt, ge, contains, data.subdict_match, or a function that takes both values.")
      .optional("timeout", &A::timeout, timeout_doc)
      .optional("period", &A::period, period_doc)
      .optional("init_wait", &A::init_wait, "Seconds before the first call.")
      .optional("args", &A::positional, "The function's arguments.")
      .optional("kwargs", &A::keywords, "Its arguments by name.")
      .example("file.file_exists:\n  loop.until_no_eval:\n    - args: [/run/app.ready]\n    - expected: True");
}

}  // namespace brine::modules
