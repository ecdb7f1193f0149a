#pragma once

#include <memory>
#include <string_view>

#include "base/error.h"
#include "config/config.h"
#include "function/job.h"
#include "function/sources.h"

namespace brine::wire {
struct Credentials;
}

namespace brine::minion {

/// The master knows this minion's key and has not accepted it. The message says what to do.
class KeyNotAccepted : public Error {
 public:
  using Error::Error;
};

/// One job's connection to the master. It belongs to one thread, and remembers files and listings while it lives.
class Session {
 public:
  /// Connects and signs in. Throws KeyNotAccepted, or an Error when no master answers.
  explicit Session(const config::Config& config);
  /// Goes on with the daemon's sign-in, and connects on first use.
  Session(const config::Config& config, const wire::Credentials& credentials);
  ~Session();

  FileSource& files();
  PillarSource& pillar();
  MasterLink& master();

  /// Has the master record a call that was made on this machine, under `jid` unless it is Salt's.
  void report(const std::string& jid, std::string_view function, const List& job_arguments, const JobResult& result);

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace brine::minion
