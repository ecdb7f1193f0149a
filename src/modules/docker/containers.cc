#include "modules/docker/containers.h"

#include "base/log.h"
#include "base/text.h"
#include "modules/docker/images.h"
#include "os/clock.h"

namespace brine::modules::docker {
namespace {

constexpr int conflict = 409;
constexpr int not_found = 404;

/// What the container writes comes in frames, unless it has a terminal: a byte for the stream, three of padding, and
/// four for the length.
std::string without_frames(std::string_view stream) {
  constexpr std::size_t header_size = 8;
  std::string text;
  while (stream.size() >= header_size) {
    std::size_t length = 0;
    for (const char byte : stream.substr(header_size / 2, header_size / 2))
      length = length << 8U | static_cast<unsigned char>(byte);
    text += stream.substr(header_size, length);
    stream.remove_prefix(std::min(stream.size(), header_size + length));
  }
  return text;
}

void make_room(Context& context, const ContainerArgs& args, Dict& report) {
  const auto existing = args.name.empty() ? std::nullopt : find_container(context, args.name);
  if (!existing) return;
  if (state_of(*existing) != "stopped" && !(args.replace && args.force)) {
    throw Error(
        "Container '{}' exists and is running. Run with replace=True and force=True to force removal of the existing "
        "container.",
        args.name);
  }
  if (!args.replace)
    throw Error("Container '{}' exists. Run with replace=True to remove the existing container", args.name);
  report.set("Replaces", List{remove_container(context, args.name, false)});
}

}  // namespace

std::optional<Value> find_container(Context& context, const std::string& name) {
  auto found = Engine(context).find(container_path(name, "json"));
  return found && is_meant(*found, name) ? found : std::nullopt;
}

std::string state_of(const Value& container) {
  if (container["State"]["Paused"].truthy()) return "paused";
  return container["State"]["Running"].truthy() ? "running" : "stopped";
}

std::string state_of(Context& context, const std::string& name) {
  return state_of(Engine(context).get(container_path(name, "json")));
}

std::string logs_of(Context& context, const std::string& name, const Dict& query) {
  const Engine engine(context);
  const bool has_terminal = engine.get(container_path(name, "json"))["Config"]["Tty"].truthy();
  const std::string stream = engine.get_bytes(container_path(name, "logs"), query);
  return to_valid_utf8(has_terminal ? stream : without_frames(stream));
}

void connect(Context& context, const std::string& container, const std::string& network, const Value& endpoint) {
  Engine(context).post(network_path(network, "connect"), {},
                       Dict{{"Container", container}, {"EndpointConfig", endpoint}});
}

void disconnect(Context& context, const std::string& container, const std::string& network) {
  Engine(context).post(network_path(network, "disconnect"), {}, Dict{{"Container", container}});
}

Dict create_container(Context& context, const std::string& name, const std::string& image, const ContainerSpec& spec,
                      const Dict& endpoints, std::int64_t client_timeout) {
  const Engine engine(context, client_timeout);
  Dict request = spec.config;
  request.update({{"Image", image}, {"HostConfig", spec.host}});
  // The engine takes the settings for only one network with the request.
  const std::string first = spec.host.get("NetworkMode").str();
  if (endpoints.get(first).truthy())
    request.set("NetworkingConfig", Dict{{"EndpointsConfig", Dict{{first, endpoints.get(first)}}}});
  Dict created = engine.post("/containers/create", {{"name", name.empty() ? Value() : name}}, request).as_dict();
  const std::string id = created.get("Id").str();
  try {
    const Value container = engine.get(container_path(id, "json"));
    created.set("Name", lstrip(container["Name"].str(), "/"));
    const Dict joined = entries_of(container["NetworkSettings"]["Networks"]);
    for (const std::string& network : joined.key_names()) {
      if (!endpoints.empty() && !endpoints.contains(network)) disconnect(context, id, network);
    }
    for (const auto& [network, endpoint] : endpoints) {
      if (!joined.find_entry(network)) connect(context, id, network.str(), endpoint);
    }
  } catch (const Error&) {
    remove_container(context, id, false, {}, true);
    throw;
  }
  return created;
}

Dict run_container(Context& context, const ContainerArgs& args) {
  ContainerSpec spec = container_spec(args);
  for (const std::string& warning : spec.warnings) log::warning("{}", warning);
  const Dict endpoints = endpoints_of(args.networks);
  // The engine would remove it before its output and its status could be read.
  const bool removes_afterwards = !args.background && spec.host.get("AutoRemove").truthy();
  if (removes_afterwards) spec.host.erase("AutoRemove");

  const Engine engine(context, 0);
  if (!engine.find(image_path(args.image, "json"))) pull_image(context, args.image, args.client_timeout);
  Dict report;
  make_room(context, args, report);
  const double started = os::monotonic_time();
  report.update(create_container(context, args.name, args.image, spec, endpoints, args.client_timeout));
  const std::string id = report.get("Id").str();
  try {
    engine.post(container_path(id, "start"));
    if (!args.background) {
      report.set("ExitCode", engine.post(container_path(id, "wait"))["StatusCode"]);
      const bool keeps_logs = spec.host.get("LogConfig")["Type"] != Value("none");
      report.set("Logs", keeps_logs ? logs_of(context, id, {{"stdout", true}, {"stderr", true}}) : "");
    }
  } catch (const Error&) {
    if (removes_afterwards) remove_container(context, id, false, {}, true);
    throw;
  }
  report.set("Time_Elapsed", os::monotonic_time() - started);
  if (removes_afterwards) remove_container(context, id, false, {}, true);
  return report;
}

Dict stop_container(Context& context, const std::string& name, std::optional<std::int64_t> timeout, bool unpause) {
  const std::string before = state_of(context, name);
  if (before == "stopped" || (before == "paused" && !unpause)) {
    return {
        {"result", false},
        {"state", old_and_new(before, before)},
        {"comment", fmt::format("Container '{}' {}", name,
                                before == "stopped" ? "already stopped"
                                                    : "is paused, run with unpause=True to unpause before stopping")}};
  }
  const Engine engine(context, 0);
  if (before == "paused") engine.post(container_path(name, "unpause"));
  engine.post(container_path(name, "stop"), {{"t", timeout ? Value(*timeout) : Value()}});
  const auto after = engine.find(container_path(name, "json"));  // under `auto_remove`, it is gone
  return {{"result", !after || state_of(*after) == "stopped"},
          {"state", old_and_new(before, after ? Value(state_of(*after)) : Value())}};
}

Value remove_container(Context& context, const std::string& name, bool stop, std::optional<std::int64_t> timeout,
                       bool with_volumes) {
  const Engine engine(context, 0);
  const Value container = engine.get(container_path(name, "json"));
  const std::string id = container["Id"].str();
  if (stop) stop_container(context, id, timeout, true);
  try {
    engine.remove(container_path(id), {{"force", true}, {"v", with_volumes}});
  } catch (const Refusal& refusal) {
    const bool removes_itself = container["HostConfig"]["AutoRemove"].truthy();
    if (!removes_itself || (refusal.status != conflict && refusal.status != not_found)) throw;
    const double deadline = os::monotonic_time() + default_client_timeout;
    for (; engine.find(container_path(id, "json")); os::sleep_seconds(0.05)) {
      if (os::monotonic_time() > deadline) throw;
    }
  }
  return id;
}

}  // namespace brine::modules::docker
