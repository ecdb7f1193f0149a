#include "render/filters/library.h"

#include "function/extensions.h"
#include "jinja/builtins.h"
#include "jinja/limits.h"
#include "jinja/objects.h"
#include "jinja/print.h"
#include "match/target.h"
#include "render/salt_host.h"

namespace brine::render {
namespace {

using jinja::Call;

/// Pairs of a target and a value, then a default: gives the value of the first target that matches this minion.
Value choose_by_target(Call& call) {
  Context& context = SaltHost::of(call).context();
  const std::string type = call.take_keyword("tgt_type", "compound").str();
  const Value given_id = call.take_keyword("minion_id");
  const std::string id = given_id.is_none() ? context.minion_id() : given_id.str();
  const List& choices = call.rest();
  if (choices.size() % 2 == 0) throw Error("ifelse() needs an odd number of arguments");
  for (std::size_t i = 0; i + 1 < choices.size(); i += 2) {
    if (choices[i].same_as(true)) return choices[i + 1];
    if (choices[i].same_as(false)) continue;
    const auto target = match::Target::parse(choices[i], type, {.nodegroups = context.config().get("nodegroups")});
    const Value grains = target.reads_grains() ? context.grains() : Value();
    const Value pillar = target.reads_pillar() ? context.pillar() : Value();
    if (target.matches({id, grains, pillar})) return choices[i + 1];
  }
  return choices.back();
}

Value full_context(Call& call) {
  Dict variables = call.runtime.variables();
  for (auto& entry : variables) {
    if (entry.value.is_object()) entry.value = entry.value.repr();
  }
  return variables;
}

Value refuse_network(Call& call) {
  throw Error("the filter '{}' queries the network, and is not supported", call.name);
}

jinja::Library make_library() {
  jinja::Library library;
  for (const auto add : {add_collection_filters, add_iteration_filters, add_machine_filters, add_network_filters,
                         add_random_filters, add_serializer_filters, add_text_filters}) {
    add(library.filters);
  }
  library.filters.add({{"dns_check", refuse_network}, {"http_query", refuse_network}});
  library.tests.add({{"list", library.filters.find("is_list")}, {"match", matches_regex}});
  library.functions.add({{"ifelse", choose_by_target},
                         {"odict", jinja::make_dict},
                         {"raise", [](Call& call) -> Value { throw Error("{}", jinja::to_text(call.only())); }},
                         {"show_full_context", full_context}});
  library.data_formats = {"yaml", "json", "text"};
  library.labelled_blocks = {"profile"};
  library.spell_entry = yaml_safe_repr;
  return library;
}

template <bool is_filter>
Value call_extension(Call& call) {
  SaltHost& host = SaltHost::of(call);
  const std::string name = fmt::format("jinja.{}", call.name);
  const std::string_view kind = is_filter ? "filters" : "tests";
  const jinja::Unmetered waiting;
  Extensions& extensions = *host.context().services().extensions;
  if (!extensions.has(kind, name)) {
    throw Error("no {} named '{}'", is_filter ? "filter" : "test", call.name)
        .suggest(call.name, (is_filter ? salt_library().filters : salt_library().tests).names());
  }
  return extensions.call(host.context(), kind, name, std::move(call.args));
}

}  // namespace

const jinja::Library& extended_library() {
  static const auto& library = *[] {
    auto* extended = new jinja::Library(make_library());
    extended->filters.fallback = call_extension<true>;
    extended->tests.fallback = call_extension<false>;
    return extended;
  }();
  return library;
}

const jinja::Library& salt_library() {
  static const auto& library = *new jinja::Library(make_library());  // cached templates point at it until the exit
  return library;
}

Value ask_machine(Call& call, jinja::Native native) {
  if (!SaltHost::of(call).may_ask_machine(call.name, call.runtime.position())) return make_object<jinja::Unknown>();
  const jinja::Unmetered waiting;
  return native(call);
}

}  // namespace brine::render
