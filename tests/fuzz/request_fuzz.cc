// Feeds the master's request decoder: each input as a whole frame, and as the content of a well-sealed one.

#include <cstdint>
#include <cstdlib>

#include "formats/msgpack.h"
#include "wire/master_side.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace brine;
  static const auto key = wire::PrivateKey::generate(wire::min_key_bits);
  static const auto peer = std::make_shared<wire::Peer>("web1", key);
  static const auto publish_key = std::make_shared<const wire::PublishKey>(key);
  static const wire::RequestRules rules{2, 60, [](const std::string& id) { return id == "web1" ? peer : nullptr; },
                                        [] { return publish_key; }};

  const std::string input(reinterpret_cast<const char*>(data), size);
  const auto sealed = [&](const wire::Cipher& cipher, int version) {
    return formats::write_msgpack(
        Dict{{"enc", "aes"}, {"version", version}, {"id", "web1"}, {"load", Value::bytes(cipher.seal(input))}});
  };
  for (const std::string& frame : {input, sealed(peer->session_key, 3), sealed(publish_key->cipher, 2)}) {
    try {
      // The fuzzer has no token, so nothing that it writes may count as coming from the minion.
      if (wire::open_request(frame, rules).sender) std::abort();
    } catch (const wire::Refusal& refusal) {
      formats::write_msgpack(refusal.answer);
    }
  }
  return 0;
}
