#include "minion/daemon_client.h"

#include "base/digest.h"
#include "minion/remote_pillar.h"
#include "modules/grains/load.h"
#include "os/path.h"
#include "os/sockets.h"
#include "wire/local_channel.h"

namespace brine::minion {
namespace {

constexpr double answer_seconds = 60;

/// The `grains` setting is read again too, as in Salt.
Value reload_grains(const config::Config& config) {
  if (!config.flag("config_dir")) return modules::load_grains(config);
  const auto on_disk = config::Config::load(config::Role::minion, config.text("config_dir"));
  return modules::load_grains(config.with({{"grains", on_disk.get("grains")}}));
}

}  // namespace

std::string daemon_socket_path(const config::Config& config) {
  constexpr std::size_t digits = 10;  // several minions may share a sock_dir
  const std::string name = fmt::format("brine_{}.sock", hex_digest("sha256", config.text("id")).substr(0, digits));
  return os::join_path(config.text("sock_dir"), name);
}

Value DaemonClient::ask(std::string_view command, Dict fields) const {
  auto socket = os::connect_unix(daemon_socket_path(config_));
  if (!socket) return {};
  wire::LocalChannel channel(std::move(*socket));
  fields.set("cmd", command);
  channel.send(std::move(fields));
  const auto answer = channel.receive(answer_seconds);
  if (!answer) throw Error("The minion daemon does not answer");
  if (!(*answer)["error"].is_none()) throw Error("{}", (*answer)["error"]);
  return (*answer)["reply"];
}

Value DaemonClient::renew_pillar(const Value& grains, bool bypass_cache) {
  PillarRequest request = usual_pillar_request(config_, grains);
  request.bypass_cache = bypass_cache;
  Value pillar = pillar_.compile(request);
  ask("set_pillar", {{"pillar", pillar}});
  return pillar;
}

Value DaemonClient::request(std::string_view command, Dict fields) {
  if (command != "refresh_pillar" && command != "refresh_grains") return ask(command, std::move(fields));
  Value grains = ask("grains", {});
  if (grains.is_none()) return {};
  if (command == "refresh_pillar") return renew_pillar(grains, fields.get("clean_cache") != false);
  grains = reload_grains(config_);
  ask("set_grains", {{"grains", grains}});
  if (fields.get("refresh_pillar") != false) renew_pillar(grains, true);
  return grains;
}

}  // namespace brine::minion
