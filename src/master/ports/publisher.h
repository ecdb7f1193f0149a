#pragma once

#include <memory>
#include <mutex>
#include <thread>

#include "config/config.h"
#include "messages/job.h"
#include "os/events.h"
#include "wire/listener.h"
#include "wire/master_side.h"

namespace brine::master {

/// The publish port and its key. Threads may share it.
class Publisher {
 public:
  Publisher(const config::Config& config, const wire::MasterIdentity& identity);
  ~Publisher();

  std::shared_ptr<const wire::PublishKey> key();
  /// Nobody who holds only the present key can open a later publication.
  void rotate();
  /// `minions` matters only under `zmq_filtering`.
  void send(const Job& job, const Strings& minions);
  Strings subscriber_addresses();

 private:
  /// Takes in subscribers, answers their heartbeats and writes to the slow ones.
  void attend();

  const wire::MasterIdentity& identity_;
  const bool filtering_;
  const wire::Hash hash_;

  std::mutex key_mutex_;
  std::shared_ptr<const wire::PublishKey> key_;  // made on first use, so that deleting many keys costs one
  std::mutex send_mutex_;
  std::int64_t serial_ = 0;
  std::optional<wire::Listener> listener_;  // none when `salt_protocol` is off
  os::Wakeup stop_;
  std::thread thread_;
};

/// Opens `ret_port` or `publish_port` on `interface`.
wire::Listener listen_on(const config::Config& config, wire::Listener::Role role,
                         wire::Listener::ChannelTaker take_channel = {});

}  // namespace brine::master
