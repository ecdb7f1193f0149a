#pragma once

#include "master/core.h"
#include "modules/event/sockets.h"

namespace brine::master {

/// Joins the bus to Salt's event sockets. It listens to the bus only while somebody reads those.
class SocketBridge {
 public:
  explicit SocketBridge(Core& core);
  ~SocketBridge();

  int socket_descriptor() const { return sockets_.descriptor(); }
  int mailbox_descriptor() const { return mailbox_.descriptor(); }
  /// When one of those is ready.
  void advance();

 private:
  void follow_readers();

  EventBus& events_;
  Mailbox mailbox_;
  bool is_listening_ = false;
  modules::EventSockets sockets_;
};

}  // namespace brine::master
