#include "base/data.h"
#include "base/text.h"
#include "formats/configparser.h"
#include "formats/json.h"
#include "formats/toml.h"
#include "formats/yaml.h"
#include "function/registry.h"
#include "function/sources.h"
#include "os/files.h"
#include "os/path.h"
#include "render/render.h"

namespace brine::modules {
namespace {

struct RenderArgs {
  std::string path;
  std::optional<std::string> text;
  std::string pipeline = "jinja|yaml";
  Dict variables;
};

Value run_renderers(Context& context, const RenderArgs& args) {
  if (args.path.empty() == !args.text) throw Error("Must pass either path or string, and not both");
  const Value& saltenv = args.variables.get("saltenv");
  render::Template source{.saltenv = saltenv.truthy() ? saltenv.str() : context.saltenv(),
                          .local_path = args.path,
                          .text = args.text,
                          .variables = args.variables};
  if (const auto url = SaltUrl::parse(args.path, source.saltenv)) {
    const auto local_path = context.files().fetch(url->saltenv, url->path);
    if (!local_path) throw Error("{} is not in the environment '{}'", args.path, url->saltenv);
    source = {.saltenv = url->saltenv, .path = url->path, .local_path = *local_path, .variables = args.variables};
  }
  Value rendered = render::render_pipeline(context, source, args.pipeline);
  return rendered.is_none() ? Dict() : rendered;
}

struct SerializeArgs {
  std::string format;
  Value data;
  std::optional<bool> flow_style;
  std::optional<std::int64_t> indent;
  std::optional<bool> sort_keys;
};

bool is_json(const SerializeArgs& args) {
  if (args.format != "json" && args.format != "yaml") {
    throw Error("Brine does not support the serializer '{}' here; it has json, yaml, toml and configparser",
                args.format);
  }
  return args.format == "json";
}

Value serialize(Context&, const SerializeArgs& args) {
  if (args.format == "toml") return formats::write_toml(args.data);
  if (args.format == "configparser") return formats::write_configparser(args.data);
  const std::optional<int> indent = args.indent ? std::optional(static_cast<int>(*args.indent)) : std::nullopt;
  if (is_json(args)) return formats::write_json(args.data, {indent, args.sort_keys.value_or(false)});
  using Flow = formats::YamlStyle::Flow;
  const Flow flow = !args.flow_style ? Flow::leaves : *args.flow_style ? Flow::always : Flow::never;
  std::string text = formats::write_yaml(
      args.data, {.flow = flow, .sort_keys = args.sort_keys.value_or(true), .indent = indent.value_or(2)});
  constexpr std::string_view document_end = "...\n";
  if (text.ends_with("\n...\n")) text.resize(text.size() - document_end.size());
  return rstrip(text, "\n");
}

Value deserialize(Context&, const SerializeArgs& args) {
  if (args.format == "toml") return formats::parse_toml(args.data.as_string());
  if (args.format == "configparser") return formats::parse_configparser(args.data.as_string());
  return is_json(args) ? formats::parse_json(args.data.as_string()) : formats::parse_yaml(args.data.as_string());
}

struct BoolArgs {
  bool value = false;
  Value when_true = "true";
  Value when_false = "false";
};

Value bool_text(Context&, const BoolArgs& args) { return args.value ? args.when_true : args.when_false; }

struct BannerArgs {
  std::int64_t width = 72;
  std::string comment = "#";
  std::string border = "#";
  std::optional<std::string> block_start;
  std::optional<std::string> block_end;
  std::string title = "THIS FILE IS MANAGED BY SALT - DO NOT EDIT";
  std::string text =
      "The contents of this file are managed by Salt. Any changes to this file may be overwritten automatically and "
      "without warning.";
  bool newline = false;
};

Strings wrapped(const std::string& text, std::size_t width) {
  Strings lines;
  for (const std::string& word : split_words(text)) {
    if (lines.empty() || count_characters(lines.back()) + 1 + count_characters(word) > width) {
      lines.push_back(word);
    } else {
      lines.back() += " " + word;
    }
  }
  return lines;
}

Value banner(Context&, const BannerArgs& args) {
  constexpr std::int64_t widest = 1000;
  const std::string left(rstrip(args.comment));
  const std::string right(strip(args.comment));
  const std::int64_t inner = args.width - std::ssize(left) - std::ssize(right) - 2;
  if (inner <= 0 || args.width > widest) throw Error("the width must leave room for text, and be at most {}", widest);
  std::string rule;
  for (std::int64_t column = 0; column < inner + 2; ++column) rule += args.border.substr(0, 1);
  const std::string blank = fmt::format("{} {:{}} {}", left, "", inner, right);

  Strings lines = {left + rule + right};
  if (args.block_start) lines.insert(lines.begin(), *args.block_start);
  lines.push_back(blank);
  for (const std::string& line : wrapped(args.title, inner))
    lines.push_back(fmt::format("{} {:^{}} {}", left, line, inner, right));
  lines.push_back(blank);
  for (const std::string& line : wrapped(args.text, inner))
    lines.push_back(fmt::format("{} {:<{}} {}", left, line, inner, right));
  lines.push_back(left + rule + right);
  if (args.block_end) lines.push_back(*args.block_end);
  return join(lines, "\n") + (args.newline ? "\n" : "");
}

struct PathArgs {
  std::string path;
  Strings names;
  std::string saltenv = "base";
};

Value file_exists(Context& context, const PathArgs& args) {
  return context.files().fetch(args.saltenv, args.path).has_value();
}

Value directory_exists(Context& context, const PathArgs& args) {
  return contains(context.files().list_directories(args.saltenv, args.path), args.path);
}

Value path_exists(Context& context, const PathArgs& args) {
  return file_exists(context, args).truthy() || directory_exists(context, args).truthy();
}

Value find_upwards(Context& context, const PathArgs& args) {
  for (std::string folder(strip(args.path, "/"));; folder = os::dir_name(folder)) {
    for (const std::string& name : args.names) {
      const std::string path = folder.empty() ? name : os::join_path(folder, name);
      if (context.files().fetch(args.saltenv, path)) return path;
    }
    if (folder.empty()) throw Error("File pattern(s) not found in path ancestry");
  }
}

void declare_lookup(Module& module, std::string_view name, Value (*body)(Context&, const PathArgs&),
                    std::string_view doc) {
  module.function(name, body, doc)
      .required("path", &PathArgs::path, "Relative to the roots.")
      .optional("saltenv", &PathArgs::saltenv, "The environment.")
      .self_contained();
}

}  // namespace

void declare_slsutil(Module& module) {
  module.function("slsutil.renderer", &run_renderers, "Render a file or a string, and return the result.")
      .optional("path", &RenderArgs::path, "A salt:// address, or a path on the minion.")
      .optional("string", &RenderArgs::text, "The text, in place of a path.")
      .optional("default_renderer", &RenderArgs::pipeline, "The renderers, unless a `#!` line names others.")
      .keywords("kwargs", &RenderArgs::variables, "Variables for the template.")
      .self_contained()
      .example("salt web1 slsutil.renderer salt://nginx/init.sls default_renderer=jinja");
  module.function("slsutil.serialize", &serialize, "Write data as JSON or YAML.")
      .required("serializer", &SerializeArgs::format, "json, yaml, toml or configparser.")
      .required("obj", &SerializeArgs::data, "The data.")
      .optional("default_flow_style", &SerializeArgs::flow_style, "YAML: brackets always, or never.")
      .optional("indent", &SerializeArgs::indent, "Spaces for each level.")
      .optional("sort_keys", &SerializeArgs::sort_keys, "Sort the keys.")
      .inert({"allow_unicode"}, "Text is always written as UTF-8.")
      .self_contained();
  module.function("slsutil.deserialize", &deserialize, "Read JSON or YAML.")
      .required("serializer", &SerializeArgs::format, "json, yaml, toml or configparser.")
      .required("stream_or_string", &SerializeArgs::data, "The text.")
      .self_contained();
  module.function("slsutil.boolstr", &bool_text, "Return one of two words for a truth value.")
      .required("value", &BoolArgs::value, "Anything.")
      .optional("true", &BoolArgs::when_true, "The word for true.")
      .optional("false", &BoolArgs::when_false, "The word for false.")
      .self_contained();
  module.function("slsutil.banner", &banner, "Return a comment block that says that a file is managed.")
      .optional("width", &BannerArgs::width, "Its width.")
      .optional("commentchar", &BannerArgs::comment, "Starts and ends each line.")
      .optional("borderchar", &BannerArgs::border, "Draws the top and the bottom.")
      .optional("blockstart", &BannerArgs::block_start, "A line before it.")
      .optional("blockend", &BannerArgs::block_end, "A line after it.")
      .optional("title", &BannerArgs::title, "The heading.")
      .optional("text", &BannerArgs::text, "The text under it.")
      .optional("newline", &BannerArgs::newline, "End with a line end.")
      .self_contained();
  declare_lookup(module, "slsutil.file_exists", &file_exists, "Say whether the roots have a file.");
  declare_lookup(module, "slsutil.dir_exists", &directory_exists, "Say whether the roots have a folder.");
  declare_lookup(module, "slsutil.path_exists", &path_exists, "Say whether the roots have a file or a folder.");
  module.function("slsutil.findup", &find_upwards, "Find a file in a folder of the roots, or the nearest one above.")
      .required("startpath", &PathArgs::path, "The folder to start in.")
      .required("filenames", &PathArgs::names, "A name, or several to try.")
      .optional("saltenv", &PathArgs::saltenv, "The environment.")
      .self_contained();
}

}  // namespace brine::modules
