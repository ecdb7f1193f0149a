#include "modules/shared/stored_dict.h"

#include "base/error.h"
#include "formats/msgpack.h"
#include "os/files.h"
#include "os/path.h"
#include "os/write.h"

namespace brine::modules {

StoredDict::StoredDict(const Context& context, std::string_view relative_path)
    : path_(os::join_path(context.config().text("cachedir"), relative_path)),
      lock_path_(os::join_path(context.config().text("cachedir"), "stored.lock")) {}

Dict StoredDict::read() const {
  const auto bytes = os::read_file_if_exists(path_);
  try {
    return bytes ? formats::parse_msgpack(*bytes, formats::MsgpackDialect::typed).as_dict() : Dict();
  } catch (const Error& error) {
    throw Error("{} is damaged: {}", path_, error.message());
  }
}

void StoredDict::edit(const std::function<void(Dict&)>& change) const {
  os::make_directories(os::dir_name(path_), {.mode = 0700});
  const auto lock = os::lock_file(lock_path_, true);
  Dict data = read();
  change(data);
  if (data.empty()) {
    os::remove_file(path_);
  } else {
    os::write_file(path_, formats::write_msgpack(std::move(data), formats::MsgpackDialect::typed), {.mode = 0600});
  }
}

}  // namespace brine::modules
