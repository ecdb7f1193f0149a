#include <algorithm>

#include "base/regex.h"
#include "function/registry.h"
#include "modules/shared/links.h"
#include "modules/shared/ownership.h"
#include "modules/shared/packaged_tool.h"
#include "modules/undo/hooks.h"

namespace brine::modules {
namespace {

struct AclArgs {
  std::string path;
  Strings paths;
  std::string type;
  std::string account;
  Strings accounts;
  std::string permissions;
  bool recursive = false;
  bool force = false;
};

using A = AclArgs;

struct Kind {
  bool is_default = false;
  std::string tag;  // user, group, mask or other

  explicit Kind(std::string_view text) {
    static const Regex form("(d:|default:)?(?:(u)(?:ser)?|(g)(?:roup)?|(m)(?:ask)?|(o)(?:ther)?)");
    const auto match = form.full_match(text);
    if (!match) throw Error("ACL Type does not exist: {}", text);
    is_default = !(*match)[1].empty();
    tag = !(*match)[2].empty() ? "user" : !(*match)[3].empty() ? "group" : !(*match)[4].empty() ? "mask" : "other";
  }

  /// As getfacl writes an entry, up to the colon before its permissions.
  std::string entry(const std::string& account) const {
    if (account.find_first_of(":,\n") != std::string::npos)
      throw Error("'{}' cannot be the name of an account", account);
    return fmt::format("{}{}:{}", is_default ? "default:" : "", tag, account);
  }
};

struct Listing {
  Dict header;   // file, owner, group and flags
  Dict entries;  // such as "default:user:ann" to "r-x"
};

std::string unescaped(std::string_view text) {
  std::string plain;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const auto code = text[i] == '\\' ? parse_int(text.substr(i + 1, 3), 8) : std::nullopt;
    plain += code ? static_cast<char>(*code) : text[i];
    i += code ? 3 : text.substr(i).starts_with("\\\\") ? 1 : 0;
  }
  return plain;
}

/// No link under a folder is followed.
Strings command_for(const char* program, Strings options, const Strings& paths, bool recursive) {
  if (paths.empty()) throw Error("You need to specify at least one file or directory to work with!");
  options.insert(options.begin(), program);
  if (recursive) extend(options, {"--recursive", "--physical"});
  options.emplace_back("--");
  extend(options, paths);
  return options;
}

std::vector<Listing> read_lists(const Strings& paths, bool recursive, bool numeric) {
  Strings options{"--absolute-names", "--no-effective"};
  if (numeric) options.emplace_back("--numeric");
  std::vector<Listing> lists;
  for (const std::string& line :
       split_lines(ask_output(tool_from("acl", command_for("getfacl", options, paths, recursive))))) {
    if (line.starts_with("# file: ")) lists.emplace_back();
    if (lists.empty() || line.empty()) continue;
    if (line.starts_with("# ")) {
      const Strings parts = split(line.substr(2), ": ", 1);
      lists.back().header.set(parts.front(), unescaped(parts.back()));
    } else {
      lists.back().entries.set(unescaped(line.substr(0, line.rfind(':'))), line.substr(line.rfind(':') + 1));
    }
  }
  return lists;
}

void setfacl(Context& context, const Strings& options, Strings paths, bool recursive) {
  for (std::string& path : paths) path = follow_link(absolute_name(path));
  const os::Command command = tool_from("acl", command_for("setfacl", options, paths, recursive));
  Strings changed = paths;
  const auto add = [&](const os::Place& place, const os::FileStatus& status, int) {
    if (!status.is_symlink()) changed.push_back(place.path());
    return true;
  };
  for (const std::string& path : paths) {
    if (recursive && os::current_watcher() != nullptr && os::is_directory(path)) os::walk(path, add);
  }
  undo::changing_files(os::Change::attributes, changed, [&] { make_change(context, command); });
}

/// Letters in any order, or one octal digit.
std::string letters_of(const std::string& permissions) {
  if (!Regex("[rwxX-]*|[0-7]").full_match(permissions)) throw Error("'{}' are no permissions", permissions);
  const std::int64_t bits = parse_int(permissions).value_or(0);
  const auto letter = [&](const char* name, std::int64_t bit) {
    return contains(permissions, name) || (bits & bit) != 0 ? name : "-";
  };
  return fmt::format("{}{}{}", letter("r", 4), letter("w", 2), contains(permissions, "X") ? "X" : letter("x", 1));
}

/// What the states compare: entries by number, so that any name of an account finds its own.
class Target {
 public:
  Target(Context& context, const A& args) : context_(context), kind_(args.type) {
    if (!os::exists(args.path)) throw Unavailable("{} does not exist", args.path);
    if (kind_.is_default && !os::is_directory(args.path))
      throw Error("Only a directory has a default ACL: {}", args.path);
    lists_ = read_lists({follow_link(absolute_name(args.path))}, args.recursive, true);
    std::erase_if(lists_, [&](const Listing& list) {
      return kind_.is_default && !os::is_directory(list.header.get("file").str());
    });
    if (lists_.empty()) throw Error("getfacl said nothing of {}", args.path);
  }

  /// On the path itself; None when it has no such entry.
  Value permissions_of(const std::string& account) const { return lists_.front().entries.get(key_of(account)); }

  bool all_grant(const std::string& account, const std::string& letters) const {
    return std::all_of(lists_.begin(), lists_.end(), [&, key = key_of(account)](const Listing& list) {
      const Value& found = list.entries.get(key);
      if (found.is_none() || !letters.ends_with('X')) return found == Value(letters);
      // X is x for a folder, and for a file it may be either.
      return found.str().starts_with(letters.substr(0, 2)) &&
             (found.str().ends_with('x') || !os::is_directory(list.header.get("file").str()));
    });
  }

  bool any_names(const std::string& account) const {
    return std::any_of(lists_.begin(), lists_.end(),
                       [key = key_of(account)](const Listing& list) { return list.entries.contains(key); });
  }

 private:
  std::string key_of(const std::string& account) const {
    if (account.empty()) return kind_.entry("");
    const Value named = parse_int(account) ? Value(parse_int(account).value_or(0)) : Value(account);
    const auto id = kind_.tag == "group" ? gid_of(context_, named) : uid_of(context_, named);
    return kind_.entry(id ? std::to_string(*id) : account);
  }

  Context& context_;
  Kind kind_;
  std::vector<Listing> lists_;
};

Strings accounts_of(const A& args) { return args.accounts.empty() ? Strings{args.account} : args.accounts; }

std::string entries_of(const A& args, const std::string& suffix) {
  Strings entries;
  for (const std::string& account : accounts_of(args)) entries.push_back(Kind(args.type).entry(account) + suffix);
  return join(entries, ",");
}

Plan present(Context& context, const A& args) {
  const std::string letters = letters_of(args.permissions);
  const std::string entries = entries_of(args, ":" + letters);
  const std::string names = join(accounts_of(args), ", ");
  const std::string shown = args.accounts.empty() ? names : Value(args.accounts).repr();
  const auto facts = [&args, names](const Value& permissions) {
    return Dict{{"acl_name", names}, {"acl_type", args.type}, {"perms", permissions}};
  };
  const Change addition{fmt::format("New permissions will be applied for {}: {}", shown, args.permissions),
                        "Applied new permissions for " + names,
                        {{"new", facts(args.permissions)}},
                        [&context, &args, entries] {
                          Strings options{"--modify", entries};
                          if (args.force) options.insert(options.begin(), "--remove-all");
                          setfacl(context, options, {args.path}, args.recursive);
                        }};
  return plan_with_tool(context, addition, [&context, &args, letters, shown, facts, addition] {
    const Target target(context, args);
    for (const std::string& account : accounts_of(args)) {
      if (target.all_grant(account, letters)) continue;
      const Value old = target.permissions_of(account);
      if (old.is_none()) return plan_of(addition);
      return plan_of({fmt::format("Updated permissions will be applied for {}: {} -> {}", shown, old, args.permissions),
                      "Updated permissions for " + shown,
                      {{"new", facts(args.permissions)}, {"old", facts(old)}},
                      addition.make});
    }
    return Plan::nothing("Permissions are in the desired state");
  });
}

Plan absent(Context& context, const A& args) {
  const std::string entries = entries_of(args, "");
  const auto exists = [&context, &args] {
    const Target target(context, args);
    const Strings accounts = accounts_of(args);
    return std::any_of(accounts.begin(), accounts.end(),
                       [&](const std::string& account) { return target.any_names(account); });
  };
  return plan_absent(context, exists, "Permissions are in the desired state",
                     {"Removing permissions", "Removing permissions", {}, [&context, &args, entries] {
                        setfacl(context, {"--remove", entries}, {args.path}, args.recursive);
                      }});
}

/// An empty list must not come to mean the owner's own entry.
template <Plan (*state)(Context&, const A&)>
Plan for_list(Context& context, const A& args) {
  return args.accounts.empty() ? Plan::nothing("Permissions are in the desired state") : state(context, args);
}

Dict in_salts_form(const Listing& list) {
  Dict facts{{"comment", list.header}, {"user", List{}}, {"group", List{}}};
  const std::string flags = list.header.contains("flags") ? list.header.get("flags").str() : "---";
  const Strings flag_names{"suid", "sgid", "sticky"};
  for (std::size_t i = 0; i < flag_names.size() && i < flags.size(); ++i) {
    if (flags[i] != '-') facts.set(flag_names[i], true);
  }
  for (const auto& [key, letters] : list.entries) {
    const bool is_default = key.str().starts_with("default:");
    const Strings parts = split(key.str(), ":");
    const std::string& tag = parts.at(is_default ? 1 : 0);
    Value account = parts.back();
    if (!account.truthy() && (tag == "user" || tag == "group"))
      account = list.header.get(tag == "user" ? "owner" : "group");
    const bool reads = contains(letters.str(), "r");
    const bool writes = contains(letters.str(), "w");
    const bool runs = contains(letters.str(), "x");
    if (is_default && !facts.contains("defaults")) facts.set("defaults", Dict{});
    Dict& by_tag = is_default ? facts.at("defaults").edit_dict() : facts;
    if (!by_tag.contains(tag)) by_tag.set(tag, List{});
    by_tag.at(tag).edit_list().emplace_back(
        Dict{{account, Dict{{"permissions", Dict{{"read", reads}, {"write", writes}, {"execute", runs}}},
                            {"octal", (reads ? 4 : 0) + (writes ? 2 : 0) + (runs ? 1 : 0)}}}});
  }
  return facts;
}

Value getfacl(Context&, const A& args) {
  Dict by_path;
  for (const Listing& list : read_lists(args.paths, args.recursive, false))
    by_path.set(list.header.get("file"), in_salts_form(list));
  return by_path;
}

Value modfacl(Context& context, const A& args) {
  setfacl(context, {"--modify", entries_of(args, ":" + letters_of(args.permissions))}, args.paths, args.recursive);
  return true;
}

Value delfacl(Context& context, const A& args) {
  setfacl(context, {"--remove", entries_of(args, "")}, args.paths, args.recursive);
  return true;
}

Value wipefacls(Context& context, const A& args) {
  setfacl(context, {"--remove-all"}, args.paths, args.recursive);
  return true;
}

Value version(Context&, const NoArgs&) {
  return split_words(ask_output(tool_from("acl", {"getfacl", "--version"}))).at(1);
}

constexpr std::string_view type_doc = "user, group, mask or other; after `default:` for what a folder hands down.";
constexpr std::string_view account_doc = "The user or group; empty for the file's own.";
constexpr std::string_view permissions_doc = "Such as rw-; X is x for folders and programs only.";
constexpr std::string_view recursive_doc = "And all under it.";

Declaration<A> of_entry(Declaration<A> declaration) {
  return declaration.required("name", &A::path, "The path.").required("acl_type", &A::type, type_doc);
}

Declaration<A> granting(Declaration<A> declaration) {
  return declaration.optional("perms", &A::permissions, permissions_doc)
      .optional("recurse", &A::recursive, recursive_doc)
      .optional("force", &A::force, "With a change, remove every other entry.");
}

Declaration<A> of_paths(Declaration<A> declaration) {
  return declaration.rest("args", &A::paths, "The paths.")
      .optional("recursive", &A::recursive, recursive_doc)
      .inert({"raise_err"}, "A failure is always an error.");
}

}  // namespace

void declare_acl(Module& module) {
  const std::string_view accounts_doc = "The users or groups.";
  granting(of_entry(module.state("acl.present", &present, "Have an entry in a file's access list."))
               .optional("acl_name", &A::account, account_doc))
      .example("/srv/data:\n  acl.present:\n    - acl_type: user\n    - acl_name: ann\n    - perms: rwx");
  granting(of_entry(module.state("acl.list_present", &for_list<&present>, "Have like entries for several accounts."))
               .optional("acl_names", &A::accounts, accounts_doc))
      .example("/srv/data:\n  acl.list_present:\n    - acl_type: user\n    - acl_names: [ann, bob]\n    - perms: rwx");
  of_entry(module.state("acl.absent", &absent, "Remove an entry from a file's access list."))
      .optional("acl_name", &A::account, account_doc)
      .inert({"perms"}, "The entry goes whatever it grants.")
      .optional("recurse", &A::recursive, recursive_doc)
      .example("/srv/data:\n  acl.absent:\n    - acl_type: user\n    - acl_name: ann");
  of_entry(module.state("acl.list_absent", &for_list<&absent>, "Remove the entries of several accounts."))
      .optional("acl_names", &A::accounts, accounts_doc)
      .optional("recurse", &A::recursive, recursive_doc)
      .example("/srv/data:\n  acl.list_absent:\n    - acl_type: user\n    - acl_names: [ann, bob]");
  of_paths(module.function("acl.getfacl", &getfacl, "Return access lists.")).example("salt '*' acl.getfacl /srv/data");
  of_paths(module.function("acl.wipefacls", &wipefacls, "Remove access lists."))
      .example("salt '*' acl.wipefacls /srv/data");
  of_paths(module.function("acl.modfacl", &modfacl, "Add or change an entry.")
               .required("acl_type", &A::type, type_doc)
               .optional("acl_name", &A::account, account_doc)
               .optional("perms", &A::permissions, permissions_doc))
      .example("salt '*' acl.modfacl user ann rwx /srv/data");
  of_paths(module.function("acl.delfacl", &delfacl, "Remove an entry.")
               .required("acl_type", &A::type, type_doc)
               .optional("acl_name", &A::account, account_doc))
      .example("salt '*' acl.delfacl user ann /srv/data");
  module.function("acl.version", &version, "Return the version of getfacl.").example("salt '*' acl.version");
}

}  // namespace brine::modules
