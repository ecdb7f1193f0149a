#include <algorithm>
#include <set>

#include "base/data.h"
#include "base/log.h"
#include "base/text.h"
#include "function/registry.h"
#include "modules/archive/unpack.h"
#include "modules/shared/source.h"
#include "modules/shared/tool.h"
#include "os/path.h"

namespace brine::modules {
namespace {

using Type = os::ArchiveEntry::Type;

struct ArchiveArgs {
  std::string archive;
  std::string target;
  std::string options;
  std::string password;
  std::int64_t strip_components = 0;
  bool clean = false;
  bool verbose = false;
  std::string saltenv;
  std::string source_hash;
  bool use_etag = false;
  Value excludes;
  std::string name_engine;
  Value trim_output = false;
  bool extract_perms = true;
};

Strings at_top_level(const Strings& names) {
  Strings top = names;
  std::erase_if(top, [](const std::string& name) { return contains(name, "/"); });
  return top;
}

Dict by_kind(const std::vector<ArchiveMember>& members) {
  std::set<std::string> folders;
  std::set<std::string> top_folders;
  Strings files;
  Strings links;
  for (const auto& [entry, place] : members) {
    const std::string name = to_valid_utf8(place) + (entry.type == Type::directory ? "/" : "");
    if (contains(name, "/")) top_folders.insert(split(name, "/", 1).front() + "/");
    // A zip file need not list its folders.
    if (contains(name, "/") && (entry.type == Type::directory || entry.format == os::ArchiveEntry::Format::zip)) {
      folders.insert(os::dir_name(name) + "/");
    }
    if (entry.type != Type::directory) (entry.type == Type::symlink ? links : files).push_back(name);
  }
  return {{"dirs", Strings(folders.begin(), folders.end())},
          {"files", sorted(files)},
          {"links", sorted(links)},
          {"top_level_dirs", Strings(top_folders.begin(), top_folders.end())},
          {"top_level_files", sorted(at_top_level(files))},
          {"top_level_links", sorted(at_top_level(links))}};
}

SourceFile source_of(const ArchiveArgs& args) {
  return {.url = args.archive,
          .saltenv = args.saltenv,
          .hash = args.source_hash,
          .skip_verify = args.source_hash.empty(),
          .use_etag = args.use_etag};
}

Value list(Context& context, const ArchiveArgs& args) {
  UnpackOptions options{.strip_components = static_cast<std::size_t>(std::max<std::int64_t>(args.strip_components, 0))};
  // Anything else is a command that decompresses, and none is needed.
  if (args.options.starts_with('-')) options.read_command_line(args.options);
  const SourceFile source = source_of(args);
  const Dict kinds = by_kind(list_archive(fetch_source(context, source), options));
  if (args.clean) forget_download(context, source);
  if (args.verbose) return kinds;
  Strings names;
  for (const char* kind : {"dirs", "files", "links"}) extend(names, to_strings(kinds.get(kind)));
  return sorted(names);
}

Value unzip(Context& context, const ArchiveArgs& args) {
  const auto rendered = [&](const std::string& name) {
    return args.name_engine.empty() ? name : render_text(context, args.name_engine, name, {});
  };
  const UnpackOptions options{
      .password = args.password, .excluded_names = comma_list(args.excludes), .keep_zip_modes = args.extract_perms};
  const std::string archive = fetch_source(context, {.url = rendered(args.archive), .skip_verify = true});
  std::vector<ArchiveMember> members = list_archive(archive, options);
  for (const std::string& warning : drop_special_files(members)) log::warning("{}", warning);
  unpack_archive(context, archive, Tree(rendered(args.target)), options);
  Strings names;
  for (const ArchiveMember& member : members) names.push_back(to_valid_utf8(member.entry.path));
  return trimmed_names(std::move(names), args.trim_output);
}

Value is_encrypted(Context& context, const ArchiveArgs& args) {
  const SourceFile source = source_of(args);
  bool has_encrypted_entry = false;
  os::read_archive(fetch_source(context, source), "", [&](const os::ArchiveEntry& entry, const os::EntryReader&) {
    if (entry.format != os::ArchiveEntry::Format::zip)
      throw Error("{} is not a ZIP file", without_credentials(args.archive));
    has_encrypted_entry = has_encrypted_entry || entry.is_encrypted;
  });
  if (args.clean) forget_download(context, source);
  return has_encrypted_entry;
}

}  // namespace

void declare_archive_functions(Module& module) {
  module.function("archive.list", &list, "List what an archive holds.")
      .required("name", &ArchiveArgs::archive, "The archive.")
      .inert({"archive_format"}, "The format is told by the content.")
      .optional("options", &ArchiveArgs::options,
                "As for archive.extracted. A command that decompresses is not needed.")
      .optional("strip_components", &ArchiveArgs::strip_components, "Leading parts to drop from each name.")
      .optional("clean", &ArchiveArgs::clean, "Remove the archive from the minion's cache afterwards.")
      .optional("verbose", &ArchiveArgs::verbose, "List folders, files and links apart.")
      .optional("saltenv", &ArchiveArgs::saltenv, "The environment of a salt:// archive.")
      .optional("source_hash", &ArchiveArgs::source_hash, "Its digest, which may spare a download.")
      .optional("use_etag", &ArchiveArgs::use_etag, "Download again only when the server's ETag changes.")
      .example("salt '*' archive.list salt://app-1.0.tar.gz");
  module.function("archive.is_encrypted", &is_encrypted, "Say whether a zip file needs a password.")
      .required("name", &ArchiveArgs::archive, "The archive.")
      .optional("clean", &ArchiveArgs::clean, "Remove it from the minion's cache afterwards.")
      .optional("saltenv", &ArchiveArgs::saltenv, "The environment of a salt:// archive.")
      .optional("source_hash", &ArchiveArgs::source_hash, "Its digest, which may spare a download.")
      .optional("use_etag", &ArchiveArgs::use_etag, "Download again only when the server's ETag changes.");
  module.function("archive.unzip", &unzip, "Unpack an archive, and list what it held.")
      .required("zip_file", &ArchiveArgs::archive, "The archive.")
      .required("dest", &ArchiveArgs::target, "The folder to unpack into.")
      .optional("excludes", &ArchiveArgs::excludes, "Names to leave out, as a list or joined by commas.")
      .inert({"options"}, "Salt passes it over too.")
      .optional("template", &ArchiveArgs::name_engine, "`jinja` renders the two paths.")
      .unsupported({"runas"})
      .optional("trim_output", &ArchiveArgs::trim_output, "Return only so many names; 100 for True.")
      .optional("password", &ArchiveArgs::password, "Its password.")
      .optional("extract_perms", &ArchiveArgs::extract_perms, "Keep the permissions that it has.")
      .example("salt '*' archive.unzip /tmp/app.zip /opt");
}

}  // namespace brine::modules
