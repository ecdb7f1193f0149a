#include <algorithm>

#include "base/aliasing.h"
#include "jinja/renderer.h"

namespace brine::jinja {
namespace {

/// The `loop` variable. As in Jinja, the loop's filter sees an item only when that item is needed, so that it can
/// depend on what earlier turns did.
class Loop final : public TemplateObject {
 public:
  Loop(RendererLink renderer, const Stmt& stmt, Scope& parent, const Value& items, std::int64_t depth)
      : renderer_(std::move(renderer)), stmt_(stmt), parent_(&parent), depth_(depth) {
    held = List{items, stmt.condition ? Value(List()) : items, Value()};
  }

  /// The item of the next turn.
  std::optional<Value> advance() {
    if (!has_item(turns_)) return std::nullopt;
    return passed()[turns_++];
  }

  /// The scope around the loop is about to go, while a template may still hold this object.
  void finish() { parent_ = nullptr; }
  bool ran() const { return turns_ > 0; }

  std::string_view type_name() const override { return "LoopContext"; }
  std::string repr() const override { return fmt::format("<LoopContext {}/{}>", turns_, passed().size()); }
  bool is_callable() const override { return true; }

  Strings attribute_names() override {
    return {"index", "index0", "first",    "last",     "length", "revindex", "revindex0",
            "depth", "depth0", "previtem", "nextitem", "cycle",  "changed"};
  }

  std::optional<Value> attribute(std::string_view name) override {
    if (name == "index") return turns_;
    if (name == "index0") return turns_ - 1;
    if (name == "first") return turns_ == 1;
    if (name == "last") return !has_item(turns_);
    if (name == "length") return size();
    if (name == "revindex") return size() - turns_ + 1;
    if (name == "revindex0") return size() - turns_;
    if (name == "depth") return depth_ + 1;
    if (name == "depth0") return depth_;
    if (name == "previtem" && turns_ > 1 && has_item(turns_ - 2)) return passed()[turns_ - 2];
    if (name == "nextitem" && has_item(turns_)) return passed()[turns_];
    if (name == "cycle") return make_object<BoundNative>(name, &cycle, Value::object(this));
    if (name == "changed") return make_object<BoundNative>(name, &changed, Value::object(this));
    return std::nullopt;
  }

  std::string explain_missing(const Value& key) override {
    return key == "previtem" ? "there is no previous item" : key == "nextitem" ? "there is no next item" : "";
  }

  Value call(Call& call) override {
    if (!parent_) throw Error("this loop has ended");
    if (!stmt_.recursive) throw Error("a loop must be marked 'recursive' to be called");
    return renderer_->call_loop(stmt_, *parent_, call.only(), depth_ + 1);
  }

 private:
  const List& candidates() const { return held.as_list()[0].as_list(); }
  List& passed() const { return aliased_list(held.as_list()[1]); }

  bool has_item(std::size_t index) {
    while (parent_ && stmt_.condition && passed().size() <= index && tried_ < candidates().size()) {
      const Value item = candidates()[tried_++];
      if (renderer_->passes_loop_filter(stmt_, *parent_, item)) passed().push_back(item);
    }
    return index < passed().size();
  }

  std::size_t size() {
    has_item(candidates().size());
    return passed().size();
  }

  static Value cycle(Call& call) {
    const Value self = call.shift();
    if (call.rest().empty()) throw Error("cycle() needs items to cycle through");
    return call.rest()[(object_cast<Loop>(self)->turns_ - 1) % call.rest().size()];
  }

  static Value changed(Call& call) {
    const Value self = call.shift();
    const Value current = Value::tuple(call.rest());
    call.runtime.stored(self, current);
    return std::exchange(aliased_list(object_cast<Loop>(self)->held)[2], current) != current;
  }

  RendererLink renderer_;
  const Stmt& stmt_;
  Scope* parent_;
  std::int64_t depth_;
  std::size_t turns_ = 0;
  std::size_t tried_ = 0;
};

}  // namespace

Renderer::Flow Renderer::run_loop(const Stmt& stmt, const Value& items, std::int64_t depth) {
  static const Name loop_name("loop");
  if (is_unknown(items)) {
    skip(stmt, items);
    return Flow::proceed;
  }
  const Value variable = make_object<Loop>(link(), stmt, *scope_, iterate(items), depth);
  const std::unique_ptr<Loop, void (*)(Loop*)> loop(object_cast<Loop>(variable), [](Loop* ended) { ended->finish(); });
  while (std::optional<Value> item = loop->advance()) {
    spend_step();
    const InnerScope turn(*this, scope_);
    assign(stmt.target, std::move(*item));
    scope_->set(loop_name, variable);
    if (execute(stmt.body) == Flow::stop_loop) break;
  }
  if (loop->ran()) return Flow::proceed;
  const InnerScope inner(*this, scope_);
  return execute(stmt.otherwise);
}

bool Renderer::passes_loop_filter(const Stmt& loop, Scope& parent, const Value& item) {
  spend_step();
  const InnerScope inner(*this, &parent);
  assign(loop.target, item);
  const Value verdict = evaluate(loop.condition);
  if (!is_unknown(verdict)) return verdict.truthy();
  skip(loop, verdict);
  return false;
}

Value Renderer::call_loop(const Stmt& loop, Scope& parent, const Value& items, std::int64_t depth) {
  Output output;
  const Override aside(output_, &output);
  const Override around(scope_, &parent);
  run_loop(loop, items, depth);
  return captured(std::move(output));
}

}  // namespace brine::jinja
