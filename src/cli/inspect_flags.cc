#include "cli/inspect_flags.h"

#include <unistd.h>

#include <algorithm>
#include <set>

#include "base/error.h"
#include "base/log.h"
#include "base/text.h"
#include "client/client.h"
#include "config/review.h"
#include "formats/json.h"
#include "git/updates.h"
#include "inspect/salt_cache.h"
#include "inspect/text_report.h"
#include "modules/config/sdb.h"
#include "os/clock.h"
#include "os/files.h"
#include "os/path.h"
#include "os/process.h"
#include "os/sockets.h"
#include "render/file_sources.h"
#include "store/keys.h"
#include "store/store.h"

namespace brine::cli {
namespace {

/// Whether this user may write in the folder, or make it.
bool may_write_in(std::string folder) {
  while (!os::exists(folder) && contains(folder, "/") && folder != "/") folder = os::dir_name(folder);
  return access(folder.c_str(), W_OK) == 0;
}

}  // namespace

InspectFlags::InspectFlags(CommandLine& line, Strings formats) : line_(line), formats_(std::move(formats)) {
  formats_.insert(formats_.begin(), "text");
  line.option("--fleet", "FILE", fleet_file_, "A YAML or JSON map from minion id to grains; on a master, its minions");
  line.option("--file-root", "FOLDER", file_roots, "Take states from here; may be repeated");
  line.option("--pillar-root", "FOLDER", pillar_roots, "Take pillar from here; may be repeated");
  line.option("--remote", "NAME", remote, "The git remote, by name or address, that revisions are of");
  line.option("--branch", "REF", branch_,
              "With --remote: the branch that a revision replaces; that of `base` without it");
  line.option("--checkout", "FOLDER", checkout_, "With --remote: look for revisions in this clone of it");
  line.option("--saltenv", "NAME", saltenv_, "Compile as for minions that are set to this state environment");
  line.option("--pillarenv", "NAME", pillarenv_, "Compile as for minions that are set to this pillar environment");
  line.option("--out,--output", "FORM", format, join(formats_, ", "));
  line.flag("--no-color,--no-colour", no_color_, "Never colour the output");
  line.flag("--force-color,--force-colour", force_color_, "Colour it even when it is not a terminal");
  config_flags_.emplace(line);
}

void InspectFlags::check_format() const {
  if (!contains(formats_, format)) line_.fail(fmt::format("--out takes {}, not '{}'", join(formats_, ", "), format));
}

config::Config InspectFlags::load_settings() {
  check_format();
  config::Config settings = load_for_inspection(*config_flags_, config::Role::master, unenforced);
  const auto has = [&](const char* name) { return os::exists(os::join_path(settings.text("config_dir"), name)); };
  const bool is_minion = has("minion") && !has("master") && !has("master.d");
  if (is_minion && !fleet_file_.empty())
    settings = load_for_inspection(*config_flags_, config::Role::minion, unenforced);
  no_color_ |= !settings.flag("color");
  if (remote.empty() && !(branch_.empty() && checkout_.empty())) line_.fail("--branch and --checkout go with --remote");
  if (!saltenv_.empty()) settings = settings.with({{"saltenv", saltenv_}});
  if (!pillarenv_.empty()) settings = settings.with({{"pillarenv", pillarenv_}});
  return settings;
}

std::shared_ptr<const git::View> InspectFlags::load_remotes(const config::Config& settings) {
  if (!git::is_used(settings)) {
    if (!remote.empty()) throw Error("--remote needs a configuration that has git remotes; -c names its folder");
    return nullptr;
  }
  const auto remotes = std::make_shared<git::Settings>(settings);
  if (!may_write_in(remotes->folder)) remotes->folder = os::join_path(own_cache_.emplace().path(), "git");
  const bool is_served = !own_cache_ && os::connect_unix(client::control_socket_path(settings));
  std::vector<git::Mirror> mirrors = git::Mirror::all(*remotes);
  std::erase_if(mirrors, [&](const git::Mirror& mirror) { return is_served && mirror.health().fetched_at > 0; });
  // A verdict on stale commits would pass for one on the current ones.
  for (const auto& [key, result] : git::update_all(*remotes, mirrors)) {
    if (result.same_as(false)) throw Error("Not all git remotes could be fetched");
  }
  return git::View::latest(remotes);
}

git::Proposal InspectFlags::proposal(const git::View& view, const std::string& revision) const {
  std::vector<const git::Remote*> meant;
  Strings known;
  for (const git::Remote& each : view.settings().remotes) {
    if (each.is_called(remote)) meant.push_back(&each);
    if (!contains(known, each.label())) known.push_back(each.label());
  }
  if (meant.empty()) throw Error("--remote must be one of {}", join(known, ", "));
  const git::Remote& first = *meant.front();
  const bool names_branch = first.is_pillar() && first.branch != "__env__";
  const std::string usual = names_branch ? first.branch : first.all_saltenvs.empty() ? first.base : first.all_saltenvs;

  std::optional<git::Commit> commit;
  if (checkout_.empty()) {
    commit = view.snapshot(first).find(revision, {"branch", "tag", "sha"});
  } else {
    const os::CommandResult found = os::run({.argv = {"git", "-C", checkout_, "rev-parse", "--absolute-git-dir"}});
    if (found.status != 0) throw Error("--checkout: {}", strip(found.err));
    const auto objects = std::make_shared<const git::Objects>(git::Repository{std::string(strip(found.out))}, "");
    commit = git::find_commit(objects, revision);
    if (commit) objects->prepare({commit->id}, {first.root});
  }
  if (!commit) throw Error("{} has no revision '{}'", checkout_.empty() ? first.label() : checkout_, revision);
  return {first.source.key, branch_.empty() ? usual : branch_, std::move(*commit)};
}

config::Config InspectFlags::with_roots(const config::Config& settings, const std::string& folder) const {
  Dict changes;
  for (auto [name, roots] : {std::pair("file_roots", file_roots), std::pair("pillar_roots", pillar_roots)}) {
    for (std::string& root : roots) root = os::normalize_path(os::join_path(folder, root));
    if (!roots.empty()) changes.set(name, Dict{{"base", roots}});
  }
  // What is named on the command line is served, and first, whatever the backends are.
  if (Strings backends = render::backend_names(settings); !file_roots.empty()) {
    backends.insert(backends.begin(), "roots");
    changes.set("fileserver_backend", backends);
  }
  return settings.with(changes);
}

inspect::Fleet InspectFlags::load_fleet(const config::Config& settings) const {
  inspect::Fleet fleet = fleet_file_.empty() ? fleet_of_master(settings) : inspect::read_fleet(fleet_file_);
  // From here on the report says what is wrong, once; the compilers would log it for every minion.
  if (!log::enabled(log::Level::info)) log::set_console_level(log::Level::quiet);
  return fleet;
}

inspect::Progress InspectFlags::progress() {
  return [this](std::size_t done, std::size_t failed, std::size_t total) {
    constexpr double seconds_between_frames = 0.05;
    if (os::monotonic_time() - drawn_at_ < seconds_between_frames) return;
    drawn_at_ = os::monotonic_time();
    bar_.show({.done = done - failed, .failed = failed, .waiting = total - done});
  };
}

void InspectFlags::print(const Value& report, std::string (*to_text)(const Value&, bool color)) {
  bar_.hide();
  const bool color = force_color_ || (!no_color_ && isatty(STDOUT_FILENO) != 0 && !os::get_env("NO_COLOR"));
  const std::string text =
      format == "text" ? to_text(report, color) : formats::write_json(report, {.indent = 2}) + "\n";
  os::write_all(STDOUT_FILENO, text, "standard output");
}

config::Config load_for_inspection(const ConfigFlags& flags, config::Role role, std::vector<Error>& unenforced) {
  const config::Review review = config::review(role, flags.folder());
  if (!review.malformed.empty()) throw Error(review.malformed.front());
  unenforced = review.unenforced;
  config::Config settings = flags.load(role, review.remedy);
  try {
    return modules::with_sdb_values(settings);
  } catch (const Error& error) {
    log::warning("{}", error.message());  // the master's secrets need not be within reach of a pull request
    return settings;
  }
}

inspect::Fleet fleet_of_master(const config::Config& settings) {
  constexpr std::string_view remedy =
      "Name the minions with --fleet FILE, which `brine fleet export` writes on a master";
  const bool has_store = settings.flag("store_postgres") || os::exists(store::Store::sqlite_path(settings));
  const std::string salts_keys = os::join_path(settings.text("pki_dir"), store::folder_name(store::KeyState::accepted));
  if (!has_store && !os::is_directory(salts_keys)) {
    throw Error("There is no master's data at {} that this user may read. {}", store::Store::sqlite_path(settings),
                remedy);
  }
  const Strings accepted =
      has_store ? store::Keys::open(settings)->list(store::KeyState::accepted) : os::list_directory(salts_keys);
  std::set<std::string> unseen(accepted.begin(), accepted.end());
  inspect::Fleet fleet;
  if (has_store) {
    store::Store::open(settings).each_minion([&](const store::MinionData& data) {
      if (unseen.erase(data.id) != 0)
        fleet.push_back({data.id, store::unpack(data.grains), store::unpack(data.pillar)});
    });
  } else {
    for (const std::string& id : accepted) {
      const Value grains = inspect::grains_cached_by_salt(settings, id);
      if (!grains.is_none() && unseen.erase(id) != 0) fleet.push_back({id, grains});
    }
  }
  if (fleet.empty()) throw Error("This master has the grains of no accepted minion. {}", remedy);
  if (!unseen.empty()) {
    log::warning("Left out, because the master does not have their grains: {}",
                 inspect::some_of(Strings(unseen.begin(), unseen.end())));
  }
  std::sort(fleet.begin(), fleet.end(), [](const auto& left, const auto& right) { return left.id < right.id; });
  return fleet;
}

}  // namespace brine::cli
