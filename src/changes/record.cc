#include "changes/record.h"

#include <algorithm>

#include "base/digest.h"
#include "base/error.h"
#include "base/log.h"
#include "base/text.h"
#include "changes/run.h"
#include "messages/starter.h"
#include "store/history.h"
#include "store/standings.h"

namespace brine::changes {
namespace {

constexpr std::size_t longest_schedule_name = 200;
constexpr std::size_t longest_account_name = 100;

/// Empty unless it looks like an account's name, since a minion can send anything.
std::string caller_of(const JobReturn& returned) {
  const Value& name = returned.other.get(called_by_key);
  if (!name.is_string() || name.as_string().size() > longest_account_name) return "";
  const auto is_plain = [](unsigned char letter) { return letter > ' ' && letter != 0x7f && letter != '/'; };
  return std::ranges::all_of(name.as_string(), is_plain) ? to_valid_utf8(name.as_string()) : "";
}

Strings ids_with_result(const List& states, const Value& result) {
  Strings ids;
  for (const Value& state : states) {
    if (state["result"].same_as(result)) ids.push_back(state["id"].str());
  }
  return ids;
}

Strings all_names(const List& states) {
  Strings names;
  for (const Value& state : states) std::ranges::move(names_of(state), std::back_inserter(names));
  std::ranges::sort(names);
  names.erase(std::unique(names.begin(), names.end()), names.end());
  return names;
}

}  // namespace

void make_tables(store::Store& store) {
  store::HistoryTables(store).create();
  store::StandingsTable(store).create();
}

const Job* JobFinder::find(store::Store& store, const std::string& jid) {
  if (!last_ || last_->jid != jid) {
    auto record = store.job(jid);
    last_ = record ? std::optional(std::move(record->job)) : std::nullopt;
  }
  return last_ ? &*last_ : nullptr;
}

Record::Record(const JobReturn& returned) {
  try {
    for (const Run& run : runs_in(returned)) {
      if (run.changed.empty() && !run.is_highstate) continue;
      Part part{run.function};
      if (!run.changed.empty()) {
        part.changes = store::pack(run.changed);
        part.names = all_names(run.changed);
        if (!run.timing.empty()) part.timing_digest = hex_digest("sha256", run.timing + part.changes);
      }
      if (run.is_highstate) {
        part.verdict = name_of(run.findings.verdict());
        part.findings = store::pack(run.findings.to_value());
        part.has_errors = !run.findings.errors.empty();
        part.changed_ids = ids_with_result(run.changed, true);
        part.pending_ids = ids_with_result(run.findings.states, {});
      }
      parts_.push_back(std::move(part));
    }
    if (parts_.empty()) return;
    minion_ = returned.minion;
    jid_ = returned.jid;
    schedule_ = to_valid_utf8(returned.schedule.substr(0, longest_schedule_name));
    caller_ = caller_of(returned);
  } catch (const Error& error) {
    parts_.clear();
    log::warning("The history lacks job {} of '{}': {}", returned.jid, returned.minion, error.message());
  }
}

std::size_t Record::bytes() const {
  std::size_t total = 0;
  for (const Part& part : parts_) total += part.changes.size() + part.findings.size();
  return total;
}

void Record::write(store::Store& store, JobFinder& jobs, std::int64_t time) const {
  const Part* last_highstate = nullptr;
  for (std::size_t index = 0; index < parts_.size(); ++index) {
    const Part& part = parts_[index];
    if (!part.changes.empty() && !add_to_history(store, jobs.find(store, jid_), index, time)) return;
    if (!part.verdict.empty()) last_highstate = &part;
  }
  if (last_highstate != nullptr) update_standing(store, *last_highstate, time);
}

bool Record::add_to_history(store::Store& store, const Job* job, std::size_t index, std::int64_t time) const {
  const Part& part = parts_[index];
  // Who started a job is the master's own knowledge, whatever the return says.
  const std::string own_name = "minion:" + minion_;
  const std::string owner = job != nullptr ? job->user : own_name;
  const bool began_on_minion = job == nullptr || (owner == own_name && job->peer.empty());
  Value user = owner;
  if (job != nullptr && job->other.get(started_by_key).truthy()) user = job->other.get(started_by_key);
  // No id has a slash, so this is the name neither of a user of the master nor of another minion's.
  if (began_on_minion && !caller_.empty()) user = own_name + "/" + caller_;
  if (began_on_minion && !schedule_.empty()) user = "schedule:" + schedule_;
  // Such a run gets a new job id each time that it arrives, as when Salt's minion sends it to each of its masters.
  const bool has_own_mark = began_on_minion && !part.timing_digest.empty();
  const std::string mark = has_own_mark ? part.timing_digest : fmt::format("{}/{}", jid_, index);
  const Dict about{{"jid", jid_}, {"function", part.function}, {"user", std::move(user)}, {"owner", owner}};
  return store::HistoryTables(store).add({minion_, mark, store::pack(about), part.changes}, part.names, time);
}

/// A streak counts the highstates in a row that have changed a state. A dry run that would change it again leaves the
/// count as it is, and so does a run in which no state ran at all.
void Record::update_standing(store::Store& store, const Part& part, std::int64_t time) const {
  store::StandingsTable standings(store);
  const bool may_go_on = part.has_errors || !part.changed_ids.empty() || !part.pending_ids.empty();
  const auto earlier = may_go_on ? standings.find(minion_) : std::nullopt;
  const Value before = earlier ? store::unpack(earlier->streaks) : Value(Dict());
  Dict streaks = part.has_errors ? before.as_dict() : Dict();
  for (const std::string& id : part.pending_ids) {
    if (before[id].is_int()) streaks.set(id, before[id]);
  }
  for (const std::string& id : part.changed_ids) streaks.set(id, (before[id].is_int() ? before[id].as_int() : 0) + 1);
  standings.put({minion_, time, jid_, part.verdict, store::pack(std::move(streaks)), part.findings});
}

}  // namespace brine::changes
