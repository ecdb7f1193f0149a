#include <set>

#include "base/digest.h"
#include "base/text.h"
#include "function/registry.h"
#include "modules/archive/unpack.h"
#include "modules/file/managed.h"
#include "modules/shared/tree.h"
#include "modules/undo/hooks.h"
#include "os/path.h"

namespace brine::modules {
namespace {

using Type = os::ArchiveEntry::Type;

struct ExtractedArgs : SourceArgs, SignatureArgs {
  std::string name;
  bool source_hash_update = false;
  bool skip_files_list_verify = false;
  std::string password;
  std::string options;
  bool force = false;
  bool overwrite = false;
  bool clean = false;
  bool clean_parent = false;
  Value user;
  Value group;
  std::string if_missing;
  Value trim_output = false;
  bool extract_perms = true;
  bool enforce_toplevel = true;
  std::string enforce_ownership_on;
  std::optional<bool> keep;
};

void check_arguments(const ExtractedArgs& args) {
  if (!os::is_absolute(args.name)) throw Error("{} is not an absolute path", args.name);
  if (os::exists(args.name) && !os::is_directory(args.name)) throw Error("{} exists and is not a directory", args.name);
  if (!args.if_missing.empty() && !os::is_absolute(args.if_missing))
    throw Error("Value for 'if_missing' is not an absolute path");
  if (!args.enforce_ownership_on.empty() && !os::is_within(args.name, args.enforce_ownership_on)) {
    throw Error("Value for 'enforce_ownership_on' must be within {}", args.name);
  }
  if (args.clean && args.clean_parent) throw Error("Only one of 'clean' and 'clean_parent' can be set to True");
  if (args.skip_verify && args.skip_files_list_verify) {
    throw Error("Only one of \"skip_files_list_verify\" and \"skip_verify\" can be set to True");
  }
}

/// Remembers which archive was last unpacked to a place.
std::string digest_record_of(const Context& context, const ExtractedArgs& args) {
  return context.config().text("cachedir") + "/archive_hash/" +
         hex_digest("sha256", args.name + '\n' + args.source.str());
}

class Extraction {
 public:
  Extraction(Context& context, const ExtractedArgs& args, SourceFile source, std::string digest)
      : context_(context),
        args_(args),
        source_(std::move(source)),
        digest_(std::move(digest)),
        target_(os::normalize_path(args.name)),
        tree_(target_) {
    options_.password = args.password;
    options_.keep_zip_modes = args.extract_perms;
    options_.read_command_line(args.options);
    archive_ = fetch_source(context, source_);
    check_signature(context, source_, archive_, args);
    members_ = list_archive(archive_, options_);
    warnings_ = drop_special_files(members_);
    if (members_.empty()) throw Error("No files were extracted from {}", without_credentials(source_.url));
    check_layout();
  }

  Plan plan(bool is_outdated) {
    const bool lacks_files = is_incomplete();
    const bool unpacks = is_outdated || args_.overwrite || lacks_files;
    const bool owns = !args_.user.is_none() || !args_.group.is_none();
    const std::string url = without_credentials(source_.url);
    Plan plan = Plan::nothing("All files in archive are already present");
    if (unpacks) {
      const std::string place =
          os::join_path(target_, "") + (lacks_files ? ", due to absence of one or more files/dirs" : "");
      plan.would =
          source_.is_salt() || source_.is_remote()
              ? fmt::format("Archive {} would be cached (if necessary) and checked to discover if extraction is needed",
                            url)
              : fmt::format("Archive {} would be extracted to {}", url, place);
      plan.did = fmt::format("{} extracted to {}", url, place);
      plan.warnings = warnings_;
      plan.steps.push_back({.apply = [*this](Outcome& outcome) { unpack(outcome); }});
    } else {
      drop_download();
    }
    if (owns && (unpacks || !wrongly_owned().empty())) {
      if (!unpacks) plan.would += ". Ownership would be updated on one or more files/directories.";
      plan.steps.push_back({.changes = {{"updated ownership", true}}, .forecast = Dict{}, .apply = [*this](Outcome&) {
                              const Strings paths = wrongly_owned();
                              undo::expect_changes(os::Change::attributes, paths);
                              for (const std::string& path : paths) {
                                ownership().apply(context_, os::Place::without_links(path));
                              }
                            }});
    }
    return plan;
  }

 private:
  Ownership ownership() const { return {args_.user, args_.group}; }
  std::string path_of(const std::string& place) const { return os::join_path(target_, place); }

  void check_layout() {
    bool has_loose_file = false;
    for (const ArchiveMember& member : members_) {
      top_level_.insert(split(member.place, "/", 1).front());
      has_loose_file = has_loose_file || (!contains(member.place, "/") && member.entry.type != Type::directory);
    }
    if (!args_.enforce_toplevel || (top_level_.size() == 1 && !has_loose_file)) return;
    throw Error(
        "Archive does not have a single top-level directory. To allow this archive to be extracted, set "
        "'enforce_toplevel' to False, and give it a folder of its own in 'name'.");
  }

  bool is_incomplete() {
    bool incomplete = false;
    for (const ArchiveMember& member : members_) {
      const std::string path = path_of(member.place);
      const auto status = os::link_status(path);
      const bool wants_folder = member.entry.type == Type::directory;
      if (status && (wants_folder ? !os::is_directory(path) : status->is_directory()))
        obstacles_.push_back(member.place);
      incomplete = incomplete || !status;
    }
    if (!obstacles_.empty() && !args_.force && !args_.clean && !args_.clean_parent) {
      throw Error(
          "The below paths (relative to {}) exist, but are the incorrect type (file instead of directory, symlink "
          "instead "
          "of file, etc.). To proceed with extraction, set 'force' to True. Note that this will remove these paths "
          "before "
          "extracting.\n\n- {}",
          target_, join(obstacles_, "\n- "));
    }
    return incomplete || !obstacles_.empty();
  }

  /// Where a path under the target itself lies. Nothing when a link before its last part leads elsewhere.
  std::optional<std::string> real_entry_of(const std::string& place) const {
    if (place.empty()) return tree_.real_root();
    const auto folder = tree_.resolve(os::dir_name(place), Tree::Exits::none);
    return folder ? std::optional(os::join_path(*folder, os::base_name(place))) : std::nullopt;
  }

  /// As real paths.
  Strings wrongly_owned() const {
    const std::string& chosen = args_.enforce_ownership_on;
    Strings paths;
    const auto check = [&](const std::string& path, const os::FileStatus& status, int) {
      if (!ownership().differences(context_, status).empty()) paths.push_back(path);
      return true;
    };
    for (const std::string& place :
         chosen.empty() ? top_level_ : std::set{tree_.relative(os::normalize_path(chosen))}) {
      const auto root = real_entry_of(place);
      if (!root) throw Error("A link puts {} outside {}", path_of(place), target_);
      const auto status = os::link_status(*root);
      if (status && check(*root, *status, 0) && status->is_directory()) Tree(*root, *root).walk(check);
    }
    return paths;
  }

  void clear_the_way(Outcome& outcome) const {
    Strings places = obstacles_;
    if (args_.clean) places.assign(top_level_.begin(), top_level_.end());
    if (args_.clean_parent) places = os::list_directory(tree_.real_root());
    Strings doomed;
    Strings shown;
    for (const std::string& place : places) {
      const auto path = real_entry_of(place);
      if (!path || !os::link_status(*path)) continue;
      if (os::is_within(*path, os::real_path(archive_)))
        throw Error("Removing {} would remove the archive", path_of(place));
      doomed.push_back(*path);
      shown.push_back(path_of(place) + (os::is_directory(*path) ? "/" : ""));
    }
    if (doomed.empty()) return;
    test_archive(archive_, options_);
    for (const std::string& path : doomed) {
      if (os::link_status(path)) os::remove_tree(os::Place::without_links(path));
    }
    outcome.changes.set("removed", shown);
  }

  /// As the program that Salt would use lists them: only Python's tar reader drops a folder's slash.
  Strings listing() const {
    const std::size_t most = most_names(args_.trim_output);
    Strings names;
    for (const ArchiveMember& member : members_) {
      if (most > 0 && names.size() == most) break;
      names.push_back(to_valid_utf8(member.entry.format == os::ArchiveEntry::Format::tar && args_.options.empty()
                                        ? rstrip(member.entry.path, "/")
                                        : member.entry.path));
    }
    return names;
  }

  /// Folders come before what they hold.
  Strings paths_to_write() const {
    std::set<std::string> paths;
    for (const ArchiveMember& member : members_) {
      for (std::string place = member.place; !place.empty(); place = os::dir_name(place)) {
        const std::string path = os::join_path(tree_.real_root(), place);
        const bool is_replaced =
            place == member.place && member.entry.type != Type::directory && options_.replace_files;
        if (paths.contains(path) || (!is_replaced && os::link_status(path))) break;
        paths.insert(path);
      }
    }
    return {paths.begin(), paths.end()};
  }

  void unpack(Outcome& outcome) const {
    UnpackOptions options = options_;
    const os::Attributes owner = ownership().resolve(context_);
    if (args_.enforce_ownership_on.empty()) options.owner = owner;
    clear_the_way(outcome);
    if (!os::exists(target_)) {
      os::make_directories_without_links(os::dir_name(tree_.real_root()));
      os::make_directories_without_links(tree_.real_root(), owner);
      outcome.changes.set("directories_created", Strings{target_ + "/"});
    }
    if (os::current_watcher() != nullptr) undo::expect_changes(os::Change::replace, paths_to_write());
    unpack_archive(context_, archive_, tree_, options);
    outcome.changes.set("extracted_files", listing());
    if (!digest_.empty()) {
      const std::string record = digest_record_of(context_, args_);
      os::make_directories(os::dir_name(record));
      os::write_file(record, digest_);
    }
    drop_download();
  }

  void drop_download() const {
    if (!args_.keep.value_or(args_.keep_source)) forget_download(context_, source_);
  }

  Context& context_;
  const ExtractedArgs& args_;
  SourceFile source_;
  std::string digest_;
  std::string target_;
  Tree tree_;
  UnpackOptions options_;
  std::string archive_;
  std::vector<ArchiveMember> members_;
  std::set<std::string> top_level_;
  Strings obstacles_;
  Strings warnings_;
};

Plan extracted(Context& context, const ExtractedArgs& args) {
  check_arguments(args);
  if (!args.if_missing.empty() && os::exists(args.if_missing))
    return Plan::nothing(fmt::format("Path {} exists", args.if_missing));
  const SourceFile source = with_signed_digest(context, choose_source(context, args), args);
  const auto expected =
      args.source_hash_update || args.skip_files_list_verify ? expected_checksum(context, source) : std::nullopt;
  const std::string digest = expected ? expected->digest : "";
  const bool is_recorded = expected && os::read_file_if_exists(digest_record_of(context, args)) == digest;
  if (is_recorded && args.skip_files_list_verify && os::is_directory(args.name)) {
    return Plan::nothing(
        fmt::format("Archive {} existing source sum is the same as the expected one and skip_files_list_verify "
                    "argument was set to True. Extraction is not needed",
                    without_credentials(source.url)));
  }
  return Extraction(context, args, source, digest).plan(expected && args.source_hash_update && !is_recorded);
}

}  // namespace

void declare_archive(Module& module) {
  using A = ExtractedArgs;
  auto state = module.state("archive.extracted", &extracted,
                            "Unpack a tar, zip or rar archive, unless all its files are there.");
  state.required("name", &A::name, "The folder to unpack into.")
      .required("source", &A::source, "A salt://, http(s):// or local archive.");
  declare_source_options(state)
      .optional("keep", &A::keep, "The older name of `keep_source`.")
      .optional("source_hash_update", &A::source_hash_update, "Unpack again when `source_hash` changes.")
      .optional("skip_files_list_verify", &A::skip_files_list_verify,
                "Look no further while `source_hash` stays the same.")
      .optional("password", &A::password, "The password of a zip file.")
      .optional("options", &A::options, "Options of tar or unzip, such as --strip-components and --exclude.")
      .optional("force", &A::force, "Remove paths that are of the wrong type.")
      .optional("overwrite", &A::overwrite, "Unpack on every run.")
      .optional("clean", &A::clean, "First remove the archive's top-level paths.")
      .optional("clean_parent", &A::clean_parent, "First empty the whole folder.")
      .optional("user", &A::user, "The owner of what is unpacked.")
      .optional("group", &A::group, "Its group.")
      .optional("if_missing", &A::if_missing, "Do nothing when this path exists.")
      .optional("trim_output", &A::trim_output, "Report only so many files; 100 for True.")
      .optional("extract_perms", &A::extract_perms, "Keep the permissions that a zip file has.")
      .optional("enforce_toplevel", &A::enforce_toplevel, "Refuse an archive that is not one folder.")
      .optional("enforce_ownership_on", &A::enforce_ownership_on, "The one path that `user` and `group` apply to.")
      .inert({"archive_format", "list_options", "use_cmd_unzip"},
             "The format is told by the content, and no program is run.")
      .warns_of_unknown()
      .example("/opt:\n  archive.extracted:\n    - source: salt://app-1.0.tar.gz\n    - user: app");
}

}  // namespace brine::modules
