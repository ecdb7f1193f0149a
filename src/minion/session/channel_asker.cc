#include "minion/session/channel_asker.h"

#include "base/chance.h"
#include "base/log.h"
#include "os/clock.h"
#include "os/process.h"
#include "os/sockets.h"

namespace brine::minion {
namespace {

constexpr double redial_seconds = 0.2;

}  // namespace

std::optional<wire::SignIn::Answer> ChannelAsker::sign_in(const config::Config& config, const MasterAddress& address,
                                                          const wire::Identity& identity) {
  const auto context = wire::channel::TlsContext::for_minion(identity.keys.key);
  const std::vector<wire::Endpoint> endpoints = address.endpoints(config);
  const wire::channel::CallOptions options{"", heartbeat_seconds(config), config.number("auth_timeout")};
  const wire::Trust trust = load_trust(config);
  relay_.reset();
  call_.reset();
  owner_ = os::process_id();
  for (const double deadline = os::monotonic_time() + options.patience_seconds; os::monotonic_time() < deadline;) {
    try {
      auto call = std::make_unique<wire::channel::Call>(context, identity, trust, nullptr, endpoints, options);
      for (call->advance(); !call->verdict(); call->advance()) call->wait(options.patience_seconds);
      if (!call->verdict()->credentials) return call->verdict();
      remember_master(config, address, *call->verdict()->credentials);
      call_ = std::move(call);
      return call_->verdict();
    } catch (const wire::UntrustedMaster& error) {
      throw with_advice(config, error, address);
    } catch (const Error& error) {
      log::debug("The private channel to {}: {}", address.host, error.message());
      os::sleep_seconds(redial_seconds);
    }
  }
  return std::nullopt;
}

ChannelAsker::Reply ChannelAsker::ask(const wire::Credentials& credentials, const std::string& request,
                                      double seconds) {
  // A parallel state has inherited the objects, but not the connections.
  if (std::exchange(owner_, os::process_id()) != os::process_id()) {
    relay_.reset();
    call_.reset();
  }
  const double deadline = os::monotonic_time() + seconds;
  try {
    while (os::monotonic_time() < deadline) {
      auto answer =
          call_ ? ask_directly(request, deadline) : ask_through_daemon(credentials.relay_path, request, deadline);
      if (!answer || !answer->empty()) return {std::move(answer)};
      os::sleep_seconds(random_share());
    }
    return {};
  } catch (const Error& error) {
    log::debug("The private channel has ended: {}", error.message());
    relay_.reset();
    call_.reset();
    return {.needs_sign_in = true};
  }
}

std::optional<std::string> ChannelAsker::ask_through_daemon(const std::string& path, const std::string& request,
                                                            double deadline) {
  if (!relay_) {
    auto socket = path.empty() ? std::nullopt : os::connect_unix(path);
    // The daemon cannot answer while it waits for itself.
    if (!socket || os::peer_of(*socket).pid == os::process_id()) throw Error("no daemon shares its connection");
    relay_.emplace(std::move(*socket));
  }
  relay_->send(Value::bytes(request));
  if (const auto answer = relay_->receive(deadline - os::monotonic_time())) {
    return answer->is_none() ? "" : answer->as_string();
  }
  relay_.reset();  // a late answer must not pass for that of the next request
  return std::nullopt;
}

std::optional<std::string> ChannelAsker::ask_directly(const std::string& request, double deadline) {
  const std::uint32_t number = call_->request(request);
  for (; os::monotonic_time() < deadline; call_->wait(deadline - os::monotonic_time())) {
    for (wire::channel::Message& message : call_->advance()) {
      if (message.number == number) return std::move(message.body);
    }
  }
  return std::nullopt;
}

}  // namespace brine::minion
