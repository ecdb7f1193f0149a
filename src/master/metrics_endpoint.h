#pragma once

#include <memory>
#include <vector>

#include "master/core.h"
#include "master/work_queue.h"

namespace brine::master {

/// Serves /metrics for Prometheus while it lives, if `metrics_port` is set. It tells numbers only: no ids or names.
class MetricsEndpoint {
 public:
  MetricsEndpoint(Core& core, std::vector<const WorkQueue*> queues);
  ~MetricsEndpoint();

 private:
  struct Server;
  std::unique_ptr<Server> server_;
};

}  // namespace brine::master
