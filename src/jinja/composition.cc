#include <algorithm>

#include "base/text.h"
#include "jinja/print.h"
#include "jinja/renderer.h"

namespace brine::jinja {
namespace {

/// The first block of that name from `start` on, or the number of blocks.
std::size_t find_block(const Frame& frame, std::string_view name, std::size_t start = 0) {
  while (start < frame.blocks.size() && frame.blocks[start]->target.name.text != name) ++start;
  return start;
}

/// `super`, or `self.name`.
class BlockReference final : public TemplateObject {
 public:
  BlockReference(RendererLink renderer, Frame& frame, std::size_t index, Scope& parent)
      : renderer_(std::move(renderer)), frame_(frame), index_(index), parent_(parent) {}

  /// The block that the one at `index` overrides.
  static std::optional<Value> overridden(const RendererLink& renderer, Frame& frame, std::size_t index, Scope& parent) {
    const std::size_t next = find_block(frame, frame.blocks[index]->target.name.text, index + 1);
    if (next == frame.blocks.size()) return std::nullopt;
    ScopePool::keep(parent);
    return make_object<BlockReference>(renderer, frame, next, parent);
  }

  std::string_view type_name() const override { return "BlockReference"; }
  bool is_callable() const override { return true; }
  Value call(Call& /*call*/) override { return renderer_->call_block(frame_, index_, parent_); }

  std::optional<Value> attribute(std::string_view name) override {
    return name == "super" && renderer_.is_alive() ? overridden(renderer_, frame_, index_, parent_) : std::nullopt;
  }

 private:
  RendererLink renderer_;
  Frame& frame_;
  std::size_t index_;
  Scope& parent_;
};

/// `self`.
class Blocks final : public TemplateObject {
 public:
  Blocks(RendererLink renderer, Frame& frame) : renderer_(std::move(renderer)), frame_(frame) {}

  std::string_view type_name() const override { return "TemplateReference"; }

  std::optional<Value> attribute(std::string_view name) override {
    if (!renderer_.is_alive()) return std::nullopt;
    const std::size_t index = find_block(frame_, name);
    if (index == frame_.blocks.size()) return std::nullopt;
    return make_object<BlockReference>(renderer_, frame_, index, *frame_.root);
  }

 private:
  RendererLink renderer_;
  Frame& frame_;
};

/// Runs `work`, and tells any error that it came through `pos`.
template <class Work>
auto through(Pos pos, std::string_view doing, std::string_view name, Work work) {
  try {
    return work();
  } catch (Error& error) {
    if (!error.pos()) throw;
    throw PlacedError(error.note(pos, "while {} '{}'", doing, name));
  }
}

}  // namespace

Module::Module(std::string name, Dict exports, Output output) : name_(std::move(name)), output_(std::move(output)) {
  held = std::move(exports);
}

std::optional<Value> Module::attribute(std::string_view name) {
  const Value* value = held.as_dict().find(name);
  return value ? std::optional(*value) : std::nullopt;
}

const Source& Renderer::source_at(Pos pos) const {
  const auto found = std::find_if(templates_.begin(), templates_.end(),
                                  [&](const auto& parsed) { return parsed->source->id == pos.file; });
  return *(*found)->source;
}

const Host::Loaded* Renderer::find_template(const Stmt& stmt, const Value& names) {
  spend_step();
  const Source& from = source_at(stmt.pos);
  const List choices = names.is_sequence() ? names.as_list() : List{names};
  for (const Value& choice : choices) {
    if (names.is_sequence() && is_undefined(choice)) continue;
    const std::string& name = string_of(choice);
    const std::string key = name.starts_with('.') ? fmt::format("{}\n{}", from.name, name) : name;
    if (const auto known = loaded_.find(key); known != loaded_.end()) return &known->second;
    if (auto loaded = through(stmt.pos, "loading", name, [&] { return host_.load(name, from); })) {
      templates_.push_back(loaded->parsed);
      return &loaded_.emplace(key, std::move(*loaded)).first->second;
    }
  }
  if (stmt.ignore_missing) return nullptr;
  Error error(stmt.value.pos, "template not found: {}", to_repr(names));
  throw PlacedError(names.is_string() ? error.suggest(names.as_string(), host_.template_names()) : error);
}

Frame& Renderer::start_frame(const Template& parsed, Dict defaults) {
  Frame& frame = *frames_.emplace_back(std::make_unique<Frame>());
  frame.root = &scopes_.acquire(nullptr);
  frame.root->frame = &frame;
  frame.defaults = std::move(defaults);
  frame.blocks = parsed.blocks;
  ScopePool::keep(*frame.root);
  return frame;
}

void Renderer::run_frame(Frame& frame, const Template& parsed) {
  const Nesting nesting;
  const Override root(scope_, frame.root);
  const Override pause(readings_, nullptr);
  Output output;
  {
    const Override aside(output_, &output);
    execute(parsed.body);
  }
  if (frame.parent) output.text.resize(frame.written_before_extends);
  if (output_->text.empty() && !frame.parent) {
    *output_ = std::move(output);
    return;
  }
  check_text_size(output_->text.size() + output.text.size());
  for (const SourceMap::Span& span : output.origin.spans()) {
    if (span.start < output.text.size())
      output_->origin.add(output_->text.size() + span.start, span.origin, span.verbatim);
  }
  output_->text += output.text;
  if (const Template* parent = std::exchange(frame.parent, nullptr)) {
    through(frame.extended_at, "extending", parent->source->name, [&] { run_frame(frame, *parent); });
  }
}

/// A frame for a template that `stmt` brings in. With context, it starts with the variables that are set just now.
Frame& Renderer::start_frame_for(const Stmt& stmt, const Host::Loaded& loaded) {
  Frame& frame = start_frame(*loaded.parsed, stmt.with_context ? scope_->frame->defaults : loaded.variables);
  for (const Scope* scope = scope_; scope && stmt.with_context; scope = scope->parent) {
    for (const Scope::Variable& variable : scope->variables) {
      if (!frame.root->find(*variable.name)) frame.root->set(*variable.name, variable.value, false);
    }
  }
  return frame;
}

void Renderer::include(const Stmt& stmt) {
  const Value names = evaluate(stmt.value);
  if (is_unknown(names)) return skip(stmt, names);
  const Host::Loaded* loaded = find_template(stmt, names);
  if (!loaded) return;
  through(stmt.pos, "including", to_text(names), [&] { run_frame(start_frame_for(stmt, *loaded), *loaded->parsed); });
}

Value Renderer::import_module(const Stmt& stmt, const Value& name) {
  if (is_unknown(name)) return name;
  const Host::Loaded& loaded = *find_template(stmt, name);
  if (const auto known = modules_.find(loaded.parsed.get()); known != modules_.end() && !stmt.with_context) {
    return known->second;
  }
  Output output;
  const Override aside(output_, &output);
  Frame& frame = start_frame_for(stmt, loaded);
  through(stmt.pos, "importing", to_text(name), [&] { run_frame(frame, *loaded.parsed); });
  Dict exports;
  for (const Scope::Variable& variable : frame.root->variables) {
    if (variable.exported && !variable.name->text.starts_with('_')) exports.set(variable.name->text, variable.value);
  }
  Value module = make_object<Module>(to_text(name), std::move(exports), std::move(output));
  if (!stmt.with_context) modules_[loaded.parsed.get()] = module;
  return module;
}

void Renderer::import(const Stmt& stmt) {
  Value module = import_module(stmt, evaluate(stmt.value));
  if (stmt.condition) return assign(stmt.target, evaluate_on_text(stmt.condition, std::move(module)));
  if (stmt.target) return scope_->set(stmt.target.name, std::move(module), false);
  for (const Binding& binding : stmt.bindings) {
    const std::string& name = binding.value.name.text;
    const std::optional<Value> value = find_own_attribute(module, name);
    position_ = binding.value.pos;
    scope_->set(binding.target.name, value ? *value : missing(module, name), false);
  }
}

void Renderer::extend(const Stmt& stmt) {
  Frame& frame = *scope_->frame;
  if (frame.parent) throw Error(stmt.pos, "a template can extend only one other").note(frame.extended_at, "first here");
  frame.parent = find_template(stmt, evaluate(stmt.value))->parsed.get();
  frame.extended_at = stmt.pos;
  frame.written_before_extends = output_->text.size();
  frame.blocks.insert(frame.blocks.end(), frame.parent->blocks.begin(), frame.parent->blocks.end());
}

void Renderer::place_block(const Stmt& stmt) {
  Frame& frame = *scope_->frame;
  if (frame.parent) return;
  const std::size_t index = find_block(frame, stmt.target.name.text);
  if (frame.blocks[index]->required) throw Error(stmt.pos, "the required block '{}' is missing", stmt.target.name.text);
  run_block(frame, index, stmt.scoped ? *scope_ : *frame.root);
}

void Renderer::run_block(Frame& frame, std::size_t index, Scope& parent) {
  static const Name super("super");
  const Stmt& block = *frame.blocks[index];
  const InnerScope inner(*this, &parent);
  position_ = block.pos;
  const std::optional<Value> overridden = BlockReference::overridden(link(), frame, index, parent);
  scope_->set(super, overridden ? *overridden
                                : undefined(fmt::format("there is no parent block '{}'", block.target.name.text)));
  execute(block.body);
}

Value Renderer::call_block(Frame& frame, std::size_t index, Scope& parent) {
  Output output;
  const Override aside(output_, &output);
  run_block(frame, index, parent);
  return captured(std::move(output));
}

Value Renderer::blocks_of(Frame& frame) { return make_object<Blocks>(link(), frame); }

}  // namespace brine::jinja
