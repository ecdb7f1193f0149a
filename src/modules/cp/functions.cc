// Fetching what the file server has.

#include "base/data.h"
#include "base/digest.h"
#include "base/text.h"
#include "function/registry.h"
#include "function/sources.h"
#include "os/download.h"
#include "os/files.h"
#include "os/path.h"
#include "os/write.h"
#include "render/sls_files.h"

namespace brine::modules {
namespace {

struct CopyArgs {
  std::string path;
  Value paths;
  std::string destination;
  std::string saltenv;
  std::string prefix;
  std::string engine = "jinja";
  bool makedirs = false;
  Dict variables;
};

std::string saltenv_of(const Context& context, const CopyArgs& args) {
  return args.saltenv.empty() ? context.saltenv() : args.saltenv;
}

SaltUrl salt_url(const Context& context, const CopyArgs& args) {
  const auto url = SaltUrl::parse(args.path, saltenv_of(context, args));
  if (!url) throw Error("'{}' is not a salt:// address", args.path);
  return *url;
}

std::string download_to_cache(const Context& context, const std::string& url) {
  const os::WriteAccess caching(os::WriteAccess::allowed);
  std::string path = fmt::format("{}/downloads/{}/{}", context.config().text("cachedir"), hex_digest("sha256", url),
                                 os::base_name(split(url, "?").front()));
  os::make_directories(os::dir_name(path), {.mode = 0700});
  os::AtomicFile file(path);
  os::download({.url = url}, [&](std::string_view chunk) { file.write(chunk); });
  file.commit(false);
  return path;
}

/// Where a file of the roots, of the web or of this machine can be read.
std::optional<std::string> locate_file(Context& context, const CopyArgs& args) {
  if (contains(Strings{"http", "https", "ftp"}, split(args.path, "://").front()))
    return download_to_cache(context, args.path);
  const std::string local = args.path.starts_with("file://") ? args.path.substr(7) : args.path;
  if (os::is_absolute(local)) return os::is_file(local) ? std::optional(local) : std::nullopt;
  const SaltUrl url = salt_url(context, args);
  return context.files().fetch(url.saltenv, url.path);
}

/// Nothing when its folder is missing and may not be made.
std::optional<std::string> prepare_destination(const CopyArgs& args) {
  std::string path = args.destination;
  if (path.ends_with('/') || os::is_directory(path))
    path = os::join_path(path, os::base_name(split(args.path, "?").front()));
  const std::string folder = os::dir_name(os::join_path(os::current_directory(), path));
  if (args.makedirs) os::make_directories(folder);
  return os::is_directory(folder) ? std::optional(path) : std::nullopt;
}

void copy(const std::string& from, const std::string& to) {
  os::AtomicFile file(os::real_path(to));
  os::read_chunks(from, [&](std::string_view chunk) { file.write(chunk); });
  file.commit();
}

Value get_file(Context& context, const CopyArgs& args) {
  const auto source = locate_file(context, args);
  if (!source) return "";
  if (args.destination.empty()) return *source;
  const auto destination = prepare_destination(args);
  if (!destination) return false;
  copy(*source, *destination);
  return *destination;
}

struct UrlArgs : CopyArgs {
  Value target = "";
};

/// A `dest` of None asks for the content.
Value get_url(Context& context, const UrlArgs& args) {
  if (args.target.is_none()) {
    const auto source = locate_file(context, args);
    return source ? Value::text_or_bytes(os::read_file(*source)) : Value(false);
  }
  CopyArgs copying = args;
  copying.destination = args.target.str();
  return get_file(context, copying);
}

Value get_template(Context& context, const CopyArgs& args) {
  if (args.engine != "jinja") throw Error("Brine does not support the template engine '{}'", args.engine);
  const SaltUrl url = salt_url(context, args);
  const auto source = context.files().fetch(url.saltenv, url.path);
  if (!source) return "";
  const std::string text = render::render_jinja(
      context, {.saltenv = url.saltenv, .path = url.path, .local_path = *source, .variables = args.variables});
  const auto destination = prepare_destination(args);
  if (!destination) return false;
  os::write_file(os::real_path(*destination), text);
  return *destination;
}

/// Each file under a salt:// folder: its path from that folder's parent on, and where it can be read.
Dict fetch_folder(Context& context, const CopyArgs& args) {
  const SaltUrl url = salt_url(context, args);
  const std::string folder(rstrip(url.path, "/"));
  Strings paths = context.files().list_files(url.saltenv, folder);
  std::erase_if(paths, [&](const std::string& path) { return !folder.empty() && !path.starts_with(folder + "/"); });
  context.files().expect(url.saltenv, paths);
  Dict fetched;
  for (const std::string& path : paths) {
    if (const auto local = context.files().fetch(url.saltenv, path))
      fetched.set(path.substr(folder.rfind('/') + 1), *local);
  }
  return fetched;
}

Value get_directory(Context& context, const CopyArgs& args) {
  Strings written;
  for (const auto& [relative, source] : fetch_folder(context, args)) {
    written.push_back(os::join_path(args.destination, relative.as_string()));
    os::make_directories(os::dir_name(written.back()));
    copy(source.as_string(), written.back());
  }
  return written;
}

Value cache_directory(Context& context, const CopyArgs& args) {
  List cached;
  for (const auto& entry : fetch_folder(context, args)) cached.push_back(entry.value);
  return cached;
}

Value cache_file(Context& context, const CopyArgs& args) {
  const auto source = locate_file(context, args);
  return source ? Value(*source) : Value(false);
}

Value cache_files(Context& context, const CopyArgs& args) {
  List cached;
  for (const std::string& path : comma_list(args.paths))
    cached.push_back(cache_file(context, {.path = path, .saltenv = args.saltenv}));
  return cached;
}

Value file_text(Context& context, const CopyArgs& args) { return get_url(context, {args, nullptr}); }

Value hash_file(Context& context, const CopyArgs& args) {
  const auto source = locate_file(context, args);
  if (!source) return "";
  const std::string algorithm = context.config().text("hash_type");
  return Dict{{"hsum", os::hash_file(*source, algorithm)}, {"hash_type", algorithm}};
}

Value environments(Context& context, const NoArgs&) { return context.files().environments(); }
Value list_states(Context& context, const CopyArgs& args) {
  return render::list_sls(context.files(), saltenv_of(context, args));
}
Value list_files(Context& context, const CopyArgs& args) {
  return context.files().list_files(saltenv_of(context, args), args.prefix);
}

Value list_directories(Context& context, const CopyArgs& args) {
  return context.files().list_directories(saltenv_of(context, args), args.prefix);
}

Value list_symlinks(Context& context, const CopyArgs& args) {
  return context.files().list_symlinks(saltenv_of(context, args), args.prefix);
}

using Body = Value (*)(Context&, const CopyArgs&);
constexpr std::string_view saltenv_doc = "The environment.";
constexpr std::string_view address_doc = "A salt:// address.";
constexpr std::string_view makedirs_doc = "Make the destination's folder if it is missing.";

void declare_reader(Module& module, std::string_view name, Body body, std::string_view doc) {
  module.function(name, body, doc)
      .required("path", &CopyArgs::path, address_doc)
      .optional("saltenv", &CopyArgs::saltenv, saltenv_doc);
}

void declare_listing(Module& module, std::string_view name, Body body, std::string_view doc) {
  module.function(name, body, doc)
      .optional("saltenv", &CopyArgs::saltenv, saltenv_doc)
      .optional("prefix", &CopyArgs::prefix, "Only paths that start with this.")
      .self_contained();
}

}  // namespace

void declare_cp(Module& module) {
  constexpr std::string_view gzip_doc = "It does not change what is written.";
  module.function("cp.get_file", &get_file, "Copy a file from the roots to the minion.")
      .required("path", &CopyArgs::path, address_doc)
      .required("dest", &CopyArgs::destination, "A path, or a folder to put it in.")
      .optional("saltenv", &CopyArgs::saltenv, saltenv_doc)
      .optional("makedirs", &CopyArgs::makedirs, makedirs_doc)
      .unsupported({"template"})
      .inert({"gzip"}, gzip_doc)
      .example("salt '*' cp.get_file salt://motd /etc/motd");
  module.function("cp.get_url", &get_url, "Copy a file from the roots or the web to the minion.")
      .required("path", &CopyArgs::path, "A salt://, http(s) or ftp address.")
      .optional("dest", &UrlArgs::target, "A path or a folder; the cache without it; None to return the content.")
      .optional("saltenv", &CopyArgs::saltenv, saltenv_doc)
      .optional("makedirs", &CopyArgs::makedirs, makedirs_doc)
      .unsupported({"source_hash"});
  module.function("cp.get_template", &get_template, "Render a file from the roots, and write it on the minion.")
      .required("path", &CopyArgs::path, address_doc)
      .required("dest", &CopyArgs::destination, "A path, or a folder to put it in.")
      .optional("template", &CopyArgs::engine, "The template engine.")
      .optional("saltenv", &CopyArgs::saltenv, saltenv_doc)
      .optional("makedirs", &CopyArgs::makedirs, makedirs_doc)
      .keywords("kwargs", &CopyArgs::variables, "Variables for the template.");
  module.function("cp.get_dir", &get_directory, "Copy a folder from the roots to the minion.")
      .required("path", &CopyArgs::path, address_doc)
      .required("dest", &CopyArgs::destination, "The folder to put it in.")
      .optional("saltenv", &CopyArgs::saltenv, saltenv_doc)
      .unsupported({"template"})
      .inert({"gzip"}, gzip_doc);
  module.function("cp.cache_files", &cache_files, "Fetch files, and return where they are on the minion.")
      .required("paths", &CopyArgs::paths, "salt:// addresses.")
      .optional("saltenv", &CopyArgs::saltenv, saltenv_doc);
  declare_reader(module, "cp.cache_file", &cache_file, "Fetch a file, and return where it is on the minion.");
  declare_reader(module, "cp.cache_dir", &cache_directory, "Fetch a folder, and return where its files are.");
  declare_reader(module, "cp.get_file_str", &file_text, "Return the content of a file in the roots.");
  declare_reader(module, "cp.hash_file", &hash_file, "Return the hash of a file in the roots.");
  declare_listing(module, "cp.list_master", &list_files, "List the files in the roots.");
  declare_listing(module, "cp.list_master_dirs", &list_directories, "List the folders in the roots.");
  declare_listing(module, "cp.list_master_symlinks", &list_symlinks, "List the symbolic links in the roots.");
  module.function("cp.list_states", &list_states, "List the SLS names in the roots.")
      .optional("saltenv", &CopyArgs::saltenv, saltenv_doc)
      .self_contained();
  module.function("cp.envs", &environments, "List the environments.").self_contained();
}

}  // namespace brine::modules
