// The steps of file.managed as functions, from which sites build states of their own.

#include "base/data.h"
#include "base/digest.h"
#include "base/text.h"
#include "function/registry.h"
#include "modules/file/managed.h"
#include "modules/shared/links.h"
#include "os/path.h"

namespace brine::modules {
namespace {

constexpr std::string_view rendered_prefix = "__salt.tmp.";

struct StepArgs : ManagedArgs {
  std::string saltenv;
  std::string fetched;  // Salt's `sfn`
  Value report;         // Salt's `ret`
  Dict source_sum;
  bool keeps_mode = false;
  std::string hash_type = "sha256";
  std::string listing;
};

/// For the functions that, unlike file.managed, look at a link itself.
struct LinkStepArgs : StepArgs {
  LinkStepArgs() { follow_symlinks = false; }
};

using A = StepArgs;

/// A copy of the context in which salt:// means the environment that is asked for.
Context in_saltenv(const Context& context, const A& args) {
  Context inner = context;
  if (!args.saltenv.empty()) inner.set_saltenv(args.saltenv);
  return inner;
}

Dict as_sum(const Checksum& checksum) { return {{"hash_type", checksum.algorithm}, {"hsum", checksum.digest}}; }
Dict sum_of_file(const std::string& path) { return as_sum({"sha256", os::hash_file(path, "sha256")}); }

std::string rendered_folder(const Context& context) { return context.config().text("cachedir") + "/rendered"; }

std::string save_rendered(const Context& context, const std::string& text) {
  constexpr std::size_t name_bytes = 8;
  const os::WriteAccess filling_cache(os::WriteAccess::allowed);
  os::make_directories(rendered_folder(context), {.mode = 0700});
  std::string path =
      fmt::format("{}/{}{}", rendered_folder(context), rendered_prefix, to_hex(random_bytes(name_bytes)));
  os::write_file(path, text, {.mode = 0600});
  return path;
}

/// As in Salt, a salt:// file that is no template gets no path, so that a caller which removes it spares the roots.
Value get_managed(Context& outer, const A& args) {
  Context context = in_saltenv(outer, args);
  if (!args.source.truthy()) return Value::tuple({"", Dict{}, ""});
  try {
    const SourceFile source = source_of(context, args);
    std::string path = fetch_source(context, source);
    check_signature(context, source, path, args);
    if (is_set(args.template_name)) {
      path = save_rendered(
          context, render_source(context, args.template_name, source, path, variables_of(context, args, source.url)));
      return Value::tuple({path, sum_of_file(path), ""});
    }
    const auto expected = source.is_salt() ? std::nullopt : expected_checksum(context, source);
    return Value::tuple({source.is_salt() ? "" : path, expected ? as_sum(*expected) : sum_of_file(path), ""});
  } catch (const Error& error) {
    return Value::tuple({"", Dict{}, error.report()});
  }
}

/// What file.managed would be given for the same file.
ManagedArgs as_state(const A& args) {
  ManagedArgs state = args;
  if (!args.source_sum.empty())
    state.source_hash = fmt::format("{}={}", args.source_sum.get("hash_type"), args.source_sum.get("hsum"));
  if (!args.source_sum.empty() || !args.fetched.empty()) state.hash_signature = {};  // file.get_managed has checked it
  if (args.keeps_mode) state.mode = "keep";
  if (!args.contents.is_none()) {
    // They are final: not rendered, and not given a line end.
    state.contents =
        Value::bytes(args.contents.is_bytes() ? args.contents.as_string() : encoded(args.contents.str(), args));
    state.source = {};
  } else if (!args.fetched.empty() && !(args.keeps_mode && !is_set(args.template_name))) {
    state.source = args.fetched;
    state.template_name.clear();
  }
  return state;
}

/// `outcome`, laid over the report that the caller has begun.
Dict reported(const A& args, const Outcome& outcome) {
  Dict report{{"name", args.name}, {"changes", Dict{}}, {"comment", ""}, {"result", true}};
  if (args.report.truthy()) report.update(args.report.as_dict());
  report.at("changes").edit_dict().update(outcome.changes);
  if (outcome.result != true) report.set("result", outcome.result ? Value(false) : Value());
  return report;
}

Value manage_file(Context& outer, const A& args) {
  Context context = in_saltenv(outer, args);
  ManagedArgs state = as_state(args);
  state.template_name.clear();
  Outcome outcome;
  bool skips_requisites = false;
  try {
    const Plan plan = plan_managed(context, state);
    skips_requisites = plan.skips_requisites;
    outcome = perform(plan);
  } catch (const Error& error) {
    outcome.fail(error.report());
  }
  if (os::dir_name(args.fetched) == rendered_folder(context)) os::remove_file(args.fetched);
  Dict report = reported(args, outcome);
  report.set("comment", outcome.comment);
  if (skips_requisites) report.set("skip_req", true);
  return report;
}

Value check_perms(Context& context, const LinkStepArgs& args) {
  const std::string named = expand_home(args.name);
  const std::string path = args.follow_symlinks ? follow_link(named) : with_real_folder(named);
  const auto status = os::link_status(path);
  if (!status) throw Error("Path not found: {}", args.name);
  const Ownership ownership{args.user, args.group, status->is_symlink() ? std::nullopt : parse_mode(args.mode)};
  const Dict differing = ownership.differences(context, *status);
  Plan plan;
  if (!differing.empty()) {
    plan.steps.push_back(
        {.changes = differing, .apply = [&](Outcome&) { ownership.apply(context, os::Place::without_links(path)); }});
  }
  if (!status->is_symlink()) plan_attributes(context, path, args, plan);
  const Outcome outcome = context.config().flag("test") ? describe(plan) : perform(plan);

  Dict report = reported(args, outcome);
  if (outcome.result == false) {
    const Value& earlier = report.get("comment");
    report.set("comment", earlier.truthy() ? fmt::format("{}; {}", earlier, outcome.comment) : outcome.comment);
  }
  Dict before{{"luser", args.user.is_int() ? Value(status->uid) : user_name_of(status->uid)},
              {"lgroup", args.group.is_int() ? Value(status->gid) : group_name_of(status->gid)},
              {"lmode", mode_text(status->mode)}};
  for (const auto& [key, value] : differing) before.set("c" + key.str(), value);
  return Value::tuple({report, before});
}

Value foreseen_changes(Context& outer, const LinkStepArgs& args) {
  Context context = in_saltenv(outer, args);
  const os::WriteAccess planning(os::WriteAccess::forbidden);
  const ManagedArgs state = as_state(args);
  const Plan plan = plan_managed(context, state);
  const Dict changes = describe(plan).changes;
  return args.ignores_anything() ? Value::tuple({!changes.empty() && !plan.skips_requisites, changes}) : Value(changes);
}

Value check_managed_changes(Context& context, const LinkStepArgs& args) {
  try {
    return foreseen_changes(context, args);
  } catch (const Error& error) {
    return Value::tuple({false, error.report()});
  }
}

Value check_managed(Context& context, const LinkStepArgs& args) {
  const Value changes = check_managed_changes(context, args);
  if (!changes.is_dict()) return changes;
  if (!changes.truthy()) return Value::tuple({true, fmt::format("The file {} is in the correct state", args.name)});
  std::string comment = "The following values are set to be changed:\n";
  for (const Dict::Entry* entry : sorted_entries(changes.as_dict()))
    comment += fmt::format("{}: {}\n", entry->key, entry->value);
  return Value::tuple({Value(), comment});
}

Value source_list(Context& outer, const A& args) {
  Context context = in_saltenv(outer, args);
  const SourceFile source = choose_source(context, args);
  return Value::tuple({args.source.is_none() ? Value() : Value(source.url), source.hash});
}

Value get_source_sum(Context& outer, const A& args) {
  Context context = in_saltenv(outer, args);
  SourceFile source{args.source.truthy() ? args.source.str() : args.name, "", args.source_hash, args.source_hash_name};
  source.verify_ssl = args.verify_ssl;
  if (source.hash_name.empty()) source.hash_name = os::base_name(args.name);
  const auto checksum = expected_checksum(context, with_signed_digest(context, source, args));
  if (!checksum) throw Error("A source_hash is required");
  return as_sum(*checksum);
}

Value extract_hash(Context&, const A& args) {
  const std::string source = args.source.truthy() ? args.source.str() : "";
  Strings lines = split_lines(os::read_file(args.listing));
  std::erase_if(lines, [&](const std::string& line) {
    const auto checksum = Checksum::find_in(line, {});
    return !checksum || (!args.hash_type.empty() && checksum->algorithm != args.hash_type);
  });
  const auto checksum = Checksum::find_in(join(lines, "\n"), {args.source_hash_name, os::base_name(args.name),
                                                              os::base_name(source.substr(0, source.find('?')))});
  return checksum ? Value(as_sum(*checksum)) : Value();
}

Value apply_template(Context& outer, const A& args) {
  Context context = in_saltenv(outer, args);
  return render_text(context, args.template_name, args.contents.str(),
                     template_variables(args.defaults, args.variables));
}

constexpr std::string_view like_state = "As for the state file.managed.";

/// Declares parameters by name, since these functions take some forty of them, each in an order of its own.
template <class T>
class Parameters {
 public:
  explicit Parameters(Declaration<T> declaration) : declaration_(std::move(declaration)) {}

  /// `required` and `optional` are string literals of names between spaces.
  Declaration<T>& are(std::string_view required, std::string_view optional) {
    for (std::string_view names : {required, optional}) {
      for (; !names.empty(); names = lstrip(names.substr(name_.size()))) {
        name_ = names.substr(0, names.find(' '));
        add_named();
      }
      is_required_ = false;
    }
    return declaration_;
  }

 private:
  template <class Member, class Owner>
  bool add(std::string_view name, Member Owner::*member, std::string_view doc = like_state) {
    if (name != name_) return false;
    is_required_ ? declaration_.required(name, member, doc) : declaration_.optional(name, member, doc);
    return true;
  }

  void add_named() {
    const bool is_known =
        add("name", &A::name, "The path.") || add("file_name", &A::name, "The path that the source is meant for.") ||
        add("sfn", &A::fetched, "The local file that file.get_managed gave.") ||
        add("ret", &A::report, "The report of the calling state, which is returned with this added.") ||
        add("source_sum", &A::source_sum, "The hash_type and hsum that file.get_managed gave.") ||
        add("saltenv", &A::saltenv, "The environment of salt:// files.") ||
        add("keep_mode", &A::keeps_mode, "Take the mode of the source.") ||
        add("hash_fn", &A::listing, "The path of a checksum file.") ||
        add("hash_type", &A::hash_type, "The algorithm; any when it is empty.") ||
        add("seuser", &A::selinux_user, "The SELinux user.") || add("serole", &A::selinux_role, "The SELinux role.") ||
        add("setype", &A::selinux_type, "The SELinux type.") ||
        add("serange", &A::selinux_range, "The SELinux range.") || add("source", &A::source) ||
        add("source_hash", &A::source_hash) || add("source_hash_name", &A::source_hash_name) ||
        add("skip_verify", &A::skip_verify) || add("verify_ssl", &A::verify_ssl) || add("use_etag", &A::use_etag) ||
        add("signature", &A::signature) || add("source_hash_sig", &A::hash_signature) ||
        add("signed_by_any", &A::signed_by_any) || add("signed_by_all", &A::signed_by_all) ||
        add("keyring", &A::keyring) || add("gnupghome", &A::gnupg_home) || add("sig_backend", &A::backend) ||
        add("user", &A::user) || add("group", &A::group) || add("mode", &A::mode) || add("attrs", &A::flags) ||
        add("template", &A::template_name) || add("context", &A::variables) || add("defaults", &A::defaults) ||
        add("contents", &A::contents) || add("backup", &A::backup) || add("makedirs", &A::makedirs) ||
        add("dir_mode", &A::dir_mode) || add("show_changes", &A::show_changes) ||
        add("follow_symlinks", &A::follow_symlinks) || add("encoding", &A::encoding) ||
        add("encoding_errors", &A::encoding_errors) || add("new_file_diff", &A::new_file_diff) ||
        add("ignore_ordering", &A::ignore_ordering) || add("ignore_whitespace", &A::ignore_whitespace) ||
        add("ignore_comment_characters", &A::ignore_comment_characters);
    if (!is_known) throw Error("No argument of file.managed is named {}", name_);
  }

  Declaration<T> declaration_;
  std::string_view name_;
  bool is_required_ = true;
};

}  // namespace

void declare_file_managing(Module& module) {
  const std::string_view variables_doc = "More variables for the template.";
  Parameters(module.function("file.get_managed", &get_managed,
                             "Fetch and render a source; return a local path, its digest, and any error."))
      .are("name template source source_hash source_hash_name user group mode attrs saltenv context defaults",
           "skip_verify verify_ssl use_etag source_hash_sig signed_by_any signed_by_all keyring gnupghome "
           "ignore_ordering ignore_whitespace ignore_comment_characters sig_backend")
      .keywords("kwargs", &A::other_variables, variables_doc)
      .example("salt '*' file.get_managed /etc/motd jinja salt://motd '' None root root 644 None base None None");
  Parameters(module.function("file.manage_file", &manage_file,
                             "Put what file.get_managed gave in place, and report as a state does."))
      .are("name sfn ret source source_sum user group mode attrs saltenv backup",
           "makedirs template show_changes contents dir_mode follow_symlinks skip_verify keep_mode encoding "
           "encoding_errors seuser serole setype serange verify_ssl use_etag signature source_hash_sig signed_by_any "
           "signed_by_all keyring gnupghome ignore_ordering ignore_whitespace ignore_comment_characters new_file_diff "
           "sig_backend")
      .warns_of_unknown()
      .example("salt '*' file.manage_file /etc/motd '' '{}' salt://motd '{}' root root 644 None base ''");
  Parameters(module.function("file.check_perms", &check_perms,
                             "Set the owner, mode and attributes; return a state's report, and what they were."))
      .are("name ret user group mode", "attrs follow_symlinks seuser serole setype serange")
      .example("salt '*' file.check_perms /etc/sudoers '{}' root root 440");
  Parameters(
      module.function("file.check_managed", &check_managed, "Return the result and comment of a dry run for a file."))
      .are("name source source_hash source_hash_name user group mode attrs template context defaults saltenv",
           "contents skip_verify seuser serole setype serange follow_symlinks")
      .keywords("kwargs", &A::other_variables, variables_doc)
      .example("salt '*' file.check_managed /etc/motd salt://motd '' None root root 644 None jinja None None base");
  Parameters(module.function("file.check_managed_changes", &check_managed_changes,
                             "Return the changes of a dry run for a file."))
      .are("name source source_hash source_hash_name user group mode attrs template context defaults saltenv",
           "contents skip_verify keep_mode seuser serole setype serange verify_ssl follow_symlinks ignore_ordering "
           "ignore_whitespace ignore_comment_characters new_file_diff")
      .keywords("kwargs", &A::other_variables, variables_doc)
      .example(
          "salt '*' file.check_managed_changes /etc/motd salt://motd '' None root root 644 None jinja None None base");
  Parameters(module.function("file.check_file_meta", &foreseen_changes,
                             "Return the changes that file.manage_file would make."))
      .are("name sfn source source_sum user group mode attrs saltenv",
           "contents seuser serole setype serange verify_ssl follow_symlinks ignore_ordering ignore_whitespace "
           "ignore_comment_characters new_file_diff")
      .example("salt '*' file.check_file_meta /etc/motd '' salt://motd '{}' root root 644 None base");
  Parameters(module.function("file.source_list", &source_list, "Return the first source that exists, and its hash."))
      .are("source source_hash saltenv", "")
      .example("salt '*' file.source_list '[salt://motd.web, salt://motd]' '' base");
  Parameters(
      module.function("file.get_source_sum", &get_source_sum, "Return the digest that a source_hash stands for."))
      .are("",
           "file_name source source_hash source_hash_name saltenv verify_ssl source_hash_sig signed_by_any "
           "signed_by_all keyring gnupghome sig_backend")
      .example("salt '*' file.get_source_sum /tmp/app.tgz source_hash=salt://SHA256SUMS");
  Parameters(
      module.function("file.extract_hash", &extract_hash, "Return a file's digest from a checksum file, or None."))
      .are("hash_fn", "hash_type file_name source source_hash_name")
      .example("salt '*' file.extract_hash /tmp/SHA256SUMS sha256 app.tgz");
  Parameters(module.function("file.apply_template_on_contents", &apply_template, "Render a text."))
      .are("contents template context defaults saltenv", "")
      .example("salt '*' file.apply_template_on_contents '{{ a }}' jinja '{a: 1}' None base");
}

}  // namespace brine::modules
