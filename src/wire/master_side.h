#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>

#include "base/value.h"
#include "wire/cipher.h"
#include "wire/key_files.h"

/// The frames that a master reads and writes, with the checks that come before any handler.
namespace brine::wire {

/// A minion that has signed in with an accepted key. Threads may share one.
class Peer {
 public:
  Peer(std::string minion_id, PublicKey public_key);

  /// Whether the owner of the key made `token`. Only the first good one costs RSA work.
  bool owns_token(const std::string& token);

  const std::string id;
  const PublicKey key;
  const Cipher session_key = Cipher::generate();
  const double created;  // on the monotonic clock

 private:
  std::mutex mutex_;
  std::string verified_token_;
};

/// The key that seals publications, with the master's seal on it.
struct PublishKey {
  explicit PublishKey(const PrivateKey& master);

  Cipher cipher = Cipher::generate();
  std::string endorsement;
};

/// A request that has passed every check.
struct Request {
  std::string command;
  Value load;  // a dict, without the token and the nonce
  /// Who sent it. Null for a clear request, and for those of version 2 that carry no token.
  std::shared_ptr<Peer> sender{};
  /// Whom a request of version 2 names without proof.
  std::shared_ptr<Peer> claimed{};
  int version = 0;
  Algorithms algorithms{};
  std::string nonce{};
  std::optional<Cipher> reply_key{};  // none for a clear request

  /// The frame that answers a sealed request.
  std::string seal_reply(const Value& result) const;
};

/// Why a frame was refused, and the plain answer that it gets.
struct Refusal {
  std::string reason;
  Value answer;
  bool outdated = false;  // the protocol version is too low
};

struct RequestRules {
  int minimum_version = 3;
  double ttl_seconds = 0;  // 0: the time is not checked
  /// Null unless the id is accepted now and has signed in.
  std::function<std::shared_ptr<Peer>(const std::string& id)> find_peer;
  std::function<std::shared_ptr<const PublishKey>()> publish_key;
};

/// Throws Refusal, and nothing else, whatever `frame` holds.
Request open_request(std::string_view frame, const RequestRules& rules);

/// A request on the private channel, which has proved who sent it. Throws an Error when it is malformed.
Request read_channel_request(const std::string& id, std::string_view body);

/// What the master signs with, and says about itself.
struct MasterIdentity {
  KeyPair keys;
  int publish_port = 0;
  /// Under `master_sign_pubkey`: the signature of the public key, in base64.
  std::function<std::string(Hash)> key_signature{};

  /// `verdict` is true for pending, false for rejected, or "full".
  std::string refuse_sign_in(const Request& request, const Value& verdict) const;
  std::string accept_sign_in(const Request& request, const Peer& peer, const PublishKey& publish_key) const;
  /// Only the owner of the peer's private key can open this answer.
  std::string seal_pillar(const Request& request, const Peer& peer, const Value& pillar) const;
  std::string seal_publication(const Value& job, const PublishKey& publish_key, Hash hash) const;
};

}  // namespace brine::wire
