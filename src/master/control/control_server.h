#pragma once

#include <atomic>
#include <list>
#include <thread>

#include "master/control/login_desk.h"
#include "master/core.h"
#include "os/descriptor.h"

namespace brine::master {

/// The Unix socket for salt, salt-key, salt-run and salt-cp. The kernel says who is calling, and each caller gets a
/// thread. client/client.h is the other end.
class ControlServer {
 public:
  explicit ControlServer(Core& core);
  ~ControlServer();

  int descriptor() const { return listener_.get(); }
  /// Call it when descriptor() is readable.
  void accept();

 private:
  struct Caller {
    unsigned uid;
    std::atomic<bool> finished = false;
    std::thread thread{};
  };

  Core& core_;
  LoginDesk desk_{core_};
  const std::string path_;
  os::Descriptor listener_;
  os::Wakeup stop_;
  std::list<Caller> callers_;
};

}  // namespace brine::master
