#include "python/folders.h"

#include <algorithm>

#include "base/data.h"
#include "base/error.h"
#include "base/text.h"
#include "function/sources.h"
#include "os/clock.h"
#include "os/files.h"
#include "os/path.h"
#include "os/write.h"

namespace brine::python {
namespace {

/// The setting that lists more folders of a kind.
std::string folders_setting(std::string_view kind) {
  if (kind == "renderers") return "render_dirs";
  const bool is_singular = kind == "modules" || kind == "runners" || kind == "returners" || kind == "tops";
  return fmt::format("{}_dirs", is_singular ? kind.substr(0, kind.size() - 1) : kind);
}

bool is_code(const std::string& path) { return path.ends_with(".py") || path.ends_with(".so"); }

std::string module_path(const std::string& folder, const std::string& name) {
  return os::join_path(folder, is_code(name) ? name : name + "/__init__.py");
}

/// A list names modules of any kind, and a dict has a list for each kind. Nothing when it says nothing of this one.
std::optional<Strings> names_in(const Value& list, std::string_view kind) {
  const Value& own = list.is_dict() ? list[kind] : list;
  return own.is_none() ? std::nullopt : std::optional(comma_list(own));
}

/// The folders that settings name, which come before any others.
Strings named_folders(const config::Config& config, std::string_view kind) {
  Strings folders;
  for (const std::string& folder : to_strings(config.get("module_dirs")))
    folders.insert(folders.end(), {fmt::format("{}/{}", folder, kind), fmt::format("{}/_{}", folder, kind)});
  for (const std::string& folder : to_strings(config.all()[folders_setting(kind)])) folders.push_back(folder);
  return folders;
}

std::string usual_environment(const config::Config& config) {
  return config.flag("saltenv") ? config.text("saltenv") : "base";
}

void add_folders_in(const Value& roots, std::string_view kind, Strings& folders) {
  for (const std::string& root : to_strings(roots)) folders.push_back(fmt::format("{}/_{}", root, kind));
}

Strings existing(Strings folders) {
  std::erase_if(folders, [](const std::string& folder) { return !os::is_directory(folder); });
  return folders;
}

/// `extmod_whitelist` and `extmod_blacklist`, for one kind.
class Admission {
 public:
  Admission(const config::Config& config, std::string_view kind, const SyncChoice& choice)
      : allowed_(names_in(choice.allowed.is_none() ? config.get("extmod_whitelist") : choice.allowed, kind)),
        denied_(names_in(choice.denied.is_none() ? config.get("extmod_blacklist") : choice.denied, kind)) {}

  bool admits_all() const { return !allowed_ && !denied_; }

  /// `file` is the path of a file of code under the kind's folder.
  bool admits(const std::string& file) const {
    const std::string module = replace_all(file.substr(0, file.rfind('.')), "/", ".");
    return (!allowed_ || contains(*allowed_, module)) && (!denied_ || !contains(*denied_, module));
  }

 private:
  std::optional<Strings> allowed_;
  std::optional<Strings> denied_;
};

/// By the path under the kind's folder: where the file can be read.
Dict served_code(Context& context, std::string_view kind, const SyncChoice& choice) {
  const Admission admission(context.config(), kind, choice);
  const std::string prefix = fmt::format("_{}/", kind);
  Dict files;
  for (const std::string& saltenv : choice.environments) {
    Strings paths = context.files().list_files(saltenv, prefix);
    std::erase_if(paths, [&](const std::string& path) {
      return !is_code(path) || !admission.admits(path.substr(prefix.size()));
    });
    context.files().expect(saltenv, paths);
    for (const std::string& path : paths) {
      if (path != os::normalize_path(path)) throw Error("The file server lists {}, which is not a plain path", path);
      if (const auto local = context.files().fetch(saltenv, path)) files.set(path.substr(prefix.size()), *local);
    }
  }
  return files;
}

}  // namespace

std::string synced_folder(const config::Config& config, std::string_view kind) {
  const std::string chosen = config.text("extension_modules");
  return os::join_path(chosen.empty() ? config.text("cachedir") + "/extmods" : chosen, kind);
}

bool reads_roots(const config::Config& config) {
  return config.role() == config::Role::minion && config.get("__role") != "master" &&
         (config.text("file_client") == "local" || config.text("master_type") == "disable");
}

Strings code_folders(const config::Config& config, std::string_view kind, bool from_roots) {
  Strings folders = named_folders(config, kind);
  // Where there are several environments, the last sync has chosen between them.
  const Value& roots = config.get("file_roots");
  const bool prefers_copies = roots.as_dict().size() > 1;
  if (prefers_copies) folders.push_back(synced_folder(config, kind));
  if (from_roots) add_folders_in(roots[usual_environment(config)], kind, folders);
  if (!prefers_copies) folders.push_back(synced_folder(config, kind));
  return existing(std::move(folders));
}

Strings inspected_folders(const config::Config& config, std::string_view kind) {
  Strings folders = named_folders(config, kind);
  const std::string usual = usual_environment(config);
  add_folders_in(config.get("file_roots")[usual], kind, folders);
  for (const auto& [saltenv, roots] : config.get("file_roots").as_dict()) {
    if (saltenv != usual && !config.flag("saltenv")) add_folders_in(roots, kind, folders);
  }
  // Operators who choose this folder often put modules there by hand.
  if (config.flag("extension_modules")) folders.push_back(synced_folder(config, kind));
  return existing(std::move(folders));
}

Strings withheld_files(const config::Config& config, std::string_view kind) {
  const Admission admission(config, kind, {});
  if (admission.admits_all()) return {};
  Strings folders;
  for (const auto& [saltenv, roots] : config.get("file_roots").as_dict()) add_folders_in(roots, kind, folders);
  Strings paths;
  for (const std::string& folder : existing(std::move(folders))) {
    for (const std::string& name : os::list_directory(folder)) {
      const std::string file = is_code(name) ? name : name + "/__init__.py";
      if (!admission.admits(file)) paths.push_back(os::join_path(folder, file));
    }
  }
  return paths;
}

Dict module_texts(const Strings& folders) {
  Dict texts;
  for (const std::string& folder : folders) {
    for (const std::string& name : os::list_directory(folder)) {
      const std::string module = name.substr(0, name.find('.'));
      const std::string path = module_path(folder, name);
      if (!module.empty() && !texts.contains(module) && os::is_file(path))
        texts.set(module, Value::bytes(os::read_file(path)));
    }
  }
  return texts;
}

bool may_supply(const Dict& texts, std::string_view module) {
  return std::ranges::any_of(texts, [&](const Dict::Entry& file) {
    if (file.key == module) return true;
    const std::string& text = file.value.as_string();
    for (const char quote : {'"', '\''}) {
      const std::string quoted = fmt::format("{0}{1}{0}", quote, module);
      if (contains(text, "__virtualname__ = " + quoted) || contains(text, "__virtualname__=" + quoted)) return true;
      if (contains(text, "def __virtual__") && contains(text, "return " + quoted)) return true;
    }
    return false;
  });
}

bool tree_may_supply(const config::Config& config, std::string_view kind, std::string_view module) {
  return may_supply(module_texts(code_folders(config, kind, reads_roots(config))), module);
}

std::optional<std::string> file_versions(const Strings& folders) {
  constexpr double coarsest_tick_seconds = 2;
  const double settled_ns = (os::unix_time() - coarsest_tick_seconds) * 1e9;
  std::string versions;
  for (const std::string& folder : folders) {
    for (const std::string& name : os::list_directory(folder)) {
      const std::string path = module_path(folder, name);
      const auto status = os::is_file(path) ? os::status(path) : std::nullopt;
      if (!status) continue;
      if (static_cast<double>(status->changed_ns) > settled_ns) return std::nullopt;
      versions += fmt::format("{} {} {}\n", path, status->inode, status->changed_ns);
    }
  }
  return versions;
}

Synced sync_kind(Context& context, std::string_view kind, const SyncChoice& choice) {
  const os::WriteAccess own_files(os::WriteAccess::allowed);
  const std::string folder = synced_folder(context.config(), kind);
  const Dict wanted = served_code(context, kind, choice);
  Synced synced;
  for (const auto& [relative, source] : wanted) {
    const std::string path = os::join_path(folder, relative.str());
    if (os::is_file(path) && os::same_content(path, source.str())) continue;
    os::make_directories(os::dir_name(path), {.mode = 0700});
    os::copy_file(source.str(), path, {.mode = 0600});
    synced.copied.push_back(
        fmt::format("{}.{}", kind, replace_all(relative.str().substr(0, relative.str().size() - 3), "/", ".")));
  }
  Strings unwanted;
  if (context.config().flag("clean_dynamic_modules") && os::is_directory(folder)) {
    const std::string real_folder = os::real_path(folder);
    os::walk(real_folder, [&](const os::Place& place, const os::FileStatus& status, int) {
      if (!status.is_directory() && is_code(place.path()) &&
          !wanted.contains(place.path().substr(real_folder.size() + 1)))
        unwanted.push_back(place.path());
      return true;
    });
  }
  for (const std::string& path : unwanted) os::remove_file(path);
  synced.copied = sorted(std::move(synced.copied));
  synced.has_changed = !synced.copied.empty() || !unwanted.empty();
  return synced;
}

}  // namespace brine::python
