#pragma once

#include "modules/docker/options.h"

namespace brine::modules::docker {

struct ContainerArgs : OptionArgs {
  std::string name;
  std::string image;
  Value networks;
  bool force = false;
  bool background = false;
  bool replace = false;
};

inline constexpr std::string_view container_options_doc =
    "The container's options, such as command, environment, binds, port_bindings, restart_policy and labels.";

std::optional<Value> find_container(Context& context, const std::string& name);
/// "running", "paused" or "stopped".
std::string state_of(const Value& container);
std::string state_of(Context& context, const std::string& name);

/// What it has written. `query` is that of the API.
std::string logs_of(Context& context, const std::string& name, const Dict& query);

/// Creates it in the networks of `endpoints` and no other, unless that is empty. Gives `Id`, `Warnings` and `Name`.
/// A failure leaves no container behind.
Dict create_container(Context& context, const std::string& name, const std::string& image, const ContainerSpec& spec,
                      const Dict& endpoints, std::int64_t client_timeout);
/// What `docker.run_container` returns.
Dict run_container(Context& context, const ContainerArgs& args);
/// What `docker.stop` returns.
Dict stop_container(Context& context, const std::string& name, std::optional<std::int64_t> timeout, bool unpause);
/// Returns its id, once it is gone. With `stop`, it gets the time to end that `timeout` or its own settings give.
Value remove_container(Context& context, const std::string& name, bool stop, std::optional<std::int64_t> timeout = {},
                       bool with_volumes = false);

void connect(Context& context, const std::string& container, const std::string& network, const Value& endpoint);
void disconnect(Context& context, const std::string& container, const std::string& network);

}  // namespace brine::modules::docker
