#pragma once

#include <map>
#include <string>
#include <vector>

#include "base/error.h"
#include "function/context.h"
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
  explicit Compiler(Context& context);

  /// All that could be compiled, under `overrides` (a dict or None).
  Value compile(const Value& overrides);
  const std::vector<Problem>& problems() const { return problems_; }

 private:
  void add_files(Value& pillar);
  void add_external(Value& pillar);
  void decrypt(const Value& pillar);
  void add_assignment(Value& pillar, const render::Assignment& assignment);
  Value load(const std::string& saltenv, const std::string& name, Pos wanted_at, const Dict& defaults);
  Value with_includes(const render::Template& source, Value own);
  Value load_include(const render::Template& including, const Value& item);
  void merge(Value& target, const Value& incoming) const;

  Context& context_;
  std::string strategy_;
  std::map<std::string, Value> loaded_;  // None while a file is still being loaded
  std::vector<Error::Note> includers_;
  std::vector<Problem> problems_;
};

}  // namespace brine::pillar
