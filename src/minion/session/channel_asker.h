#pragma once

#include <memory>
#include <optional>
#include <string>

#include "config/config.h"
#include "minion/enrolment.h"
#include "wire/channel/call.h"
#include "wire/local_channel.h"

namespace brine::minion {

/// How a job or `salt-call` asks over the private channel: through the daemon's connection while there is one, and else
/// through one of its own. It blocks.
class ChannelAsker {
 public:
  struct Reply {
    std::optional<std::string> body{};
    bool needs_sign_in = false;  // without a body and without this, the time ran out
  };

  /// Makes a connection of its own. Nothing when no master completes a handshake there within `auth_timeout`.
  std::optional<wire::SignIn::Answer> sign_in(const config::Config& config, const MasterAddress& address,
                                              const wire::Identity& identity);
  Reply ask(const wire::Credentials& credentials, const std::string& request, double seconds);

 private:
  /// An empty answer means that the master is busy, and nothing that the time ran out. They throw when the connection
  /// has ended.
  std::optional<std::string> ask_through_daemon(const std::string& path, const std::string& request, double deadline);
  std::optional<std::string> ask_directly(const std::string& request, double deadline);

  std::optional<wire::LocalChannel> relay_;
  /// Only one whose master is trusted and has accepted this minion, since a job goes on asking after a failure.
  std::unique_ptr<wire::channel::Call> call_;
  int owner_ = 0;  // the process that made those
};

}  // namespace brine::minion
