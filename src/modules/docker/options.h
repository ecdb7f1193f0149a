#pragma once

#include <cstdint>
#include <span>

#include "function/declaration.h"
#include "modules/docker/engine.h"

/// From Salt's arguments for a container, to the fields of the Engine API. Nothing here asks the engine.
namespace brine::modules::docker {

struct OptionArgs {
  Dict options;
  bool ignore_collisions = false;
  bool validate_ip_addrs = true;
  std::int64_t client_timeout = default_client_timeout;
};

template <class A>
Declaration<A> with_options(Declaration<A> declaration, std::string_view doc) {
  return declaration
      .inert({"skip_translate"}, "Each option is read both in Salt's form and in that of Docker's library for Python.")
      .optional("ignore_collisions", &A::ignore_collisions, "Let an option be given under its alias too, and win.")
      .optional("validate_ip_addrs", &A::validate_ip_addrs, "Refuse an address that is malformed.")
      .optional("client_timeout", &A::client_timeout, "Seconds to wait for a silent engine.")
      .keywords("kwargs", &A::options, doc);
}

/// `args.options` without those that are None, and by their own names. `aliases` is "alias=name alias=name".
Dict without_aliases(const OptionArgs& args, std::string_view aliases);

/// One option of a container. It holds no pointers, so that the table costs nothing at start-up.
struct Option {
  enum Section : std::uint8_t { config, host };
  enum Shape : std::uint8_t {
    flag,
    integer,
    size,
    text,
    texts,
    pairs,
    command,
    environment,
    labels,
    paths,
    ports,
    port_bindings,
    binds,
    hosts,
    links,
    devices,
    rates,
    weights,
    ulimits,
    restart_policy,
    healthcheck,
    mounts,
    records,
    log_config,
  };

  char name[20];
  Section section;
  char field[21];
  Shape shape;
};

std::span<const Option> container_options();

struct ContainerSpec {
  Dict config;
  Dict host;
  /// The options that mean nothing, which Salt passes over.
  Strings warnings;
};

ContainerSpec container_spec(const OptionArgs& args);

/// The settings of a container's place in one network, from `aliases`, `ipv4_address` and the like.
Dict endpoint_of(const Value& settings);
/// The same for each network of the argument `networks`, by name.
Dict endpoints_of(const Value& networks);

}  // namespace brine::modules::docker
