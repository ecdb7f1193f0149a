#pragma once

#include <deque>
#include <list>
#include <optional>
#include <string>
#include <vector>

#include "config/config.h"
#include "wire/channel/call.h"
#include "wire/local_channel.h"

namespace brine::minion {

/// The daemon's connection to a master over the private channel. Its jobs ask through it too, by way of a Unix socket,
/// so that a machine holds one connection and a job needs no handshake. It never blocks.
class ChannelLine {
 public:
  /// `name` sets it apart from the daemon's other lines.
  ChannelLine(const config::Config& config, wire::Identity identity, const std::string& name);

  void dial(std::vector<wire::Endpoint> endpoints, wire::Trust trust);
  /// Whatever has not been taken is dropped, and the jobs that wait for an answer hear of the loss.
  void hang_up();
  /// Null between hang_up() and dial().
  wire::channel::Call* call() { return call_ ? &*call_ : nullptr; }
  const wire::channel::Call* call() const { return call_ ? &*call_ : nullptr; }
  bool is_open() const { return call_ && call_->verdict() && call_->verdict()->credentials; }
  const std::string& relay_path() const { return relay_path_; }

  /// Does all that can be done now. Throws what the Call throws.
  void advance();
  void add_descriptors(std::vector<int>& readers, std::vector<int>& writers) const;

  /// The daemon's own request; the answer to an earlier one no longer counts.
  void ask(std::string body);
  std::optional<wire::channel::Message> take_answer() { return std::exchange(own_answer_, std::nullopt); }
  bool has_job() const { return !jobs_.empty(); }
  std::string take_job();

 private:
  /// A job's process, with at most one request under way.
  struct Asker {
    wire::LocalChannel socket;
    std::uint32_t awaited = 0;
    std::string answer{};
    std::size_t written = 0;  // of `answer`
  };

  void take(wire::channel::Message message);
  void serve(Asker& asker);

  const wire::Identity identity_;
  const wire::channel::CallOptions options_;
  const std::string relay_path_;
  std::optional<wire::channel::TlsContext> context_;  // a minion of Salt's master never needs it
  wire::channel::Ticket ticket_;
  std::optional<wire::channel::Call> call_;
  std::deque<std::string> jobs_;
  std::uint32_t own_request_ = 0;
  std::optional<wire::channel::Message> own_answer_;
  std::size_t open_requests_ = 0;
  os::Descriptor relay_;
  std::list<Asker> askers_;
};

}  // namespace brine::minion
