#include "master/publisher.h"

#include "base/error.h"
#include "os/sockets.h"
#include "wire/names.h"

namespace brine::master {
namespace {

wire::Hash signing_hash(const config::Config& config) {
  const std::string name = config.text("publish_signing_algorithm");
  if (const auto hash = wire::parse_signing_name(name)) return *hash;
  throw Error("publish_signing_algorithm must be PKCS1v15-SHA1 or PKCS1v15-SHA224, not '{}'", name);
}

}  // namespace

std::string listening_endpoint(const config::Config& config, std::string_view port_setting) {
  const std::string interface = config.text("interface");
  const bool v6 = config.flag("ipv6");
  return wire::endpoint(os::resolve_host(v6 && interface == "0.0.0.0" ? "::" : interface, v6),
                        static_cast<int>(config.integer(port_setting)));
}

Publisher::Publisher(const config::Config& config, const wire::Network& network, const wire::MasterIdentity& identity)
    : identity_(identity),
      filtering_(config.flag("zmq_filtering")),
      hash_(signing_hash(config)),
      socket_(network, wire::Socket::Kind::publisher) {
  socket_.bind(listening_endpoint(config, "publish_port"));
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

void Publisher::send(Dict job, const Strings& minions) {
  const Value type = job.get("tgt_type");
  // Minions drop a publication whose serial is not above the last, so numbering and sending are one step.
  const std::lock_guard lock(send_mutex_);
  job.set("serial", ++serial_);
  const std::string frame = identity_.seal_publication(std::move(job), *key(), hash_);
  socket_.catch_up();
  if (!filtering_) {
    socket_.send({frame});
  } else if (type == "glob" || type == "pcre" || type == "list") {
    for (const std::string& id : minions) socket_.send({wire::topic_of(id), frame});
  } else {
    socket_.send({wire::broadcast_topic, frame});
  }
}

void Publisher::attend() {
  const std::lock_guard lock(send_mutex_);
  socket_.catch_up();
}

}  // namespace brine::master
