#include "modules/x509/authority.h"

#include "base/data.h"
#include "base/text.h"
#include "function/peer.h"
#include "modules/shared/resource.h"
#include "modules/x509/reports.h"

namespace brine::modules::pki {
namespace {

constexpr int answer_seconds = 60;
/// What would let another minion choose the CA's files or keys, and what that minion keeps to itself.
constexpr std::string_view local_options =
    "signing_private_key signing_private_key_passphrase signing_cert private_key private_key_passphrase "
    "public_key_passphrase copypath prepend_cn";

/// By CA and policy, for one run.
struct RemotePolicies {
  Dict known;
};

Dict without_local_options(Dict options) {
  for (const std::string& name : split_words(local_options)) options.erase(name);
  return options;
}

Dict local_policy(Context& context, const std::string& name) {
  Value given = context.pillar()["x509_signing_policies"][name];
  if (!given.truthy()) given = context.config().all()["x509_signing_policies"][name];
  if (!given.truthy()) throw Error("signing_policy must be specified and defined on signing minion");
  Dict policy;
  for (const Value& part : to_list(given)) policy.update(part.as_dict());
  return policy;
}

Dict public_part(const Dict& policy) {
  Dict shown = policy;
  for (const char* name : {"signing_private_key", "signing_private_key_passphrase", "minions"}) shown.erase(name);
  if (shown.contains("signing_cert"))
    shown.set("signing_cert", read_certificate(material_of(shown.get("signing_cert"), "signing_cert")).pem());
  return shown;
}

/// A request's subject counts when the options give none, as in the older module. x509_v2 would leave it empty.
Dict with_requested_subject(Dict options) {
  if (!options.contains("csr") || options.contains("subject") || options.contains("CN")) return options;
  const Name subject = read_request(material_of(options.get("csr"), "csr")).subject;
  for (const auto& [option, field] : subject_fields()) {
    if (!options.find_entry(option) && !subject.get(field.str()).empty()) options.set(option, subject.get(field.str()));
  }
  return options;
}

bool may_use(Context& context, const std::string& pattern, const std::string& minion) {
  if (!contains(pattern, "@")) return glob_match(pattern, minion);
  // Only the master knows the minion's grains and pillar. The minion's own word for them proves nothing.
  const Value verdict = context.call("publish.runner", {{"match.compound_matches", List{pattern, minion}}});
  if (!verdict.is_dict())
    throw Error(
        "Could not check minion match for compound expression. Is this minion allowed to run `match.compound_matches` "
        "on the master?");
  return verdict["res"] == Value(minion);
}

Dict permitted_policy(Context& context, const std::string& name) {
  Dict policy = local_policy(context, name);
  if (!policy.contains("minions")) return policy;
  const std::string asker = context.cache<AskingPeer>().id;
  if (asker.empty()) throw Error("minion sending this request could not be identified");
  if (!may_use(context, policy.get("minions").str(), asker))
    throw Error("minion not permitted to use specified signing policy");
  return policy;
}

/// Another minion sends what is to be signed. It cannot name a file of the CA.
Dict options_of_peer(const Dict& sent) {
  Dict options = without_local_options(normalized(sent));
  for (const char* name : {"public_key", "csr"}) {
    if (options.contains(name)) options.set(name, Value::bytes(inline_material(options.get(name), name)));
  }
  return options;
}

Value answer_older_request(Context& context, const Dict& sent) {
  Dict options = with_policy(with_requested_subject(options_of_peer(sent)),
                             permitted_policy(context, sent.get("signing_policy").str()));
  if (!sent.get("testrun").truthy()) return issue(options).pem();
  options.erase("copypath");
  Dict report = older_certificate_report(issue(options));
  report.set("Issuer Public Key", public_pem(private_key_in(options, "signing_private_key").public_der()));
  return report;
}

}  // namespace

Signer::Signer(Context& context, std::string server, std::string policy, const Dict& options)
    : context_(context),
      server_(std::move(server)),
      policy_(std::move(policy)),
      options_(with_requested_subject(options)) {
  if (!server_.empty() && policy_.empty())
    throw Error("signing_policy must be specified to request a certificate from a remote ca_server");
  if (policy_.empty() && !options_.contains("signing_private_key")) {
    throw Error("Creating a certificate locally at least requires a signing private key.");
  }
}

Value Signer::ask(List arguments) const {
  const Value answers =
      context_.call("publish.publish",
                    {{server_, "x509.sign_remote_certificate", std::move(arguments)}, {{"timeout", answer_seconds}}});
  if (!answers.truthy()) {
    throw Unavailable(
        "ca_server did not respond. Salt master must permit peers to call the sign_remote_certificate function.");
  }
  return answers.as_dict().begin()->value;
}

std::optional<Value> Signer::ask_current(const Dict& request, bool for_policy) const {
  const Value answer = ask({policy_, request, for_policy});
  if (answer.is_string() && contains(answer.str(), "positional argument")) return std::nullopt;
  if (!answer.is_dict() || !answer.as_dict().contains("data"))
    throw Error("Received invalid return value from ca_server: {}", answer);
  if (answer["errors"].truthy())
    throw Error("ca_server reported errors:\n{}", join(to_strings(answer["errors"]), "\n"));
  return answer["data"];
}

Value Signer::ask_older(bool rehearses) const {
  Dict sent = request();
  for (const auto& [name, older] :
       {std::pair{"digest", "algorithm"}, {"MAIL", "Email"}, {"SERIALNUMBER", "serialNumber"}}) {
    if (sent.contains(name)) sent.set(older, Value(sent.get(name)));
  }
  sent.update({{"signing_policy", policy_}, {"public_key_passphrase", Value()}, {"testrun", rehearses}});
  Value answer = ask({sent});
  if (rehearses ? !answer.is_dict() : !contains(answer.str(), "-----BEGIN"))
    throw Error("ca_server reported errors:\n{}", answer);
  return answer;
}

Dict Signer::request() const {
  Dict sent = without_local_options(options_);
  if (options_.contains("private_key")) {
    sent.set("public_key", public_pem(private_key_in(options_, "private_key").public_der()));
  } else if (options_.contains("public_key")) {
    sent.set("public_key", public_pem(public_key_in(material_of(options_.get("public_key"), "public_key"),
                                                    passphrase_in(options_, "public_key_passphrase"))));
  }
  if (options_.contains("csr"))
    sent.set("csr", PemBlock{"CERTIFICATE REQUEST", read_request(material_of(options_.get("csr"), "csr")).der}.text());
  if (!sent.contains("days_valid") && !sent.contains("not_after")) sent.set("days_valid", default_days_valid);
  return sent;
}

Dict Signer::policy() const {
  if (server_.empty()) return policy_.empty() ? Dict() : local_policy(context_, policy_);
  const Value key = Value::tuple({server_, policy_});
  if (!context_.cache<RemotePolicies>().known.find_entry(key)) {
    const Value policy = ask_current({}, true).value_or(Dict());
    context_.cache<RemotePolicies>().known.set(key, policy);
  }
  return context_.cache<RemotePolicies>().known.find_entry(key)->value.as_dict();
}

/// Such a CA does not show its policy, but describes the certificate that it would sign.
Dict Signer::older_differences(const Certificate& current) const {
  const Value wanted = ask_older(true);
  const Dict found = older_certificate_report(current);
  Dict changes;
  if (public_key_in(wanted["Public Key"].as_string()) != current.public_key) changes.set("private_key", true);
  if (!is_signed_by(current, public_key_in(wanted["Issuer Public Key"].as_string())))
    changes.set("signing_private_key", true);
  for (const auto& [field, change] : {std::pair{"Subject", "subject_name"}, {"Issuer", "issuer_name"}}) {
    if (found.get(field) != wanted[field]) changes.set(change, wanted[field]);
  }
  Strings changed;
  for (const std::string& name : extension_names()) {
    // OpenSSL's versions print these differently.
    const auto plain = [&](const Value& extensions) {
      return join(split_words(replace_all(extensions[name].str(), "keyid:", "")), "");
    };
    if (plain(found.get("X509v3 Extensions")) != plain(wanted["X509v3 Extensions"])) changed.push_back(name);
  }
  if (!changed.empty()) changes.set("extensions", Dict{{"added", List()}, {"changed", changed}, {"removed", List()}});
  return changes;
}

Dict Signer::differences(const Certificate& current) const {
  const Dict imposed = policy();
  if (!server_.empty() && imposed.empty()) return older_differences(current);
  Dict options = with_policy(options_, imposed);
  // A certificate that signs itself may name its own serial number in an extension.
  const Value serial = options.get("serial_number");
  if (serial.is_none() && !lstrip(current.serial, std::string_view("\0", 1)).empty())
    options.set("serial_number", pretty_hex(current.serial));
  const Draft draft = draft_certificate(options, &current);
  Dict changes = differences_from(current, draft.certificate, options);
  if (!serial.is_none() && draft.certificate.serial != current.serial) changes.set("serial_number", serial);
  if (options.contains("signing_cert") && !is_signed_by(current, draft.issuer_key))
    changes.set("signing_private_key", true);
  if (current.issuer.fields != draft.certificate.issuer.fields)
    changes.set("issuer_name", text_of(draft.certificate.issuer));
  return changes;
}

void Signer::check() const {
  try {
    if (server_.empty()) draft_certificate(with_policy(options_, policy()));
  } catch (const Unavailable&) {
    // An earlier state may make that file, and signing says so if none does.
  }
}

Certificate Signer::sign(const Certificate* previous) const {
  if (server_.empty()) return issue(with_policy(options_, policy()), previous);
  const Dict sent = request();
  const std::optional<Value> answer = ask_current(sent, false);
  Certificate certificate =
      read_certificate(inline_material(answer ? *answer : ask_older(false), "answer of ca_server"));
  const Value& holder = sent.contains("public_key") ? sent.get("public_key") : sent.get("csr");
  if (holder.is_none() || public_key_in(holder.as_string()) != certificate.public_key)
    throw Error("ca_server signed a certificate for another key");
  return certificate;
}

Value answer_request(Context& context, const Value& first, const Dict& options, bool for_policy) {
  try {
    if (first.is_dict()) return answer_older_request(context, first.as_dict());
    const Dict policy = permitted_policy(context, first.str());
    const Value data =
        for_policy ? Value(public_part(policy)) : Value(issue(with_policy(options_of_peer(options), policy)).pem());
    return Dict{{"data", data}, {"errors", List()}};
  } catch (const Error& error) {
    return first.is_dict() ? Value(error.message()) : Value(Dict{{"data", Value()}, {"errors", List{error.message()}}});
  }
}

}  // namespace brine::modules::pki
