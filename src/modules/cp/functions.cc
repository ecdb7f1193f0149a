// Fetching what the file server has.

#include "base/data.h"
#include "base/log.h"
#include "base/text.h"
#include "function/registry.h"
#include "function/sources.h"
#include "modules/shared/links.h"
#include "modules/shared/source.h"
#include "modules/shared/source_cache.h"
#include "modules/shared/tree.h"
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
  std::string name_engine;
  std::string source_hash;
  bool verify_ssl = true;
  bool use_etag = false;
  bool makedirs = false;
  bool include_empty = false;
  bool in_octal = true;
  Strings include_patterns;
  Strings exclude_patterns;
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

/// With `template`, the address and the destination are templates themselves.
CopyArgs with_names_rendered(Context& context, CopyArgs args) {
  if (args.name_engine.empty()) return args;
  args.path = render_text(context, args.name_engine, args.path, {});
  args.destination = render_text(context, args.name_engine, args.destination, {});
  return args;
}

/// Where a file of the roots, of the web or of this machine can be read.
std::optional<std::string> locate_file(Context& context, const CopyArgs& args) {
  const SourceFile source{.url = args.path,
                          .saltenv = args.saltenv,
                          .hash = args.source_hash,
                          .skip_verify = args.source_hash.empty(),
                          .verify_ssl = args.verify_ssl,
                          .use_etag = args.use_etag};
  if (source.is_remote()) return fetch_source(context, source);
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

Value get_file(Context& context, const CopyArgs& given) {
  const CopyArgs args = with_names_rendered(context, given);
  const auto source = locate_file(context, args);
  if (!source) return "";
  if (args.destination.empty()) return *source;
  const auto destination = prepare_destination(args);
  if (!destination) return false;
  os::copy_file(*source, followed_place(*destination));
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
  const SaltUrl url = salt_url(context, args);
  const auto source = context.files().fetch(url.saltenv, url.path);
  if (!source) return "";
  const std::string text = render::render_template(
      context, args.engine,
      {.saltenv = url.saltenv, .path = url.path, .local_path = *source, .variables = args.variables});
  const auto destination = prepare_destination(args);
  if (!destination) return false;
  os::write_file(followed_place(*destination), text);
  return *destination;
}

/// Each file under a salt:// folder: its path from that folder's parent on, and where it can be read.
Dict fetch_folder(Context& context, const CopyArgs& args) {
  const SaltUrl url = salt_url(context, args);
  const std::string folder(rstrip(url.path, "/"));
  Strings paths = context.files().list_files(url.saltenv, folder);
  std::erase_if(paths, [&](const std::string& path) { return !folder.empty() && !path.starts_with(folder + "/"); });
  std::erase_if(paths, [&](const std::string& path) {
    return (!args.include_patterns.empty() && !matches_any(args.include_patterns, path)) ||
           matches_any(args.exclude_patterns, path);
  });
  context.files().expect(url.saltenv, paths);
  Dict fetched;
  for (const std::string& path : paths) {
    if (const auto local = context.files().fetch(url.saltenv, path))
      fetched.set(path.substr(folder.rfind('/') + 1), *local);
  }
  return fetched;
}

Value get_directory(Context& context, const CopyArgs& given) {
  const CopyArgs args = with_names_rendered(context, given);
  const Tree tree(args.destination);
  Strings written;
  for (const auto& [relative, source] : fetch_folder(context, args)) {
    written.push_back(os::join_path(args.destination, relative.as_string()));
    const auto path = tree.resolve(relative.as_string(), Tree::Exits::own);
    if (!path) throw Error("A link would put {} outside {}", written.back(), args.destination);
    const os::Place folder = os::make_directories_without_links(os::dir_name(*path));
    os::copy_file(source.as_string(), folder.child(os::base_name(*path)));
  }
  return written;
}

Value cache_directory(Context& context, const CopyArgs& args) {
  if (args.include_empty) log::warning("cp.cache_dir keeps no empty folders in the cache, so include_empty is ignored");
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

Value cache_master(Context& context, const CopyArgs& args) {
  return cache_directory(context, {.path = "salt://", .saltenv = args.saltenv});
}

std::string cache_folder(const Context& context, const std::string& saltenv) {
  return os::join_path(context.config().text("cachedir"), "files/" + saltenv);
}

Value cache_destination(Context& context, const CopyArgs& args) {
  if (os::is_absolute(args.path)) return args.path;
  if (const SourceFile source{args.path, args.saltenv}; source.is_remote()) return cache_path_of(context, source);
  const SaltUrl url = salt_url(context, args);
  return os::join_path(cache_folder(context, url.saltenv), url.path);
}

Value cached_path(Context& context, const CopyArgs& args) {
  CopyArgs in_roots = args;
  if (!contains(args.path, "://")) in_roots.path = "salt://" + std::string(lstrip(args.path, "/"));
  const Value path = cache_destination(context, in_roots);
  return os::is_file(path.str()) ? path : "";
}

Value list_cached(Context& context, const CopyArgs& args) {
  Strings paths;
  os::walk(cache_folder(context, saltenv_of(context, args)),
           [&](const os::Place& place, const os::FileStatus& status, int) {
             if (status.is_file()) paths.push_back(place.path());
             return true;
           });
  return sorted(paths);
}

Value file_mode(Context& context, const CopyArgs& args) {
  constexpr unsigned regular_file = 0100000;
  const SaltUrl url = salt_url(context, args);
  const auto mode = context.files().mode(url.saltenv, url.path);
  return !mode ? Value() : args.in_octal ? Value(fmt::format("{:04o}", *mode)) : Value(regular_file | *mode);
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

Declaration<CopyArgs> declare_reader(Module& module, std::string_view name, Body body, std::string_view doc) {
  return module.function(name, body, doc)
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
  constexpr std::string_view names_doc = "`jinja` renders the address and the destination.";
  constexpr std::string_view hash_doc = "The digest of a download, which is spared if the cache has it.";
  module.function("cp.get_file", &get_file, "Copy a file from the roots to the minion.")
      .required("path", &CopyArgs::path, address_doc)
      .required("dest", &CopyArgs::destination, "A path, or a folder to put it in.")
      .optional("saltenv", &CopyArgs::saltenv, saltenv_doc)
      .optional("makedirs", &CopyArgs::makedirs, makedirs_doc)
      .optional("template", &CopyArgs::name_engine, names_doc)
      .inert({"gzip"}, gzip_doc)
      .warns_of_unknown()
      .example("salt '*' cp.get_file salt://motd /etc/motd");
  module.function("cp.get_url", &get_url, "Copy a file from the roots or the web to the minion.")
      .required("path", &CopyArgs::path, "A salt://, http(s) or ftp address.")
      .optional("dest", &UrlArgs::target, "A path or a folder; the cache without it; None to return the content.")
      .optional("saltenv", &CopyArgs::saltenv, saltenv_doc)
      .optional("makedirs", &CopyArgs::makedirs, makedirs_doc)
      .optional("source_hash", &CopyArgs::source_hash, hash_doc);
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
      .optional("template", &CopyArgs::name_engine, names_doc)
      .inert({"gzip"}, gzip_doc)
      .warns_of_unknown();
  module.function("cp.cache_files", &cache_files, "Fetch files, and return where they are on the minion.")
      .required("paths", &CopyArgs::paths, "salt:// addresses.")
      .optional("saltenv", &CopyArgs::saltenv, saltenv_doc);
  declare_reader(module, "cp.cache_file", &cache_file, "Fetch a file, and return where it is on the minion.")
      .optional("source_hash", &CopyArgs::source_hash, hash_doc)
      .optional("verify_ssl", &CopyArgs::verify_ssl, "Check the server's certificate.")
      .optional("use_etag", &CopyArgs::use_etag, "Download again only when the server's ETag changes.");
  declare_reader(module, "cp.cache_dir", &cache_directory, "Fetch a folder, and return where its files are.")
      .optional("include_empty", &CopyArgs::include_empty, "Passed over with a warning: the cache holds only files.")
      .optional("include_pat", &CopyArgs::include_patterns,
                "Only these paths of the roots: globs, or regular expressions after E@.")
      .optional("exclude_pat", &CopyArgs::exclude_patterns, "Not these.");
  declare_reader(module, "cp.get_file_str", &file_text, "Return the content of a file in the roots.");
  declare_reader(module, "cp.hash_file", &hash_file, "Return the hash of a file in the roots.");
  declare_reader(module, "cp.stat_file", &file_mode, "Return the permissions of a file in the roots.")
      .optional("octal", &CopyArgs::in_octal, "As four digits.");
  declare_reader(module, "cp.is_cached", &cached_path,
                 "Return where the minion has a file of the master; empty when it has not.");
  module.function("cp.cache_dest", &cache_destination, "Return where the minion would keep a file of the master.")
      .required("url", &CopyArgs::path, address_doc)
      .optional("saltenv", &CopyArgs::saltenv, saltenv_doc);
  module.function("cp.cache_master", &cache_master, "Fetch every file, and return where they are.")
      .optional("saltenv", &CopyArgs::saltenv, saltenv_doc);
  module.function("cp.list_minion", &list_cached, "List the minion's copies of the master's files.")
      .optional("saltenv", &CopyArgs::saltenv, saltenv_doc);
  declare_listing(module, "cp.list_master", &list_files, "List the files in the roots.");
  declare_listing(module, "cp.list_master_dirs", &list_directories, "List the folders in the roots.");
  declare_listing(module, "cp.list_master_symlinks", &list_symlinks, "List the symbolic links in the roots.");
  module.function("cp.list_states", &list_states, "List the SLS names in the roots.")
      .optional("saltenv", &CopyArgs::saltenv, saltenv_doc)
      .self_contained();
  module.function("cp.envs", &environments, "List the environments.").self_contained();
}

}  // namespace brine::modules
