// Making archives, and the functions that hand an archive to its own program.

#include "base/data.h"
#include "base/text.h"
#include "formats/json.h"
#include "function/registry.h"
#include "modules/archive/unpack.h"
#include "modules/shared/links.h"
#include "modules/shared/resource.h"
#include "modules/shared/source.h"
#include "modules/shared/tool.h"
#include "os/archive.h"
#include "os/daemon.h"
#include "os/files.h"
#include "os/forked_task.h"
#include "os/path.h"
#include "os/write.h"

namespace brine::modules {
namespace {

struct PackArgs {
  std::string archive;
  std::string options;
  Value sources;
  Value excludes;
  std::string target;
  std::string folder;
  std::string name_engine;
  std::string user;
  Value trim_output = false;
};

using A = PackArgs;

std::string rendered(Context& context, const A& args, const std::string& text) {
  return args.name_engine.empty() ? text : render_text(context, args.name_engine, text, {});
}

/// With their globs expanded. A file whose name starts with '-' must not become an option.
Strings source_paths(Context& context, const A& args) {
  const std::string folder = os::join_path(args.folder.empty() ? os::current_directory() : args.folder, "");
  Strings paths;
  for (const std::string& written : comma_list(args.sources)) {
    const std::string source = rendered(context, args, written);
    if (!has_glob_characters(source)) paths.push_back(source);
    for (const std::string& path :
         has_glob_characters(source) ? os::glob_paths(os::join_path(folder, source)) : Strings()) {
      const std::string found = os::is_absolute(source) ? path : path.substr(folder.size());
      paths.push_back(found.starts_with('-') ? "./" + found : found);
    }
  }
  return paths;
}

/// As in Salt, a failure is told by the job's return code and by the lines.
Strings run_program(Context& context, const A& args, Strings argv, const Strings& sources = {}) {
  require_program(argv.front(), argv.front() == "gunzip" ? "gzip" : argv.front());
  for (std::string& word : argv) word = rendered(context, args, word);
  extend(argv, sources);
  os::Command command = tool(std::move(argv));
  command.cwd = args.folder;
  command.user = args.user.empty() ? context.default_runas : args.user;
  command.merge_stderr = true;
  const os::CommandResult result = attempt_change(context, command);
  if (result.status != 0) context.set_retcode(result.status);
  return split_lines(to_valid_utf8(rstrip(result.out)));
}

Strings with_options(Strings argv, const A& args) {
  extend(argv, shell_split(args.options));
  argv.push_back(args.archive);
  return argv;
}

Value tar(Context& context, const A& args) {
  if (args.options.empty()) throw Error("Tar options can not be empty");
  Strings argv = with_options({"tar"}, args);
  if (!args.target.empty()) extend(argv, {"-C", args.target});
  return run_program(context, args, argv, source_paths(context, args));
}

Value gzip(Context& context, const A& args) { return run_program(context, args, with_options({"gzip"}, args)); }
Value gunzip(Context& context, const A& args) { return run_program(context, args, with_options({"gunzip"}, args)); }

Value run_zip(Context& context, const A& args) {
  return run_program(context, args, {"zip", "-r", args.archive}, source_paths(context, args));
}

Value run_rar(Context& context, const A& args) {
  return run_program(context, args, {"rar", "a", "-idp", args.archive}, source_paths(context, args));
}

Value run_unzip(Context& context, const A& args) {
  Strings argv = with_options({"unzip"}, args);
  extend(argv, {"-d", args.target});
  if (args.excludes.truthy()) argv.emplace_back("-x");
  extend(argv, comma_list(args.excludes));
  return trimmed_names(run_program(context, args, argv), args.trim_output);
}

Value run_unrar(Context& context, const A& args) {
  Strings argv{"unrar", "x", "-idp"};
  for (const std::string& name : comma_list(args.excludes)) argv.push_back("-x" + name);
  extend(argv, {args.archive, os::join_path(args.target, "")});
  return trimmed_names(run_program(context, args, argv), args.trim_output);
}

/// A link within a folder is stored as a link: following it could pack what its owner may not read.
Strings pack_zip(const std::string& archive, const std::string& folder, const Strings& sources) {
  std::vector<os::ZipMember> members;
  const auto add = [&](const os::Place& place, const std::string& path, const os::FileStatus& status) {
    const std::string inside = os::normalize_path(path).substr(os::is_within(folder, path) ? folder.size() : 0);
    const std::string name = inside.empty() ? "." : std::string(lstrip(inside, "/"));
    if (status.type != os::FileStatus::Type::other && os::normalize_path(path) != archive)
      members.push_back({status.is_directory() ? name + "/" : name, place, status});
  };
  for (const std::string& source : sources) {
    const std::string path = os::join_path(folder, source);
    if (!os::exists(path)) throw Error("{} does not exist", path);
    const os::Place top = followed_place(path);
    add(top, path, top.status().value());
    if (!top.status()->is_directory()) continue;
    os::walk(top, [&](const os::Place& place, const os::FileStatus& status, int) {
      add(place, path + place.path().substr(top.path().size()), status);
      return true;
    });
  }
  os::AtomicFile file(followed_place(archive));
  os::write_zip(members, [&](std::string_view piece) { file.write(piece); });
  file.commit();
  Strings names;
  for (const os::ZipMember& member : members) names.push_back(to_valid_utf8(member.name));
  return names;
}

Value zip(Context& context, const A& args) {
  const Strings sources = source_paths(context, args);
  for (const std::string& source : sources) {
    if (args.folder.empty() && !os::is_absolute(source)) throw Error("Relative paths require the 'cwd' parameter");
  }
  if (!args.folder.empty() && !os::is_absolute(args.folder)) throw Error("cwd must be absolute");
  const std::string archive =
      os::normalize_path(os::join_path(os::current_directory(), rendered(context, args, args.archive)));
  const std::string folder = args.folder.empty() ? "/" : os::normalize_path(args.folder);
  if (args.user.empty()) return pack_zip(archive, folder, sources);
  os::ForkedTask task([&] {
    try {
      os::become_user(args.user);
      return formats::write_json(pack_zip(archive, folder, sources));
    } catch (const Error& error) {
      return formats::write_json(error.message());
    }
  });
  Value names = formats::parse_json(task.finish());
  if (names.is_string()) throw Error("{}", names);
  return names;
}

constexpr std::string_view archive_doc = "The archive.";
constexpr std::string_view sources_doc = "Files, folders or globs, as a list or joined by commas.";
constexpr std::string_view folder_doc = "The folder that they are found from.";
constexpr std::string_view engine_doc = "`jinja` renders the paths.";
constexpr std::string_view user_doc = "The user who does it.";
constexpr std::string_view options_doc = "More of the program's options.";

}  // namespace

void declare_archive_packing(Module& module) {
  module.function("archive.tar", &tar, "Run tar.")
      .required("options", &A::options, "Its options, which end with `f`.")
      .required("tarfile", &A::archive, archive_doc)
      .optional("sources", &A::sources, sources_doc)
      .optional("dest", &A::target, "The folder to unpack into.")
      .optional("cwd", &A::folder, folder_doc)
      .optional("template", &A::name_engine, engine_doc)
      .optional("runas", &A::user, user_doc)
      .example("salt '*' archive.tar czf /root/etc.tgz etc cwd=/");
  const auto compressor = [&](std::string_view name, auto body, std::string_view file, std::string_view doc) {
    module.function(name, body, doc)
        .required(file, &A::archive, "The file.")
        .optional("template", &A::name_engine, engine_doc)
        .optional("runas", &A::user, user_doc)
        .optional("options", &A::options, options_doc);
  };
  compressor("archive.gzip", &gzip, "sourcefile", "Run gzip.");
  compressor("archive.gunzip", &gunzip, "gzipfile", "Run gunzip.");
  const auto packer = [&](std::string_view name, auto body, std::string_view file, std::string_view doc) {
    return module.function(name, body, doc)
        .required(file, &A::archive, archive_doc)
        .required("sources", &A::sources, sources_doc)
        .optional("template", &A::name_engine, engine_doc)
        .optional("cwd", &A::folder, folder_doc)
        .optional("runas", &A::user, user_doc);
  };
  packer("archive.zip", &zip, "zip_file", "Make a zip file, and list what it holds.")
      .inert({"zip64"}, "It is used when it is needed.");
  packer("archive.cmd_zip", &run_zip, "zip_file", "Run zip.");
  packer("archive.rar", &run_rar, "rarfile", "Run rar.");
  const auto unpacker = [&](std::string_view name, auto body, std::string_view file, std::string_view doc) {
    return module.function(name, body, doc)
        .required(file, &A::archive, archive_doc)
        .required("dest", &A::target, "The folder to unpack into.")
        .optional("excludes", &A::excludes, "Names to leave out.");
  };
  const auto finish = [](Declaration<A> declaration) {
    return declaration.optional("template", &A::name_engine, engine_doc)
        .optional("runas", &A::user, user_doc)
        .optional("trim_output", &A::trim_output, "Return only so many lines; 100 for True.");
  };
  finish(unpacker("archive.cmd_unzip", &run_unzip, "zip_file", "Run unzip. For a password, use archive.unzip.")
             .optional("options", &A::options, options_doc))
      .unsupported({"password"});
  finish(unpacker("archive.unrar", &run_unrar, "rarfile", "Run unrar."));
}

}  // namespace brine::modules
