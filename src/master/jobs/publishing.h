#pragma once

#include <optional>
#include <string>

#include "client/client.h"
#include "master/core.h"

namespace brine::master {

/// A target that cannot be understood, and so matches nobody.
class BadTarget : public Error {
 public:
  using Error::Error;
};

/// Node groups come from the settings, else from the state top file.
match::Target parse_target(const config::Config& config, const Job& job);

struct JobOrder {
  Job job;
  /// What restricts the job; without any, everything is allowed.
  std::optional<List> rules{};
  client::Sending sending = client::Sending::job;
  Mailbox* follower = nullptr;
};

/// Checks, records and publishes a job, in that order. Throws BadTarget, NotAuthorized, or an Error when the job cannot
/// be recorded; nothing was sent then.
client::Published publish_job(Core& core, const JobOrder& order);

/// Hands a minion's return to whoever waits for it, and stores it. `done` learns whether it is durable. False when
/// there is no room for it now.
bool record_return(Core& core, const std::string& id, JobReturn returned, std::function<void(bool durable)> done);

}  // namespace brine::master
