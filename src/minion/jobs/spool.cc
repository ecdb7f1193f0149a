#include "minion/jobs/spool.h"

#include "base/error.h"
#include "base/log.h"
#include "formats/msgpack.h"
#include "os/files.h"
#include "os/path.h"
#include "os/write.h"
#include "wire/names.h"

namespace brine::minion {
namespace {

constexpr int spool_version = 1;

}  // namespace

std::string private_cache_folder(const config::Config& config, std::string_view name) {
  std::string folder = os::join_path(config.text("cachedir"), name);
  os::make_directories(config.text("cachedir"));
  os::make_directories(folder, {.mode = 0700});
  return folder;
}

Spool::Spool(const config::Config& config) : folder_(private_cache_folder(config, "returns")) {}

void Spool::put(const Entry& entry, bool durable) const {
  os::AtomicFile file(os::join_path(folder_, entry.returned.jid), {.mode = 0600});
  file.write(formats::write_msgpack(
      Dict{{"version", spool_version}, {"master", entry.master}, {"load", entry.returned.to_load()}}));
  file.commit(durable);
}

bool Spool::holds(const std::string& jid) const { return os::exists(os::join_path(folder_, jid)); }

std::optional<Spool::Entry> Spool::read(const std::string& jid) const {
  const auto packed = os::read_file_if_exists(os::join_path(folder_, jid));
  if (!packed) return std::nullopt;
  try {
    const Value stored = formats::parse_msgpack(*packed);
    if (stored["version"] == spool_version)
      return Entry{JobReturn::from_load(stored["load"]), stored["master"].as_string()};
    log::warning("The return of job {} was spooled by another version of Brine, and is left for it", jid);
  } catch (const Error& error) {
    log::error("The spooled return of job {} is damaged, and is dropped: {}", jid, error.message());
    remove(jid);
  }
  return std::nullopt;
}

void Spool::remove(const std::string& jid) const { os::remove_file(os::join_path(folder_, jid)); }

Strings Spool::jids() const {
  Strings names = os::list_directory(folder_);
  std::erase_if(names, [](const std::string& name) { return !wire::is_valid_jid(name); });
  return names;
}

}  // namespace brine::minion
