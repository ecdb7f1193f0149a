#include "cli/saltfile.h"

#include "base/error.h"
#include "base/log.h"
#include "base/text.h"
#include "formats/yaml.h"
#include "os/accounts.h"
#include "os/files.h"
#include "os/process.h"

namespace brine::cli {
namespace {

/// A Saltfile can name a configuration, and so any code. One that a stranger has left in /tmp must not be obeyed.
bool is_trusted(const std::string& path) {
  for (const auto& status : {os::link_status(path), os::status(path)}) {
    if (status && (status->uid == 0 || status->uid == os::current_uid())) continue;
    if (status && std::to_string(status->uid) == os::get_env("SUDO_UID")) continue;
    log::warning("{} belongs to another user, and is not read. To use it, name it with --saltfile", path);
    return false;
  }
  return true;
}

/// Empty when there is none.
std::string find_saltfile() {
  if (auto named = os::get_env("SALT_SALTFILE")) return std::move(*named);
  for (const std::string& path : {std::string("Saltfile"), os::get_env("HOME").value_or("") + "/.salt/Saltfile"}) {
    if (os::is_file(path) && is_trusted(path)) return path;
  }
  return "";
}

}  // namespace

Dict read_saltfile(const std::string& program, const std::string& chosen) {
  const std::string path = chosen.empty() ? find_saltfile() : chosen;
  if (path.empty()) return {};
  const Value document = formats::parse_yaml_file(os::read_file(path), path);
  if (document.truthy() && !document.is_dict())
    throw Error(document.pos(), "a Saltfile must map the names of commands to their options");
  return document[program].is_none() ? Dict() : document[program].as_dict();
}

std::string flag_for_saltfile_key(const std::string& key) {
  if (key == "ssh_options") return "--ssh-option";
  if (key == "ssh_run_pre_flight") return "--pre-flight";
  if (key == "log_level_logfile") return "--log-file-level";
  constexpr std::string_view prefix = "ssh_";
  return "--" + replace_all(key.starts_with(prefix) ? key.substr(prefix.size()) : key, "_", "-");
}

}  // namespace brine::cli
