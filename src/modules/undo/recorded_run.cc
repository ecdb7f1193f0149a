#include "modules/undo/recorded_run.h"

#include <algorithm>

#include "base/data.h"
#include "base/error.h"
#include "os/files.h"
#include "os/path.h"

namespace brine::modules::undo {
namespace {

using Kind = RecordedStep::Kind;

// In the order of their enumerations.
constexpr std::string_view change_names[] = {"replace", "content", "attributes", "times"};
constexpr std::string_view kind_names[] = {"file", "move", "setting", "command", "note", "share"};

template <class Enumeration, std::size_t Size>
Enumeration named(const std::string_view (&names)[Size], const Value& name) {
  const auto found = std::ranges::find(names, name.as_string());
  if (found == names + Size) throw Error("The undo journal has a record '{}', which this release does not know", name);
  return static_cast<Enumeration>(found - names);
}

RecordedStep step_of(const Record& record, std::string key, std::size_t state) {
  const Value& fields = record.fields;
  RecordedStep step{named<Kind>(kind_names, fields["is"]), std::move(key), state, fields, record.content};
  if (step.kind != Kind::file && step.kind != Kind::move) return step;
  step.path = fields["path"].as_string();
  step.before = Image::from_value(fields["before"]);
  if (step.kind == Kind::move) step.moved_to = fields["to"].as_string();
  if (step.kind == Kind::file) step.change = named<os::Change>(change_names, fields["change"]);
  return step;
}

bool left_file_as_it_was(const RecordedStep& step) {
  return step.kind == Kind::file && step.after && step.concerns_content() && step.after->inode == step.before.inode &&
         step.after->has_content_of(step.before) && step.after->has_permissions_of(step.before);
}

/// Drops failed moves, and the changes of files that failed or were only expected.
void drop_idle_steps(std::vector<RecordedStep>& steps) {
  std::erase_if(steps, [](const RecordedStep& step) { return step.kind == Kind::move && step.result == Value(false); });
  // The image after a step is the one at the end of its state, so it speaks only for a path's single step there.
  std::map<std::pair<std::size_t, std::string>, int> uses;
  for (const RecordedStep& step : steps) ++uses[{step.state, step.kind == Kind::move ? step.moved_to : step.path}];
  std::erase_if(steps, [&](const RecordedStep& step) {
    return left_file_as_it_was(step) && uses.at({step.state, step.path}) == 1;
  });
}

}  // namespace

std::string_view name_of(os::Change change) { return change_names[static_cast<std::size_t>(change)]; }

RecordedRun::RecordedRun(Journal given) : journal(std::move(given)) {
  for (const std::string& name : os::list_directory(journal.path)) {
    if (name.starts_with(changes_prefix)) read_part(name);
  }
  std::ranges::stable_sort(steps, {}, [](const RecordedStep& step) { return step.fields["at"].as_int(); });
  drop_idle_steps(steps);
  is_finished = is_finished && std::ranges::all_of(states, &RecordedState::has_ended);
}

void RecordedRun::read_part(const std::string& name) {
  const RecordFile file = read_records(os::join_path(journal.path, name));
  is_torn = is_torn || file.is_torn;
  const std::size_t first_state = states.size();
  const std::size_t first_step = steps.size();
  std::map<std::string, std::vector<std::size_t>> lacking_after;
  bool lacks_finish = false;
  for (const Record& record : file.records) {
    const Value& fields = record.fields;
    const std::string& is = fields["is"].as_string();
    if (is == "head") {
      time = time == 0 ? fields["time"].as_float() : std::min(time, fields["time"].as_float());
      undone_jid = fields["undoes"].as_string();
      most_file_bytes = fields["most_file_bytes"].as_int();
      lacks_finish = !fields["is_parallel"].truthy();
    } else if (is == "finish") {
      lacks_finish = false;
    } else if (is == "state") {
      states.push_back({fields});
    } else if (is == "end") {
      RecordedState& state = states.at(first_state + fields["state"].as_int());
      state = {state.fields, true, fields["changed"].truthy(), fields["shows_lines"].truthy()};
    } else if (is == "result") {
      steps.at(first_step + fields["step"].as_int()).result = fields["value"];
    } else if (is == "words") {
      steps.at(first_step + fields["step"].as_int()).words = to_strings(fields["words"]);
    } else if (is == "after") {
      const std::string& path = fields["path"].as_string();
      const Image& image = images[path].emplace_back(Image::from_value(fields["image"]));
      for (const std::size_t step : std::exchange(lacking_after[path], {})) steps[step].after = image;
    } else {
      const std::string key = fmt::format("{}:{}", name, steps.size() - first_step);
      const RecordedStep& step = steps.emplace_back(step_of(record, key, first_state + fields["state"].as_int()));
      if (step.kind == Kind::move) images[step.moved_to].emplace_back();  // as taking it back leaves that
      if (step.kind != Kind::file) continue;
      images[step.path].push_back(step.before);
      lacking_after[step.path].push_back(steps.size() - 1);
    }
  }
  is_finished = is_finished && !lacks_finish;
}

bool RecordedRun::changed_anything() const {
  return std::ranges::any_of(steps, [&](const RecordedStep& step) {
    if (states.at(step.state).may_have_changed() || step.kind == Kind::move) return true;
    // A state that fails may not report what it has done.
    if (step.kind == Kind::setting) return step.result != step.fields["before"];
    return step.kind == Kind::file &&
           (step.concerns_content() || !step.after || !step.after->has_permissions_of(step.before));
  });
}

}  // namespace brine::modules::undo
