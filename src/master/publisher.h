#pragma once

#include <memory>
#include <mutex>
#include <string>

#include "config/config.h"
#include "wire/master_side.h"
#include "wire/socket.h"

namespace brine::master {

/// The publish port and its key. Threads may share it.
class Publisher {
 public:
  Publisher(const config::Config& config, const wire::Network& network, const wire::MasterIdentity& identity);

  std::shared_ptr<const wire::PublishKey> key();
  /// Nobody who holds only the present key can open a later publication.
  void rotate();
  /// `minions` matters only under `zmq_filtering`.
  void send(Dict job, const Strings& minions);
  /// Lets ZeroMQ release the connections that have ended since the last publication.
  void attend();

 private:
  const wire::MasterIdentity& identity_;
  const bool filtering_;
  const wire::Hash hash_;

  std::mutex key_mutex_;
  std::shared_ptr<const wire::PublishKey> key_;  // made on first use, so that deleting many keys costs one
  std::mutex send_mutex_;
  std::int64_t serial_ = 0;
  wire::Socket socket_;
};

/// The endpoint for one of the master's ports, from the `interface` setting.
std::string listening_endpoint(const config::Config& config, std::string_view port_setting);

}  // namespace brine::master
