#pragma once

#include <optional>
#include <string>

#include "config/config.h"
#include "messages/job_return.h"

namespace brine::minion {

/// Returns that no master has acknowledged yet, one file for each job.
class Spool {
 public:
  struct Entry {
    JobReturn returned;
    std::string master;  // the endpoint that published the job, if any did
  };

  explicit Spool(const config::Config& config);

  const std::string& folder() const { return folder_; }
  /// With `durable` it outlasts a power cut, and not only the process.
  void put(const Entry& entry, bool durable) const;
  bool holds(const std::string& jid) const;
  /// Nothing when it is gone. A damaged one is logged and removed.
  std::optional<Entry> read(const std::string& jid) const;
  void remove(const std::string& jid) const;
  /// Oldest first.
  Strings jids() const;

 private:
  std::string folder_;
};

/// Makes a folder in the `cachedir` that only its owner can enter.
std::string private_cache_folder(const config::Config& config, std::string_view name);

}  // namespace brine::minion
