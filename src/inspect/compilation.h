#pragma once

#include <memory>
#include <optional>

#include "function/sources.h"
#include "inspect/finding.h"
#include "inspect/fleet.h"
#include "inspect/trace.h"
#include "os/write.h"
#include "python/attachment.h"
#include "state/graph.h"

namespace brine::git {
class View;
}

namespace brine::inspect {

/// The state and pillar trees that a configuration names. Threads may share one.
struct Trees {
  /// `settings` are a master's, or those of a minion without one.
  /// Without a `view`, the git remotes are as they were last fetched.
  explicit Trees(const config::Config& settings, std::shared_ptr<const git::View> view = nullptr);

  /// Those whose files are looked through though no top file assigns them, the usual one first. Of those from git, that
  /// is the usual one and any that a revision is proposed for: an old tag must not fail every check.
  Strings environments_in_care() const;
  /// `text`, with salt:// in the place of the folder into which Python was copied from git.
  std::string with_lasting_paths(const std::string& text) const;

  /// Of the git remotes.
  std::shared_ptr<git::Reading> reading;
  std::optional<os::TemporaryDirectory> code_from_git;
  config::Config pillar_settings;
  config::Config state_settings;  // as a minion of that master has them
  std::unique_ptr<FileSource> pillar_files;
  std::unique_ptr<FileSource> state_files;
  /// What the compilations so far have taken from Python.
  std::unique_ptr<python::Origins> python_origins = std::make_unique<python::Origins>();
};

/// One minion's pillar and states, as the real compilers make them, but with nothing asked of the machine.
class Compilation {
 public:
  /// Compiles the pillar.
  Compilation(Trees& trees, const Minion& minion, Trace::Detail detail);
  /// For what a daemon runs of its own accord, such as a reaction. Its grains and pillar are unknown.
  explicit Compilation(Trees& trees);
  Compilation(const Compilation&) = delete;
  Compilation& operator=(const Compilation&) = delete;

  /// Compiles the highstate. With a broken pillar it stops after the top file, as a run would not start.
  void compile_states();
  /// Compiles these files instead.
  void compile_sls(const std::vector<render::Assignment>& assignments);

  /// Adds an error as it is or, when it may come from what was not asked, as something unchecked.
  void report(const Rule& rule, const Error& error, bool is_doubtful);
  bool has_errors() const;
  /// `findings`, what was passed over, and one for each question that was not put to the machine.
  Findings all_findings(bool with_decryptions = true) const;

  Trace pillar_trace;
  Trace state_trace;
  Value pillar;
  /// The minion's, for rendering its files.
  Context context;
  python::Attachment own_code;
  /// Has the states that could be compiled; they have an order only when all could.
  state::Graph graph;
  std::vector<state::Block> blocks;  // after `extend`; only with Detail::reasons
  Findings findings;

 private:
  void compile_pillar(Trees& trees, const Minion& minion);
};

}  // namespace brine::inspect
