#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/error.h"
#include "base/value.h"
#include "wire/capabilities.h"
#include "wire/cipher.h"
#include "wire/endpoint.h"
#include "wire/key_files.h"

/// The frames that a minion writes and reads. Nothing here touches a socket or the disk, so a daemon, a blocking
/// client and a simulation of thousands can all be built on it.
namespace brine::wire {

/// Who a minion is. Minions that share a key pair may copy one and change the id.
struct Identity {
  Identity(std::string minion_id, KeyPair key_pair);

  std::string id;
  KeyPair keys;
  std::string token;  // proves that a request comes from the key's owner; the same for the life of the key
  Algorithms algorithms{};
  Dict autosign_grains{};
};

struct MasterKey {
  std::string pem;
  PublicKey key;

  static MasterKey parse(std::string pem);
};

/// Which master a minion believes.
struct Trust {
  std::optional<MasterKey> pinned{};
  std::string fingerprint{};  // `master_finger`
  std::string fingerprint_hash = "sha256";
  std::optional<PublicKey> signing_key{};  // vouches for the master's key, under `verify_master_pubkey_sign`

  /// The key that a master names, with the `signature` that it has for it. Throws UntrustedMaster unless it is
  /// believed.
  MasterKey check(const std::string& pem, const Value& signature, Hash hash) const;
};

/// What a sign-in gives.
struct Credentials {
  Identity identity;
  MasterKey master;
  std::optional<Cipher> publish_key{};  // none on the private channel, which needs neither key
  std::optional<Cipher> session_key{};  // without one the master speaks version 2
  int publish_port = 0;
  Capabilities capabilities{};      // those that both ends have
  Endpoint endpoint{};              // the master's request port; filled in by whoever owns the socket
  bool master_lacks_facts = false;  // it has no copy of the grains and pillar
  std::string relay_path{};         // the socket through which a job shares its daemon's channel

  bool is_on_channel() const { return !publish_key; }
};

/// The answer came from somebody who is not the master that this minion trusts.
class UntrustedMaster : public Error {
 public:
  using Error::Error;
};

/// One attempt to sign in.
class SignIn {
 public:
  enum class Verdict { accepted, pending, rejected, full };
  struct Answer {
    Verdict verdict;
    std::optional<Credentials> credentials{};
  };

  SignIn(Identity identity, Trust trust);

  const std::string& frame() const { return frame_; }
  /// Throws unless every signature, the nonce and the token check out.
  Answer read(std::string_view reply) const;

 private:
  Credentials open_acceptance(const Value& answer, MasterKey master) const;

  Identity identity_;
  Trust trust_;
  std::string nonce_;
  std::string challenge_;
  std::string frame_;
};

/// One sealed request. A retry with the same `nonce` is answered but not acted on again.
class SealedRequest {
 public:
  SealedRequest(const Credentials& credentials, std::string_view command, Dict fields,
                std::string nonce = make_nonce());

  const std::string& frame() const { return frame_; }
  /// Nothing when the master does not know the key any more: sign in and ask again.
  std::optional<Value> read(const Credentials& credentials, std::string_view reply) const;

 private:
  Value open_pillar(const Credentials& credentials, const Value& reply) const;

  bool asks_for_pillar_;
  std::string nonce_;
  std::string frame_;
};

/// The job in a publication. Nothing when it is sealed with another key than the one at hand. Throws for a malformed
/// frame, a wrong signature, or none where one is required.
std::optional<Value> open_publication(const Credentials& credentials, std::string_view frame, bool require_signature);

}  // namespace brine::wire
