#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <vector>

#include "wire/channel/link.h"
#include "wire/master_side.h"

namespace brine::master {

/// Takes new connections of the private channel through the handshake, up to their hello. It has threads of its own, so
/// that a fleet which comes back at once, or a stranger who causes RSA work, delays nobody who is connected.
class Gate {
 public:
  /// Called on one of those threads. Nothing about the peer is known yet, but that it owns the key of its certificate.
  using Admit = std::function<void(std::shared_ptr<wire::channel::Link> link, const Value& hello)>;

  Gate(const wire::MasterIdentity& identity, Admit admit);
  ~Gate();

  /// For one thread. The first call starts the others.
  void take(os::Descriptor socket);

 private:
  class Lane;

  const wire::MasterIdentity& identity_;
  const Admit admit_;
  std::vector<std::unique_ptr<Lane>> lanes_;
  std::size_t taken_ = 0;
};

}  // namespace brine::master
