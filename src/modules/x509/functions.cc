#include "base/digest.h"
#include "base/log.h"
#include "base/text.h"
#include "function/registry.h"
#include "modules/x509/authority.h"
#include "modules/x509/declarations.h"
#include "modules/x509/reports.h"
#include "os/clock.h"
#include "os/files.h"

namespace brine::modules {
namespace pki {
namespace {

struct FunctionArgs : SigningArgs, KeyArgs {
  Value source;
  Value other;
  Passphrase source_passphrase;
  std::string path;
  std::string pem_type;
  double days = 0;
  bool overwrite = true;
  bool raw = false;
  bool for_policy = false;
};

using A = FunctionArgs;

/// The setting `features: {x509_v2: False}` asks for the reports of the older module.
bool wants_older_reports(const Context& context) {
  return context.config().all()["features"]["x509_v2"] == Value(false);
}

Certificate certificate_of(const A& args) { return read_certificate(material_of(args.source, "certificate")); }
Key key_of(const A& args, const Passphrase& passphrase) {
  return Key::read_private(material_of(args.source, "private key"), passphrase);
}

/// Returns what was made, or writes it to `path`.
Value deliver(const A& args, const std::string& content, std::string_view what, bool is_secret) {
  if (args.path.empty())
    return args.raw ? Value::bytes(content) : Value(args.encoding == "pem" ? content : base64_encode(content));
  save(args.path, content, is_secret);
  return fmt::format("{} written to {}", args.encoding == "pem" ? "PEM" : what, args.path);
}

Dict checked_options(const A& args) {
  Dict options = args.all_options();
  for (const std::string& warning : warnings_about(options)) log::warning("{}", warning);
  return options;
}

Value create_private_key(Context&, const A& args) {
  return deliver(args, encoded(Key::generate(args.algo, args.size()).private_block(args.passphrase), args.encoding),
                 "Key", true);
}

Value encode_private_key(Context&, const A& args) {
  return deliver(args, encoded(key_of(args, args.source_passphrase).private_block(args.passphrase), args.encoding),
                 "Key", true);
}

Value create_request(Context&, const A& args) {
  const Dict options = checked_options(args);
  const PemBlock request =
      sign_request(draft_request(options), private_key_in(options, "private_key"), digest_in(options));
  return deliver(args, encoded(request, args.encoding), "CSR", false);
}

Value encode_request(Context&, const A& args) {
  return deliver(args,
                 encoded({"CERTIFICATE REQUEST", read_request(material_of(args.source, "csr")).der}, args.encoding),
                 "CSR", false);
}

Value create_certificate(Context& context, const A& args) {
  check_encoding(args.encoding, true);
  if (!args.path.empty() && !args.overwrite && os::is_file(args.path)) {
    return fmt::format("The file at {} exists and overwrite was set to false", args.path);
  }
  const Dict options = checked_options(args);
  const Certificate certificate = Signer(context, args.ca_server, args.signing_policy, options).sign(nullptr);
  return deliver(args, encoded(certificate, args, options), "Certificate", args.encoding == "pkcs12");
}

Value encode_certificate(Context&, const A& args) {
  return deliver(args, encoded(certificate_of(args), args, args.all_options()), "Certificate", false);
}

Value sign_for_peer(Context& context, const A& args) {
  return answer_request(context, args.source, args.options, args.for_policy);
}

Value signing_policy(Context& context, const A& args) {
  return Signer(context, args.ca_server, args.signing_policy, {}).policy();
}

Value read(Context& context, const A& args) {
  return (wants_older_reports(context) ? older_certificate_report : certificate_report)(certificate_of(args));
}

Value read_csr(Context& context, const A& args) {
  return (wants_older_reports(context) ? older_request_report
                                       : request_report)(read_request(material_of(args.source, "csr")));
}

Value get_pem_entry(Context&, const A& args) { return pem_entry(args.source, args.pem_type).text(); }

/// Passes over the files that hold something else.
template <Value (*function)(Context&, const A&)>
Value for_each_file(Context& context, const A& args) {
  Dict results;
  A one;
  for (const std::string& path : os::glob_paths(args.path)) {
    one.source = path;
    try {
      if (os::is_file(path)) results.set(path, function(context, one));
    } catch (const Error& error) {
      log::debug("{}: {}", path, error.message());
    }
  }
  return results;
}

Value write_pem(Context&, const A& args) {
  std::string text = pem_entry(args.source, args.pem_type).text();
  if (args.pem_type == "CERTIFICATE" && !args.overwrite) {
    for (const PemBlock& block : pem_blocks(os::read_file_if_exists(args.path).value_or(""))) {
      if (block.label.ends_with("PRIVATE KEY")) text.insert(0, block.text());
      if (block.label == "DH PARAMETERS") text += block.text();
    }
  }
  save(args.path, text, contains(text, "PRIVATE KEY-----"));
  return "PEM written to " + args.path;
}

Value public_key(Context&, const A& args) {
  return public_pem(public_key_in(material_of(args.source, "key"), args.passphrase));
}

Value key_size(Context&, const A& args) {
  const auto bits = key_of(args, args.passphrase).bits();
  return bits ? Value(*bits) : Value();
}

Value verify_key(Context&, const A& args) {
  return key_of(args, args.passphrase).public_der() == public_key_in(material_of(args.other, "public key"));
}

Value verify_signature(Context&, const A& args) {
  return is_signed_by(
      certificate_of(args),
      public_key_in(material_of(args.other.is_none() ? args.source : args.other, "key"), args.passphrase));
}

Value expires(Context&, const A& args) {
  return static_cast<double>(certificate_of(args).not_after) <= os::unix_time() + args.days * seconds_per_day;
}

Dict expiry_report(Context& context, const A& args, const char* verdict) {
  Dict report;
  if (!contains(args.source.str(), "\n") && os::is_file(args.source.str())) report.set("path", args.source);
  if (const std::string name = certificate_of(args).subject.get("CN"); !name.empty()) report.set("cn", name);
  report.set(verdict, expires(context, args));
  return report;
}

Value expired(Context& context, const A& args) { return expiry_report(context, args, "expired"); }

Value will_expire(Context& context, const A& args) {
  Dict report{{"check_days", static_cast<std::int64_t>(args.days)}};
  report.update(expiry_report(context, args, "will_expire"));
  return report;
}

Declaration<A> of_certificate(Declaration<A> declaration) {
  return declaration.required("certificate", &A::source, "A file, or the certificate itself.");
}
Declaration<A> of_key(Declaration<A> declaration) {
  return declaration.required("private_key", &A::source, "A file, or the key itself.");
}
Declaration<A> with_raw(Declaration<A> declaration) {
  return declaration.optional("raw", &A::raw, "Return bytes, not PEM text or base64.");
}
Declaration<A> with_path(Declaration<A> declaration) {
  return with_raw(declaration.optional("path", &A::path, "A file to write it to."));
}

}  // namespace

Dict SigningArgs::all_options() const {
  Dict all = normalized(options);
  if (!private_key.is_none()) all.set("private_key", private_key);
  return all;
}

Strings warnings_about(const Dict& options) {
  Strings warnings;
  for (const std::string& name : unknown_options(options))
    warnings.push_back(fmt::format("x509 has no option '{}', so it was ignored", name));
  return warnings;
}

}  // namespace pki

void declare_x509_functions(Module& module) {
  using namespace pki;
  constexpr std::string_view passphrase_doc = "Decrypts a private key.";
  constexpr std::string_view encoding_doc = "pem or der.";
  with_older_key_options(
      with_path(with_key(module.function("x509.create_private_key", &create_private_key, "Make a private key."))))
      .example("salt '*' x509.create_private_key algo=ec path=/etc/pki/web.key");
  with_raw(
      of_key(module.function("x509.encode_private_key", &encode_private_key, "Return a private key in another form."))
          .optional("encoding", &A::encoding, encoding_doc)
          .optional("passphrase", &A::passphrase, "Encrypts the result.")
          .optional("private_key_passphrase", &A::source_passphrase, passphrase_doc));
  with_path(module.function("x509.create_csr", &create_request, "Make a certificate signing request.")
                .required("private_key", &A::private_key, "The key that it is for.")
                .optional("encoding", &A::encoding, encoding_doc)
                .keywords("kwargs", &A::options, request_options_doc));
  with_raw(module.function("x509.encode_csr", &encode_request, "Return a signing request in another form.")
               .required("csr", &A::source, "A file, or the request itself.")
               .optional("encoding", &A::encoding, encoding_doc));
  with_path(with_signing(module.function("x509.create_certificate", &create_certificate, "Make a certificate.")))
      .optional("overwrite", &A::overwrite, "Replace the file at `path`.")
      .unsupported({"testrun"})
      .example("salt '*' x509.create_certificate signing_private_key=/etc/pki/web.key CN=web path=/etc/pki/web.crt");
  with_raw(with_encoding(of_certificate(module.function("x509.encode_certificate", &encode_certificate,
                                                        "Return a certificate in another form."))))
      .keywords("kwargs", &A::options, "For PKCS #12, private_key and private_key_passphrase.");
  module
      .function("x509.sign_remote_certificate", &sign_for_peer,
                "Sign for another minion, which calls this through `publish`.")
      .required("signing_policy", &A::source, "The policy. The older module sends all its options here.")
      .optional("kwargs", &A::options, "The options of the certificate.")
      .optional("get_signing_policy_only", &A::for_policy, "Return the policy, without its key.");
  module.function("x509.get_signing_policy", &signing_policy, "Return a signing policy.")
      .required("signing_policy", &A::signing_policy, "Its name.")
      .optional("ca_server", &A::ca_server, "The minion to ask for it.");

  of_certificate(module.function("x509.read_certificate", &read, "Describe a certificate."))
      .example("salt '*' x509.read_certificate /etc/pki/web.crt");
  module.function("x509.read_certificates", &for_each_file<&read>, "Describe certificates, by path.")
      .required("glob_path", &A::path, "A pattern of paths.");
  module.function("x509.read_csr", &read_csr, "Describe a signing request.")
      .required("csr", &A::source, "A file, or the request itself.");
  module.function("x509.get_pem_entry", &get_pem_entry, "Return the first PEM block, well formed.")
      .required("text", &A::source, "A file, or text.")
      .optional("pem_type", &A::pem_type, "A pattern for its label, such as CERTIFICATE.");
  module
      .function("x509.get_pem_entries", &for_each_file<&get_pem_entry>, "Return the first PEM block of files, by path.")
      .required("glob_path", &A::path, "A pattern of paths.");
  module.function("x509.write_pem", &write_pem, "Write a PEM block to a file, which is private if it is new.")
      .required("text", &A::source, "A file, or text.")
      .required("path", &A::path, "Where to write it.")
      .optional("overwrite", &A::overwrite, "False keeps the key and the DH parameters that lie beside a CERTIFICATE.")
      .optional("pem_type", &A::pem_type, "A pattern for its label.");
  module.function("x509.get_public_key", &public_key, "Return the public key of a key, a certificate or a request.")
      .required("key", &A::source, "A file, or its content.")
      .optional("passphrase", &A::passphrase, passphrase_doc)
      .inert({"asObj"}, "Salt no longer uses it either.");
  of_key(module.function("x509.get_private_key_size", &key_size, "Return the bits of a key."))
      .optional("passphrase", &A::passphrase, passphrase_doc);
  of_key(
      module.function("x509.verify_private_key", &verify_key, "Return whether a private key belongs to a public one."))
      .required("public_key", &A::other, "A key, a certificate or a request.")
      .optional("passphrase", &A::passphrase, passphrase_doc);
  of_certificate(
      module.function("x509.verify_signature", &verify_signature, "Return whether a key signed a certificate."))
      .optional("signing_pub_key", &A::other, "A key or a certificate. Default: the certificate's own key.")
      .optional("signing_pub_key_passphrase", &A::passphrase, passphrase_doc);
  of_certificate(module.function("x509.expires", &expires, "Return whether a certificate has expired by then."))
      .optional("days", &A::days, "Days from now.");
  of_certificate(module.function("x509.expired", &expired, "Say whether a certificate has expired."));
  of_certificate(module.function("x509.will_expire", &will_expire, "Say whether a certificate will have expired."))
      .required("days", &A::days, "Days from now.");
}

}  // namespace brine::modules
