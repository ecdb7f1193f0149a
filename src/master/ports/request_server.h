#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <thread>

#include "master/channel/gate.h"
#include "master/core.h"
#include "master/ports/file_server.h"
#include "master/ports/replay_guard.h"
#include "master/work_queue.h"
#include "pillar/local_pillar.h"

namespace brine::master {

/// The request port, in both of its protocols. The thread that reads a request checks it and hands it to the queue of
/// its kind; it never renders or waits for the disk. One that finds its queue full is told so on the private channel,
/// and gets no answer in Salt's protocol; either makes the minion ask again later.
class RequestServer {
 public:
  explicit RequestServer(Core& core);
  ~RequestServer();

  /// Answers the requests whose pillar has taken too long. Call it every second or so.
  void abandon_overdue() { pillar_queue_.abandon_overdue(); }
  /// For the requests that come from now on.
  void replace_roots(const config::Config& config) {
    files_.replace_roots(config);
    pillar_.replace_settings(config);
  }
  std::vector<const WorkQueue*> queues() const;

 private:
  struct Exchange;
  struct Reply {
    wire::Listener::PeerId route;
    std::string frame;
  };

  void serve();
  void send_replies();
  void take_requests();
  void take(wire::Listener::PeerId route, std::string_view frame);
  void take_from_channel(const std::string& id, Hub::Route route, std::string_view body);
  void pause_if_congested();
  void take_clear(const std::shared_ptr<Exchange>& exchange);
  void take_sealed(const std::shared_ptr<Exchange>& exchange);
  void take_return(const std::shared_ptr<Exchange>& exchange);
  void take_pillar(const std::shared_ptr<Exchange>& exchange);
  bool is_repeat(const std::shared_ptr<Exchange>& exchange);
  void enqueue(WorkQueue& queue, const std::shared_ptr<Exchange>& exchange, std::function<Value(const Value&)> handler);
  void submit(WorkQueue& queue, const std::shared_ptr<Exchange>& exchange, WorkQueue::Task task);
  void drop(Exchange& exchange, std::string_view queue);
  void refuse(Exchange& exchange, std::string_view reason);
  void finish(Exchange& exchange, const Value& result);
  void answer(Exchange& exchange, const Value& result);
  void answer_busy(Exchange& exchange);
  void reply(Exchange& exchange, std::string frame);

  Core& core_;
  const wire::RequestRules rules_;
  FileServer files_;
  pillar::LocalPillar pillar_;
  ReplayGuard replays_;

  std::mutex replies_mutex_;
  std::vector<Reply> replies_;
  os::Wakeup wakeup_;
  std::atomic<bool> stopping_ = false;
  std::atomic<bool> is_listener_congested_ = false;
  std::atomic<bool> is_channel_congested_ = false;
  std::mutex pause_mutex_;
  wire::Listener listener_;

  WorkQueue sign_in_queue_;
  WorkQueue stranger_queue_;  // sign-ins of ids that are not accepted, which anybody can send
  WorkQueue pillar_queue_;
  WorkQueue file_queue_;
  WorkQueue other_queue_;
  WorkQueue runner_queue_;
  Gate gate_;
  std::thread thread_;
};

}  // namespace brine::master
