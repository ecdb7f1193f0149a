#pragma once

#include <string>
#include <vector>

#include "config/config.h"
#include "wire/minion_side.h"

/// What a minion needs of its settings and its `pki_dir` to sign in.
namespace brine::minion {

struct MasterAddress {
  std::string host;
  int port = 0;

  /// Asks the resolver each time, since a master may move. That can take long.
  std::vector<wire::Endpoint> endpoints(const config::Config& config) const;
};

/// From `master`: one name or a list, each perhaps with a port. Shuffled under `random_master`.
std::vector<MasterAddress> master_addresses(const config::Config& config);

/// Makes the key pair if there is none.
wire::Identity load_identity(const config::Config& config);
wire::Trust load_trust(const config::Config& config);

/// Reads the answer to a sign-in, and pins the key of a master that accepts.
wire::SignIn::Answer conclude_sign_in(const config::Config& config, const wire::SignIn& attempt, std::string_view reply,
                                      const wire::Endpoint& endpoint);

/// What an answer other than `accepted` means, and what to do about it.
std::string explain_refusal(wire::SignIn::Verdict verdict, const std::string& id);

}  // namespace brine::minion
