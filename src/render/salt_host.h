#pragma once

#include <memory>
#include <optional>
#include <string>

#include "jinja/library.h"
#include "jinja/template.h"
#include "render/render.h"

namespace brine::render {

/// Salt's side of one render: its variables, its functions and its file roots.
class SaltHost final : public jinja::Host {
 public:
  /// Without `has_sls`, as in a managed file, the variable `sls` is undefined.
  SaltHost(Context& context, const Template& source, bool has_sls);

  /// The host of the render that makes a call.
  static SaltHost& of(jinja::Call& call) { return static_cast<SaltHost&>(call.runtime.host()); }

  jinja::Output render(std::string bytes);

  Context& context() { return context_; }
  /// Calls an execution function as a template does.
  Value call_function(const std::string& name, Args args, Pos pos);
  /// False when an Observer forbids it; the answer must then be a jinja::Unknown.
  bool may_ask_machine(std::string_view function, Pos pos);

  std::optional<Loaded> load(const std::string& name, const Source& from) override;
  std::optional<Value> global(std::string_view name) override;
  Strings global_names() override;
  Strings template_names() override;
  void decided(const jinja::Decision& decision) override;
  void skipped(Pos pos) override;
  void printed_unknown(Pos pos) override;

 private:
  std::optional<Value> place_variable(std::string_view name) const;
  std::optional<Loaded> load_path(const std::string& path);
  std::optional<Loaded> load_absolute(const std::string& path);
  Loaded load_file(const std::string& path, const std::string& local_path);

  Context& context_;
  const Template& source_;
  bool has_sls_;
  jinja::Syntax syntax_;
  Value salt_;
  Dict folders_;             // of each file that was loaded, by its name
  std::string last_folder_;  // of the file that was last loaded by its full path
};

/// parse_yaml(), in view of the Observer if there is one.
Value parse_observed_yaml(const Context& context, std::string_view text, const SourceMap& origin);

/// What errors call a file: its local path, unless that is only a copy of the master's.
std::string source_name(const Context& context, const Template& source);

}  // namespace brine::render
