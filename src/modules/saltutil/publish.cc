#include "base/data.h"
#include "function/job.h"
#include "function/registry.h"
#include "modules/saltutil/links.h"
#include "os/clock.h"

/// Commanding other minions, and the master's runners, as far as the master's `peer` and `peer_run` allow.
namespace brine::modules {
namespace {

/// The protocol has no way to wait for another minion's return but to ask again.
constexpr double first_pause_seconds = 0.01;
constexpr double longest_pause_seconds = 0.3;

struct PublishArgs {
  Value target;
  std::string function;
  Value arguments;
  std::string target_type = "glob";
  double timeout = 5;
};

/// A list, or words between commas.
List job_arguments(const Value& given) {
  return given.is_string() ? parse_job_arguments(comma_list(given)) : to_list(given);
}

Value full_data(Context& context, const PublishArgs& a) {
  const Value job = ask_master(context, "minion_pub",
                               {{"fun", a.function},
                                {"arg", job_arguments(a.arguments)},
                                {"tgt", a.target},
                                {"tgt_type", a.target_type},
                                {"ret", ""},
                                {"tmo", a.timeout},
                                {"form", "full"},
                                {"no_parse", List()}});
  if (!job.truthy())
    throw Error("The master's peer setting does not let this minion run {} on {}", a.function, a.target);
  if (!job["jid"].truthy()) return Dict();
  const double deadline = os::monotonic_time() + a.timeout;
  for (double pause = first_pause_seconds;; pause = std::min(2 * pause, longest_pause_seconds)) {
    os::sleep_seconds(pause);
    Value returns = ask_master(context, "pub_ret", {{"jid", job["jid"]}});
    if (returns.as_dict().size() >= job["minions"].as_list().size() || os::monotonic_time() > deadline) return returns;
  }
}

Value publish(Context& context, const PublishArgs& a) {
  Value returns = full_data(context, a);
  for (auto& [id, entry] : returns.edit_dict()) entry = Value(entry["ret"]);
  return returns;
}

Value runner(Context& context, const PublishArgs& a) {
  return ask_master(
      context, "minion_runner",
      {{"fun", a.function}, {"arg", job_arguments(a.arguments)}, {"tmo", a.timeout}, {"no_parse", List()}});
}

constexpr std::string_view arguments_doc = "Its arguments: a list, or words between commas.";

void declare_publishing(Declaration<PublishArgs> declaration) {
  declaration.required("tgt", &PublishArgs::target, "The minions.")
      .required("fun", &PublishArgs::function, "The function.")
      .optional("arg", &PublishArgs::arguments, arguments_doc)
      .optional("tgt_type", &PublishArgs::target_type, "The type of the target.")
      .unsupported({"returner"})
      .optional("timeout", &PublishArgs::timeout, "Seconds to wait for their returns.")
      .unsupported({"via_master"});
}

}  // namespace

void declare_publish(Module& module) {
  declare_publishing(module.function("publish.publish", &publish, "Run a function on other minions.")
                         .example("salt-call publish.publish 'db*' test.ping"));
  declare_publishing(module.function("publish.full_data", &full_data,
                                     "Run a function on other minions, and return each answer under `ret`."));
  module.function("publish.runner", &runner, "Run a runner on the master.")
      .required("fun", &PublishArgs::function, "The runner function.")
      .optional("arg", &PublishArgs::arguments, arguments_doc)
      .optional("timeout", &PublishArgs::timeout, "How long a Salt master lets it wait for minions.");
}

}  // namespace brine::modules
