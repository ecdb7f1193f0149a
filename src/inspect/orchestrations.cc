#include "inspect/orchestrations.h"

#include <algorithm>
#include <set>

#include "base/regex.h"
#include "base/text.h"
#include "inspect/managed_files.h"
#include "inspect/state_calls.h"
#include "os/files.h"
#include "os/path.h"
#include "render/sls_files.h"

namespace brine::inspect {
namespace {

std::string key_of_sls(const std::string& saltenv, const std::string& sls) { return saltenv + ":" + sls; }

/// Whoever needs a file that cannot be read reports it.
std::string text_if_readable(const std::string& path) {
  try {
    return to_valid_utf8(os::read_file(path));
  } catch (const Error&) {
    return "";
  }
}

struct Candidates {
  std::vector<render::Assignment> all;
  std::set<std::string> with_salt_state;
};

/// Most orchestrations are started by hand, so only their states tell what they are. A file beside one of them may
/// be an orchestration by including it.
Candidates find_candidates(FileSource& files, const Strings& environments) {
  const Regex salt_state(R"(^[ \t]+salt\.(state|function|runner|wheel|wait_for_event|parallel_runners)\b)",
                         {.multiline = true});
  Candidates candidates;
  std::set<std::string> folders;
  std::vector<render::Template> includers;
  for (const std::string& saltenv : environments) {
    for (const std::string& name : render::list_sls(files, saltenv)) {
      const auto source = render::find_sls(files, saltenv, name);
      const std::string text = source ? text_if_readable(source->local_path) : "";
      if (salt_state.search(text)) {
        candidates.all.push_back({saltenv, name});
        candidates.with_salt_state.insert(key_of_sls(saltenv, name));
        folders.insert(key_of_sls(saltenv, os::dir_name(source->path)));
      } else if (contains(text, "include:")) {
        includers.push_back(*source);
      }
    }
  }
  for (const render::Template& source : includers) {
    if (folders.contains(key_of_sls(source.saltenv, os::dir_name(source.path))))
      candidates.all.push_back({source.saltenv, source.sls});
  }
  return candidates;
}

/// What became of one SLS that was compiled as an orchestration.
struct Attempt {
  std::string key;
  bool is_guess;
  Findings findings;
};

}  // namespace

Findings check_orchestrations(Trees& trees, const Registry& runners, std::vector<render::Assignment> named) {
  const Candidates candidates = find_candidates(*trees.state_files, trees.environments_in_care());
  std::vector<Attempt> attempts;
  std::set<std::string> tried;
  std::set<std::string> included;
  for (auto guess = candidates.all.begin(); !named.empty() || guess != candidates.all.end();) {
    const bool is_guess = named.empty();
    const render::Assignment sls = is_guess ? *guess++ : named.back();
    if (!is_guess) named.pop_back();
    const std::string key = key_of_sls(sls.saltenv, sls.sls.str());
    if (!tried.insert(key).second) continue;

    Compilation compilation(trees);
    compilation.compile_sls({sls});
    const std::vector<state::LowState>& states = compilation.graph.states;
    const bool orchestrates =
        std::any_of(states.begin(), states.end(), [](const auto& state) { return state.module == "salt"; });
    if (is_guess && !orchestrates && !candidates.with_salt_state.contains(key)) continue;
    for (const state::LowState& state : states) {
      if (!state.included_from.empty()) included.insert(key_of_sls(state.saltenv, state.sls));
    }
    CallChecker calls(compilation, runners);
    check_state_calls(calls);
    render_files(compilation);
    named.insert(named.end(), calls.orchestrations.begin(), calls.orchestrations.end());
    attempts.push_back({key, is_guess, compilation.all_findings()});
  }

  // A file that another includes may need that one's states, so it is judged only as a part of it.
  Findings findings;
  for (const Attempt& attempt : attempts) {
    if (attempt.is_guess && included.contains(attempt.key)) continue;
    findings.insert(findings.end(), attempt.findings.begin(), attempt.findings.end());
  }
  return findings;
}

}  // namespace brine::inspect
