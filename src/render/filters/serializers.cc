#include <algorithm>

#include "base/data.h"
#include "base/text.h"
#include "formats/json.h"
#include "formats/yaml.h"
#include "jinja/builtins.h"
#include "jinja/characters.h"
#include "jinja/limits.h"
#include "jinja/objects.h"
#include "jinja/operators.h"
#include "jinja/print.h"
#include "render/filters/library.h"
#include "render/salt_host.h"

namespace brine::render {
namespace {

using jinja::Call;

std::string yaml_text(const Value& value, const Value& flow_style) {
  using Flow = formats::YamlStyle::Flow;
  jinja::check_data_size(value);
  const Flow flow = flow_style.is_none() ? Flow::leaves : flow_style.truthy() ? Flow::always : Flow::never;
  const std::string document = formats::write_yaml(value, {.flow = flow});
  std::string_view text = strip(document);
  if (text.ends_with("\n...")) text.remove_suffix(4);
  return std::string(text);
}

Value to_yaml(Call& call) {
  const auto [value, flow_style] = call.bind({"value", {"flow_style", true}});
  return Value::markup(yaml_text(value, flow_style));
}

Value to_state_arguments(Call& call) {
  const auto [value, flow_style] = call.bind({"value", {"flow_style", false}});
  List arguments;
  for (const auto& entry : jinja::dict_of(value)) arguments.emplace_back(Dict{entry});
  return Value::markup(yaml_text(arguments, flow_style));
}

Value to_json(Call& call) {
  const auto [value, sort_keys, indent] = call.bind({"value", {"sort_keys", true}, {"indent", {}}});
  jinja::check_data_size(value);
  return Value::markup(
      formats::write_json(value, {.indent = jinja::json_indent(indent), .sort_keys = sort_keys.truthy()}));
}

Value to_html_json(Call& call) {
  const auto [value, indent, sort_keys, ascii, separators] =
      call.bind({"value", {"indent", {}}, {"sort_keys", false}, {"ensure_ascii", true}, {"separators", {}}});
  const std::string marks = join(to_strings(separators), "");
  if (!marks.empty() && marks != ",:" && marks != (indent.is_none() ? ", : " : ",: ")) {
    throw Error("tojson() supports the usual separators and (',', ':'), not {}", separators);
  }
  return jinja::html_safe_json(value, {jinja::json_indent(indent), sort_keys.truthy(), ascii.truthy(), marks == ",:"});
}

/// Text, or an imported template, which stands for what it wrote.
std::string text_to_load(const Value& value) { return value.is_object() ? value.str() : jinja::string_of(value); }

Value load_json(Call& call) {
  const Value value = call.only();
  return formats::parse_json(text_to_load(value), call.runtime.origin_of(value));
}

Value load_yaml(Call& call) {
  const Value value = call.only();
  return parse_observed_yaml(SaltHost::of(call).context(), text_to_load(value), call.runtime.origin_of(value));
}

Value load_text(Call& call) {
  const Value value = call.only();
  return value.is_object() ? Value(value.str()) : value;
}

std::string double_quoted(std::string_view text, bool keeps_unicode = false) {
  constexpr std::u32string_view escaped(U"\0\a\b\t\n\v\f\r\x1b\"\\\u0085\u2028\u2029", 14);
  constexpr std::string_view letters = "0abtnvfre\"\\NLP";
  std::string quoted = "\"";
  for (const char32_t c : jinja::to_characters(text)) {
    const auto code = static_cast<std::uint32_t>(c);
    if (const std::size_t index = escaped.find(c); index != std::u32string_view::npos) {
      quoted += {'\\', letters[index]};
    } else if ((c >= ' ' && c <= '~') || (keeps_unicode && c >= 0xA0 && c < 0xFEFF)) {
      append_character(quoted, c);
    } else {
      quoted += code == 0xA0     ? "\\_"
                : code <= 0xFF   ? fmt::format("\\x{:02X}", code)
                : code <= 0xFFFF ? fmt::format("\\u{:04X}", code)
                                 : fmt::format("\\U{:08X}", code);
    }
  }
  jinja::check_text_size(quoted.size());
  return quoted + '"';
}

/// Between single quotes a lone line end folds into a space, so each run of them needs one more.
Value single_quoted(Call& call) {
  std::string quoted = "'";
  for (const char c : jinja::to_text(call.only())) {
    if (c == '\'' || (c == '\n' && quoted.back() != '\n')) quoted += c;
    quoted += c;
  }
  jinja::check_text_size(quoted.size());
  return quoted + "'";
}

Value encode_scalar(Call& call) {
  const Value value = call.only();
  if (value.is_string()) return double_quoted(value.as_string());
  jinja::require_defined(value);
  if (jinja::is_iterable(value))
    throw Error("yaml_encode() takes a scalar, not a {}; use the filter yaml", value.type_name());
  return yaml_text(value, true);
}

/// Writes nested dicts as elements, with their scalars as attributes, and a list as repeated elements.
class XmlWriter {
 public:
  std::string document(const Value& value) {
    jinja::check_data_size(value);
    const Dict& roots = jinja::dict_of(value);
    if (roots.empty()) throw Error("xml() needs a root element");
    element(roots.end()[-1].key, roots.end()[-1].value, 0);
    return text_;
  }

 private:
  static bool is_nested(const Dict::Entry& entry) { return entry.value.is_dict() || entry.value.is_list(); }

  static std::string escaped(const Value& value) {
    return replace_all(replace_all(jinja::to_escaped(jinja::to_text(value)), "&#39;", "'"), "&#34;", "&quot;");
  }

  void element(const Value& tag, const Value& content, std::size_t depth) {
    if (content.is_list()) {
      for (const Value& item : content.as_list()) element(tag, item, depth);
      return;
    }
    text_.append(depth, ' ').append("<").append(tag.str());
    if (!content.is_dict()) {
      text_ += content == "" ? "/>\n" : fmt::format(">{}</{}>\n", escaped(content), tag);
      return;
    }
    const Dict& entries = content.as_dict();
    for (const auto& entry : entries) {
      if (!is_nested(entry)) text_ += fmt::format(" {}=\"{}\"", entry.key, escaped(entry.value));
    }
    const bool has_children = std::any_of(entries.begin(), entries.end(), is_nested);
    text_ += has_children ? ">\n" : "/>\n";
    for (const auto& entry : entries) {
      if (is_nested(entry)) element(entry.key, entry.value, depth + 1);
    }
    if (has_children) text_.append(depth, ' ').append(fmt::format("</{}>\n", tag));
  }

  std::string text_ = "<?xml version=\"1.0\" ?>\n";
};

/// The same data with bytes for its strings.
Value encoded(const Value& value) {
  const jinja::Nesting nesting;
  jinja::spend_step();
  if (value.is_string()) return Value::bytes(value.as_string());
  if (value.is_dict()) {
    Dict entries;
    for (const auto& entry : value.as_dict()) entries.set(encoded(entry.key), encoded(entry.value));
    return entries;
  }
  if (!value.is_sequence()) return value;
  List items;
  for (const Value& item : value.as_list()) items.push_back(encoded(item));
  return items;
}

/// Lets an undefined value pass, so that a `default` further on can still replace it.
template <jinja::Native Filter>
Value if_defined(Call& call) {
  const List& given = call.args.positional;
  return !given.empty() && jinja::is_undefined(given[0]) ? given[0] : Filter(call);
}

}  // namespace

std::string yaml_safe_repr(const Value& text) {
  if (!text.is_string()) return text.str();
  return text.as_string().find_first_of("\n\r\t") == std::string::npos ? text.repr()
                                                                       : double_quoted(text.as_string(), true);
}

void add_serializer_filters(jinja::NativeTable& filters) {
  filters.add({
      {"dict_to_sls_yaml_params", to_state_arguments},
      {"json", if_defined<to_json>},
      {"load_json", if_defined<load_json>},
      {"load_text", load_text},
      {"load_yaml", if_defined<load_yaml>},
      {"python", [](Call& call) { return Value::markup(jinja::pretty_print(call.only())); }},
      {"tojson", if_defined<to_html_json>},
      {"xml", [](Call& call) { return Value::markup(XmlWriter().document(call.only())); }},
      {"yaml", if_defined<to_yaml>},
      {"yaml_dquote", [](Call& call) -> Value { return double_quoted(jinja::to_text(call.only())); }},
      {"yaml_encode", encode_scalar},
      {"yaml_squote", single_quoted},
  });
  for (const auto* name : {"json_decode_dict", "json_decode_list", "json_encode_dict", "json_encode_list"}) {
    filters.add({{name, [](Call& call) { return encoded(call.only()); }}});
  }
}

}  // namespace brine::render
