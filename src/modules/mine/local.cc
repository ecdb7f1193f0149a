#include "modules/mine/local.h"

#include "base/error.h"
#include "formats/msgpack.h"
#include "os/files.h"
#include "os/path.h"
#include "os/write.h"

namespace brine::modules {
namespace {

constexpr std::string_view mine_key = "mine_cache";

std::string store_path(const config::Config& config) { return os::join_path(config.text("cachedir"), "datastore"); }

/// Salt's `data` functions keep other keys there.
Dict read_store(const std::string& path) {
  if (!os::exists(path)) return {};
  try {
    return formats::parse_msgpack(os::read_file(path)).as_dict();
  } catch (Error& error) {
    error.note({}, "while reading the mine from {}", path);
    throw;
  }
}

Dict mine_of(const Dict& store) { return store.get(mine_key).is_dict() ? store.get(mine_key).as_dict() : Dict(); }

}  // namespace

Dict read_local_mine(const config::Config& config) { return mine_of(read_store(store_path(config))); }

void edit_local_mine(const config::Config& config, const std::function<void(Dict& entries)>& edit) {
  const os::WriteAccess own_files(os::WriteAccess::allowed);
  const std::string path = store_path(config);
  os::make_directories(os::dir_name(path), {.mode = 0700});
  const auto lock = os::lock_file(path + ".lock", true);
  Dict store = read_store(path);
  Dict entries = mine_of(store);
  edit(entries);
  store.set(mine_key, std::move(entries));
  os::write_file(path, formats::write_msgpack(store), {.mode = 0600});
}

}  // namespace brine::modules
