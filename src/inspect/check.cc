#include "inspect/check.h"

#include <algorithm>
#include <map>
#include <mutex>
#include <set>

#include "base/text.h"
#include "config/review.h"
#include "inspect/background.h"
#include "inspect/managed_files.h"
#include "inspect/orchestrations.h"
#include "inspect/reactors.h"
#include "inspect/state_calls.h"
#include "logins/logins.h"
#include "modules/schedule/timetable.h"
#include "os/files.h"
#include "os/path.h"

namespace brine::inspect {
namespace {

/// The positions of the values that states take for True or False, where `yes` and `no` surprise nobody.
std::set<std::uint64_t> places_of_flags(const Compilation& compilation) {
  std::set<std::uint64_t> places;
  for (const state::LowState& state : compilation.graph.states) {
    const StateFunction* function = compilation.context.registry().find_state(state.full_function());
    for (const auto& [name, value] : state.arguments) {
      const Parameter* parameter = function && value.is_bool() ? function->signature.find(name.as_string()) : nullptr;
      const bool takes_text =
          parameter && (parameter->type == FieldType::text || parameter->type == FieldType::optional_text ||
                        parameter->type == FieldType::strings || name == "contents");
      if (value.is_bool() && !takes_text) places.insert(key_of(value.pos()));
    }
  }
  return places;
}

void add_retyped(const Compilation& compilation, Findings& findings) {
  const auto flags = compilation.state_trace.retyped.empty() ? std::set<std::uint64_t>() : places_of_flags(compilation);
  for (const Trace* trace : {&compilation.pillar_trace, &compilation.state_trace}) {
    for (const auto& [written, value] : trace->retyped) {
      if (flags.contains(key_of(value.pos()))) continue;
      findings.push_back(
          {&rules::retyped,
           Error(value.pos(), "YAML reads {0} as {1}; write '{0}' if it is text, or {1} if not", written, value)});
    }
  }
}

/// Gathers what all minions found. Threads may share one.
class Tally {
 public:
  void add(const Minion& minion, const Compilation& compilation, const Findings& findings) {
    const std::lock_guard lock(mutex_);
    states_ += compilation.graph.states.size();
    for (const Finding& finding : findings) add_locked(finding, minion.id);
    for (const Trace* trace : {&compilation.pillar_trace, &compilation.state_trace}) {
      for (const Trace::TopTrial& trial : trace->top_trials) {
        // An entry that a template writes anew for each minion counts as one.
        Entry& entry = top_entries_.try_emplace(key_of(trial.target.pos()), Entry{trial.target}).first->second;
        entry.may_match |= trial.matched || trace->pillar_has_gaps;
      }
    }
  }

  void add_general(const Finding& finding) { add_locked(finding, ""); }

  Value report(std::size_t minions) {
    for (const auto& [place, entry] : top_entries_) {
      if (!entry.may_match)
        add_general({&rules::unmatched, Error(entry.target.pos(), "'{}' matches no minion", entry.target)});
    }
    std::vector<std::pair<Value, Value>> ranked;
    Dict counts{{"error", 0}, {"warning", 0}, {"unchecked", 0}};
    std::vector<Problem> all;
    for (const auto& [place, here] : problems_) all.insert(all.end(), here.begin(), here.end());
    for (const Problem& problem : all) {
      Value value = to_value(problem.finding);
      value.edit_dict().set("minions", Strings(problem.minions.begin(), problem.minions.end()));
      counts.set(value["severity"], counts.get(value["severity"].str()).as_int() + 1);
      ranked.emplace_back(List{static_cast<int>(problem.finding.rule->severity), value["at"]["file"].str(),
                               problem.finding.error.pos().offset, value["message"]},
                          value);
    }
    std::sort(ranked.begin(), ranked.end(),
              [](const auto& left, const auto& right) { return compare(left.first, right.first) < 0; });
    List problems;
    for (const auto& pair : ranked) problems.push_back(pair.second);
    return Dict{{"minions", minions},
                {"states", states_},
                {"errors", counts.get("error")},
                {"warnings", counts.get("warning")},
                {"unchecked", counts.get("unchecked")},
                {"problems", std::move(problems)}};
  }

 private:
  struct Problem {
    Finding finding;  // as the first of its minions met it
    std::set<std::string> minions{};
  };

  struct Entry {
    Value target;
    bool may_match = false;
  };

  /// Messages at one place that differ only in naming their minion tell of one problem.
  void add_locked(const Finding& finding, const std::string& id) {
    const std::string& message = finding.error.message();
    std::vector<Problem>& here = problems_[{finding.rule->id, key_of(finding.error.pos())}];
    auto problem = std::find_if(here.begin(), here.end(), [&](const Problem& known) {
      const std::string& first = known.finding.error.message();
      return first == message ||
             (!id.empty() && !known.minions.empty() && replace_all(first, *known.minions.begin(), id) == message);
    });
    if (problem == here.end()) problem = here.insert(here.end(), {finding});
    if (id.empty()) return;
    problem->minions.insert(id);
    if (id == *problem->minions.begin()) problem->finding = finding;
  }

  std::mutex mutex_;
  std::size_t states_ = 0;
  std::map<std::pair<std::string_view, std::uint64_t>, std::vector<Problem>> problems_;
  std::map<std::uint64_t, Entry> top_entries_;
};

void add_custom_code(Trees& trees, Tally& tally) {
  const Strings kinds_that_run =
      split_words("modules states grains utils renderers pillar runners tops sdb returners beacons");
  for (const std::string& saltenv : trees.environments_in_care()) {
    for (const std::string& path : trees.state_files->list_files(saltenv, "_")) {
      const auto local_path = path.ends_with(".py") ? trees.state_files->fetch(saltenv, path) : std::nullopt;
      const std::string kind = path.substr(1, path.find('/') - 1);
      if (!local_path || !contains(path, "/") || contains(kinds_that_run, kind)) continue;
      const std::string name = trees.state_files->name_of(saltenv, path, *local_path);
      tally.add_general(
          {&rules::custom_code, Error("{} is of a kind that Brine does not run", name.empty() ? *local_path : name)});
    }
  }
}

void require_a_top_file(Trees& trees, Tally& tally) {
  const std::string top = trees.state_settings.text("state_top");
  const std::string path = SaltUrl::parse(top, "").value_or(SaltUrl{"", top}).path;
  for (const std::string& saltenv : trees.state_files->environments()) {
    if (trees.state_files->fetch(saltenv, path)) return;
  }
  tally.add_general({&rules::sls, Error("there is no {} in the file roots, {}; --file-root names others", path,
                                        trees.state_settings.get("file_roots"))});
}

/// What the master runs for itself.
void add_master_side(Trees& trees, const Registry& runners, Tally& tally) {
  Compilation compilation(trees);
  CallChecker calls(compilation, runners);
  if (const config::Config& settings = trees.pillar_settings; settings.role() == config::Role::master) {
    check_schedule(calls, settings.get("schedule"), NameKind::runner);
    check_reactors(calls, settings.get("reactor"));
  }
  for (const Finding& finding : compilation.all_findings()) tally.add_general(finding);
  for (const Finding& finding : check_orchestrations(trees, runners, calls.orchestrations)) tally.add_general(finding);
}

/// `source` is a minion's pillar, or its settings.
void check_minion_jobs(CallChecker& calls, const Value& source) {
  check_schedule(calls, source["schedule"], NameKind::function, modules::named_times(source, source["grains"]));
  check_mine_functions(calls, source["mine_functions"]);
}

Findings findings_on_settings(config::Role role, const std::string& folder, const Registry& runners) {
  const config::Review review = config::review(role, folder);
  const auto settings = config::Config::load(role, folder, review.remedy);
  Findings findings;
  for (const auto* refused : {&review.unenforced, &review.malformed}) {
    for (const Error& error : *refused) findings.push_back({&rules::setting, error});
  }
  for (const Error& error : config::settings_without_effect(settings, true)) {
    const auto is_same = [&](const Error& refusal) { return refusal.pos() == error.pos(); };
    if (std::none_of(review.unenforced.begin(), review.unenforced.end(), is_same))
      findings.push_back({&rules::ignored_setting, error});
  }

  Trees trees(settings);
  Compilation compilation(trees);
  CallChecker calls(compilation, runners);
  if (role == config::Role::master) {
    check_schedule(calls, settings.get("schedule"), NameKind::runner);
    for (const auto& [source, users] : settings.get("external_auth").as_dict()) {
      if (logins::is_source(source.str())) continue;
      findings.push_back({&rules::ignored_setting,
                          Error(source.pos(), "Brine lacks the source '{}', so nobody can log in by it", source)});
    }
  } else {
    check_minion_jobs(calls, settings.all());
  }
  for (const Finding& finding : compilation.findings) {
    if (finding.rule != &rules::sls) findings.push_back(finding);  // the trees may be on another machine
  }
  return findings;
}

}  // namespace

Value check_settings(const std::string& folder, const Registry& runners) {
  Tally tally;
  bool has_any = false;
  for (const auto& [role, name] :
       {std::pair(config::Role::master, "master"), std::pair(config::Role::minion, "minion")}) {
    const std::string path = os::join_path(folder, name);
    if (!os::exists(path) && !os::exists(path + ".d")) continue;
    has_any = true;
    for (const Finding& finding : findings_on_settings(role, folder, runners)) tally.add_general(finding);
  }
  if (!has_any) throw Error("{} has the configuration of neither a master nor a minion", folder);
  return tally.report(0);
}

Value check(Trees& trees, const Fleet& fleet, const Registry& runners, const Findings& earlier,
            const Progress& progress) {
  Tally tally;
  for (const Finding& finding : earlier) tally.add_general(finding);
  add_master_side(trees, runners, tally);
  require_a_top_file(trees, tally);
  add_custom_code(trees, tally);
  for_each_minion(fleet, progress, [&](const Minion& minion) {
    Compilation compilation(trees, minion, Trace::Detail::results);
    compilation.compile_states();
    CallChecker calls(compilation, runners);
    check_state_calls(calls);
    for (const Value& source : {compilation.pillar, trees.state_settings.all()}) check_minion_jobs(calls, source);
    render_files(compilation);
    Findings findings = compilation.all_findings();
    add_retyped(compilation, findings);
    tally.add(minion, compilation, findings);
    return !compilation.has_errors();
  });
  Value report = tally.report(fleet.size());
  Dict origins;
  for (const auto& [origin, names] : trees.python_origins->all())
    origins.set(trees.with_lasting_paths(origin.str()), names);
  if (!origins.empty()) report.edit_dict().set("python", origins);
  return report;
}

}  // namespace brine::inspect
