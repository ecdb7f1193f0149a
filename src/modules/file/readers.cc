#include <sys/stat.h>
#include <unistd.h>

#include <set>

#include "base/text.h"
#include "function/registry.h"
#include "modules/file/file_pattern.h"
#include "modules/file/managed.h"
#include "modules/shared/diff.h"
#include "modules/shared/ownership.h"
#include "modules/shared/source.h"
#include "modules/shared/text_encoding.h"
#include "modules/shared/tool.h"
#include "modules/shared/tree.h"
#include "os/accounts.h"
#include "os/path.h"

namespace brine::modules {
namespace {

struct ReadArgs {
  std::string path;
  std::string text;
  std::string algorithm = "sha256";
  std::string stats_algorithm;
  std::string line_prefix;
  Strings options;
  bool follow_symlinks = true;
  bool binary = false;
  bool canonicalize = false;

  std::string file() const { return expand_home(path); }
};

struct AccountArgs {
  Value account;
};

struct JoinArgs {
  Strings parts;
};

struct DiffArgs : IgnoreArgs {
  std::string first;
  std::string second;
  std::string saltenv;
  bool show_filenames = true;
  bool show_changes = true;
  bool is_template = false;
  std::string first_hash;
  std::string second_hash;
};

os::FileStatus status_of(const ReadArgs& args) {
  auto status = args.follow_symlinks ? os::status(args.file()) : std::nullopt;
  if (!status) status = os::link_status(args.file());
  if (!status) throw Error("Path not found: {}", args.path);
  return *status;
}

std::string absolute_path(const ReadArgs& args) {
  if (!os::is_absolute(args.file())) throw Error("File path must be absolute.");
  return args.file();
}

Value file_exists(Context&, const ReadArgs& args) { return os::is_file(args.file()); }
Value directory_exists(Context&, const ReadArgs& args) { return os::is_directory(args.file()); }
Value path_exists_glob(Context&, const ReadArgs& args) { return !os::glob_paths(args.file()).empty(); }
Value is_link(Context&, const ReadArgs& args) {
  return os::link_status(args.file()).value_or(os::FileStatus{}).is_symlink();
}
Value is_hardlink(Context&, const ReadArgs& args) {
  return os::link_status(args.file()).value_or(os::FileStatus{}).links > 1;
}
Value get_mode(Context&, const ReadArgs& args) { return mode_text(status_of(args).mode); }
Value get_uid(Context&, const ReadArgs& args) { return status_of(args).uid; }
Value get_gid(Context&, const ReadArgs& args) { return status_of(args).gid; }
Value get_user(Context&, const ReadArgs& args) { return user_name_of(status_of(args).uid); }
Value get_group(Context&, const ReadArgs& args) { return group_name_of(status_of(args).gid); }
Value get_hash(Context&, const ReadArgs& args) { return os::hash_file(args.file(), args.algorithm); }
Value basename(Context&, const ReadArgs& args) { return os::base_name(args.path); }
Value dirname(Context&, const ReadArgs& args) { return os::dir_name(args.path); }
Value normpath(Context&, const ReadArgs& args) { return os::normalize_path(args.path); }
Value pardir(Context&, const NoArgs&) { return ".."; }

Value get_sum(Context& context, const ReadArgs& args) {
  return os::is_file(args.file()) ? get_hash(context, args) : "File not found";
}

Value check_hash(Context&, const ReadArgs& args) {
  const auto checksum = Checksum::parse(args.text);
  if (!checksum) throw Error("Hash {} is neither TYPE=DIGEST nor a digest of a known length", args.text);
  return os::hash_file(args.file(), checksum->algorithm) == checksum->digest;
}

Value join_parts(Context&, const JoinArgs& args) {
  std::string path;
  for (const std::string& part : args.parts) path = os::join_path(path, part);
  return path;
}

Value read(Context&, const ReadArgs& args) {
  std::string data = os::read_file(args.file());
  if (args.binary) return Value::bytes(std::move(data));
  return Value::text_or_bytes(replace_all(data, "\r\n", "\n"));
}

Value readlink(Context& context, const ReadArgs& args) {
  const std::string path = absolute_path(args);
  if (!is_link(context, args).truthy()) throw Error("Not a symbolic link: {}", path);
  return args.canonicalize ? os::real_path(path) : os::read_link(path);
}

Value readdir(Context&, const ReadArgs& args) {
  if (!os::is_directory(absolute_path(args))) throw Error("A valid directory was not specified.");
  Strings names{".", ".."};
  extend(names, os::list_directory(args.file()));
  return names;
}

Value may_access(Context&, const ReadArgs& args) {
  const Dict modes{{"f", F_OK}, {"r", R_OK}, {"w", W_OK}, {"x", X_OK}};
  if (!modes.contains(args.text)) throw Error("Invalid mode specified.");
  return access(os::c_string(absolute_path(args)), static_cast<int>(modes.get(args.text).as_int())) == 0;
}

std::string_view type_of(const os::FileStatus& status) {
  if (status.is_directory()) return "dir";
  if (status.is_symlink()) return "link";
  if (S_ISCHR(status.raw_mode)) return "char";
  if (S_ISBLK(status.raw_mode)) return "block";
  if (S_ISFIFO(status.raw_mode)) return "pipe";
  return S_ISSOCK(status.raw_mode) ? "socket" : "file";
}

double seconds(std::int64_t nanoseconds) { return static_cast<double>(nanoseconds) / 1e9; }

Value stats(Context&, const ReadArgs& args) {
  const os::FileStatus status = status_of(args);
  Dict facts{{"inode", status.inode},
             {"uid", status.uid},
             {"gid", status.gid},
             {"group", group_name_of(status.gid)},
             {"user", user_name_of(status.uid)},
             {"atime", seconds(status.accessed_ns)},
             {"mtime", seconds(status.modified_ns)},
             {"ctime", seconds(status.changed_ns)},
             {"size", status.size},
             {"mode", mode_text(status.mode)},
             {"type", type_of(status)},
             {"target", os::real_path(args.file())}};
  if (!args.stats_algorithm.empty()) facts.set("sum", os::hash_file(args.file(), args.stats_algorithm));
  return facts;
}

Value link_stats(Context&, const ReadArgs& args) {
  const auto status = os::link_status(absolute_path(args));
  if (!status) return Dict{};
  return Dict{{"st_atime", seconds(status->accessed_ns)},
              {"st_ctime", seconds(status->changed_ns)},
              {"st_gid", status->gid},
              {"st_mode", status->raw_mode},
              {"st_mtime", seconds(status->modified_ns)},
              {"st_nlink", status->links},
              {"st_size", status->size},
              {"st_uid", status->uid}};
}

Value diskusage(Context&, const ReadArgs& args) {
  if (os::is_file(args.file())) return status_of(args).size;
  std::uint64_t total = 0;
  std::set<std::uint64_t> counted;
  Tree(args.file(), os::real_path(args.file())).walk([&](const std::string&, const os::FileStatus& status, int) {
    if (status.is_file() && counted.insert(status.inode).second) total += status.size;
    return true;
  });
  return total;
}

std::string text_of(const ReadArgs& args) {
  const std::string bytes = os::read_file(args.file());
  try {
    return TextEncoding(bytes).decode(bytes);
  } catch (const Error&) {
    return bytes;  // it only happens to start as a byte order mark does
  }
}

Value contains_text(Context&, const ReadArgs& args) {
  const auto plain = [](std::string_view text) { return replace_all(text, "\r\n", "\n"); };
  return os::is_file(args.file()) && contains(plain(text_of(args)), plain(strip(args.text)));
}

Value contains_regex(Context&, const ReadArgs& args) {
  const FilePattern pattern(args.text);
  if (!os::is_file(args.file())) return false;
  for (const std::string& line : split_lines(text_of(args), true)) {
    if (pattern.is_in(lstrip(line, args.line_prefix))) return true;
  }
  return false;
}

Value contains_glob(Context&, const ReadArgs& args) {
  return os::is_file(args.file()) && glob_match(args.text, text_of(args));
}

Value grep(Context&, const ReadArgs& args) {
  Strings argv{"grep"};
  extend(argv, args.options);
  extend(argv, {"-e", args.text, "--"});
  const Strings files = os::glob_paths(args.file());
  extend(argv, files.empty() ? Strings{args.file()} : files);
  const os::CommandResult result = os::run({.argv = argv});
  return Dict{{"pid", result.pid},
              {"retcode", result.status},
              {"stdout", to_valid_utf8(rstrip(result.out))},
              {"stderr", to_valid_utf8(rstrip(result.err))}};
}

std::string diff_between(const Context& context, const DiffArgs& args, const std::string& first,
                         const std::string& second) {
  if (os::same_content(first, second)) return "";
  if (args.is_template && context.config().flag("obfuscate_templates")) return "<Obfuscated Template>";
  if (!args.show_changes) return "<show_changes=False>";
  std::string diff =
      describe_change(os::read_range(first, 0, max_diff_bytes + 1), os::read_range(second, 0, max_diff_bytes + 1));
  constexpr std::string_view bare_header = "--- \n+++ \n";
  if (args.show_filenames && diff.starts_with(bare_header)) {
    diff.replace(0, bare_header.size(), fmt::format("--- {}\n+++ {}\n", first, second));
  }
  return diff;
}

Value get_diff(Context& context, const DiffArgs& args) {
  const auto fetch = [&](const std::string& url, const std::string& hash) {
    return fetch_source(context, {.url = url, .saltenv = args.saltenv, .hash = hash, .skip_verify = hash.empty()});
  };
  const std::string first = fetch(args.first, args.first_hash);
  const std::string second = fetch(args.second, args.second_hash);
  std::string diff = diff_between(context, args, first, second);
  if (!args.ignores_anything()) return diff;
  return Value::tuple({!args.are_alike(os::read_file(first), os::read_file(second)), diff});
}

Value or_empty(std::optional<unsigned> id) { return id ? Value(*id) : Value(""); }
Value user_to_uid(Context& context, const AccountArgs& args) { return or_empty(uid_of(context, args.account)); }
Value group_to_gid(Context& context, const AccountArgs& args) { return or_empty(gid_of(context, args.account)); }

Value uid_to_user(Context& context, const AccountArgs& args) {
  const auto uid = uid_of(context, args.account);
  return uid ? user_name_of(*uid) : "";
}

Value gid_to_group(Context& context, const AccountArgs& args) {
  const auto gid = gid_of(context, args.account);
  return gid ? group_name_of(*gid) : "";
}

using A = ReadArgs;

Declaration<A> reader(Module& module, std::string_view name, Value (*body)(Context&, const A&), std::string_view doc,
                      std::string_view example) {
  return module.function(name, body, doc).required("path", &A::path, "The path.").example(example);
}

void declare_status_readers(Module& module) {
  const auto of_status = [&](std::string_view name, auto body, std::string_view doc, std::string_view example) {
    reader(module, name, body, doc, example)
        .optional("follow_symlinks", &A::follow_symlinks, "Describe a link's target.");
  };
  of_status("file.get_mode", &get_mode, "Return the permissions, in octal.", "salt '*' file.get_mode /etc/shadow");
  of_status("file.get_uid", &get_uid, "Return the owner's id.", "salt '*' file.get_uid /etc/shadow");
  of_status("file.get_gid", &get_gid, "Return the group's id.", "salt '*' file.get_gid /etc/shadow");
  of_status("file.get_user", &get_user, "Return the owner's name.", "salt '*' file.get_user /etc/shadow");
  of_status("file.get_group", &get_group, "Return the group's name.", "salt '*' file.get_group /etc/shadow");
  reader(module, "file.stats", &stats, "Return the type, owner, mode, size and times.",
         "salt '*' file.stats /etc/hosts")
      .optional("hash_type", &A::stats_algorithm, "Add a digest of this kind.")
      .optional("follow_symlinks", &A::follow_symlinks, "Describe a link's target.");
  reader(module, "file.lstat", &link_stats, "Return the fields of lstat(2).", "salt '*' file.lstat /etc/localtime");
  reader(module, "file.file_exists", &file_exists, "Return whether it is a file.",
         "salt '*' file.file_exists /etc/motd");
  reader(module, "file.directory_exists", &directory_exists, "Return whether it is a folder.",
         "salt '*' file.directory_exists /srv");
  reader(module, "file.path_exists_glob", &path_exists_glob, "Return whether a glob matches anything.",
         "salt '*' file.path_exists_glob '/etc/*.conf'");
  reader(module, "file.is_link", &is_link, "Return whether it is a symbolic link.",
         "salt '*' file.is_link /etc/localtime")
      .inert({"nostat"}, "It changes only how the answer is found.");
  reader(module, "file.is_hardlink", &is_hardlink, "Return whether a file has several names.",
         "salt '*' file.is_hardlink /bin/gunzip");
  reader(module, "file.readlink", &readlink, "Return the target of a link.", "salt '*' file.readlink /etc/localtime")
      .optional("canonicalize", &A::canonicalize, "Resolve every link on the way.");
  reader(module, "file.readdir", &readdir, "List a folder.", "salt '*' file.readdir /etc");
  reader(module, "file.access", &may_access, "Return whether the minion may use a path.",
         "salt '*' file.access /etc/shadow r")
      .required("mode", &A::text, "f, r, w or x.");
  reader(module, "file.diskusage", &diskusage, "Return the bytes that a tree holds.",
         "salt '*' file.diskusage /var/log");
}

void declare_content_readers(Module& module) {
  reader(module, "file.read", &read, "Return the content of a file.", "salt '*' file.read /etc/hostname")
      .optional("binary", &A::binary, "Return bytes.");
  reader(module, "file.get_hash", &get_hash, "Return the digest of a file.", "salt '*' file.get_hash /etc/hosts")
      .optional("form", &A::algorithm, "The algorithm.")
      .inert({"chunk_size"}, "The digest does not depend on it.");
  reader(module, "file.get_sum", &get_sum, "Return the digest of a file.", "salt '*' file.get_sum /etc/hosts md5")
      .optional("form", &A::algorithm, "The algorithm.");
  reader(module, "file.check_hash", &check_hash, "Return whether a file has a digest.",
         "salt '*' file.check_hash /etc/hosts md5=DIGEST")
      .required("file_hash", &A::text, "The digest, with or without its type.");
  reader(module, "file.contains", &contains_text, "Return whether a file holds a text.",
         "salt '*' file.contains /etc/hosts db1")
      .required("text", &A::text, "The text.");
  reader(module, "file.contains_regex", &contains_regex, "Return whether a line matches.",
         "salt '*' file.contains_regex /etc/hosts '^10'")
      .required("regex", &A::text, "The regular expression.")
      .optional("lchar", &A::line_prefix, "Characters to drop from the start of each line.");
  reader(module, "file.contains_glob", &contains_glob, "Return whether the content matches a glob.",
         "salt '*' file.contains_glob /etc/hosts '*db1*'")
      .required("glob_expr", &A::text, "The glob.");
  reader(module, "file.grep", &grep, "Run grep on a file or a glob.", "salt '*' file.grep /etc/passwd root -- -i")
      .required("pattern", &A::text, "The pattern.")
      .rest("opts", &A::options, "Options of grep, one an argument.");
  auto diff =
      module.function("file.get_diff", &get_diff,
                      "Return the unified diff of two files; with an ignore_ argument, after whether it counts.");
  diff.required("file1", &DiffArgs::first, "A path or an address.")
      .required("file2", &DiffArgs::second, "A path or an address.")
      .optional("saltenv", &DiffArgs::saltenv, "The environment of salt:// files.")
      .optional("show_filenames", &DiffArgs::show_filenames, "Name the files in the header.")
      .optional("show_changes", &DiffArgs::show_changes, "Show the lines.")
      .optional("template", &DiffArgs::is_template, "Hide the lines if `obfuscate_templates` is set.")
      .optional("source_hash_file1", &DiffArgs::first_hash, "The digest of the first, which may spare a download.")
      .optional("source_hash_file2", &DiffArgs::second_hash, "That of the second.");
  declare_ignore_options(diff).example("salt '*' file.get_diff /etc/motd salt://motd");
}

}  // namespace

void declare_file_readers(Module& module) {
  declare_status_readers(module);
  declare_content_readers(module);
  reader(module, "file.basename", &basename, "Return the last part of a path.", "salt '*' file.basename /etc/hosts")
      .self_contained();
  reader(module, "file.dirname", &dirname, "Return a path without its last part.", "salt '*' file.dirname /etc/hosts")
      .self_contained();
  reader(module, "file.normpath", &normpath, "Resolve . and .. in a path.", "salt '*' file.normpath a/../b")
      .self_contained();
  module.function("file.pardir", &pardir, "Return '..'.").self_contained().example("salt '*' file.pardir");
  module.function("file.join", &join_parts, "Join parts into a path.")
      .rest("args", &JoinArgs::parts, "The parts.")
      .self_contained()
      .example("salt '*' file.join /etc nginx");

  const auto account = [&](std::string_view name, auto body, std::string_view parameter, std::string_view doc,
                           std::string_view example) {
    module.function(name, body, doc).required(parameter, &AccountArgs::account, "The account.").example(example);
  };
  account("file.user_to_uid", &user_to_uid, "user", "Return a user's id.", "salt '*' file.user_to_uid root");
  account("file.uid_to_user", &uid_to_user, "uid", "Return a user's name.", "salt '*' file.uid_to_user 0");
  account("file.group_to_gid", &group_to_gid, "group", "Return a group's id.", "salt '*' file.group_to_gid adm");
  account("file.gid_to_group", &gid_to_group, "gid", "Return a group's name.", "salt '*' file.gid_to_group 4");
}

}  // namespace brine::modules
