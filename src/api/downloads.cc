#include "api/downloads.h"

#include <archive.h>
#include <archive_entry.h>

#include "base/text.h"
#include "os/clock.h"
#include "os/files.h"
#include "os/libraries.h"
#include "os/path.h"
#include "os/place.h"

namespace brine::api {
namespace {

/// A file is held in memory until its reader has it.
constexpr std::uint64_t max_file_size = 32 << 20;

std::string content_type(const std::string& path) {
  constexpr std::pair<std::string_view, const char*> types[] = {
      {"css", "text/css"},          {"gif", "image/gif"},       {"htm", "text/html"},    {"html", "text/html"},
      {"ico", "image/x-icon"},      {"jpeg", "image/jpeg"},     {"jpg", "image/jpeg"},   {"js", "text/javascript"},
      {"json", "application/json"}, {"mjs", "text/javascript"}, {"otf", "font/otf"},     {"png", "image/png"},
      {"svg", "image/svg+xml"},     {"ttf", "font/ttf"},        {"txt", "text/plain"},   {"wasm", "application/wasm"},
      {"webp", "image/webp"},       {"woff", "font/woff"},      {"woff2", "font/woff2"}, {"xml", "application/xml"}};
  const std::string extension = to_lower(split(os::base_name(path), ".").back());
  for (const auto& [known, type] : types) {
    if (extension == known) return type;
  }
  return "application/octet-stream";
}

[[noreturn]] void refuse_as_missing() { throw Refusal(404, "There is no such file"); }

/// `real` has no links in it, and is not opened if one has been put there since.
Response read_resolved(const std::string& real, const std::string& name) {
  const auto status = os::is_file(real) ? os::status(real) : std::nullopt;
  if (!status) refuse_as_missing();
  if (status->size > max_file_size)
    throw Refusal(403, fmt::format("Files above {} bytes are not served", max_file_size));
  const os::Descriptor file = os::Place::without_links(real).open_file();
  return {.headers = {{"Content-Type", content_type(name)},
                      {"Cache-Control", "no-cache"},
                      {"ETag", fmt::format("\"{:x}-{:x}\"", status->changed_ns, status->size)}},
          .body = os::read_all(file.get(), real, status->size)};
}

}  // namespace

Response file_response(const std::string& path) {
  if (path.empty()) refuse_as_missing();
  return read_resolved(os::real_path(path), path);
}

Response static_response(const std::string& folder, const std::string& path) {
  const std::string written = folder + "/" + path;
  // Neither the parent nor what is hidden, such as a checkout's .git.
  if (folder.empty() || contains("/" + path, "/.") || !os::is_file(written)) refuse_as_missing();
  const std::string real = os::real_path(written);
  if (!os::is_within(os::real_path(folder), real)) refuse_as_missing();
  return read_resolved(real, path);
}

Response tar_response(const std::string& name, const Dict& files) {
  std::string tar;
  const auto append = [](archive* /*writer*/, void* target, const void* data, std::size_t size) {
    static_cast<std::string*>(target)->append(static_cast<const char*>(data), size);
    return static_cast<la_ssize_t>(size);
  };
  const auto check = [](la_ssize_t status) {
    if (status < 0) throw Error("Cannot write a tar archive");
  };
  const std::unique_ptr<archive, int (*)(archive*)> writer(LIBARCHIVE(archive_write_new)(),
                                                           LIBARCHIVE(archive_write_free));
  check(LIBARCHIVE(archive_write_set_format_ustar)(writer.get()));
  check(LIBARCHIVE(archive_write_open)(writer.get(), &tar, nullptr, append, nullptr));
  for (const auto& [file, content] : files) {
    const std::string& text = content.as_string();
    const std::unique_ptr<archive_entry, void (*)(archive_entry*)> entry(LIBARCHIVE(archive_entry_new)(),
                                                                         LIBARCHIVE(archive_entry_free));
    LIBARCHIVE(archive_entry_copy_pathname)(entry.get(), file.as_string().c_str());
    LIBARCHIVE(archive_entry_set_mode)(entry.get(), AE_IFREG | 0600);
    LIBARCHIVE(archive_entry_set_mtime)(entry.get(), static_cast<time_t>(os::unix_time()), 0);
    LIBARCHIVE(archive_entry_set_size)(entry.get(), std::ssize(text));
    check(LIBARCHIVE(archive_write_header)(writer.get(), entry.get()));
    check(LIBARCHIVE(archive_write_data)(writer.get(), text.data(), text.size()));
  }
  check(LIBARCHIVE(archive_write_close)(writer.get()));
  return {.headers = {{"Content-Type", "application/x-tar"},
                      {"Content-Disposition", fmt::format("attachment; filename=\"{}\"", os::url_quote(name))},
                      {"Cache-Control", "no-store"}},
          .body = std::move(tar)};
}

}  // namespace brine::api
