#include "master/keys/autosign.h"

#include <algorithm>

#include "base/log.h"
#include "base/text.h"
#include "master/access.h"
#include "master/core.h"
#include "os/clock.h"
#include "os/files.h"
#include "os/path.h"
#include "os/write.h"
#include "wire/names.h"

namespace brine::master {
namespace {

/// The lines of a file, without blank ones and comments.
Strings entries_of(const std::string& path) {
  Strings entries;
  for (const std::string& line : split_lines(decode_text(os::read_file_if_exists(path).value_or(""), path))) {
    if (const std::string_view entry = strip(line); !entry.empty() && !entry.starts_with('#'))
      entries.emplace_back(entry);
  }
  return entries;
}

bool lists_id(const std::string& path, const std::string& id) {
  const Strings patterns = entries_of(path);
  return std::any_of(patterns.begin(), patterns.end(), [&](const std::string& pattern) { return names(pattern, id); });
}

/// A file that others can write must not let machines in.
bool is_trustworthy(const config::Config& config, const std::string& path) {
  const auto status = os::status(path);
  const unsigned forbidden = config.flag("permissive_pki_access") ? 0002 : 0022;
  if (status && (status->mode & forbidden) != 0) {
    warn_sparingly(fmt::format("{} is ignored because others than its owner can write to it", path));
    return false;
  }
  return status.has_value();
}

bool has_listed_grain(const config::Config& config, const Value& grains) {
  if (!config.flag("autosign_grains_dir") || !grains.is_dict()) return false;
  return std::any_of(grains.as_dict().begin(), grains.as_dict().end(), [&](const Dict::Entry& grain) {
    if (!wire::is_valid_id(grain.key.str())) return false;
    const std::string path = os::join_path(config.text("autosign_grains_dir"), grain.key.str());
    return is_trustworthy(config, path) && contains(entries_of(path), grain.value.str());
  });
}

bool use_ticket(const config::Config& config, const std::string& id) {
  const std::string path = fmt::format("{}/minions_autosign/{}", config.text("pki_dir"), id);
  const auto status = os::status(path);
  if (!status || !os::remove_file(path)) return false;
  const double lifetime = config.number("autosign_timeout") * 60;
  return lifetime <= 0 || os::unix_time() - static_cast<double>(status->modified_ns) / 1e9 <= lifetime;
}

}  // namespace

bool is_auto_rejected(const config::Config& config, const std::string& id) {
  return config.flag("autoreject_file") && lists_id(config.text("autoreject_file"), id);
}

bool is_auto_accepted(const config::Config& config, const std::string& id, const Value& grains) {
  const std::string list = config.text("autosign_file");
  return config.flag("auto_accept") || (!list.empty() && is_trustworthy(config, list) && lists_id(list, id)) ||
         has_listed_grain(config, grains) || use_ticket(config, id);
}

}  // namespace brine::master
