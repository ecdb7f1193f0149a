#pragma once

#include <type_traits>

#include "function/declaration.h"
#include "modules/file/attributes.h"
#include "modules/file/content.h"
#include "modules/file/signature.h"
#include "modules/shared/diff.h"
#include "modules/shared/source.h"

namespace brine::modules {

struct TemplateArgs {
  std::string template_name;
  Dict defaults;
  Dict variables;
};

struct ManagedArgs : FileArgs, SourceArgs, SignatureArgs, AttributeArgs, TemplateArgs, IgnoreArgs {
  bool replace = true;
  Value contents;
  Value contents_pillar;
  Value contents_grains;
  bool contents_newline = true;
  std::string contents_delimiter = ":";
  bool allow_empty = true;
  Value selinux;
  Dict other_variables;
};

/// The state file.managed. `args` must outlive the plan.
Plan plan_managed(Context& context, const ManagedArgs& args);

/// The file that `args.source` names, with the digest that a signed checksum file gives.
SourceFile source_of(Context& context, const ManagedArgs& args);
/// The variables with which a source or contents are rendered.
Dict variables_of(Context& context, const ManagedArgs& args, const std::string& source);

/// With no template to read them, the other variables are slips.
void warn_of_unread_variables(const Context& context, const ManagedArgs& args, std::string_view state, Plan& plan);

/// What file.accumulated has gathered during this run.
struct Accumulators {
  Dict lines;    // by file, then by accumulator
  Dict readers;  // the same way, the ids of the states that each is meant for
};

template <class A>
Declaration<A>& declare_template_options(Declaration<A>& declaration) {
  return declaration.optional("template", &A::template_name, "The template language of the source: jinja, py or mako.")
      .optional("defaults", &A::defaults, "Default variables of the template.")
      .optional("context", &A::variables, "Variables of the template, over the defaults.");
}

template <class A>
Declaration<A>& declare_source_options(Declaration<A>& declaration) {
  declaration.optional("source_hash", &A::source_hash, "The source's digest, or the address of a checksum file.")
      .optional("source_hash_name", &A::source_hash_name, "The entry to use in that checksum file.")
      .optional("keep_source", &A::keep_source, "Keep a download in the minion's cache.")
      .optional("skip_verify", &A::skip_verify, "Accept a download without a digest.")
      .optional("verify_ssl", &A::verify_ssl, "Check the server's certificate.")
      .optional("use_etag", &A::use_etag, "Download again only when the server's ETag changes; needs no digest.");
  if constexpr (std::is_base_of_v<SignatureArgs, A>) {
    return declare_signers(declaration.optional("signature", &A::signature, signature_doc))
        .optional("sig_backend", &A::backend, signature_backend_doc);
  } else {
    return declaration
        .unsupported({"signature", "source_hash_sig", "signed_by_any", "signed_by_all", "keyring", "gnupghome"})
        .inert({"sig_backend"}, "It matters only with a signature.");
  }
}

template <class A>
Declaration<A>& declare_owner_options(Declaration<A>& declaration) {
  return declaration.optional("user", &A::user, "The owner.")
      .optional("owner", &A::owner, "Another name for `user`.")
      .optional("group", &A::group, "The group.");
}

/// How content is written and reported.
template <class A>
Declaration<A>& declare_writing_options(Declaration<A>& declaration) {
  return declaration.optional("backup", &A::backup, "`minion` keeps the old contents in the minion's cache.")
      .optional("show_changes", &A::show_changes, "Report a diff.")
      .optional("create", &A::create, "Create a file that is missing.")
      .optional("encoding", &A::encoding, "The encoding to write text in.")
      .optional("encoding_errors", &A::encoding_errors,
                "strict, ignore, replace, xmlcharrefreplace or backslashreplace.");
}

template <class A>
Declaration<A>& declare_file_options(Declaration<A>& declaration) {
  declare_owner_options(declaration)
      .optional("mode", &A::mode, "The permissions, in octal.")
      .optional("makedirs", &A::makedirs, "Create missing parent folders.")
      .optional("dir_mode", &A::dir_mode, "The permissions of folders that are created.")
      .optional("check_cmd", &A::check_cmd, "A command that is given the new content in a file, and may refuse it.")
      .optional("tmp_dir", &A::tmp_dir, "Where that file is put.")
      .optional("tmp_ext", &A::tmp_ext, "How that file's name ends.");
  return declare_writing_options(declaration);
}

template <class A>
Declaration<A>& declare_ignore_options(Declaration<A>& declaration) {
  return declaration
      .optional("ignore_ordering", &A::ignore_ordering, "A new order of lines is no change that other states react to.")
      .optional("ignore_whitespace", &A::ignore_whitespace, "Nor are blank lines, or white space at the ends of lines.")
      .optional("ignore_comment_characters", &A::ignore_comment_characters, "Nor is what follows these marks.");
}

template <class A>
Declaration<A>& declare_windows_permissions(Declaration<A>& declaration) {
  return declaration.inert({"win_owner", "win_perms", "win_deny_perms", "win_inheritance", "win_perms_reset"},
                           "Only Windows uses it.");
}

}  // namespace brine::modules
