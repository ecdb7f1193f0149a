#pragma once

#include "modules/docker/options.h"

/// How a container differs from the one that would be made now. Salt makes a second container to find out, even in a
/// dry run; this works out what the engine would make of the options and the image.
namespace brine::modules::docker {

/// `{Config: {field: {old, new}}, HostConfig: ...}`, in which secrets are hidden. `container` and `image` are as the
/// engine describes them.
Dict container_differences(const Engine& engine, const Value& container, const Value& image, const ContainerSpec& spec);

/// `{network: {field: {old, new}}}`. `found` and `wanted` are endpoints by network.
Dict network_differences(const Value& container, const Dict& found, const Dict& wanted);

}  // namespace brine::modules::docker
