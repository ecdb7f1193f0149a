#include "modules/x509/profile.h"

#include <algorithm>
#include <ctime>

#include "base/data.h"
#include "base/digest.h"
#include "base/regex.h"
#include "base/text.h"
#include "os/clock.h"
#include "os/path.h"
#include "os/write.h"

namespace brine::modules::pki {
namespace {

constexpr std::string_view older_names =
    "commonName=CN|localityName=L|stateOrProvinceName=ST|SP=ST|organizationName=O|organizationUnitName=OU|givenName=GN|"
    "surname=SN|Email=MAIL|emailAddress=MAIL|serialNumber=SERIALNUMBER|algorithm=digest|issuserAltName=issuerAltName|"
    "Netscape Certificate Type=nsCertType";
constexpr std::string_view other_options =
    "subject digest signing_private_key signing_private_key_passphrase signing_cert public_key public_key_passphrase "
    "private_key private_key_passphrase csr serial_number not_before not_after days_valid copypath prepend_cn "
    "text version serial_bits";
/// They speak of the issuer, so a request has no say in them.
constexpr std::string_view issuers_extensions =
    "authorityInfoAccess authorityKeyIdentifier issuerAltName crlDistributionPoints";

Dict table_of(std::string_view entries) {
  Dict table;
  for (const std::string& entry : split(entries, "|")) table.set(split(entry, "=").front(), split(entry, "=").back());
  return table;
}

/// From "CN=a\,b,O=c", which names the most specific field first.
Name::Fields parse_name(const std::string& text) {
  static const Regex field(R"(\s*([\w.]+)\s*=((?:\\.|[^,+\\])*)(,|$))");
  static const Regex escape(R"(\\([0-9a-fA-F]{2}|.))");
  Name::Fields fields;
  for (std::string_view rest = text; !rest.empty();) {
    const auto match = field.match(rest);
    if (!match) throw Error("Failed parsing rfc4514 string: {}", text);
    std::string value;
    std::size_t done = 0;
    for (const RegexMatch& escaped : escape.find_all((*match)[2])) {
      value += (*match)[2].substr(done, escaped.start - done);
      const auto byte = escaped[1].size() == 2 ? parse_int(escaped[1], 16) : std::nullopt;
      value += byte ? std::string(1, static_cast<char>(*byte)) : std::string(escaped[1]);
      done = escaped.end;
    }
    const Value known = subject_fields().get((*match)[1]);
    fields.emplace(fields.begin(), known.is_none() ? std::string((*match)[1]) : known.str(),
                   value.append((*match)[2].substr(done)));
    rest.remove_prefix(match->end);
  }
  return fields;
}

bool has_ordered_subject(const Dict& options) {
  return options.get("subject").truthy() && !options.get("subject").is_dict();
}

Name subject_in(const Dict& options) {
  const Value& subject = options.get("subject");
  Name::Fields fields;
  if (has_ordered_subject(options)) {
    for (const std::string& part : to_strings(subject)) std::ranges::copy(parse_name(part), std::back_inserter(fields));
    return Name::of(fields);
  }
  const Dict given = subject.truthy() ? normalized(subject.as_dict()) : options;
  for (const auto& [option, field] : subject_fields()) {
    if (const Value* value = given.find(option.str())) fields.emplace_back(field.str(), value->str());
  }
  return Name::of(fields);
}

/// Salt's two modules put the same fields in different orders.
bool is_same_subject(const Name& current, const Name& wanted, const Dict& options) {
  return has_ordered_subject(options) ? current.fields == wanted.fields
                                      : std::ranges::is_permutation(current.fields, wanted.fields);
}

std::int64_t time_in(const Dict& options, const char* name, double days_from_now) {
  if (!options.contains(name)) return static_cast<std::int64_t>(os::unix_time() + days_from_now * seconds_per_day);
  std::tm parts{};
  const std::string text = options.get(name).str();
  const char* end = strptime(text.c_str(), "%Y-%m-%d %H:%M:%S", &parts);
  if (end == nullptr || *end != '\0') throw Error("{}: {} is not in required format %Y-%m-%d %H:%M:%S", name, text);
  return timegm(&parts);
}

std::string serial_of(const Value& given) {
  std::string digits = given.is_int() ? fmt::format("{:x}", given.as_int()) : replace_all(given.str(), ":", "");
  digits = lstrip(digits, "0");
  if (digits.empty() || digits.find_first_not_of("0123456789abcdefABCDEF") != std::string::npos) {
    throw Error("Could not parse serial number {}", given);
  }
  return inline_material(std::string(digits.size() % 2, '0') + digits, "serial number");
}

bool is_issuers(const std::string& extension) { return contains(split_words(issuers_extensions), extension); }

/// An authority's key is named by the identifier in its certificate, or else by its hash.
Certificate with_key_identifier(Certificate issuer) {
  if (!issuer.find("subjectKeyIdentifier"))
    issuer.extensions.push_back(make_extension("subjectKeyIdentifier", "hash", issuer, issuer));
  return issuer;
}

/// `issuer` is null for a certificate that signs itself.
void add_extension(Certificate& draft, const std::string& name, const Value& given, const Certificate* issuer,
                   const Certificate* previous) {
  const std::string definition = extension_definition(name, given);
  const Extension* kept = previous && previous->public_key == draft.public_key ? previous->find(name) : nullptr;
  if (kept && name == "subjectKeyIdentifier" && definition == "hash") return draft.extensions.push_back(*kept);
  draft.extensions.push_back(make_extension(name, definition, draft,
                                            is_issuers(name) ? with_key_identifier(issuer ? *issuer : draft) : draft));
}

Name chosen_subject(const Dict& options, const Certificate* previous) {
  const Name wanted = subject_in(options);
  return previous && is_same_subject(previous->subject, wanted, options) ? previous->subject : wanted;
}

std::string subject_key_in(const Dict& options, const std::optional<Certificate>& request) {
  if (options.contains("private_key")) return private_key_in(options, "private_key").public_der();
  if (options.contains("public_key")) {
    return public_key_in(material_of(options.get("public_key"), "public_key"),
                         passphrase_in(options, "public_key_passphrase"));
  }
  if (request) return request->public_key;
  throw Error(
      "This certificate is not self-signed (signing_cert is set) and thus needs public_key, private_key or csr to "
      "derive public key to sign");
}

void leave_copy(const Certificate& certificate, const Dict& options) {
  // The name comes from whoever asked for the certificate.
  const std::string name = replace_all(certificate.subject.get("CN"), "/", "_");
  const std::string prefix = options.get("prepend_cn").truthy() && !name.empty() ? name + "-" : "";
  const std::string serial(lstrip(to_hex(certificate.serial), "0"));
  os::write_file(os::join_path(options.get("copypath").str(), prefix + serial + ".crt"), certificate.pem(),
                 {.mode = 0600});
}

}  // namespace

Dict subject_fields() {
  return table_of("C|ST|L|STREET=street|O|OU|CN|MAIL=emailAddress|SN|GN|UID|SERIALNUMBER=serialNumber");
}

Dict normalized(const Dict& options) {
  const Dict renamed = table_of(older_names);
  Dict result;
  for (const auto& [key, value] : options) {
    std::string name = renamed.contains(key.str()) ? renamed.get(key.str()).str() : key.str();
    if (contains(name, " ")) name = short_name_of(name);  // such as "X509v3 Key Usage"
    if (!value.is_none() && !name.starts_with("__")) result.set(name, value);
  }
  return result;
}

Strings unknown_options(const Dict& options) {
  Strings unknown = options.key_names();
  std::erase_if(unknown, [](const std::string& name) {
    return subject_fields().contains(name) || contains(extension_names(), name) ||
           contains(split_words(other_options), name);
  });
  return unknown;
}

Dict with_policy(Dict options, const Dict& policy) {
  const Value asked = options.get("subject");
  const Value& imposed = policy.get("subject");
  const bool imposes_fields = std::ranges::any_of(
      normalized(policy), [](const auto& entry) { return subject_fields().contains(entry.key.str()); });
  if (imposes_fields) options.erase("subject");
  if (policy.contains("days_valid")) options.erase("not_after");  // which would get round the limit
  options.update(normalized(policy));
  if (imposes_fields) return options;
  if (asked.is_dict() && imposed.is_dict()) {
    Dict merged = normalized(asked.as_dict());
    merged.update(normalized(imposed.as_dict()));
    options.set("subject", merged);
  } else if (asked.is_list() && imposed.is_list()) {
    std::ranges::copy(asked.as_list(), std::back_inserter(options.at("subject").edit_list()));
  }
  return options;
}

Passphrase passphrase_in(const Dict& options, std::string_view name) {
  return options.contains(name) ? Passphrase(options.get(name).str()) : std::nullopt;
}

Key private_key_in(const Dict& options, const std::string& name) {
  return Key::read_private(material_of(options.get(name), name), passphrase_in(options, name + "_passphrase"));
}

std::string digest_in(const Dict& options) {
  std::string digest = options.contains("digest") ? to_lower(options.get("digest").str()) : "sha256";
  check_digest(digest);
  return digest;
}

Draft draft_certificate(const Dict& options, const Certificate* previous) {
  std::optional<Certificate> request;
  std::optional<Certificate> issuer;
  if (options.contains("csr")) request = read_request(material_of(options.get("csr"), "csr"));
  if (options.contains("signing_cert"))
    issuer = read_certificate(material_of(options.get("signing_cert"), "signing_cert"));
  const std::string issuer_key =
      issuer ? issuer->public_key : private_key_in(options, "signing_private_key").public_der();
  const auto days = options.contains("days_valid") ? parse_float(options.get("days_valid").str())
                                                   : std::optional<double>(default_days_valid);
  if (!days) throw Error("days_valid is a number, not '{}'", options.get("days_valid"));

  Certificate draft{
      .serial = options.contains("serial_number") ? serial_of(options.get("serial_number")) : random_serial(),
      .subject = chosen_subject(options, previous),
      .not_before = time_in(options, "not_before", 0),
      .not_after = time_in(options, "not_after", *days),
      .public_key = issuer ? subject_key_in(options, request) : issuer_key,
      .digest = digest_in(options)};
  draft.issuer = issuer ? issuer->subject : draft.subject;
  for (const std::string& name : extension_names()) {
    if (options.contains(name)) {
      add_extension(draft, name, options.get(name), issuer ? &*issuer : nullptr, previous);
    } else if (request && request->find(name) && !is_issuers(name)) {
      draft.extensions.push_back(*request->find(name));
    }
  }
  return {draft, issuer_key};
}

Certificate draft_request(const Dict& options, const Certificate* previous) {
  Certificate draft{.subject = chosen_subject(options, previous),
                    .public_key = private_key_in(options, "private_key").public_der(),
                    .digest = digest_in(options)};
  for (const std::string& name : extension_names()) {
    if (options.contains(name) && !is_issuers(name)) add_extension(draft, name, options.get(name), nullptr, previous);
  }
  return draft;
}

Certificate issue(const Dict& options, const Certificate* previous) {
  const Key key = private_key_in(options, "signing_private_key");
  const Draft draft = draft_certificate(options, previous);
  if (key.public_der() != draft.issuer_key)
    throw Error("Signing private key does not match the certificate's public key");
  Certificate certificate = sign_certificate(draft.certificate, key, draft.certificate.digest);
  if (options.contains("copypath")) leave_copy(certificate, options);
  return certificate;
}

Dict differences_from(const Certificate& current, const Certificate& draft, const Dict& options) {
  Dict changes;
  if (!current.digest.empty() && current.digest != draft.digest) changes.set("digest", draft.digest);
  if (current.public_key != draft.public_key) changes.set("private_key", true);
  if (!is_same_subject(current.subject, draft.subject, options)) changes.set("subject_name", text_of(draft.subject));
  Strings added;
  Strings changed;
  Strings removed;
  for (const Extension& wanted : draft.extensions) {
    const Extension* found = current.find(wanted.name);
    if (!found) added.push_back(wanted.name);
    if (found && (found->critical != wanted.critical || found->der != wanted.der)) changed.push_back(wanted.name);
  }
  for (const Extension& found : current.extensions) {
    if (!draft.find(found.name)) removed.push_back(found.name);
  }
  if (added.size() + changed.size() + removed.size() > 0) {
    changes.set("extensions", Dict{{"added", added}, {"changed", changed}, {"removed", removed}});
  }
  return changes;
}

std::string text_of(const Name& name) {
  static const Regex special(R"([\\",+;<>]|^[ #]| $)");
  const Dict spellings =
      table_of("street=STREET|emailAddress=1.2.840.113549.1.9.1|SN=2.5.4.4|GN=2.5.4.42|serialNumber=2.5.4.5");
  Strings parts;
  for (const auto& [field, value] : name.fields) {
    parts.insert(parts.begin(), fmt::format("{}={}", spellings.contains(field) ? spellings.get(field).str() : field,
                                            special.replace(value, R"(\\\g<0>)")));
  }
  return join(parts, ",");
}

}  // namespace brine::modules::pki
