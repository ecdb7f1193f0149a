#include "python/services.h"

#include "base/data.h"
#include "base/log.h"
#include "base/text.h"
#include "base/version.h"
#include "formats/yaml.h"
#include "function/job.h"
#include "function/nested_call.h"
#include "function/plan.h"
#include "function/registry.h"
#include "jinja/objects.h"
#include "os/path.h"
#include "os/process.h"
#include "os/write.h"
#include "python/folders.h"
#include "python/session.h"
#include "render/render.h"
#include "state/call.h"

namespace brine::python {
namespace {

BoundArguments bind_call(const Signature& signature, const Args& args) {
  try {
    return {signature, args};
  } catch (const Error& error) {
    throw WrongArguments{error.message()};
  }
}

/// `details` are the name, the arguments, the keywords, and whether to pass over the tree's own function of that name.
Value call_function(Context& context, const Registry& built_in, const List& details) {
  const std::string name = details.at(0).str();
  const Function* function = (details.at(3).truthy() ? built_in : context.registry()).find_function(name);
  if (function == nullptr) throw Error("'{}' is not available", name);
  const BoundArguments arguments = bind_call(function->signature, {details[1].as_list(), details[2].as_dict()});
  if (context.services().observer != nullptr && !function->signature.self_contained) throw NeedsMachine{name};
  log_unknown_arguments(function->signature, arguments);
  const NestedCall nested(context);
  return (*function)(context, arguments);
}

/// The same details, and then whether the run is dry.
Value call_state(Context& context, const Registry& built_in, const List& details) {
  const std::string name = details.at(0).str();
  const StateFunction* function = (details.at(3).truthy() ? built_in : context.registry()).find_state(name);
  if (function == nullptr) throw Error("The state '{}' is not available", name);
  if (context.services().observer != nullptr) throw NeedsMachine{name};
  const Args args{details[1].as_list(), details[2].as_dict()};
  const BoundArguments arguments = bind_call(function->signature, args);
  log_unknown_arguments(function->signature, arguments);
  const bool is_dry = details.at(4).truthy();
  const NestedCall nested(context);
  Outcome outcome;
  try {
    const Plan plan = [&] {
      const os::WriteAccess planning(os::WriteAccess::forbidden);
      return (*function)(context, arguments);
    }();
    outcome = is_dry ? describe(plan) : perform(plan);
    if (!is_dry && !plan.steps.empty()) context.machine_may_have_changed();
  } catch (const Error& error) {
    outcome.fail(error.report());
  }
  Dict result{{"name", args.positional.empty() ? args.keywords.get("name") : args.positional.front()},
              {"result", outcome.result ? Value(*outcome.result) : Value()},
              {"changes", outcome.changes},
              {"comment", outcome.comment}};
  if (!outcome.warnings.empty()) result.set("warnings", outcome.warnings);
  return result;
}

/// `request` has the fields of a render::Template, and `pipeline` or `engine`.
Value render_for_python(Context& context, const Value& request) {
  const auto text_of = [&](std::string_view field) { return request[field].is_none() ? "" : request[field].str(); };
  const render::Template source{.saltenv = request["saltenv"].truthy() ? text_of("saltenv") : context.saltenv(),
                                .path = text_of("path"),
                                .local_path = text_of("local_path"),
                                .text = request["text"].is_none() ? std::nullopt : std::optional(text_of("text")),
                                .sls = text_of("sls"),
                                .variables = request["variables"].as_dict()};
  if (request["engine"].truthy()) return render::render_template(context, text_of("engine"), source);
  return render::render_pipeline(context, source, text_of("pipeline"));
}

Value write_yaml(const Value& data, const Value& options) {
  using Flow = formats::YamlStyle::Flow;
  const Value& flow = options["default_flow_style"];
  formats::YamlStyle style{.flow = flow.is_none() ? Flow::leaves : flow.truthy() ? Flow::always : Flow::never};
  if (options["sort_keys"].is_bool()) style.sort_keys = options["sort_keys"].truthy();
  if (options["allow_unicode"].is_bool()) style.allow_unicode = options["allow_unicode"].truthy();
  if (options["indent"].is_int()) style.indent = static_cast<int>(options["indent"].as_int());
  if (options["width"].is_int()) style.width = static_cast<int>(options["width"].as_int());
  return formats::write_yaml(data, style);
}

Value environment() {
  Dict variables;
  for (const auto& [name, value] : os::environment()) variables.set(Value::bytes(name), Value::bytes(value));
  return variables;
}

}  // namespace

Value data_for_python(Context& context, Session& session, const std::string& part) {
  Value data = session.lend(context, part);
  if (jinja::is_unknown(data)) throw NeedsMachine{"the minion's " + part};
  if (part == "opts")
    data.edit_dict().set("extension_modules", os::dir_name(synced_folder(context.config(), "modules")));
  return data;
}

Value serve(Context& context, const Registry& built_in, const std::string& question, const List& details) {
  if (question == "function") return call_function(context, built_in, details);
  if (question == "state") return call_state(context, built_in, details);
  if (question == "render") return render_for_python(context, details.at(0));
  if (question == "read_yaml") return formats::parse_yaml(decode_text(details.at(0).as_string(), "the YAML"));
  if (question == "write_yaml") return write_yaml(details.at(0), details.at(1));
  if (question == "read_argument") return parse_argument(details.at(0).str());
  if (question == "merge")
    return merge_by_strategy(details.at(0), details.at(1), details.at(2).str(), details.at(3).truthy());
  if (question == "low_states") return context.cache<state::CurrentRun>().low_states();
  if (question == "results") return context.cache<state::CurrentRun>().results();
  if (question == "jid") return context.jid;
  if (question == "environment") return environment();
  if (question == "salt_version") return Value::tuple({salt_major_version, salt_minor_version});
  if (question != "log") throw Error("Python asked '{}', which Brine does not understand", question);
  log::write(log::parse_level(details.at(0).str()), details.at(1).str());
  return {};
}

DryRunSetting::DryRunSetting(Context& context, bool is_dry) : context_(context), outer_(context.config()) {
  if (outer_.flag("test") != is_dry) context.set_config(outer_.with({{"test", is_dry}}));
}

DryRunSetting::~DryRunSetting() { context_.set_config(outer_); }

}  // namespace brine::python
