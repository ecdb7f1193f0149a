#include "render/render.h"

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "formats/json.h"
#include "function/extensions.h"
#include "function/observer.h"
#include "function/passed_over.h"
#include "jinja/objects.h"
#include "os/files.h"
#include "os/timeline.h"
#include "render/gpg.h"
#include "render/salt_host.h"

namespace brine::render {
namespace {

constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";

std::string bytes_of(const Template& source) { return source.text ? *source.text : os::read_file(source.local_path); }

/// Calls a renderer of Python's as Salt does. `input` is text or data, and so is the result.
Value render_in_python(Context& context, const Template& source, const std::string& line, const Value& input) {
  const Strings name_and_options = split(line, " ", 1);
  Value result = context.services().extensions->call(
      context, "renderers", name_and_options.front() + ".render",
      {{input, source.saltenv, source.sls},
       {{"argline", name_and_options.size() == 2 ? strip(name_and_options.back()) : ""},
        {"tmplpath", source.local_path.empty() ? Value() : Value(source.local_path)},
        {"tplfile", source.path},
        {"context", source.variables}}});
  if (!jinja::is_unknown(result)) return result;
  context.services().observer->skipped(register_source(source_name(context, source), bytes_of(source))->at(0));
  return {};
}

bool has_python_renderer(Context& context, const std::string& name) {
  return context.services().extensions != nullptr && context.services().extensions->has("renderers", name + ".render");
}

os::Timed timed_template(const Context& context, const Template& source) {
  const auto describe = [&] {
    // The copy of a download is named after its address, any part of which may be a secret.
    const bool is_download = source.local_path.starts_with(context.config().text("cachedir") + "/extrn_files/");
    return os::WorkLabel{is_download ? "(download)" : source_name(context, source)};
  };
  return {os::Work::template_file, describe};
}

/// Passes a file from one renderer to the next.
class Pipeline {
 public:
  Pipeline(Context& context, const Template& source)
      : context_(context),
        source_(source),
        name_(source_name(context, source)),
        text_(decode_text(bytes_of(source), name_)) {}

  Value run(const std::string& usual) {
    if (strip(text_).empty()) return {};
    has_own_line_ = text_.starts_with("#!") && !text_.starts_with("#!/");
    for (const std::string& renderer : parse(has_own_line_ ? text_.substr(2, text_.find('\n') - 2) : usual))
      apply(renderer);
    return data_ ? *data_ : Value(std::move(text_));
  }

 private:
  Pos line_position() const { return has_own_line_ ? register_source(name_, text_)->at(0) : Pos(); }

  static bool is_built_in(std::string_view name) {
    return name == "jinja" || name == "yaml" || name == "json" || name == "gpg";
  }

  Error unknown_renderer(const std::string& name) const {
    Extensions* extensions = context_.services().extensions;
    if (const std::string reason = extensions ? extensions->why_missing("renderers", name) : ""; !reason.empty())
      return Error(line_position(), "the renderer '{}' is not available; {}", name, reason);
    const Strings known = split_words("jinja yaml json gpg py pydsl pyobjects mako stateconf");
    return Error(line_position(), "the renderer '{}' is not supported; Brine has {}, and those of _renderers", name,
                 join(known, ", "))
        .suggest(name, known);
  }

  Strings parse(std::string_view line) const {
    line = strip(line);
    if (line == "yaml_jinja" || line == "json_jinja") return {"jinja", std::string(line.substr(0, 4))};
    Strings renderers;
    for (const std::string& part : split(line, "|")) {
      const Strings words = split_words(part);
      const std::string renderer = words.empty() ? "" : words[0];
      if (!is_built_in(renderer)) {
        if (!has_python_renderer(context_, renderer)) throw unknown_renderer(renderer);
        renderers.push_back(join(words, " "));
        continue;
      }
      // -s tells Jinja that its input is a string, which it always is here. The others ignore their options.
      if (words.size() > 1 && words != Strings{"jinja", "-s"}) {
        Error slip(line_position(), "the renderer '{}' takes no option '{}'", renderer, words.back());
        if (renderer == "jinja") throw std::move(slip);
        pass_over(context_, slip);
      }
      renderers.push_back(renderer);
    }
    return renderers;
  }

  const SourceMap& origin() {
    if (!origin_) origin_ = SourceMap::identity(*register_source(name_, text_));
    return *origin_;
  }

  void apply(const std::string& renderer) {
    if (renderer == "gpg") return decrypt();
    if (!is_built_in(renderer)) {
      data_ = render_in_python(context_, source_, renderer, data_.value_or(Value(text_)));
      return;
    }
    if (data_ && data_->is_none() && context_.services().observer != nullptr) return;  // it needed the machine
    if (data_ && !data_->is_string())
      throw Error("the renderer '{}' needs text, but is given data in {}", renderer, name_);
    if (data_) set_text(data_->str(), data_->pos());
    if (renderer == "jinja") {
      jinja::Output output = SaltHost(context_, source_, true).render(std::move(text_));
      text_ = std::move(output.text);
      origin_ = std::move(output.origin);
    } else if (renderer == "yaml") {
      data_ = parse_observed_yaml(context_, text_, origin());
    } else {
      origin();
      if (text_.starts_with("#!")) std::fill(text_.begin(), std::find(text_.begin(), text_.end(), '\n'), ' ');
      data_ = strip(text_).empty() ? Value() : formats::parse_json(text_, origin());
    }
  }

  void decrypt() {
    if (!data_) {
      data_ = Value(text_);
      data_->set_pos(origin().origin_of(0));
    }
    const Value written = *data_;
    data_ = decrypt_messages(context_, *data_);
    // An Observer gets no plain text, and here that may have been any part of the document.
    Observer* observer = context_.services().observer;
    if (observer && written.is_string() && written != *data_) observer->skipped(written.pos());
  }

  /// For text whose lines are no longer the author's.
  void set_text(std::string text, Pos pos) {
    text_ = std::move(text);
    origin_.emplace().add(0, pos, false);
    data_.reset();
  }

  Context& context_;
  const Template& source_;
  std::string name_;
  std::string text_;
  bool has_own_line_ = false;
  std::optional<SourceMap> origin_;
  std::optional<Value> data_;  // once a renderer has made data of the text
};

/// Images and archives lie among the templates of a folder. Text in another encoding is refused if it has tags.
bool is_binary(std::string_view bytes) {
  if (is_utf8(bytes) || bytes.starts_with("\xFF\xFE") || bytes.starts_with("\xFE\xFF")) return false;
  return bytes.find('\0') != std::string_view::npos || !(contains(bytes, "{{") || contains(bytes, "{%"));
}

}  // namespace

Value render_pipeline(Context& context, const Template& source, const std::string& default_pipeline) {
  const os::Timed timed = timed_template(context, source);
  return Pipeline(context, source).run(default_pipeline.empty() ? context.config().text("renderer") : default_pipeline);
}

std::string render_jinja(Context& context, const Template& source) {
  const os::Timed timed = timed_template(context, source);
  std::string bytes = bytes_of(source);
  if (is_binary(bytes)) return bytes;
  const bool has_mark = bytes.starts_with(byte_order_mark);
  std::string text = SaltHost(context, source, !source.sls.empty()).render(std::move(bytes)).text;
  return has_mark ? text.insert(0, byte_order_mark) : text;
}

std::string render_template(Context& context, const std::string& engine, const Template& source) {
  if (engine == "jinja") return render_jinja(context, source);
  if ((engine != "py" && engine != "mako") || context.services().extensions == nullptr)
    throw Error("Specified template format {} is not supported", engine);
  const os::Timed timed = timed_template(context, source);
  const Value text =
      render_in_python(context, source, engine, decode_text(bytes_of(source), source_name(context, source)));
  if (text.is_none() && context.services().observer != nullptr) return std::string(jinja::Unknown::placeholder);
  if (!text.is_string() && !text.is_bytes())
    throw Error(text.pos(), "a template must give text, not a {}", text.type_name());
  return text.as_string();
}

}  // namespace brine::render
