#include "jinja/renderer.h"

namespace brine::jinja {
namespace {

Strings parameter_names(const Stmt& macro) {
  Strings names;
  for (const Binding& parameter : macro.bindings) names.push_back(parameter.target.name.text);
  return names;
}

class Macro final : public TemplateObject {
 public:
  Macro(RendererLink renderer, const Stmt& stmt, Scope& closure)
      : renderer_(std::move(renderer)), stmt_(stmt), closure_(closure), name_(stmt.target.name.text) {}

  std::string_view type_name() const override { return "Macro"; }
  std::string repr() const override { return fmt::format("<Macro '{}'>", name_); }
  bool is_callable() const override { return true; }
  Value call(Call& call) override { return renderer_->call_macro(stmt_, closure_, std::move(call.args)); }

  std::optional<Value> attribute(std::string_view name) override {
    if (name == "name") return name_;
    if (!renderer_.is_alive()) return std::nullopt;
    if (name == "arguments") return Value::tuple(Value(parameter_names(stmt_)).as_list());
    if (name == "catch_kwargs") return stmt_.reads_kwargs;
    if (name == "catch_varargs") return stmt_.reads_varargs;
    if (name == "caller") return stmt_.reads_caller;
    return std::nullopt;
  }

 private:
  RendererLink renderer_;
  const Stmt& stmt_;
  Scope& closure_;
  std::string name_;
};

}  // namespace

Value Renderer::make_macro(const Stmt& stmt) {
  ScopePool::keep(*scope_);
  return make_object<Macro>(link(), stmt, *scope_);
}

void Renderer::bind_parameters(const Stmt& macro, Args args) {
  static const Name caller("caller");
  static const Name varargs("varargs");
  static const Name kwargs("kwargs");
  const std::string& name = macro.target.name.text;
  List& positional = args.positional;
  const std::size_t by_position = std::min(positional.size(), macro.bindings.size());
  if (positional.size() > by_position && !macro.reads_varargs) {
    throw Error("macro '{}' takes at most {} arguments, but {} were given", name, by_position, positional.size());
  }
  const auto take_keyword = [&](const Name& parameter) {
    const Value* value = args.keywords.find(parameter.text);
    if (value) scope_->set(parameter, *value);
    return args.keywords.erase(parameter.text);
  };
  std::vector<const Binding*> left_out;
  for (std::size_t i = 0; i < macro.bindings.size(); ++i) {
    if (i < by_position) {
      scope_->set(macro.bindings[i].target.name, std::move(positional[i]));
    } else if (!take_keyword(macro.bindings[i].target.name)) {
      left_out.push_back(&macro.bindings[i]);
    }
  }
  if (macro.reads_caller && !take_keyword(caller)) scope_->set(caller, undefined("no 'call' block called this macro"));
  if (macro.reads_varargs) scope_->set(varargs, Value::tuple({positional.begin() + by_position, positional.end()}));
  if (macro.reads_kwargs) {
    scope_->set(kwargs, std::move(args.keywords));
  } else if (!args.keywords.empty()) {
    const std::string keyword = args.keywords.begin()->key.str();
    throw Error("macro '{}' takes no keyword argument '{}'", name, keyword).suggest(keyword, parameter_names(macro));
  }
  for (const Binding* parameter : left_out) {
    const Name& missing = parameter->target.name;
    scope_->set(missing, parameter->value ? evaluate(parameter->value)
                                          : undefined(fmt::format("parameter '{}' was not provided", missing.text)));
  }
}

Value Renderer::call_macro(const Stmt& macro, Scope& closure, Args args) {
  const Pos called_at = position_;
  Output output;
  {
    const InnerScope inner(*this, &closure);
    const Override aside(output_, &output);
    const Override pause(readings_, nullptr);
    bind_parameters(macro, std::move(args));
    try {
      execute(macro.body);
    } catch (Error& error) {
      error.note(called_at, "while calling the macro '{}'", macro.target.name.text);
      throw;
    }
  }
  return captured(std::move(output));
}

}  // namespace brine::jinja
