#pragma once

#include <functional>
#include <set>
#include <string>

#include "minion/jobs/spool.h"
#include "minion/uplink/uplink.h"
#include "os/events.h"

namespace brine::minion {

/// Sends each return in the spool until a master acknowledges it, whichever process put it there.
class Outbox {
 public:
  /// `choose` gives the uplink for a return whose job came from an endpoint.
  Outbox(const config::Config& config, std::function<Uplink&(const std::string& master)> choose);

  const Spool& spool() const { return spool_; }
  int descriptor() const { return watch_.descriptor(); }
  /// Call it when descriptor() is readable.
  void notice_changes();
  void notice_all();
  /// For a return that the daemon made itself. It is sent even when the disk is full.
  void add(const Spool::Entry& entry);

 private:
  void notice(const std::string& jid);
  void send(const std::string& jid, const std::string& master, std::function<std::optional<Dict>()> load);

  const Spool spool_;
  const os::FolderWatch watch_;
  const std::function<Uplink&(const std::string&)> choose_;
  const double retry_seconds_;
  std::set<std::string> queued_;
};

}  // namespace brine::minion
