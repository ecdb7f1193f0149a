#include "base/data.h"
#include "base/text.h"
#include "function/plan.h"
#include "function/registry.h"
#include "modules/saltutil/links.h"
#include "os/process.h"

namespace brine::modules {
namespace {

Value send_to_master(Context& context, const std::string& tag, const Value& data) {
  if (ask_master(context, "_minion_event", {{"tag", tag}, {"data", data}, {"pretag", nullptr}}) == "") {
    throw Error("The master refused the event '{}': its tag is reserved, or it is too large", tag);
  }
  return true;
}

/// All of `data` for True, or its listed keys.
Value chosen(const Value& choice, const Value& data) {
  if (!choice.is_sequence()) return data;
  Dict part;
  for (const std::string& key : to_strings(choice)) {
    if (const Value* value = traverse(data, key)) part.set(key, *value);
  }
  return part;
}

struct SendArgs {
  std::string tag;
  Dict data;
  Value with_env = false;
  Value with_grains = false;
  Value with_pillar = false;
  bool with_env_opts = false;
  bool show_changed = true;
  Dict more;
};

Value send(Context& context, const SendArgs& a) {
  Dict data;
  if (a.with_env.truthy()) {
    Dict variables;
    for (const auto& [name, value] : os::environment()) variables.set(name, Value::text_or_bytes(value));
    data.set("environ", chosen(a.with_env, std::move(variables)));
  }
  if (a.with_grains.truthy()) data.set("grains", chosen(a.with_grains, context.grains()));
  if (a.with_pillar.truthy()) data.set("pillar", chosen(a.with_pillar, context.pillar()));
  if (a.with_env_opts) data.update({{"saltenv", context.saltenv()}, {"pillarenv", context.config().get("pillarenv")}});
  data.update(a.more);
  data.update(a.data);
  return send_to_master(context, a.tag, std::move(data));
}

struct FireArgs {
  Value data;
  std::string tag;
};

Value fire_master(Context& context, const FireArgs& a) { return send_to_master(context, a.tag, a.data); }

Plan send_state(Context& context, const SendArgs& a) {
  const Dict changes =
      a.show_changed ? Dict{{"tag", a.tag}, {"data", a.data.empty() ? Value() : Value(a.data)}} : Dict();
  return Plan::of("Event would have been fired", "Event fired",
                  {.changes = changes, .apply = [&](Outcome&) { send(context, a); }});
}

Plan wait_state(Context& /*context*/, const SendArgs& /*a*/) { return Plan::nothing(""); }

Declaration<SendArgs> declare_send(Declaration<SendArgs> declaration, std::string_view tag_name) {
  declaration.required(tag_name, &SendArgs::tag, "The event's tag.")
      .optional("data", &SendArgs::data, "The event's data.")
      .unsupported({"preload"})
      .optional("with_env", &SendArgs::with_env, "Add the environment, or the listed variables.")
      .optional("with_grains", &SendArgs::with_grains, "Add the grains, or the listed ones.")
      .optional("with_pillar", &SendArgs::with_pillar, "Add the pillar, or the listed keys.")
      .optional("with_env_opts", &SendArgs::with_env_opts, "Add `saltenv` and `pillarenv`.");
  return declaration;
}

void declare_state(Declaration<SendArgs> declaration) {
  declare_send(declaration, "name")
      .optional("show_changed", &SendArgs::show_changed, "Report the tag and the data as changes.")
      .inert({"sfun"}, "It only says which state watched.")
      .keywords("kwargs", &SendArgs::more, "More data.");
}

}  // namespace

void declare_event(Module& module) {
  declare_send(module.function("event.send", &send, "Send an event to the master."), "tag")
      .keywords("kwargs", &SendArgs::more, "More data.")
      .example("salt-call event.send shop/deploy/done release=42");
  module.function("event.fire_master", &fire_master, "Send an event to the master, with data of any kind.")
      .required("data", &FireArgs::data, "The event's data.")
      .required("tag", &FireArgs::tag, "The event's tag.")
      .unsupported({"preload"});
  declare_state(module.state("event.send", &send_state, "Send an event to the master."));
  declare_state(module.state("event.wait", &wait_state, "Send an event to the master when a watched state changes."));
  declare_state(module.state("event.mod_watch", &send_state, "Send the event after a watched change."));
  module.state_alias("event.fire_master", "event.send");
}

}  // namespace brine::modules
