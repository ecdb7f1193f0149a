#pragma once

#include <deque>
#include <map>
#include <optional>
#include <set>

#include "modules/undo/hooks.h"
#include "modules/undo/image.h"
#include "modules/undo/journals.h"
#include "modules/undo/records.h"
#include "state/call.h"

namespace brine::modules::undo {

/// Writes the journal of a run: what each state is about to change, before it does. Nothing is written until then.
/// Each process has a file of its own; recorded_run.h says what the records mean.
class Recorder final : public state::ChangeRecorder, public os::ChangeWatcher {
 public:
  /// It serves the runs of `context` while it lives. `undone_jid` is empty unless this run undoes another.
  explicit Recorder(Context& context, std::string undone_jid = "");
  Recorder(const Recorder&) = delete;
  Recorder& operator=(const Recorder&) = delete;
  ~Recorder() override;

  const std::string& jid() const { return jid_; }

  Outcome perform(Context& context, const state::LowState& state, const StateFunction& function,
                  const Plan& plan) override;
  /// Performs a plan on behalf of a state, with no notion of what its function is.
  Outcome record(Context& context, const state::LowState& state, const Plan& plan, const List& watching_services);
  /// For the end of the run. Throws when what the run wrote may not be on the disk.
  void finish();

  // See hooks.h.
  std::size_t before_setting(Context& context, const SettingKind& kind, const Value& key);
  void add_words(const Strings& words);
  void after_setting(Context& context, const SettingKind& kind, const Value& key, std::size_t step);
  void before_changes(os::Change change, const Strings& paths);
  void as_recorded(const std::function<void()>& work);
  void note(const std::string& what);

  /// Records a setting for the whole run, whatever changes it. It is put back last.
  void watch_throughout(Context& context, const state::LowState& owner, const SettingKind& kind, const Value& key);

 private:
  /// A state that is being performed. Those of a nested run lie on top of the one that started it.
  struct Frame {
    const state::LowState* state;
    Context* context;
    bool is_reaction = false;
    List services{};                      // that watch it, or a state below it
    std::optional<std::size_t> number{};  // among the states in this process's file
    bool has_steps = false;
    Strings warnings{};
    std::set<std::string> notes{};
  };

  /// A file as this process last saw it after a change.
  struct Touched {
    bool is_read = false;  // it is known by its content, and not only by its size and time
    bool is_due = false;   // it has changed since
    Image image{};
  };

  struct WatchedSetting {
    Context* context;
    const SettingKind* kind;
    Value key;
    std::size_t step;
  };

  void before_change(os::Change change, const os::Place& place) override;
  void before_move(const std::string& from, const std::string& to) override;
  void after_move(bool has_moved) override;
  void before_program(std::string_view program) override;
  void before_other_change(std::string_view subject) override;
  bool takes_over_sync(const os::Place& place) override;

  Outcome within_frame(Frame frame, const std::function<Outcome()>& work);
  void end_frame(Outcome& outcome);
  void start_afresh_if_forked();
  RecordWriter& writer();
  std::size_t add_step(Dict fields, std::string_view content = {});
  void sync();
  void sync_folders();

  std::optional<os::Place> real_place(const std::string& path);
  bool add_change(os::Change change, const std::string& path);
  bool is_own(const std::string& path);
  bool add_future_file(const std::string& path);
  bool add_tree(const os::Place& top);
  /// With a `loss`, it keeps no content, and that is why.
  bool add_file(os::Change change, const os::Place& place, std::string loss = "");
  void warn_of_loss(const std::string& path, const std::string& reason);
  /// For a tree that is about to be removed or moved.
  void warn_if_journals_go(const std::string& top);
  std::string reason_not_to_keep(const Image& image);
  void add_images_after(bool of_all);

  state::CurrentRun& run_;
  const Journals journals_;
  const std::string undone_jid_;
  const std::string jid_;
  const int first_process_;
  int process_;
  std::string cache_folder_;

  std::optional<RecordWriter> writer_;
  std::deque<Frame> frames_;
  std::size_t state_count_ = 0;
  std::size_t step_count_ = 0;
  int recorded_depth_ = 0;  // of as_recorded()
  std::optional<std::size_t> open_move_;
  std::optional<std::size_t> open_setting_;
  bool has_packages_ = false;
  bool may_have_stale_images_ = false;
  std::vector<WatchedSetting> watched_settings_;

  std::map<std::string, Touched> touched_;
  Strings due_;                                                   // those of touched_ that are
  std::set<std::string> replaced_;                                // by the state at hand
  std::set<std::pair<os::Change, std::string>> expected_;         // recorded ahead of the change
  std::set<std::string> unsynced_folders_;                        // in which a file was replaced
  std::optional<std::pair<std::string, os::Place>> last_folder_;  // as it was named, and a place in it
};

}  // namespace brine::modules::undo
