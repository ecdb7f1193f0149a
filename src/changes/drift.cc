#include "changes/drift.h"

#include <algorithm>

#include "changes/alike.h"
#include "changes/times.h"

namespace brine::changes {
namespace {

/// States with that result, or errors, and the minions that have them.
class Differences {
 public:
  explicit Differences(Verdict verdict) : verdict_(verdict) {}

  void add_state(const std::string& minion, const Value& state, bool is_restless) {
    subjects_.push_back({minion, Dict{{"id", state["id"]}, {"name", state["name"]}, {"function", state["function"]}}});
    // Where there are changes to compare, the comment only repeats them, and Salt words it differently.
    const bool needs_comment = verdict_ == Verdict::failed || !state["changes"].truthy();
    details_.push_back({Dict{{"comment", needs_comment ? state["comment"] : ""}, {"changes", state["changes"]}},
                        state["sls"], is_restless});
  }

  void add_error(const std::string& minion, const std::string& error) {
    subjects_.push_back({minion, Dict{{"id", nullptr}, {"name", nullptr}, {"function", nullptr}}});
    details_.push_back({Dict{{"comment", error}, {"changes", Dict()}}, Value(), false});
  }

  void append_to(List& differences) const {
    for (const Likeness& subject : group_alike(subjects_)) {
      std::vector<Sighting> sightings;
      bool is_restless = false;
      for (const std::size_t member : subject.members) {
        sightings.push_back({subjects_[member].minion, details_[member].what});
        is_restless = is_restless || details_[member].is_restless;
      }
      List variants;
      for (const Likeness& variant : group_alike(sightings)) {
        variants.emplace_back(variant.what).edit_dict().set("minions", variant.minions);
      }
      Dict difference = subject.what.as_dict();
      difference.update({{"sls", details_[subject.members.front()].sls},
                         {"verdict", name_of(verdict_)},
                         {"restless", is_restless},
                         {"minions", subject.minions},
                         {"variants", std::move(variants)}});
      differences.emplace_back(std::move(difference));
    }
  }

 private:
  struct Detail {
    Value what;
    Value sls;
    bool is_restless;
  };

  Verdict verdict_;
  std::vector<Sighting> subjects_;
  std::vector<Detail> details_;  // one for each subject
};

Verdict verdict_on(const Value& state) { return state["result"].is_none() ? Verdict::drifted : Verdict::failed; }

/// The errors, or else the ids of the states that led to the verdict, each once.
Strings causes_of(const Findings& findings, Verdict verdict) {
  if (!findings.errors.empty()) return findings.errors;
  Dict ids;
  for (const Value& state : findings.states) {
    if (verdict_on(state) == verdict) ids.set(state["id"], {});
  }
  return ids.key_names();
}

List differences_in(const Survey& survey) {
  Differences failures(Verdict::failed);
  Differences drifts(Verdict::drifted);
  for (const auto& [minion, standing] : survey.standings) {
    for (const std::string& error : standing.findings.errors) failures.add_error(minion, error);
    for (const Value& state : standing.findings.states) {
      const bool is_restless = std::ranges::count(standing.restless, state["id"].as_string()) > 0;
      (verdict_on(state) == Verdict::failed ? failures : drifts).add_state(minion, state, is_restless);
    }
  }
  List differences;
  failures.append_to(differences);
  drifts.append_to(differences);
  return differences;
}

}  // namespace

Value drift_report(const Survey& survey) {
  Strings converged;
  Dict drifted;
  Dict failed;
  Dict restless;
  Dict as_of;
  Dict outdated;
  for (const auto& [minion, standing] : survey.standings) {
    if (const Verdict verdict = standing.findings.verdict(); verdict == Verdict::converged) {
      converged.push_back(minion);
    } else {
      (verdict == Verdict::failed ? failed : drifted).set(minion, causes_of(standing.findings, verdict));
    }
    if (!standing.restless.empty()) restless.set(minion, standing.restless);
    if (survey.is_cached) as_of.set(minion, Dict{{"jid", standing.jid}, {"time", iso_time(standing.time)}});
    if (!standing.outdated_by.empty()) outdated.set(minion, standing.outdated_by);
  }
  Dict why_silent;
  for (const auto& [minion, reason] : survey.silent) why_silent.set(minion, reason);
  Dict report{{"converged", converged},
              {"drifted", std::move(drifted)},
              {"failed", std::move(failed)},
              {"silent", why_silent.key_names()},
              {"why_silent", why_silent},
              {"restless", std::move(restless)},
              {"differences", differences_in(survey)}};
  if (survey.is_cached) report.update({{"as_of", std::move(as_of)}, {"outdated", std::move(outdated)}});
  return report;
}

bool have_all_converged(const Value& report) {
  return !report["drifted"].truthy() && !report["failed"].truthy() && !report["silent"].truthy();
}

}  // namespace brine::changes
