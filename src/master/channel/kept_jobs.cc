#include "master/channel/kept_jobs.h"

#include "formats/msgpack.h"
#include "os/clock.h"
#include "store/kept_jobs.h"

namespace brine::master {
namespace {

using store::KeptJob;
using store::KeptJobsTable;

std::string_view state_name(const KeptJob& job) {
  switch (job.state) {
    case KeptJob::State::waiting:
      return job.deadline > store_time() ? "waiting" : "expired";
    case KeptJob::State::taken:
      return "taken";
    case KeptJob::State::cancelled:
      return "cancelled";
    case KeptJob::State::declined:
      break;
  }
  return "declined";
}

}  // namespace

KeptJobs::KeptJobs(Recorder& recorder, const Presence& presence, Hub& hub)
    : recorder_(recorder), presence_(presence), hub_(hub) {
  recorder_.write([](store::Store& store) { KeptJobsTable(store).create(); });
}

void KeptJobs::keep(store::Store& store, const std::string& jid, const Strings& minions, std::int64_t deadline) {
  for (const std::string& minion : minions) KeptJobsTable(store).add({minion, jid, deadline});
}

void KeptJobs::note_kept() {
  may_have_due_ = true;
  deliver_due();
}

void KeptJobs::note_listening(const std::string& id) {
  {
    const std::lock_guard lock(mutex_);
    sent_.erase(id);
  }
  deliver_due();
}

void KeptJobs::note_receipt(const std::string& id, const std::string& jid, bool is_taken) {
  {
    const std::lock_guard lock(mutex_);
    const auto sent = sent_.find(id);
    if (sent == sent_.end() || sent->second != jid) return;
  }
  recorder_.submit({[id, jid, is_taken](store::Store& store) {
    KeptJobsTable(store).settle(id, jid, is_taken ? KeptJob::State::taken : KeptJob::State::declined);
  }});
}

void KeptJobs::forget(const std::string& id) {
  recorder_.submit({[id](store::Store& store) { KeptJobsTable(store).cancel_all_for(id); }});
}

void KeptJobs::deliver_due() {
  if (!may_have_due_ || is_looking_.exchange(true)) return;
  const auto parcels = std::make_shared<Parcels>();
  const auto look = [this, parcels](store::Store& store) { *parcels = find_due(store); };
  const auto send = [this, parcels](const std::string& failure) {
    is_looking_ = false;
    if (!failure.empty()) may_have_due_ = true;
    const std::lock_guard lock(mutex_);
    for (auto& [jid, parcel] : failure.empty() ? std::move(*parcels) : Parcels()) {
      for (const std::string& minion : parcel.minions) sent_[minion] = jid;
      hub_.send_job(std::move(parcel.minions), std::move(parcel.body));
    }
  };
  if (!recorder_.submit({look, 0, send})) is_looking_ = false;
}

KeptJobs::Parcels KeptJobs::find_due(store::Store& store) {
  may_have_due_ = false;
  KeptJobsTable table(store);
  table.remove_finished();
  const std::vector<KeptJob> due = table.due(store_time());
  if (!due.empty()) may_have_due_ = true;

  Parcels parcels;
  {
    const std::lock_guard lock(mutex_);
    if (due.empty()) sent_.clear();
    for (std::size_t index = 0; index < due.size(); ++index) {
      const KeptJob& job = due[index];
      const bool is_oldest = index == 0 || due[index - 1].minion != job.minion;
      if (!is_oldest || job.state != KeptJob::State::waiting || !presence_.is_here(job.minion)) continue;
      const auto sent = sent_.find(job.minion);
      if (sent == sent_.end() || sent->second != job.jid) parcels[job.jid].minions.push_back(job.minion);
    }
  }
  for (auto& [jid, parcel] : parcels) {
    Dict load = store.job(jid).value().job.to_load();
    load.set("kept", true);
    parcel.body = wire::channel::make_body(formats::write_msgpack(std::move(load)));
  }
  return parcels;
}

Dict KeptJobs::describe(const std::string& jid) const {
  std::vector<KeptJob> kept;
  recorder_.flush();
  recorder_.read([&](store::Store& store) { kept = KeptJobsTable(store).list(jid); });
  Dict jobs;
  for (const KeptJob& job : kept) {
    if (!jobs.contains(job.jid)) {
      jobs.set(job.jid, Dict{{"until", os::format_time(static_cast<double>(job.deadline), "%Y-%m-%d %H:%M:%S %Z")}});
    }
    Dict& states = jobs.at(job.jid).edit_dict();
    if (!states.contains(state_name(job))) states.set(state_name(job), List());
    states.at(state_name(job)).edit_list().emplace_back(job.minion);
  }
  return jobs;
}

Strings KeptJobs::cancel(const std::string& jid) {
  Strings spared;
  recorder_.flush();
  recorder_.write([&](store::Store& store) {
    KeptJobsTable table(store);
    spared.clear();
    for (const KeptJob& job : table.list(jid)) {
      if (job.deadline > store_time() && table.settle(job.minion, jid, KeptJob::State::cancelled)) {
        spared.push_back(job.minion);
      }
    }
  });
  deliver_due();
  return spared;
}

}  // namespace brine::master
