#include "wire/minion_side.h"

#include "base/digest.h"
#include "base/fingerprint.h"
#include "base/text.h"
#include "formats/msgpack.h"
#include "os/clock.h"
#include "wire/names.h"

namespace brine::wire {
namespace {

using formats::parse_msgpack;
using formats::write_msgpack;

/// Version 2 has no id in these; a Salt 3006 master even fails `_file_envs` on one.
bool is_anonymous_in_version_2(std::string_view command) {
  return command == "_master_opts" || command == "_serve_file" || command == "_dir_list" ||
         command == "_symlink_list" || (command.starts_with("_file_") && command != "_file_recv");
}

const Cipher& request_key(const Credentials& credentials) {
  return credentials.session_key ? *credentials.session_key : credentials.publish_key.value();
}

std::string decrypt(const Identity& identity, const Value& ciphertext) {
  auto plain = identity.keys.key.decrypt(ciphertext.as_string(), identity.algorithms.encryption);
  if (!plain) throw Error("The master's answer was not encrypted for this minion's key");
  return std::move(*plain);
}

SignIn::Verdict refusal(const Value& verdict) {
  if (verdict.is_bool()) return verdict.as_bool() ? SignIn::Verdict::pending : SignIn::Verdict::rejected;
  if (verdict == "full") return SignIn::Verdict::full;
  throw Error("The master refused the sign-in: {}", verdict);
}

}  // namespace

Identity::Identity(std::string minion_id, KeyPair key_pair)
    : id(std::move(minion_id)), keys(std::move(key_pair)), token(keys.key.seal(token_text)) {}

MasterKey MasterKey::parse(std::string pem) {
  PublicKey key = PublicKey::parse(pem);
  return {std::move(pem), std::move(key)};
}

MasterKey Trust::check(const std::string& pem, const Value& signature, Hash hash) const {
  if (!fingerprint.empty()) {
    const std::string offered = brine::fingerprint(pem, fingerprint_hash);
    if (offered != fingerprint) {
      throw UntrustedMaster("The master's key has the fingerprint {}, but master_finger is {}", offered, fingerprint);
    }
  }
  if (signing_key) {
    const auto bytes = base64_decode(signature.str());
    if (!bytes || !signing_key->verify(pem, *bytes, hash)) {
      throw UntrustedMaster("The master's key is not signed with the signing key, as verify_master_pubkey_sign asks");
    }
  }
  if (pinned && same_key(pinned->pem, pem)) return *pinned;
  if (pinned && !signing_key) throw UntrustedMaster("The master's key has changed");
  return MasterKey::parse(pem);
}

SignIn::SignIn(Identity identity, Trust trust)
    : identity_(std::move(identity)), trust_(std::move(trust)), nonce_(make_nonce()) {
  Dict load{{"cmd", "_auth"},
            {"id", identity_.id},
            {"nonce", nonce_},
            {"enc_algo", encryption_name(identity_.algorithms.encryption)},
            {"sig_algo", signing_name(identity_.algorithms.signing)},
            {"pub", clean_key(identity_.keys.public_pem)}};
  Capabilities::of_this_program().add_to(load);
  if (!identity_.autosign_grains.empty()) load.set("autosign_grains", identity_.autosign_grains);
  if (trust_.pinned) {
    challenge_ = Cipher::generate().key_string();
    load.set("token", Value::bytes(trust_.pinned->key.encrypt(challenge_, identity_.algorithms.encryption)));
  }
  frame_ = write_msgpack(Dict{{"enc", "clear"}, {"load", std::move(load)}, {"version", protocol_version}});
}

SignIn::Answer SignIn::read(std::string_view reply) const {
  const Value outer = parse_msgpack(reply, formats::MsgpackDialect::raw, max_envelope_values);
  if (outer["sig"].is_none()) {
    throw Error("The master refused the sign-in: {}", outer["load"].is_dict() ? outer["load"]["ret"] : outer);
  }
  const std::string& signed_part = outer["load"].as_string();
  const Value answer = parse_msgpack(signed_part, formats::MsgpackDialect::raw, max_envelope_values);
  const bool accepted = answer["ret"].is_none();
  const std::optional<MasterKey> master =
      accepted ? trust_.check(answer["pub_key"].as_string(), answer["pub_sig"], identity_.algorithms.signing)
               : trust_.pinned;
  if (master && !master->key.verify(signed_part, outer["sig"].as_string(), identity_.algorithms.signing)) {
    throw UntrustedMaster("The answer to the sign-in is not signed with the master's known key");
  }
  if (answer["nonce"] != nonce_) throw Error("The answer to the sign-in belongs to another request");
  if (!accepted) return {refusal(answer["ret"])};
  return {Verdict::accepted, open_acceptance(answer, *master)};
}

Credentials SignIn::open_acceptance(const Value& answer, MasterKey master) const {
  Cipher publish_key(decrypt(identity_, answer["aes"]));
  if (master.key.recover(answer["sig"].as_string()) != hex_digest("sha256", publish_key.key_string())) {
    throw UntrustedMaster("The publish key is not vouched for by the master's key");
  }
  // A master whose new key was vouched for cannot have opened a challenge that was made for its old one.
  const bool challenged = trust_.pinned && same_key(trust_.pinned->pem, master.pem);
  if (challenged && (answer["token"].is_none() || decrypt(identity_, answer["token"]) != challenge_)) {
    throw UntrustedMaster("The master did not prove that it holds its private key");
  }
  std::optional<Cipher> session_key;
  if (!answer["session"].is_none()) session_key.emplace(decrypt(identity_, answer["session"]));
  return {identity_,
          std::move(master),
          std::move(publish_key),
          std::move(session_key),
          static_cast<int>(answer["publish_port"].as_int()),
          Capabilities::read(answer).shared_with(Capabilities::of_this_program())};
}

SealedRequest::SealedRequest(const Credentials& credentials, std::string_view command, Dict fields, std::string nonce)
    : asks_for_pillar_(command == "_pillar"), nonce_(std::move(nonce)) {
  const Identity& identity = credentials.identity;
  fields.set("cmd", command);
  fields.set("nonce", nonce_);
  if (credentials.session_key || !is_anonymous_in_version_2(command)) fields.set("id", identity.id);
  // Salt 3006 would put the token of a return on its event bus.
  if (credentials.session_key || !(is_anonymous_in_version_2(command) || command == "_return")) {
    fields.set("tok", Value::bytes(identity.token));
  }
  if (credentials.session_key) fields.set("ts", static_cast<std::int64_t>(os::unix_time()));

  Dict outer{{"enc", "aes"},
             {"load", Value::bytes(request_key(credentials).seal(write_msgpack(std::move(fields))))},
             {"version", credentials.session_key ? protocol_version : oldest_protocol_version}};
  if (credentials.session_key) {
    outer.set("id", identity.id);
    outer.set("enc_algo", encryption_name(identity.algorithms.encryption));
    outer.set("sig_algo", signing_name(identity.algorithms.signing));
  }
  frame_ = write_msgpack(std::move(outer));
}

std::optional<Value> SealedRequest::read(const Credentials& credentials, std::string_view reply) const {
  const Value outer = parse_msgpack(reply, formats::MsgpackDialect::raw, max_envelope_values);
  if (outer.is_dict()) {
    if (asks_for_pillar_ && !outer["key"].is_none()) return open_pillar(credentials, outer);
    throw Error("The master could not handle the request: {}", outer);
  }
  if (outer == bad_load) return std::nullopt;
  const auto packed = request_key(credentials).open(outer.as_string(), nonce_);
  if (packed && !asks_for_pillar_) return parse_msgpack(*packed);
  if (packed) throw Error("The master could not compile the pillar; see its log");
  if (outer.is_string()) throw Error("The master could not handle the request: {}", outer);
  return std::nullopt;
}

Value SealedRequest::open_pillar(const Credentials& credentials, const Value& reply) const {
  const auto packed = Cipher(decrypt(credentials.identity, reply["key"])).open(reply["pillar"].as_string());
  if (!packed) throw Error("The pillar from the master cannot be opened");
  const Value envelope = parse_msgpack(*packed);
  const std::string& data = envelope["data"].as_string();
  if (!credentials.master.key.verify(data, envelope["sig"].as_string(), credentials.identity.algorithms.signing)) {
    throw UntrustedMaster("The pillar is not signed with the master's key");
  }
  const Value content = parse_msgpack(data);
  if (content["key"] != reply["key"] || content["nonce"] != nonce_) throw Error("The pillar answers another request");
  if (!content["pillar"].is_dict()) throw Error("The master could not compile the pillar; see its log");
  return content["pillar"];
}

std::optional<Value> open_publication(const Credentials& credentials, std::string_view frame, bool require_signature) {
  const Value outer = parse_msgpack(frame, formats::MsgpackDialect::raw, max_envelope_values);
  if (outer["enc"] != "aes") throw Error("A publication is not sealed");
  const std::string& sealed = outer["load"].as_string();
  if (outer["sig"].is_none()) {
    if (require_signature) throw Error("A publication is not signed, as sign_pub_messages asks");
  } else {
    const auto hash = outer["sig_algo"].is_none() ? Hash::sha1 : parse_signing_name(outer["sig_algo"].str());
    if (!hash || !credentials.master.key.verify(sealed, outer["sig"].as_string(), *hash)) {
      throw Error("A publication is not signed with the master's key");
    }
  }
  const auto packed = credentials.publish_key.value().open(sealed);
  if (!packed) return std::nullopt;
  return parse_msgpack(*packed);
}

}  // namespace brine::wire
