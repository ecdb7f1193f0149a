#include "modules/file/managed.h"

#include <memory>

#include "base/data.h"
#include "base/text.h"
#include "function/registry.h"
#include "function/sources.h"
#include "modules/shared/diff.h"
#include "modules/shared/links.h"

namespace brine::modules {
namespace {

bool keeps_source_mode(const ManagedArgs& args) { return args.mode.is_string() && to_lower(args.mode.str()) == "keep"; }

int count_inline_contents(const ManagedArgs& args) {
  return static_cast<int>(!args.contents.is_none()) + static_cast<int>(!args.contents_pillar.is_none()) +
         static_cast<int>(!args.contents_grains.is_none());
}

void check_arguments(const ManagedArgs& args) {
  constexpr std::string_view others = "in combination with 'contents', 'contents_pillar', or 'contents_grains'";
  if (args.name.empty()) throw Error("Destination file name is required");
  const int count = count_inline_contents(args);
  if (count > 0 && args.source.truthy()) throw Error("'source' cannot be used {}", others);
  if (count > 0 && keeps_source_mode(args)) throw Error("Mode preservation cannot be used {}", others);
  if (count > 1) throw Error("Only one of 'contents', 'contents_pillar', and 'contents_grains' is permitted");
}

std::string text_of(const Value& contents) {
  if (contents.is_dict()) {
    throw Error(
        "Contents specified by contents/contents_pillar/contents_grains is not a string or list of strings, "
        "and is not binary data. SLS is likely malformed.");
  }
  if (!contents.is_sequence()) return contents.is_none() ? "" : contents.str();
  Strings lines;
  for (const Value& item : contents.as_list()) lines.push_back(join(split_lines(text_of(item)), "\n"));
  return join(lines, "\n");
}

/// The value of one key, or the values of a list of keys as lines.
Value look_up(const Value& data, const Value& keys, const std::string& delimiter, std::string_view kind) {
  List found;
  for (const std::string& key : to_strings(keys)) {
    const Value* value = traverse(data, key, delimiter);
    if (value == nullptr) throw Error("{} {} does not exist", kind, key);
    found.push_back(*value);
  }
  if (!keys.is_sequence()) return found.front();
  Strings texts;
  for (const Value& value : found) texts.push_back(text_of(value));
  return join(texts, "\n");
}

Value given_contents(Context& context, const ManagedArgs& args) {
  if (!args.contents.is_none()) return args.contents;
  if (!args.contents_pillar.is_none()) {
    return look_up(context.pillar(), args.contents_pillar, args.contents_delimiter, "Pillar");
  }
  return look_up(context.grains(), args.contents_grains, args.contents_delimiter, "Grain");
}

Content inline_content(Context& context, const ManagedArgs& args) {
  const Value contents = given_contents(context, args);
  if (!args.allow_empty && !contents.truthy()) {
    const std::string origin = !args.contents_pillar.is_none()   ? "contents_pillar " + args.contents_pillar.str()
                               : !args.contents_grains.is_none() ? "contents_grains " + args.contents_grains.str()
                                                                 : "'contents'";
    throw Error(
        "{} value would result in empty contents. Set allow_empty to True to allow the managed file to be empty.",
        origin);
  }
  if (contents.is_bytes()) return {.text = contents.as_string()};
  std::string text = text_of(contents);
  if (!looks_binary(text)) {
    text = replace_all(text, "\r\n", "\n");
    if (!args.contents_newline) text.resize(rstrip(text, "\n").size());
    if (args.contents_newline && !text.empty() && !text.ends_with('\n')) text += '\n';
  }
  if (is_set(args.template_name)) {
    text = render_text(context, args.template_name, std::move(text), variables_of(context, args, ""));
  }
  return {.text = encoded(text, args)};
}

/// Fetches a source once, and drops the download with the last copy of the plan unless it is to be kept.
class LazyDownload {
 public:
  LazyDownload(Context& context, SourceFile source, const ManagedArgs& args)
      : context_(context), source_(std::move(source)), signatures_(args), keep_(args.keep_source) {}
  LazyDownload(const LazyDownload&) = delete;
  LazyDownload& operator=(const LazyDownload&) = delete;
  ~LazyDownload() {
    try {
      if (!keep_) forget_download(context_, source_);
    } catch (const Error&) {
      // The file is in place, and a copy left in the cache does no harm.
    }
  }

  const std::string& path() {
    if (!path_.empty()) return path_;
    std::string fetched = fetch_source(context_, source_);
    check_signature(context_, source_, fetched, signatures_);
    return path_ = std::move(fetched);
  }

 private:
  Context& context_;
  SourceFile source_;
  SignatureArgs signatures_;
  bool keep_;
  std::string path_;
};

std::optional<unsigned> mode_of_source(Context& context, const SourceFile& source, const std::string& local_path) {
  if (const auto url = SaltUrl::parse(source.url, context.saltenv()))
    return context.files().mode(url->saltenv, url->path);
  return os::status(local_path)->mode;
}

/// Inodes rule most out, which is cheaper than resolving both paths.
bool is_own_source(const ManagedArgs& args, const std::string& source, const std::string& target) {
  const auto held = os::status(target);
  return held && held->inode == os::status(source).value().inode &&
         os::real_path(source) == (args.follow_symlinks ? os::real_path(target) : with_real_folder(target));
}

void take_source(Context& context, const ManagedArgs& args, WantedFile& wanted) {
  const SourceFile source = source_of(context, args);
  const auto fetched = std::make_shared<LazyDownload>(context, source, args);
  Content content{.locate = [fetched] { return fetched->path(); }};
  if (source.is_remote()) {
    const auto expected = expected_checksum(context, source);
    if (expected && !is_set(args.template_name) && expected->matches(wanted.path)) return;
  } else {
    const std::string& path = fetched->path();
    if (keeps_source_mode(args)) wanted.ownership.mode = mode_of_source(context, source, path);
    if (is_set(args.template_name) && is_own_source(args, path, wanted.path)) {
      throw Error("Source file cannot be the same as destination");
    }
  }
  if (is_set(args.template_name)) {
    const Dict variables = variables_of(context, args, source.url);
    content.text = encoded(render_source(context, args.template_name, source, content.locate(), variables), args);
  }
  wanted.content = std::move(content);
}

Plan plan_content(Context& context, const ManagedArgs& args) {
  WantedFile wanted{absolute_name(args.name), {args.wanted_user(), args.group}};
  if (!keeps_source_mode(args)) wanted.ownership.mode = parse_mode(args.mode);
  if (!args.replace && os::exists(wanted.path)) return plan_file(context, args, std::move(wanted));

  if (count_inline_contents(args) > 0) {
    wanted.content = inline_content(context, args);
  } else if (args.source.truthy() || (args.source.is_sequence() && !os::exists(wanted.path))) {
    try {
      take_source(context, args, wanted);
    } catch (const Error& error) {
      if (error.message().starts_with("Local file source")) throw;
      throw Error("Unable to manage file: {}", error.report());
    }
  }
  if (args.ignores_anything()) {
    wanted.equivalent = [&args](const std::string& before, const std::string& after) {
      return args.are_alike(before, after);
    };
  }
  return plan_file(context, args, std::move(wanted));
}

Plan managed(Context& context, const ManagedArgs& args) {
  Plan plan = plan_managed(context, args);
  warn_of_unread_variables(context, args, "file.managed", plan);
  return plan;
}

}  // namespace

Dict variables_of(Context& context, const ManagedArgs& args, const std::string& source) {
  Dict variables{{"name", args.name},
                 {"source", source},
                 {"user", args.wanted_user()},
                 {"group", args.group},
                 {"attrs", args.flags ? Value(*args.flags) : Value()}};
  variables.set("mode", args.mode.is_none() || keeps_source_mode(args) ? args.mode : mode_text(*parse_mode(args.mode)));
  if (!args.owner.is_none()) variables.set("owner", args.owner);
  variables.update(args.other_variables);
  variables.update(template_variables(args.defaults, args.variables));
  if (const Value* gathered = context.cache<Accumulators>().lines.find(args.name))
    variables.set("accumulator", *gathered);
  return variables;
}

SourceFile source_of(Context& context, const ManagedArgs& args) {
  return with_signed_digest(context, choose_source(context, args), args);
}

Plan plan_managed(Context& context, const ManagedArgs& args) {
  check_arguments(args);
  const std::string path = absolute_name(args.name);
  if (!args.create && !os::is_file(path))
    return Plan::nothing(fmt::format("File {} is not present and is not set for creation", args.name));
  Plan plan = plan_content(context, args);
  if (const AttributeArgs attributes = with_label(args, args.selinux); attributes.names_any()) {
    const std::string real = !args.real_name.empty() ? args.real_name
                             : args.follow_symlinks  ? follow_link(path)
                                                     : with_real_folder(path);
    plan_attributes(context, real, attributes, plan);
  }
  return plan;
}

void warn_of_unread_variables(const Context& context, const ManagedArgs& args, std::string_view state, Plan& plan) {
  if (is_set(args.template_name)) return;
  for (const std::string& name : args.other_variables.key_names()) {
    plan.warnings.push_back(unknown_argument_message(context.registry().find_state(state)->signature, name));
  }
}

void declare_file_managed(Module& module) {
  using A = ManagedArgs;
  auto state = module.state("file.managed", &managed, "Give a file its content, owner and mode.");
  state.required("name", &A::name, "The absolute path.")
      .optional("source", &A::source,
                "A salt://, http(s):// or local file, or a list of which the first that exists wins.")
      .optional("contents", &A::contents, "The content, as text or a list of lines.")
      .optional("contents_pillar", &A::contents_pillar, "The pillar key or keys that hold the content.")
      .optional("contents_grains", &A::contents_grains, "The grain or grains that hold the content.")
      .optional("contents_newline", &A::contents_newline, "End such content with a newline.")
      .optional("contents_delimiter", &A::contents_delimiter, "Separates the parts of those keys.")
      .optional("allow_empty", &A::allow_empty, "Accept empty content.")
      .optional("replace", &A::replace, "Change the content of a file that exists.")
      .optional("follow_symlinks", &A::follow_symlinks, "Write to a link's target rather than replace the link.")
      .optional("new_file_diff", &A::new_file_diff, "Report a diff for a new file too.");
  declare_ignore_options(state);
  declare_file_options(declare_template_options(declare_source_options(state)));
  declare_windows_permissions(state)
      .optional("attrs", &A::flags, flags_doc)
      .optional("selinux", &A::selinux, label_doc)
      .keywords("kwargs", &A::other_variables, "More variables for the template.")
      .example(
          "/etc/motd:\n  file.managed:\n    - source: salt://motd.jinja\n    - template: jinja\n    - mode: '0644'");
}

}  // namespace brine::modules
