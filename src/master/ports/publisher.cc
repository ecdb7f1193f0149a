#include "master/ports/publisher.h"

#include <algorithm>

#include "base/error.h"
#include "base/log.h"
#include "os/clock.h"
#include "os/sockets.h"
#include "wire/endpoint.h"
#include "wire/names.h"

namespace brine::master {
namespace {

constexpr double longest_wait_before_publishing = 0.1;

wire::Hash signing_hash(const config::Config& config) {
  const std::string name = config.text("publish_signing_algorithm");
  if (const auto hash = wire::parse_signing_name(name)) return *hash;
  throw Error("publish_signing_algorithm must be PKCS1v15-SHA1 or PKCS1v15-SHA224, not '{}'", name);
}

}  // namespace

wire::Listener listen_on(const config::Config& config, wire::Listener::Role role,
                         wire::Listener::ChannelTaker take_channel) {
  const std::string interface = config.text("interface");
  const bool v6 = config.flag("ipv6");
  const std::int64_t port =
      role == wire::Listener::Role::router ? config.integer("ret_port") : config.integer("publish_port");
  if (!wire::is_port(port)) throw Error("Cannot listen on port {}: a port is between 1 and {}", port, UINT16_MAX);
  return {role,
          os::resolve_host(v6 && interface == "0.0.0.0" ? "::" : interface, v6).front(),
          static_cast<int>(port),
          {},
          std::move(take_channel)};
}

Publisher::Publisher(const config::Config& config, const wire::MasterIdentity& identity)
    : identity_(identity), filtering_(config.flag("zmq_filtering")), hash_(signing_hash(config)) {
  if (!config.flag("salt_protocol")) return;
  listener_.emplace(listen_on(config, wire::Listener::Role::publisher));
  thread_ = std::thread([this] { attend(); });
}

Publisher::~Publisher() {
  stop_.ring();
  if (thread_.joinable()) thread_.join();
}

std::shared_ptr<const wire::PublishKey> Publisher::key() {
  const std::lock_guard lock(key_mutex_);
  if (!key_) key_ = std::make_shared<const wire::PublishKey>(identity_.keys.key);
  return key_;
}

void Publisher::rotate() {
  const std::lock_guard lock(key_mutex_);
  key_ = nullptr;
}

void Publisher::send(const Job& job, const Strings& minions) {
  if (!listener_) return;
  const std::string& type = job.target_type;
  Dict load = job.to_load();
  // Minions drop a publication whose serial is not above the last, so numbering and sending are one step.
  const std::lock_guard lock(send_mutex_);
  load.set("serial", ++serial_);
  const std::string frame = identity_.seal_publication(std::move(load), *key(), hash_);
  // A minion that has just subscribed must not miss it.
  const double deadline = os::monotonic_time() + longest_wait_before_publishing;
  while (os::wait_readable({listener_->descriptor()}, 0)[0] && os::monotonic_time() < deadline) listener_->attend();
  if (!filtering_) return listener_->publish(frame);
  Strings topics;
  if (type == "glob" || type == "pcre" || type == "list") {
    for (const std::string& id : minions) topics.push_back(wire::topic_of(id));
    std::sort(topics.begin(), topics.end());
  } else {
    topics.emplace_back(wire::broadcast_topic);
  }
  listener_->publish(topics, frame);
}

Strings Publisher::subscriber_addresses() {
  const std::lock_guard lock(send_mutex_);
  return listener_ ? listener_->subscriber_addresses() : Strings();
}

void Publisher::attend() {
  while (!os::wait_readable({stop_.descriptor(), listener_->descriptor()}, {})[0]) {
    try {
      const std::lock_guard lock(send_mutex_);
      listener_->attend();
    } catch (const std::exception& error) {
      log::error("The publish port failed on a connection: {}", describe(error));
    }
  }
}

}  // namespace brine::master
