#include "inspect/salt_cache.h"

#include "base/error.h"
#include "base/log.h"
#include "formats/msgpack.h"
#include "os/files.h"
#include "os/path.h"

namespace brine::inspect {
namespace {

Value read_entry(const std::string& path) {
  const auto bytes = os::read_file_if_exists(path);
  if (!bytes) return {};
  try {
    return formats::parse_msgpack(*bytes);
  } catch (const Error& error) {
    log::warning("Salt's cache file {} cannot be read: {}", path, error.message());
    return {};
  }
}

}  // namespace

Value grains_cached_by_salt(const config::Config& settings, const std::string& id) {
  const std::string cache = settings.text("cachedir");
  Value grains = read_entry(os::join_path(cache, "grains/" + id + ".p"));
  if (!grains.is_dict())
    grains = Value(read_entry(os::join_path(cache, "minions/" + id + "/data.p"))["grains"]);  // 3006
  return grains.is_dict() ? grains : Value();
}

}  // namespace brine::inspect
