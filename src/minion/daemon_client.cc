#include "minion/daemon_client.h"

#include "base/data.h"
#include "base/digest.h"
#include "minion/session/remote_pillar.h"
#include "modules/config/sdb.h"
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
  return modules::load_grains(modules::with_sdb_values(config.with({{"grains", on_disk.get("grains")}})));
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

Services DaemonClient::added_to(Services services) {
  services.daemon_data = this;
  services.daemon_jobs = this;
  services.daemon_schedule = this;
  return services;
}

std::optional<Value> DaemonClient::refresh_pillar(bool bypass_cache) {
  const Value grains = ask("grains");
  if (grains.is_none()) return std::nullopt;
  return renew_pillar(grains, bypass_cache);
}

std::optional<Value> DaemonClient::refresh_grains(bool then_pillar) {
  if (ask("grains").is_none()) return std::nullopt;
  Value grains = reload_grains(config_);
  ask("set_grains", {{"grains", grains}});
  if (then_pillar) renew_pillar(grains, true);
  return grains;
}

void DaemonClient::set_environment(const Dict& variables) { ask("set_environment", {{"variables", variables}}); }

std::optional<DaemonData::Beacons> DaemonClient::beacons() {
  const Value tables = ask("beacons");
  if (tables.is_none()) return std::nullopt;
  return Beacons{tables["own"].as_dict(), tables["pillar"].is_dict() ? tables["pillar"].as_dict() : Dict()};
}

void DaemonClient::replace_own_beacons(const Dict& entries) { ask("set_beacons", {{"beacons", entries}}); }
void DaemonClient::refresh_beacons() { ask("refresh_beacons"); }
void DaemonClient::report_beacon_events(List events) const { ask("beacon_events", {{"events", std::move(events)}}); }
void DaemonClient::wake_returners(const Strings& names) const { ask("wake_returners", {{"names", names}}); }

void DaemonClient::share_data(Context& context) const {
  const Value data = ask("data");
  if (data.is_none()) return;
  context.set_grains(data["grains"]);
  context.set_pillar(data["pillar"]);
}

List DaemonClient::running() { return to_list(ask("running")); }

bool DaemonClient::cancel(const std::string& jid) { return ask("cancel", {{"jid", jid}}).truthy(); }

std::optional<DaemonSchedule::Tables> DaemonClient::schedule() {
  const Value tables = ask("schedule");
  if (tables.is_none()) return std::nullopt;
  return Tables{tables["own"].as_dict(), tables["pillar"].is_dict() ? tables["pillar"].as_dict() : Dict(),
                tables["next"].as_dict(), tables["histories"].is_dict() ? tables["histories"].as_dict() : Dict()};
}

void DaemonClient::replace_own_schedule(const Dict& entries) { ask("set_schedule", {{"schedule", entries}}); }

bool DaemonClient::run_scheduled(const std::string& name) { return ask("run_scheduled", {{"name", name}}).truthy(); }

}  // namespace brine::minion
