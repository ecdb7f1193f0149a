#include "modules/x509/reports.h"

#include <algorithm>

#include "base/digest.h"
#include "base/regex.h"
#include "base/text.h"
#include "modules/x509/profile.h"
#include "os/clock.h"

namespace brine::modules::pki {
namespace {

std::string hash_of(std::string_view algorithm, const std::string& data) {
  Digest digest(algorithm);
  digest.update(data);
  return digest.finish();
}

std::string fingerprint(const Certificate& certificate, std::string_view algorithm) {
  return pretty_hex(hash_of(algorithm, certificate.der));
}

std::string date_of(std::int64_t time) {
  return os::format_time(static_cast<double>(time), "%Y-%m-%d %H:%M:%S", os::Zone::utc);
}

Dict fields_of(const Name& name) {
  Dict fields;
  for (const auto& [option, field] : subject_fields()) {
    if (const std::string value = name.get(field.str()); !value.empty()) fields.set(option, value);
  }
  return fields;
}

/// Not OpenSSL's hash of a name, which folds its letter case first.
std::string hash_of(const Name& name) {
  std::string start = hash_of("sha1", name.der).substr(0, 4);
  std::ranges::reverse(start);
  return pretty_hex(start);
}

Value first_group(const char* pattern, const std::string& text) {
  const auto match = Regex(pattern, {.multiline = true}).search(text);
  return match ? Value((*match)[1]) : Value();
}

Strings listed_in(const Extension& extension) { return split(strip(extension.text), ", "); }

Dict details_of(const Extension& extension) {
  const std::string& text = extension.text;
  if (extension.name == "basicConstraints") {
    const auto length = parse_int(first_group(R"(pathlen:(\d+))", text).str());
    return {{"ca", contains(text, "CA:TRUE")}, {"pathlen", length ? Value(*length) : Value()}};
  }
  if (extension.name == "keyUsage") {
    const std::string usages = replace_all(replace_all(to_lower(text), " ", ""), "certificate", "keycert");
    Dict flags;
    for (const char* usage : {"cRLSign", "dataEncipherment", "decipherOnly", "digitalSignature", "encipherOnly",
                              "keyAgreement", "keyCertSign", "keyEncipherment", "nonRepudiation"}) {
      flags.set(usage, contains(usages, to_lower(usage)));
    }
    return flags;
  }
  if (extension.name == "authorityKeyIdentifier") {
    const Value issuer = first_group("^DirName:/(.*)", text);
    Strings fields = split(issuer.str(), "/");
    std::ranges::reverse(fields);
    return {{"keyid", first_group("^(?:keyid:)?([0-9A-F:]{2,})$", text)},
            {"issuer", issuer.is_none() ? Value() : Value(List{"dirName:" + join(fields, ",")})},
            {"issuer_sn", first_group("^serial:(.*)", text)}};
  }
  Strings items = listed_in(extension);
  if (extension.name == "extendedKeyUsage") {
    for (std::string& usage : items) usage = short_name_of(usage);
  } else if (extension.name.ends_with("AltName")) {
    for (std::string& name : items) name = replace_all(replace_all(name, "IP Address:", "IP:"), "email:", "mail:");
  } else if (extension.name != "tlsfeature") {
    return {{"value", extension.name == "noCheck" ? Value(true) : Value(strip(text))}};
  }
  return {{"value", items}};
}

Dict extensions_of(const Certificate& certificate) {
  Dict extensions;
  for (const std::string& name : extension_names()) {
    const Extension* extension = certificate.find(name);
    if (!extension) continue;
    Dict details{{"critical", extension->critical}};
    details.update(details_of(*extension));
    extensions.set(name, details);
  }
  return extensions;
}

Dict key_and_subject_of(const Certificate& certificate) {
  const auto key = Key::read_public(certificate.public_key);
  return {{"key_size", key && key->bits() ? Value(*key->bits()) : Value()},
          {"key_type", key ? Value(key->algorithm()) : Value()},
          {"subject", fields_of(certificate.subject)},
          {"subject_hash", hash_of(certificate.subject)},
          {"subject_str", text_of(certificate.subject)}};
}

Dict older_fields_of(const Name& name) {
  Dict fields;
  for (const auto& [field, value] : name.fields)
    fields.set(field == "ST" ? "SP" : field == "emailAddress" ? "Email" : field, value);
  return fields;
}

std::string older_hash_of(const Name& name) {
  const std::string digits = fmt::format("{:x}", name.hash);
  return pretty_hex(inline_material(std::string(digits.size() % 2, '0') + digits, "hash"));
}

Dict older_extensions_of(const Certificate& certificate) {
  Dict extensions;
  for (const Extension& extension : certificate.extensions)
    extensions.set(extension.name, (extension.critical ? "critical " : "") + extension.text);
  return extensions;
}

Dict plain_fields_of(const Name& name) {
  Dict fields;
  for (const auto& [field, value] : name.fields) fields.set(field, value);
  return fields;
}

}  // namespace

std::string public_pem(const std::string& der) { return PemBlock{"PUBLIC KEY", der}.text(); }

Strings alternative_names(const Certificate& certificate) {
  const Extension* extension = certificate.find("subjectAltName");
  Strings names;
  for (const std::string& entry : extension ? listed_in(*extension) : Strings()) {
    if (entry.starts_with("DNS:") || entry.starts_with("IP Address:")) names.push_back(split(entry, ":", 1).back());
  }
  return names;
}

Dict certificate_report(const Certificate& certificate) {
  Dict report{{"version", certificate.version}};
  report.update(key_and_subject_of(certificate));
  report.update({{"serial_number", pretty_hex(certificate.serial)},
                 {"fingerprints", Dict{{"sha1", fingerprint(certificate, "sha1")},
                                       {"sha256", fingerprint(certificate, "sha256")},
                                       {"md5", fingerprint(certificate, "md5")}}},
                 {"issuer", fields_of(certificate.issuer)},
                 {"issuer_hash", hash_of(certificate.issuer)},
                 {"issuer_str", text_of(certificate.issuer)},
                 {"not_before", date_of(certificate.not_before)},
                 {"not_after", date_of(certificate.not_after)},
                 {"public_key", public_pem(certificate.public_key)},
                 {"extensions", extensions_of(certificate)},
                 {"signature_algorithm", to_lower(certificate.signature_algorithm).starts_with("ed")
                                             ? to_lower(certificate.signature_algorithm)
                                             : certificate.signature_algorithm}});
  return report;
}

Dict request_report(const Certificate& request) {
  Dict report = key_and_subject_of(request);
  report.set("public_key_hash", make_extension("subjectKeyIdentifier", "hash", request, request).text);
  report.set("extensions", extensions_of(request));
  return report;
}

Dict older_certificate_report(const Certificate& certificate) {
  Dict report{{"Version", certificate.version},
              {"Key Size", key_and_subject_of(certificate).get("key_size")},
              {"Serial Number", pretty_hex(certificate.serial)},
              {"SHA-256 Finger Print", fingerprint(certificate, "sha256")},
              {"SHA1 Finger Print", fingerprint(certificate, "sha1")},
              {"MD5 Finger Print", fingerprint(certificate, "md5")},
              {"Subject", older_fields_of(certificate.subject)},
              {"Subject Hash", older_hash_of(certificate.subject)},
              {"Issuer", older_fields_of(certificate.issuer)},
              {"Issuer Hash", older_hash_of(certificate.issuer)},
              {"Not Before", date_of(certificate.not_before)},
              {"Not After", date_of(certificate.not_after)},
              {"Public Key", public_pem(certificate.public_key)}};
  if (!certificate.extensions.empty()) report.set("X509v3 Extensions", older_extensions_of(certificate));
  return report;
}

Dict older_request_report(const Certificate& request) {
  return {{"Version", request.version},
          {"Subject", older_fields_of(request.subject)},
          {"Subject Hash", older_hash_of(request.subject)},
          {"Public Key Hash", hex_digest("sha1", request.public_key)},
          {"X509v3 Extensions", older_extensions_of(request)}};
}

Dict tls_report(const Certificate& certificate, const std::string& digest) {
  Dict extensions;
  for (const Extension& extension : certificate.extensions) extensions.set(extension.name, strip(extension.text));
  const std::string serial = decimal_of(certificate.serial);
  Dict report{{"fingerprint", fingerprint(certificate, digest)},
              {"subject", plain_fields_of(certificate.subject)},
              {"issuer", plain_fields_of(certificate.issuer)},
              {"serial_number", parse_int(serial) ? Value(*parse_int(serial)) : Value(serial)},
              {"not_before", certificate.not_before},
              {"not_after", certificate.not_after},
              {"extensions", extensions}};
  if (certificate.find("subjectAltName")) report.set("subject_alt_names", alternative_names(certificate));
  report.set("signature_algorithm", certificate.signature_algorithm);
  return report;
}

}  // namespace brine::modules::pki
