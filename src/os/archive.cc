#include "os/archive.h"

#include <archive.h>
#include <archive_entry.h>
#include <sys/stat.h>

#include <clocale>
#include <exception>
#include <memory>

#include "base/error.h"
#include "os/descriptor.h"
#include "os/libraries.h"
#include "os/zip_modes.h"

namespace brine::os {
namespace {

constexpr std::size_t block_size = 128 * 1024;

/// libarchive converts names to the thread's locale, and in the C locale loses any that is not ASCII.
class Utf8Locale {
 public:
  Utf8Locale() : own_(newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr)), outer_(uselocale(own_)) {}
  Utf8Locale(const Utf8Locale&) = delete;
  Utf8Locale& operator=(const Utf8Locale&) = delete;
  ~Utf8Locale() {
    uselocale(outer_);
    if (own_ != nullptr) freelocale(own_);
  }

 private:
  locale_t own_;
  locale_t outer_;
};

std::string or_empty(const char* text) { return text != nullptr ? text : ""; }

ArchiveEntry::Type type_of(archive_entry* entry) {
  if (LIBARCHIVE(archive_entry_hardlink)(entry) != nullptr) return ArchiveEntry::Type::hard_link;
  switch (LIBARCHIVE(archive_entry_filetype)(entry)) {
    case AE_IFREG:
      return ArchiveEntry::Type::file;
    case AE_IFDIR:
      return ArchiveEntry::Type::directory;
    case AE_IFLNK:
      return ArchiveEntry::Type::symlink;
    default:
      return ArchiveEntry::Type::other;
  }
}

ArchiveEntry::Format format_of(archive* reader) {
  const int family = LIBARCHIVE(archive_format)(reader) & ARCHIVE_FORMAT_BASE_MASK;
  if (family == ARCHIVE_FORMAT_TAR) return ArchiveEntry::Format::tar;
  return family == ARCHIVE_FORMAT_ZIP ? ArchiveEntry::Format::zip : ArchiveEntry::Format::rar;
}

ArchiveEntry convert(archive* reader, archive_entry* entry) {
  return {.path = or_empty(LIBARCHIVE(archive_entry_pathname)(entry)),
          .type = type_of(entry),
          .link_target =
              or_empty(LIBARCHIVE(archive_entry_hardlink)(entry)) + or_empty(LIBARCHIVE(archive_entry_symlink)(entry)),
          .mode = LIBARCHIVE(archive_entry_perm)(entry) & ALLPERMS,
          .uid = static_cast<unsigned>(LIBARCHIVE(archive_entry_uid)(entry)),
          .gid = static_cast<unsigned>(LIBARCHIVE(archive_entry_gid)(entry)),
          .user = or_empty(LIBARCHIVE(archive_entry_uname)(entry)),
          .group = or_empty(LIBARCHIVE(archive_entry_gname)(entry)),
          .modified = LIBARCHIVE(archive_entry_mtime)(entry),
          .format = format_of(reader),
          .is_encrypted = LIBARCHIVE(archive_entry_is_encrypted)(entry) != 0};
}

/// An exception may not pass through libarchive, so it waits here.
struct Sink {
  const std::function<void(std::string_view)>& consume;
  std::exception_ptr failure{};

  static la_ssize_t take(archive*, void* self, const void* data, std::size_t size) {
    auto& sink = *static_cast<Sink*>(self);
    try {
      sink.consume({static_cast<const char*>(data), size});
      return static_cast<la_ssize_t>(size);
    } catch (...) {
      sink.failure = std::current_exception();
      return -1;
    }
  }
};

}  // namespace

void read_archive(const std::string& path, const std::string& password,
                  const std::function<void(const ArchiveEntry&, const EntryReader&)>& visit) {
  const Utf8Locale locale;
  const std::unique_ptr<archive, int (*)(archive*)> owner(LIBARCHIVE(archive_read_new)(),
                                                          LIBARCHIVE(archive_read_free));
  archive* reader = owner.get();
  const auto failure = [&] {
    return Error("Cannot read the archive {}: {}", path, or_empty(LIBARCHIVE(archive_error_string)(reader)));
  };
  LIBARCHIVE(archive_read_support_filter_all)(reader);
  LIBARCHIVE(archive_read_support_format_tar)(reader);
  LIBARCHIVE(archive_read_support_format_zip)(reader);
  LIBARCHIVE(archive_read_support_format_rar)(reader);
  LIBARCHIVE(archive_read_support_format_rar5)(reader);
  if (!password.empty()) LIBARCHIVE(archive_read_add_passphrase)(reader, password.c_str());
  if (LIBARCHIVE(archive_read_open_filename)(reader, c_string(path), block_size) != ARCHIVE_OK) throw failure();

  archive_entry* entry = nullptr;
  const EntryReader read_content = [&](const PieceConsumer& consume) {
    const void* data = nullptr;
    std::size_t size = 0;
    la_int64_t offset = 0;
    for (int status = 0;
         (status = LIBARCHIVE(archive_read_data_block)(reader, &data, &size, &offset)) != ARCHIVE_EOF;) {
      if (status != ARCHIVE_OK) throw failure();
      if (size > 0) consume(offset, {static_cast<const char*>(data), size});
    }
    // Only the entry's size tells of a hole at its end.
    if (format_of(reader) == ArchiveEntry::Format::tar) consume(LIBARCHIVE(archive_entry_size)(entry), "");
  };
  std::optional<ZipModes> zip_modes;
  for (int status = 0; (status = LIBARCHIVE(archive_read_next_header)(reader, &entry)) != ARCHIVE_EOF;) {
    if (status != ARCHIVE_OK && status != ARCHIVE_WARN) throw failure();
    ArchiveEntry converted = convert(reader, entry);
    if (converted.path.empty()) throw Error("The archive {} has a name that cannot be read", path);
    if (converted.format == ArchiveEntry::Format::zip) {
      if (!zip_modes) zip_modes.emplace(path);
      if (!zip_modes->has_mode(converted.path)) converted.mode.reset();
    }
    visit(converted, read_content);
  }
}

void write_zip(const std::vector<ZipMember>& members, const std::function<void(std::string_view)>& consume) {
  const Utf8Locale locale;
  Sink sink{consume};
  const std::unique_ptr<archive, int (*)(archive*)> owner(LIBARCHIVE(archive_write_new)(),
                                                          LIBARCHIVE(archive_write_free));
  archive* writer = owner.get();
  const auto check = [&](la_ssize_t status) {
    if (sink.failure) std::rethrow_exception(sink.failure);
    if (status < 0 && status != ARCHIVE_WARN)
      throw Error("Cannot write a zip file: {}", or_empty(LIBARCHIVE(archive_error_string)(writer)));
  };
  check(LIBARCHIVE(archive_write_set_format_zip)(writer));
  check(LIBARCHIVE(archive_write_set_bytes_in_last_block)(writer, 1));
  check(LIBARCHIVE(archive_write_open)(writer, &sink, nullptr, &Sink::take, nullptr));
  std::string block(block_size, '\0');
  for (const auto& [name, place, status] : members) {
    const std::unique_ptr<archive_entry, void (*)(archive_entry*)> entry(LIBARCHIVE(archive_entry_new)(),
                                                                         LIBARCHIVE(archive_entry_free));
    LIBARCHIVE(archive_entry_copy_pathname)(entry.get(), c_string(name));
    LIBARCHIVE(archive_entry_set_mode)(entry.get(), status.raw_mode);
    LIBARCHIVE(archive_entry_set_mtime)(entry.get(), status.modified_ns / 1'000'000'000, 0);
    if (status.is_symlink()) LIBARCHIVE(archive_entry_copy_symlink)(entry.get(), place.link_target().c_str());
    if (status.is_file()) LIBARCHIVE(archive_entry_set_size)(entry.get(), static_cast<la_int64_t>(status.size));
    check(LIBARCHIVE(archive_write_header)(writer, entry.get()));
    if (!status.is_file()) continue;
    const Descriptor file = place.open_file();
    while (const std::size_t count = read_some(file.get(), block.data(), block.size(), place.path()))
      check(LIBARCHIVE(archive_write_data)(writer, block.data(), count));
  }
  check(LIBARCHIVE(archive_write_close)(writer));
}

}  // namespace brine::os
