#include "modules/undo/recorder.h"

#include <algorithm>

#include "base/data.h"
#include "base/log.h"
#include "base/text.h"
#include "modules/catalog.h"
#include "modules/undo/recorded_run.h"
#include "os/clock.h"
#include "os/path.h"
#include "os/process.h"

namespace brine::modules::undo {
namespace {

/// A file of this size costs little to read or to keep.
constexpr std::uint64_t small_bytes = 65536;

std::string jid_of(Context& context) {
  const std::string& jid = context.jid.empty() ? context.cache<CallId>().jid : context.jid;
  if (!jid.empty() && strip(jid, "0123456789_").empty()) return jid;
  return os::format_time(os::unix_time(), "%Y%m%d%H%M%S%f", os::Zone::utc);
}

/// It orders the steps of several processes.
std::int64_t moment() { return static_cast<std::int64_t>(os::monotonic_time() * 1e9); }

List services_watching(const state::CurrentRun& run, const state::LowState& state) {
  List services;
  for (const state::LowState* watcher : run.watchers_of(state)) {
    if (watcher->full_function() != "service.running") continue;
    const Dict& arguments = watcher->arguments;
    const char* reload = arguments.get("force").truthy() ? "force-reload" : "reload";
    const char* restart = arguments.get("full_restart").truthy() ? "full-restart" : "restart";
    services.emplace_back(Dict{{"name", watcher->name.str()},
                               {"sig", arguments.get("sig").truthy() ? arguments.get("sig").str() : ""},
                               {"action", arguments.get("reload").truthy() ? reload : restart}});
  }
  return services;
}

/// A command state's `undo_cmd` runs as its command did.
Dict options_of_undo_command(const state::LowState& state) {
  Dict options;
  const char* of_commands = "runas group cwd env shell umask prepend_path timeout hide_output output_loglevel";
  for (const std::string& name : split_words(state.module == "cmd" ? of_commands : "runas")) {
    if (const Value& value = state.arguments.get(name); !value.is_none()) options.set(name, value);
  }
  return options;
}

std::string what_it_does(const state::LowState& state, bool is_python) {
  if (is_python) return fmt::format("what the Python state {} did", state.full_function());
  if (state.module == "cmd") return fmt::format("the command '{}'", state.name);
  if (state.module == "module") return "whatever else the functions that it called did";
  if (state.module == "schedule" || state.module == "beacon")
    return "what a running minion was told, until it restarts";
  return fmt::format("what {} did", state.full_function());
}

/// The undo's result may show the lines of a file only where the run's did.
bool shows_lines(const Outcome& outcome) {
  const Value& diff = outcome.changes.get("diff");
  return diff.is_string() && contains(diff.as_string(), "\n@@ ");
}

[[noreturn]] void refuse_change(const Error& cause) {
  throw Error(
      "The change was not made, because the undo journal cannot record it: {}. Mend that, or set `undo_journal: False`",
      cause.message());
}

std::uint64_t free_bytes(const std::string& folder) {
  const auto listed = os::file_system_facts(folder);
  const std::map facts(listed.begin(), listed.end());
  return facts.at("f_bavail") * facts.at("f_frsize");
}

}  // namespace

Recorder::Recorder(Context& context, std::string undone_jid)
    : run_(context.cache<state::CurrentRun>()),
      journals_(context.config()),
      undone_jid_(std::move(undone_jid)),
      jid_(jid_of(context)),
      first_process_(os::process_id()),
      process_(first_process_) {
  run_.recorder = this;
}

Recorder::~Recorder() {
  run_.recorder = nullptr;
  try {
    sync_folders();  // of a run that ends in an exception
  } catch (const Error& error) {
    log::error("{}", error.message());
  }
}

Outcome Recorder::perform(Context& context, const state::LowState& state, const StateFunction& function,
                          const Plan& plan) {
  const std::string_view name = function.signature.name;
  const bool is_python = catalog().find_state(name) != &function;
  Frame frame{&state, &context, name.ends_with(".mod_watch"), services_watching(run_, state)};
  return within_frame(std::move(frame), [&] {
    // Whatever is not a file may rest on the files before it.
    if (is_python || state.module != "file") {
      sync_folders();
      may_have_stale_images_ = true;
    }
    if (const Value& command = state.arguments.get("undo_cmd"); command.truthy()) {
      add_step({{"is", "command"}, {"line", command}, {"options", options_of_undo_command(state)}});
      sync();
    }
    // Python and stateful commands tell only afterwards whether they changed anything.
    const bool always_changes =
        state.module == "module" || (state.module == "cmd" && !state.arguments.get("stateful").truthy());
    if (always_changes && !is_python) note(what_it_does(state, false));

    Outcome outcome = brine::perform(plan);
    // The minion keeps these in its memory too.
    const bool tells_daemon = state.module == "schedule" || state.module == "beacon";
    if (outcome.changes.empty() || (frames_.back().has_steps && !is_python && !tells_daemon)) return outcome;
    try {
      if (state.module == "pkg" && has_packages_ && !is_python) {
        add_step({{"is", "share"}});
      } else {
        note(what_it_does(state, is_python));
      }
    } catch (const Error& error) {
      log::error("{}", error.message());
      outcome.warnings.emplace_back("The undo journal could not record this state; see the log");
    }
    return outcome;
  });
}

Outcome Recorder::record(Context& context, const state::LowState& state, const Plan& plan,
                         const List& watching_services) {
  return within_frame({&state, &context, false, watching_services}, [&] { return brine::perform(plan); });
}

Outcome Recorder::within_frame(Frame frame, const std::function<Outcome()>& work) {
  start_afresh_if_forked();
  if (!frames_.empty()) {
    frames_.back().has_steps = true;  // the states of its run speak for themselves
    frame.services.insert(frame.services.end(), frames_.back().services.begin(), frames_.back().services.end());
  }
  frames_.push_back(std::move(frame));
  last_folder_.reset();
  replaced_.clear();
  Outcome outcome;
  try {
    const os::Watching watching(this);
    outcome = work();
  } catch (const std::exception& error) {
    outcome.fail(describe(error));
  }
  end_frame(outcome);
  frames_.pop_back();
  replaced_.clear();
  expected_.clear();
  return outcome;
}

void Recorder::end_frame(Outcome& outcome) {
  const Frame& frame = frames_.back();
  outcome.warnings.insert(outcome.warnings.end(), frame.warnings.begin(), frame.warnings.end());
  if (!frame.number) return;
  try {
    add_images_after(false);
    writer_->queue({{"is", "end"},
                    {"state", *frame.number},
                    {"changed", !outcome.changes.empty()},
                    {"shows_lines", shows_lines(outcome)}});
    writer_->write_queued();
  } catch (const Error& error) {
    if (frame.has_steps)
      outcome.warnings.push_back("An undo will not notice later edits to what this state changed: " + error.message());
  }
  const bool is_reported_now = process_ != first_process_ || frame.state->arguments.get("fire_event").truthy() ||
                               frame.context->config().flag("state_events");
  try {
    if (is_reported_now) sync_folders();
  } catch (const Error& error) {
    outcome.fail(error.message());
  }
}

void Recorder::finish() {
  sync_folders();
  if (!writer_) return;
  try {
    for (const WatchedSetting& setting : watched_settings_) {
      after_setting(*setting.context, *setting.kind, setting.key, setting.step);
    }
    // What the run's own commands did to a file is no edit since.
    if (may_have_stale_images_) add_images_after(true);
    writer_->write({{"is", "finish"}});
    writer_->sync();
    journals_.prune();
  } catch (const Error& error) {
    log::warning("The undo journal: {}", error.message());
  }
}

void Recorder::start_afresh_if_forked() {
  if (const int now = os::process_id(); std::exchange(process_, now) == now) return;
  writer_.reset();
  state_count_ = step_count_ = 0;
  for (Frame& frame : frames_) frame.number.reset();
  touched_.clear();
  due_.clear();
}

RecordWriter& Recorder::writer() {
  if (writer_) return *writer_;
  const Journal journal = journals_.open(jid_, !undone_jid_.empty());
  writer_.emplace(fmt::format("{}/{}{}-{}", journal.path, changes_prefix, moment(), process_));
  writer_->queue({{"is", "head"},
                  {"time", os::unix_time()},
                  {"undoes", undone_jid_},
                  {"is_parallel", process_ != first_process_},
                  {"most_file_bytes", journals_.most_file_bytes()}});
  // A run whose changes are all parallel would otherwise never come to it.
  if (process_ != first_process_) journals_.prune();
  return *writer_;
}

std::size_t Recorder::add_step(Dict fields, std::string_view content) {
  Frame& frame = frames_.back();
  try {
    RecordWriter& file = writer();
    if (!frame.number) {
      const state::LowState& state = *frame.state;
      file.queue({{"is", "state"},
                  {"id", state.id.str()},
                  {"name", state.name.str()},
                  {"module", state.module},
                  {"sls", state.sls},
                  {"no_log", state.arguments.get("no_log").truthy()},
                  {"is_reaction", frame.is_reaction},
                  {"services", frame.services}});
      frame.number = state_count_++;
    }
    fields.set("state", *frame.number);
    fields.set("at", moment());
    file.write(std::move(fields), content);
  } catch (const Error& error) {
    refuse_change(error);
  }
  frame.has_steps = true;
  return step_count_++;
}

void Recorder::sync() {
  try {
    writer_->sync();
  } catch (const Error& error) {
    refuse_change(error);
  }
}

void Recorder::sync_folders() {
  for (const std::string& folder : std::exchange(unsynced_folders_, {})) os::sync_folder(folder);
}

bool Recorder::takes_over_sync(const os::Place& place) {
  if (!replaced_.contains(place.path())) return false;
  unsynced_folders_.insert(os::dir_name(place.path()));
  return true;
}

void Recorder::note(const std::string& what) {
  sync_folders();
  may_have_stale_images_ = true;
  last_folder_.reset();
  Frame& frame = frames_.back();
  if (frame.state->arguments.get("undo_cmd").truthy() || frame.notes.contains(what)) return;
  add_step({{"is", "note"}, {"what", what}});
  sync();
  frame.notes.insert(what);
}

void Recorder::before_program(std::string_view program) {
  if (recorded_depth_ == 0) note(fmt::format("what {} did", program));
}

void Recorder::before_other_change(std::string_view subject) {
  if (recorded_depth_ == 0) note(fmt::format("the change to {}", subject));
}

void Recorder::as_recorded(const std::function<void()>& work) {
  sync_folders();
  may_have_stale_images_ = true;
  last_folder_.reset();
  ++recorded_depth_;
  try {
    work();
  } catch (const std::exception&) {
    --recorded_depth_;
    throw;
  }
  --recorded_depth_;
}

std::size_t Recorder::before_setting(Context& context, const SettingKind& kind, const Value& key) {
  const std::size_t step =
      add_step({{"is", "setting"}, {"kind", kind.name}, {"key", key}, {"before", kind.read(context, key)}});
  sync();
  has_packages_ = has_packages_ || &kind == &package_versions;
  open_setting_ = step;
  return step;
}

void Recorder::add_words(const Strings& words) {
  if (!open_setting_) return;
  try {
    writer_->write({{"is", "words"}, {"step", *open_setting_}, {"words", words}});
  } catch (const Error& error) {
    refuse_change(error);
  }
  sync();
}

void Recorder::after_setting(Context& context, const SettingKind& kind, const Value& key, std::size_t step) {
  open_setting_.reset();
  try {
    writer_->write({{"is", "result"}, {"step", step}, {"value", kind.read(context, key)}});
  } catch (const Error& error) {
    log::warning("An undo will not notice later changes to {}: {}", kind.title(key), error.message());
  }
}

void Recorder::watch_throughout(Context& context, const state::LowState& owner, const SettingKind& kind,
                                const Value& key) {
  const Outcome outcome = within_frame({&owner, &context}, [&] {
    watched_settings_.push_back({&context, &kind, key, before_setting(context, kind, key)});
    open_setting_.reset();
    return Outcome{};
  });
  if (outcome.result == false) throw Error("{}", outcome.comment);
}

void Recorder::before_change(os::Change change, const os::Place& place) {
  if (!expected_.empty() && expected_.erase({change, place.path()}) > 0) return;
  if (add_change(change, place.path())) sync();
}

void Recorder::before_changes(os::Change change, const Strings& paths) {
  bool must_sync = false;
  for (const std::string& path : paths) {
    if (os::watcher_of(path) == nullptr) continue;
    const bool lacks_folder = change == os::Change::replace && !os::exists(os::dir_name(path));
    must_sync = (lacks_folder ? add_future_file(os::real_path(path)) : add_change(change, path)) || must_sync;
    expected_.emplace(change, path);
  }
  if (must_sync) sync();
}

/// The place is found anew, so that what is recorded is what lies at the recorded path, whoever swaps links meanwhile.
std::optional<os::Place> Recorder::real_place(const std::string& path) {
  const std::string name = os::base_name(path);
  if (name.empty() || name == "." || name == "..") return find_place(os::real_path(path));
  std::string folder = os::dir_name(path);
  if (last_folder_ && last_folder_->first == folder) return last_folder_->second.sibling(name);
  auto place = os::is_absolute(path) && !path.starts_with("//") && os::normalize_path(path) == path ? find_place(path)
                                                                                                    : std::nullopt;
  if (!place) place = find_place(os::join_path(os::real_path(folder.empty() ? "." : folder), name));
  if (place) last_folder_.emplace(std::move(folder), *place);
  return place;
}

bool Recorder::is_own(const std::string& path) {
  if (cache_folder_.empty()) cache_folder_ = os::real_path(os::dir_name(journals_.folder())) + "/";
  return path.starts_with(cache_folder_);
}

/// Returns whether the change has to wait for the disk.
bool Recorder::add_change(os::Change change, const std::string& path) {
  const auto place = real_place(path);
  if (!place) return false;  // then the change fails too
  if (change != os::Change::remove_tree) return !is_own(place->path()) && add_file(change, *place);
  const bool must_sync = add_tree(*place);
  warn_if_journals_go(place->path());
  return must_sync;
}

bool Recorder::add_future_file(const std::string& path) { return !is_own(path) && add_file(os::Change::replace, path); }

/// In the order of removal, so that an undo makes each folder before what it holds.
bool Recorder::add_tree(const os::Place& top) {
  const auto status = top.status();
  if (!status || is_own(top.path())) return false;
  // Each name takes room, on the disk and in memory, even when no content is kept.
  constexpr std::uint64_t bytes_per_name = 2048;
  constexpr std::uint64_t fewest_names = 100;
  const std::uint64_t most_names = std::max(journals_.most_bytes() / bytes_per_name, fewest_names);
  bool must_sync = false;
  bool is_cut_short = false;
  const auto add_child = [&](const os::Place& child) {
    if (is_cut_short) return;
    is_cut_short = touched_.size() >= most_names;
    const char* loss =
        "the run has more files than undo_max_bytes allows for, so those after it in its folder are lost too";
    must_sync = (is_cut_short ? add_file(os::Change::replace, child, loss) : add_tree(child)) || must_sync;
  };
  if (status->is_directory()) top.for_each_child(add_child);
  return add_file(os::Change::replace, top) || must_sync;
}

bool Recorder::add_file(os::Change change, const os::Place& place, std::string loss) {
  const std::string& path = place.path();
  Image image = examine(place);
  if (change == os::Change::replace && !image.is_file()) last_folder_.reset();
  // What the undo will replace needs no more, unless it has other names, which would keep the change.
  if (change != os::Change::replace && replaced_.contains(path) && (image.links <= 1 || image.is_folder()))
    return false;
  if (change == os::Change::content && image.exists() && !image.is_file()) {
    before_other_change(path);
    return false;
  }
  if (change == os::Change::content && !image.exists()) change = os::Change::replace;

  const bool needs_content = change == os::Change::replace || change == os::Change::content;
  if (image.exists()) image.extended = os::extended_attributes(place);
  std::optional<std::string> content;
  if (needs_content && image.is_file()) {
    if (loss.empty()) loss = reason_not_to_keep(image);
    if (loss.empty()) content = read_content(place, image, journals_.most_file_bytes());
    if (loss.empty() && !content) loss = "it cannot be read";
  } else if (image.is_privileged()) {
    read_content(place, image, journals_.most_file_bytes());  // only this content may have those rights again
  }
  Dict fields{{"is", "file"}, {"change", name_of(change)}, {"path", Value::bytes(path)}, {"before", image.to_value()}};
  if (!loss.empty()) {
    fields.set("lost", loss);
    warn_of_loss(path, loss);
  }
  add_step(std::move(fields), content ? *content : std::string_view());

  Touched& touched = touched_[path];
  touched.is_read = touched.is_read || needs_content || (change == os::Change::attributes && image.size <= small_bytes);
  if (!std::exchange(touched.is_due, true)) due_.push_back(path);
  may_have_stale_images_ = may_have_stale_images_ || (image.is_file() && image.links > 1);
  if (change == os::Change::replace) replaced_.insert(path);
  return true;
}

void Recorder::warn_of_loss(const std::string& path, const std::string& reason) {
  constexpr std::size_t most_warnings = 100;
  Frame& frame = frames_.back();
  const std::string name = frame.state->arguments.get("no_log").truthy() ? "a file" : to_valid_utf8(path);
  if (frame.warnings.size() < most_warnings) {
    frame.warnings.push_back(fmt::format("state.undo will not be able to bring back {}: {}", name, reason));
  } else if (frame.warnings.size() == most_warnings) {
    frame.warnings.emplace_back("There are more such files, which `state.undo test=True` names");
  }
}

void Recorder::warn_if_journals_go(const std::string& top) {
  // The cachedir may be reached through a link, which takes the journals out of reach when it goes.
  const std::string& folder = journals_.folder();
  if (!(os::is_within(top, folder) || os::is_within(top, os::real_path(folder))) || !os::exists(folder)) return;
  const std::string warning =
      fmt::format("state.undo will not be able to take back {}: this takes away the journals in {}",
                  writer_ ? "this run or an earlier one" : "an earlier run", folder);
  if (Strings& warnings = frames_.back().warnings; !contains(warnings, warning)) warnings.push_back(warning);
}

std::string Recorder::reason_not_to_keep(const Image& image) {
  if (image.size > journals_.most_file_bytes()) {
    return fmt::format("its {} bytes are more than undo_max_file_bytes", image.size);
  }
  if (image.size == 0) return "";
  const std::uint64_t total = (writer_ ? writer_->size() : 0) + image.size;
  if (total > journals_.most_bytes()) return "the journal of this run has reached undo_max_bytes";
  // The journal leaves as much room as it takes, for the run itself and for the records that are still to come.
  const std::string disk =
      writer_ || os::exists(journals_.folder()) ? journals_.folder() : os::dir_name(journals_.folder());
  if (total > small_bytes && free_bytes(disk) < total + image.size + small_bytes) {
    return fmt::format("the disk of {} is too full", journals_.folder());
  }
  return "";
}

void Recorder::add_images_after(bool of_all) {
  const auto add = [&](const std::string& path, Touched& touched) {
    const auto place = real_place(path);
    Image image = place && place->path() == path ? examine(*place) : Image{};
    if (touched.is_read && image.is_file()) read_content(*place, image, journals_.most_file_bytes());
    const bool is_known = image.has_content_of(touched.image) && image.has_permissions_of(touched.image);
    const bool is_mounted_over = image.exists() && touched.image.exists() && image.device != touched.image.device;
    if (!std::exchange(touched.is_due, false) && (is_known || is_mounted_over)) return;
    writer_->queue({{"is", "after"}, {"path", Value::bytes(path)}, {"image", image.to_value()}});
    touched.image = std::move(image);
  };
  for (const std::string& path : std::exchange(due_, {})) add(path, touched_.at(path));
  if (!of_all) return;
  last_folder_.reset();
  for (auto& [path, touched] : touched_) add(path, touched);
}

void Recorder::before_move(const std::string& from, const std::string& to) {
  const auto source = real_place(std::string(rstrip(from, "/")));
  const auto target = real_place(std::string(rstrip(to, "/")));
  if (!source || !target) return;
  const Image moved = examine(*source);
  const Image replaced = examine(*target);
  // Between two names of one file, a rename does nothing.
  if (!moved.exists() || (moved.inode == replaced.inode && moved.device == replaced.device)) return;
  sync_folders();
  if (replaced.exists()) add_file(os::Change::replace, *target);
  // From here on, these paths stand for other files.
  add_images_after(false);
  replaced_.clear();
  expected_.clear();
  std::erase_if(touched_, [&](const auto& entry) {
    return os::is_within(source->path(), entry.first) || os::is_within(target->path(), entry.first);
  });
  open_move_ = add_step({{"is", "move"},
                         {"path", Value::bytes(source->path())},
                         {"to", Value::bytes(target->path())},
                         {"before", moved.to_value()}});
  sync();
  last_folder_.reset();
  warn_if_journals_go(source->path());
}

void Recorder::after_move(bool has_moved) {
  if (!open_move_) return;
  writer_->queue({{"is", "result"}, {"step", *std::exchange(open_move_, {})}, {"value", has_moved}});
}

}  // namespace brine::modules::undo
