#pragma once

#include <map>
#include <optional>
#include <set>

#include "modules/undo/recorded_run.h"

namespace brine::modules::undo {

/// How far the undoing of a run has come, over all attempts. Each leaves a file "undone-N" in the run's journal.
class Progress {
 public:
  /// A dry one writes nothing.
  Progress(const Journal& journal, bool is_dry);

  bool is_done(const RecordedStep& step) const { return done_.contains(step.key); }
  /// An attempt was killed in it, so the machine may be anywhere between its before and its after.
  bool was_interrupted(const RecordedStep& step) const { return begun_.contains(step.key); }
  bool is_complete() const { return is_complete_; }
  bool is_under_way() const { return !done_.empty(); }
  /// By name, the services that are still to be restarted: {name, sig, action}, with `start` for one that must run.
  const Dict& owed_services() const { return owed_; }

  void begin(const RecordedStep& step) { add({{"is", "begun"}, {"step", step.key}}); }
  /// `jid` is that of the undo.
  void end(const RecordedStep& step, bool is_done, const std::string& jid);
  void owe(const Value& service) { add({{"is", "owed"}, {"service", service}}); }
  void settle(const std::string& service) { add({{"is", "settled"}, {"name", service}}); }
  void complete() { add({{"is", "complete"}}); }
  /// That undo has itself been undone, but for any `undo_cmd`, which stays done.
  void reopen(const std::string& jid) { add({{"is", "reopened"}, {"by", jid}}); }
  void sync();

 private:
  void add(const Dict& fields);
  void take(const Value& fields);

  std::string folder_;
  bool is_dry_;
  std::size_t attempts_ = 0;
  std::optional<RecordWriter> writer_;
  std::set<std::string> begun_;
  std::map<std::string, std::string> done_;  // to the undo whose undoing reopens it
  Dict owed_;
  bool is_complete_ = false;
};

}  // namespace brine::modules::undo
