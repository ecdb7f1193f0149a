#include <cmath>

#include "base/data.h"
#include "base/digest.h"
#include "base/text.h"
#include "function/plan.h"
#include "function/registry.h"
#include "modules/shared/text_file.h"
#include "modules/shared/tool.h"
#include "modules/x509/files.h"
#include "modules/x509/profile.h"
#include "modules/x509/reports.h"
#include "os/clock.h"
#include "os/path.h"

/// A small certificate authority in a folder, as Salt's `tls` module lays it out.
namespace brine::modules {
namespace {

using namespace pki;

struct TlsArgs {
  std::string ca_name;
  std::string tls_dir = "tls";
  std::int64_t bits = 2048;
  std::int64_t days = default_days_valid;
  std::string common_name = "localhost";
  std::string country = "US";
  std::string state = "Utah";
  std::string locality = "Salt Lake City";
  std::string organization = "SaltStack";
  std::string unit;
  std::string email;
  Value alternative_names;
  std::string base_path;
  std::string ca_filename;
  std::string folder;
  std::string filename;
  std::string digest = "sha256";
  std::string cert_type;
  std::string passphrase;
  std::string certificate;
  std::string date_format = "%Y-%m-%d";
  Value onlyif;
  Value unless;
  bool type_ext = false;
  bool replace = false;
  bool as_text = false;
};

using A = TlsArgs;

constexpr unsigned public_mode = 0644;

/// As in Salt, a `cacert_path` holds for the rest of the job.
struct ChosenBase {
  std::string path;
};

Value base_path(Context& context, const A& args) {
  if (!args.base_path.empty()) context.cache<ChosenBase>().path = args.base_path;
  if (const std::string& chosen = context.cache<ChosenBase>().path; !chosen.empty()) return chosen;
  const Value configured = context.call("config.option", {{"ca.cert_base_path"}});
  return configured.truthy() ? configured : "/etc/pki";
}

std::string ca_folder(Context& context, const A& args) { return base_path(context, args).str() + "/" + args.ca_name; }

/// The path of the CA's certificate and key, without .crt or .key.
std::string ca_stem(Context& context, const A& args) {
  return ca_folder(context, args) + "/" + (args.ca_filename.empty() ? args.ca_name + "_ca_cert" : args.ca_filename);
}

std::string leaf_folder(Context& context, const A& args) {
  return args.folder.empty() ? ca_folder(context, args) + "/certs" : args.folder;
}
std::string typed_name(const A& args) { return args.common_name + (args.type_ext ? "_" + args.cert_type : ""); }
std::string leaf_name(const A& args) { return args.filename.empty() ? typed_name(args) : args.filename; }
std::string leaf_stem(Context& context, const A& args) {
  return os::join_path(leaf_folder(context, args), leaf_name(args));
}

Dict subject_options(const A& args) {
  Dict options{{"digest", args.digest}, {"days_valid", args.days}};
  for (const auto& [field, value] : {std::pair{"C", args.country},
                                     {"ST", args.state},
                                     {"L", args.locality},
                                     {"O", args.organization},
                                     {"OU", args.unit},
                                     {"CN", args.common_name},
                                     {"MAIL", args.email}}) {
    if (!value.empty()) options.set(field, value);
  }
  return options;
}

/// Writes the certificate, and lists it in the index that `openssl ca` reads.
void record(const std::string& folder, const std::string& stem, const Certificate& certificate) {
  save(stem + ".crt", certificate.pem(), false, public_mode);
  std::string subject;
  for (const auto& [field, value] : certificate.subject.fields) subject += fmt::format("/{}={}", field, value);
  append_lines(folder + "/index.txt",
               {fmt::format("V\t{}\t\t{}\tunknown\t{}",
                            os::format_time(static_cast<double>(certificate.not_after), "%y%m%d%H%M%SZ", os::Zone::utc),
                            to_upper(to_hex(certificate.serial)), single_line(subject, "subject"))});
}

bool passes(Context& context, const Value& condition) {
  return condition.is_string() ? !context.call("cmd.retcode", {{condition}, {{"ignore_retcode", true}}}).truthy()
                               : condition.truthy();
}

Value create_ca(Context& context, const A& args) {
  if ((!args.onlyif.is_none() && !passes(context, args.onlyif)) || passes(context, args.unless)) return {};
  const std::string stem = ca_stem(context, args);
  if (!args.replace && os::exists(stem + ".crt"))
    return fmt::format("Certificate for CA named \"{}\" already exists", args.ca_name);
  os::make_directories(ca_folder(context, args));
  // A key that exists is kept, so that what it has signed stays valid.
  if (!os::exists(stem + ".key")) save(stem + ".key", Key::generate("rsa", args.bits).private_block().text(), true);
  Dict options = subject_options(args);
  options.update({{"signing_private_key", os::read_file(stem + ".key")},
                  {"basicConstraints", "critical CA:TRUE, pathlen:0"},
                  {"keyUsage", "critical keyCertSign, cRLSign"},
                  {"subjectKeyIdentifier", "hash"},
                  {"authorityKeyIdentifier", "keyid:always, issuer:always"}});
  record(ca_folder(context, args), stem, issue(options));
  return fmt::format("Created Private Key: \"{0}.key\" Created CA \"{1}\": \"{0}.crt\"", stem, args.ca_name);
}

Dict extensions_for(Context& context, const std::string& kind, const char* stage) {
  const Value& given = context.pillar()["tls.extensions"][kind];
  if (given.truthy()) return given[stage].truthy() ? given[stage].as_dict() : Dict();
  if (std::string_view(stage) == "cert") {
    return kind == "common" ? Dict{{"authorityKeyIdentifier", "keyid,issuer:always"}, {"subjectKeyIdentifier", "hash"}}
                            : Dict();
  }
  if (kind == "common") return {{"basicConstraints", "CA:FALSE"}};
  if (kind == "server") return {{"extendedKeyUsage", "serverAuth"}, {"keyUsage", "digitalSignature, keyEncipherment"}};
  if (kind == "client")
    return {{"extendedKeyUsage", "clientAuth"}, {"keyUsage", "nonRepudiation, digitalSignature, keyEncipherment"}};
  throw Error("The pillar has no tls.extensions:{}", kind);
}

Value get_extensions(Context& context, const A& args) {
  Dict stages;
  for (const char* stage : {"csr", "cert"}) {
    Dict extensions = extensions_for(context, "common", stage);
    extensions.update(extensions_for(context, args.cert_type.empty() ? "server" : args.cert_type, stage));
    stages.set(stage, extensions);
  }
  return stages;
}

Value create_request(Context& context, const A& given) {
  A args = given;
  if (args.cert_type.empty()) args.cert_type = "server";
  if (!os::exists(ca_stem(context, args) + ".crt")) {
    return fmt::format("Certificate for CA named \"{}\" does not exist, please create it first.", args.ca_name);
  }
  const std::string stem = leaf_stem(context, args);
  if (!args.replace && os::exists(stem + ".csr"))
    return fmt::format("Certificate Request \"{}.csr\" already exists", stem);
  const Key key = Key::generate("rsa", args.bits);
  Dict options = subject_options(args);
  options.update(get_extensions(context, args)["csr"].as_dict());
  options.set("private_key", key.private_block().text());
  if (args.alternative_names.truthy()) options.set("subjectAltName", args.alternative_names);
  const PemBlock request = sign_request(draft_request(options), key, args.digest);
  os::make_directories(leaf_folder(context, args));
  save(stem + ".key", key.private_block().text(), true);
  save(stem + ".csr", request.text(), false, public_mode);
  return fmt::format("Created Private Key: \"{0}.key\" Created CSR for \"{1}\": \"{0}.csr\"", stem, args.common_name);
}

Value create_self_signed(Context& context, const A& given) {
  A args = given;
  args.ca_name = args.tls_dir;
  const std::string stem = leaf_stem(context, args);
  if (!args.replace && os::exists(stem + ".crt"))
    return fmt::format("Certificate \"{}\" already exists", leaf_name(args));
  const std::string key = Key::generate("rsa", args.bits).private_block().text();
  Dict options = subject_options(args);
  options.set("signing_private_key", key);
  const Certificate certificate = issue(options);
  os::make_directories(leaf_folder(context, args));
  save(stem + ".key", key, true);
  record(ca_folder(context, args), stem, certificate);
  return fmt::format("Created Private Key: \"{0}.key\" Created Certificate: \"{0}.crt\"", stem);
}

Value refusal(Context& context, std::string comment) {
  report_failure(context);
  return Dict{{"retcode", 1}, {"comment", std::move(comment)}};
}

Value create_ca_signed(Context& context, const A& args) {
  if (args.type_ext && args.cert_type.empty()) throw Error("type_ext needs a cert_type");
  const std::string stem = leaf_stem(context, args);
  const std::string authority = ca_stem(context, args);
  const std::string request_path = os::join_path(leaf_folder(context, args), typed_name(args) + ".csr");
  if (!args.replace && os::exists(stem + ".crt"))
    return fmt::format("Certificate \"{}\" already exists", leaf_name(args));
  if (!os::exists(authority + ".crt") || !os::exists(authority + ".key"))
    return refusal(context, fmt::format("There is no CA named \"{}\"", args.ca_name));
  if (!os::exists(request_path))
    return refusal(context, fmt::format("There is no CSR that matches the CN \"{}\"", leaf_name(args)));
  Certificate draft = read_request(os::read_file(request_path));
  draft.issuer = read_certificate(os::read_file(authority + ".crt")).subject;
  draft.serial = random_serial();
  draft.not_before = static_cast<std::int64_t>(os::unix_time());
  draft.not_after = draft.not_before + args.days * seconds_per_day;
  record(ca_folder(context, args), stem,
         sign_certificate(draft, Key::read_private(os::read_file(authority + ".key"), {}), args.digest));
  return fmt::format("Created Certificate for \"{}\": \"{}.crt\"", args.common_name, stem);
}

Value create_pkcs12(Context& context, const A& args) {
  const std::string stem = leaf_stem(context, args);
  const std::string authority = ca_stem(context, args) + ".crt";
  if (!args.replace && os::exists(stem + ".p12"))
    return fmt::format("Certificate \"{}\" already exists", args.common_name);
  if (!os::exists(authority)) return fmt::format("There is no CA named \"{}\"", args.ca_name);
  if (!os::exists(stem + ".crt") || !os::exists(stem + ".key"))
    return fmt::format("There is no certificate that matches the CN \"{}\"", args.common_name);
  const Pkcs12 bundle{{read_certificate(os::read_file(stem + ".crt")), read_certificate(os::read_file(authority))},
                      args.common_name};
  const Passphrase passphrase = args.passphrase.empty() ? Passphrase() : args.passphrase;
  save(stem + ".p12", write_pkcs12(bundle, Key::read_private(os::read_file(stem + ".key"), {}), passphrase, false),
       true);
  return fmt::format("Created PKCS#12 Certificate for \"{}\": \"{}.p12\"", args.common_name, stem);
}

Value path_or_text(const A& args, const std::string& path) {
  if (!os::exists(path)) throw Error("Certificate does not exist: {}", path);
  return args.as_text ? os::read_file(path) : path;
}

Value ca_exists(Context& context, const A& args) { return os::exists(ca_stem(context, args) + ".crt"); }
Value get_ca(Context& context, const A& args) { return path_or_text(args, ca_stem(context, args) + ".crt"); }
Value get_certificate(Context& context, const A& args) { return path_or_text(args, leaf_stem(context, args) + ".crt"); }
Value get_key(Context& context, const A& args) { return path_or_text(args, leaf_stem(context, args) + ".key"); }

Certificate certificate_at(const std::string& source) {
  return read_certificate(contains(source, "-----BEGIN") ? source : os::read_file(source));
}
Value cert_info(Context&, const A& args) { return tls_report(certificate_at(args.certificate), args.digest); }

Value expiration_date(Context&, const A& args) {
  return os::format_time(static_cast<double>(certificate_at(args.certificate).not_after), args.date_format,
                         os::Zone::utc);
}

struct ValidityArgs {
  std::string name;
  double weeks = 0;
  double days = 0;
  double hours = 0;
  double minutes = 0;
  double seconds = 0;
};

/// As Python prints a timedelta, in whole seconds.
std::string duration_text(double duration) {
  const auto seconds = std::llround(duration);
  const auto days = seconds / seconds_per_day;
  return fmt::format("{}{}:{:02}:{:02}", days == 0 ? "" : fmt::format("{} day{}, ", days, days == 1 ? "" : "s"),
                     seconds % seconds_per_day / 3600, seconds / 60 % 60, seconds % 60);
}

Plan valid_certificate(Context&, const ValidityArgs& args) {
  const Certificate certificate = certificate_at(args.name);
  const double left = static_cast<double>(certificate.not_after) - os::unix_time();
  const double needed = (((args.weeks * 7 + args.days) * 24 + args.hours) * 60 + args.minutes) * 60 + args.seconds;
  if (os::unix_time() < static_cast<double>(certificate.not_before)) throw Error("Certificate is not yet valid");
  if (left < 0) throw Error("Certificate is expired");
  if (left < needed)
    throw Error("Certificate will expire in {}, which is less than {}", duration_text(left), duration_text(needed));
  return Plan::nothing("Certificate is valid for " + duration_text(left));
}

using D = Declaration<A>;

D of_ca(D declaration) { return declaration.required("ca_name", &A::ca_name, "The authority."); }
D with_base(D declaration) {
  return declaration.optional("cacert_path", &A::base_path,
                              "The folder of the authorities. Default: `ca.cert_base_path`, or /etc/pki.");
}
D with_ca_file(D declaration) {
  return with_base(declaration)
      .optional("ca_filename", &A::ca_filename, "The name of its files. Default: NAME_ca_cert.");
}
D with_bits(D declaration) { return declaration.optional("bits", &A::bits, "The size of the RSA key."); }
D with_days(D declaration) { return declaration.optional("days", &A::days, "How long it is valid."); }
D with_digest(D declaration) { return declaration.optional("digest", &A::digest, "The hash."); }
D with_replace(D declaration) { return declaration.optional("replace", &A::replace, "Even if it exists."); }
D with_name(D declaration) { return declaration.optional("CN", &A::common_name, "The common name."); }
D with_text(D declaration) {
  return with_base(declaration.optional("as_text", &A::as_text, "Return the content, not the path."));
}

D with_subject(D declaration) {
  return with_name(declaration)
      .optional("C", &A::country, "The country.")
      .optional("ST", &A::state, "The state.")
      .optional("L", &A::locality, "The town.")
      .optional("O", &A::organization, "The organisation.")
      .optional("OU", &A::unit, "Its unit.")
      .optional("emailAddress", &A::email, "The mail address.");
}

}  // namespace

void declare_tls(Module& module) {
  constexpr std::string_view filename_doc = "The name of the files. Default: the common name.";
  constexpr std::string_view folder_doc = "Their folder. Default: `certs` in that of the authority.";
  constexpr std::string_view type_doc = "server, client, or an entry of the pillar `tls.extensions`.";
  constexpr std::string_view type_ext_doc = "Add that to the name of the files.";
  constexpr std::string_view certificate_doc = "A file, or PEM text.";
  with_replace(
      with_digest(with_ca_file(with_subject(with_days(with_bits(of_ca(module.function(
                                                "tls.create_ca", &create_ca, "Make a certificate authority.")))))
                                   .unsupported({"fixmode"})))
          .optional("onlyif", &A::onlyif, "A command that must succeed first.")
          .optional("unless", &A::unless, "A command that must fail first."))
      .example("salt 'ca' tls.create_ca office CN='Office CA' days=3650");
  with_replace(
      with_digest(with_ca_file(
                      with_subject(with_bits(of_ca(module.function("tls.create_csr", &create_request,
                                                                   "Make a key and a signing request."))))
                          .optional("subjectAltName", &A::alternative_names, "Such as [DNS:example.com, IP:10.0.0.1]."))
                      .optional("csr_path", &A::folder, folder_doc)
                      .optional("csr_filename", &A::filename, filename_doc))
          .optional("type_ext", &A::type_ext, type_ext_doc)
          .optional("cert_type", &A::cert_type, type_doc));
  with_replace(with_digest(with_ca_file(with_days(of_ca(module.function("tls.create_ca_signed_cert", &create_ca_signed,
                                                                        "Sign a request that tls.create_csr made."))
                                                      .required("CN", &A::common_name, "Its common name.")))
                               .optional("cert_path", &A::folder, folder_doc)
                               .optional("cert_filename", &A::filename, filename_doc))
                   .optional("cert_type", &A::cert_type, type_doc)
                   .optional("type_ext", &A::type_ext, type_ext_doc));
  with_replace(with_digest(with_base(with_subject(with_days(
                                         with_bits(module
                                                       .function("tls.create_self_signed_cert", &create_self_signed,
                                                                 "Make a key, and a certificate that it signs itself.")
                                                       .optional("tls_dir", &A::tls_dir,
                                                                 "Their folder, beside those of the authorities.")))))
                               .optional("cert_filename", &A::filename, filename_doc)))
      .example("salt '*' tls.create_self_signed_cert CN=web.example.com");
  with_replace(with_base(of_ca(module.function("tls.create_pkcs12", &create_pkcs12,
                                               "Put a certificate, its key and its authority into one file."))
                             .required("CN", &A::common_name, "Its common name.")
                             .optional("passphrase", &A::passphrase, "Encrypts the file.")));
  with_ca_file(of_ca(module.function("tls.ca_exists", &ca_exists, "Return whether an authority exists.")));
  with_text(of_ca(module.function("tls.get_ca", &get_ca, "Return the certificate of an authority.")));
  with_text(with_name(of_ca(module.function("tls.get_ca_signed_cert", &get_certificate,
                                            "Return a certificate that an authority has signed."))))
      .optional("cert_filename", &A::filename, filename_doc);
  with_text(
      with_name(of_ca(module.function("tls.get_ca_signed_key", &get_key, "Return the key of such a certificate."))))
      .optional("key_filename", &A::filename, filename_doc);
  with_base(module.function("tls.cert_base_path", &base_path, "Return the folder of the authorities."));
  module.function_alias("tls.set_ca_path", "tls.cert_base_path");
  module.function("tls.get_extensions", &get_extensions, "Return the extensions for a kind of certificate.")
      .required("cert_type", &A::cert_type, type_doc);
  with_digest(module.function("tls.cert_info", &cert_info, "Describe a certificate.")
                  .required("cert", &A::certificate, certificate_doc));
  module.function("tls.get_expiration_date", &expiration_date, "Return when a certificate expires.")
      .required("cert", &A::certificate, certificate_doc)
      .optional("date_format", &A::date_format, "As strftime takes it.");

  using V = ValidityArgs;
  module.state("tls.valid_certificate", &valid_certificate, "Check that a certificate is valid now, and for some time.")
      .required("name", &V::name, "Its file.")
      .optional("weeks", &V::weeks, "Weeks that must be left.")
      .optional("days", &V::days, "And days.")
      .optional("hours", &V::hours, "And hours.")
      .optional("minutes", &V::minutes, "And minutes.")
      .optional("seconds", &V::seconds, "And seconds.")
      .example("/etc/pki/web.crt:\n  tls.valid_certificate:\n    - weeks: 2");
}

}  // namespace brine::modules
