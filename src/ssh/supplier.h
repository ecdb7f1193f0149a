#pragma once

#include <string>

#include "master/ports/file_server.h"
#include "pillar/local_pillar.h"

namespace brine::ssh {

/// Gives hosts what a master gives its minions: files, pillar and tops. Threads may share one.
class Supplier {
 public:
  explicit Supplier(const config::Config& config);

  /// `id` is the roster's name for whoever asks, whatever the load claims. Throws for a command that needs a master.
  Value answer(const std::string& id, const std::string& command, const Value& load);
  /// Whether the roots may hold Python for hosts to sync.
  bool has_own_code() const;

 private:
  Value compile_pillar(const std::string& id, const Value& load);
  Value tops(const std::string& id, const Value& load) const;

  const config::Config config_;
  master::FileServer files_;
  pillar::LocalPillar pillar_;
};

}  // namespace brine::ssh
