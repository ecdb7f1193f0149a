#include "jinja/renderer.h"

#include "jinja/builtins.h"
#include "jinja/print.h"

namespace brine::jinja {
namespace {

Error missing_member(const Value& owner, const Value& key) {
  const std::string type = owner.is_none() ? "None" : fmt::format("{} object", owner.type_name());
  auto* object = object_cast<TemplateObject>(owner);
  if (const std::string reason = object ? object->explain_missing(key) : ""; !reason.empty())
    return Error("{}", reason);
  Error error("'{}' has no {} {}", type, key.is_string() ? "attribute" : "element", to_repr(key));
  if (!key.is_string()) return error;
  Strings known = object ? object->attribute_names() : owner.is_dict() ? owner.as_dict().key_names() : Strings();
  if (const NativeTable* methods = methods_of(owner)) {
    for (std::string& name : methods->names()) known.push_back(std::move(name));
  }
  return error.suggest(key.as_string(), known);
}

}  // namespace

Renderer* RendererLink::operator->() const {
  const auto renderer = renderer_.lock();
  if (!renderer) throw Error("this was defined by a template whose render has ended");
  return *renderer;
}

Renderer::Renderer(const Library& library, Host& host, const Options& options)
    : library_(library),
      host_(host),
      options_(options),
      budget_(options.limits),
      self_(std::make_shared<Renderer*>(this)) {}

Renderer::~Renderer() {
  if (!cycle_suspects_.empty()) break_cycles(cycle_suspects_);
}

Output Renderer::run(const std::shared_ptr<const Template>& parsed) {
  templates_.push_back(parsed);
  Output output;
  output.text.reserve(2 * parsed->source->text.size());
  output_ = &output;
  run_frame(start_frame(*parsed, {}), *parsed);
  return output;
}

Value Renderer::undefined(std::string message) {
  return make_object<Undefined>(position_, options_.strict_undefined,
                                [message = std::move(message)](const Value&) { return Error("{}", message); });
}

Value Renderer::missing(const Value& owner, const Value& key) {
  if (is_undefined(key)) return key;
  const auto explain = [](const Value& pair) { return missing_member(pair.as_list()[0], pair.as_list()[1]); };
  return make_object<Undefined>(position_, options_.strict_undefined, explain, List{owner, key});
}

const SourceMap* Renderer::find_origin(const Value& text) const {
  if (text.is_string()) return text.same_as(last_captured_) ? &last_captured_origin_ : nullptr;
  const auto* module = object_cast<Module>(text);
  return module ? &module->output().origin : nullptr;
}

SourceMap Renderer::origin_of(const Value& text) const {
  if (const SourceMap* known = find_origin(text)) return *known;
  SourceMap origin;
  origin.add(0, position_, false);
  return origin;
}

Strings Renderer::visible_names() {
  Strings names = host_.global_names();
  for (const Scope* scope = scope_; scope; scope = scope->parent) {
    for (const Scope::Variable& variable : scope->variables) names.push_back(variable.name->text);
  }
  return names;
}

Dict Renderer::variables() {
  Dict all;
  for (const std::string& name : visible_names()) {
    if (auto value = find_variable(Name(name))) all.set(name, std::move(*value));
  }
  return all;
}

void Renderer::stored(const Value& container, const Value& item) {
  if (!item.is_sequence() && !item.is_dict() && !item.is_object()) return;
  if (cycle_suspects_.empty() || !cycle_suspects_.back().same_as(container)) cycle_suspects_.push_back(container);
}

void rethrow_at(Pos pos) {
  try {
    throw;
  } catch (const PlacedError&) {
    throw;
  } catch (Error& error) {
    if (error.pos() && error.pos() != pos) error.note(pos, "while evaluating this");
    throw PlacedError(error.at(pos));
  }
}

Output render(const std::shared_ptr<const Template>& parsed, Host& host, const Options& options) {
  try {
    return Renderer(*parsed->library, host, options).run(parsed);
  } catch (const PlacedError& error) {
    throw Error(error);  // a template that started this render is yet to add its own place
  }
}

}  // namespace brine::jinja
