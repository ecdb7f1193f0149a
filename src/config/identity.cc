#include "config/identity.h"

#include "base/error.h"
#include "base/log.h"
#include "base/text.h"
#include "os/files.h"
#include "os/network.h"
#include "os/path.h"
#include "os/write.h"

namespace brine::config {
namespace {

/// Empty when no id is kept.
std::string id_file(const Dict& settings) {
  if (!settings.get("minion_id_caching").truthy() || !settings.contains("config_dir")) return "";
  return os::join_path(settings.get("config_dir").as_string(), "minion_id");
}

std::string without_domain(std::string id, const Value& domain) {
  if (domain.is_bool() && domain.truthy()) return id.substr(0, id.find('.'));
  const std::string suffix = "." + to_lower(domain.str());
  if (domain.is_string() && to_lower(id).ends_with(suffix)) id.resize(id.size() - suffix.size());
  return id;
}

}  // namespace

std::string detect_minion_id(const Dict& settings) {
  if (const std::string path = id_file(settings); !path.empty() && os::is_file(path)) {
    const std::string text = decode_text(os::read_file(path), path);
    const Strings lines = split(strip(text), "\n");
    if (!lines.front().empty()) return std::string(strip(lines.front()));
  }
  std::string id = os::qualified_host_name();
  if (settings.get("minion_id_lowercase").truthy()) id = to_lower(id);
  return without_domain(std::move(id), settings.get("minion_id_remove_domain"));
}

void remember_minion_id(const Config& config) {
  const std::string path = id_file(config.all().as_dict());
  if (path.empty() || !config.get("__detected_id").truthy() || os::exists(path)) return;
  try {
    os::make_directories(os::dir_name(path));
    os::write_file(path, config.text("__detected_id"));
  } catch (const Error& error) {
    log::warning("{}. The minion's id will follow its host name", error.message());
  }
}

}  // namespace brine::config
