#pragma once

#include <optional>
#include <string>

#include "master/core.h"

namespace brine::master {

/// A target that cannot be understood, and so matches nobody.
class BadTarget : public Error {
 public:
  using Error::Error;
};

/// Reads `tgt`, `tgt_type` and `delimiter`. Node groups come from the settings, else from the state top file.
match::Target parse_target(const config::Config& config, const Value& fields);

struct JobOrder {
  /// tgt, tgt_type, fun, arg and perhaps delimiter, metadata and the like.
  Value fields;
  std::string user;
  /// What restricts the job; without any, everything is allowed.
  std::optional<List> rules{};
  /// Once the job is found to be allowed, `test.ping` goes out in its place.
  bool ping_only = false;
  Mailbox* follower = nullptr;
};

/// Checks, records and publishes a job, in that order. Gives {jid, minions, missing}, without a jid when nobody
/// matches. Throws BadTarget, NotAuthorized, or an Error when the job cannot be recorded; nothing was sent then.
Value publish_job(Core& core, const JobOrder& order);

/// Hands a minion's return to whoever waits for it, and stores it. `done` learns whether it is durable. False when
/// there is no room for it now.
bool record_return(Core& core, const std::string& id, Dict load, std::function<void(bool durable)> done);

std::string return_tag(std::string_view jid, std::string_view id);

}  // namespace brine::master
