#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "function/context.h"

/// Where a tree's Python lies. A `kind` is the name of its folder in the roots without the underscore, such as
/// "states".
namespace brine::python {

/// Where `saltutil.sync_*` put their copies.
std::string synced_folder(const config::Config& config, std::string_view kind);

/// The folders that exist, the one that wins first. With `from_roots`, they include those in `file_roots`.
Strings code_folders(const config::Config& config, std::string_view kind, bool from_roots);

/// The same for `brine check` and the like, which look at every environment as it is, and not at what was once synced.
Strings inspected_folders(const config::Config& config, std::string_view kind);

/// The modules in `file_roots` that `extmod_whitelist` and `extmod_blacklist` keep from being synced, and so from
/// running.
Strings withheld_files(const config::Config& config, std::string_view kind);

/// A master runs only what its operator has synced: writing to the roots must not be enough to run code there. A
/// minion without a master runs that code anyway, and so needs no copy that could be stale.
bool reads_roots(const config::Config& config);

/// Each module in those folders: its name, and its text.
Dict module_texts(const Strings& folders);
/// Whether one of those may be, or call itself, `module`. It decides whether Python is asked about a built-in name.
bool may_supply(const Dict& texts, std::string_view module);
/// The same for all the folders of a kind.
bool tree_may_supply(const config::Config& config, std::string_view kind, std::string_view module);
/// A text that differs whenever module_texts() would, without reading them. Nothing while a file is so new that it
/// could change again and look the same.
std::optional<std::string> file_versions(const Strings& folders);

struct SyncChoice {
  Strings environments;
  Value allowed;  // as `extmod_whitelist`; None: that setting
  Value denied;
};

struct Synced {
  Strings copied;  // as "KIND.MODULE"
  bool has_changed = false;
};

/// Makes the copies of one kind the same as the file server's.
Synced sync_kind(Context& context, std::string_view kind, const SyncChoice& choice);

}  // namespace brine::python
