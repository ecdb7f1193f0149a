#include <algorithm>

#include "base/text.h"
#include "function/registry.h"
#include "modules/file/managed.h"
#include "modules/shared/plan_once.h"
#include "modules/x509/authority.h"
#include "modules/x509/declarations.h"
#include "os/clock.h"

namespace brine::modules {
namespace pki {
namespace {

/// The arguments of file.managed that these states take. Its `encoding` would be another thing.
struct Target : OwnerArgs {
  std::string name;
  Value mode;
  Value dir_mode;
  std::string backup;
  std::string check_cmd;
  std::string tmp_dir;
  std::string tmp_ext;
  bool makedirs = false;
  bool create = true;
  bool follow_symlinks = true;
};

struct StateArgs : Target, SigningArgs, KeyArgs {
  double days_remaining = 90;
  bool renew = false;
  bool overwrite = false;
  Value text;
};

using A = StateArgs;

/// The file of a state, by the rules of file.managed. Its content never shows in a diff.
class ManagedFile {
 public:
  /// `mode` counts when the state gives none.
  ManagedFile(Context& context, const A& args, std::optional<unsigned> mode = {})
      : context_(context),
        args_(std::make_shared<FileArgs>()),
        wanted_{absolute_name(args.name),
                {args.wanted_user(), args.group, args.mode.is_none() ? mode : parse_mode(args.mode)}} {
    args_->name = args.name;
    args_->dir_mode = args.dir_mode;
    args_->backup = args.backup;
    args_->check_cmd = args.check_cmd;
    args_->tmp_dir = args.tmp_dir;
    args_->tmp_ext = args.tmp_ext;
    args_->makedirs = args.makedirs;
    args_->create = args.create;
    args_->follow_symlinks = args.follow_symlinks;
    args_->show_changes = false;
  }

  /// Nothing when there is no file, or only a link that is to be replaced.
  std::optional<std::string> content() const {
    const auto status = args_->follow_symlinks ? os::status(wanted_.path) : os::link_status(wanted_.path);
    if (status && status->is_directory()) throw Error("Specified target {} is a directory", args_->name);
    return status && status->is_file() ? std::optional(os::read_file(wanted_.path)) : std::nullopt;
  }

  std::optional<Plan> plan_if_unwanted() const {
    if (args_->create || os::is_file(wanted_.path)) return std::nullopt;
    return Plan::nothing(fmt::format("File {} is not present and is not set for creation", args_->name));
  }

  /// Without `text`, only for its owner and mode.
  Plan plan(std::optional<std::string> text) const {
    WantedFile wanted = wanted_;
    if (text) wanted.content = Content{.text = std::move(text)};
    Plan plan = plan_file(context_, *args_, std::move(wanted));
    // Its steps refer to these arguments.
    plan.rehearse = [kept = args_](Outcome&) {};
    return plan;
  }

  /// `what` is "certificate" or the like. `make` gives the new content, and is called only in a real run.
  Plan plan(std::string_view what, const Dict& changes, std::function<std::string()> make) const {
    if (changes.empty()) {
      Plan rest = plan(std::nullopt);
      const std::string correct = fmt::format("The {} is in the correct state", what);
      rest.did = correct;
      if (rest.steps.empty()) rest.would = correct;
      return rest;
    }
    const char* verb = changes.contains("created") ? "created" : "recreated";
    return Plan::of(fmt::format("The {} would have been {}", what, verb), fmt::format("The {} has been {}", what, verb),
                    {.changes = changes, .apply = [self = *this, make = std::move(make)](Outcome& outcome) {
                       const Outcome written = perform(self.plan(make()));
                       if (written.result == false) outcome.fail(written.comment);
                     }});
  }

 private:
  Context& context_;
  std::shared_ptr<FileArgs> args_;
  WantedFile wanted_;
};

std::string encoding_of(const std::string& content) { return contains(content, "-----BEGIN") ? "pem" : "der"; }

bool changes_only(const Dict& changes, const Strings& harmless) {
  return std::ranges::all_of(changes.key_names(), [&](const std::string& name) { return contains(harmless, name); });
}

/// A dry run cannot read the keys that earlier states would have made, and presumes a new file. The step reads what
/// it has made, and planning again would find fault with a certificate that is short-lived on purpose.
Plan plan_reading_keys(Context& context, const A& args, std::string_view what, Plan (*plan)(Context&, const A&)) {
  const bool exists = os::is_file(absolute_name(args.name));
  const Change presumed{.would = fmt::format("The {} would have been {}", what, exists ? "recreated" : "created"),
                        .changes = {{exists ? "replaced" : "created", args.name}}};
  Plan result = plan_once(context, presumed, [&context, &args, plan] { return plan(context, args); });
  result.warnings = warnings_about(args.all_options());
  return result;
}

/// Nothing when it is to be overwritten.
std::optional<Key> existing_key(const A& args, const std::string& content, Dict& changes) {
  try {
    return Key::read_private(content, args.passphrase);
  } catch (const KeyError& error) {
    const bool is_key = error.cause != KeyError::Cause::not_a_key;
    changes.set(is_key ? "passphrase" : "replaced", is_key ? Value(true) : Value(args.name));
    if (args.overwrite || content.empty()) return std::nullopt;
    throw Error("{}. Pass overwrite: true to force regeneration",
                !is_key           ? "The existing file does not seem to be a private key formatted as DER or PEM"
                : args.passphrase ? "The provided passphrase cannot decrypt the private key"
                                  : "The existing file is encrypted");
  }
}

Plan private_key_managed(Context& context, const A& args) {
  constexpr unsigned default_mode = 0400;
  check_encoding(args.encoding);
  const ManagedFile file(context, args, default_mode);
  if (auto plan = file.plan_if_unwanted()) return *plan;
  const auto content = file.content();
  Dict changes;
  std::optional<Key> key;
  if (!content || args.renew) {
    changes.set(content ? "replaced" : "created", args.name);
  } else if ((key = existing_key(args, *content, changes))) {
    if (key->was_encrypted() != args.passphrase.has_value()) changes.set("passphrase", true);
    if (key->algorithm() != args.algo) {
      changes.set("algo", args.algo);
    } else if (const auto size = args.size() ? args.size() : Key::check_size(args.algo, {}); key->bits() != size) {
      changes.set("keysize", *size);
    }
    if (encoding_of(*content) != args.encoding) changes.set("encoding", args.encoding);
    if (!changes_only(changes, {"passphrase", "encoding"})) key.reset();
  }
  if (!key) Key::check_size(args.algo, args.size());
  return file.plan("private key", changes, [&args, key] {
    return encoded((key ? *key : Key::generate(args.algo, args.size())).private_block(args.passphrase), args.encoding);
  });
}

Plan plan_request(Context& context, const A& args) {
  check_encoding(args.encoding);
  const ManagedFile file(context, args);
  if (auto plan = file.plan_if_unwanted()) return *plan;
  const auto content = file.content();
  const auto current = content ? request_in(*content) : std::nullopt;
  const Dict options = args.all_options();
  const Certificate draft = draft_request(options, current ? &*current : nullptr);
  Dict changes =
      current ? differences_from(*current, draft, options) : Dict{{content ? "replaced" : "created", args.name}};
  if (current && encoding_of(*content) != args.encoding) changes.set("encoding", args.encoding);
  return file.plan("certificate signing request", changes, [&args, draft, options] {
    return encoded(sign_request(draft, private_key_in(options, "private_key"), draft.digest), args.encoding);
  });
}

/// The certificate in a file and its chain. Adds to `changes` how the file's form differs.
std::vector<Certificate> existing_certificates(const A& args, const std::string& content, Dict& changes) {
  Pkcs12 found{.certificates = certificates_in(content)};
  std::string encoding = encoding_of(content);
  try {
    if (auto bundle = found.certificates.empty() ? read_pkcs12(content, args.pkcs12_passphrase) : std::nullopt) {
      found = std::move(*bundle);
      encoding = "pkcs12";
    }
  } catch (const KeyError&) {
    changes.set("pkcs12_passphrase", true);
    return {};
  }
  if (found.certificates.empty()) {
    changes.set("replaced", args.name);
    return {};
  }
  if (encoding != args.encoding) {
    changes.set("encoding", args.encoding);
  } else if (encoding == "pkcs12" && found.friendly_name != args.pkcs12_friendlyname) {
    changes.set("pkcs12_friendlyname", args.pkcs12_friendlyname);
  }
  const std::vector<Certificate> chain(found.certificates.begin() + 1, found.certificates.end());
  if (!std::ranges::equal(chain, appended_certificates(args), {}, &Certificate::der, &Certificate::der))
    changes.set("additional_certs", true);
  return found.certificates;
}

Plan plan_certificate(Context& context, const A& args) {
  check_encoding(args.encoding, true);
  const ManagedFile file(context, args,
                         args.encoding == "pkcs12" ? std::optional(private_mode_for(args.name)) : std::nullopt);
  if (auto plan = file.plan_if_unwanted()) return *plan;
  const Dict options = args.all_options();
  const Signer signer(context, args.ca_server, args.signing_policy, options);
  const auto content = file.content();
  Dict changes = content ? Dict() : Dict{{"created", args.name}};
  const std::vector<Certificate> found =
      content ? existing_certificates(args, *content, changes) : std::vector<Certificate>();
  if (found.empty()) {
    signer.check();
  } else {
    if (static_cast<double>(found[0].not_after) < os::unix_time() + args.days_remaining * seconds_per_day)
      changes.set("expiration", true);
    changes.update(signer.differences(found[0]));
  }
  const bool is_kept = changes_only(changes, {"additional_certs", "encoding", "pkcs12_friendlyname"});
  return file.plan("certificate", changes, [&args, signer, found, is_kept, options] {
    return encoded(is_kept ? found[0] : signer.sign(found.empty() ? nullptr : found.data()), args, options);
  });
}

Plan request_managed(Context& context, const A& args) {
  return plan_reading_keys(context, args, "certificate signing request", &plan_request);
}
Plan certificate_managed(Context& context, const A& args) {
  return plan_reading_keys(context, args, "certificate", &plan_certificate);
}

Plan plan_pem(Context& context, const A& args) {
  const PemBlock block = pem_entry(args.text);
  const ManagedFile file(
      context, args, block.label.ends_with("PRIVATE KEY") ? std::optional(private_mode_for(args.name)) : std::nullopt);
  return file.plan_if_unwanted().value_or(file.plan(block.text()));
}

Plan pem_managed(Context& context, const A& args) { return plan_reading_keys(context, args, "file", &plan_pem); }

Declaration<A> named(Declaration<A> declaration) {
  return declaration.required("name", &A::name, "The absolute path.");
}

Declaration<A> with_file(Declaration<A> declaration) {
  return declare_windows_permissions(declare_owner_options(declaration))
      .optional("mode", &A::mode, "The permissions, in octal. Without it, others cannot read a private key.")
      .optional("makedirs", &A::makedirs, "Create missing parent folders.")
      .optional("dir_mode", &A::dir_mode, "The permissions of folders that are created.")
      .optional("backup", &A::backup, "`minion` keeps the old contents in the minion's cache.")
      .optional("create", &A::create, "Create a file that is missing.")
      .optional("follow_symlinks", &A::follow_symlinks, "Write to a link's target rather than replace the link.")
      .optional("check_cmd", &A::check_cmd, "A command that is given the new content in a file, and may refuse it.")
      .optional("tmp_dir", &A::tmp_dir, "Where that file is put.")
      .optional("tmp_ext", &A::tmp_ext, "How that file's name ends.")
      .unsupported({"attrs", "selinux", "file_encoding", "encoding_errors"})
      .warns_of_unknown();
}

}  // namespace
}  // namespace pki

void declare_x509_states(Module& module) {
  using namespace pki;
  with_file(with_older_key_options(
                with_key(named(module.state("x509.private_key_managed", &private_key_managed, "Have a private key.")))
                    .optional("new", &A::renew, "Make a new one in any case, as under a `prereq` of its certificate.")
                    .optional("overwrite", &A::overwrite, "Replace a file that cannot be read as a key.")))
      .example("/etc/pki/web.key:\n  x509.private_key_managed:\n    - algo: ec");
  with_file(named(module.state("x509.csr_managed", &request_managed, "Have a certificate signing request."))
                .required("private_key", &A::private_key, "The key that it is for.")
                .optional("encoding", &A::encoding, "pem or der.")
                .keywords("kwargs", &A::options, request_options_doc))
      .example(
          "/etc/pki/web.csr:\n  x509.csr_managed:\n    - private_key: /etc/pki/web.key\n    - CN: web.example.com");
  with_file(with_signing(named(module.state("x509.certificate_managed", &certificate_managed,
                                            "Have a certificate, and renew it in time."))
                             .optional("days_remaining", &A::days_remaining, "Renew it when fewer days are left.")))
      .example(
          "/etc/pki/web.crt:\n  x509.certificate_managed:\n    - ca_server: ca\n    - signing_policy: web\n    - "
          "private_key: /etc/pki/web.key\n    - CN: web.example.com");
  with_file(named(module.state("x509.pem_managed", &pem_managed, "Have a file hold a PEM block, well formed."))
                .required("text", &A::text, "Text or a file, of which the first block is taken."))
      .example(
          "/etc/pki/ca.crt:\n  x509.pem_managed:\n    - text: {{ salt['mine.get']('ca', 'ca_cert')['ca'] | json }}");
}

}  // namespace brine::modules
