#pragma once

#include <memory>

#include "master/core.h"
#include "master/work_queue.h"
#include "wire/channel/link.h"

namespace brine::master {

/// Decides on the hello of a new connection, and gives it to the hub if its key is accepted. An accepted key is known
/// from memory. Any other needs the disk, and waits its turn in `strangers`.
void admit_to_channel(Core& core, WorkQueue& strangers, const std::shared_ptr<wire::channel::Link>& link,
                      const Value& hello);

}  // namespace brine::master
