#include "base/data.h"
#include "base/text.h"
#include "formats/configparser.h"
#include "formats/json.h"
#include "formats/toml.h"
#include "formats/yaml.h"
#include "function/registry.h"
#include "modules/file/managed.h"
#include "modules/shared/text_encoding.h"

namespace brine::modules {
namespace {

struct SerializeArgs : FileArgs {
  Value dataset;
  std::string dataset_pillar;
  bool merge_if_exists = false;
  std::string serializer;
  std::string formatter;
  Value serializer_options;
  Value deserializer_options;
};

std::string format_of(const SerializeArgs& args) {
  if (!args.serializer.empty() && !args.formatter.empty())
    throw Error("Only one of serializer and formatter are allowed");
  const std::string format = to_lower(args.serializer + args.formatter);
  if (format.empty()) return "yaml";
  if (!contains(Strings{"yaml", "json", "toml", "configparser"}, format))
    throw Error("The {} serializer is not supported: only yaml, json, toml and configparser are", format);
  return format;
}

Dict options_of(const SerializeArgs& args) {
  Dict options;
  const Value& given = args.serializer_options;
  for (const Value& item : given.is_sequence() ? given.as_list() : List{given}) {
    if (!item.is_none()) options.update(item.as_dict());
  }
  return options;
}

std::string as_json(const Value& data, const Dict& options) {
  formats::JsonStyle style{.indent = 2, .sort_keys = true, .ensure_ascii = false};
  for (const auto& [key, value] : options) {
    if (key == Value("indent")) {
      style.indent = value.is_none() ? std::nullopt : std::optional<int>(value.as_int());
    } else if (key == Value("sort_keys")) {
      style.sort_keys = value.truthy();
    } else if (key == Value("ensure_ascii")) {
      style.ensure_ascii = value.truthy();
    } else {
      throw Error(key.pos(), "The option '{}' of the json serializer is not supported", key);
    }
  }
  return formats::write_json(data, style) + "\n";
}

std::string as_yaml(const Value& data, const Dict& options) {
  using Flow = formats::YamlStyle::Flow;
  formats::YamlStyle style{.allow_unicode = false};
  for (const auto& [key, value] : options) {
    if (key == Value("default_flow_style")) {
      style.flow = value.is_none() ? Flow::leaves : value.truthy() ? Flow::always : Flow::never;
    } else if (key == Value("indent") || key == Value("width")) {
      (key == Value("indent") ? style.indent : style.width) = static_cast<int>(value.as_int());
    } else if (key == Value("sort_keys") || key == Value("allow_unicode")) {
      (key == Value("sort_keys") ? style.sort_keys : style.allow_unicode) = value.truthy();
    } else if (key != Value("explicit_start")) {
      throw Error(key.pos(), "The option '{}' of the yaml serializer is not supported", key);
    }
  }
  return (options.get("explicit_start").truthy() ? "---\n" : "") + formats::write_yaml(data, style);
}

std::string serialized(const Value& data, const std::string& format, const Dict& options) {
  if (format == "json") return as_json(data, options);
  if (format == "yaml") return as_yaml(data, options);
  if (!options.empty())
    throw Error("The option '{}' of the {} serializer is not supported", options.begin()->key, format);
  return (format == "toml" ? formats::write_toml(data) : formats::write_configparser(data)) + "\n";
}

Value dataset_of(Context& context, const SerializeArgs& args) {
  if (args.dataset_pillar.empty()) {
    if (args.dataset.is_none()) throw Error("Neither 'dataset' nor 'dataset_pillar' was defined");
    return args.dataset;
  }
  if (!args.dataset.is_none()) throw Error("Only one of 'dataset' and 'dataset_pillar' is permitted");
  const Value* found = traverse(context.pillar(), args.dataset_pillar);
  if (found == nullptr) throw Error("Pillar {} does not exist", args.dataset_pillar);
  return *found;
}

Value read_existing(const std::string& path, const std::string& format, const SerializeArgs& args) {
  if (args.deserializer_options.truthy())
    throw Error("Brine does not support 'deserializer_opts' with 'merge_if_exists'");
  try {
    const std::string bytes = os::read_file(path);
    const std::string text = decode_text(TextEncoding(bytes, args.encoding).decode(bytes), path);
    if (strip(text).empty()) return {};
    if (format == "toml") return formats::parse_toml(text);
    if (format == "configparser") return formats::parse_configparser(text);
    return format == "json" ? formats::parse_json(text) : formats::parse_yaml(text);
  } catch (const Error& error) {
    throw Error("Failed to deserialize existing data: {}", error.message());
  }
}

/// The old and new value of each key that differs, nested as the data is.
Dict differences(const Value& before, const Value& after) {
  if (!before.is_dict() || !after.is_dict()) return {{"old", before}, {"new", after}};
  Dict changes;
  for (const auto& [key, value] : after.as_dict()) {
    const Dict::Entry* old = before.as_dict().find_entry(key);
    if (old == nullptr || old->value != value)
      changes.set(key, differences(old != nullptr ? old->value : "<_null_>", value));
  }
  return changes;
}

Plan serialize(Context& context, const SerializeArgs& args) {
  WantedFile wanted{absolute_name(args.name), {args.wanted_user(), args.group, parse_mode(args.mode)}};
  const std::string format = format_of(args);
  Value data = dataset_of(context, args);
  const bool exists = os::is_file(wanted.path);
  if (!exists && !args.create)
    return Plan::nothing(fmt::format("File {} is not present and is not set for creation", args.name));
  const Value existing = exists && args.merge_if_exists ? read_existing(wanted.path, format, args) : Value();
  if (existing.is_dict() && data.is_dict()) {
    data = merge_by_strategy(existing, data, "recurse", false);
  } else if (existing.truthy() && existing.is_dict() != data.is_dict()) {
    throw Error("Cannot merge a {} into the {} that {} holds", data.type_name(), existing.type_name(), args.name);
  }
  if (existing != data) wanted.content = {.text = encoded(serialized(data, format, options_of(args)), args)};
  Plan plan = plan_file(context, args, std::move(wanted));
  if (plan.steps.empty())
    return existing == data ? Plan::nothing(fmt::format("The file {} is in the correct state", args.name)) : plan;
  plan.would = fmt::format("Dataset will be serialized and stored into {}", args.name);
  Dict& changes = plan.steps.front().changes;
  if (!existing.is_none() && args.show_changes && changes.contains("diff"))
    changes.set("diff", differences(existing, data));
  return plan;
}

}  // namespace

void declare_file_serialize(Module& module) {
  using A = SerializeArgs;
  auto state = module.state("file.serialize", &serialize, "Write data to a file as YAML, JSON, TOML or INI.");
  state.required("name", &A::name, "The absolute path.")
      .optional("dataset", &A::dataset, "The data.")
      .optional("dataset_pillar", &A::dataset_pillar, "The pillar key that holds the data.")
      .optional("serializer", &A::serializer, "yaml, the default, json, toml or configparser.")
      .optional("formatter", &A::formatter, "The older name of `serializer`.")
      .optional("serializer_opts", &A::serializer_options, "Options such as indent, sort_keys and default_flow_style.")
      .optional("merge_if_exists", &A::merge_if_exists, "Merge the data into what the file holds.");
  declare_file_options(state)
      .optional("deserializer_opts", &A::deserializer_options, "Only a merge reads it, and then refuses it.")
      .warns_of_unknown()
      .example(
          "/etc/docker/daemon.json:\n  file.serialize:\n    - serializer: json\n    - dataset_pillar: docker:daemon");
}

}  // namespace brine::modules
