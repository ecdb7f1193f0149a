#include "wire/master_side.h"

#include <cmath>

#include "base/digest.h"
#include "base/error.h"
#include "formats/msgpack.h"
#include "os/clock.h"
#include "wire/capabilities.h"
#include "wire/names.h"

namespace brine::wire {
namespace {

using formats::MsgpackDialect;
using formats::parse_msgpack;
using formats::write_msgpack;

constexpr std::size_t max_nonce_size = 64;
constexpr std::size_t max_clear_frame_size = 64 << 10;

[[noreturn]] void refuse(std::string reason, Value answer = bad_load) {
  throw Refusal{std::move(reason), std::move(answer)};
}

Algorithms read_algorithms(const Value& fields) {
  const auto read = [&](std::string_view field, std::optional<Hash> (*parse)(std::string_view), const char* complaint) {
    const Value& name = fields[field];
    if (name.is_none()) return Hash::sha1;
    const auto hash = name.is_string() ? parse(name.as_string()) : std::nullopt;
    if (!hash) refuse("it names an unknown algorithm", Dict{{"enc", "clear"}, {"load", Dict{{"ret", complaint}}}});
    return *hash;
  };
  return {read("enc_algo", &parse_encryption_name, "bad enc algo"),
          read("sig_algo", &parse_signing_name, "bad sig algo")};
}

bool is_id(const Value& id) { return id.is_string() && is_valid_id(id.as_string()); }

void check_version(const Value& outer, const RequestRules& rules) {
  const Value& version = outer["version"];
  if (version.is_int() && version.as_int() >= rules.minimum_version) return;
  const Value& id = outer["load"]["id"];
  throw Refusal{
      fmt::format("{} speaks protocol version {}, and minimum_auth_version is {}", is_id(id) ? id.repr() : "a minion",
                  version.is_int() ? version.as_int() : 0, rules.minimum_version),
      bad_load, true};
}

std::shared_ptr<Peer> find_peer(const Value& id, const RequestRules& rules) {
  if (!is_id(id)) refuse("its id is not valid");
  auto peer = rules.find_peer(id.as_string());
  if (!peer) refuse(fmt::format("{} has not signed in with an accepted key", id.repr()));
  return peer;
}

Value unseal(const Value& sealed, const Cipher& key) {
  const auto packed = key.open(sealed.as_string());
  if (!packed) refuse("it is not sealed with the current key");
  return parse_msgpack(*packed, MsgpackDialect::raw, max_load_values);
}

void check_token(const Value& token, Peer& peer) {
  if (token.is_none() || !peer.owns_token(token.as_string())) {
    refuse(fmt::format("its token was not made by '{}'", peer.id));
  }
}

void open_version_3(const Value& outer, const RequestRules& rules, Request& request) {
  request.sender = find_peer(outer["id"], rules);
  request.reply_key = request.sender->session_key;
  request.load = unseal(outer["load"], *request.reply_key);
  if (request.load["id"] != outer["id"]) refuse(fmt::format("'{}' wrote another id inside it", request.sender->id));
  check_token(request.load["tok"], *request.sender);
  // Written so that a time that is not a number fails too.
  if (rules.ttl_seconds > 0 && !(std::abs(os::unix_time() - request.load["ts"].as_float()) <= rules.ttl_seconds)) {
    refuse(fmt::format("its time, from '{}', is outside request_server_ttl", request.sender->id));
  }
}

void open_version_2(const Value& outer, const RequestRules& rules, Request& request) {
  request.reply_key = rules.publish_key()->cipher;
  request.load = unseal(outer["load"], *request.reply_key);
  if (request.load["id"].is_none()) return;
  request.claimed = find_peer(request.load["id"], rules);
  if (request.load["tok"].is_none()) return;
  check_token(request.load["tok"], *request.claimed);
  request.sender = request.claimed;
}

void take_command(Request& request) {
  request.command = request.load["cmd"].as_string();
  if (!request.load["nonce"].is_none()) request.nonce = request.load["nonce"].as_string();
  if (request.nonce.size() > max_nonce_size) throw Error("its nonce is too long");
  request.load.edit_dict().erase("tok");
  request.load.edit_dict().erase("nonce");
}

Request open_checked(std::string_view frame, const RequestRules& rules) {
  const Value outer = parse_msgpack(frame, MsgpackDialect::raw, max_envelope_values);
  if (!outer.is_dict()) refuse("it is not a map", "payload and load must be a dict");
  check_version(outer, rules);

  Request request;
  request.version = outer["version"].as_int() >= protocol_version ? protocol_version : oldest_protocol_version;
  if (outer["enc"] == "clear") {
    if (frame.size() > max_clear_frame_size) refuse("it is too long for a clear request");
    request.load = outer["load"];
    request.algorithms = read_algorithms(request.load);
  } else if (outer["enc"] == "aes") {
    request.algorithms = read_algorithms(outer);
    (request.version == protocol_version ? open_version_3 : open_version_2)(outer, rules, request);
  } else {
    refuse("it is neither clear nor sealed");
  }

  if (!request.load.is_dict()) refuse("its load is not a map", "payload and load must be a dict");
  take_command(request);
  return request;
}

std::string sign_answer(const PrivateKey& key, const Request& request, Dict answer) {
  answer.set("nonce", request.nonce);
  const std::string packed = write_msgpack(std::move(answer));
  return write_msgpack(Dict{{"enc", "clear"},
                            {"load", Value::bytes(packed)},
                            {"sig", Value::bytes(key.sign(packed, request.algorithms.signing))}});
}

}  // namespace

Peer::Peer(std::string minion_id, PublicKey public_key)
    : id(std::move(minion_id)), key(std::move(public_key)), created(os::monotonic_time()) {}

bool Peer::owns_token(const std::string& token) {
  // Hashes are compared, so that the time taken says nothing about the token.
  std::string digest = hex_digest("sha256", token);
  const std::lock_guard lock(mutex_);
  if (digest == verified_token_) return true;
  if (key.recover(token) != token_text) return false;
  verified_token_ = std::move(digest);
  return true;
}

PublishKey::PublishKey(const PrivateKey& master)
    : endorsement(master.seal(hex_digest("sha256", cipher.key_string()))) {}

std::string Request::seal_reply(const Value& result) const {
  return write_msgpack(Value::bytes(reply_key.value().seal(write_msgpack(result), nonce)));
}

Request open_request(std::string_view frame, const RequestRules& rules) {
  try {
    return open_checked(frame, rules);
  } catch (const Error& error) {
    refuse("it is malformed: " + error.message());
  }
}

Request read_channel_request(const std::string& id, std::string_view body) {
  Request request{.load = parse_msgpack(body, MsgpackDialect::raw, max_load_values), .version = protocol_version};
  request.load.edit_dict().set("id", id);
  take_command(request);
  return request;
}

std::string MasterIdentity::refuse_sign_in(const Request& request, const Value& verdict) const {
  return sign_answer(keys.key, request, {{"ret", verdict}});
}

std::string MasterIdentity::accept_sign_in(const Request& request, const Peer& peer,
                                           const PublishKey& publish_key) const {
  const Hash hash = request.algorithms.encryption;
  const auto for_peer = [&](std::string_view secret) { return Value::bytes(peer.key.encrypt(secret, hash)); };
  Dict answer{{"enc", "pub"},
              {"pub_key", keys.public_pem},
              {"publish_port", publish_port},
              {"aes", for_peer(publish_key.cipher.key_string())},
              {"session", for_peer(peer.session_key.key_string())},
              {"sig", Value::bytes(publish_key.endorsement)}};
  Capabilities::of_this_program().add_to(answer);
  if (key_signature) answer.set("pub_sig", key_signature(request.algorithms.signing));
  if (const Value& token = request.load["token"]; !token.is_none()) {
    // A challenge that does not open is answered with noise, so that the answer's shape is no padding oracle.
    const std::string noise = Cipher::generate().key_string();
    const std::string challenge = keys.key.decrypt(token.as_string(), hash).value_or(noise);
    answer.set("token", for_peer(challenge.size() == noise.size() ? challenge : noise));
  }
  return sign_answer(keys.key, request, std::move(answer));
}

std::string MasterIdentity::seal_pillar(const Request& request, const Peer& peer, const Value& pillar) const {
  const Cipher cipher = Cipher::generate();
  const Value key = Value::bytes(peer.key.encrypt(cipher.key_string(), request.algorithms.encryption));
  const Value data = Value::bytes(write_msgpack(Dict{{"key", key}, {"pillar", pillar}, {"nonce", request.nonce}}));
  const Value signature = Value::bytes(keys.key.sign(data.as_string(), request.algorithms.signing));
  const std::string sealed = cipher.seal(write_msgpack(Dict{{"data", data}, {"sig", signature}}));
  return write_msgpack(Dict{{"key", key}, {"pillar", Value::bytes(sealed)}});
}

std::string MasterIdentity::seal_publication(const Value& job, const PublishKey& publish_key, Hash hash) const {
  const Value sealed = Value::bytes(publish_key.cipher.seal(write_msgpack(job)));
  return write_msgpack(Dict{{"enc", "aes"},
                            {"load", sealed},
                            {"sig", Value::bytes(keys.key.sign(sealed.as_string(), hash))},
                            {"sig_algo", signing_name(hash)}});
}

}  // namespace brine::wire
