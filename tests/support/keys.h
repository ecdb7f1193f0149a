#pragma once

#include <array>

#include "wire/key_files.h"

namespace brine {

/// One of a few key pairs that tests share, since each takes a while to make.
inline const wire::KeyPair& test_keys(std::size_t number) {
  static std::array<std::optional<wire::KeyPair>, 4> pairs;
  if (!pairs.at(number)) {
    const auto key = wire::PrivateKey::generate(wire::min_key_bits);
    pairs.at(number) = {key, key.pem()};
  }
  return *pairs.at(number);
}

/// A key of 1024 bits, which is too weak to be accepted.
inline constexpr const char* weak_public_key = R"(-----BEGIN PUBLIC KEY-----
MIGfMA0GCSqGSIb3DQEBAQUAA4GNADCBiQKBgQCx4YQa6IyrmRgCfWEDL8hSMT2C
VkZw+ZvHQa0XNzISV5bWagC2m/VoE2HbnjGJtgadTnzEYRwkn/6YMK6yinoD1pZ9
1gkLcQHTtGHAOiheuKBEe1UMRVrGzovIGQo0ITvpSx72f6ZKDafPCntTQhe41y4r
ciyWVTtjcBHhHppCnwIDAQAB
-----END PUBLIC KEY-----
)";

}  // namespace brine
