#include <sys/socket.h>

#include <random>

#include "base/digest.h"
#include "base/fingerprint.h"
#include "base/text.h"
#include "formats/msgpack.h"
#include "tests/support/errors.h"
#include "tests/support/keys.h"
#include "wire/local_channel.h"
#include "wire/master_side.h"
#include "wire/minion_side.h"
#include "wire/names.h"

namespace brine::wire {
namespace {

using formats::parse_msgpack;
using formats::write_msgpack;

std::string from_hex(std::string_view digits) {
  std::string bytes;
  for (std::size_t at = 0; at < digits.size(); at += 2)
    bytes += static_cast<char>(parse_int(digits.substr(at, 2), 16).value());
  return bytes;
}

// Salt 3008.2 and 3006.0 open these envelopes and accept this token.
TEST(Vectors, AgreeWithSalt) {
  const Cipher cipher("AAECAwQFBgcICQoLDA0ODxAREhMUFRYXGBkaGxwdHh8gISIjJCUmJygpKissLS4vMDEyMzQ1Njc=");
  const std::string request = from_hex(
      "a0a1a2a3a4a5a6a7a8a9aaabacadaeaffcaaa418a06de12dfd3db0fe6f11d64950062447a54169caf28e5d66b5c71f4b"
      "bf19b27a6b310b5d5512d6afe76115840e002153117e2b3dc68fb3bd1d29a8a3");
  const std::string reply = from_hex(
      "a0a1a2a3a4a5a6a7a8a9aaabacadaeaf8ce3f726a9b0948cd9016c6b9d9e7bfcb6fe7ebe20f31a660c7aa809ffc2b912"
      "800a1c4f007d86b8450e2d647ba6ca820954198797f8641923823ff68903814e4e3bf7386ba30c93a259e2205cf49c02");
  EXPECT_EQ(parse_msgpack(cipher.open(request).value())["cmd"], Value("_file_envs"));
  EXPECT_EQ(parse_msgpack(cipher.open(reply, "0123456789abcdef0123456789abcdef").value()), Value(List{"base"}));
  EXPECT_FALSE(cipher.open(reply, "1123456789abcdef0123456789abcdef"));

  EXPECT_EQ(fingerprint(replace_all(weak_public_key, "\n", "\r\n"), "sha256"),
            "e5:7f:39:e5:f9:3e:e5:99:5b:34:e8:74:8b:fe:77:f5:e9:ef:b5:26:80:22:91:63:bc:86:27:49:7a:8d:b0:12");
  const auto token = base64_decode(
      "Q56VyG3bYy/oZMO+4kbWUEYpFK8XQ/4pPlMrbd7q3aO/+SR2jz2M6mtQ2WuRg99dGKYwRMCDORvy3kgJH3lZejUX"
      "xS2v+WZg4lKqPpu7KKCwu0DvZXExQMwnUmr0Pd8ltbvaKAy0cfPxowtoj5eZgUQw+J/oEoXCCaL7i7urnxE=");
  EXPECT_EQ(PublicKey::parse(weak_public_key).recover(*token), "salt");
}

TEST(Cipher, NoticesAnyChange) {
  const Cipher cipher = Cipher::generate();
  const std::string sealed = cipher.seal("message");
  EXPECT_EQ(cipher.open(sealed), "message");
  for (std::size_t at = 0; at < sealed.size(); ++at) {
    std::string changed = sealed;
    changed[at] ^= 1;
    EXPECT_FALSE(cipher.open(changed));
    EXPECT_FALSE(cipher.open(sealed.substr(0, at)));
  }
}

TEST(Names, AreSafeOrRefused) {
  for (const char* id : {"web1", "192.168.0.100", "münchen 1"}) EXPECT_TRUE(is_valid_id(id)) << id;
  for (const char* id : {"", ".", "..", ".hidden", "a/b", "a\\b", "a\nb", "\xff"}) EXPECT_FALSE(is_valid_id(id)) << id;
  EXPECT_FALSE(is_valid_id(std::string(256, 'a')));
  const std::string first = make_jid();
  EXPECT_LT(first, make_jid());
  EXPECT_TRUE(is_valid_jid(first) && is_valid_jid(first + "_123"));
  for (const std::string& jid : {first + "_", first + "/x", first.substr(1)}) EXPECT_FALSE(is_valid_jid(jid)) << jid;
}

/// Both ends, with no socket between them.
class Handshake : public testing::Test {
 protected:
  Credentials sign_in(const Trust& trust, const MasterIdentity& answerer) {
    const SignIn attempt(minion, trust);
    return attempt.read(answerer.accept_sign_in(open_request(attempt.frame(), rules), *peer, *publish_key))
        .credentials.value();
  }

  MasterIdentity master{test_keys(0), 4505};
  MasterIdentity impostor{test_keys(2), 4505};
  Identity minion{"web1", test_keys(1)};
  Trust pinned{MasterKey::parse(master.keys.public_pem)};
  std::shared_ptr<Peer> peer = std::make_shared<Peer>("web1", test_keys(1).key);
  std::shared_ptr<const PublishKey> publish_key = std::make_shared<PublishKey>(master.keys.key);
  RequestRules rules{2, 0, [this](const std::string& id) { return id == "web1" ? peer : nullptr; },
                     [this] { return publish_key; }};
};

TEST_F(Handshake, CarriesRequestsInBothVersionsAndWithBothHashes) {
  for (const Hash hash : {Hash::sha1, Hash::sha224}) {
    minion.algorithms = {hash, hash};
    Credentials credentials = sign_in(pinned, master);
    if (hash == Hash::sha1) credentials.session_key.reset();
    const SealedRequest asking(credentials, "_pillar", {{"ver", "2"}});
    const Request request = open_request(asking.frame(), rules);
    EXPECT_EQ(request.version, hash == Hash::sha1 ? 2 : 3);
    EXPECT_EQ(request.sender, peer);
    EXPECT_TRUE(request.load["tok"].is_none());
    EXPECT_EQ(asking.read(credentials, master.seal_pillar(request, *peer, Dict{{"a", 1}})), Value(Dict{{"a", 1}}));
  }
}

TEST_F(Handshake, MinionRefusesAnotherMaster) {
  EXPECT_TRUE(mentions(error_of([&] { sign_in(pinned, impostor); }), "key has changed"));
  EXPECT_TRUE(
      mentions(error_of([&] { sign_in({.fingerprint = fingerprint(master.keys.public_pem, "sha256")}, impostor); }),
               "master_finger"));
  impostor.keys.public_pem = master.keys.public_pem;
  EXPECT_TRUE(mentions(error_of([&] { sign_in(pinned, impostor); }), "not signed"));

  const SignIn attempt(minion, pinned);
  const Request request = open_request(attempt.frame(), rules);
  EXPECT_TRUE(mentions(error_of([&] { attempt.read(impostor.refuse_sign_in(request, false)); }), "not signed"));
  EXPECT_TRUE(mentions(error_of([&] { SignIn(minion, pinned).read(master.refuse_sign_in(request, true)); }),
                       "another request"));
}

TEST_F(Handshake, SigningKeyVouchesForANewMaster) {
  pinned.signing_key = test_keys(3).key;
  EXPECT_TRUE(mentions(error_of([&] { sign_in(pinned, impostor); }), "signing key"));
  impostor.key_signature = [&](Hash hash) {
    return base64_encode(test_keys(3).key.sign(impostor.keys.public_pem, hash));
  };
  publish_key = std::make_shared<PublishKey>(impostor.keys.key);
  EXPECT_EQ(sign_in(pinned, impostor).master.pem, impostor.keys.public_pem);
}

TEST_F(Handshake, MinionRefusesForgedAndReplayedAnswers) {
  const Credentials credentials = sign_in({}, master);
  const SealedRequest first(credentials, "_pillar", {});
  const Request request = open_request(first.frame(), rules);
  EXPECT_TRUE(
      mentions(error_of([&] { first.read(credentials, impostor.seal_pillar(request, *peer, Dict())); }), "not signed"));
  const SealedRequest second(credentials, "_pillar", {});
  EXPECT_TRUE(mentions(error_of([&] { second.read(credentials, master.seal_pillar(request, *peer, Dict())); }),
                       "another request"));
  EXPECT_FALSE(SealedRequest(credentials, "_file_envs", {}).read(credentials, request.seal_reply(List{"base"})));
}

TEST_F(Handshake, MinionVerifiesPublications) {
  const Credentials credentials = sign_in({}, master);
  const Value job = Dict{{"fun", "test.ping"}};
  const std::string genuine = master.seal_publication(job, *publish_key, Hash::sha1);
  EXPECT_EQ(open_publication(credentials, genuine, true), job);
  EXPECT_FALSE(
      open_publication(credentials, master.seal_publication(job, PublishKey(master.keys.key), Hash::sha1), true));
  const std::string forged = impostor.seal_publication(job, *publish_key, Hash::sha1);
  EXPECT_TRUE(mentions(error_of([&] { open_publication(credentials, forged, false); }), "not signed with"));

  Value stripped = parse_msgpack(genuine);
  stripped.edit_dict().erase("sig");
  EXPECT_EQ(open_publication(credentials, write_msgpack(stripped), false), job);
  EXPECT_TRUE(
      mentions(error_of([&] { open_publication(credentials, write_msgpack(stripped), true); }), "sign_pub_messages"));
}

TEST_F(Handshake, DamagedFramesAreRefusedOrStillBound) {
  const std::string frame = SealedRequest(sign_in({}, master), "_mine_get", {{"tgt", "*"}}).frame();
  std::mt19937 random(1);
  int refused = 0;
  for (int round = 0; round < 3000; ++round) {
    std::string damaged = frame.substr(0, round % 4 == 0 ? 1 + random() % frame.size() : frame.size());
    damaged[random() % damaged.size()] = static_cast<char>(random());
    try {
      const Request request = open_request(damaged, rules);
      EXPECT_EQ(request.sender, peer);
      EXPECT_EQ(request.load["tgt"], Value("*"));
    } catch (const Refusal&) {
      ++refused;
    }
  }
  EXPECT_GT(refused, 2500);
}

TEST(LocalChannel, RefusesWhatIsOverItsLimit) {
  int ends[2];
  ASSERT_EQ(socketpair(AF_UNIX, SOCK_STREAM, 0, ends), 0);
  LocalChannel command{os::Descriptor(ends[0])};
  LocalChannel daemon{os::Descriptor(ends[1])};
  daemon.limit_incoming(100);
  command.send("short");
  EXPECT_EQ(daemon.receive(), Value("short"));
  command.send(std::string(200, 'x'));
  EXPECT_THROW(daemon.receive(), Error);
}

}  // namespace
}  // namespace brine::wire
