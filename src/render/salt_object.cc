#include "render/salt_object.h"

#include "base/text.h"
#include "function/registry.h"
#include "function/salt_names.h"
#include "jinja/objects.h"
#include "jinja/operators.h"
#include "render/salt_host.h"

namespace brine::render {
namespace {

class SaltFunction final : public jinja::TemplateObject {
 public:
  explicit SaltFunction(std::string name) : name_(std::move(name)) {}

  std::string_view type_name() const override { return "function"; }
  std::string repr() const override { return fmt::format("<function {}>", name_); }
  bool is_callable() const override { return true; }

  Value call(jinja::Call& call) override {
    return SaltHost::of(call).call_function(name_, std::move(call.args), call.runtime.position());
  }

 private:
  std::string name_;
};

/// `salt` itself while the prefix is empty, and `salt.cmd` with the prefix "cmd.".
class Functions final : public jinja::TemplateObject {
 public:
  explicit Functions(const Context& context, std::string prefix = "") : context_(context), prefix_(std::move(prefix)) {}

  std::string_view type_name() const override { return "salt"; }
  /// Deciding whether a module exists declares them all, so `salt.cmd` is given out first and judged only if asked.
  bool is_defined() override { return !attribute_names().empty(); }
  std::optional<Value> items() override { return attribute_names(); }
  bool contains(const Value& name) override { return find(name.str()).has_value(); }

  std::optional<Value> attribute(std::string_view name) override {
    if (!prefix_.empty() || brine::contains(name, ".")) return find(name);
    if (name == "get") return make_object<jinja::BoundNative>(name, &get, Value::object(this));
    if (name == "keys") return make_object<jinja::BoundNative>(name, &keys, Value::object(this));
    return make_object<Functions>(context_, fmt::format("{}.", name));
  }

  Strings attribute_names() override {
    Strings names;
    for (const std::string& name : context_.registry().function_names()) {
      if (name.starts_with(prefix_)) names.push_back(name.substr(prefix_.size()));
    }
    return names;
  }

  std::string explain_missing(const Value& key) override {
    const std::string name = prefix_ + key.str();
    return with_hint(fmt::format("the function '{}' is not available", name), NameKind::function, name, context_);
  }

 private:
  std::optional<Value> find(std::string_view name) const {
    std::string full_name = prefix_ + std::string(name);
    if (!context_.registry().find_function(full_name)) return std::nullopt;
    return make_object<SaltFunction>(std::move(full_name));
  }

  static Value get(jinja::Call& call) {
    const auto [self, name, fallback] = call.bind({"self", "key", {"default", {}}});
    return object_cast<Functions>(self)->find(name.str()).value_or(fallback);
  }

  static Value keys(jinja::Call& call) { return jinja::iterate(call.only()); }

  const Context& context_;
  std::string prefix_;
};

}  // namespace

Value make_salt_object(const Context& context) { return make_object<Functions>(context); }

}  // namespace brine::render
