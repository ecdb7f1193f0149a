#include "base/data.h"
#include "base/ip.h"
#include "base/text.h"
#include "modules/x509/profile.h"

namespace brine::modules::pki {
namespace {

/// The parts between the commas of OpenSSL's syntax.
struct Parts {
  bool critical = false;
  Strings items{};

  void add(const std::string& item) {
    if (item == "critical") {
      critical = true;
    } else if (contains(item, ",")) {
      throw Error("Brine does not support a comma within '{}'", item);
    } else if (!item.empty()) {
      items.push_back(item);
    }
  }

  void add_entry(const std::string& extension, const std::string& key, const Value& value) {
    if (key == "critical") {
      critical = value.truthy();
    } else if (key == "value" || key == "fullname") {
      for (const std::string& item : to_strings(value)) add(item);
    } else if (extension == "nameConstraints" || extension == "authorityInfoAccess") {
      for (const std::string& item : to_strings(value)) add(key + ";" + item);
    } else if (extension == "certificatePolicies" || extension == "crlDistributionPoints") {
      if (value.truthy()) throw Error("Brine does not support the details '{}' of {}", key, extension);
      add(key);
    } else if (!value.is_none()) {
      add(fmt::format("{}:{}", key, value));
    }
  }
};

Parts parts_of(const std::string& name, const Value& given) {
  Parts parts;
  if (!given.is_sequence() && !given.is_dict()) {
    std::string text(strip(given.str()));
    parts.critical = text.starts_with("critical");
    if (parts.critical) text.erase(0, std::string_view("critical").size());
    for (const std::string& item : split(text, ",")) parts.add(std::string(strip(item)));
    return parts;
  }
  for (const Value& item : to_list(given)) {
    if (!item.is_dict()) {
      parts.add(item.str());
      continue;
    }
    for (const auto& [key, value] : item.as_dict()) parts.add_entry(name, key.str(), value);
  }
  return parts;
}

/// Salt takes "dns:a" and "IP Address:b", and a network as "10.0.0.0/8".
std::string general_name(const std::string& item) {
  const std::size_t start = contains(split(item, ":").front(), ";") ? item.find(';') + 1 : 0;  // after "permitted;"
  const Strings parts = split(item.substr(start), ":", 1);
  if (parts.size() != 2) throw Error("'{}' lacks a kind, as in DNS:example.com", item);
  const std::string kind = to_upper(split_words(parts[0] + " ?").front());
  std::string value(strip(parts[1]));
  if (kind == "DIRNAME") throw Error("Brine does not support dirName");
  if (!is_ascii(value)) throw Error("Write '{}' in ASCII, with xn-- for an international domain", value);
  if (const auto network = IpNetwork::parse(value); kind == "IP" && network && contains(value, "/")) {
    value = network->first().str() + "/" + network->netmask().str();
  }
  const std::string spelled = kind == "EMAIL" || kind == "ISSUER" ? to_lower(kind)
                              : kind == "OTHERNAME"               ? "otherName"
                                                                  : kind;
  return fmt::format("{}{}:{}", item.substr(0, start), spelled, value);
}

std::string spelled_for_openssl(const std::string& name, const std::string& item) {
  if (name == "basicConstraints")
    return replace_all(replace_all(replace_all(to_lower(item), " ", ""), "ca:", "CA:"), "\t", "");
  if (name == "extendedKeyUsage" && item == "pkInitKDC") return "1.3.6.1.5.2.3.5";
  if (name == "extendedKeyUsage" && item == "msSmartcardLogin") return "1.3.6.1.4.1.311.20.2.2";
  const bool holds_names = name.ends_with("AltName") || name == "authorityInfoAccess" ||
                           name == "crlDistributionPoints" || name == "nameConstraints";
  return holds_names ? general_name(item) : item;
}

}  // namespace

Strings extension_names() {
  return split_words(
      "basicConstraints keyUsage extendedKeyUsage subjectKeyIdentifier authorityKeyIdentifier issuerAltName "
      "authorityInfoAccess subjectAltName crlDistributionPoints certificatePolicies policyConstraints inhibitAnyPolicy "
      "nameConstraints noCheck tlsfeature nsComment nsCertType");
}

std::string extension_definition(const std::string& name, const Value& given) {
  if (name == "nsComment") return given.str();
  Parts parts = parts_of(name, given);
  for (std::string& item : parts.items) item = spelled_for_openssl(name, item);
  if (name == "noCheck") parts.items = {"yes"};
  if (name == "authorityKeyIdentifier") {
    // There is always a key's identifier to be had, so "issuer" counts only alone or with "always".
    const bool by_key = contains(join(parts.items, ","), "keyid");
    const bool by_issuer =
        contains(parts.items, "issuer:always") || (!by_key && contains(join(parts.items, ","), "issuer"));
    parts.items = split_words(fmt::format("{} {}", by_key ? "keyid:always" : "", by_issuer ? "issuer:always" : ""));
  }
  if (parts.items.empty()) throw Error("{} is empty", name);
  return (parts.critical ? "critical," : "") + join(parts.items, ",");
}

}  // namespace brine::modules::pki
