#pragma once

#include <map>
#include <string>
#include <vector>

#include "base/error.h"
#include "function/context.h"
#include "function/sources.h"
#include "render/render.h"
#include "render/top_file.h"

namespace brine::pillar {

/// Something that kept a part of a pillar from being compiled.
struct Problem {
  std::string summary;  // safe to show to the minion: it quotes no source, which may hold others' secrets
  Error error;
};

/// Compiles the pillar of one minion. The context has its id, its grains and the pillar roots as its files.
class Compiler {
 public:
  /// `reading` says at which commits git remotes are read; without it, at the latest.
  explicit Compiler(Context& context, std::shared_ptr<git::Reading> reading = nullptr);

  /// All that could be compiled, under `overrides` (a dict or None). `on_demand` is one more item for `ext_pillar`.
  Value compile(const Value& overrides, const Value& on_demand = {});
  const std::vector<Problem>& problems() const { return problems_; }

 private:
  void show_to_templates(const Value& pillar, const Value& overrides);
  /// With `only`, it passes over what the top file assigns in other environments.
  void add_files(Value& pillar, const std::string& only = "");
  void add_externals(Value& pillar, const Value& overrides, const Value& on_demand);
  void add_external(Value& pillar, const Value& name, const Value& options, bool is_on_demand);
  void add_git(Value& pillar, const Value& remotes, bool is_on_demand);
  void decrypt(const Value& pillar);
  void add_assignment(Value& pillar, const render::Assignment& assignment);
  Value load(const std::string& saltenv, const std::string& name, Pos wanted_at, const Dict& defaults);
  Value with_includes(const render::Template& source, Value own);
  Value load_include(const render::Template& including, const Value& item);
  void merge(Value& target, const Value& incoming) const;

  Context& context_;
  std::shared_ptr<git::Reading> reading_;
  std::string strategy_;
  std::map<std::string, Value> loaded_;  // None while a file is still being loaded
  std::vector<Error::Note> includers_;
  std::vector<Problem> problems_;
};

}  // namespace brine::pillar
