#include <zlib.h>

#include <array>
#include <memory>

#include "base/digest.h"
#include "function/registry.h"
#include "modules/shared/links.h"
#include "os/files.h"
#include "os/path.h"
#include "os/write.h"

/// The minion's half of salt-cp.
namespace brine::modules {
namespace {

constexpr std::size_t max_chunk_size = std::size_t{256} << 20;

std::string gunzip(std::string compressed) {
  constexpr int gzip_window = MAX_WBITS + 16;
  z_stream stream{.next_in = reinterpret_cast<Bytef*>(compressed.data()),
                  .avail_in = static_cast<uInt>(compressed.size())};
  if (inflateInit2(&stream, gzip_window) != Z_OK) throw Error("Cannot start zlib");
  const std::unique_ptr<z_stream, int (*)(z_stream*)> owner(&stream, &inflateEnd);
  std::string data;
  std::array<char, 1 << 16> buffer{};
  for (int status = Z_OK; status != Z_STREAM_END;) {
    stream.next_out = reinterpret_cast<Bytef*>(buffer.data());
    stream.avail_out = buffer.size();
    status = inflate(&stream, Z_NO_FLUSH);
    if ((status != Z_OK && status != Z_STREAM_END) || data.size() > max_chunk_size)
      throw Error("The chunk is not gzip data of a fit size");
    data.append(buffer.data(), buffer.size() - stream.avail_out);
  }
  return data;
}

struct ReceiveArgs {
  Dict files;
  std::string destination;
};

Value receive(Context& context, const ReceiveArgs& a) {
  const bool into_folder = os::is_directory(a.destination);
  if (!into_folder && (a.files.size() > 1 || !os::is_directory(os::dir_name(a.destination)))) {
    context.set_retcode(1);
    return "Destination unavailable";
  }
  Dict written;
  for (const auto& [source, data] : a.files) {
    const std::string path = into_folder ? os::join_path(a.destination, os::base_name(source.str())) : a.destination;
    os::write_file(followed_place(path), data.as_string());
    written.set(path, true);
  }
  return written;
}

struct ChunkArgs {
  std::string destination;
  std::optional<std::string> chunk;
  bool append = false;
  bool compressed = true;
  std::optional<std::int64_t> mode;
};

Value receive_chunk(Context& /*context*/, const ChunkArgs& a) {
  if (!a.chunk) {
    os::make_directories(a.destination);
    return true;
  }
  auto data = base64_decode(*a.chunk);
  if (!data) throw Error("The chunk is not base64");
  if (a.compressed && !data->empty()) data = gunzip(std::move(*data));
  if (a.append) {
    os::append_in_place(followed_place(a.destination), *data);
    return true;
  }
  constexpr unsigned permission_bits = 07777;
  os::make_directories(os::dir_name(a.destination));
  os::write_file(followed_place(a.destination), *data,
                 {.mode = a.mode ? std::optional<unsigned>(*a.mode & permission_bits) : std::nullopt});
  return true;
}

}  // namespace

void declare_cp_receive(Module& module) {
  module.function("cp.recv", &receive, "Write the files that `salt-cp` sends.")
      .required("files", &ReceiveArgs::files, "Each file's path on the master, with its content.")
      .required("dest", &ReceiveArgs::destination, "A folder or, for one file, its path.");
  module.function("cp.recv_chunked", &receive_chunk, "Write one piece that `salt-cp --chunked` sends.")
      .required("dest", &ChunkArgs::destination, "The file's path.")
      .required("chunk", &ChunkArgs::chunk, "The piece, in base64; None makes a folder.")
      .optional("append", &ChunkArgs::append, "It is not the first piece.")
      .optional("compressed", &ChunkArgs::compressed, "The piece is gzip data.")
      .optional("mode", &ChunkArgs::mode, "The file's mode, as a number.");
}

}  // namespace brine::modules
