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
  std::string str() const { return fmt::format("{}:{}", host, port); }
};

/// From `master`: one name or a list, each perhaps with a port. Shuffled under `random_master`.
std::vector<MasterAddress> master_addresses(const config::Config& config);

/// Makes the key pair if there is none.
wire::Identity load_identity(const config::Config& config);
wire::Trust load_trust(const config::Config& config);

/// `source_address`.
std::optional<IpAddress> source_address(const config::Config& config);
double heartbeat_seconds(const config::Config& config);

/// Reads the answer to a sign-in in Salt's protocol, and remembers a master that accepts.
wire::SignIn::Answer conclude_sign_in(const config::Config& config, const wire::SignIn& attempt, std::string_view reply,
                                      const MasterAddress& address, const wire::Endpoint& endpoint);
/// Pins the key of a master that has accepted this minion and, if it did so on the private channel, that too.
void remember_master(const config::Config& config, const MasterAddress& address, const wire::Credentials& credentials);
/// Whether Salt's protocol is out of the question for this master.
bool must_use_channel(const config::Config& config, const MasterAddress& address);

/// These add what to do about it.
wire::UntrustedMaster with_advice(const config::Config& config, const wire::UntrustedMaster& error,
                                  const MasterAddress& address);
std::string explain_no_answer(const config::Config& config, const MasterAddress& address);
/// What an answer other than `accepted` means, and what to do about it.
std::string explain_refusal(wire::SignIn::Verdict verdict, const std::string& id);

}  // namespace brine::minion
