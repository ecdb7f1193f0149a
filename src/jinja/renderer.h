#pragma once

#include <map>
#include <memory>
#include <utility>
#include <vector>

#include "jinja/ast.h"
#include "jinja/objects.h"
#include "jinja/scope.h"
#include "jinja/template.h"

namespace brine::jinja {

class Renderer;

/// Lets a macro or a block find the render that made it, and notice when it has outlived that render.
class RendererLink {
 public:
  explicit RendererLink(const std::shared_ptr<Renderer*>& renderer) : renderer_(renderer) {}
  bool is_alive() const { return !renderer_.expired(); }
  Renderer* operator->() const;

 private:
  std::weak_ptr<Renderer*> renderer_;
};

/// Gives a variable another value for as long as it lives.
template <class T>
class Override {
 public:
  Override(T& variable, std::type_identity_t<T> value)
      : variable_(variable), old_(std::exchange(variable, std::move(value))) {}
  Override(const Override&) = delete;
  Override& operator=(const Override&) = delete;
  ~Override() { variable_ = std::move(old_); }

 private:
  T& variable_;
  T old_;
};

/// One render. Its members are spread over evaluate.cc (expressions), execute.cc (statements), loop.cc, macro.cc and
/// composition.cc (include, import and inheritance).
class Renderer final : public Runtime {
 public:
  Renderer(const Library& library, Host& host, const Options& options);
  Renderer(const Renderer&) = delete;
  Renderer& operator=(const Renderer&) = delete;
  ~Renderer();

  Output run(const std::shared_ptr<const Template>& parsed);

  Host& host() override { return host_; }
  const Library& library() const override { return library_; }
  bool autoescape() const override { return scope_->autoescape; }
  Value undefined(std::string message) override;
  Value missing(const Value& owner, const Value& key) override;
  SourceMap origin_of(const Value& text) const override;
  Pos position() const override { return position_; }
  Dict variables() override;
  void stored(const Value& container, const Value& item) override;

  // For the objects that a render makes.
  Value call_macro(const Stmt& macro, Scope& closure, Args args);
  Value call_block(Frame& frame, std::size_t index, Scope& parent);
  Value call_loop(const Stmt& loop, Scope& parent, const Value& items, std::int64_t depth);
  bool passes_loop_filter(const Stmt& loop, Scope& parent, const Value& item);
  Strings visible_names();
  RendererLink link() const { return RendererLink(self_); }

 private:
  enum class Flow { proceed, stop_loop, next_turn };
  using Readings = std::vector<Decision::Reading>;

  /// Makes a new scope the current one for as long as it lives.
  class InnerScope {
   public:
    InnerScope(Renderer& renderer, Scope* parent)
        : renderer_(renderer), outer_(std::exchange(renderer.scope_, &renderer.scopes_.acquire(parent))) {}
    InnerScope(const InnerScope&) = delete;
    InnerScope& operator=(const InnerScope&) = delete;
    ~InnerScope() { renderer_.scopes_.release(*std::exchange(renderer_.scope_, outer_)); }

   private:
    Renderer& renderer_;
    Scope* outer_;
  };

  // evaluate.cc
  Value evaluate(const Expr& expr);
  Value evaluate_unplaced(const Expr& expr);
  Value evaluate_and_record(const Expr& expr);
  Value evaluate_or_none(const Expr& expr) { return expr ? evaluate(expr) : Value(); }
  Value evaluate_on_text(const Expr& expr, Value text);
  Value variable(const Expr& expr);
  std::optional<Value> find_variable(const Name& name);
  Value sequence(const Expr& expr);
  Value dict(const Expr& expr);
  Value member(const Expr& expr, const Value& owner);
  Value sliced(const Expr& expr);
  Value call(const Expr& expr, const Value* caller = nullptr);
  Value call_native(const Expr& expr, std::string_view name, Native native, Value subject);
  Value filter_or_test(const Expr& expr);
  void add_arguments(const Expr& expr, Args& args);
  Value binary(const Expr& expr);
  Value unary(const Expr& expr);
  Value comparison(const Expr& expr);
  Value concat(const Expr& expr);
  Value logical(const Expr& expr);
  Value conditional(const Expr& expr);
  std::string source_of(const Expr& expr) const;

  // execute.cc
  Flow execute(const Body& body);
  Flow execute_unplaced(const Stmt& stmt);
  void write(std::string_view text, Pos origin, bool verbatim);
  void print(const Value& value, Pos pos);
  void assign(const Expr& target, Value value);
  Flow choose(const Stmt& stmt);
  void report(const Stmt& branch, const Expr& condition, bool taken, const Readings& readings);
  void skip(const Stmt& stmt, const Value& unknown);
  Flow run_with(const Stmt& stmt);
  Flow run_captured(const Stmt& stmt);
  /// Turns what was written aside into a string, and remembers its origin for when it is printed.
  Value captured(Output output);
  const SourceMap* find_origin(const Value& text) const;

  // loop.cc
  Flow run_loop(const Stmt& stmt, const Value& items, std::int64_t depth);

  // macro.cc
  Value make_macro(const Stmt& stmt);
  void bind_parameters(const Stmt& macro, Args args);

  // composition.cc
  Frame& start_frame(const Template& parsed, Dict defaults);
  void run_frame(Frame& frame, const Template& parsed);
  const Host::Loaded* find_template(const Stmt& stmt, const Value& names);
  const Source& source_at(Pos pos) const;
  void include(const Stmt& stmt);
  Frame& start_frame_for(const Stmt& stmt, const Host::Loaded& loaded);
  Value import_module(const Stmt& stmt, const Value& name);
  void import(const Stmt& stmt);
  void extend(const Stmt& stmt);
  void place_block(const Stmt& stmt);
  void run_block(Frame& frame, std::size_t index, Scope& parent);
  Value blocks_of(Frame& frame);

  const Library& library_;
  Host& host_;
  const Options& options_;
  Budget budget_;
  std::shared_ptr<Renderer*> self_;

  std::vector<std::shared_ptr<const Template>> templates_;
  std::map<std::string, Host::Loaded> loaded_;
  std::map<const Template*, Value> modules_;  // those imported without context
  std::vector<std::unique_ptr<Frame>> frames_;
  ScopePool scopes_;
  List cycle_suspects_;

  Scope* scope_ = nullptr;
  Output* output_ = nullptr;
  Pos position_;  // of the call or lookup at hand
  Value body_text_;
  Value last_captured_;
  SourceMap last_captured_origin_;
  Readings* readings_ = nullptr;  // not null while a reported condition is evaluated
};

/// Rethrows the exception in flight as a PlacedError that points at `pos`, unless it is one.
[[noreturn]] void rethrow_at(Pos pos);

/// An imported template: its exported names, and as text what it wrote.
class Module final : public TemplateObject {
 public:
  Module(std::string name, Dict exports, Output output);

  const Output& output() const { return output_; }
  std::string_view type_name() const override { return "module"; }
  std::string repr() const override { return fmt::format("<TemplateModule '{}'>", name_); }
  std::string str() const override { return output_.text; }
  std::optional<Value> attribute(std::string_view name) override;
  Strings attribute_names() override { return held.as_dict().key_names(); }
  std::string explain_missing(const Value& key) override {
    return fmt::format("'{}' does not define '{}'", name_, key);
  }

 private:
  std::string name_;
  Output output_;
};

}  // namespace brine::jinja
