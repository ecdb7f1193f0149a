#pragma once

#include <optional>
#include <vector>

#include "minion/enrolment.h"
#include "os/forked_task.h"

namespace brine::minion {

/// Finds a master's addresses without holding up the daemon: a name is resolved in a process of its own.
class AddressLookup {
 public:
  AddressLookup(const config::Config& config, const MasterAddress& master);
  AddressLookup(const AddressLookup&) = delete;
  AddressLookup& operator=(const AddressLookup&) = delete;
  ~AddressLookup();

  /// Readable when the answer has come.
  int descriptor() const { return task_ ? task_->descriptor() : -1; }
  /// Nothing until then. Throws when the name cannot be resolved.
  std::optional<std::vector<wire::Endpoint>> take();

 private:
  int port_;
  std::optional<IpAddress> source_;
  std::string addresses_;  // separated by spaces
  std::optional<os::ForkedTask> task_;
};

}  // namespace brine::minion
