#include "modules/undo/hooks.h"

#include "modules/undo/recorder.h"

namespace brine::modules::undo {
namespace {

Recorder* current_recorder() { return dynamic_cast<Recorder*>(os::current_watcher()); }

}  // namespace

Strings differing_entries(const Value& first, const Value& second) {
  Dict all = first.as_dict();
  all.update(second.as_dict());
  Strings names = all.key_names();
  std::erase_if(names, [&](const std::string& name) { return first[name] == second[name]; });
  return names;
}

void changing(Context& context, const SettingKind& kind, const Value& key, const std::function<void()>& work) {
  Recorder* recorder = current_recorder();
  if (recorder == nullptr) return work();
  const std::size_t step = recorder->before_setting(context, kind, key);
  try {
    recorder->as_recorded(work);
  } catch (const std::exception&) {
    recorder->after_setting(context, kind, key, step);
    throw;
  }
  recorder->after_setting(context, kind, key, step);
}

void asking_for(const Strings& words) {
  if (Recorder* recorder = current_recorder()) recorder->add_words(words);
}

void changing_files(os::Change change, const Strings& paths, const std::function<void()>& work) {
  Recorder* recorder = current_recorder();
  if (recorder == nullptr) return work();
  recorder->before_changes(change, paths);
  recorder->as_recorded(work);
}

void expect_changes(os::Change change, const Strings& paths) {
  if (Recorder* recorder = current_recorder()) recorder->before_changes(change, paths);
}

void cannot_undo(const std::string& what) {
  if (Recorder* recorder = current_recorder()) recorder->note(what);
}

}  // namespace brine::modules::undo
