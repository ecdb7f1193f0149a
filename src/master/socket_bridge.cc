#include "master/socket_bridge.h"

#include <utility>

namespace brine::master {

SocketBridge::SocketBridge(Core& core)
    : events_(core.events),
      sockets_(modules::BusPaths::of_master(core.config.text("sock_dir")), 0660, [this](Event event) {
        follow_readers();
        events_.fire(std::move(event));
      }) {}

SocketBridge::~SocketBridge() { events_.forget(mailbox_); }

void SocketBridge::advance() {
  constexpr int most_in_one_turn = 1000;
  sockets_.advance();
  for (int count = 0; count < most_in_one_turn; ++count) {
    const SharedEvent event = mailbox_.take();
    if (!event) break;
    sockets_.publish(event->tag, event->packed);
  }
  follow_readers();
}

void SocketBridge::follow_readers() {
  if (is_listening_ == sockets_.has_readers()) return;
  is_listening_ = !is_listening_;
  is_listening_ ? events_.listen(mailbox_, "*", EventBus::Scope::all_masters) : events_.forget(mailbox_);
}

}  // namespace brine::master
