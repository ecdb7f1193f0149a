// Sending files to the master, which keeps them under its `cachedir` when `file_recv` is on.

#include "base/log.h"
#include "base/text.h"
#include "function/registry.h"
#include "modules/saltutil/links.h"
#include "modules/shared/answer.h"
#include "modules/shared/links.h"
#include "os/path.h"
#include "os/write.h"

namespace brine::modules {
namespace {

struct PushArgs {
  std::string path;
  bool keep_name = false;
  std::string upload_path;
  bool remove_source = false;
  std::string glob = "*";
};

void check_paths(const PushArgs& args) {
  if (!os::is_absolute(args.path) || contains(args.path, "../") || contains(args.upload_path, "../"))
    throw Error("The path to push must be absolute, and neither path may hold '../'");
}

void upload(Context& context, const os::Place& place, const std::string& name) {
  constexpr std::size_t piece_bytes = 256 * 1024;
  const os::Descriptor file = place.open_file();
  const std::uint64_t size = place.status().value().size;
  Strings parts = split(os::normalize_path(name), "/");
  std::erase(parts, "");
  std::string piece(piece_bytes, '\0');
  // The first piece is sent even when it is empty, to make the file.
  for (std::size_t offset = 0;;) {
    const std::size_t count = os::read_some(file.get(), piece.data(), piece.size(), place.path());
    if (count == 0 && offset > 0) return;
    const Dict fields{{"path", parts}, {"size", size}, {"loc", offset}, {"data", Value::bytes(piece.substr(0, count))}};
    if (ask_master(context, "_file_recv", fields) != true)
      throw Error("The master refused {}: see its settings file_recv and file_recv_max_size", place.path());
    if (count == 0) return;
    offset += count;
  }
}

void push(Context& context, const PushArgs& args) {
  check_paths(args);
  const os::Place place = followed_place(args.path);
  upload(context, place, !args.upload_path.empty() ? args.upload_path : args.keep_name ? args.path : place.path());
  if (args.remove_source) os::remove_tree(args.keep_name ? os::Place(args.path) : place);
}

void push_folder(Context& context, const PushArgs& args) {
  check_paths(args);
  if (!os::is_directory(args.path)) return push(context, args);
  const os::Place folder = followed_place(args.path);
  bool has_pushed = false;
  os::walk(folder, [&](const os::Place& place, const os::FileStatus& status, int) {
    if (status.is_directory() || !os::is_file(place.path()) || !glob_match(args.glob, os::base_name(place.path())))
      return true;
    const std::string name =
        args.upload_path.empty() ? place.path() : args.upload_path + place.path().substr(folder.path().size());
    upload(context, status.is_symlink() ? followed_place(place.path()) : place, name);
    has_pushed = true;
    return true;
  });
  if (!has_pushed) throw Error("{} holds no file to push", args.path);
}

}  // namespace

void declare_cp_push(Module& module) {
  constexpr std::string_view upload_doc = "The path that it has on the master, under the minion's folder.";
  module.function("cp.push", &answering<PushArgs, &push>, "Send a file to the master's `cachedir`.")
      .required("path", &PushArgs::path, "The file.")
      .optional("keep_symlinks", &PushArgs::keep_name, "Name it by this path, and not by where its links lead.")
      .optional("upload_path", &PushArgs::upload_path, upload_doc)
      .optional("remove_source", &PushArgs::remove_source, "Remove it once the master has it all.")
      .example("salt web1 cp.push /var/log/nginx/error.log");
  module
      .function("cp.push_dir", &answering<PushArgs, &push_folder>,
                "Send the files of a folder to the master's `cachedir`.")
      .required("path", &PushArgs::path, "The folder.")
      .optional("glob", &PushArgs::glob, "Only files with such a name.")
      .optional("upload_path", &PushArgs::upload_path, upload_doc);
}

}  // namespace brine::modules
