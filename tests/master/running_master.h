#pragma once

#include <memory>
#include <thread>

#include "client/client.h"
#include "formats/msgpack.h"
#include "master/master.h"
#include "os/events.h"
#include "os/sockets.h"
#include "tests/support/errors.h"
#include "tests/support/keys.h"
#include "tests/support/scratch.h"
#include "wire/minion_side.h"
#include "wire/socket.h"

namespace brine::master {

/// A real master on loopback, and the means to be a minion that says whatever a test wants.
class RunningMaster : public testing::Test {
 protected:
  /// Long enough for the slowest machine; a test that passes never waits for it.
  static constexpr double patience_seconds = 60;

  ~RunningMaster() override {
    stop_.ring();
    if (thread_.joinable()) thread_.join();
  }

  /// The ids "good" and "evil" have accepted keys.
  void start(const Dict& settings = {}) {
    scratch.write("pki/master.pem", test_keys(0).key.private_pem());
    scratch.write("pki/minions/good", test_keys(1).public_pem);
    scratch.write("pki/minions/evil", test_keys(2).public_pem);
    Dict all{{"interface", "127.0.0.1"},
             {"ret_port", os::free_loopback_port()},
             {"pki_dir", scratch.path("pki")},
             {"cachedir", scratch.path("cache")},
             {"sock_dir", scratch.path("run")},
             {"file_roots", Dict{{"base", List{scratch.path("salt")}}}},
             {"pillar_roots", Dict{{"base", List{scratch.path("pillar")}}}}};
    do {
      all.set("publish_port", os::free_loopback_port());
    } while (all.get("publish_port") == all.get("ret_port"));
    all.update(settings);
    config = config::Config::from(config::Role::master, all);
    master_ = std::make_unique<Master>(config);
    thread_ = std::thread([this] { master_->run(stop_.descriptor()); });
  }

  std::string exchange(std::string_view frame) {
    const wire::Endpoint master{IpAddress::parse("127.0.0.1").value(), static_cast<int>(config.integer("ret_port"))};
    wire::Socket socket(wire::Socket::Kind::request, {master});
    socket.request(frame);
    return socket.await_message(patience_seconds).at(0);
  }

  Value plain_answer(const Value& frame) { return formats::parse_msgpack(exchange(formats::write_msgpack(frame))); }

  wire::SignIn::Answer offer(const wire::Identity& identity) {
    const wire::SignIn attempt(identity, {});
    return attempt.read(exchange(attempt.frame()));
  }

  wire::Credentials sign_in(const std::string& id) {
    return offer({id, test_keys(id == "good" ? 1 : 2)}).credentials.value();
  }

  /// Nothing for "bad load".
  std::optional<Value> ask(const wire::Credentials& as, std::string_view command, Dict fields,
                           std::string nonce = wire::make_nonce()) {
    const wire::SealedRequest request(as, command, std::move(fields), std::move(nonce));
    return request.read(as, exchange(request.frame()));
  }

  Value command(std::string_view name, Dict fields) { return client::Client(config).request(name, std::move(fields)); }

  Scratch scratch;
  config::Config config;

 private:
  os::Wakeup stop_;
  std::unique_ptr<Master> master_;
  std::thread thread_;
};

}  // namespace brine::master
